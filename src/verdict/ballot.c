#include "verdict/ballot.h"

#include "numeric/activation.h"

#include <math.h>
#include <string.h>

/* To nearest even or toward zero, on an f32's bits. */
static float cut(float x, const struct candidate *candidate)
{
    const int dropped = FORMAT_F32.precision - candidate->bits;
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    if (!candidate->truncated)
        bits += (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    bits = bits >> dropped << dropped;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* What the fault adds to the sum. Addends are not cut. */
static double change(const struct terms *terms, const struct candidate *candidate)
{
    if (candidate->bits == 0)
        return -product_value(terms->products[candidate->term]);
    double total = 0;
    for (int64_t k = 0; k < terms->rows * terms->columns; k++) {
        const struct product p = terms->products[k];
        total += (double)cut(p.x, candidate) * cut(p.w, candidate) - product_value(p);
    }
    return total;
}

/* Full products less the others. After one huge term, f32 rounds x * 1 just as TF32 would. */
static int64_t surplus_of_full_products(const struct terms *terms)
{
    const struct candidate to_power = {.bits = 1, .truncated = true};
    int64_t surplus = 0;
    for (int64_t k = 0; k < terms->count; k++) {
        const struct product p = terms->products[k];
        if (product_value(p) != 0)
            surplus += cut(p.x, &to_power) != p.x && cut(p.w, &to_power) != p.w ? 1 : -1;
    }
    return surplus;
}

/* What one store of x may lose. */
static double store_error(const struct problem *problem, double x)
{
    const struct format *format = problem_output(problem)->type->format;
    const bool truncates = format != &FORMAT_F32 && problem->numerics.round == TOWARD_ZERO;
    return format_ulp(format, x) * (truncates ? 1 : 0.5);
}

/* A short float may be stored before each addend, and before the activation or the pooling. */
static double early_stores(const struct problem *problem, const struct sum_facts *facts)
{
    if (problem_output(problem)->type->format == &FORMAT_F32)
        return 0;
    const double products = facts->total_without_addends;
    const double largest_part =
        fmax(fabs(facts->total_without_bias), fabs(facts->total_without_residual));
    const bool goes_on = fn_is_inexact(problem->conv.params.act) || problem->op->pools;
    return (facts->bias != 0 || facts->residual != 0 ? store_error(problem, products) : 0) +
           (facts->bias != 0 && facts->residual != 0 ? store_error(problem, largest_part) : 0) +
           (goes_on ? store_error(problem, facts->total) : 0);
}

/* The changed sums that a ballot follows to the output, after those of the candidates. */
enum { EXACT = MOST_CANDIDATES, NOISE_UP, NOISE_DOWN, STORES_UP, STORES_DOWN, SCALED, CHANGES };
static const double SMALL_PART = 0x1p-20;

bool ballot_fill(struct ballot *ballot, struct probe *probe, const int64_t *at, double got,
                 const struct candidate *candidates, int count)
{
    const struct problem *problem = probe->problem;
    const refops_fn act = problem->conv.params.act;
    struct unrounded outputs[CHANGES] = {{0}};
    double largest = 0;
    int64_t surplus = 0;
    for (int64_t sum = 0; sum < probe_sums(problem); sum++) {
        if (!probe_read(probe, at, sum))
            continue;
        if (!probe_is_finite(probe))
            return false;
        const struct sum_facts *facts = &probe->facts;
        /* No candidate describes what `operands` may do to an addend, or what tf32x3 drops. */
        const bool splits = problem->numerics.operands == &FORMAT_TF32X3;
        const double misread =
            splits ? facts->operand_error : facts->bias_error + facts->residual_error;
        const double noise = 4 * FORMAT_F32.eps * fmax(facts->positive, facts->negative);
        const double stores = early_stores(problem, facts) + misread;
        double changes[CHANGES] = {[NOISE_UP] = noise,
                                   [NOISE_DOWN] = -noise,
                                   [STORES_UP] = stores,
                                   [STORES_DOWN] = -stores,
                                   [SCALED] = SMALL_PART * facts->total};
        for (int i = 0; i < count; i++)
            changes[i] = change(&probe->terms, &candidates[i]);
        for (int i = 0; i < CHANGES; i++)
            unrounded_add(&outputs[i], problem, facts->total + changes[i]);
        largest = fmax(largest, fabs(facts->total));
        surplus += surplus_of_full_products(&probe->terms);
    }

    const double exact = unrounded_finish(&outputs[EXACT], problem, at);
    double moves[CHANGES];
    for (int i = 0; i < CHANGES; i++)
        moves[i] = unrounded_finish(&outputs[i], problem, at) - exact;
    *ballot = (struct ballot){
        .error = got - exact,
        .rounding =
            store_error(problem, got) + fmax(fabs(moves[STORES_UP]), fabs(moves[STORES_DOWN])) +
            (problem->op->pools ? store_error(problem, activation_exact(act, largest)) : 0) +
            activation_allowance(&problem->numerics, act, largest),
        .noise = fmax(fabs(moves[NOISE_UP]), fabs(moves[NOISE_DOWN])),
        .scaling = moves[SCALED] / SMALL_PART,
        .has_full_products = surplus >= 0,
    };
    memcpy(ballot->predicted, moves, sizeof ballot->predicted);
    return isfinite(ballot->error) && isfinite(ballot->rounding);
}

double ballot_miss(const struct ballot *ballot, double predicted)
{
    return fmax(fabs(ballot->error - predicted) - ballot->rounding, 0);
}
