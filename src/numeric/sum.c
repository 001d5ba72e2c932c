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
        sum->facts.operand_error += operand_error(sum->numerics, &x);
    }
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_TERM, .x = x});
}

/* What `operands` and `ftz` may do to a product. */
static void allow_for_operands(struct sum *sum, const struct operand *x, const struct operand *w)
{
    const double dx = operand_error(sum->numerics, x), dw = operand_error(sum->numerics, w);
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

/* The most that the low part of x can be, when it is split into two tf32 numbers. */
static double low_part(const struct numerics *numerics, const struct operand *x)
{
    const double rest = fmax(x->value - round_to_format(x->value, &FORMAT_TF32, DOWNWARD),
                             round_to_format(x->value, &FORMAT_TF32, UPWARD) - x->value);
    return rest == 0 ? 0 : rest + operand_error(numerics, x);
}

/* tf32x3 reads x as hx + lx, and adds hx hw + hx lw + lx hw. So it drops lx lw, and has up to three
 * terms for one, of either sign. As |hx| <= |x| + lx, their sizes add up to no more than
 * (|x| + 2 lx)(|w| + 2 lw). An infinity has no low part but inf - inf. */
static void allow_for_split(struct sum *sum, const struct operand *x, const struct operand *w)
{
    if (!isfinite(x->value * w->value)) {
        sum->facts.may_be_nan = true;
        return;
    }
    const double lx = low_part(sum->numerics, x), lw = low_part(sum->numerics, w);
    if (x->value * w->value == 0 || isinf(lx + lw)) /* no term, or D is infinite already */
        return;
    const double growth = 2 * (fabs(x->value) * lw + lx * fabs(w->value)) + 4 * lx * lw;
    sum->facts.operand_error += lx * lw;
    sum->facts.terms += (lx != 0) + (lw != 0);
    sum->untaken_positive += growth;
    sum->untaken_negative += growth;
}

/* A matrix unit does not normalise a subnormal factor, so the product's exponent is that of the
 * least normal number times the other factor. */
static void note_alignment(struct sum *sum, const struct operand *x, const struct operand *w)
{
    const struct numerics *numerics = sum->numerics;
    if (fabs(x->value) >= FORMAT_E4M3.least_normal && fabs(w->value) >= FORMAT_E4M3.least_normal)
        return; /* normal in every format */
    const double x_normal = x->view ? matrix_least_normal(numerics, x->view->type) : 0;
    const double w_normal = w->view ? matrix_least_normal(numerics, w->view->type) : 0;
    const double x_size = fabs(x->value), w_size = fabs(w->value);
    if ((x_size >= x_normal && w_size >= w_normal) || x_size * w_size == 0 ||
        !isfinite(x_size * w_size))
        return;
    sum->facts.alignment =
        fmax(sum->facts.alignment, fmax(x_size + operand_error(numerics, x), x_normal) *
                                       fmax(w_size + operand_error(numerics, w), w_normal));
}

void sum_add_product(struct sum *sum, struct operand x, struct operand w)
{
    if (x.padding || w.padding) {
        /* Skipped here, but other kernels multiply by a zero. */
        const struct operand *other = x.padding ? &w : &x;
        sum->facts.may_be_nan |= !isfinite(other->value + operand_error(sum->numerics, other));
    } else {
        const double product = x.value * w.value;
        add_term(sum, product);
        /* Two floats' product is exact in a double; two large i32 leave a remainder. */
        if (fabs(product) >= 0x1p53 && isfinite(product))
            exact_add(&sum->exact, fma(x.value, w.value, -product));
        allow_for_operands(sum, &x, &w);
        if (sum->numerics->operands == &FORMAT_TF32X3 && x.view && !x.view->type->is_integer)
            allow_for_split(sum, &x, &w);
        note_alignment(sum, &x, &w);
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
    facts->operand_error += operand_error(sum->numerics, &x) / (double)divisor;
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
    facts->operand_error += operand_error(sum->numerics, &x);
    const bool other_choice_is_lower = (x.value > 0) == taken;
    *(other_choice_is_lower ? &facts->may_lose : &facts->may_gain) +=
        isfinite(x.value) ? fabs(x.value) : INFINITY;
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_OPTIONAL, .x = x, .taken = taken});
}

void sum_add_optional_share(struct sum *sum, struct operand x, int64_t divisor)
{
    struct sum_facts *facts = &sum->facts;
    const double size = isfinite(x.value) ? fabs(x.value) : INFINITY;
    const double share = divisor ? size / (double)divisor : 0;
    const double rest = isfinite(size) ? size - share : INFINITY;
    facts->may_lose += x.value > 0 ? share : rest;
    facts->may_gain += x.value > 0 ? rest : share;
    if (isfinite(size))
        *(x.value > 0 ? &sum->untaken_positive : &sum->untaken_negative) += rest;
    facts->operand_error += operand_error(sum->numerics, &x);
    facts->inexact_divisor = true; /* a kernel's may be any */
    if (divisor) {
        sum_add_quotient(sum, x, divisor);
        return;
    }
    facts->terms += x.value != 0;
    facts->largest_divisor = max64(facts->largest_divisor, 1);
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_OPTIONAL, .x = x});
}

void sum_leave_out(const struct sum *sum, struct operand x)
{
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_LEFT_OUT, .x = x});
}

/* sum_facts counts the addends in, since the sum without them is wanted too. */
void sum_add_bias(struct sum *sum, struct operand bias)
{
    sum->facts.bias = bias.value;
    sum->facts.bias_error = operand_error(sum->numerics, &bias);
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_BIAS, .x = bias});
}

void sum_add_residual(struct sum *sum, struct operand residual)
{
    sum->facts.residual = residual.value;
    sum->facts.residual_error = operand_error(sum->numerics, &residual);
    if (sum->trace)
        record(sum, (struct event){.kind = EVENT_RESIDUAL, .x = residual});
}

/* Adds a finite addend to `exact`, whose value is `total`. Returns the new value. */
static double total_with(const struct sum *sum, struct exact *exact, double total, double addend)
{
    if (addend == 0 || !isfinite(addend))
        return total;
    exact_add(exact, addend);
    return exact_value(exact, &sum->rest, 1);
}

struct sum_facts sum_facts(const struct sum *sum)
{
    struct sum_facts facts = sum->facts;
    count_term(&facts, facts.bias, 1);
    count_term(&facts, facts.residual, 1);
    facts.operand_error = facts.operand_error + facts.bias_error + facts.residual_error;

    struct exact exact = sum->exact;
    const double bare = facts.total_without_addends = exact_value(&exact, &sum->rest, 1);
    facts.total_without_bias = total_with(sum, &exact, bare, facts.residual);
    facts.total = total_with(sum, &exact, facts.total_without_bias, facts.bias);
    facts.total_without_residual = facts.total;
    if (facts.residual != 0) {
        struct exact other = sum->exact;
        facts.total_without_residual = total_with(sum, &other, bare, facts.bias);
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
