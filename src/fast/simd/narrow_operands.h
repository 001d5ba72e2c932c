/* Operands as floats or int16, of which more fit in a vector. */
#ifndef REFOPS_FAST_SIMD_NARROW_OPERANDS_H
#define REFOPS_FAST_SIMD_NARROW_OPERANDS_H

#include "fast/simd/vector.h"

/* A vector of zeros follows them, since a wide vector reads that much further. */
static void pack_floats(const double *cells, int count, void *to)
{
    floats *next = to;
    for (int i = 0; i < count; i += LANES)
        *next++ = to_floats(load(cells + i));
    *next = (floats){0};
}

INLINE ints to_int16(doubles x, struct pairing how, masks *misfits)
{
    const doubles scaled = x * how.scale;
    const ints whole = to_ints(lesser(greater(scaled, splat(-how.largest)), splat(how.largest)));
    *misfits |= from_ints(whole) != scaled;
    return whole;
}

/* Zeros follow these too. */
static bool pack_pairs(const double *cells, int segments, int half, struct pairing how, int32_t *to)
{
    masks misfits = {0};
    typedef uint32_t halves __attribute__((vector_size(sizeof(ints))));
    for (int segment = 0; segment < segments; segment++, cells += 2 * (int64_t)half, to += half) {
        for (int i = 0; i < half; i += LANES) {
            const halves pairs = ((halves)to_int16(load(cells + i), how, &misfits) & 0xffff) |
                                 (halves)to_int16(load(cells + half + i), how, &misfits) << 16;
            memcpy(to + i, &pairs, sizeof pairs);
        }
    }
    memset(to, 0, sizeof(ints));
    return !any(misfits);
}

/* Three vectors of zeros follow these. */
static bool pack_shorts(const double *cells, int count, struct pairing how, void *to)
{
    typedef int16_t shorts __attribute__((vector_size(2 * LANES)));
    masks misfits = {0};
    char *next = to;
    for (int i = 0; i < count; i += LANES, next += sizeof(shorts)) {
        const shorts x = __builtin_convertvector(to_int16(load(cells + i), how, &misfits), shorts);
        memcpy(next, &x, sizeof x);
    }
    memset(next, 0, 3 * sizeof(shorts));
    return !any(misfits);
}

static void drop_signs(int32_t *pairs, int count)
{
    typedef int16_t shorts __attribute__((vector_size(sizeof(ints))));
    for (int i = 0; i < count; i += LANES) {
        shorts x;
        memcpy(&x, pairs + i, sizeof x);
        x = (x ^ x >> 15) - (x >> 15);
        memcpy(pairs + i, &x, sizeof x);
    }
}

#endif
