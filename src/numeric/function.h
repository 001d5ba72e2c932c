/* The functions that `act` and `fn` name, one row each. tests/unit/oracle/test_activation.c holds
 * every row's formula to MPFR, and its limits and minimum to the formula. */
#ifndef REFOPS_NUMERIC_FUNCTION_H
#define REFOPS_NUMERIC_FUNCTION_H

#include "numeric/pair.h"
#include "refops/types.h"

#include <stdbool.h>

/* How a kernel's error in an activation is measured. It is never relative to the result: near a
 * zero of the function, real kernels are millions of ulps off. */
enum kernel_error {
    KERNEL_EXACT,        /* none is allowed */
    KERNEL_ABSOLUTE,     /* ACTIVATION_EPS eps, times alpha if that is above 1 */
    KERNEL_PROPORTIONAL, /* ACTIVATION_EPS eps |x|, for x times a gate that rises from 0 to 1 */
    KERNEL_RAMP          /* ACTIVATION_EPS eps max(x, 1), for what goes from 0 to x */
};

/* A function of one argument. It rises, or it falls to one minimum and then rises. */
struct activation {
    struct pair (*formula)(struct pair x); /* of a finite x, to 80 bits or more */
    double at_minus_inf, at_plus_inf;
    struct {
        bool exists;
        double x, y; /* y is rounded down */
    } minimum;
    enum kernel_error kernel_error;
    float alpha; /* if not 0: below x = 0 the formula is times `alpha`, and this is its default */
    bool obeys_nan;      /* kernels make it of max and min, so the `nan` key applies */
    double intermediate; /* a kernel may form this multiple of x, which may overflow */

    /* For math=sequential. NULL stands for the formula, rounded once. */
    float (*f32_steps)(float x);
    bool steps_are_portable; /* they call nothing that differs between C libraries */
};

struct function {
    const char *name;
    int arity;
    struct activation activation; /* of arity 1 */

    /* Of arity 2, one of these three: */
    double (*arithmetic)(
        double a, double b); /* rounded to odd, and monotone in each argument on each side of 0 */
    int extreme;             /* 1 for the greater, -1 for the lesser */
    refops_fn first, then;   /* then(first(a, b)) */
};

enum { FUNCTION_COUNT = REFOPS_ROUND + 1 };
extern const struct function FUNCTIONS[FUNCTION_COUNT];

/* For struct names: NULL for a number that is no function, or no activation. */
const char *fn_name(int fn);
const char *act_name(int fn);

static inline bool fn_is_binary(refops_fn fn)
{
    return FUNCTIONS[fn].arity == 2;
}

/* The activation that a function ends in: itself, its `then`, or identity. */
static inline refops_fn fn_activation(refops_fn fn)
{
    return fn_is_binary(fn) ? FUNCTIONS[fn].then : fn;
}

/* Whether that activation makes new numbers. Identity and relu give their argument or 0, so it
 * does not matter whether a kernel rounds or scales before or after them. */
static inline bool fn_is_inexact(refops_fn fn)
{
    const refops_fn act = fn_activation(fn);
    return act != REFOPS_IDENTITY && act != REFOPS_RELU && act != REFOPS_CLAMP;
}

#endif
