/* The operations of lanes.h, but for the multiply-adds, without intrinsics. */
#ifndef REFOPS_FAST_SIMD_GENERIC_H
#define REFOPS_FAST_SIMD_GENERIC_H

#include "fast/simd/lanes.h"

#include <string.h>

INLINE doubles choose(masks condition, doubles if_true, doubles if_false)
{
    return (doubles)((condition & (masks)if_true) | (~condition & (masks)if_false));
}

INLINE doubles lesser(doubles a, doubles b)
{
    return choose(a < b, a, b);
}

INLINE doubles greater(doubles a, doubles b)
{
    return choose(a > b, a, b);
}

INLINE wide_bytes lesser_bytes(wide_bytes a, wide_bytes b)
{
    return (wide_bytes)choose((masks)(a < b), (doubles)a, (doubles)b);
}

INLINE wide_ints low_of_pairs(wide_ints x)
{
    return ((x & 0xffff) ^ 0x8000) - 0x8000;
}

INLINE wide_ints multiply_pairs(wide_ints a, wide_ints b)
{
    return low_of_pairs(a) * low_of_pairs(b) + (a >> 16) * (b >> 16);
}

INLINE wide_shorts multiply_bytes(wide_shorts a, wide_shorts b)
{
    return (a & 0xff) * (((b & 0xff) ^ 0x80) - 0x80) + (a >> 8 & 0xff) * (b >> 8);
}

INLINE bool any(masks condition)
{
    int64_t all = 0;
    UNROLL
    for (int i = 0; i < LANES; i++)
        all |= condition[i];
    return all != 0;
}

INLINE unsigned lane_bits(masks condition)
{
    unsigned bits = 0;
    UNROLL
    for (int i = 0; i < LANES; i++)
        bits |= (unsigned)condition[i] & 1U << i;
    return bits;
}

INLINE floats half_of(wide_floats x, bool upper)
{
    floats halves[2];
    memcpy(halves, &x, sizeof x);
    return halves[upper];
}

INLINE doubles from_floats(floats x)
{
    return __builtin_convertvector(x, doubles);
}

INLINE floats to_floats(doubles x)
{
    return __builtin_convertvector(x, floats);
}

INLINE doubles from_ints(ints x)
{
    return __builtin_convertvector(x, doubles);
}

INLINE ints to_ints(doubles x)
{
    return __builtin_convertvector(x, ints);
}

#endif
