/* The roundings of numeric/round.c and numeric/numerics.c, on vectors. NaN gives NaN. */
#ifndef REFOPS_FAST_SIMD_ROUND_H
#define REFOPS_FAST_SIMD_ROUND_H

#include "fast/simd/vector.h"

struct ends {
    doubles lo, hi;
};

INLINE struct ends joined(struct ends a, struct ends b)
{
    return (struct ends){lesser(a.lo, b.lo), greater(a.hi, b.hi)};
}

/* `nearest` is the multiple of `spacing` that is nearest to |x|. */
static doubles apply_rule(doubles x, doubles size, doubles nearest, doubles spacing,
                          enum rounding rule)
{
    const doubles below = nearest - only_if(nearest > size, spacing);
    const doubles rest = size - below, half = spacing * 0.5;
    const masks negative = x < splat(0);
    masks outward = {0};
    switch (rule) {
    case TIES_TO_EVEN: return nearest;
    case TIES_AWAY: outward = rest >= half; break;
    case TIES_UP: outward = (rest > half) | ((rest == half) & ~negative); break;
    case TIES_DOWN: outward = (rest > half) | ((rest == half) & negative); break;
    case DOWNWARD: outward = (rest > splat(0)) & negative; break;
    case UPWARD: outward = (rest > splat(0)) & ~negative; break;
    case TOWARD_ZERO: break;
    }
    return below + only_if(outward, spacing);
}

/* For 0 <= size < 2^52 * spacing: beside that number, doubles lie `spacing` apart. */
INLINE doubles nearest_multiple(doubles size, doubles spacing)
{
    const doubles anchor = spacing * 0x1p52;
    return (size + anchor) - anchor;
}

/* Sizes stop at 2^48, which is past every sum and saturates every other integer. */
INLINE doubles to_integer(doubles x, enum rounding rule)
{
    const doubles size = lesser(splat(0x1p48), magnitude(x));
    const doubles nearest = nearest_multiple(size, splat(1));
    return with_sign(rule == TIES_TO_EVEN ? nearest : apply_rule(x, size, nearest, splat(1), rule),
                     x);
}

INLINE doubles to_format(doubles x, const struct format *format, enum rounding rule)
{
    const doubles size = lesser(splat(0x1p200), magnitude(x));
    const doubles spacing = greater(highest_bits(size), splat(format->least_normal)) * format->eps;
    doubles rounded = nearest_multiple(size, spacing);
    doubles beyond = splat(INFINITY);
    if (rule != TIES_TO_EVEN) {
        rounded = apply_rule(x, size, rounded, spacing, rule);
        const masks inward = rule == TOWARD_ZERO ? is_finite(x)
                             : rule == DOWNWARD  ? is_finite(x) & (x > splat(0))
                             : rule == UPWARD    ? is_finite(x) & (x < splat(0))
                                                 : (masks){0};
        beyond = choose(inward, splat(format->largest), beyond);
    }
    return with_sign(choose(rounded > splat(format->largest), beyond, rounded), x);
}

static doubles to_format_toward(doubles x, const struct format *format, bool upward)
{
    return to_format(x, format, upward ? UPWARD : DOWNWARD);
}

/* For 0 and the normal range of f32, whose numbers are the doubles that end in 29 zeros. */
INLINE doubles to_normal_f32_toward(doubles x, bool upward)
{
    const int64_t low_bits = (1 << 29) - 1;
    const masks outward = upward ? x > splat(0) : x < splat(0);
    return (doubles)((bits_of(x) + (outward & low_bits)) & ~low_bits);
}

INLINE doubles to_f32_toward(doubles x, bool upward)
{
    const doubles size = magnitude(x);
    const masks is_normal =
        (size >= splat(FORMAT_F32.least_normal)) & (size <= splat(FORMAT_F32.largest));
    if (any(~(is_normal | (x == splat(0)))))
        return to_format_toward(x, &FORMAT_F32, upward);
    return to_normal_f32_toward(x, upward);
}

INLINE doubles to_f32(doubles x)
{
    return from_floats(to_floats(x));
}

/* add_to_odd: the two-sum's error says on which side of the rounded sum the true one lies. */
INLINE doubles sum_to_odd(doubles a, doubles b)
{
    const doubles high = a + b;
    const doubles b_part = high - a;
    const doubles low = (a - (high - b_part)) + (b - b_part);
    const masks inexact = magnitude(low) > splat(0);
    const masks overshot = inexact & ((low < splat(0)) ^ (high < splat(0)));
    return (doubles)((bits_of(high) + overshot) | (inexact & 1));
}

/* A struct narrowing, unpacked. Kernels make `is_f32` and `flushes` constants where they can. */
struct rounder {
    bool is_f32, is_integer, flushes, carries;
    bool any_tie; /* round=nearest, in a dtype to which `round` applies */
    enum rounding rule;
    struct format format;
    double lowest, highest;
};

INLINE struct rounder rounder_of(const struct narrowing *how)
{
    const struct dtype *type = how->type;
    return (struct rounder){.is_f32 = type->id == REFOPS_F32,
                            .is_integer = type->is_integer,
                            .flushes = how->numerics->ftz && !type->is_integer,
                            .carries = how->carry && !type->is_integer,
                            .any_tie = how->numerics->any_tie && type->id != REFOPS_F32,
                            .rule = how->numerics->round,
                            .format = type->format ? *type->format : FORMAT_F32,
                            .lowest = type->lowest,
                            .highest = type->highest};
}

