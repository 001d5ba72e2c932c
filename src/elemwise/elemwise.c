#include "elemwise/elemwise.h"

#include "numeric/activation.h"
#include "numeric/arithmetic.h"
#include "numeric/maximum.h"

#include <math.h>

static struct result arithmetic_result(const struct elemwise *elemwise, refops_fn fn,
                                       struct operand a, struct operand b)
{
    const struct numerics *numerics = &elemwise->numerics;
    const struct dtype *type = elemwise->dst.type;
    const double exact = FUNCTIONS[fn].arithmetic(a.value, b.value);
    if (numerics->sequential && !type->is_integer)
        return result_single(narrow(numerics, type, (float)exact));

    const struct range x = operand_range(numerics, a), y = operand_range(numerics, b);
    struct range real = range_with(arithmetic_range(numerics, fn, x, y), exact);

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

static struct result combine(const struct elemwise *elemwise, refops_fn fn, struct operand a,
                             struct operand b, struct trace *trace)
{
    const struct function *function = &FUNCTIONS[fn];
    return trace_stage(trace, function->name,
                       function->extreme ? extreme_result(elemwise, function->extreme, a, b)
                                         : arithmetic_result(elemwise, fn, a, b));
}

static struct result activate(const struct elemwise *elemwise, struct result x, struct trace *trace)
{
    const struct act act = elemwise_act(elemwise);
    const struct result y = result_activate(&elemwise->numerics, elemwise->dst.type, act, x);
    return trace_stage(trace, FUNCTIONS[act.fn].name,
                       result_clamp(&elemwise->numerics, y, &elemwise->params.clamp));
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

    if (!fn_is_binary(fn)) {
        const struct range read = operand_range(&elemwise->numerics, a);
        return activate(elemwise, (struct result){a.value, read, read, FAULT_NONE}, trace);
    }
    if (FUNCTIONS[fn].then == REFOPS_IDENTITY)
        return combine(elemwise, fn, a, b, trace);
    const struct result combined = combine(elemwise, FUNCTIONS[fn].first, a, b, trace);
    return activate(elemwise, combined, trace);
}
