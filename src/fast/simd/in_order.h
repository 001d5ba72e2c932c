/* math=sequential: run_on of numeric/sum.c, for neighbouring outputs at once. */
#ifndef REFOPS_FAST_SIMD_IN_ORDER_H
#define REFOPS_FAST_SIMD_IN_ORDER_H

#include "fast/simd/round.h"

/* Each step of a sum waits for the last, so several sums go side by side. */
enum { CHAINS = 6 };

/* `narrow_acc` is NULL for f32. */
INLINE void run_on_block(const struct product *product, const int *order,
                         const struct rounder *narrow_acc, int64_t row, int column, int vectors)
{
    const double *left = (const double *)product->left + row * product->left_pitch;
    double *out = product->out + row * product->out_pitch + column;
    floats running[CHAINS];
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        running[v] = product->continues ? to_floats(load(out + v * LANES)) : (floats){0};
    for (int k = 0; k < product->terms; k++) {
        const double *right = (const double *)product->right + product->cells[order[k]] + column;
        const double weight = left[order[k]];
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            running[v] += to_floats(load(right + v * LANES) * weight);
            if (narrow_acc)
                running[v] = to_floats(narrowed(narrow_acc, from_floats(running[v])));
        }
    }
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        store(out + v * LANES, from_floats(running[v]));
}

INLINE void run_on_rows(const struct product *product, const int *order,
                        const struct rounder *narrow_acc)
{
    int column = 0;
    for (; column + (CHAINS - 1) * LANES < product->columns; column += CHAINS * LANES)
        for (int row = 0; row < product->rows; row++)
            run_on_block(product, order, narrow_acc, row, column, CHAINS);
    for (; column < product->columns; column += LANES)
        for (int row = 0; row < product->rows; row++)
            run_on_block(product, order, narrow_acc, row, column, 1);
}

static void multiply_in_order(const struct product *product, const int *order,
                              const struct numerics *numerics)
{
    if (numerics->acc == &FORMAT_F32)
        run_on_rows(product, order, NULL);
    else
        run_on_rows(product, order,
                    &(struct rounder){.rule = numerics->round, .format = *numerics->acc});
}

#endif
