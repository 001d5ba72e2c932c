/* Operands as floats, pairs or quads, of which more fit in a vector. */
#ifndef REFOPS_FAST_SIMD_NARROW_OPERANDS_H
#define REFOPS_FAST_SIMD_NARROW_OPERANDS_H

#include "fast/simd/totals.h"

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
    typedef int16_t halves __attribute__((vector_size(2 * LANES)));
    masks misfits = {0};
    char *next = to;
    for (int i = 0; i < count; i += LANES, next += sizeof(halves)) {
        const halves x = __builtin_convertvector(to_int16(load(cells + i), how, &misfits), halves);
        memcpy(next, &x, sizeof x);
    }
    memset(next, 0, 3 * sizeof(halves));
    return !any(misfits);
}

enum { SHORT_LANES = 4 * LANES };

/* None is INT16_MIN. */
INLINE wide_shorts short_sizes(wide_shorts x)
{
    return (x ^ x >> 15) - (x >> 15);
}

static void drop_signs(int32_t *pairs, int count)
{
    for (int i = 0; i < count; i += 2 * LANES) {
        const wide_shorts x = short_sizes((wide_shorts)load_operands(pairs + i));
        memcpy(pairs + i, &x, sizeof x);
    }
}

/* Of the int16 so far: their bits or-ed together, which were too large, and their multiples. */
struct folded {
    wide_shorts bits, too_large, sums;
};

/* Those that `wanted` leaves out count as 0. */
INLINE wide_shorts to_bytes(const int16_t *from, wide_shorts wanted, const struct folding *how,
                            struct folded *folded)
{
    const wide_shorts x = (wide_shorts)load_operands(from) & wanted;
    const wide_shorts multiple = x >> how->shift, size = short_sizes(multiple);
    folded->bits |= x;
    folded->too_large |= size > (int16_t)how->largest;
    folded->sums = add_shorts(folded->sums, multiple);
    const wide_shorts byte = how->keeps_signs ? multiple : size;
    return (how->negates ? -byte : byte + (int16_t)how->offset) & 0xff;
}

INLINE void fold_vector(const int16_t *from, int16_t *to, wide_shorts wanted,
                        const struct folding *how, struct folded *folded)
{
    const words low = (words)to_bytes(from, wanted, how, folded);
    const words both = low | (words)to_bytes(from + how->distance, wanted, how, folded) << 8;
    memcpy(to, &both, sizeof both);
}

/* A wide vector of zeros follows each row. */
static bool pack_quads(const void *pairs, const struct folding *given, void *quads)
{
    const struct folding how = *given;
    const int last = (how.count - 1) / SHORT_LANES * SHORT_LANES;
    wide_shorts last_lanes = {0};
    for (int i = 0; i < how.count - last; i++)
        last_lanes[i] = -1;
    struct folded folded = {0};
    for (int64_t row = 0; row < how.rows; row++) {
        const int16_t *from = (const int16_t *)pairs + row * how.pitch;
        int16_t *to = (int16_t *)quads + row * how.pitch;
        folded.sums = (wide_shorts){0};
        for (int segment = 0; segment < how.segments; segment++) {
            for (int i = 0; i < last; i += SHORT_LANES)
                fold_vector(from + i, to + i, ~(wide_shorts){0}, &how, &folded);
            fold_vector(from + last, to + last, last_lanes, &how, &folded);
            from += 2 * (int64_t)how.distance;
            to += how.count;
        }
        memset(to, 0, sizeof(wide_shorts));
        if (how.row_sums)
            how.row_sums[row] = -sum_of_ints(widen_negated(folded.sums));
    }
    const wide_shorts misfits = folded.too_large | (folded.bits & (int16_t)((1 << how.shift) - 1));
    return !any(differ((doubles)misfits, splat(0)));
}

#endif
