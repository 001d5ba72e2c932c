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
};

INLINE bool is_of_floats(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_FLOATS || arithmetic == LEAST_OF_FLOATS;
}

/* Its operands and sums have 32 bits. */
INLINE bool is_narrow(enum arithmetic arithmetic)
{
    return is_of_floats(arithmetic) || arithmetic == SUM_OF_PAIRS;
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
    return (struct totals){splat(start), start - (wide_floats){0}, {0}};
}

INLINE doubles narrow_sums(const struct totals *totals, bool upper, double unit,
                           enum arithmetic arithmetic)
{
    if (arithmetic == SUM_OF_PAIRS)
        return from_ints((ints)half_of((wide_floats)totals->ints, upper)) * unit;
    return from_floats(half_of(totals->floats, upper));
}

#endif
