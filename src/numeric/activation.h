/* Activation functions: exact values, and what a correct kernel may give instead. */
#ifndef REFOPS_NUMERIC_ACTIVATION_H
#define REFOPS_NUMERIC_ACTIVATION_H

#include "numeric/function.h"
#include "numeric/numerics.h"

/* An activation with its parameter, which is 1 for a function that has none. */
struct act {
    refops_fn fn;
    double alpha;
    double least_alpha, most_alpha; /* a kernel may hold it in `acc`, or in the output's dtype */
};

/* Checks `alpha`, rounds it to f32 and fills in its default. */
refops_status alpha_resolve(refops_fn fn, double *alpha, refops_error *error);

/* An `alpha` of 0 is the function's default. `type` is the output's. */
struct act act_of(refops_fn fn, double alpha, const struct numerics *numerics,
                  const struct dtype *type);

/* act(x) for a finite x. */
struct pair activation_formula(struct act act, struct pair x);

/* act(x) rounded to odd (round.h), for x an f32 number. NaN gives NaN. */
double activation_exact(struct act act, double x);

/* The same in the f32 steps of math=sequential. */
double activation_sequential(struct act act, double x);

/* How far from act(x) a correct kernel may be, underflow apart. */
double activation_allowance(const struct numerics *numerics, struct act act, double x);

/* The reals that a correct kernel may compute for an argument in `x`. */
struct range activation_range(const struct numerics *numerics, struct act act, struct range x);

/* Applies `act` to an earlier stage's result, and rounds to the dtype. */
struct result result_activate(const struct numerics *numerics, const struct dtype *type,
                              struct act act, struct result x);

#endif
