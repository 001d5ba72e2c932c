#include "numeric/sum.h"

#include "core/integer.h"

#include <math.h>

void sum_start(struct sum *sum, const struct numerics *numerics, struct trace *trace)
{
    sum->numerics = numerics;
    sum->trace = trace;
    /* Adding -0 changes nothing, not even a zero's sign. */
    sum->facts = (struct sum_facts){.unit = INFINITY, .bias = -0.0, .residual = -0.0};
    sum->exact = (struct exact){0};
    sum->rest.length = 0;
    sum->untaken_positive = sum->untaken_negative = 0;
    sum->undivided_positive = sum->undivided_negative = 0;
}

static void record(const struct sum *sum, struct event event)
{
    event.sum = sum;
    sum->trace->record(sum->trace, &event);
}

/* dx: how far from its value a kernel may read a finite operand. */
static double uncertainty(const struct numerics *numerics, const struct operand *x)
{
    if (!numerics->operands && !numerics->ftz)
        return 0;
    const struct range range = operand_range(numerics, *x);
    return isfinite(x->value) ? fmax(x->value - range.lo, range.hi - x->value) : 0;
}

/* Notes all but the total. Returns whether the term is finite, and so belongs in the total. */
static bool count_term(struct sum_facts *facts, double term, double divisor)
{
    if (!isfinite(term)) {
        facts->has_nan |= isnan(term);
        facts->has_plus_inf |= term > 0;
        facts->has_minus_inf |= term < 0;
        return false;
    }
    if (term != 0) {
        const double unit = lowest_bit(term) / divisor;
        facts->unit = unit < facts->unit ? unit : facts->unit;
        facts->terms++;
    }
    return true;
}

static void run_on(struct sum *sum, double term)
{
    sum->facts.running = narrow_to_acc(sum->numerics, sum->facts.running + (float)term);
}

static void add_term(struct sum *sum, double term)
{
    if (count_term(&sum->facts, term, 1))
        exact_add(&sum->exact, term);
    run_on(sum, term);
}

void sum_add(struct sum *sum, struct operand x)
{
    if (!x.padding) {
        add_term(sum, x.value);
        sum->facts.operand_error += uncertainty(sum->numerics, &x);
    }
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_TERM, .x = x});
}

/* What `operands` and `ftz` may do to a product. */
static void allow_for_operands(struct sum *sum, const struct operand *x, const struct operand *w)
{
    const double dx = uncertainty(sum->numerics, x), dw = uncertainty(sum->numerics, w);
    const double x_size = fabs(x->value), w_size = fabs(w->value);
    if (dx == 0 && dw == 0)
        return;
    if (isinf(x_size) || isinf(w_size)) {
        const struct operand *finite = isinf(x_size) ? w : x;
        sum->facts.may_be_nan |= range_accepts(operand_range(sum->numerics, *finite), 0);
    } else if (isinf(dx) || isinf(dw)) { /* too large for the `operands` format */
        sum->facts.operand_error = INFINITY;
    } else if (!isnan(x_size) && !isnan(w_size)) {
        /* (|x| + dx)(|w| + dw) - |xw|, without the cancellation */
        sum->facts.operand_error += x_size * dw + dx * w_size + dx * dw;
    }
}

void sum_add_product(struct sum *sum, struct operand x, struct operand w)
{
    if (x.padding || w.padding) {
        /* Skipped here, but other kernels multiply by a zero. */
        const struct operand *other = x.padding ? &w : &x;
        sum->facts.may_be_nan |= !isfinite(other->value + uncertainty(sum->numerics, other));
    } else {
        const double product = x.value * w.value;
        add_term(sum, product);
        /* Two floats' product is exact in a double; two large i32 leave a remainder. */
        if (fabs(product) >= 0x1p53 && isfinite(product))
            exact_add(&sum->exact, fma(x.value, w.value, -product));
        allow_for_operands(sum, &x, &w);
    }
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_PRODUCT, .x = x, .w = w});
}

