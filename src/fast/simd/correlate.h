/* The products of a filter gradient, whose sums go along the lanes and not across them. */
#ifndef REFOPS_FAST_SIMD_CORRELATE_H
#define REFOPS_FAST_SIMD_CORRELATE_H

#include "fast/simd/totals.h"

/* Joins the eight bytes of each word, and then the words. */
INLINE int join_bytes(wide_bytes bytes, enum arithmetic arithmetic)
{
    const uint64_t low_bytes = 0x00ff00ff00ff00ff;
    words x = (words)bytes;
    if (is_least(arithmetic)) {
        UNROLL
        for (int bits = 32; bits >= 8; bits /= 2)
            x = (words)lesser_bytes((wide_bytes)x, (wide_bytes)(x >> bits));
        x &= 0xff;
    } else {
        x = (x & low_bytes) + (x >> 8 & low_bytes);
        x += x >> 16;
        x = (x + (x >> 32)) & 0xffff;
    }
    uint64_t all = x[0];
    UNROLL
    for (int i = 1; i < LANES; i++)
        all = !is_least(arithmetic) ? all + x[i] : x[i] < all ? x[i] : all;
    return (int)all;
}

INLINE double join_lanes(const struct totals *totals, double unit, enum arithmetic arithmetic)
{
    if (is_of_bytes(arithmetic))
        return byte_sums((ints){join_bytes(totals->bytes, arithmetic)}, unit, arithmetic)[0];
    if (is_of_ints(arithmetic))
        return sum_of_ints(int_sums(totals, arithmetic)) * unit;
    if (is_narrow(arithmetic))
        return sum_of_lanes(narrow_sums(totals, false, unit, arithmetic) +
                            narrow_sums(totals, true, unit, arithmetic));
    return is_least(arithmetic) ? least_lane(totals->doubles) : sum_of_lanes(totals->doubles);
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
                accumulate(&total[r][k], load_operands(left + r * left_pitch + at),
                           load_operands(right[k] + at), arithmetic);
        }
    }
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        double *out = product->out + (row + r) * product->out_pitch + term;
        const double addend = addend_of(product, row + r, arithmetic);
        UNROLL
        for (int k = 0; k < BLOCK_VECTORS; k++) {
            const double x = join_lanes(&total[r][k], product->unit, arithmetic) + addend;
            if (k < terms)
                out[k] = product->continues ? merge(splat(x), splat(out[k]), arithmetic)[0] : x;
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
    else if (product->arithmetic == SUM_OF_MARKS)
        correlate_rows(product, INT_ROWS, SUM_OF_MARKS);
    else if (product->arithmetic == LEAST_OF_EXPONENTS)
        correlate_rows(product, INT_ROWS, LEAST_OF_EXPONENTS);
    else
        correlate_rows(product, 1, LEAST_OF_DOUBLES);
}

#endif
