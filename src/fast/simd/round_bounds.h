/* Rounds a real that is known only by two bounds, with integer steps on their bit patterns. */
#ifndef REFOPS_FAST_SIMD_ROUND_BOUNDS_H
#define REFOPS_FAST_SIMD_ROUND_BOUNDS_H

#include "fast/simd/finish.h"

/* The bits that a double has beyond those of a format. */
INLINE uint64_t spare_bits(int precision)
{
    return ((uint64_t)1 << (53 - precision)) - 1;
}

/* Rounds every real strictly between two bounds, by their patterns, and notes in `differences` the
 * bits in which they round apart. It is right only in the format's normal range. */
INLINE doubles round_patterns(doubles least, doubles most, uint64_t spare, words *differences)
{
    const words a = (words)least + (spare + 1) / 2, b = (words)most + (spare + 1) / 2;
    *differences |= a ^ b;
    return (doubles)(a & ~spare);
}

/* The same, but down or up. Between bounds that are cut alike lies no number of the format. */
INLINE doubles round_patterns_toward(doubles least, doubles most, uint64_t spare, bool upward,
                                     words *differences)
{
    *differences |= (words)least ^ (words)most;
    const masks outward = upward ? least > splat(0) : least < splat(0);
    return (doubles)(((words)least & ~spare) + ((words)outward & (spare + 1)));
}

/* total - E and total + E, for every E strictly between `by.lo` and `by.hi`. */
INLINE struct ends round_ends(doubles total, struct ends by, uint64_t spare, bool outward,
                              words *differences)
{
    if (outward)
        return (struct ends){
            round_patterns_toward(total - by.hi, total - by.lo, spare, false, differences),
            round_patterns_toward(total + by.lo, total + by.hi, spare, true, differences)};
    return (struct ends){round_patterns(total - by.hi, total - by.lo, spare, differences),
                         round_patterns(total + by.lo, total + by.hi, spare, differences)};
}

INLINE masks is_normal_in(const struct format *format, doubles x)
{
    return (magnitude(x) > splat(format->least_normal)) & (magnitude(x) <= splat(format->largest));
}

/* Bounds on E, widened by `loose`. */
INLINE struct ends loosened(struct ends error, doubles loose)
{
    return (struct ends){error.lo - loose, error.hi + loose};
}

/* round_ends for a 16-bit end, which may be rounded to f32 first. Clears `fine` unless both are
 * normal. */
INLINE struct ends half_ends(const struct format *half, doubles total, struct ends error,
                             doubles doubt, words *differences, masks *fine)
{
    const doubles loose = multiply_add(magnitude(total) + error.hi, splat(0x1p-23), doubt);
    const struct ends ends =
        round_ends(total, loosened(error, loose), spare_bits(half->precision), false, differences);
    *fine &= is_normal_in(half, ends.lo) & is_normal_in(half, ends.hi);
    return ends;
}

/* The 16-bit sum of a stored end and the bias. Ties are common here; one that is surely an f32
 * number goes to even, whether directly or through f32. */
INLINE doubles add_late(const struct format *half, doubles early, double bias, words *differences,
                        masks *fine)
{
    const uint64_t spare = spare_bits(half->precision);
    const doubles x = early + bias;
    const masks is_f32 = (x - early == splat(bias)) & (x - bias == early) &
                         (masks)(((words)x & spare_bits(24)) == 0);
    const uint64_t f32_step = spare_bits(24) + 1;
    const words middle = (words)x + spare / 2 + ((words)x >> (53 - half->precision) & 1);
    const words loose = (words)~is_f32 & f32_step;
    *differences |= (middle - loose) ^ (middle + loose);
    const doubles late = (doubles)(middle & ~spare);
    *fine &= is_normal_in(half, late) | (x == splat(0));
    return late;
}

#endif
