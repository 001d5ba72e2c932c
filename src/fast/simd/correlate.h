/* The products of a filter gradient, whose sums go along the lanes and not across them. */
#ifndef REFOPS_FAST_SIMD_CORRELATE_H
#define REFOPS_FAST_SIMD_CORRELATE_H

#include "fast/simd/totals.h"

/* Adds the products of two vectors, lane by lane. */
INLINE void add_lanes(struct totals *totals, const char *left, const char *right,
                      enum arithmetic arithmetic)
{
    words a, b;
    memcpy(&a, left, sizeof a);
    memcpy(&b, right, sizeof b);
    if (is_of_ints(arithmetic))
        accumulate_ints(totals, (wide_ints)a, (wide_ints)b, arithmetic);
    else if (is_of_floats(arithmetic))
        totals->floats =
            accumulate_floats((wide_floats)a, (wide_floats)b, totals->floats, is_least(arithmetic));
    else
        totals->doubles = accumulate((doubles)a, (doubles)b, totals->doubles, is_least(arithmetic));
}

INLINE double join_lanes(const struct totals *totals, double unit, enum arithmetic arithmetic)
{
    const doubles all = is_narrow(arithmetic) ? merge(narrow_sums(totals, false, unit, arithmetic),
                                                      narrow_sums(totals, true, unit, arithmetic),
                                                      is_least(arithmetic))
                                              : totals->doubles;
    return is_least(arithmetic) ? least_lane(all) : sum_of_lanes(all);
}

/* BLOCK_VECTORS terms from `term` on. Past the last term it repeats that, and stores nothing. */
INLINE void correlate_block(const struct product *product, int row, int term, int rows,
                            enum arithmetic arithmetic)
{
    const int64_t bytes = is_of_ints(arithmetic) ? 2 : operand_bytes(arithmetic);
    const int64_t left_pitch = product->left_pitch * bytes;
    const char *left = (const char *)product->left + row * left_pitch;
    const int terms = product->terms - term < BLOCK_VECTORS ? product->terms - term : BLOCK_VECTORS;
    const char *right[BLOCK_VECTORS];
    struct totals total[4][BLOCK_VECTORS];
    UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++) {
        right[k] = (const char *)product->right +
                   product->cells[term + (k < terms ? k : terms - 1)] * bytes;
        UNROLL
        for (int r = 0; r < rows; r++)
            total[r][k] = no_totals(arithmetic);
    }
    for (int64_t at = 0, end = product->columns * bytes; at < end; at += (int64_t)sizeof(doubles)) {
        UNROLL
        for (int r = 0; r < rows; r++) {
            UNROLL
            for (int k = 0; k < BLOCK_VECTORS; k++)
                add_lanes(&total[r][k], left + r * left_pitch + at, right[k] + at, arithmetic);
        }
    }
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        double *out = product->out + (row + r) * product->out_pitch + term;
        UNROLL
        for (int k = 0; k < BLOCK_VECTORS; k++) {
            const double x = join_lanes(&total[r][k], product->unit, arithmetic);
            if (k < terms)
                out[k] = product->continues
                             ? merge(splat(x), splat(out[k]), is_least(arithmetic))[0]
                             : x;
        }
    }
}

INLINE void correlate_rows(const struct product *product, int rows, enum arithmetic arithmetic)
{
    for (int term = 0; term < product->terms; term += BLOCK_VECTORS) {
        int row = 0;
        for (; rows > 1 && row + rows <= product->rows; row += rows)
            correlate_block(product, row, term, rows, arithmetic);
        for (; row < product->rows; row++)
            correlate_block(product, row, term, 1, arithmetic);
    }
}

static void correlate(const struct product *product)
{
    enum { INT_ROWS = REGISTERS > 16 ? 4 : 3 }; /* each product needs a register */
    if (product->arithmetic == SUM_OF_DOUBLES)
        correlate_rows(product, 4, SUM_OF_DOUBLES);
    else if (product->arithmetic == SUM_OF_FLOATS)
        correlate_rows(product, 4, SUM_OF_FLOATS);
    else if (product->arithmetic == SUM_OF_PAIRS)
        correlate_rows(product, INT_ROWS, SUM_OF_PAIRS);
    else if (product->arithmetic == SUM_OF_QUADS)
        correlate_rows(product, INT_ROWS, SUM_OF_QUADS);
    else if (product->arithmetic == SUM_OF_SHORT_QUADS)
        correlate_rows(product, INT_ROWS, SUM_OF_SHORT_QUADS);
    else if (product->arithmetic == LEAST_OF_FLOATS)
        correlate_rows(product, 4, LEAST_OF_FLOATS);
    else
        correlate_rows(product, 1, LEAST_OF_DOUBLES);
}

#endif
