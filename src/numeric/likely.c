#include "numeric/likely.h"

#include "numeric/interval.h"
#include "numeric/margins.h"

#include <math.h>
#include <string.h>

double likely_steps(int64_t terms)
{
    return 4 * sqrt((double)terms + 2);
}

/* The highest running sum less the lowest, when the terms are taken by rows or by columns, every
 * `step`-th at a time. */
static double running_range(const struct terms *terms, bool by_columns, int step)
{
    const int64_t in_grid = terms->rows * terms->columns;
    double total = 0, highest = 0, lowest = 0;
    for (int start = 0; start < step; start++) {
        for (int64_t i = start; i < terms->count; i += step) {
            const bool moved = by_columns && i < in_grid;
            const int64_t k = moved ? i % terms->rows * terms->columns + i / terms->rows : i;
            total += product_value(terms->products[k]);
            highest = total > highest ? total : highest;
            lowest = total < lowest ? total : lowest;
        }
    }
    return highest - lowest;
}

/* P: no partial sum of neighbouring terms is larger. The step of 2 is for vector lanes, which
 * part the signs of alternating data. */
static double largest_partial_sum(const struct terms *terms)
{
    return fmax(fmax(running_range(terms, false, 1), running_range(terms, true, 1)),
                fmax(running_range(terms, false, 2), running_range(terms, true, 2)));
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
 * tests/unit/oracle/test_own_data.c has right kernels that leave E* if B, P or either bound goes.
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
