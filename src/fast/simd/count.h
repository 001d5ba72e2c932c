/* Counting the terms that are not zero, with a byte for each pixel. */
#ifndef REFOPS_FAST_SIMD_COUNT_H
#define REFOPS_FAST_SIMD_COUNT_H

#include "fast/simd/vector.h"

typedef uint8_t wide_bytes __attribute__((vector_size(8 * LANES)));
enum { BYTE_LANES = 8 * LANES };

/* Bit i is set if cell i of eight is zero. */
INLINE unsigned zeros_of_eight(const double *cells)
{
    unsigned bits = 0;
    UNROLL
    for (int i = 0; i < 8; i += LANES)
        bits |= lane_bits(load(cells + i) == splat(0)) << i;
    return bits;
}

static void mark_nonzeros(const double *cells, int count, uint8_t *marks)
{
    typedef uint8_t eight __attribute__((vector_size(8)));
    const eight places = {1, 2, 4, 8, 16, 32, 64, 128};
    for (int i = 0; i < count; i += 8) {
        const eight marked = (eight)((places & (uint8_t)zeros_of_eight(cells + i)) == 0) & 1;
        memcpy(marks + i, &marked, sizeof marked);
    }
    memset(marks + count, 0, BYTE_LANES);
}

/* Many cells are compared before any is listed, since where zeros lie cannot be predicted. */
static int list_zeros(const double *cells, int count, const int *labels, int *list)
{
    int found = 0;
    for (int first = 0; first < count; first += 64) {
        const int some = count - first < 64 ? count - first : 64;
        uint64_t bits = 0;
        for (int i = 0; i < some; i += 8)
            bits |= (uint64_t)zeros_of_eight(cells + first + i) << i;
        for (bits &= UINT64_MAX >> (64 - some); bits; bits &= bits - 1)
            list[found++] = labels[first + __builtin_ctzll(bits)];
    }
    return found;
}

INLINE void add_mark_vectors(const struct product *product, int64_t column, int vectors)
{
    const uint8_t *marks = (const uint8_t *)product->right + column;
    wide_bytes totals[4] = {{0}};
    for (int k = 0; k < product->terms; k++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            wide_bytes x;
            memcpy(&x, marks + product->cells[k] + v * BYTE_LANES, sizeof x);
            totals[v] += x;
        }
    }
    uint8_t counts[4 * BYTE_LANES];
    UNROLL
    for (int64_t v = 0; v < vectors; v++)
        memcpy(counts + v * BYTE_LANES, &totals[v], BYTE_LANES);
    double *out = product->out + column;
    for (int i = 0; i < vectors * BYTE_LANES && column + i < product->columns; i += LANES) {
        ints count = {0};
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            count[lane] = counts[i + lane];
        store(out + i, multiply_add(from_ints(count), splat(product->unit), load(out + i)));
    }
}

static void add_marks(const struct product *given)
{
    const struct product product = *given;
    int column = 0;
    for (; column + 3 * BYTE_LANES < product.columns; column += 4 * BYTE_LANES)
        add_mark_vectors(&product, column, 4);
    if (column + BYTE_LANES < product.columns) {
        add_mark_vectors(&product, column, 2);
        column += 2 * BYTE_LANES;
    }
    if (column < product.columns)
        add_mark_vectors(&product, column, 1);
}

#endif
