#include "diagnose/predict.h"

#include "diagnose/region.h"
#include "diagnose/retell.h"
#include "fast/element.h"

#include <math.h>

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

/* `result` is without the residual and the clamp, and need not have been narrowed. */
static struct range with_late_residual(const struct problem *asked, const int64_t *at,
                                       struct result result)
{
    result.stored = added_to(asked, result.carried, view_get(&asked->conv.residual, at));
    return result_clamp(&asked->numerics, result, &asked->conv.params.clamp).stored;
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
    return (struct range){fmin(fmax(range.lo, -largest), largest),
                          fmin(fmax(range.hi, -largest), largest), range.nan};
}

/* A range has no holes, so it is empty if the kernel did store a subnormal. */
static struct range flushed(struct range range, const struct format *format, double got)
{
    if (got == 0 && range_accepts(range, 0) && !range_is_unjudged(range))
        return range_of(0);
    return fabs(got) < format->least_normal ? range_empty() : range;
}

/* A bound that the case lacks is the largest finite number, which stops an infinity too. */
static struct range nan_to_bound(const struct dtype *type, struct range range, double bound,
                                 double got)
{
    if (fabs(bound) == type->highest && !isinf(got))
        range = without_overflow(range, type->highest);
    if (!range.nan || range_is_unjudged(range))
        return range;
    return got == bound ? range_of(bound) : range_between(range.lo, range.hi);
}

/* The numbers of the format that the range rounds to; of those, only the one nearest to `got`. */
static struct range narrowed(struct range range, const struct format *format, double got)
{
    if (!range_has_numbers(range) || range_is_unjudged(range))
        return range;
    const double nearest = fmin(fmax(got, range.lo), range.hi);
    const double value = round_to_format(nearest, format, TIES_TO_EVEN);
    return (struct range){value, value, range.nan};
}

struct range hypothesis_predict(const struct hypothesis *hypothesis, const int64_t *at)
{
    const struct problem *problem = &hypothesis->problem;
    struct result result = hypothesis->twist != TWIST_NONE
                               ? retold_result(hypothesis, at)
                               : fast_element(problem, hypothesis->got.role, at);
    for (int i = 0; hypothesis->twist != TWIST_NONE && i < problem->chain.count; i++)
        result = stage_function(&problem->chain.stages[i], at, result, NULL);
    if (hypothesis->twist != TWIST_NONE)
        result = problem_stored(problem, result);
    const struct range range = result.stored;
    const struct dtype *type = hypothesis->got.type;
    const double got = view_get(&hypothesis->got, at);
    if (result.fault != FAULT_NONE)
        return range_empty();
    switch (hypothesis->finish) {
    case FINISH_NONE: break;
    case FINISH_MAX_FROM: return at_least(range, hypothesis->start);
    case FINISH_ZERO_PADDING: return is_at_border(problem, at) ? at_least(range, 0) : range;
    case FINISH_ADDED_TO_OLD:
        return added_to(problem, range, view_get(hypothesis->evidence->before, at));
    case FINISH_NO_OVERFLOW: return without_overflow(range, type->highest);
    case FINISH_LATE_RESIDUAL: return with_late_residual(hypothesis->evidence->problem, at, result);
    case FINISH_FLUSHED: return flushed(range, type->format, got);
    case FINISH_NAN_TO_BOUND: return nan_to_bound(type, range, hypothesis->start, got);
    case FINISH_NARROWED: return narrowed(range, hypothesis->format, got);
    case FINISH_GLOBAL_INDEX:
    case FINISH_COLUMN_INDEX:
    case FINISH_PADDED_INDEX:
        return range_is_single(range)
                   ? range_of(miscounted_index(hypothesis, at, (int64_t)range.lo))
                   : range_unjudged();
    }
    return range;
}
