/* The running sums of a matrix product, in each arithmetic of fast/product.h. */
#ifndef REFOPS_FAST_SIMD_TOTALS_H
#define REFOPS_FAST_SIMD_TOTALS_H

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

INLINE wide_floats accumulate_floats(wide_floats a, wide_floats b, wide_floats total, bool least)
{
    return least ? lesser_floats(a * b, total) : multiply_add_floats(a, b, total);
}

/* A vector of sums. The arithmetic says which member is used. */
struct totals {
    doubles doubles;
    wide_floats floats;
    wide_ints ints;
    wide_shorts shorts;
};

INLINE bool is_of_ints(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_PAIRS || arithmetic == SUM_OF_QUADS ||
           arithmetic == SUM_OF_SHORT_QUADS;
}

/* Minus the sum of the two int16 in each lane. */
INLINE wide_ints widen_negated(wide_shorts x)
{
    return multiply_pairs((wide_ints)x, -1 + (wide_ints){0});
}

INLINE void accumulate_ints(struct totals *totals, wide_ints left, wide_ints right,
                            enum arithmetic arithmetic)
{
    if (arithmetic == SUM_OF_PAIRS)
        totals->ints += multiply_pairs(left, right);
    else if (arithmetic == SUM_OF_QUADS)
        totals->ints += widen_negated(multiply_bytes((wide_shorts)right, (wide_shorts)left));
    else
        totals->shorts += multiply_bytes((wide_shorts)right, (wide_shorts)left);
}

INLINE bool is_of_floats(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_FLOATS || arithmetic == LEAST_OF_FLOATS;
}

/* Its operands and sums have 32 bits. */
INLINE bool is_narrow(enum arithmetic arithmetic)
{
    return is_of_floats(arithmetic) || is_of_ints(arithmetic);
}

INLINE bool is_least(enum arithmetic arithmetic)
{
    return arithmetic == LEAST_OF_DOUBLES || arithmetic == LEAST_OF_FLOATS;
}

INLINE int64_t operand_bytes(enum arithmetic arithmetic)
{
    return is_narrow(arithmetic) ? sizeof(float) : sizeof(double);
}

/* The columns in a vector. */
INLINE int width_of(enum arithmetic arithmetic)
{
    return is_narrow(arithmetic) ? 2 * LANES : LANES;
}

INLINE struct totals no_totals(enum arithmetic arithmetic)
{
    const float start = is_least(arithmetic) ? INFINITY : 0;
    return (struct totals){splat(start), start - (wide_floats){0}, {0}, {0}};
}

INLINE doubles narrow_sums(const struct totals *totals, bool upper, double unit,
                           enum arithmetic arithmetic)
{
    if (is_of_floats(arithmetic))
        return from_floats(half_of(totals->floats, upper));
    const wide_ints sums =
        arithmetic == SUM_OF_SHORT_QUADS ? widen_negated(totals->shorts) : totals->ints;
    return from_ints((ints)half_of((wide_floats)sums, upper)) * unit;
}

#endif
