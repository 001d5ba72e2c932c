#include "diagnose/hypothesis.h"

#include "core/integer.h"
#include "diagnose/survey.h"
#include "numeric/requantise.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool hypothesis_say(struct hypothesis *hypothesis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(hypothesis->text, sizeof hypothesis->text, format, arguments);
    va_end(arguments);
    return true;
}

bool hypothesis_is_sound(const struct hypothesis *hypothesis)
{
    const struct pool *pool = &hypothesis->problem.pool;
    const refops_axis *const axes[] = {&pool->d, &pool->h, &pool->w};
    for (int i = 0; i < 3 && hypothesis->problem.op->pools; i++)
        if (pool->params.mode == REFOPS_POOL_AVG
                ? axis_taps_in_padded_image(axes[i], axes[i]->output - 1) == 0
                : axis_find_empty_window(axes[i]) != NO_OUTPUT)
            return false;
    return true;
}

/* Listens to the plain loop, and feeds a second sum with the terms as the twist has them. */
struct retelling {
    struct trace trace; /* first, so that the callback can find the rest */
    const struct hypothesis *hypothesis;
    struct sum sum;
    double *products; /* for TWIST_NARROW_SUM, in the plain loop's order */
    int64_t count;
    double pair;
    struct operand bias;
};

static struct operand number(double value)
{
    return (struct operand){.value = value};
}

static struct operand twisted_pixel(const struct hypothesis *hypothesis, struct operand x)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const int64_t *size = conv->src.dims.size;
    int64_t *at = x.at;
    switch (hypothesis->twist) {
    case TWIST_RAW_PADDING: return x.padding ? number(-(double)conv->src.zero) : x;
    case TWIST_FIRST_GROUP: at[AXIS_C] %= conv->ic_per_group; break;
    case TWIST_EDGE_PADDING:
        for (int axis = AXIS_D; axis <= AXIS_W; axis++)
            at[axis] = min64(max64(at[axis], 0), size[axis] - 1);
        break;
    case TWIST_WRAPPED_ROWS:
        if (at[AXIS_H] >= 0 && at[AXIS_H] < size[AXIS_H]) {
            const int64_t rows = floor_div(at[AXIS_W], size[AXIS_W]);
            at[AXIS_H] += rows;
            at[AXIS_W] -= rows * size[AXIS_W];
        }
        break;
    default: return x;
    }
    return read_padded(&conv->src, at[0], at[1], at[2], at[3], at[4]);
}

static double saturate(double value, double lowest, double highest)
{
    return fmin(fmax(value, lowest), highest);
}

/* x86 multiplies the stored values of two neighbouring channels and adds them in 16 bits. */
static void add_saturating_pair(struct retelling *retelling, struct operand x, struct operand w)
{
    const struct conv *conv = &retelling->hypothesis->problem.conv;
    const double product = (x.value + conv->src.zero) * (w.value + conv->filter.zero);
    const double pair = retelling->pair + product;
    retelling->pair = product;
    if (w.at[AXIS_I] % 2 == 1)
        sum_add(&retelling->sum, number(saturate(pair, INT16_MIN, INT16_MAX) - pair));
}

static void retell_product(struct retelling *retelling, struct operand x, struct operand w)
{
    const struct hypothesis *hypothesis = retelling->hypothesis;
    const struct conv *conv = &hypothesis->problem.conv;
    const int64_t tap = (w.at[AXIS_D] * conv->h.taps + w.at[AXIS_H]) * conv->w.taps + w.at[AXIS_W];
    const struct format *format = hypothesis->format;
    switch (hypothesis->twist) {
    case TWIST_CUT_OPERANDS:
        x.value = round_to_format(x.value, format, hypothesis->rounding);
        w.value = round_to_format(w.value, format, hypothesis->rounding);
        break;
    case TWIST_NARROW_SUM:
        retelling->products[retelling->count++] = x.padding || w.padding ? 0 : x.value * w.value;
        return;
    case TWIST_FEWER_CHANNELS:
        if (w.at[AXIS_I] >= hypothesis->number)
            return;
        break;
    case TWIST_TAP_DROPPED:
        if (tap == hypothesis->number)
            return;
        break;
    case TWIST_SATURATED_PAIRS: add_saturating_pair(retelling, x, w); break;
    default: x = twisted_pixel(hypothesis, x);
    }
    sum_add_product(&retelling->sum, x, w);
}

static void retell(struct trace *trace, const struct event *event)
{
    struct retelling *retelling = (struct retelling *)trace;
    if (event->kind == EVENT_PRODUCT)
        retell_product(retelling, event->x, event->w);
    else if (event->kind == EVENT_BIAS)
        retelling->bias = event->x;
    else if (event->kind == EVENT_RESIDUAL)
        sum_add_residual(&retelling->sum, event->x);
}

/* The real result is cut to the output's range before it is divided by dst_scale. */
static void saturate_early(const struct conv *conv, int64_t channel, struct sum_facts *facts)
{
    const refops_quant *quant = &conv->params.quant;
    const double scale =
        (double)quant->src_scale *
        (quant->filter_scales ? quant->filter_scales[channel] : quant->filter_scale);
    if (scale > 0)
        facts->total = round(saturate(facts->total, conv->dst.type->lowest / scale,
                                      conv->dst.type->highest / scale));
}

