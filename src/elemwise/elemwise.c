#include "elemwise/elemwise.h"

#include "core/integer.h"
#include "elemwise/quantised.h"
#include "numeric/activation.h"
#include "numeric/arithmetic.h"
#include "numeric/maximum.h"

#include <math.h>

/* An argument, and what a kernel may have in its place. */
struct argument {
    double value;
    struct range range;
};

static struct argument argument_of(const struct numerics *numerics, struct operand x)
{
    return (struct argument){x.value, operand_range(numerics, x)};
}

static struct result arithmetic_result(const struct elemwise *elemwise, refops_fn fn,
                                       struct argument a, struct argument b)
{
    const struct numerics *numerics = &elemwise->numerics;
    const struct dtype *type = elemwise->dst.type;
    const double exact = FUNCTIONS[fn].arithmetic(a.value, b.value);
    if (numerics->sequential && !type->is_integer && range_is_single(a.range))
        return result_single(narrow(numerics, type, (float)exact));

    struct range real = range_with(arithmetic_range(numerics, fn, a.range, b.range), exact);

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
static struct result extreme_result(const struct elemwise *elemwise, double sign, struct argument a,
                                    struct argument b)
{
    struct maximum maximum;
    maximum_start(&maximum, &elemwise->numerics, REFOPS_TIES_FIRST, NULL);
    maximum_add_range(&maximum, (struct operand){.value = sign * a.value},
                      range_times_sign(a.range, sign));
    maximum_add_range(&maximum, (struct operand){.value = sign * b.value},
                      range_times_sign(b.range, sign));

    struct range range = range_times_sign(maximum.range, sign);
    range.nan |= a.range.nan && b.range.nan; /* fmax has nothing else to return */
    return result_narrow(&elemwise->numerics, elemwise->dst.type, sign * maximum.value, range);
}

static struct result combine(const struct elemwise *elemwise, refops_fn fn, struct argument a,
                             struct argument b, struct trace *trace)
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

static struct result apply(const struct elemwise *elemwise, struct result a, struct argument b,
                           struct trace *trace)
{
    const refops_fn fn = elemwise->params.fn;
    if (elemwise_is_quantised(elemwise))
        return quantised_result(elemwise, a.value, b.value, trace);
    if (!fn_is_binary(fn))
        return activate(elemwise, a, trace);
    const struct argument first = {a.value, a.carried};
    if (FUNCTIONS[fn].then == REFOPS_IDENTITY)
        return combine(elemwise, fn, first, b, trace);
    return activate(elemwise, combine(elemwise, FUNCTIONS[fn].first, first, b, trace), trace);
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

    const struct range read = operand_range(&elemwise->numerics, a);
    return apply(elemwise, (struct result){a.value, read, read, FAULT_NONE},
                 argument_of(&elemwise->numerics, b), trace);
}

struct range elemwise_constant(const struct elemwise *elemwise, struct range constant)
{
    const struct numerics *numerics = &elemwise->numerics;
    const struct format *const formats[] = {elemwise->dst.type->format, numerics->acc};
    struct range held = constant;
    for (int i = 0; i < 2 && !numerics->sequential && range_has_numbers(constant); i++) {
        held = range_with(held, round_to_format(constant.lo, formats[i], TIES_TO_EVEN));
        held = range_with(held, round_to_format(constant.hi, formats[i], TIES_TO_EVEN));
    }
    return held;
}

refops_clamp elemwise_clamp(const struct elemwise *elemwise)
{
    const refops_clamp *given = &elemwise->params.clamp;
    return (refops_clamp){given->has_min, given->has_max, (float)given->min, (float)given->max};
}

refops_clamp elemwise_held_clamp(const struct elemwise *elemwise, bool highest)
{
    refops_clamp clamp = elemwise_clamp(elemwise);
    const struct range min = elemwise_constant(elemwise, range_of(clamp.min));
    const struct range max = elemwise_constant(elemwise, range_of(clamp.max));
    clamp.min = highest ? min.hi : min.lo;
    clamp.max = highest ? max.hi : max.lo;
    return clamp;
}

/* A clamp rises with its argument and with each bound. */
static struct result clamp_after(const struct elemwise *elemwise, struct result a)
{
    const struct numerics *numerics = &elemwise->numerics;
    const refops_clamp own = elemwise_clamp(elemwise);
    const refops_clamp lowest = elemwise_held_clamp(elemwise, false);
    const refops_clamp highest = elemwise_held_clamp(elemwise, true);
    return result_narrow(numerics, elemwise->dst.type, result_clamp(numerics, a, &own).value,
                         range_join(result_clamp(numerics, a, &lowest).carried,
                                    result_clamp(numerics, a, &highest).carried));
}

/* A kernel stores integers between stages, so the next may start from any that were accepted. For
 * one b, a function turns only at 0 or at its minimum, so the results lie between those of a few.
 */
static struct result integer_after(const struct elemwise *elemwise, struct result a,
                                   struct argument b, struct trace *trace)
{
    const double zero = elemwise->quant.a_zero;
    const double step = elemwise_is_quantised(elemwise) ? elemwise->quant.a_scale : 1;
    const double turn =
        zero + FUNCTIONS[fn_activation(elemwise->params.fn)].activation.minimum.x / step;
    const double starts[] = {a.carried.lo, a.carried.hi, zero, floor(turn), ceil(turn)};
    struct result result = apply(elemwise, result_single(a.value), b, trace);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts[i] == a.value || !range_accepts(a.carried, starts[i]))
            continue;
        const struct result other = apply(elemwise, result_single(starts[i]), b, NULL);
        result.stored = range_join(result.stored, other.stored);
        result.fault = result.fault ? result.fault : other.fault;
    }
    result.carried = result.stored;
    return result;
}

/* `a.carried` reaches out to the f32 numbers round the unrounded result, so it also holds the
 * product that an FMA hands to its addition. */
struct result elemwise_after(const struct elemwise *elemwise, struct result a, struct operand b,
                             struct trace *trace)
{
    if (elemwise->dst.type->is_integer)
        return a.fault ? a : integer_after(elemwise, a, argument_of(&elemwise->numerics, b), trace);
    if (elemwise->numerics.sequential) /* which stores every stage */
        a.carried = a.stored;
    if (elemwise->params.fn == REFOPS_CLAMP)
        return trace_stage(trace, "clamp", clamp_after(elemwise, a));
    struct argument second = argument_of(&elemwise->numerics, b);
    if (elemwise_holds_constants(elemwise))
        second.range = elemwise_constant(elemwise, second.range);
    return apply(elemwise, a, second, trace);
}
