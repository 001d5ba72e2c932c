/* Functions of two arguments, on intervals. */
#ifndef REFOPS_NUMERIC_ARITHMETIC_H
#define REFOPS_NUMERIC_ARITHMETIC_H

#include "numeric/function.h"
#include "numeric/numerics.h"

/* The reals that a correct kernel may round, for a function with `arithmetic` and arguments in a
 * and b, whose ends are f32 numbers. */
struct range arithmetic_range(const struct numerics *numerics, refops_fn fn, struct range a,
                              struct range b);

#endif
