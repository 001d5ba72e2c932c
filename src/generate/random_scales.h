/* Drawing the scales and zero points of a random case, to suit the size of its sums. */
#ifndef REFOPS_GENERATE_RANDOM_SCALES_H
#define REFOPS_GENERATE_RANDOM_SCALES_H

#include "generate/sketch.h"
#include "support/rng.h"

/* 0 or 128 for the 8-bit types. */
int32_t middle_of(refops_dtype dtype);

/* Zero points, scales and integer types to suit the sketch's dtype and sizes. */
void draw_quantisation(struct sketch *sketch, struct rng *rng);

/* Scales under which the sums fill an 8-bit output, and few of them saturate. */
void draw_scales(struct sketch *sketch, struct rng *rng);

/* Moves a scale by as much as the sums have grown or shrunk since `before`. */
void follow_sums(struct sketch *sketch, const struct sketch *before);

/* Scales under which few results saturate. `a_scale` is drawn too, if it is 0. */
refops_elemwise_quant draw_elemwise_quant(refops_fn fn, refops_dtype dtype, float a_scale,
                                          struct rng *rng);

/* Often gives scales and zero points to a convolution that has come to be in reals. */
void draw_reals(struct sketch *sketch, struct rng *rng);

#endif