static struct result finish_with_ties_up(struct conv conv, const int64_t *at,
                                         struct sum_facts facts)
{
    const struct fixed_scale scale = quant_fixed_scale(&conv.params.quant, at[AXIS_C]);
    if (scale.shift < 0 && fabs(facts.total) <= INT32_MAX) {
        const int64_t unit = (int64_t)1 << 31, divisor = (int64_t)1 << -scale.shift;
        const int64_t high = floor_div((int64_t)facts.total * scale.multiplier + unit / 2, unit);
        facts.total = (double)floor_div(high + divisor / 2, divisor);
        conv.params.quant = (refops_quant){.dst_zero = conv.params.quant.dst_zero};
    }
    return conv_finish(&conv, at, &facts, NULL);
}

static double narrow_sum(const struct hypothesis *hypothesis, const double *products, int64_t count)
{
    const int64_t step = hypothesis->channels_outside ? hypothesis->problem.conv.ic_per_group : 1;
    const struct format *format = hypothesis->format;
    double total = 0;
    for (int64_t first = 0; first < step; first++)
        for (int64_t i = first; i < count; i += step) {
            const double rounded = round_to_format(products[i], format, TIES_TO_EVEN);
            total += hypothesis->rounds_products ? rounded : products[i];
            total = round_to_format(total, format, TIES_TO_EVEN);
        }
    return total;
}

static struct result retold_result(const struct hypothesis *hypothesis, const int64_t *at)
{
    const struct conv *conv = &hypothesis->problem.conv;
    struct retelling retelling = {.trace = {retell}, .hypothesis = hypothesis};
    if (hypothesis->twist == TWIST_NARROW_SUM) {
        retelling.products = calloc((size_t)conv_element_products(conv), sizeof(double));
        if (!retelling.products)
            return (struct result){.stored = range_empty()};
    }
    sum_start(&retelling.sum, &conv->numerics, NULL);
    conv_facts(conv, at, &retelling.trace);

    if (retelling.products)
        sum_add(&retelling.sum,
                number(narrow_sum(hypothesis, retelling.products, retelling.count)));
    free(retelling.products);
    if (hypothesis->twist == TWIST_BIAS_TWICE)
        sum_add(&retelling.sum, number(retelling.bias.value));
    if (retelling.bias.view)
        sum_add_bias(&retelling.sum, retelling.bias);
    struct sum_facts facts = sum_facts(&retelling.sum);
    if (hypothesis->twist == TWIST_EARLY_SATURATION)
        saturate_early(conv, at[AXIS_C], &facts);
    if (hypothesis->twist == TWIST_SHIFT_TIES_UP)
        return finish_with_ties_up(*conv, at, facts);
    return conv_finish(conv, at, &facts, NULL);
}

static double miscounted_index(const struct hypothesis *hypothesis, const int64_t *at,
                               int64_t index)
{
    const struct pool *pool = &hypothesis->problem.pool;
    const refops_axis *d = &pool->d, *h = &pool->h, *w = &pool->w;
    const bool in_window = pool->params.index == REFOPS_INDEX_WINDOW;
    const int64_t depth = in_window ? d->taps : d->input, height = in_window ? h->taps : h->input;
    const int64_t width = in_window ? w->taps : w->input;
    const int64_t z = index / width / height, y = index / width % height, x = index % width;
    if (hypothesis->finish == FINISH_GLOBAL_INDEX)
        index += (hypothesis->number * at[AXIS_N] * pool->channels + at[AXIS_C]) * depth * height *
                 width;
    else if (hypothesis->finish == FINISH_COLUMN_INDEX)
        index = (x * height + y) * depth + z;
    else
        return ((double)(z + d->pad_begin) * (double)(h->pad_begin + height + h->pad_end) +
                (double)(y + h->pad_begin)) *
                   (double)(w->pad_begin + width + w->pad_end) +
               (double)(x + w->pad_begin);
    return (double)index;
}

static struct range added_to(const struct problem *problem, struct range range, double old)
{
    const struct dtype *type = problem_output(problem)->type;
    if (!range_has_numbers(range) || isnan(old))
        return range_of(NAN);
    return narrow_range(&problem->numerics, type, range_between(range.lo + old, range.hi + old));
}

static struct range at_least(struct range range, double start)
{
    if (!range_has_numbers(range))
        return range_unjudged();
    return (struct range){fmax(range.lo, start), fmax(range.hi, start), range.nan};
}

static struct range without_overflow(struct range range, double largest)
{
    if (!range_has_numbers(range))
        return range;
    return (struct range){saturate(range.lo, -largest, largest),
                          saturate(range.hi, -largest, largest), range.nan};
}

struct range hypothesis_predict(const struct hypothesis *hypothesis, const int64_t *at)
{
    const struct problem *problem = &hypothesis->problem;
    const struct result result = hypothesis->twist != TWIST_NONE
                                     ? retold_result(hypothesis, at)
                                     : problem_element(problem, hypothesis->got.role, at, NULL);
    const struct range range = result.stored;
    if (result.fault != FAULT_NONE)
        return range_empty();
    switch (hypothesis->finish) {
    case FINISH_NONE: break;
    case FINISH_MAX_FROM: return at_least(range, hypothesis->start);
    case FINISH_ZERO_PADDING: return is_at_border(problem, at) ? at_least(range, 0) : range;
    case FINISH_ADDED_TO_OLD:
        return added_to(problem, range, view_get(hypothesis->evidence->before, at));
    case FINISH_NO_OVERFLOW: return without_overflow(range, hypothesis->got.type->highest);
    case FINISH_GLOBAL_INDEX:
    case FINISH_COLUMN_INDEX:
    case FINISH_PADDED_INDEX:
        return range_is_single(range)
                   ? range_of(miscounted_index(hypothesis, at, (int64_t)range.lo))
                   : range_unjudged();
    }
    return range;
}
