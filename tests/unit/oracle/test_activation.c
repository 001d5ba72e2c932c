/* Activations against MPFR, and the elementwise functions. */
#include "core/names.h"
#include "numeric/activation.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

/* With an alpha that is no short number, where it has one. */
static struct act act_numbered(int fn)
{
    return act_of(fn, 0.3F, &(struct numerics){.acc = &FORMAT_F32}, dtype_of(REFOPS_F32));
}

static void compare(struct act act, double x, const struct format *format, enum rounding rule)
{
    const double got = round_to_format(activation_exact(act, x), format, rule);
    const double want = rational_activation(act, x, format, rule);
    if (!same_number(got, want))
        ck_abort_msg("%s(%a) in %s, rule %d: %a, not %a", FUNCTIONS[act.fn].name, x, format->name,
                     rule, got, want);
}

START_TEST(short_floats_round_correctly)
{
    const struct act act = act_numbered(_i);
    for (int id = REFOPS_F32; id <= DTYPE_LAST; id++) {
        const struct dtype *type = dtype_of(id);
        const uint32_t patterns = type->storage == STORED_SHORT_FLOAT ? 1 << 8 * type->bytes : 0;
        for (uint32_t pattern = 0; pattern < patterns; pattern += 100 / test_rounds(100)) {
            uint16_t element = 0;
            dtype_store_bits(type, &element, pattern);
            const double x = dtype_load(type, &element);
            /* Far from 1 the functions are all but straight, and MPFR is slow. */
            if (!isfinite(x) || ((fabs(x) > 16 || fabs(x) < 0x1p-12) && pattern % 61 > 0))
                continue;
            compare(act, x, type->format, TIES_TO_EVEN);
            if (pattern % 7 == 0)
                compare(act, x, type->format, 1 + pattern % 3);
        }
    }
}
END_TEST

START_TEST(hard_and_random_f32_inputs_round_correctly)
{
    const struct act act = act_numbered(_i);
    /* sigmoid(x) = 1/2 + x/4 - x^3/48 lies a hair from a tie; hswish(x) = x/2 + x^2/6 likewise. */
    for (int k = -test_rounds(600); k <= test_rounds(600); k++) {
        compare(act, k * 0x1p-24, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, k * 0x1p-149, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, -3 + k * 0x1p-22, &FORMAT_F32, TIES_TO_EVEN);
        compare(act, (float)(k * 0.2), &FORMAT_F32, TIES_TO_EVEN);
    }
    uint64_t seed = 3;
    for (int round = 0; round < test_rounds(3000); round++)
        compare(act, hostile_value(&seed, dtype_of(REFOPS_F32), round % 4 == 0), &FORMAT_F32,
                TIES_TO_EVEN);
}
END_TEST

/* A row that forgot its minimum, or names a wrong one or a wrong limit, fails here. */
START_TEST(an_interval_holds_every_value_that_a_kernel_may_give)
{
    const struct act act = act_numbered(_i);
    const struct activation *f = &FUNCTIONS[act.fn].activation;
    const struct numerics numerics = {.acc = &FORMAT_F32};
    uint64_t seed = 5;
    for (int round = 0; round < test_rounds(400); round++) {
        const double lo = (float)(16 * random_unit(&seed) - 10);
        const double hi = (float)(lo + ldexp(random_unit(&seed), 4 - round % 12));
        const struct range range = activation_range(&numerics, act, range_between(lo, hi));
        double least = INFINITY;
        for (int step = 0; step <= 32; step++) {
            const double x = (float)(lo + (hi - lo) * step / 32), y = activation_exact(act, x);
            const double allowance = activation_allowance(&numerics, act, x);
            if (!range_accepts(range, y - allowance) || !range_accepts(range, y + allowance))
                ck_abort_msg("%s(%g) is outside the interval for [%g, %g]", FUNCTIONS[act.fn].name,
                             x, lo, hi);
            least = fmin(least, y);
        }
        if (range.lo < least - 1e-4 - (hi - lo) * (hi - lo) / 1024)
            ck_abort_msg("%s is too low on [%g, %g]", FUNCTIONS[act.fn].name, lo, hi);
    }
    const float far_below = (float)activation_exact(act, -0x1p100);
    const float far_above = (float)activation_exact(act, 0x1p100);
    ck_assert(isnan(f->at_minus_inf) || far_below == (float)activation_exact(act, -INFINITY) ||
              (far_below < -0x1p50 && f->at_minus_inf == -INFINITY));
    ck_assert(far_above == f->at_plus_inf || (far_above > 0x1p50 && f->at_plus_inf == INFINITY));
    /* Only one operation, whose result a double holds, can be demanded to the bit. */
    if (f->kernel_error == KERNEL_EXACT)
        ck_assert(lowest_bit(activation_exact(act, -0.7F) - 1) >= 0x1p-50);
}
END_TEST

