/* Vectors of doubles, in the vector extension of GCC and Clang. The file that includes this has
 * defined LANES, REGISTERS and the types and functions of lanes.h for its instruction set. */
#ifndef REFOPS_FAST_SIMD_VECTOR_H
#define REFOPS_FAST_SIMD_VECTOR_H

#include "fast/kernels.h"
#include "numeric/margins.h"

#include <math.h>
#include <string.h>

static const int64_t EXPONENT_BITS = 0x7ff0000000000000;

INLINE doubles load(const double *cells)
{
    doubles x;
    memcpy(&x, cells, sizeof x);
    return x;
}

INLINE void store(double *cells, doubles x)
{
    memcpy(cells, &x, sizeof x);
}

/* Subtracting +0 changes nothing, not even the sign of a zero. */
INLINE doubles splat(double x)
{
    return x - (doubles){0};
}

INLINE masks bits_of(doubles x)
{
    return (masks)x;
}

INLINE doubles only_if(masks condition, doubles x)
{
    return (doubles)(condition & bits_of(x));
}

INLINE doubles magnitude(doubles x)
{
    return (doubles)(bits_of(x) & INT64_MAX);
}

/* `size` is not negative. */
INLINE doubles with_sign(doubles size, doubles sign)
{
    return (doubles)(bits_of(size) | (bits_of(sign) & INT64_MIN));
}

INLINE masks is_finite(doubles x)
{
    return magnitude(x) < splat(INFINITY);
}

/* x, or NaN where `condition` holds. */
INLINE doubles nan_if(masks condition, doubles x)
{
    return (doubles)(condition | bits_of(x));
}

INLINE masks is_nan(doubles x)
{
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* Unlike !=, it tells +0 from -0. */
INLINE masks differ(doubles a, doubles b)
{
    return (masks)(bits_of(a) != bits_of(b));
}

/* 2^floor(log2 |x|), and 0 for 0. */
INLINE doubles highest_bits(doubles x)
{
    return (doubles)(bits_of(x) & EXPONENT_BITS);
}

/* The largest power of two that divides x; infinite if x is zero or not finite. */
INLINE doubles lowest_bits(doubles x)
{
    const doubles size = magnitude(x);
    const doubles without_lowest = (doubles)((words)size & ((words)size - 1));
    const doubles lowest = size - only_if(size != highest_bits(x), without_lowest);
    return choose(lowest > splat(0), lowest, splat(INFINITY));
}

/* The first `count` lanes, or all if there are fewer. */
INLINE masks first_lanes(int count)
{
    static const double NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(NUMBERS) < splat(count);
}

/* Appends the columns of some lanes to a list of `count`. Returns its new length. */
INLINE int list_lanes(unsigned lanes, int first, int *columns, int count)
{
    for (; lanes; lanes &= lanes - 1)
        columns[count++] = first + __builtin_ctz(lanes);
    return count;
}

INLINE double sum_of_lanes(doubles x)
{
    typedef double two __attribute__((vector_size(16)));
    two parts[LANES / 2];
    memcpy(parts, &x, sizeof x);
    UNROLL
    for (int i = 1; i < LANES / 2; i++)
        parts[0] += parts[i];
    return parts[0][0] + parts[0][1];
}

INLINE double least_lane(doubles x)
{
    double least = x[0];
    UNROLL
    for (int i = 1; i < LANES; i++)
        least = x[i] < least ? x[i] : least;
    return least;
}

INLINE double greatest_lane(doubles x)
{
    return -least_lane(-x);
}

#endif
