/* The running sums of a matrix product, in each arithmetic of fast/product.h. */
#ifndef REFOPS_FAST_SIMD_TOTALS_H
#define REFOPS_FAST_SIMD_TOTALS_H

#include "fast/simd/vector.h"

/* A block of BLOCK_ROWS x BLOCK_VECTORS sums stays in registers, beside its operands. */
enum { BLOCK_ROWS = REGISTERS / 4, BLOCK_VECTORS = 3, MOST_VECTORS = 8 };
enum { BYTE_LANES = 8 * LANES, F32_BIAS = 127 };

/* A vector of sums. The arithmetic says which member is used. */
struct totals {
    doubles doubles;
    wide_floats floats;
    wide_ints ints;
    wide_shorts shorts;
    wide_bytes bytes;
};

INLINE bool is_of_ints(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_PAIRS || arithmetic == SUM_OF_QUADS ||
           arithmetic == SUM_OF_SHORT_QUADS;
}

INLINE bool is_of_bytes(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_MARKS || arithmetic == LEAST_OF_EXPONENTS;
}

/* Its operands and sums have 32 bits. */
INLINE bool is_narrow(enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_FLOATS || is_of_ints(arithmetic);
}

INLINE bool is_least(enum arithmetic arithmetic)
{
    return arithmetic == LEAST_OF_DOUBLES || arithmetic == LEAST_OF_EXPONENTS;
}

INLINE int64_t operand_bytes(enum arithmetic arithmetic)
{
    return is_of_bytes(arithmetic) ? 1 : is_narrow(arithmetic) ? 4 : 8;
}

/* The columns in a vector. */
INLINE int width_of(enum arithmetic arithmetic)
{
    return BYTE_LANES / (int)operand_bytes(arithmetic);
}

INLINE struct totals no_totals(enum arithmetic arithmetic)
{
    return is_least(arithmetic)
               ? (struct totals){.doubles = splat(INFINITY), .bytes = ~(wide_bytes){0}}
               : (struct totals){0};
}

/* Operand k of a row, in every lane. */
INLINE words splat_operand(const void *row, int64_t k, enum arithmetic arithmetic)
{
    if (is_of_bytes(arithmetic))
        return (words)(((const uint8_t *)row)[k] + (wide_bytes){0});
    if (is_of_ints(arithmetic))
        return (words)(((const int32_t *)row)[k] + (wide_ints){0});
    if (arithmetic == SUM_OF_FLOATS)
        return (words)(((const float *)row)[k] - (wide_floats){0});
    return (words)splat(((const double *)row)[k]);
}

INLINE words load_operands(const void *first)
{
    words x;
    memcpy(&x, first, sizeof x);
    return x;
}

/* A lane whose sum is not wanted may wrap. */
INLINE wide_shorts add_shorts(wide_shorts a, wide_shorts b)
{
    typedef uint16_t wrapping __attribute__((vector_size(sizeof a)));
    return (wide_shorts)((wrapping)a + (wrapping)b);
}

/* Minus the sum of the two int16 in each lane. */
INLINE wide_ints widen_negated(wide_shorts x)
{
    return multiply_pairs((wide_ints)x, -1 + (wide_ints){0});
}

/* Adds the products of two vectors, lane by lane. */
INLINE void accumulate(struct totals *to, words left, words right, enum arithmetic arithmetic)
{
    switch (arithmetic) {
    case SUM_OF_DOUBLES:
        to->doubles = multiply_add((doubles)left, (doubles)right, to->doubles);
        break;
    case SUM_OF_FLOATS:
        to->floats = multiply_add_floats((wide_floats)left, (wide_floats)right, to->floats);
        break;
    case SUM_OF_PAIRS: to->ints += multiply_pairs((wide_ints)left, (wide_ints)right); break;
    case SUM_OF_QUADS:
        to->ints += widen_negated(multiply_bytes((wide_shorts)right, (wide_shorts)left));
        break;
    case SUM_OF_SHORT_QUADS:
        to->shorts = add_shorts(to->shorts, multiply_bytes((wide_shorts)right, (wide_shorts)left));
        break;
    case SUM_OF_MARKS: to->bytes += (wide_bytes)(left & right); break;
    case LEAST_OF_DOUBLES: to->doubles = lesser((doubles)left * (doubles)right, to->doubles); break;
    case LEAST_OF_EXPONENTS:
        to->bytes = lesser_bytes((wide_bytes)left + (wide_bytes)right, to->bytes);
        break;
    }
}

INLINE doubles merge(doubles a, doubles b, enum arithmetic arithmetic)
{
    return is_least(arithmetic) ? lesser(a, b) : a + b;
}

INLINE wide_ints int_sums(const struct totals *totals, enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_SHORT_QUADS ? widen_negated(totals->shorts) : totals->ints;
}

/* The sum of all the lanes must fit an int32. */
INLINE double sum_of_ints(wide_ints x)
{
    return sum_of_lanes(
        from_ints((ints)half_of((wide_floats)x, false) + (ints)half_of((wide_floats)x, true)));
}

INLINE double addend_of(const struct product *product, int64_t row, enum arithmetic arithmetic)
{
    return arithmetic == SUM_OF_SHORT_QUADS && product->addends ? product->addends[row] : -0.0;
}

INLINE doubles narrow_sums(const struct totals *totals, bool upper, double unit,
                           enum arithmetic arithmetic)
{
    if (arithmetic == SUM_OF_FLOATS)
        return from_floats(half_of(totals->floats, upper));
    return from_ints((ints)half_of((wide_floats)int_sums(totals, arithmetic), upper)) * unit;
}

/* What some totals of bytes stand for. */
INLINE doubles byte_sums(ints totals, double unit, enum arithmetic arithmetic)
{
    if (arithmetic == SUM_OF_MARKS)
        return from_ints(totals) * unit;
    const ints field = (totals + (F32_BIAS - 2 * EXPONENT_BIAS)) | (totals >= NO_EXPONENT);
    return from_floats((floats)((field & 0xff) << 23));
}

#endif
