/* Functions as later stages of a chain (elemwise_after), whose first argument is an interval. */
#ifndef REFOPS_FAST_SIMD_AFTER_H
#define REFOPS_FAST_SIMD_AFTER_H

#include "fast/simd/stages.h"

INLINE masks is_ordinary(struct ends x)
{
    const doubles width = x.hi - x.lo;
    return (width >= splat(0)) & (width < splat(INFINITY));
}

static void admit_results(const struct result_row *given)
{
    const struct result_row results = *given;
    for (int column = 0; column < results.count; column += LANES) {
        const doubles x = load(results.value + column);
        masks ordinary = is_finite(x);
        if (results.lo)
            ordinary &= is_ordinary(load_ends(&results, column));
        store(results.value + column, nan_if(~ordinary, x));
    }
}

static void hold_constants(const struct narrowing *how, const struct result_row *results)
{
    const struct format *const formats[] = {how->type->format, how->numerics->acc};
    for (int column = 0; column < results->count; column += LANES) {
        const struct ends given = load_ends(results, column);
        struct ends held = given;
        for (int i = 0; i < 2; i++)
            held = (struct ends){lesser(to_format(given.lo, formats[i], TIES_TO_EVEN), held.lo),
                                 greater(to_format(given.hi, formats[i], TIES_TO_EVEN), held.hi)};
        store_ends(results, column, held, (masks){0});
        store(results->value + column, nan_if(~is_ordinary(held), load(results->value + column)));
    }
}

INLINE struct ends ends_of(doubles a, doubles b)
{
    return (struct ends){lesser(a, b), greater(a, b)};
}

INLINE struct ends product_ends(struct ends a, struct ends b)
{
    return joined(ends_of(a.lo * b.lo, a.lo * b.hi), ends_of(a.hi * b.lo, a.hi * b.hi));
}

/* A quotient of f32 numbers that is no f32 number, and no tie between two, is 2^-49 of itself from
 * the nearest that is. So it narrows as the true one does. */
static struct ends quotient_ends(const struct numerics *numerics, struct ends a, struct ends b)
{
    const struct ends reciprocal = {to_format_toward(1 / b.hi, numerics->acc, false),
                                    to_format_toward(1 / b.lo, numerics->acc, true)};
    const masks ordinary = is_ordinary(reciprocal) & (b.lo * b.hi > splat(0)) &
                           (lesser(magnitude(reciprocal.lo), magnitude(reciprocal.hi)) >
                            splat(numerics->acc->least_normal));
    const struct ends real =
        joined(joined(ends_of(a.lo / b.lo, a.lo / b.hi), ends_of(a.hi / b.lo, a.hi / b.hi)),
               product_ends(a, reciprocal));
    return (struct ends){nan_if(~ordinary, real.lo), real.hi};
}

INLINE struct ends prelu_ends(struct ends a, struct ends b)
{
    const struct ends below = {lesser(splat(0), a.lo), lesser(splat(0), a.hi)};
    const struct ends scaled = product_ends(below, b);
    return (struct ends){choose(a.lo > splat(0), a.lo, scaled.lo),
                         choose(a.hi > splat(0), greater(scaled.hi, a.hi), scaled.hi)};
}

/* arithmetic_range, or the range of a maximum or a minimum. */
INLINE struct ends real_ends(refops_fn fn, const struct numerics *numerics, struct ends a,
                             struct ends b)
{
    switch (fn) {
    case REFOPS_MUL: return product_ends(a, b);
    case REFOPS_DIV: return quotient_ends(numerics, a, b);
    case REFOPS_PRELU: return prelu_ends(a, b);
    case REFOPS_SUB: return (struct ends){combined(fn, a.lo, b.hi), combined(fn, a.hi, b.lo)};
    default: return (struct ends){combined(fn, a.lo, b.lo), combined(fn, a.hi, b.hi)};
    }
}

INLINE doubles real_value(refops_fn fn, doubles a, doubles b)
{
    if (fn == REFOPS_DIV)
        return a / b;
    return fn == REFOPS_PRELU ? choose(a > splat(0), a, a * b) : combined(fn, a, b);
}

INLINE void combine_row(refops_fn fn, const struct narrowing *how, const struct rounder *rounder,
                        struct result_row a, struct result_row b)
{
    const struct numerics *numerics = how->numerics;
    const bool uses_acc = FUNCTIONS[fn].arithmetic && numerics->acc != &FORMAT_F32 &&
                          numerics->acc != how->type->format;
    for (int column = 0; column < a.count; column += LANES) {
        const doubles x = load(a.value + column), y = load(b.value + column);
        const doubles value = real_value(fn, x, y);
        masks ordinary = is_finite(x) & is_finite(y) & is_finite(value);
        if (a.lo) {
            const struct ends earlier = load_ends(&a, column);
            struct ends real = real_ends(fn, numerics, earlier, load_ends(&b, column));
            ordinary &= is_ordinary(earlier);
            if (uses_acc)
                real = through_acc(numerics, real);
            store_ends(&a, column,
                       (struct ends){result_end(rounder, real.lo, false),
                                     result_end(rounder, real.hi, true)},
                       (masks){0});
        }
        store(a.value + column, nan_if(~ordinary, narrowed(rounder, value)));
    }
}

