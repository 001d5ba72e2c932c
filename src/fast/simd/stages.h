/* The stages that need no error bound: each takes the plain path's own steps. */
#ifndef REFOPS_FAST_SIMD_STAGES_H
#define REFOPS_FAST_SIMD_STAGES_H

#include "fast/simd/round.h"
#include "numeric/function.h"

/* What is not finite, or may be read as such, is left to the plain path. */
static void read_results(const struct reading *reading, const struct result_row *given)
{
    const struct result_row results = *given;
    const bool exact = reading_is_exact(reading);
    for (int column = 0; column < results.count; column += LANES) {
        const doubles x = load(results.value + column);
        masks finite = is_finite(x);
        if (results.lo) {
            const struct ends ends = exact ? (struct ends){x, x} : read_ends(reading, x);
            finite &= is_finite(ends.hi - ends.lo);
            store_ends(&results, column, ends, (masks){0});
        }
        store(results.value + column, nan_if(~finite, x));
    }
}

/* Of equal values, max and min give the first. */
INLINE doubles combined(refops_fn fn, doubles a, doubles b)
{
    switch (fn) {
    case REFOPS_ADD: return sum_to_odd(a, b);
    case REFOPS_SUB: return sum_to_odd(a, -b);
    case REFOPS_MUL: return a * b;
    case REFOPS_MAX: return nan_if(is_nan(b), greater(b, a));
    case REFOPS_MIN: return nan_if(is_nan(b), lesser(b, a));
    default: return splat(NAN); /* in doubt */
    }
}

static struct ends combined_ends(refops_fn fn, struct ends a, struct ends b)
{
    const doubles corners[] = {combined(fn, a.lo, b.hi), combined(fn, a.hi, b.lo),
                               combined(fn, a.hi, b.hi), combined(fn, a.lo, b.lo)};
    struct ends real = {corners[0], corners[0]};
    for (int i = 1; i < 4; i++)
        real = (struct ends){lesser(real.lo, corners[i]), greater(real.hi, corners[i])};
    return real;
}

static struct ends through_acc(const struct numerics *numerics, struct ends real)
{
    const doubles lo = to_format_toward(real.lo, numerics->acc, false);
    const doubles hi = to_format_toward(real.hi, numerics->acc, true);
    if (!numerics->ftz)
        return (struct ends){lo, hi};
    const masks flushed =
        lesser(magnitude(lo), magnitude(hi)) <= splat(numerics->acc->least_normal);
    return (struct ends){choose(flushed, lesser(splat(0), lo), lo),
                         choose(flushed, greater(splat(0), hi), hi)};
}

static void combine_results(refops_fn fn, const struct narrowing *how, const struct result_row *a,
                            const struct result_row *b)
{
    const struct numerics *numerics = how->numerics;
    const bool exact = !numerics->operands && !numerics->ftz;
    const bool uses_acc = FUNCTIONS[fn].arithmetic && !how->type->is_integer &&
                          numerics->acc != &FORMAT_F32 && numerics->acc != how->type->format;
    for (int column = 0; column < a->count; column += LANES) {
        const doubles value = combined(fn, load(a->value + column), load(b->value + column));
        store(a->value + column, value);
        if (!a->lo)
            continue;
        const struct ends real =
            exact ? (struct ends){value, value}
                  : combined_ends(fn, load_ends(a, column), load_ends(b, column));
        store_ends(a, column, uses_acc ? through_acc(numerics, real) : real, (masks){0});
    }
}

INLINE void narrow_row(const struct rounder *rounder, struct result_row results)
{
    for (int column = 0; column < results.count; column += LANES)
        store(results.value + column, narrowed(rounder, load(results.value + column)));
    for (int column = 0; results.lo && column < results.count; column += LANES) {
        const struct ends real = load_ends(&results, column);
        const struct ends ends = {result_end(rounder, real.lo, false),
                                  result_end(rounder, real.hi, true)};
        store_ends(&results, column, ends, (masks){0});
    }
}

static void narrow_results(const struct narrowing *how, const struct result_row *results)
{
    const struct rounder rounder = rounder_of(how);
    if (is_simple(&rounder))
        narrow_row(&SIMPLE_ROUNDER, *results);
    else
        narrow_row(&rounder, *results);
}

INLINE doubles clamped(doubles x, double least, double most, double offset)
{
    return lesser(splat(most), greater(splat(least), x)) + offset;
}

static void clamp_results(double least, double most, double offset, const struct result_row *given)
{
    const struct result_row results = *given;
    for (int column = 0; column < results.count; column += LANES)
        store(results.value + column, clamped(load(results.value + column), least, most, offset));
    for (int column = 0; results.lo && column < results.count; column += LANES) {
        const struct ends x = load_ends(&results, column);
        const struct ends ends = {clamped(x.lo, least, most, offset),
                                  clamped(x.hi, least, most, offset)};
        store_ends(&results, column, ends, x.lo > x.hi);
    }
}

INLINE masks doubts_at(const struct result_row *results, int column)
{
    const masks doubts = is_nan(load(results->value + column));
    if (!results->lo)
        return doubts;
    return doubts | is_nan(load(results->lo + column)) | is_nan(load(results->hi + column));
}

static int find_doubt(const struct result_row *results, int column)
{
    const struct result_row row = *results;
    for (int first = column - column % LANES; first < row.count; first += LANES) {
        const masks doubts = doubts_at(&row, first);
        if (!any(doubts))
            continue;
        for (int i = 0; i < LANES && first + i < results->count; i++)
            if (doubts[i] && first + i >= column)
                return first + i;
    }
    return results->count;
}

#endif
