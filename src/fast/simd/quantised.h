/* Fixed-point scaling in exact doubles, and the quantised functions of two arguments. */
#ifndef REFOPS_FAST_SIMD_QUANTISED_H
#define REFOPS_FAST_SIMD_QUANTISED_H

#include "fast/simd/activate.h"

/* For |x| < 2^51. */
INLINE doubles nearest_integer(doubles x)
{
    return (x + 0x1.8p52) - 0x1.8p52;
}

/* A struct fixed_scaling, with its shifts as factors. */
struct fixed_steps {
    struct fixed_scaling given;
    double unit, last_unit;
};

INLINE struct fixed_steps fixed_steps_of(const struct fixed_scaling *scaling)
{
    return (struct fixed_steps){*scaling, ldexp(1, -scaling->bits), ldexp(1, -scaling->last_bits)};
}

/* An integer plus a half, over a power of two, is never a tie, and its nearest integer is the one
 * with ties up. Likewise floor(i / 2^16) is the nearest to (i - 32767.5) / 2^16. */
INLINE doubles fixed_scaled(doubles cell, const struct fixed_steps *steps)
{
    const struct fixed_scaling *scaling = &steps->given;
    const doubles x = (cell + scaling->bias) * scaling->factor;
    const doubles upper =
        x * scaling->high + nearest_integer((x * scaling->low - 32767.5) * 0x1p-16);
    doubles y = nearest_integer((upper + 0.5) * steps->unit);
    if (scaling->last_bits)
        y = nearest_integer((y + with_sign(splat(0.5), y)) * steps->last_unit);
    return nan_if(
        ~((magnitude(x) < splat(scaling->x_limit)) & (magnitude(y) < splat(scaling->y_limit))), y);
}

INLINE void store_single(const struct result_row *results, int column, doubles y)
{
    store(results->value + column, y);
    if (results->lo) {
        store(results->lo + column, y);
        store(results->hi + column, y);
    }
}

static void scale_fixed(const double *totals, const struct fixed_scaling *scaling,
                        const struct result_row *results)
{
    const struct fixed_steps steps = fixed_steps_of(scaling);
    const struct result_row row = *results;
    for (int column = 0; column < row.count; column += LANES)
        store_single(&row, column, fixed_scaled(load(totals + column), &steps));
}

static void multiply_centred(const double *b, double a_zero, double b_zero,
                             const struct result_row *results)
{
    const struct result_row row = *results;
    for (int column = 0; column < row.count; column += LANES)
        store(row.value + column,
              (load(row.value + column) - a_zero) * (load(b + column) - b_zero));
}

static void add_fixed(const double *b, double sign, const struct fixed_scaling *scalings,
                      const struct result_row *results)
{
    const struct fixed_steps of_a = fixed_steps_of(&scalings[0]),
                             of_b = fixed_steps_of(&scalings[1]);
    const struct result_row row = *results;
    for (int column = 0; column < row.count; column += LANES)
        store(row.value + column, fixed_scaled(load(row.value + column), &of_a) +
                                      sign * fixed_scaled(load(b + column), &of_b));
    scale_fixed(row.value, &scalings[2], results);
}

static void split_at_zero(double a_zero, double b_zero, const struct result_row *a, double *b)
{
    const struct result_row row = *a;
    for (int column = 0; column < row.count; column += LANES) {
        const doubles stored = load(row.value + column), x = stored - a_zero;
        store(row.value + column, nan_if(x <= splat(0), stored));
        store(b + column, nan_if(x > splat(0), x * (load(b + column) - b_zero)));
    }
}

static void fill_doubts(const struct result_row *a, const struct result_row *b)
{
    const struct result_row to = *a, from = *b;
    for (int column = 0; column < to.count; column += LANES) {
        const doubles own = load(to.value + column);
        const masks takes = is_nan(own);
        store(to.value + column, choose(takes, load(from.value + column), own));
        if (to.lo) {
            store(to.lo + column, choose(takes, load(from.lo + column), load(to.lo + column)));
            store(to.hi + column, choose(takes, load(from.hi + column), load(to.hi + column)));
        }
    }
}

static void add_real(const double *b, const struct real_addition *given,
                     const struct numerics *numerics, const struct result_row *results)
{
    const struct real_addition addition = *given;
    const struct addition_steps *steps = &addition.steps;
    const refops_quant *quant = addition.to_dst;
    const bool smooth = fn_is_inexact(addition.act.fn);
    for (int column = 0; column < results->count; column += LANES) {
        const doubles x = load(results->value + column) - addition.a_zero;
        const doubles y = load(b + column) - addition.b_zero;
        const doubles v = x * steps->ma + y * steps->mb;
        const doubles doubt = (magnitude(x * steps->ma) + magnitude(y * steps->mb)) *
                              (addition.is_exact ? 0 : 0x1p-50);
        const doubles real = x * addition.a_scale + y * addition.b_scale; /* rounded once */
        const doubles value =
            smooth
                ? integer_between(scaled_activation(addition.act, real, quant->dst_scale), numerics)
                : integer_between((struct ends){v - doubt, v + doubt}, numerics);
        store(results->value + column, nan_if(is_nan(v), value));
        if (!results->lo)
            continue;
        struct ends ends = {value, value};
        if (quant->requant != REFOPS_REQUANT_EXACT) { /* the plain path's own steps, in its order */
            const doubles d = magnitude(x) * steps->da + magnitude(y) * steps->db + steps->d0;
            ends = requantised_ends(addition.act, quant, numerics, (struct ends){v - d, v + d},
                                    smooth);
        }
        store_ends(results, column, (struct ends){lesser(value, ends.lo), greater(value, ends.hi)},
                   (masks){0});
    }
}

#endif