START_TEST(special_arguments)
{
    static const char *const ROWS[][2] = {
        {"identity", "-inf inf nan -0"},   {"relu", "0 inf nan 0"},
        {"relu nan=ignore", "0 inf 0 0"},  {"silu", "0 inf nan -0"},
        {"gelu", "0 inf nan -0"},          {"mish", "0 inf nan -0"},
        {"elu alpha=2", "-2 inf nan -0"},  {"hardsigmoid nan=ignore", "0 1 0 0.5"},
        {"leaky_relu", "-inf inf nan -0"}, {"clamp clamp_min=-1 clamp_max=6", "-1 6 nan -0"},
        {"sigmoid", "0 1 nan 0.5"},        {"tanh", "-1 1 nan -0"},
        {"hswish", "nan inf nan -0"},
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
        {"prelu", "2 -2 -3", "5 0.25 -1", "2 -0.5 3"},
        {"div", "1 -1 0", "3 0 0", "0x1.555556p-2 -inf nan"},
        {"div dtype=f16 round=zero", "1 -2 3", "10 3 3", "0x1.998p-4 -0x1.554p-1 1"},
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

START_TEST(near_misses_fail_and_other_right_ways_pass)
{
    static const struct {
        const char *keys, *a, *b, *got;
        refops_status status;
    } ROWS[] = {
        /* gelu(2) = 1.9544997, and its tanh form gives 1.9545977. */
        {"gelu", "2", NULL, "0x1.f45a1ap0", REFOPS_OK},
        {"gelu", "2", NULL, "0x1.f46084p0", REFOPS_MISMATCH},
        {"gelu_tanh", "2", NULL, "0x1.f46084p0", REFOPS_OK},
        {"silu", "-inf", NULL, "nan", REFOPS_OK},
        {"softplus", "100", NULL, "inf", REFOPS_MISMATCH},
        /* -3 times 0.1 is -1228.8 / 4096, and times 0.1 in f16 it is -1228.5 / 4096. */
        {"leaky_relu alpha=0.1 dtype=f16", "-3", NULL, "-0x1.33p-2", REFOPS_OK},
        {"leaky_relu alpha=0.1 dtype=f16", "-3", NULL, "-0x1.338p-2", REFOPS_MISMATCH},
        /* -85 times the f32 0.1 is -8.50000013, and in f32 a tie that goes to -8. -86 makes none.
         */
        {"leaky_relu alpha=0.1 dtype=i8", "-85", NULL, "-9", REFOPS_OK},
        {"leaky_relu alpha=0.1 dtype=i8", "-85", NULL, "-8", REFOPS_OK},
        {"leaky_relu alpha=0.1 dtype=i8", "-86", NULL, "-8", REFOPS_MISMATCH},
        /* 5 / 3 is 0x1.aaaaaap0, and 5 times the f32 nearest to 1/3 is one ulp more. */
        {"div b=1", "5", "3", "0x1.aaaaacp0", REFOPS_OK},
        {"div b=1", "5", "3", "0x1.aaaaaep0", REFOPS_MISMATCH},
        {"div b=1", "5", "4", "0x1.400002p0", REFOPS_MISMATCH},
    };
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        struct layer layer;
        layer_open(&layer, "elemwise a=1 fn=%s", ROWS[i].keys);
        layer_set(&layer, ROLE_A, ROWS[i].a);
        if (ROWS[i].b)
            layer_set(&layer, ROLE_B, ROWS[i].b);
        ck_assert_msg(layer_verdict(&layer, ROLE_DST, ROWS[i].got) == ROWS[i].status, "row %zu", i);
        layer_close(&layer);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    for (int fn = 0; fn < FUNCTION_COUNT; fn++) {
        if (fn_is_binary(fn))
            continue;
        tcase_add_loop_test(tests, short_floats_round_correctly, fn, fn + 1);
        tcase_add_loop_test(tests, hard_and_random_f32_inputs_round_correctly, fn, fn + 1);
        tcase_add_loop_test(tests, an_interval_holds_every_value_that_a_kernel_may_give, fn,
                            fn + 1);
    }
    tcase_add_test(tests, near_misses_fail_and_other_right_ways_pass);
    tcase_add_test(tests, special_arguments);
    tcase_add_test(tests, arithmetic_is_the_ieee_operation);
    tcase_add_test(tests, functions_of_two_by_hand);
    tcase_add_test(tests, allowances_are_absolute_and_no_wider);
}
