/* Sums in i64, 4-bit weights and quantised functions, against GMP and by hand. */
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static void fill(const struct layer *layer, enum role role, uint64_t *seed, double lowest,
                 double highest)
{
    for (int64_t i = 0; i < layer_count(layer, role); i++)
        layer_put(layer, role, i, (double)random_between(seed, (int64_t)lowest, (int64_t)highest));
}

static void combine(void (*operation)(mpq_ptr, mpq_srcptr, mpq_srcptr), mpq_t x, double y)
{
    mpq_t other;
    mpq_init(other);
    mpq_set_d(other, y);
    operation(x, x, other);
    mpq_clear(other);
}

static double saturated(const struct dtype *type, double x)
{
    return fmin(fmax(x, type->lowest), type->highest);
}

/* A 1x1 convolution of one pixel, so that output o is the dot product of src and row o. */
START_TEST(sums_of_i16_and_of_nibbles_are_exact_and_scale_by_their_rules)
{
    enum { TERMS = 77, OUTPUTS = 9 };
    static const char *const FILTERS[] = {"i8", "i4", "u4", "i16"};
    static const char *const WAYS[] = {"", "dst_scale=7.7e7 requant=exact",
                                       "dst_scale=7.7e7 requant=fixed_single",
                                       "dst_scale=7.7e7 requant=fixed_double"};
    uint64_t seed = 70;
    mpq_t x;
    mpq_init(x);
    for (int round = 0; round < test_rounds(160); round++) {
        const int way = round / 4 % 4;
        struct layer layer;
        layer_open(
            &layer,
            "conv src=1x%dx1 filter=%dx%dx1 bias=%d dtype=i16 filter_dtype=%s bias_dtype=i64 %s",
            TERMS, OUTPUTS, TERMS, OUTPUTS, FILTERS[round % 4], WAYS[way]);
        const struct dtype *filter = layer.problem.conv.filter.type;
        fill(&layer, ROLE_SRC, &seed, INT16_MIN, INT16_MAX);
        fill(&layer, ROLE_FILTER, &seed, filter->lowest, filter->highest);
        fill(&layer, ROLE_BIAS, &seed, -0x1p41, 0x1p41);
        layer_compute(&layer);
        for (int o = 0; o < OUTPUTS; o++) {
            mpq_set_d(x, layer_get(&layer, ROLE_BIAS, o));
            for (int k = 0; k < TERMS; k++)
                combine(mpq_add, x,
                        layer_get(&layer, ROLE_SRC, k) *
                            layer_get(&layer, ROLE_FILTER, o * TERMS + k));
            if (way == 1)
                combine(mpq_div, x, 7.7e7F);
            if (way > 1) /* 2^41 / 7.7e7 = 28558.7 */
                combine(mpq_mul, x, 28559 * 0x1p-41);
            const double y = rational_round_to_integer(x, way > 1 ? TIES_UP : TIES_TO_EVEN);
            ck_assert_msg(layer_get(&layer, ROLE_DST, o) ==
                              (way ? saturated(dtype_of(REFOPS_I16), y) : y),
                          "%s", layer.text);
        }
        layer_close(&layer);
    }
    mpq_clear(x);
}
END_TEST

START_TEST(nibbles_lie_low_first_at_offsets_of_either_sign)
{
    const int8_t src[] = {1, 10, 100};
    const uint8_t bytes[] = {0xf2, 0x78}; /* 2, -1, -8 as i4; 2, 15, 8 as u4 */
    int32_t sum = 0;
    refops_tensor filter = {(void *)bytes, REFOPS_I4, 3, .shape = {1, 3, 1}};
    const refops_call call = {.src =
                                  &(refops_tensor){(void *)src, REFOPS_I8, 3, .shape = {1, 3, 1}},
                              .filter = &filter,
                              .dst = &(refops_tensor){&sum, REFOPS_I32, 3, .shape = {1, 1, 1}}};
    ck_assert(call_compute(&call, NULL) == REFOPS_OK && sum == 2 - 10 - 800);
    filter.dtype = REFOPS_U4;
    ck_assert(call_compute(&call, NULL) == REFOPS_OK && sum == 2 + 150 + 800);
    filter.data = (void *)(bytes + 1);
    filter.strides[1] = -1;
    ck_assert(call_compute(&call, NULL) == REFOPS_OK && sum == 8 + 150 + 200);
}
END_TEST

START_TEST(an_i64_sum_has_48_bits)
{
    struct layer layer;
    refops_error error;
    layer_open(&layer,
               "conv src=1x1x1 filter=1x1x1 bias=1 dtype=i16 filter_dtype=i8 bias_dtype=i64");
    layer_set(&layer, ROLE_SRC, "-1");
    layer_set(&layer, ROLE_FILTER, "1");
    layer_set(&layer, ROLE_BIAS, "0x1p47");
    layer_expect(&layer, ROLE_DST, "140737488355327");
    layer_set(&layer, ROLE_FILTER, "0");
    ck_assert(call_compute(layer.call, &error) == REFOPS_BAD_INPUT &&
              strstr(error.message, "48 bits"));
    layer_close(&layer);
}
END_TEST

static void apply_function(refops_fn fn, mpq_t a, const mpq_t b)
{
    if (fn == REFOPS_ADD || fn == REFOPS_ADD_RELU)
        mpq_add(a, a, b);
    if (fn == REFOPS_SUB)
        mpq_sub(a, a, b);
    if (fn == REFOPS_MUL || (fn == REFOPS_PRELU && mpq_sgn(a) < 0))
        mpq_mul(a, a, b);
    if ((fn == REFOPS_MAX && mpq_cmp(a, b) < 0) || (fn == REFOPS_MIN && mpq_cmp(a, b) > 0))
        mpq_set(a, b);
    if (fn == REFOPS_ADD_RELU && mpq_sgn(a) < 0)
        mpq_set_si(a, 0, 1);
}

