#include "diagnose/retell.h"

#include "core/integer.h"
#include "fast/element.h"
#include "numeric/requantise.h"

#include <math.h>
#include <stdlib.h>

/* Listens to the plain loop, and feeds a second sum with the terms as the twist has them. */
struct retelling {
    struct trace trace; /* first, so that the callback can find the rest */
    const struct hypothesis *hypothesis;
    struct sum sum;
    double *products; /* for a narrow or split sum, in the kernel's order */
    double *powers;   /* for an aligned one: the power of two that each is aligned by */
    struct conv_loops loops;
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
    case TWIST_NARROW_CENTRED: return number(x.value - 256 * floor((x.value + 128) / 256));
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
    case TWIST_WRAPPED_PLANES:
        if (x.padding && at[AXIS_D] >= 0 && at[AXIS_D] < size[AXIS_D] && at[AXIS_H] >= 0 &&
            at[AXIS_H] < size[AXIS_H] && (at[AXIS_W] < 0 || !hypothesis->number)) {
            int64_t position = 0;
            for (int axis = 0; axis < LOGICAL_RANK; axis++)
                position = position * size[axis] + at[axis];
            if (position >= 0 && position < view_count(&conv->src))
                shape_unravel(&conv->src.dims, position, at);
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

/* A matrix unit does not normalise its factors, nor their product. */
static double power_of(struct operand x)
{
    const double least_normal = x.view->type->format->least_normal;
    return x.value == 0 || !isfinite(x.value) ? 0 : fmax(ldexp(1, ilogb(x.value)), least_normal);
}

/* The place in the kernel's order of the plain loop's product number `count`. */
static int64_t term_of(const struct hypothesis *hypothesis, struct conv_loops loops, int64_t count)
{
    return hypothesis->loops_swapped ? count % loops.inner * loops.outer + count / loops.inner
                                     : count;
}

static bool only_drops_terms(enum twist twist)
{
    return twist == TWIST_FIRST_TERMS || twist == TWIST_FIRST_TAPS ||
           twist == TWIST_FEWER_CHANNELS || twist == TWIST_TAP_DROPPED;
}

/* `weight` has the coordinates of the term's second factor. */
static bool is_dropped(const struct hypothesis *hypothesis, int64_t term, const int64_t *weight)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const int64_t d = weight[AXIS_D], h = weight[AXIS_H], w = weight[AXIS_W];
    switch (hypothesis->twist) {
    case TWIST_FIRST_TERMS: return term >= hypothesis->number;
    case TWIST_FIRST_TAPS: return max64(d, max64(h, w)) >= hypothesis->number;
    case TWIST_FEWER_CHANNELS: return weight[AXIS_I] >= hypothesis->number;
    case TWIST_TAP_DROPPED: return (d * conv->h.taps + h) * conv->w.taps + w == hypothesis->number;
    default: return false;
    }
}

static void retell_product(struct retelling *retelling, struct operand x, struct operand w)
{
    const struct hypothesis *hypothesis = retelling->hypothesis;
    const struct format *format = hypothesis->format;
    const int64_t term = term_of(hypothesis, retelling->loops, retelling->count++);
    if (is_dropped(hypothesis, term, w.at))
        return;
    switch (hypothesis->twist) {
    case TWIST_CUT_OPERANDS:
        x.value = round_to_format(x.value, format, hypothesis->rounding);
        w.value = round_to_format(w.value, format, hypothesis->rounding);
        break;
    case TWIST_ALIGNED_SUM:
    case TWIST_NARROW_SUM:
    case TWIST_SPLIT_SUM:
        if (retelling->powers)
            retelling->powers[term] = power_of(x) * power_of(w);
        retelling->products[term] = x.padding || w.padding ? 0 : x.value * w.value;
        return;
    case TWIST_AXIS_FLIPPED:
        w.at[hypothesis->number] =
            w.view->dims.size[hypothesis->number] - 1 - w.at[hypothesis->number];
        w = read_at(w.view, w.at[0], w.at[1], w.at[2], w.at[3], w.at[4]);
        break;
    case TWIST_SATURATED_PAIRS: add_saturating_pair(retelling, x, w); break;
    default: x = twisted_pixel(hypothesis, x);
    }
    sum_add_product(&retelling->sum, x, w);
}

static void retell(struct trace *trace, const struct event *event)
{
    struct retelling *retelling = (struct retelling *)trace;
    const struct hypothesis *hypothesis = retelling->hypothesis;
    if (event->kind == EVENT_PRODUCT)
        retell_product(retelling, event->x, event->w);
    if (event->kind != EVENT_BIAS && event->kind != EVENT_RESIDUAL)
        return;
    struct operand addend = event->x;
    if (hypothesis->twist == TWIST_CUT_OPERANDS && hypothesis->rounds_terms)
        addend.value = round_to_format(addend.value, hypothesis->format, hypothesis->rounding);
    if (hypothesis->twist == TWIST_SCALED_BIAS && event->kind == EVENT_BIAS)
        addend.value =
            (float)(addend.value * conv_sum_scale(&hypothesis->problem.conv, addend.at[0]).factor);
    if (event->kind == EVENT_BIAS)
        retelling->bias = addend;
    else
        sum_add_residual(&retelling->sum, addend);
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
    const struct format *format = hypothesis->format;
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        const double rounded = round_to_format(products[i], format, TIES_TO_EVEN);
        total += hypothesis->rounds_terms ? rounded : products[i];
        total = round_to_format(total, format, TIES_TO_EVEN);
    }
    return total;
}