INLINE bool is_simple(const struct rounder *rounder)
{
    return rounder->is_f32 && !rounder->flushes && !rounder->carries;
}

INLINE bool is_simple_carrier(const struct rounder *rounder)
{
    return rounder->is_f32 && !rounder->flushes && rounder->carries;
}

#define SIMPLE_ROUNDER ((struct rounder){.is_f32 = true})
#define SIMPLE_CARRIER ((struct rounder){.is_f32 = true, .carries = true})

INLINE bool is_nearest_half(const struct rounder *rounder)
{
    return !rounder->is_f32 && !rounder->is_integer && rounder->rule == TIES_TO_EVEN &&
           !rounder->flushes && !rounder->any_tie;
}

INLINE bool is_plain_half(const struct rounder *rounder)
{
    return is_nearest_half(rounder) && !rounder->carries;
}

/* A copy of a rounder that is_nearest_half, in which all but the format is constant. */
INLINE struct rounder nearest_half(const struct rounder *rounder, bool carries)
{
    return (struct rounder){.carries = carries, .rule = TIES_TO_EVEN, .format = rounder->format};
}

static doubles narrow_unusually(const struct rounder *rounder, doubles x, enum rounding rule)
{
    if (!rounder->is_integer)
        return to_format(x, &rounder->format, rule);
    const doubles whole = to_integer(x, rule);
    return lesser(splat(rounder->highest), greater(splat(rounder->lowest), whole)) + 0.0;
}

/* narrow() */
INLINE doubles narrowed(const struct rounder *rounder, doubles x)
{
    if (rounder->is_f32)
        return to_f32(x);
    if (rounder->is_integer || rounder->rule != TIES_TO_EVEN)
        return narrow_unusually(rounder, x, rounder->rule);
    return to_format(x, &rounder->format, TIES_TO_EVEN);
}

/* The value of a real that lies between two bounds. Rounding is monotone, so it is known if they
 * round alike; the bits are compared, since a value keeps the sign of an underflow. */
INLINE doubles value_between(const struct rounder *rounder, doubles least, doubles most)
{
    if (rounder->is_f32) {
        const ints value = (ints)to_floats(least);
        return from_floats((floats)(value | (value != (ints)to_floats(most))));
    }
    const doubles value = narrowed(rounder, least);
    return nan_if(differ(value, narrowed(rounder, most)), value);
}

INLINE doubles outermost(doubles a, doubles b, bool upper)
{
    return upper ? greater(a, b) : lesser(a, b);
}

/* By end_rounding(). */
INLINE doubles narrowed_end(const struct rounder *rounder, doubles x, bool upper)
{
    return rounder->any_tie ? narrow_unusually(rounder, x, upper ? TIES_UP : TIES_DOWN)
                            : narrowed(rounder, x);
}

/* One end of narrow_range(), which depends on that end alone and rises with it. */
INLINE doubles stored_end(const struct rounder *rounder, doubles real, bool upper)
{
    doubles end = narrowed_end(rounder, real, upper);
    if (!rounder->is_f32 && !rounder->is_integer)
        end = outermost(narrowed_end(rounder, to_f32(real), upper), end, upper);
    if (rounder->flushes) {
        const masks small = magnitude(end) <= splat(rounder->format.least_normal);
        end = choose(small, outermost(splat(0), end, upper), end);
    }
    return end;
}

/* One end of result_narrow(), stored or carried. */
INLINE doubles result_end(const struct rounder *rounder, doubles real, bool upper)
{
    if (is_simple_carrier(rounder)) /* the nearest f32 number is never further out */
        return to_f32_toward(real, upper);
    const doubles end = stored_end(rounder, real, upper);
    return rounder->carries ? outermost(to_f32_toward(real, upper), end, upper) : end;
}

/* An end that is known to lie between two others, or NaN. */
INLINE doubles agreed(doubles a, doubles b)
{
    return nan_if(a != b, a);
}

INLINE void store_ends(const struct result_row *results, int column, struct ends ends,
                       masks unjudged)
{
    if (any(unjudged))
        ends = (struct ends){choose(unjudged, splat(INFINITY), ends.lo),
                             choose(unjudged, splat(-INFINITY), ends.hi)};
    store(results->lo + column, ends.lo + 0.0);
    store(results->hi + column, ends.hi + 0.0);
}

INLINE struct ends load_ends(const struct result_row *results, int column)
{
    return (struct ends){load(results->lo + column), load(results->hi + column)};
}

/* operand_range() */
INLINE struct ends read_ends(const struct reading *reading, doubles x)
{
    struct ends ends = {x, x};
    if (reading->operands)
        ends = (struct ends){to_format_toward(x, reading->operands, false),
                             to_format_toward(x, reading->operands, true)};
    const masks flushed = magnitude(x) < splat(reading->flush_below);
    return (struct ends){choose(flushed, lesser(splat(0), ends.lo), ends.lo),
                         choose(flushed, greater(splat(0), ends.hi), ends.hi)};
}

/* dx */
INLINE doubles uncertainty_of(const struct reading *reading, doubles x)
{
    const struct ends ends = read_ends(reading, x);
    return only_if(is_finite(x), greater(x - ends.lo, ends.hi - x));
}

#endif
