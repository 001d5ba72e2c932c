#include "verdict/ballot.h"

#include "core/integer.h"
#include "numeric/activation.h"

#include <float.h>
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

/* What a fault adds to a sum, and how much of that a right kernel may add as well. */
struct change {
    double total, absorbable;
};

/* A large running sum absorbs a term's low bits. That looks like a cut wherever the cut product is
 * the term less some of those, as it is if one factor is 1. Addends are not cut. */
static struct change change_of(const struct terms *terms, const struct candidate *candidate,
                               double largest_ulp)
{
    if (candidate->bits == 0)
        return (struct change){-product_value(terms->products[candidate->term]), 0};
    struct change change = {0};
    for (int64_t k = 0; k < terms->in_grid; k++) {
        const struct factors p = terms->products[k];
        const double kept = (double)cut(p.x, candidate) * cut(p.w, candidate);
        const double moved = kept - product_value(p);
        change.total += moved;
        if (moved != 0 && fabs(moved) < largest_ulp && fabs(moved) < lowest_bit(kept))
            change.absorbable += moved;
    }
    return change;
}

/* Whether an eighth of the products start with the same seven bits. Like terms err alike, rounded
 * or cut, so where there are few kinds the two errors may agree by chance. */
static bool is_repetitive(const struct terms *terms)
{
    enum { LEADING_BITS = 6, BINS = 1 << LEADING_BITS };
    int64_t counts[BINS] = {0}, total = 0, most = 0;
    for (int64_t k = 0; k < terms->in_grid; k++) {
        const double term = product_value(terms->products[k]);
        uint64_t bits = 0;
        memcpy(&bits, &term, sizeof bits);
        const int dropped = DBL_MANT_DIG - 1 - LEADING_BITS;
        counts[(bits + (UINT64_C(1) << (dropped - 1))) >> dropped & (BINS - 1)] += term != 0;
        total += term != 0;
    }
    for (int bin = 0; bin < BINS; bin++)
        most = max64(most, counts[bin]);
    return most > 2 + total / 8;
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

/* What a chain may lose after its sums: how far its interval reaches if they are exact. */
static double stages_error(const struct problem *problem, const int64_t *at, double exact)
{
    if (!problem->chain.count)
        return 0;
    const struct range range = probe_capped_result(problem, at, DBL_MIN).stored;
    return fmax(fabs(range.hi - exact), fabs(exact - range.lo));
}

/* The changed sums that a ballot follows to the output, after those of the candidates. */
enum { EXACT = MOST_CANDIDATES, NOISE_UP, NOISE_DOWN, STORES_UP, STORES_DOWN, SCALED, CHANGES };
static const double SMALL_PART = 0x1p-20;

bool ballot_fill(struct ballot *ballot, struct probe *probe, const int64_t *at, double got,
                 const struct candidate *candidates, int count)
{
    const struct problem *problem = probe->problem;
    const struct act act = conv_act(&problem->conv);
    struct unrounded outputs[CHANGES] = {{0}};
    double largest = 0;
    double predicted[MOST_CANDIDATES] = {0}, absorbable[MOST_CANDIDATES] = {0};
    bool repeats = false;
    for (int64_t sum = 0; sum < probe_sums(problem); sum++) {
        if (!probe_read(probe, at, sum))
            continue;
        if (!probe_is_finite(probe))
            return false;
        const struct sum_facts *facts = &probe->facts;
        /* No candidate describes what `operands` may do to an addend, what tf32x3 drops, or what
         * stored parts lose. */
        const bool splits = problem->numerics.operands == &FORMAT_TF32X3;
        const double misread = splits || facts->has_stored_parts
                                   ? facts->operand_error
                                   : facts->bias_error + facts->residual_error;
        const double noise = 4 * FORMAT_F32.eps * fmax(facts->positive, facts->negative);
        const double stores = early_stores(problem, facts) + misread;
        double changes[CHANGES] = {[NOISE_UP] = noise,
                                   [NOISE_DOWN] = -noise,
                                   [STORES_UP] = stores,
                                   [STORES_DOWN] = -stores,
                                   [SCALED] = SMALL_PART * facts->total};
        for (int i = 0; i < count; i++) {
            const struct change change = change_of(&probe->terms, &candidates[i], noise / 4);
            changes[i] = change.total;
            predicted[i] += fabs(change.total);
            absorbable[i] += fabs(change.absorbable);
        }
        for (int i = 0; i < CHANGES; i++)
            unrounded_add(&outputs[i], probe, facts->total + changes[i]);
        largest = fmax(largest, fabs(facts->total));
        repeats = repeats || (count > 0 && is_repetitive(&probe->terms));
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
            activation_allowance(&problem->numerics, act, largest) +
            stages_error(problem, at, exact),
        .noise = fmax(fabs(moves[NOISE_UP]), fabs(moves[NOISE_DOWN])),
        .scaling = moves[SCALED] / SMALL_PART,
    };
    memcpy(ballot->predicted, moves, sizeof ballot->predicted);
    for (int i = 0; i < count; i++)
        ballot->may_vote[i] = fabs(moves[i]) > ballot->noise && absorbable[i] <= predicted[i] / 4 &&
                              !(repeats && candidates[i].bits);
    return isfinite(ballot->error) && isfinite(ballot->rounding);
}

double ballot_miss(const struct ballot *ballot, double predicted)
{
    return fmax(fabs(ballot->error - predicted) - ballot->rounding, 0);
}
