/* An exact fraction in [0, 1). The gradient of an average adds quotients with different divisors,
 * and whether 1/3 + 1/6 is a tie cannot be told from any number of binary digits. */
#ifndef REFOPS_NUMERIC_FRACTION_H
#define REFOPS_NUMERIC_FRACTION_H

#include <stdbool.h>
#include <stdint.h>

/* The caller sees to it that the divisors' least common multiple has at most FRACTION_BITS bits. */
enum { FRACTION_DIGITS = 256, FRACTION_BITS = (FRACTION_DIGITS - 2) * 32 };

struct fraction {
    int length; /* base 2^32 digits in use, lowest first. Setting it to 0 makes the fraction 0 */
    uint32_t numerator[FRACTION_DIGITS], denominator[FRACTION_DIGITS];
};

/* Adds remainder / divisor, which is below 1. Returns the whole part, 0 or 1, and drops it. */
unsigned fraction_add(struct fraction *fraction, uint32_t remainder, uint32_t divisor);

bool fraction_is_zero(const struct fraction *fraction);

#endif
