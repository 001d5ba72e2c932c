/* Transcendental functions to about 95 bits (the normal distribution to 80), without the C
 * library's versions.
 *
 * Where the true value is extremely close to a short number (tanh of a tiny or a large argument,
 * sigmoid near 0), the pair still lies on the right side of it. tests/unit/oracle/test_activation.c
 * compares them with MPFR, and `make sweep-f32` does so for every f32. */
#ifndef REFOPS_NUMERIC_TRANSCENDENTAL_H
#define REFOPS_NUMERIC_TRANSCENDENTAL_H

#include "numeric/pair.h"

/* Arguments are finite. Those beyond +-400 are taken as +-400, which no dtype can tell apart. */
struct pair pair_exp(struct pair x);
struct pair pair_expm1(struct pair x);
struct pair pair_tanh(struct pair x);
struct pair pair_sigmoid(struct pair x);

/* log(1 + u), for u from 0 to 1. */
struct pair pair_log1p(struct pair u);

/* The standard normal distribution function, (1 + erf(x / sqrt 2)) / 2. */
struct pair pair_normal_cdf(struct pair x);

#endif
