#include "elemwise/elemwise.h"

#include "core/names.h"
#include "numeric/activation.h"
#include "numeric/maximum.h"

#include <math.h>

/* The exact result rounded to odd, with IEEE 754's zeros, infinities and NaN. */
static double arithmetic(refops_fn fn, double a, double b)
{
    switch (fn) {
    case REFOPS_SUB: return add_to_odd(a, -b);
    case REFOPS_MUL: return a * b; /* exact, or between i32 so large that it saturates */
    default: return add_to_odd(a, b);
    }
}

static struct result arithmetic_result(const struct elemwise *elemwise, refops_fn fn,
                                       struct operand a, struct operand b)
{
    const struct numerics *numerics = &elemwise->numerics;
    const struct dtype *type = elemwise->dst.type;
    const double exact = arithmetic(fn, a.value, b.value);
    if (numerics->sequential && !type->is_integer)
        return result_single(narrow(numerics, type, (float)exact));

    /* Each is monotone in each argument, so its extremes lie at the corners. */
    const struct range x = operand_range(numerics, a), y = operand_range(numerics, b);
    struct range real = range_of(exact);
    for (int corner = 0; corner < 4 && !x.nan && !y.nan; corner++)
        real = range_with(real, arithmetic(fn, corner & 1 ? x.hi : x.lo, corner & 2 ? y.hi : y.lo));

    if (!type->is_integer && numerics->acc != &FORMAT_F32 && numerics->acc != type->format &&
        range_has_numbers(real)) { /* the kernel may round to `acc` on the way */
        real.lo = round_to_format(real.lo, numerics->acc, DOWNWARD);
        real.hi = round_to_format(real.hi, numerics->acc, UPWARD);
        if (numerics->ftz && fmin(fabs(real.lo), fabs(real.hi)) <= numerics->acc->least_normal)
            real = range_with(real, 0);
    }
    return result_narrow(numerics, type, exact, real);
}

/* max(a, b) for sign 1, and min(a, b) = -max(-a, -b) for sign -1. */
static struct result extreme_result(const struct elemwise *elemwise, double sign, struct operand a,
                                    struct operand b)
{
    struct maximum maximum;
    maximum_start(&maximum, &elemwise->numerics, REFOPS_TIES_FIRST, NULL);
    a.value *= sign;
    b.value *= sign;
    maximum_add(&maximum, a);
    maximum_add(&maximum, b);

    struct range range = maximum.range;
    if (sign < 0)
        range = (struct range){-range.hi, -range.lo, range.nan};
    range.nan |= isnan(a.value) && isnan(b.value); /* fmax has nothing else to return */
    return result_narrow(&elemwise->numerics, elemwise->dst.type, sign * maximum.value, range);
}

static struct result activate(const struct elemwise *elemwise, refops_fn act, struct result x,
                              struct trace *trace)
{
    return trace_stage(trace, ACT_NAMES[act],
                       result_activate(&elemwise->numerics, elemwise->dst.type, act, x));
}

/* dst[at] = fn(a[at], b[at]), where an axis that an input lacks or has once is repeated. */
struct result elemwise_element(const struct elemwise *elemwise, const int64_t *at,
                               struct trace *trace)
{
    const refops_fn fn = elemwise->params.fn;
    const int rank = elemwise->dst.dims.rank;
    const struct operand a = read_broadcast(&elemwise->a, rank, at);
    const struct operand b =
        fn_is_binary(fn) ? read_broadcast(&elemwise->b, rank, at) : (struct operand){0};
    trace_arguments(trace, a, b);

    switch (fn) {
    case REFOPS_ADD:
    case REFOPS_SUB:
    case REFOPS_MUL: return trace_stage(trace, FN_NAMES[fn], arithmetic_result(elemwise, fn, a, b));
    case REFOPS_MAX: return trace_stage(trace, "max", extreme_result(elemwise, 1, a, b));
    case REFOPS_MIN: return trace_stage(trace, "min", extreme_result(elemwise, -1, a, b));
    case REFOPS_ADD_RELU:
    case REFOPS_ADD_SIGMOID: {
        const struct result sum =
            trace_stage(trace, "add", arithmetic_result(elemwise, REFOPS_ADD, a, b));
        return activate(elemwise, fn == REFOPS_ADD_RELU ? REFOPS_RELU : REFOPS_SIGMOID, sum, trace);
    }
    default: {
        const struct range read = operand_range(&elemwise->numerics, a);
        return activate(elemwise, fn, (struct result){a.value, read, read, FAULT_NONE}, trace);
    }
    }
}
