#include "numeric/store.h"

#include "numeric/margins.h"

#include <math.h>

double store_scaling_error(const struct store *store)
{
    return store->type->is_integer || lowest_bit(store->scale) != store->scale ? SCALING_ERROR : 0;
}

/* y / scale, rounded to odd. */
static double quotient(double y, double scale)
{
    const double v = y / scale;
    return isfinite(v) && v != 0 ? add_to_odd(v, fma(-v, scale, y) / scale) : v;
}

static double scaled_end(const struct store *store, double y, double sign)
{
    const double v = y / store->scale;
    return isfinite(v) ? v + sign * store_scaling_error(store) * (fabs(v) + fabs(store->zero)) : v;
}

static double within(const struct dtype *type, double x)
{
    return x < type->lowest ? type->lowest : x > type->highest ? type->highest : x;
}

static struct range unjudged_if_whole(const struct dtype *type, struct range range)
{
    const bool is_whole = range.nan && range.lo == type->lowest && range.hi == type->highest;
    return is_whole && !type->infinity_bits ? range_unjudged() : range;
}

/* No integer stands for NaN, so a kernel may store any. */
static struct result to_integer(const struct store *store, double v, struct range real)
{
    const struct numerics *numerics = store->numerics;
    const double whole = isnan(v) ? 0 : round_to_integer(v, numerics->round);
    const double lo = round_to_integer(real.lo, end_rounding(numerics, false));
    const double hi = round_to_integer(real.hi, end_rounding(numerics, true));
    return (struct result){.value = within(store->type, whole + store->zero),
                           .stored = real.nan
                                         ? range_unjudged()
                                         : range_between(within(store->type, lo + store->zero),
                                                         within(store->type, hi + store->zero))};
}

/* A type without infinities stores NaN in their place. */
static struct range overflowing(const struct dtype *type, struct range range)
{
    if (type->infinity_bits || !range_has_numbers(range))
        return range;
    if (range.lo == INFINITY || range.hi == -INFINITY)
        return range_of(NAN);
    return (struct range){within(type, range.lo), within(type, range.hi),
                          range.nan || isinf(range.lo) || isinf(range.hi)};
}

/* Conversions that saturate a finite number differ on an infinity, so that may go either way. */
static struct range saturating(const struct dtype *type, struct range range, struct range real)
{
    if (!range_has_numbers(range))
        return range;
    struct range stored = {within(type, range.lo), within(type, range.hi), range.nan};
    if (isinf(real.lo))
        stored = range_join(stored, overflowing(type, range_of(real.lo)));
    if (isinf(real.hi))
        stored = range_join(stored, overflowing(type, range_of(real.hi)));
    return stored;
}

static struct result to_float(const struct store *store, double v, struct range real)
{
    const struct dtype *type = store->type;
    const bool saturates = store->numerics->saturates && dtype_is_fp8(type);
    const struct range range = narrow_range(store->numerics, type, real);
    double value = narrow(store->numerics, type, v);
    if (saturates)
        value = within(type, value);
    if (isinf(value) && !type->infinity_bits)
        value = NAN;
    return (struct result){.value = dtype_is_fnuz(type) ? value + 0.0 : value,
                           .stored =
                               unjudged_if_whole(type, saturates ? saturating(type, range, real)
                                                                 : overflowing(type, range))};
}

struct result store_result(const struct store *store, struct result y)
{
    struct result v = {.value = quotient(y.value, store->scale), .carried = y.carried};
    v.carried.lo = scaled_end(store, y.carried.lo, -1);
    v.carried.hi = scaled_end(store, y.carried.hi, 1);

    refops_clamp clamp = store->clamp;
    clamp.min -= store->zero;
    clamp.max -= store->zero;
    v = result_clamp(store->numerics, v, &clamp);

    struct result result = store->type->is_integer ? to_integer(store, v.value, v.carried)
                                                   : to_float(store, v.value, v.carried);
    result.carried = result.stored;
    result.fault = y.fault;
    return result;
}

void stored_range_encode(const struct dtype *type, struct range range, double *lo, double *hi)
{
    range_encode(range, lo, hi);
    if (!type->infinity_bits) {
        *lo = within(type, *lo);
        *hi = within(type, *hi);
    }
}

struct range stored_range_decode(const struct dtype *type, double lo, double hi)
{
    return unjudged_if_whole(type, range_decode(lo, hi));
}