void sum_add_quotient(struct sum *sum, struct operand x, int64_t divisor)
{
    struct sum_facts *facts = &sum->facts;
    if (count_term(facts, x.value, (double)divisor)) {
        exact_add_quotient(&sum->exact, &sum->rest, x.value, (uint32_t)divisor);
        *(x.value > 0 ? &sum->undivided_positive : &sum->undivided_negative) += fabs(x.value);
    }
    facts->operand_error += uncertainty(sum->numerics, &x) / (double)divisor;
    facts->largest_divisor = max64(facts->largest_divisor, divisor);
    facts->inexact_divisor |= !is_power_of_two(divisor);
    run_on(sum, x.value / narrow_to_acc(sum->numerics, (double)divisor));
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_QUOTIENT, .x = x, .divisor = divisor});
}

void sum_add_optional(struct sum *sum, struct operand x, bool taken)
{
    struct sum_facts *facts = &sum->facts;
    if (taken) {
        add_term(sum, x.value);
    } else if (isfinite(x.value)) {
        count_term(facts, x.value, 1);
        *(x.value > 0 ? &sum->untaken_positive : &sum->untaken_negative) += fabs(x.value);
    }
    facts->operand_error += uncertainty(sum->numerics, &x);
    const bool other_choice_is_lower = (x.value > 0) == taken;
    *(other_choice_is_lower ? &facts->may_lose : &facts->may_gain) +=
        isfinite(x.value) ? fabs(x.value) : INFINITY;
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_OPTIONAL, .x = x, .taken = taken});
}

void sum_leave_out(const struct sum *sum, struct operand x)
{
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_LEFT_OUT, .x = x});
}

/* A bias or residual is no operand of a multiplier, so only ftz can change it. */
static bool count_addend(struct sum *sum, struct operand x)
{
    const struct format *format = x.view->type->format;
    if (sum->numerics->ftz && format && fabs(x.value) < format->least_normal)
        sum->facts.operand_error += fabs(x.value);
    return count_term(&sum->facts, x.value, 1);
}

void sum_add_bias(struct sum *sum, struct operand bias)
{
    count_addend(sum, bias);
    sum->facts.bias = bias.value; /* sum_facts adds it, since S0 is wanted too */
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_BIAS, .x = bias});
}

void sum_add_residual(struct sum *sum, struct operand residual)
{
    if (count_addend(sum, residual))
        exact_add(&sum->exact, residual.value);
    sum->facts.residual = residual.value;
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_RESIDUAL, .x = residual});
}

struct sum_facts sum_facts(const struct sum *sum)
{
    struct sum_facts facts = sum->facts;
    struct exact exact = sum->exact;
    facts.total = facts.total_without_bias = exact_value(&exact, &sum->rest, 1);
    if (facts.bias != 0 && isfinite(facts.bias)) {
        exact_add(&exact, facts.bias);
        facts.total = exact_value(&exact, &sum->rest, 1);
    }
    facts.positive = exact_positive(&exact) + sum->untaken_positive;
    facts.negative = exact_negative(&exact) + sum->untaken_negative;
    facts.undivided = fmax(sum->undivided_positive, sum->undivided_negative);
    return facts;
}

struct sum_facts sum_average_facts(const struct sum *sum, int64_t divisor)
{
    const double by = (double)divisor;
    struct sum_facts facts = sum->facts;
    const double positive = exact_positive(&sum->exact), negative = exact_negative(&sum->exact);
    facts.total = facts.total_without_bias =
        exact_value(&sum->exact, &sum->rest, (uint32_t)divisor);
    facts.positive = positive / by;
    facts.negative = negative / by;
    facts.undivided = fmax(positive, negative);
    facts.operand_error /= by;
    facts.unit /= by;
    facts.running = narrow_to_acc(sum->numerics, facts.running / narrow_to_acc(sum->numerics, by));
    facts.largest_divisor = divisor;
    facts.inexact_divisor = !is_power_of_two(divisor);
    return facts;
}
