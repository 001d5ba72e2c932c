#include "elemwise/reduce.h"

#include "numeric/interval.h"

const char *reduction_name(int reduction)
{
    static const char *const NAMES[] = {NULL, "sum", "mean", "max", "min"};
    return reduction >= 0 && reduction <= REFOPS_REDUCE_MIN ? NAMES[reduction] : NULL;
}

struct shape reduce_window(const struct elemwise *reduce)
{
    struct shape window = reduce->a.dims;
    for (int axis = 0; axis < window.rank; axis++)
        window.size[axis] /= reduce->dst.dims.size[axis];
    return window;
}

int64_t reduce_window_terms(const struct elemwise *reduce)
{
    return view_count(&reduce->a) / view_count(&reduce->dst);
}

/* a[at + k]. On each axis one of the two is 0. */
static struct operand read_term(const struct elemwise *reduce, const int64_t *at, const int64_t *k)
{
    int64_t sum[REFOPS_MAX_RANK];
    for (int axis = 0; axis < reduce->a.dims.rank; axis++)
        sum[axis] = at[axis] + k[axis];
    return read_array(&reduce->a, sum);
}

struct sum_facts reduce_sum_facts(const struct elemwise *reduce, const struct sum *sum)
{
    return reduce->params.reduction == REFOPS_REDUCE_MEAN
               ? sum_average_facts(sum, reduce_window_terms(reduce))
               : sum_facts(sum);
}

struct result reduce_sum_finish(const struct elemwise *reduce, const struct sum_facts *facts)
{
    if (!reduce->dst.type->is_integer)
        return sum_result(&reduce->numerics, reduce->dst.type, facts);
    struct result result =
        result_narrow(&reduce->numerics, reduce->dst.type, facts->total, range_of(facts->total));
    if (facts->total < INT32_MIN || facts->total > INT32_MAX)
        result.fault = FAULT_SUM_OVERFLOW;
    return result;
}

/* dst[at] is the sum of a[at + k] over the window, divided for a mean by its number of terms. */
static struct result sum_element(const struct elemwise *reduce, const int64_t *at,
                                 struct trace *trace)
{
    const struct shape window = reduce_window(reduce);
    struct sum sum;
    sum_start(&sum, &reduce->numerics, trace);

    int64_t k[REFOPS_MAX_RANK] = {0};
    do
        sum_add(&sum, read_term(reduce, at, k));
    while (shape_next(&window, k));

    const struct sum_facts facts = reduce_sum_facts(reduce, &sum);
    trace_sum(trace, &facts);
    return trace_stage(trace, facts.largest_divisor ? "average" : "sum",
                       reduce_sum_finish(reduce, &facts));
}

double reduce_sign(const struct elemwise *reduce)
{
    return reduce->params.reduction == REFOPS_REDUCE_MIN ? -1 : 1;
}

struct result reduce_extreme_finish(const struct elemwise *reduce, const struct maximum *maximum)
{
    const double sign = reduce_sign(reduce);
    struct range range = maximum->range;
    if (sign < 0)
        range = (struct range){-range.hi, -range.lo, range.nan};
    return result_narrow(&reduce->numerics, reduce->dst.type, sign * maximum->value, range);
}

/* dst[at] is the greatest a[at + k] over the window, or the least. */
static struct result extreme_element(const struct elemwise *reduce, const int64_t *at,
                                     struct trace *trace)
{
    const struct shape window = reduce_window(reduce);
    struct maximum maximum;
    maximum_start(&maximum, &reduce->numerics, REFOPS_TIES_FIRST, NULL);

    int64_t k[REFOPS_MAX_RANK] = {0};
    do {
        const struct operand x = read_term(reduce, at, k);
        struct operand compared = x;
        compared.value *= reduce_sign(reduce);
        maximum_add(&maximum, compared);
        trace_candidate(trace, x, maximum.position == maximum.taps - 1);
    } while (shape_next(&window, k));

    return trace_stage(trace, reduction_name((int)reduce->params.reduction),
                       reduce_extreme_finish(reduce, &maximum));
}

struct result reduce_element(const struct elemwise *reduce, const int64_t *at, struct trace *trace)
{
    return reduction_adds(reduce->params.reduction) ? sum_element(reduce, at, trace)
                                                    : extreme_element(reduce, at, trace);
}
