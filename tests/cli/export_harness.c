/* Runs the comparator of each exported header, with no C library. cases.h, which the test writes,
 * includes the headers and defines CASES. The exit status is the first case that fails, or 0.
 *
 * Expected verdicts come from ordinary float comparisons, written from docs/reference/numerics.md.
 */
#include <stddef.h>
#include <stdint.h>

struct output {
    const char *dtype;
    size_t count, bytes;
    const void *value, *lo, *hi;
    size_t (*check)(const void *got, size_t *first_wrong);
};

#ifdef __clang_analyzer__
extern const struct output CASES[1];
#else
#include "cases.h"
#endif

static unsigned char got[1 << 16];

/* The tests run on little-endian machines. */
static uint64_t load(const struct output *output, const void *array, size_t i)
{
    uint64_t bits = 0;
    for (size_t k = 0; k < output->bytes; k++)
        bits |= (uint64_t)((const unsigned char *)array)[i * output->bytes + k] << 8 * k;
    return bits;
}

static void store(const struct output *output, size_t i, uint64_t bits)
{
    for (size_t k = 0; k < output->bytes; k++)
        got[i * output->bytes + k] = (unsigned char)(bits >> 8 * k);
}

static uint64_t sign_bit(const struct output *output)
{
    return (uint64_t)0x80 << 8 * ((output->bytes - 1) % 8);
}

static double number(const struct output *output, uint64_t bits)
{
    union {
        uint32_t bits;
        float value;
    } f32 = {(uint32_t)bits};
    const uint64_t sign = sign_bit(output);
    bits &= sign | (sign - 1);
    if (output->dtype[0] == 'u')
        return (double)bits;
    if (output->dtype[0] == 'i')
        return (double)(int64_t)((bits ^ sign) - sign);
    if (output->dtype[0] == 'b')
        f32.bits <<= 16;
    if (output->dtype[1] != '1')
        return f32.value;
    const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    f32.bits = (uint32_t)((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) | special;
    return f32.value * 0x1p112;
}

static int accepts(double value, double lo, double hi)
{
    if (__builtin_isnan(lo))
        return __builtin_isnan(value) || value == hi;
    if (lo > hi)
        return __builtin_isnan(value) || (hi <= value && value <= lo);
    return lo <= value && value <= hi;
}

static int element_is_judged_right(const struct output *output, size_t i)
{
    const uint64_t lo = load(output, output->lo, i), hi = load(output, output->hi, i);
    const uint64_t value = load(output, output->value, i), sign = sign_bit(output);
    const uint64_t tries[] = {lo,         lo - 1,       lo + 1, hi,         hi - 1,
                              hi + 1,     value ^ sign, 0,      sign,       sign - 1,
                              UINT64_MAX, 0x7c00,       0x7f80, 0x7f800000, value};
    for (size_t t = 0; t < sizeof tries / sizeof *tries; t++) {
        size_t first = SIZE_MAX;
        store(output, i, tries[t]);
        const int right = accepts(number(output, tries[t]), number(output, lo), number(output, hi));
        if (output->check(got, &first) != (size_t)!right || first != (right ? SIZE_MAX : i))
            return 0;
    }
    return 1;
}

int main(void)
{
    for (size_t c = 0; c < sizeof CASES / sizeof *CASES; c++) {
        const struct output *output = &CASES[c];
        int right = output->count > 0 && output->count * output->bytes <= sizeof got;
        for (size_t i = 0; right && i < output->count; i++)
            store(output, i, load(output, output->value, i));
        right = right && output->check(got, NULL) == 0;
        for (size_t i = 0; right && i < output->count; i++)
            right = element_is_judged_right(output, i);
        if (!right)
            return (int)c + 1;
    }
    return 0;
}
