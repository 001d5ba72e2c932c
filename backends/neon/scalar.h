/* What the fallback does to one number. A double holds any element of any dtype. */
#ifndef REFOPS_NEON_SCALAR_H
#define REFOPS_NEON_SCALAR_H

#include <refops/types.h>

/* As a maximum reads it: under nan=ignore, NaN is -inf. */
double scalar_comparable(const refops_call *call, double x);

float scalar_activate(const refops_call *call, float x);

/* An integer convolution's sum, bias included, in the stored units of `dst`. */
double scalar_requantise(const refops_call *call, int64_t oc, int64_t sum);

/* Rounds, clamps and stores an element of `dst`. */
void scalar_store(const refops_call *call, const refops_clamp *clamp, int64_t offset, double x);

#endif
