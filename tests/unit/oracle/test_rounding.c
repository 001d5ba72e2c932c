/* Storage, rounding and the exact sum, against GMP and MPFR. */
#include "numeric/exact.h"
#include "numeric/range.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

static const struct format *const FORMATS[] = {&FORMAT_F32, &FORMAT_TF32, &FORMAT_F16,
                                               &FORMAT_BF16};

START_TEST(every_16_bit_pattern_loads_as_its_fields_say_and_stores_back)
{
    const struct dtype *type = dtype_of(_i ? REFOPS_BF16 : REFOPS_F16);
    const int fraction_bits = _i ? 7 : 10, bias = _i ? 127 : 15;
    for (uint32_t pattern = 0; pattern < 65536; pattern++) {
        const uint16_t bits = pattern;
        const int exponent = (bits & 0x7fff) >> fraction_bits;
        const double fraction = ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
        double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
        if (exponent == 2 * bias + 1)
            size = fraction == 0 ? INFINITY : NAN;
        const double value = dtype_load(type, &bits);
        uint16_t stored = 0;
        dtype_store(type, &stored, value);
        const uint16_t canonical = !isnan(value) ? bits : _i ? 0x7fc0 : 0x7e00;
        if (!same_number(value, bits >> 15 ? -size : size) || stored != canonical)
            ck_abort_msg("%s 0x%04x loads as %a and stores as 0x%04x", type->name, bits, value,
                         stored);
    }
}
END_TEST

START_TEST(formats_round_as_mpfr_does_on_and_beside_ties)
{
    const struct format *format = FORMATS[_i];
    uint64_t seed = 1;
    mpq_t exact;
    mpq_init(exact);
    for (int round = 0; round < test_rounds(4000); round++) {
        const int bits = format->precision + 1, most = 2 - format->min_exponent;
        const int64_t significand =
            round % 8 ? random_between(&seed, 1, 1 << bits) : (1 << bits) - 1;
        const int64_t exponent = round % 16 ? random_between(&seed, -most - bits, most + 1) : most;
        double x = ldexp((double)significand, (int)exponent - bits) * (round & 32 ? -1 : 1);
        x = round % 3 ? nextafter(x, round % 3 == 1 ? 0 : 2 * x) : x;
        mpq_set_d(exact, x);
        for (enum rounding rule = TIES_TO_EVEN; rule <= UPWARD; rule++) {
            const double got = round_to_format(x, format, rule),
                         want = rational_round(exact, format, rule);
            if (!same_number(got, want))
                ck_abort_msg("%s rule %d: %a gives %a, not %a", format->name, rule, x, got, want);
        }
    }
    mpq_clear(exact);
}
END_TEST

START_TEST(sums_of_products_and_quotients_round_once)
{
    const struct dtype *f32 = dtype_of(REFOPS_F32);
    uint64_t seed = 2;
    for (int round = 0; round < test_rounds(6000); round++) {
        const int kind = round % 5;
        const bool quotients = round % 2;
        struct exact exact = {0};
        struct fraction rest = {0};
        struct rational_sum want;
        rational_sum_start(&want);
        for (int64_t terms = random_between(&seed, 1, 12); terms > 0; terms--) {
            const double a = hostile_value(&seed, f32, kind);
            const double b = quotients ? 1 : hostile_value(&seed, f32, kind);
            const int64_t divisor =
                quotients ? random_between(&seed, 1, round % 7 ? 12 : INT32_MAX) : 1;
            /* Most terms are taken out again, so that the small ones decide. */
            for (int sign = 1; sign >= (terms % 3 ? -1 : 1); sign -= 2) {
                if (quotients)
                    exact_add_quotient(&exact, &rest, sign * a, divisor);
                else
                    exact_add(&exact, sign * a * b);
                rational_sum_add(&want, sign * a, b, divisor);
            }
        }
        const struct dtype *type = dtype_of(REFOPS_F32 + round % 3);
        const enum rounding rule = type == f32 ? TIES_TO_EVEN : random_between(&seed, 0, 3);
        const double got = round_to_format(exact_value(&exact, &rest, 1), type->format, rule);
        const double expected = rational_sum_finish(&want, type, rule);
        if (!same_number(got, expected))
            ck_abort_msg("round %d: %a, not %a", round, got, expected);
    }
}
END_TEST

START_TEST(quotients_that_cancel_across_huge_denominators_are_exact)
{
    /* The sum of 1/(k(k+1)) for k < 4000 is 1 - 1/4000; lcm(1..4000) has some 5700 bits. */
    struct exact exact = {0};
    struct fraction rest = {0};
    const int last = test_rounds(4000);
    for (uint32_t k = 1; k < (uint32_t)last; k++)
        exact_add_quotient(&exact, &rest, -1, k * (k + 1));
    exact_add_quotient(&exact, &rest, -1, last);
    ck_assert(exact_value(&exact, &rest, 1) == -1);
    exact_add(&exact, 0x1p-298);
    ck_assert(exact_value(&exact, &rest, 1) == nextafter(-1, 0));
}
END_TEST

START_TEST(a_sum_survives_its_periodic_carry)
{
    struct exact exact = {.uncarried = ((int64_t)1 << 29) - 3};
    const struct fraction none = {0};
    for (int i = 0; i < 1024; i++)
        exact_add(&exact, i % 4 ? 0x1.fffffffffffp200 : -0x1.fffffffffffp200);
    ck_assert(exact.uncarried < 1024);
    ck_assert(exact_value(&exact, &none, 1) == 0x1.fffffffffffp209);
    ck_assert(exact_negative(&exact) == 0x1.fffffffffffp208);
}
END_TEST

START_TEST(intervals_are_stored_as_documented)
{
    const struct {
        struct range range;
        double lo, hi;
    } rows[] = {
        {{1, 2, false}, 1, 2},     {{-0.0, -0.0, false}, 0, 0},
        {range_of(NAN), NAN, NAN}, {{3, 3, true}, NAN, 3},
        {{1, 2, true}, 2, 1},      {range_unjudged(), INFINITY, -INFINITY},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        double lo = 0, hi = 0;
        range_encode(rows[i].range, &lo, &hi);
        ck_assert(same_number(lo, rows[i].lo) && same_number(hi, rows[i].hi));
        const struct range back = range_decode(lo, hi);
        ck_assert(back.lo == rows[i].range.lo && back.hi == rows[i].range.hi &&
                  back.nan == rows[i].range.nan);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_16_bit_pattern_loads_as_its_fields_say_and_stores_back, 0, 2);
    tcase_add_loop_test(tests, formats_round_as_mpfr_does_on_and_beside_ties, 0, 4);
    tcase_add_test(tests, sums_of_products_and_quotients_round_once);
    tcase_add_test(tests, quotients_that_cancel_across_huge_denominators_are_exact);
    tcase_add_test(tests, a_sum_survives_its_periodic_carry);
    tcase_add_test(tests, intervals_are_stored_as_documented);
}
