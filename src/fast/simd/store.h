/* store_result (numeric/store.c). Whatever is not finite, and nearly all that overflows, is left
 * to that itself. */
#ifndef REFOPS_FAST_SIMD_STORE_H
#define REFOPS_FAST_SIMD_STORE_H

#include "fast/simd/round.h"

static void store_plainly(const struct store *how, const struct result_row *results, int first)
{
    for (int column = first; column < first + LANES && column < results->count; column++) {
        struct result result = result_single(results->value[column]);
        if (results->lo)
            result.carried = range_decode(results->lo[column], results->hi[column]);
        result = store_result(how, result);
        results->value[column] = isnan(result.value) ? NAN : result.value;
        if (results->lo)
            stored_range_encode(how->type, result.stored, &results->lo[column],
                                &results->hi[column]);
    }
}

/* A struct store, unpacked. Bounds are less the zero point. */
struct storer {
    struct rounder rounder;
    double scale, zero, error, least, most;
    double zero_sign; /* added last: -0 keeps the sign of a zero */
    double largest;   /* a size beyond this is left to the plain path */
    bool is_fp8;      /* but not in an end of these, which often overflow */
};

INLINE struct storer storer_of(const struct store *how)
{
    const struct dtype *type = how->type;
    struct storer storer = {
        .rounder = rounder_of(&(struct narrowing){how->numerics, type, false}),
        .scale = how->scale,
        .zero = how->zero,
        .error = store_scaling_error(how),
        .least = how->clamp.has_min ? how->clamp.min - how->zero : -INFINITY,
        .most = how->clamp.has_max ? how->clamp.max - how->zero : INFINITY,
        .zero_sign = type->is_integer || dtype_is_fnuz(type) ? how->zero + 0.0 : -0.0,
        /* A quotient of f32 numbers that is below 2^26 does not round onto a half. */
        .largest = !type->is_integer ? type->highest
                   : type->bytes > 2 ? 0x1p26
                                     : FORMAT_F32.largest,
        .is_fp8 = dtype_is_fp8(type)};
    storer.rounder.lowest -= how->zero;
    storer.rounder.highest -= how->zero;
    if (dtype_is_fp8(type) && how->numerics->saturates) {
        storer.least = fmin(fmax(storer.least, type->lowest), type->highest);
        storer.most = fmax(fmin(storer.most, type->highest), type->lowest);
    }
    return storer;
}

/* `sign` is -1 for the low end, 1 for the high end, and 0 for the value. */
INLINE doubles in_stored_units(const struct storer *storer, doubles y, double sign, masks *plain)
{
    doubles v = storer->scale == 1 ? y : y / storer->scale;
    if (sign != 0)
        v += sign * storer->error * (magnitude(v) + fabs(storer->zero));
    v = lesser(splat(storer->most), greater(splat(storer->least), v));
    const double largest = sign != 0 && storer->is_fp8 ? FORMAT_F32.largest : storer->largest;
    *plain |= ~(is_finite(y) & (magnitude(v) <= splat(largest)));
    return v;
}

/* Without an infinity, an end that overflows allows NaN. That is encoded by swapping the ends. */
INLINE struct ends without_infinities(const struct dtype *type, struct ends ends, masks *plain)
{
    const masks overflows = ~(is_finite(ends.lo) & is_finite(ends.hi));
    if (type->is_integer || type->infinity_bits || !any(overflows))
        return ends;
    const doubles lo = greater(ends.lo, splat(type->lowest));
    const doubles hi = lesser(ends.hi, splat(type->highest));
    *plain |= overflows & ~(lo < hi);
    return (struct ends){choose(overflows, hi, lo), choose(overflows, lo, hi)};
}

static void store_results(const struct store *how, const struct result_row *given)
{
    const struct result_row results = *given;
    const struct storer storer = storer_of(how);
    const struct rounder *rounder = &storer.rounder;
    /* Then the ends are f32 numbers, which are rounded just as a value is. */
    const bool ends_are_values =
        storer.scale == 1 && storer.error == 0 && !rounder->flushes && !rounder->any_tie;
    const bool has_infinite_bound = storer.least == INFINITY || storer.most == -INFINITY ||
                                    (how->clamp.has_min && isinf(how->clamp.min)) ||
                                    (how->clamp.has_max && isinf(how->clamp.max));
    for (int column = 0; column < results.count; column += LANES) {
        masks plain = has_infinite_bound ? ~(masks){0} : (masks){0};
        const doubles y = load(results.value + column);
        const doubles value =
            narrowed(rounder, in_stored_units(&storer, y, 0, &plain)) + storer.zero_sign;
        struct ends ends = {value, value};
        const struct ends carried = results.lo ? load_ends(&results, column) : (struct ends){y, y};
        if (results.lo && (!ends_are_values || any((carried.lo != y) | (carried.hi != y)))) {
            const doubles lo = in_stored_units(&storer, carried.lo, -1, &plain);
            const doubles hi = in_stored_units(&storer, carried.hi, 1, &plain);
            plain |= carried.lo > carried.hi;
            ends = ends_are_values ? (struct ends){narrowed(rounder, lo), narrowed(rounder, hi)}
                                   : (struct ends){stored_end(rounder, lo, false) + storer.zero,
                                                   stored_end(rounder, hi, true) + storer.zero};
            ends = without_infinities(how->type, ends, &plain);
        }
        if (any(plain)) {
            store_plainly(how, &results, column);
            continue;
        }
        store(results.value + column, value);
        if (results.lo)
            store_ends(&results, column, ends, (masks){0});
    }
}

#endif
