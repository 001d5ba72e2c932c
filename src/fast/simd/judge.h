/* Holding rows of a kernel's results to intervals, or to bounds on them. */
#ifndef REFOPS_FAST_SIMD_JUDGE_H
#define REFOPS_FAST_SIMD_JUDGE_H

#include "fast/simd/finish_rows.h"

INLINE int count_lanes(unsigned lanes)
{
    return __builtin_popcount(lanes);
}

/* screen_element, for the lanes that `easy` names. Returns those of them that may be suspects,
 * which it does not count. */
INLINE unsigned screen_lanes(struct screen *screen, double least_excess, unsigned easy, doubles got,
                             doubles value, struct ends ends)
{
    const doubles width = greater(ends.hi - value, value - ends.lo), size = magnitude(value);
    const doubles error =
        magnitude(got - value) - (screen->allowance[0] + screen->allowance[1] * size);
    const doubles likely = greater(screen->likely_share * width, screen->result_share * size);
    const doubles steps = 2 * screen->step_share * width;
    unsigned open = easy & lane_bits(ends.lo < ends.hi);
    /* An equal excess may displace another, and the quotient is rounded. */
    const unsigned suspects = open & lane_bits(error > least_excess * (1 - 0x1p-50) * likely);
    open &= ~suspects;
    screen->open += count_lanes(open);
    const unsigned rough = open & lane_bits(error > steps);
    if (rough) {
        screen->rough += count_lanes(rough);
        screen->large +=
            count_lanes(rough & lane_bits(error > 4 * (steps + screen->usual_share * size)));
    }
    if (screen->counts_leaning) {
        screen->inward += count_lanes(open & lane_bits(magnitude(got) < size));
        screen->outward += count_lanes(open & lane_bits(magnitude(got) > size));
    }
    return suspects;
}

static int compare_results(const struct result_row *results, const double *got_cells,
                           const struct comparing *how, struct output_verdict *counts,
                           struct screen *screen, int *columns)
{
    const struct result_row row = *results;
    const struct comparing rule = *how;
    int left = 0, passed = 0, singles = 0;
    for (int column = 0; column < row.count; column += LANES) {
        const doubles got = load(got_cells + column), value = load(row.value + column);
        const struct ends ends = rule.bits ? (struct ends){value, value} : load_ends(&row, column);
        const unsigned present = lane_bits(got != splat(ABSENT_RESULT));
        const unsigned single = lane_bits(ends.lo == ends.hi);
        unsigned easy = present & lane_bits(ends.lo <= got) & lane_bits(got <= ends.hi) &
                        lane_bits(is_finite(ends.hi - ends.lo));
        if (rule.bits)
            easy &= ~lane_bits(differ(got, value));
        if (rule.only_single)
            easy &= single;
        if (screen && easy & ~single)
            easy &= ~screen_lanes(screen, rule.least_excess, easy, got, value, ends);
        passed += count_lanes(easy);
        singles += count_lanes(easy & single);
        left = list_lanes(present & ~easy, column, columns, left);
    }
    counts->held_to_value += singles;
    counts->held_to_interval += passed - singles;
    return left;
}

/* Let T be a total, within `doubt` of S, and u = eps / 2. If T is no f32 number, or has a D, the
 * sum does not collapse (finish_rows.h), and so
 *
 *     E >= (n + 1) eps M + 2 tiny,   where n >= 1 and 2 M = A + |S| >= 2 |S|.
 *
 * Then E is two steps of S or more, so the interval is open; and as rounding is monotone, it holds
 * every f32 number within E of S. Rounding moves an end by at most u (|S| + E) + tiny / 2, which
 * leaves the screen a width above 0.74 (n + 1) eps M. The error that it sees is at most
 * |got - T| + doubt + u |T| + tiny / 2. What is left of 3/4 pays for the roundings here. A D only
 * widens the interval.
 *
 * tests/unit/test_fast_verdict.c puts results on both sides of each limit. */
