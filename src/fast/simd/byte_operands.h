/* Counts and units need only a byte of each operand: whether it is zero, or its lowest bit. */
#ifndef REFOPS_FAST_SIMD_BYTE_OPERANDS_H
#define REFOPS_FAST_SIMD_BYTE_OPERANDS_H

#include "fast/simd/narrow_operands.h"

/* A vector is read from a cell in use, and row_pitch leaves at least seven more. So this many bytes
 * must follow a row, which with them is still no longer than its doubles were. */
enum { BYTE_SLACK = BYTE_LANES - 8 };

/* Bit i is set if cell i of eight is zero. */
INLINE unsigned zeros_of_eight(const double *cells)
{
    unsigned bits = 0;
    UNROLL
    for (int i = 0; i < 8; i += LANES)
        bits |= lane_bits(load(cells + i) == splat(0)) << i;
    return bits;
}

static void pack_marks(const double *cells, int count, void *to)
{
    typedef uint8_t eight_bytes __attribute__((vector_size(8)));
    const uint64_t ones = UINT64_MAX / 255,
                   places = (uint64_t)(eight_bytes){1, 2, 4, 8, 16, 32, 64, 128};
    for (int i = 0; i < count; i += 8) {
        /* Each byte keeps its own bit, which adding 127 carries to its top. */
        const uint64_t marks =
            ~((zeros_of_eight(cells + i) * ones & places) + 127 * ones) >> 7 & ones;
        memcpy((char *)to + i, &marks, sizeof marks);
    }
    memset((char *)to + count, 0, BYTE_SLACK);
}

/* lowest_bits, but on twice as many lanes. None of the floats is subnormal. */
INLINE wide_ints lowest_exponents(wide_ints bits)
{
    const wide_ints field = bits >> 23 & 0xff, significand = (bits & 0x7fffff) | 0x800000;
    const wide_floats lowest = __builtin_convertvector(significand & -significand, wide_floats);
    const wide_ints exponent =
        field + ((wide_ints)lowest >> 23) + (EXPONENT_BIAS - 2 * F32_BIAS - 23);
    return (exponent | (field == 0) | (field == 0xff)) & NO_EXPONENT;
}

static void pack_exponents(const double *cells, int count, void *to)
{
    typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
    typedef uint8_t bytes __attribute__((vector_size(2 * LANES)));
    pack_floats(cells, count, to);
    for (int i = 0; i < count; i += 2 * LANES) {
        const wide_ints exponents =
            lowest_exponents((wide_ints)load_operands((const float *)to + i));
        const bytes narrow =
            __builtin_convertvector(__builtin_convertvector(exponents, shorts), bytes);
        memcpy((char *)to + i, &narrow, sizeof narrow);
    }
    memset((char *)to + count, NO_EXPONENT, BYTE_SLACK);
}

static int count_nonzeros(const double *cells, int count)
{
    masks total = {0};
    UNROLL_TWICE
    for (int i = 0; i < count; i += LANES)
        total -= load(cells + i) != splat(0);
    return (int)sum_of_lanes(__builtin_convertvector(total, doubles));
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

#endif
