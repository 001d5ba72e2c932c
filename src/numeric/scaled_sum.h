/* Rounding a scaled integer sum once, so that a tie is a tie and a near one is not. */
#ifndef REFOPS_NUMERIC_SCALED_SUM_H
#define REFOPS_NUMERIC_SCALED_SUM_H

#include "numeric/activation.h"

/* The integer that act(v) / dst_scale rounds to; approximate beyond 2^40, where every
 * dtype saturates. `dst_scale` is an f32 number. relu is left to the caller. */
double round_scaled(struct pair v, struct act act, double dst_scale, enum rounding rule);

#endif
