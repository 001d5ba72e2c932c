/* Requantisation against rational arithmetic, and against the kernels that it must admit. */
#include "numeric/requantise.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

static struct result requantised(refops_quant quant, refops_fn act, enum rounding rule, double x)
{
    const struct numerics numerics = {.round = rule, .acc = &FORMAT_F32};
    const struct sum_facts facts = {.total = x, .total_without_bias = x};
    if (quant_resolve(&quant, act, dtype_of(REFOPS_I32), 1, NULL))
        ck_abort_msg("the quantisation is refused");
    return requantise(&numerics, &quant, act_of(act, 0, &numerics, dtype_of(REFOPS_I32)),
                      dtype_of(REFOPS_I32), dtype_of(REFOPS_I32), 0, &facts, NULL);
}

/* Short scales make ties; long ones make near misses. */
static refops_quant random_quant(uint64_t *seed, bool short_scales)
{
    float scales[3];
    for (int i = 0; i < 3; i++)
        scales[i] = short_scales ? (float)random_between(seed, 1, 12) / 16
                                 : (float)(0.001 + random_unit(seed) / 8);
    return (refops_quant){.src_scale = scales[0],
                          .filter_scale = scales[1],
                          .dst_scale = scales[2],
                          .dst_zero = (int)random_between(seed, -128, 127)};
}

static void multiply(mpq_t x, double factor, double divisor)
{
    mpq_t y;
    mpq_init(y);
    mpq_set_d(y, factor);
    mpq_mul(x, x, y);
    mpq_set_d(y, divisor);
    mpq_div(x, x, y);
    mpq_clear(y);
}

static void apply_hswish(mpq_t v)
{
    mpq_t gate;
    mpq_init(gate);
    mpq_set_si(gate, 3, 1);
    mpq_add(gate, gate, v);
    if (mpq_sgn(gate) < 0 || mpq_cmp_si(gate, 6, 1) > 0)
        mpq_set_si(gate, mpq_sgn(gate) < 0 ? 0 : 6, 1);
    mpq_mul(v, v, gate);
    multiply(v, 1, 6);
    mpq_clear(gate);
}

START_TEST(the_reference_is_the_real_value_rounded_once)
{
    uint64_t seed = 60;
    mpq_t v;
    mpq_init(v);
    for (int round = 0; round < test_rounds(40000); round++) {
        const refops_quant quant = random_quant(&seed, round % 2);
        const refops_fn act = round % 3 ? REFOPS_IDENTITY : REFOPS_HSWISH;
        const enum rounding rule = random_between(&seed, 0, 3);
        const int64_t most = round % 5 ? 300 : 100000000;
        const double x = (double)random_between(&seed, -most, most);
        mpq_set_d(v, x);
        multiply(v, (double)quant.src_scale * quant.filter_scale, 1);
        if (act == REFOPS_HSWISH)
            apply_hswish(v);
        multiply(v, 1, quant.dst_scale);
        const double want =
            fmin(fmax(rational_round_to_integer(v, rule) + quant.dst_zero, INT32_MIN), INT32_MAX);
        const struct result got = requantised(quant, act, rule, x);
        if (got.value != want || !range_accepts(got.stored, want))
            ck_abort_msg("round %d: %.0f, not %.0f", round, got.value, want);
    }
    mpq_clear(v);
}
END_TEST

START_TEST(a_saturating_activation_keeps_its_side_of_a_tie)
{
    /* tanh(1000) / 2 is just under a half, and sigmoid(0) is just a half. */
    ck_assert(requantised((refops_quant){.dst_scale = 2}, REFOPS_TANH, TIES_AWAY, 1000).value == 0);
    ck_assert(requantised((refops_quant){.dst_scale = 1}, REFOPS_SIGMOID, TIES_AWAY, 0).value == 1);
    ck_assert(requantised((refops_quant){.dst_scale = 1}, REFOPS_SIGMOID, TIES_TO_EVEN, 0).value ==
              0);
    /* sigmoid(1) * 256 = 187.15 */
    ck_assert(
        requantised((refops_quant){.dst_scale = 0x1p-8F}, REFOPS_SIGMOID, TIES_AWAY, 1).value ==
        187);
}
END_TEST

static double rounded(double x, double factor, int exponent, enum rounding rule)
{
    mpq_t v;
    mpq_init(v);
    mpq_set_d(v, x);
    multiply(v, factor, ldexp(1, -exponent));
    const double y = rational_round_to_integer(v, rule);
    mpq_clear(v);
    return y;
}

START_TEST(fixed_point_follows_its_formulas_and_real_kernels_fit_their_intervals)
{
    uint64_t seed = 61;
    for (int round = 0; round < test_rounds(30000); round++) {
        refops_quant quant = random_quant(&seed, round % 2);
        const double x = (double)random_between(&seed, -30000, 30000);
        const struct fixed_scale scale = quant_fixed_scale(&quant, 0);
        const double m = (double)quant.src_scale * quant.filter_scale / quant.dst_scale;
        if (scale.multiplier < 1 << 30 || fabs(ldexp(m, 31 - scale.shift) - scale.multiplier) > 0.5)
            ck_abort_msg("round %d: the multiplier is not the nearest", round);

        const int left = scale.shift > 0 ? scale.shift : 0;
        const double once =
            rounded(x, scale.multiplier, scale.shift - 31, TIES_UP) + quant.dst_zero;
        const double high = rounded(x, scale.multiplier, left - 31, TIES_UP);
        const double twice = rounded(high, 1, scale.shift - left, TIES_AWAY) + quant.dst_zero;
        const double in_f32 =
            nearbyintf((float)x * (quant.src_scale * quant.filter_scale / quant.dst_scale) +
                       (float)quant.dst_zero);

        struct result results[5];
        for (quant.requant = 0; quant.requant <= REFOPS_REQUANT_FIXED_DOUBLE; quant.requant++)
            results[quant.requant] = requantised(quant, REFOPS_IDENTITY, TIES_TO_EVEN, x);
        const struct range tight = results[REFOPS_REQUANT_FLOAT].stored;
        if (results[REFOPS_REQUANT_FIXED_SINGLE].value != once ||
            results[REFOPS_REQUANT_FIXED_DOUBLE].value != twice || !range_accepts(tight, once) ||
            !range_accepts(tight, in_f32) || tight.hi - tight.lo > 1 ||
            !range_accepts(results[REFOPS_REQUANT_FIXED].stored, twice) ||
            !range_is_single(results[REFOPS_REQUANT_EXACT].stored))
            ck_abort_msg("round %d: x = %.0f, m = %a", round, x, m);
    }
}
END_TEST

START_TEST(sums_past_i32_are_faults)
{
    const refops_quant none = {0},
                       doubling = {.dst_scale = 0.5F, .requant = REFOPS_REQUANT_FIXED_DOUBLE};
    ck_assert(requantised(none, REFOPS_IDENTITY, TIES_TO_EVEN, INT32_MIN).fault == FAULT_NONE);
    ck_assert(requantised(none, REFOPS_IDENTITY, TIES_TO_EVEN, 0x1p31).fault == FAULT_SUM_OVERFLOW);
    ck_assert(requantised(doubling, REFOPS_IDENTITY, TIES_TO_EVEN, 0x1p29).fault ==
              FAULT_SHIFT_OVERFLOW);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_reference_is_the_real_value_rounded_once);
    tcase_add_test(tests, a_saturating_activation_keeps_its_side_of_a_tie);
    tcase_add_test(tests, fixed_point_follows_its_formulas_and_real_kernels_fit_their_intervals);
    tcase_add_test(tests, sums_past_i32_are_faults);
}