static const double WIDTH_PART = 0.74;

INLINE struct acceptance accept_row(struct bounded_sums sums, const double *got_cells, int *columns,
                                    bool has_residuals, bool clamps)
{
    const double eps = FORMAT_F32.eps, tiny = FORMAT_F32.least_subnormal, most_n = sums.most_terms;
    const double growth = (most_n + 1) * eps * (1 + most_n * eps); /* E is about this times M */
    /* The doubt in T is one in M too. */
    const double rho = (sums.depth + 16) * 0x1p-53 * 1.01 * (2 + growth);
    /* A sum may overflow before it is scaled, too. */
    const double largest_size = (FORMAT_F32.largest - 4 * most_n * tiny) / (2 + 2 * growth) *
                                (sums.scale < 1 ? sums.scale : 1);
    const double from_d = 1.002 * sums.loss * (1 + growth);
    const double part = WIDTH_PART * sums.share * eps / 2;
    struct acceptance found = {0};
    for (int column = 0; column < sums.count; column += LANES) {
        const doubles got = load(got_cells + column), norm = load(sums.norms + column);
        const doubles residual = has_residuals ? load(sums.residuals + column) : splat(0);
        doubles total = load(sums.totals + column) * sums.scale, addends = splat(fabs(sums.bias));
        if (has_residuals) {
            total += residual;
            addends += magnitude(residual);
        }
        total += sums.bias;
        const doubles size = magnitude(total);
        const doubles most_a = multiply_add(norm, splat(sums.norm), addends);
        const doubles least_a = multiply_add(load(sums.sizes + column), splat(sums.floor),
                                             multiply_add(norm, splat(-sums.shortfall), addends));
        const doubles steps = greater(load(sums.counts + column) + (1 - sums.zeros), splat(2));
        const doubles allowed = steps * part * (greater(least_a, size) + size);
        const doubles doubt = multiply_add(most_a, splat(rho), splat(tiny));
        const doubles error = magnitude(got - total) + multiply_add(size, splat(eps / 2), doubt);

        const unsigned present = lane_bits(got != splat(ABSENT_RESULT));
        const unsigned judged = present & lane_bits(most_a <= splat(largest_size));
        unsigned open = judged & lane_bits(error <= allowed); /* which needs a term */
        if (sums.loss == 0)
            open &= lane_bits((masks)(((words)total & spare_bits(24)) != 0));
        unsigned clamped = 0;
        if (clamps) {
            const doubles reach = multiply_add(most_a + size, splat(growth * 0.501 + from_d),
                                               doubt + 3 * most_n * tiny);
            const doubles lo = total - reach, hi = total + reach;
            open &= lane_bits(lo > splat(sums.least)) & lane_bits(hi < splat(sums.most));
            clamped = lane_bits(hi < splat(sums.least)) | lane_bits(lo > splat(sums.most));
        }
        found.open += count_lanes(open);
        if (!clamps && open == present)
            continue;
        /* A sum with no products and at most one addend collapses, unless that has a D. */
        const unsigned bare = lane_bits(norm == splat(0)) & lane_bits(residual == splat(0)) &
                              lane_bits(addends * sums.loss == splat(0));
        const doubles value = lesser(greater(total, splat(sums.least)), splat(sums.most));
        const unsigned single = judged & (clamped | bare) & lane_bits(got == value);
        found.single += count_lanes(single);
        found.doubts = list_lanes(present & ~(open | single), column, columns, found.doubts);
    }
    return found;
}

static struct acceptance accept_sums(const struct bounded_sums *sums, const double *got,
                                     int *columns)
{
    const bool clamps = isfinite(sums->least) || isfinite(sums->most);
    if (sums->residuals)
        return accept_row(*sums, got, columns, true, true);
    return clamps ? accept_row(*sums, got, columns, false, true)
                  : accept_row(*sums, got, columns, false, false);
}

#endif
