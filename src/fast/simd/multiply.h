/* The matrix products, where nearly all of a convolution's time goes. */
#ifndef REFOPS_FAST_SIMD_MULTIPLY_H
#define REFOPS_FAST_SIMD_MULTIPLY_H

#include "fast/simd/vector.h"

/* A block of BLOCK_ROWS x BLOCK_VECTORS sums stays in registers, beside its operands. */
enum { BLOCK_ROWS = REGISTERS / 4, BLOCK_VECTORS = 3, MOST_VECTORS = 8 };

INLINE doubles merge(doubles a, doubles b, bool least)
{
    return least ? lesser(a, b) : a + b;
}

INLINE doubles accumulate(doubles a, doubles b, doubles total, bool least)
{
    return least ? lesser(a * b, total) : multiply_add(a, b, total);
}

INLINE void multiply_block(const struct product *product, int row, int column, int rows,
                           int vectors, bool least)
{
    const int64_t left_pitch = product->left_pitch;
    const int64_t out_pitch = product->out_pitch;
    const double *left = product->left + row * left_pitch;
    const double *right = product->right + column;
    const int *cells = product->cells;
    double *out = product->out + row * out_pitch + column;

    doubles total[BLOCK_ROWS][MOST_VECTORS];
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            total[r][v] = splat(least ? INFINITY : 0);
    }
    for (int64_t k = 0, terms = product->terms; k < terms; k++) {
        const double *x = right + cells[k];
        UNROLL
        for (int64_t r = 0; r < rows; r++) {
            const doubles weight = splat(left[r * left_pitch + k]);
            UNROLL
            for (int64_t v = 0; v < vectors; v++)
                total[r][v] = accumulate(weight, load(x + v * LANES), total[r][v], least);
        }
    }
    const bool continues = product->continues;
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            double *to = out + r * out_pitch + v * LANES;
            store(to, continues ? merge(total[r][v], load(to), least) : total[r][v]);
        }
    }
}

/* Each strip of columns stays in the first cache while all the rows pass over it. */
INLINE void multiply_strip(const struct product *product, int rows, int column, int vectors)
{
    int row = 0;
    for (; row + BLOCK_ROWS <= rows; row += BLOCK_ROWS)
        multiply_block(product, row, column, BLOCK_ROWS, vectors, false);
    if (BLOCK_ROWS > 4 && row < rows)
        multiply_block(product, row, column, 4, vectors, false);
}

INLINE void multiply_few_rows(const struct product *product, int row, int rows, int vectors,
                              bool least)
{
    int column = 0;
    for (; column + (vectors - 1) * LANES < product->columns; column += vectors * LANES)
        multiply_block(product, row, column, rows, vectors, least);
    for (; column + LANES < product->columns; column += 2 * LANES)
        multiply_block(product, row, column, rows, 2, least);
    if (column < product->columns)
        multiply_block(product, row, column, rows, 1, least);
}

static void multiply(const struct product *product)
{
    if (product->least) {
        for (int row = 0; row < product->rows; row++)
            multiply_few_rows(product, row, 1, MOST_VECTORS, true);
        return;
    }
    int row = product->rows / 4 * 4;
    for (int column = 0; column < product->columns;) {
        /* One vector alone would wait on its own results, so four go as two and two. */
        const int left = (product->columns - column + LANES - 1) / LANES;
        const int vectors = left == 4 ? 2 : left < BLOCK_VECTORS ? left : BLOCK_VECTORS;
        if (vectors == BLOCK_VECTORS)
            multiply_strip(product, row, column, BLOCK_VECTORS);
        else if (vectors == 2)
            multiply_strip(product, row, column, 2);
        else
            multiply_strip(product, row, column, 1);
        column += vectors * LANES;
    }
    if (row + 2 <= product->rows) {
        multiply_few_rows(product, row, 2, 4, false);
        row += 2;
    }
    if (row < product->rows)
        multiply_few_rows(product, row, 1, MOST_VECTORS, false);
}

/* BLOCK_VECTORS terms from `term` on. Past the last term it repeats that, and stores nothing. */
INLINE void correlate_block(const struct product *product, int row, int term, int rows, bool least)
{
    const int64_t left_pitch = product->left_pitch;
    const double *left = product->left + row * left_pitch;
    const int terms = product->terms - term < BLOCK_VECTORS ? product->terms - term : BLOCK_VECTORS;
    const double *right[BLOCK_VECTORS];
    doubles total[4][BLOCK_VECTORS];
    UNROLL
    for (int k = 0; k < BLOCK_VECTORS; k++) {
        right[k] = product->right + product->cells[term + (k < terms ? k : terms - 1)];
        UNROLL
        for (int r = 0; r < rows; r++)
            total[r][k] = splat(least ? INFINITY : 0);
    }
    for (int64_t column = 0, columns = product->columns; column < columns; column += LANES) {
        UNROLL
        for (int r = 0; r < rows; r++) {
            const doubles weight = load(left + r * left_pitch + column);
            UNROLL
            for (int k = 0; k < BLOCK_VECTORS; k++)
                total[r][k] = accumulate(weight, load(right[k] + column), total[r][k], least);
        }
    }
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        double *out = product->out + (row + r) * product->out_pitch + term;
        UNROLL
        for (int k = 0; k < BLOCK_VECTORS; k++) {
            const double x = least ? least_lane(total[r][k]) : sum_of_lanes(total[r][k]);
            if (k < terms)
                out[k] = product->continues ? merge(splat(x), splat(out[k]), least)[0] : x;
        }
    }
}

static void correlate(const struct product *product)
{
    for (int term = 0; term < product->terms; term += BLOCK_VECTORS) {
        int row = 0;
        if (product->least)
            for (; row < product->rows; row++)
                correlate_block(product, row, term, 1, true);
        for (; row + 4 <= product->rows; row += 4)
            correlate_block(product, row, term, 4, false);
        for (; row < product->rows; row++)
            correlate_block(product, row, term, 1, false);
    }
}

#endif
