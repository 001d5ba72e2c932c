/* Expected values from GMP and MPFR, sharing nothing with the oracle's arithmetic. */
#ifndef REFOPS_TESTS_RATIONAL_H
#define REFOPS_TESTS_RATIONAL_H

#include "numeric/activation.h"

#include <mpfr.h>

/* A rational rounded once to a format, subnormals and overflow included. */
double rational_round(const mpq_t x, const struct format *format, enum rounding rule);
double rational_round_to_integer(const mpq_t x, enum rounding rule);

/* An activation of a finite x, correctly rounded. */
double rational_activation(struct act activation, double x, const struct format *format,
                           enum rounding rule);

/* A sum of a * b / divisor. Non-finite terms add up in IEEE arithmetic beside it. */
struct rational_sum {
    mpq_t total;
    double non_finite;
};

void rational_sum_start(struct rational_sum *sum);
void rational_sum_add(struct rational_sum *sum, double a, double b, long divisor);

/* Rounds the sum and frees it. */
double rational_sum_finish(struct rational_sum *sum, const struct dtype *type, enum rounding rule);

/* The same number with the same sign, or both NaN. */
bool same_number(double a, double b);

/* A value of the dtype. Kinds: 0 ordinary; 1 any exponent; 2 few bits, for ties and cancellation;
 * 3 near the subnormals; 4 near overflow; 5 ordinary, with zeros, infinities and NaN. */
enum { HOSTILE_KINDS = 6 };
double hostile_value(uint64_t *seed, const struct dtype *type, int kind);

#endif