/* Short scales make ties; long ones make near misses. */
static float random_scale(uint64_t *seed, bool is_short)
{
    return is_short ? (float)random_between(seed, 1, 12) / 16 : (float)(0.001 + random_unit(seed));
}

START_TEST(a_quantised_function_is_the_real_one_rounded_once)
{
    enum { COUNT = 64 };
    static const refops_fn FNS[] = {REFOPS_ADD, REFOPS_SUB,   REFOPS_MUL,     REFOPS_MAX,
                                    REFOPS_MIN, REFOPS_PRELU, REFOPS_ADD_RELU};
    static const refops_dtype TYPES[] = {REFOPS_I8, REFOPS_U8, REFOPS_I16};
    uint64_t seed = 71;
    mpq_t a, b;
    mpq_inits(a, b, NULL);
    for (int round = 0; round < test_rounds(840); round++) {
        const refops_fn fn = FNS[round % 7];
        const struct dtype *type = dtype_of(TYPES[round % 3]);
        refops_elemwise_quant quant = {random_scale(&seed, round % 2),
                                       random_scale(&seed, round % 2),
                                       random_scale(&seed, round % 2),
                                       100,
                                       90,
                                       80,
                                       .requant =
                                           round % 5 ? REFOPS_REQUANT_EXACT : REFOPS_REQUANT_FLOAT};
        quant.dst_scale *= fn == REFOPS_MUL ? (float)(type->highest + 1) / 8 : 1;
        const refops_options options = {.round = (refops_round)random_between(&seed, 0, 3)};
        struct layer layer;
        layer_open(&layer, "elemwise a=%d b=%d fn=%s dtype=%s", COUNT, COUNT, FUNCTIONS[fn].name,
                   type->name);
        fill(&layer, ROLE_A, &seed, type->lowest, type->highest);
        fill(&layer, ROLE_B, &seed, type->lowest, type->highest);
        refops_call call = *layer.call;
        call.quant = &quant;
        call.options = &options;
        ck_assert(call_compute(&call, NULL) == REFOPS_OK);
        for (int i = 0; i < COUNT; i++) {
            mpq_set_d(a, layer_get(&layer, ROLE_A, i) - quant.a_zero);
            mpq_set_d(b, layer_get(&layer, ROLE_B, i) - quant.b_zero);
            combine(mpq_mul, a, quant.a_scale);
            combine(mpq_mul, b, quant.b_scale);
            apply_function(fn, a, b);
            combine(mpq_div, a, quant.dst_scale);
            const double y = rational_round_to_integer(a, (enum rounding)options.round);
            if (layer_get(&layer, ROLE_DST, i) != saturated(type, y + quant.dst_zero))
                ck_abort_msg("round %d, element %d", round, i);
        }
        layer_close(&layer);
    }
    mpq_clears(a, b, NULL);
}
END_TEST

START_TEST(a_quantised_activation_by_hand)
{
    struct layer layer;
    layer_open(&layer, "elemwise a=4 fn=sigmoid dtype=i8");
    layer_set(&layer, ROLE_A, "3 19 -13 127");
    layer.resolved.quant = (refops_elemwise_quant){
        .a_scale = 0x1p-4F, .a_zero = 3, .dst_scale = 0x1p-8F, .dst_zero = -128};
    layer.resolved.call.quant = &layer.resolved.quant;
    /* 256 sigmoid(x) at 0, 1, -1 and 7.75 is 128, 187.15, 68.85 and 255.89. */
    layer_expect(&layer, ROLE_DST, "0 59 -59 127");
    layer_close(&layer);
}
END_TEST

START_TEST(a_stage_accepts_what_follows_from_each_accepted_value)
{
    const refops_fn fn = _i == REFOPS_DIV || _i == REFOPS_ROUND ? REFOPS_MUL : _i; /* floats only */
    const bool is_binary = fn_is_binary(fn);
    struct layer layer;
    layer_open(&layer, "elemwise a=1 %s fn=%s dtype=i8", is_binary ? "b=1" : "",
               FUNCTIONS[fn].name);
    struct elemwise stage = layer.problem.elemwise;
    stage.quant =
        (refops_elemwise_quant){.a_scale = 0.11F, .b_scale = 0.3F, .dst_scale = 0.01F, .a_zero = 4};
    const struct operand b = {.value = is_binary ? -3 : 0};
    for (int middle = -60; middle <= 60; middle += 7) {
        const struct range earlier = range_between(middle - 16, middle + 16);
        const struct range got =
            elemwise_after(&stage, (struct result){middle, earlier, earlier, FAULT_NONE}, b, NULL)
                .stored;
        struct range all = range_empty();
        for (int x = middle - 16; x <= middle + 16; x++)
            all = range_join(all, elemwise_after(&stage, result_single(x), b, NULL).stored);
        ck_assert_msg(got.lo == all.lo && got.hi == all.hi, "%s round %d", layer.text, middle);
    }
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, sums_of_i16_and_of_nibbles_are_exact_and_scale_by_their_rules);
    tcase_add_test(tests, nibbles_lie_low_first_at_offsets_of_either_sign);
    tcase_add_test(tests, an_i64_sum_has_48_bits);
    tcase_add_test(tests, a_quantised_function_is_the_real_one_rounded_once);
    tcase_add_test(tests, a_quantised_activation_by_hand);
    tcase_add_loop_test(tests, a_stage_accepts_what_follows_from_each_accepted_value, 0,
                        FUNCTION_COUNT);
}
