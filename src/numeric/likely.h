/* The likely error E* of a sum in f32: what a correct kernel stays within unless its roundings
 * lean one way and its order also groups the terms by sign. See docs/maintainers/error-bounds.md.
 */
#ifndef REFOPS_NUMERIC_LIKELY_H
#define REFOPS_NUMERIC_LIKELY_H

#include "numeric/sum.h"

/* The term x * w. Every operand type fits a float, so the product is exact in a double. */
struct factors {
    float x, w;
};

static inline double product_value(struct factors product)
{
    return (double)product.x * product.w;
}

enum { TERM_AXES = 4 };

/* A sum's terms as its plain loop meets them: a grid of products, with zeros for padding, and then
 * any addends. */
struct terms {
    const struct factors *products;
    int64_t size[TERM_AXES]; /* of the grid's axes, the innermost first */
    int64_t in_grid, count;
};

/* E1 without B, in units of eps M. Unbiased errors of at most eps M / 2 each pass it with a chance
 * of 2 exp(-32), by Azuma's inequality. */
double likely_steps(int64_t terms);

enum { LEAN_BINS = 2 * 4096 };

/* Scratch memory for likely_error. */
struct lean_bins {
    double sum[LEAN_BINS];
    int64_t count[LEAN_BINS];
};

/* For finite terms that add up to these facts. It is at most the proven E. */
double likely_error(const struct numerics *numerics, const struct sum_facts *facts,
                    const struct terms *terms, struct lean_bins *bins);

#endif