/* A part's f32 sum may fall on either side of a 16-bit tie, so this gives one end of a range:
 * each part is moved, to `side`, by a usual f32 error. That is no bound; too small a one only
 * loses the cause. */
static double split_sum(const struct hypothesis *hypothesis, const double *products, int64_t count,
                        double side)
{
    const struct format *format = hypothesis->format;
    double total = 0;
    for (int64_t first = 0; first < count; first += hypothesis->number) {
        double part = 0, size = 0;
        for (int64_t i = first; i < min64(first + hypothesis->number, count); i++) {
            part += products[i];
            size += fabs(products[i]);
        }
        total += round_to_format(part + side * size * FORMAT_F32.eps, format, TIES_TO_EVEN);
        total = round_to_format(total, hypothesis->wide_total ? &FORMAT_F32 : format, TIES_TO_EVEN);
    }
    return total;
}

static double lost_in_32_bits(double x)
{
    return floor((x + 0x1p31) / 0x1p32) * 0x1p32;
}

static double cut_below(double x, double power)
{
    const double step = ldexp(power, 1 - FP8_UNIT_BITS);
    return step == 0 ? x : trunc(x / step) * step;
}

/* Each block of products, and the sum so far, are cut below the largest of them and added. */
static double aligned_sum(const struct retelling *retelling, int64_t count)
{
    const struct hypothesis *hypothesis = retelling->hypothesis;
    double total = 0;
    for (int64_t first = 0; first < count && isfinite(total); first += hypothesis->number) {
        const int64_t end = min64(first + hypothesis->number, count);
        double part = hypothesis->wide_total ? 0 : total;
        double power = part == 0 ? 0 : ldexp(1, ilogb(part));
        for (int64_t i = first; i < end; i++)
            power = fmax(power, retelling->powers[i]);
        part = cut_below(part, power);
        for (int64_t i = first; i < end; i++)
            part += cut_below(retelling->products[i], power);
        if (part != 0 && isfinite(part))
            part = cut_below(part, ldexp(1, ilogb(part)));
        total = hypothesis->wide_total ? (float)(total + part) : part;
    }
    return total;
}

