#include "numeric/exact.h"

#include "core/integer.h"
#include "numeric/pair.h"

#include <math.h>
#include <string.h>

#define BASE ((int64_t)1 << 32)
#define DIGIT_MASK ((uint64_t)BASE - 1)

/* Each addition puts less than 2^32 on a digit, which so stays below 2^62. */
#define CARRY_EVERY ((int64_t)1 << 29)

static void add_size(uint64_t *digits, double term)
{
    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    const uint64_t hidden_bit = (uint64_t)1 << 52;
    uint64_t significand = (bits & (hidden_bit - 1)) | hidden_bit;
    /* |term| = significand * 2^shift units */
    int shift = (int)(bits >> 52 & 0x7ff) - 1075 - EXACT_UNIT_EXPONENT;
    if (shift < 0) {
        significand >>= -shift; /* drops only zeros */
        shift = 0;
    }
    uint64_t *digit = digits + shift / 32;
    const uint64_t upper = significand >> (32 - shift % 32);
    digit[0] += (significand << shift % 32) & DIGIT_MASK;
    digit[1] += upper & DIGIT_MASK;
    digit[2] += upper >> 32;
}

static void carry(uint64_t *digits)
{
    for (int i = 0; i + 1 < EXACT_DIGITS; i++) {
        digits[i + 1] += digits[i] >> 32;
        digits[i] &= DIGIT_MASK;
    }
}

static void count_addition(struct exact *exact)
{
    if (++exact->uncarried < CARRY_EVERY)
        return;
    carry(exact->positive);
    carry(exact->negative);
    exact->uncarried = 0;
}

void exact_add(struct exact *exact, double term)
{
    if (term == 0)
        return;
    add_size(term > 0 ? exact->positive : exact->negative, term);
    count_addition(exact);
}

void exact_add_product(struct exact *exact, double a, double b)
{
    const struct pair product = pair_product(a, b);
    exact_add(exact, product.high);
    exact_add(exact, product.low);
}

void exact_add_multiple(struct exact *exact, const struct exact *other, double factor)
{
    struct exact carried = *other;
    carry(carried.positive);
    carry(carried.negative);
    for (int i = 0; i < EXACT_DIGITS; i++) {
        const double weight = ldexp(factor, 32 * i + EXACT_UNIT_EXPONENT);
        exact_add_product(exact, (double)carried.positive[i], weight);
        exact_add_product(exact, (double)carried.negative[i], -weight);
    }
}

/* Long division of carried digits, in place. Returns the remainder. */
static uint32_t divide(uint64_t *digits, uint32_t divisor)
{
    uint64_t remainder = 0;
    for (int i = EXACT_DIGITS - 1; i >= 0; i--) {
        const uint64_t part = remainder << 32 | digits[i];
        digits[i] = part / divisor;
        remainder = part % divisor;
    }
    return (uint32_t)remainder;
}

void exact_add_quotient(struct exact *exact, struct fraction *rest, double term, uint32_t divisor)
{
    if (term == 0)
        return;
    uint64_t quotient[EXACT_DIGITS] = {0};
    add_size(quotient, term);
    uint32_t remainder = divide(quotient, divisor);

    uint64_t *side = term > 0 ? exact->positive : exact->negative;
    for (int i = 0; i < EXACT_DIGITS; i++)
        side[i] += quotient[i];
    if (remainder && term < 0) { /* -(q + r/d) = -(q + 1) + (d - r)/d */
        side[0]++;
        remainder = divisor - remainder;
    }
    if (remainder)
        exact->positive[0] += fraction_add(rest, remainder, divisor);
    count_addition(exact);
}

/* The value of carried digits. `inexact` says that the true one is a part of a unit more. */
static double digits_to_odd(const uint64_t *digits, bool inexact)
{
    int top = EXACT_DIGITS - 1;
    while (top >= 0 && digits[top] == 0)
        top--;
    if (top < 0)
        return inexact ? ldexp(0.5, EXACT_UNIT_EXPONENT) : 0;

    /* The leading 64 bits come from three digits. */
    const uint64_t first_two = digits[top] << 32 | (top >= 1 ? digits[top - 1] : 0);
    const int shift = __builtin_clzll(first_two);
    const uint64_t third = (top >= 2 ? digits[top - 2] : 0) << shift;
    const uint64_t leading = first_two << shift | third >> 32;

    inexact = inexact || (leading & 0x7ff) || (third & DIGIT_MASK);
    for (int i = 0; i < top - 2; i++)
        inexact = inexact || digits[i];
    return ldexp((double)(leading >> 11 | inexact),
                 32 * (top - 1) - shift + 11 + EXACT_UNIT_EXPONENT);
}

/* digits = a - b - borrow. False if that is negative. */
static bool subtract(uint64_t *digits, const uint64_t *a, const uint64_t *b, bool borrow)
{
    int64_t carried = -(int64_t)borrow;
    for (int i = 0; i < EXACT_DIGITS; i++) {
        const int64_t difference = (int64_t)a[i] - (int64_t)b[i] + carried;
        digits[i] = (uint64_t)difference & DIGIT_MASK;
        carried = floor_div(difference, BASE);
    }
    return carried >= 0;
}

double exact_value(const struct exact *exact, const struct fraction *rest, uint32_t divisor)
{
    bool inexact = !fraction_is_zero(rest);
    uint64_t size[EXACT_DIGITS];
    const bool negative = !subtract(size, exact->positive, exact->negative, false);
    if (negative) /* -k + f = -((k - 1) + (1 - f)) */
        subtract(size, exact->negative, exact->positive, inexact);
    if (divisor > 1 && divide(size, divisor) != 0)
        inexact = true;
    return negative ? -digits_to_odd(size, inexact) : digits_to_odd(size, inexact);
}

static double side_value(const uint64_t *side)
{
    uint64_t digits[EXACT_DIGITS];
    memcpy(digits, side, sizeof digits);
    carry(digits);
    return digits_to_odd(digits, false);
}

double exact_positive(const struct exact *exact)
{
    return side_value(exact->positive);
}

double exact_negative(const struct exact *exact)
{
    return side_value(exact->negative);
}
