/* Activation functions: exact values, and what a correct kernel may give instead. */
#ifndef REFOPS_NUMERIC_ACTIVATION_H
#define REFOPS_NUMERIC_ACTIVATION_H

#include "numeric/function.h"
#include "numeric/numerics.h"

/* act(x) rounded to odd (round.h), for x an f32 number. NaN gives NaN. */
double activation_exact(refops_fn act, double x);

/* The same in the f32 steps of math=sequential. */
double activation_sequential(refops_fn act, double x);

/* How far from act(x) a correct kernel may be, underflow apart. */
double activation_allowance(const struct numerics *numerics, refops_fn act, double x);

/* The reals that a correct kernel may compute for an argument in `x`. */
struct range activation_range(const struct numerics *numerics, refops_fn act, struct range x);

/* Applies `act` to an earlier stage's result, and rounds to the dtype. */
struct result result_activate(const struct numerics *numerics, const struct dtype *type,
                              refops_fn act, struct result x);

#endif