/* `total` is that of any products that were held back. */
static struct result finish(const struct retelling *retelling, const int64_t *at, double total)
{
    const struct hypothesis *hypothesis = retelling->hypothesis;
    const struct conv *conv = &hypothesis->problem.conv;
    struct sum sum = retelling->sum;
    if (retelling->products)
        sum_add(&sum, number(total));
    struct operand bias = retelling->bias;
    if (hypothesis->twist == TWIST_BIAS_TWICE && conv->scales_sum)
        bias.value *= 2;
    else if (hypothesis->twist == TWIST_BIAS_TWICE)
        sum_add(&sum, number(bias.value));
    if (bias.view)
        sum_add_bias(&sum, bias);
    struct sum_facts facts = conv_sum_facts(conv, at, &sum);
    if (hypothesis->twist == TWIST_WRAPPED_SUM)
        facts.total -= lost_in_32_bits(hypothesis->number ? facts.bias : facts.total);
    if (hypothesis->twist == TWIST_EARLY_SATURATION)
        saturate_early(conv, at[AXIS_C], &facts);
    if (hypothesis->twist == TWIST_SHIFT_TIES_UP)
        return finish_with_ties_up(*conv, at, facts);
    return conv_finish(conv, at, &facts, NULL);
}

static void drop_products(const struct hypothesis *hypothesis, struct factors *products)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const struct conv_loops loops = conv_loops(conv);
    const struct shape taps = {3, {conv->d.taps, conv->h.taps, conv->w.taps}};
    int64_t weight[REFOPS_MAX_RANK] = {0}, count = 0;
    do {
        for (weight[AXIS_I] = 0; weight[AXIS_I] < conv->ic_per_group; weight[AXIS_I]++, count++)
            if (is_dropped(hypothesis, term_of(hypothesis, loops, count), weight))
                products[count] = (struct factors){0, 0};
    } while (shape_next(&taps, weight + AXIS_D));
}

/* The same result for a forward sum that only loses terms, in vectors. False if it declines. */
static bool retell_quickly(const struct hypothesis *hypothesis, const int64_t *at,
                           struct result *result)
{
    const struct problem *problem = &hypothesis->problem;
    if (!only_drops_terms(hypothesis->twist) || problem->conv.direction != CONV_FORWARD ||
        problem->op->pools || chain_pools(&problem->chain))
        return false;
    struct probe probe;
    const bool was_read = fast_probe_open(&probe, problem, NULL) == REFOPS_OK && probe.shortcut &&
                          probe_read(&probe, at, 0) && !probe.facts.may_be_nan;
    if (was_read) {
        drop_products(hypothesis, probe.products);
        fast_probe_add_again(&probe);
        *result = conv_finish(&problem->conv, at, &probe.facts, NULL);
    }
    probe_close(&probe);
    return was_read;
}

struct result retold_result(const struct hypothesis *hypothesis, const int64_t *at)
{
    struct result result;
    if (retell_quickly(hypothesis, at, &result))
        return result;
    const struct conv *conv = &hypothesis->problem.conv;
    const int64_t count = conv_element_products(conv) * conv_most_passes(conv);
    struct retelling retelling = {
        .trace = {retell}, .hypothesis = hypothesis, .loops = conv_loops(conv)};
    double *products = NULL;
    const bool aligns = hypothesis->twist == TWIST_ALIGNED_SUM;
    if (aligns || hypothesis->twist == TWIST_NARROW_SUM || hypothesis->twist == TWIST_SPLIT_SUM) {
        retelling.products = products = calloc((size_t)count, (1U + aligns) * sizeof(double));
        if (!products)
            return (struct result){.stored = range_empty(), .carried = range_empty()};
        retelling.powers = aligns ? products + count : NULL;
    }
    sum_start(&retelling.sum, &conv->numerics, NULL);
    conv_facts(conv, at, &retelling.trace);
    if (!products)
        return finish(&retelling, at, 0);

    if (aligns) {
        result = finish(&retelling, at, aligned_sum(&retelling, count));
    } else if (hypothesis->twist == TWIST_NARROW_SUM) {
        result = finish(&retelling, at, narrow_sum(hypothesis, products, count));
    } else {
        result = finish(&retelling, at, split_sum(hypothesis, products, count, -1));
        result.stored =
            range_join(result.stored,
                       finish(&retelling, at, split_sum(hypothesis, products, count, 1)).stored);
    }
    free(products);
    return result;
}
