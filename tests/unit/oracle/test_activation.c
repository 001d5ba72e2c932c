/* Activations against MPFR, and the elementwise functions. */
#include "core/names.h"
#include "numeric/activation.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

static void compare(refops_fn act, double x, const struct format *format, enum rounding rule)
{
    const double got = round_to_format(activation_exact(act, x), format, rule);
    const double want = rational_activation(act, x, format, rule);
    if (!same_number(got, want))
        ck_abort_msg("%s(%a) in %s, rule %d: %a, not %a", FUNCTIONS[act].name, x, format->name,
                     rule, got, want);
}

START_TEST(every_16_bit_input_rounds_correctly)
{
    const struct dtype *type = dtype_of(_i % 2 ? REFOPS_BF16 : REFOPS_F16);
    const refops_fn act = REFOPS_SIGMOID + _i / 2;
    for (uint32_t pattern = 0; pattern < 65536; pattern += 100 / test_rounds(100)) {
        const uint16_t bits = pattern;
        const double x = dtype_load(type, &bits);
        if (!isfinite(x))
            continue;
        compare(act, x, type->format, TIES_TO_EVEN);
        if (pattern % 7 == 0)
            compare(act, x, type->format, 1 + pattern % 3);
    }
}
END_TEST

START_TEST(hard_and_random_f32_inputs_round_correctly)
{
    const refops_fn act = _i;
    /* sigmoid(x) = 1/2 + x/4 - x^3/48 lies a hair from a tie; hswish(x) = x/2 + x^2/6 likewise. */
    for (int k = -test_rounds(600); k <= test_rounds(600); k++) {
        compare(act, k * 0x1p-24, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, k * 0x1p-149, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, -3 + k * 0x1p-22, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, (float)(k * 0.2), &FORMAT_F32, TIES_TO_EVEN);
    }
    uint64_t seed = 3;
    for (int round = 0; round < test_rounds(8000); round++)
        compare(act, hostile_value(&seed, dtype_of(REFOPS_F32), round % 4 == 0), &FORMAT_F32,
                TIES_TO_EVEN);
}
END_TEST

START_TEST(special_arguments)
{
    static const char *const ROWS[][2] = {
        {"identity", "-inf inf nan -0"}, {"relu", "0 inf nan 0"}, {"relu nan=ignore", "0 inf 0 0"},
        {"sigmoid", "0 1 nan 0.5"},      {"tanh", "-1 1 nan -0"}, {"hswish", "nan inf nan -0"},
    };
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        struct layer layer;
        layer_open(&layer, "elemwise a=4 fn=%s", ROWS[i][0]);
        layer_set(&layer, ROLE_A, "-inf inf nan -0");
        layer_expect(&layer, ROLE_DST, ROWS[i][1]);
        layer_close(&layer);
    }
}
END_TEST

START_TEST(arithmetic_is_the_ieee_operation)
{
    uint64_t seed = 4;
    for (int round = 0; round < test_rounds(180); round++) {
        const refops_fn fn = REFOPS_ADD + round % 3;
        struct layer layer;
        layer_open(&layer, "elemwise a=3x1x7 b=5x1 fn=%s", FUNCTIONS[fn].name);
        layer_fill(&layer, &seed, round / 3 % HOSTILE_KINDS);
        layer_compute(&layer);
        for (int64_t i = 0; i < (int64_t)3 * 5 * 7; i++) {
            const float a = (float)layer_get(&layer, ROLE_A, i / 35 * 7 + i % 7);
            const float b = (float)layer_get(&layer, ROLE_B, i / 7 % 5);
            const float want = fn == REFOPS_ADD ? a + b : fn == REFOPS_SUB ? a - b : a * b;
            const struct range range = layer_range(&layer, i);
            if (!same_number(layer_get(&layer, ROLE_DST, i), want) || !range_is_single(range) ||
                !range_accepts(range, want))
                ck_abort_msg("%s of %a and %a", FUNCTIONS[fn].name, a, b);
        }
        layer_close(&layer);
    }
}
END_TEST

START_TEST(functions_of_two_by_hand)
{
    static const char *const ROWS[][4] = {
        {"add dtype=i8", "100 -100 3", "100 -100 -5", "127 -128 -2"},
        {"sub dtype=u8", "3 200 0", "5 100 0", "0 100 0"},
        {"mul dtype=i32", "2147483647 -2147483648 -7", "2147483647 3 6",
         "2147483647 -2147483648 -42"},
        {"max", "1 nan -inf", "2 5 -inf", "2 nan -inf"},
        {"min nan=ignore", "1 nan 7", "2 5 nan", "1 5 7"},
        {"add_relu", "1 -3 nan", "2 1 1", "3 0 nan"},
        /* 2049, 2051 and 65520 are ties in f16. */
        {"add dtype=f16", "2048 2048 65504", "1 3 16", "2048 2052 inf"},
        {"add dtype=f16 round=away", "2048 -2048 1", "1 -1 0x1p-24", "2050 -2050 1"},
        {"add dtype=f16 round=zero", "65504 1 -1", "100 -0x1p-24 0x1p-24",
         "65504 0x1.ffcp-1 -0x1.ffcp-1"},
        {"add_sigmoid", "3 inf -inf", "-3 1 1", "0.5 1 0"},
    };
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        struct layer layer;
        layer_open(&layer, "elemwise a=3 b=3 fn=%s", ROWS[i][0]);
        layer_set(&layer, ROLE_A, ROWS[i][1]);
        layer_set(&layer, ROLE_B, ROWS[i][2]);
        layer_expect(&layer, ROLE_DST, ROWS[i][3]);
        layer_close(&layer);
    }
}
END_TEST

START_TEST(allowances_are_absolute_and_no_wider)
{
    struct layer layer;
    layer_open(&layer, "elemwise a=2 fn=sigmoid");
    layer_set(&layer, ROLE_A, "0 inf");
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "0x1.00001p-1 0x1.000008p0"), REFOPS_OK);
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "0x1.000012p-1 1"), REFOPS_MISMATCH);
    layer_close(&layer);

    layer_open(&layer, "elemwise a=3 fn=hswish");
    layer_set(&layer, ROLE_A, "-inf 0x1p127 -4");
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "0 inf 0x1p-19"), REFOPS_OK);
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "nan 0x1p127 0x1p-18"), REFOPS_MISMATCH);
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_16_bit_input_rounds_correctly, 0, 6);
    tcase_add_loop_test(tests, hard_and_random_f32_inputs_round_correctly, REFOPS_SIGMOID,
                        REFOPS_HSWISH + 1);
    tcase_add_test(tests, special_arguments);
    tcase_add_test(tests, arithmetic_is_the_ieee_operation);
    tcase_add_test(tests, functions_of_two_by_hand);
    tcase_add_test(tests, allowances_are_absolute_and_no_wider);
}
