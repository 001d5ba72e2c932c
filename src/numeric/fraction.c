#include "numeric/fraction.h"

#include "core/integer.h"

#include <string.h>

/* quotient = number / divisor. Returns the remainder. */
static uint32_t divide(uint32_t *quotient, const uint32_t *number, int length, uint32_t divisor)
{
    uint64_t remainder = 0;
    for (int i = length - 1; i >= 0; i--) {
        const uint64_t part = remainder << 32 | number[i];
        quotient[i] = (uint32_t)(part / divisor);
        remainder = part % divisor;
    }
    return (uint32_t)remainder;
}

/* number = number * factor + addend, where `addend` may be NULL. */
static void multiply_add(uint32_t *number, int length, uint32_t factor, const uint32_t *addend)
{
    uint64_t carried = 0;
    for (int i = 0; i < length; i++) {
        carried += (uint64_t)number[i] * factor + (addend ? addend[i] : 0);
        number[i] = (uint32_t)carried;
        carried >>= 32;
    }
}

/* difference = a - b. False if that is negative. */
static bool subtract(uint32_t *difference, const uint32_t *a, const uint32_t *b, int length)
{
    bool borrow = false;
    for (int i = 0; i < length; i++) {
        difference[i] = a[i] - b[i] - borrow;
        borrow = a[i] < (uint64_t)b[i] + borrow;
    }
    return !borrow;
}

unsigned fraction_add(struct fraction *fraction, uint32_t remainder, uint32_t divisor)
{
    uint32_t *numerator = fraction->numerator, *denominator = fraction->denominator;
    if (fraction->length == 0) {
        fraction->length = 1;
        numerator[0] = 0;
        denominator[0] = 1;
    }
    /* Two more digits hold the new factor, and the carry of the addition. */
    int length = fraction->length + 2;
    numerator[length - 2] = numerator[length - 1] = 0;
    denominator[length - 2] = denominator[length - 1] = 0;

    /* n/m + r/d = (n * d/g + r * m/g) / (m * d/g), where g = gcd(m, d) */
    uint32_t scratch[FRACTION_DIGITS];
    const uint32_t common =
        (uint32_t)common_divisor(divisor, divide(scratch, denominator, length, divisor));
    divide(scratch, denominator, length, common);
    multiply_add(scratch, length, remainder, NULL);
    multiply_add(numerator, length, divisor / common, scratch);
    multiply_add(denominator, length, divisor / common, NULL);

    const bool whole = subtract(scratch, numerator, denominator, length);
    if (whole)
        memcpy(numerator, scratch, (size_t)length * sizeof *scratch);
    while (length > 1 && denominator[length - 1] == 0)
        length--;
    fraction->length = length;
    return whole;
}

bool fraction_is_zero(const struct fraction *fraction)
{
    for (int i = 0; i < fraction->length; i++)
        if (fraction->numerator[i] != 0)
            return false;
    return true;
}
