/* The sizes of sums, for less than a convolution of their own: the gauges of judge_kernels.h, in
 * whose squares a NaN or an infinity shows, and the exact ones of a single row. */
#ifndef REFOPS_FAST_SIMD_GAUGE_H
#define REFOPS_FAST_SIMD_GAUGE_H

#include "fast/simd/vector.h"

struct weight_totals {
    doubles shortfalls, squares;
    unsigned zeros;
};

INLINE void add_weights(struct weight_totals *totals, doubles w, doubles floors, unsigned lanes)
{
    const doubles shortfall = greater(floors - magnitude(w), splat(0));
    totals->shortfalls = multiply_add(shortfall, shortfall, totals->shortfalls);
    totals->squares = multiply_add(w, w, totals->squares);
    totals->zeros += (unsigned)__builtin_popcount(lane_bits(w == splat(0)) & lanes);
}

/* Zeros follow each row, up to a whole vector. */
static void gauge_rows(const double *left, int pitch, int rows, int count, bool continues,
                       struct row_gauge *gauges)
{
    const int whole = count / LANES * LANES;
    const masks tail = first_lanes(count - whole);
    for (struct row_gauge *gauge = gauges; gauge < gauges + rows; gauge++, left += pitch) {
        if (!continues) {
            doubles sizes = splat(0);
            for (int i = 0; i < count; i += LANES)
                sizes += magnitude(load(left + i));
            *gauge = (struct row_gauge){.floor = sum_of_lanes(sizes) * (0.5 / count)};
        }
        const doubles floors = splat(gauge->floor);
        struct weight_totals totals = {0};
        for (int i = 0; i < whole; i += LANES)
            add_weights(&totals, load(left + i), floors, ~0U);
        if (whole < count)
            add_weights(&totals, load(left + whole), only_if(tail, floors), lane_bits(tail));
        gauge->shortfalls += sum_of_lanes(totals.shortfalls);
        gauge->squares += sum_of_lanes(totals.squares);
        gauge->zeros += totals.zeros;
    }
}

struct pixel_totals {
    doubles of[GAUGE_COUNT];
};

/* No operand but 0 is this small. So the lesser of it and a size counts what is not 0. */
static const double BELOW_ALL = 0x1p-200;

INLINE void add_pixels(struct pixel_totals *totals, doubles x)
{
    totals->of[GAUGE_SIZES] += magnitude(x);
    totals->of[GAUGE_SQUARES] = multiply_add(x, x, totals->of[GAUGE_SQUARES]);
    totals->of[GAUGE_COUNTS] += lesser(magnitude(x) * (1 / BELOW_ALL), splat(1));
}

/* The channels are added first, into `scratch`, so that they are read once for all the taps. */
static void gauge_columns(const struct gauged_planes *given, double *scratch)
{
    const struct gauged_planes block = *given;
    const int64_t pitch = block.plane_pitch;
    for (int64_t cell = 0; cell < pitch; cell += LANES) {
        struct pixel_totals totals = {0};
        for (int64_t channel = 0; channel < block.channels; channel++)
            add_pixels(&totals, load(block.planes + channel * pitch + cell));
        UNROLL
        for (int64_t i = 0; i < GAUGE_COUNT; i++)
            store(scratch + i * pitch + cell, totals.of[i]);
    }
    for (int64_t column = 0; column < block.columns; column += LANES) {
        struct pixel_totals totals = {0};
        for (int tap = 0; tap < block.taps; tap++) {
            UNROLL
            for (int64_t i = 0; i < GAUGE_COUNT; i++)
                totals.of[i] += load(scratch + i * pitch + block.tap_cells[tap] + column);
        }
        UNROLL
        for (int64_t i = 0; i < GAUGE_COUNT; i++) {
            double *out = block.out + i * block.out_pitch + column;
            store(out, block.continues ? totals.of[i] + load(out) : totals.of[i]);
        }
    }
}

static void gauge_terms(const struct product *product)
{
    for (int term = 0; term < product->terms; term++) {
        const double *cells = (const double *)product->right + product->cells[term];
        struct pixel_totals totals = {0};
        int column = 0;
        for (; column + LANES <= product->columns; column += LANES)
            add_pixels(&totals, load(cells + column));
        if (column < product->columns)
            add_pixels(&totals,
                       only_if(first_lanes(product->columns - column), load(cells + column)));
        UNROLL
        for (int64_t i = 0; i < GAUGE_COUNT; i++) {
            double *out = product->out + i * product->out_pitch + term;
            *out = sum_of_lanes(totals.of[i]) + (product->continues ? *out : 0);
        }
    }
}

INLINE void multiply_sized_block(const struct product *product, double *const *rows, int64_t column,
                                 int vectors, int facts)
{
    const double *left = product->left, *right = (const double *)product->right + column;
    doubles sums[3][REGISTERS / 8] = {{{0}}};
    for (int k = 0; k < product->terms; k++) {
        const doubles w = splat(left[k]), size = magnitude(w),
                      step = lesser(size, splat(BELOW_ALL));
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const doubles x = load(right + product->cells[k] + v * LANES);
            sums[0][v] = multiply_add(w, x, sums[0][v]);
            sums[1][v] = multiply_add(size, magnitude(x), sums[1][v]);
            sums[2][v] += lesser(magnitude(x), step);
        }
    }
    UNROLL
    for (int i = 0; i < facts; i++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            double *out = rows[i] + column + v * LANES;
            const doubles sum = i == 2 ? sums[i][v] * (1 / BELOW_ALL) : sums[i][v];
            store(out, product->continues ? sum + load(out) : sum);
        }
    }
}

/* Stores the first `facts` of the three rows. */
INLINE void multiply_sized_row(struct product product, double *sizes, double *counts, int facts)
{
    enum { VECTORS = REGISTERS / 8, WIDTH = VECTORS * LANES };
    double *const rows[] = {product.out, sizes, counts};
    int64_t column = 0;
    for (; column + WIDTH - LANES < product.columns; column += WIDTH)
        multiply_sized_block(&product, rows, column, VECTORS, facts);
    for (; column < product.columns; column += LANES)
        multiply_sized_block(&product, rows, column, 1, facts);
}

static void multiply_sized(const struct product *product, double *sizes, double *counts)
{
    if (counts)
        multiply_sized_row(*product, sizes, counts, 3);
    else
        multiply_sized_row(*product, sizes, NULL, 2);
}

#endif
