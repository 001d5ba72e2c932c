/* Sums with no rounding at all, in 640-bit fixed point. */
#ifndef REFOPS_NUMERIC_EXACT_H
#define REFOPS_NUMERIC_EXACT_H

#include "numeric/fraction.h"

/* A product of two f32 numbers is a multiple of 2^-298 below 2^256, so 2^63 of them need
 * 298 + 256 + 63 = 617 bits. */
enum { EXACT_UNIT_EXPONENT = -298, EXACT_DIGITS = 20 };

/* Digits in base 2^32, lowest first. Each has 32 spare bits, so carries can wait. */
struct exact {
    uint64_t positive[EXACT_DIGITS], negative[EXACT_DIGITS];
    int64_t uncarried; /* additions since the last carry */
};

/* `term` is finite, a multiple of 2^-298 and below 2^320. */
void exact_add(struct exact *exact, double term);

/* Adds term / divisor. `rest` keeps the part of a unit that the division leaves over. */
void exact_add_quotient(struct exact *exact, struct fraction *rest, double term, uint32_t divisor);

/* Adds a * b, or `other` times the factor. Each term of that must be one that exact_add takes. */
void exact_add_product(struct exact *exact, double a, double b);
void exact_add_multiple(struct exact *exact, const struct exact *other, double factor);

/* (exact + rest) / divisor, rounded to odd (round.h). An exact zero is +0. */
double exact_value(const struct exact *exact, const struct fraction *rest, uint32_t divisor);

/* The sum of the positive terms, and minus the sum of the negative ones, rounded to odd. */
double exact_positive(const struct exact *exact);
double exact_negative(const struct exact *exact);

#endif