static void combine_after(refops_fn fn, const struct narrowing *how, const struct result_row *a,
                          const struct result_row *b)
{
    const struct rounder rounder = rounder_of(how);
    const bool is_usual = is_simple_carrier(&rounder);
    if (is_usual && fn == REFOPS_ADD)
        combine_row(REFOPS_ADD, how, &SIMPLE_CARRIER, *a, *b);
    else if (is_usual && fn == REFOPS_MUL)
        combine_row(REFOPS_MUL, how, &SIMPLE_CARRIER, *a, *b);
    else
        combine_row(fn, how, &rounder, *a, *b);
}

/* The sizes of an f32 number x, other than 0, for which x + b is exact in a double, or for which
 * x * b is in the normal range of f32. A sum that is below that range is an f32 number already. */
struct safe_sizes {
    double least, most;
};

INLINE struct safe_sizes safe_sizes_for(bool multiplies, double b)
{
    const double size = fabs(b), most = 0x1p126;
    if (!(size < most))
        return (struct safe_sizes){0, -1};
    if (size == 0)
        return (struct safe_sizes){0, most};
    if (multiplies)
        return (struct safe_sizes){0x1p-125 / size, size > 1 ? most / size : most};
    return (struct safe_sizes){size * 0x1p-27, size < 0x1p99 ? size * 0x1p27 : most};
}

/* The double before a size. For 0 that is a NaN, which `lesser` passes over. */
INLINE doubles before(doubles size)
{
    return (doubles)(bits_of(size) - 1);
}

/* result_end, for a real from safe sizes. */
INLINE doubles safe_end(const struct rounder *rounder, doubles real, bool upper)
{
    if (!rounder->carries)
        return stored_end(rounder, real, upper);
    const doubles outward = to_normal_f32_toward(real, upper);
    return rounder->is_f32 ? outward : outermost(outward, stored_end(rounder, real, upper), upper);
}

INLINE bool combine_number_row(bool multiplies, double b, bool intervals, struct rounder rounder,
                               struct result_row a)
{
    const struct safe_sizes safe = safe_sizes_for(multiplies, b);
    doubles least = splat(INFINITY);
    masks fine = ~(masks){0};
    for (int column = 0; column < a.count; column += LANES) {
        doubles sizes = magnitude(load(a.value + column));
        least = lesser(before(sizes), least);
        if (intervals) {
            const struct ends x = load_ends(&a, column);
            least = lesser(before(magnitude(x.lo)), lesser(before(magnitude(x.hi)), least));
            sizes = nan_if(x.lo > x.hi, sizes + magnitude(x.lo) + magnitude(x.hi));
        }
        fine &= sizes <= splat(safe.most);
    }
    if (any(~fine | (least < splat(safe.least))))
        return false;

    const bool reverses = multiplies && b < 0;
    const double *from_lo = reverses ? a.hi : a.lo, *from_hi = reverses ? a.lo : a.hi;
    for (int column = 0; column < a.count; column += LANES) {
        const doubles x = load(a.value + column);
        store(a.value + column, narrowed(&rounder, multiplies ? x * b : x + b));
        if (!intervals)
            continue;
        const doubles x_lo = load(from_lo + column), x_hi = load(from_hi + column);
        const doubles lo = multiplies ? x_lo * b : x_lo + b, hi = multiplies ? x_hi * b : x_hi + b;
        store(a.lo + column, safe_end(&rounder, lo, false) + 0.0);
        store(a.hi + column, safe_end(&rounder, hi, true) + 0.0);
    }
    return true;
}

static bool combine_number(refops_fn fn, double b, const struct narrowing *how,
                           const struct result_row *a)
{
    const struct rounder rounder = rounder_of(how);
    const bool multiplies = fn == REFOPS_MUL, intervals = a->lo != NULL;
    b = fn == REFOPS_SUB ? -b : b;
    if (!rounder.is_f32)
        return is_nearest_half(&rounder) &&
               combine_number_row(multiplies, b, intervals, nearest_half(&rounder, how->carry), *a);
    if (!intervals || !how->carry)
        return combine_number_row(multiplies, b, intervals, SIMPLE_ROUNDER, *a);
    return multiplies ? combine_number_row(true, b, true, SIMPLE_CARRIER, *a)
                      : combine_number_row(false, b, true, SIMPLE_CARRIER, *a);
}

#endif
