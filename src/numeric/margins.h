/* The constants of the error bounds, which the plain loops and the fast path share. */
#ifndef REFOPS_NUMERIC_MARGINS_H
#define REFOPS_NUMERIC_MARGINS_H

/* Covers the roundings in D, M and E themselves and in S +- E: each is a few times 2^-53 of M
 * (D: n times), and E is at least 2^-22 * n of M. */
static const double BOUND_SLACK = 1 + 0x1p-20;

/* A division, a reciprocal or terms scaled beforehand cost no more than this many additions. */
enum { DIVISION_STEPS = 3 };

/* A matrix unit cuts the terms of a block to this part of the largest exponent among them, or less.
 */
static const double ALIGNMENT_EPS = 0x1p-23;

/* How far a kernel's activation may be off, in eps of `acc`. The worst measured is 2.9. */
static const double ACTIVATION_EPS = 4;

/* What a kernel's scaling of an integer sum may lose, relative to the numbers that it handles:
 * eight roundings in f32. */
static const double SCALING_ERROR = 0x1p-21;

/* Cutting a multiplier of at least 2^30 to its leading 16 bits moves it by at most this share. */
static const double SHORT_MULTIPLIER_ERROR = 0x1p-15;

#endif
