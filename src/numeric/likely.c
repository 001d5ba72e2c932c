#include "numeric/likely.h"

#include "numeric/interval.h"
#include "numeric/margins.h"

#include <math.h>
#include <string.h>

double likely_steps(int64_t terms)
{
    return 4 * sqrt((double)terms + 2);
}

struct running_sum {
    double total, highest, lowest;
};

static void run_on(struct running_sum *sum, double term)
{
    sum->total += term;
    sum->highest = sum->total > sum->highest ? sum->total : sum->highest;
    sum->lowest = sum->total < sum->lowest ? sum->total : sum->lowest;
}

static double range_with_addends(struct running_sum sum, const struct terms *terms)
{
    for (int64_t k = terms->in_grid; k < terms->count; k++)
        run_on(&sum, product_value(terms->products[k]));
    return sum.highest - sum.lowest;
}

/* The highest running sum less the lowest, when every `step`-th product is taken at a time: in that
 * order, and in that order with the even turns first, which parts the signs of alternating data. */
static double running_range(const struct terms *terms, int64_t step)
{
    struct running_sum all = {0}, halves[2] = {{0}};
    int turn = 0;
    for (int64_t start = 0; start < step; start++) {
        for (int64_t k = start; k < terms->in_grid; k += step, turn ^= 1) {
            run_on(&all, product_value(terms->products[k]));
            run_on(&halves[turn], product_value(terms->products[k]));
        }
    }
    const struct running_sum even = halves[0], odd = halves[1];
    const struct running_sum even_first = {all.total, fmax(even.highest, even.total + odd.highest),
                                           fmin(even.lowest, even.total + odd.lowest)};
    return fmax(range_with_addends(all, terms), range_with_addends(even_first, terms));
}

/* P. A kernel may loop over any axis outermost, and each step here puts another one there. */
static double largest_partial_sum(const struct terms *terms)
{
    double largest = 0;
    int64_t step = 1;
    for (int axis = 0; axis < TERM_AXES; step *= terms->size[axis++])
        if (terms->size[axis] > 1 || axis == 0)
            largest = fmax(largest, running_range(terms, step));
    return largest;
}

/* B(q): what rounding each term to a multiple of q loses beyond chance. Like terms round alike, so
 * they are binned by sign and by that multiple; in one sum their leanings could cancel. */
static double lean(const struct terms *terms, double q, struct lean_bins *bins)
{
    memset(bins, 0, sizeof *bins);
    for (int64_t k = 0; k < terms->count; k++) {
        const double term = product_value(terms->products[k]);
        if (term == 0)
            continue;
        const double steps = fabs(term) / q, nearest = rint(steps);
        const int64_t bin = (int64_t)nearest % (LEAN_BINS / 2) * 2 + (term < 0);
        bins->sum[bin] += steps - nearest;
        bins->count[bin]++;
    }
    double excess = 0;
    for (int bin = 0; bin < LEAN_BINS; bin++)
        if (bins->count[bin] > 1)
            excess += fmax(fabs(bins->sum[bin]) - sqrt((double)bins->count[bin]) / 2, 0);
    return q * excess;
}

/*     E1 = 4 eps sqrt(n + 2) M + B      holds in any order, if roundings are to nearest
 *     E2 = (n + 1) eps P (1 + n eps)    holds under any rounding, if no partial sum passes P
 *          + n 2^-23 A
 *     E* = min(E, D + max(E1, E2) + 2 n tiny)
 *
 * tests/unit/oracle/test_own_data.c has right kernels that leave E* if B, P, either bound,
 * or the other orders of P go.
 */
double likely_error(const struct numerics *numerics, const struct sum_facts *facts,
                    const struct terms *terms, struct lean_bins *bins)
{
    const struct error_bound proven = sum_error_bound(numerics, facts);
    if (proven.error == 0 || proven.overflows)
        return proven.error;
    const double eps = numerics->acc->eps, n = (double)proven.terms, m = proven.magnitude;
    double b = 0;
    for (int halvings = 0; halvings < 4; halvings++)
        b = fmax(b, lean(terms, ldexp(format_ulp(numerics->acc, m), -halvings), bins));
    const double e1 = likely_steps(proven.terms) * eps * m + b;
    const double e2 = (n + 1) * eps * largest_partial_sum(terms) * (1 + n * eps) +
                      n * ALIGNMENT_EPS * facts->alignment;
    return fmin(proven.error, facts->operand_error + fmax(e1, e2) + 2 * n * proven.tiny);
}
