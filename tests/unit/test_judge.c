/* Verdicts, both ways, on results that are worked out by hand or by kernels written here. */
#include "support/random.h"
#include "support/test.h"

#include "case/data.h"
#include "core/integer.h"
#include "refops.h"
#include "verdict/spread.h"
#include "verify/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static refops_verdict verdict;

static void expect_in_report(const char *words)
{
    ck_assert_msg(strstr(verdict.report, words), "wanted '%s' in:\n%s", words, verdict.report);
}

static refops_status verify_function(refops_fn fn, refops_nan nan, unsigned flags, float a,
                                     float got)
{
    const refops_call call = {
        .op = REFOPS_ELEMWISE,
        .elemwise = &(refops_elemwise_params){.fn = fn},
        .options = &(refops_options){.nan = nan},
        .a = &(refops_tensor){.data = &a, .rank = 1, .shape = {1}},
        .dst = &(refops_tensor){.data = &got, .rank = 1, .shape = {1}},
    };
    return refops_verify(&call, flags, &verdict, NULL);
}

START_TEST(zeros_nans_and_bits)
{
    static const struct {
        refops_fn fn;
        float a, got;
        refops_status by_interval, by_bits;
    } CASES[] = {
        {REFOPS_IDENTITY, 0, -0.0F, REFOPS_OK, REFOPS_MISMATCH},
        {REFOPS_IDENTITY, -0.0F, -0.0F, REFOPS_OK, REFOPS_OK},
        {REFOPS_IDENTITY, NAN, -NAN, REFOPS_OK, REFOPS_OK},
        {REFOPS_IDENTITY, NAN, INFINITY, REFOPS_MISMATCH, REFOPS_MISMATCH},
        {REFOPS_IDENTITY, INFINITY, NAN, REFOPS_MISMATCH, REFOPS_MISMATCH},
        {REFOPS_IDENTITY, -INFINITY, -INFINITY, REFOPS_OK, REFOPS_OK},
        {REFOPS_IDENTITY, 0x1p-149F, 0, REFOPS_MISMATCH, REFOPS_MISMATCH},
        {REFOPS_IDENTITY, 1, -1, REFOPS_MISMATCH, REFOPS_MISMATCH},
        {REFOPS_SIGMOID, 0, 0.5F + 0x1p-23F, REFOPS_OK, REFOPS_MISMATCH},
        {REFOPS_SIGMOID, 0, 0.5F + 0x1p-19F, REFOPS_MISMATCH, REFOPS_MISMATCH},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        for (unsigned bits = 0; bits <= REFOPS_VERIFY_BITS; bits++)
            ck_assert_msg(verify_function(CASES[i].fn, 0, bits, CASES[i].a, CASES[i].got) ==
                              (bits ? CASES[i].by_bits : CASES[i].by_interval),
                          "case %zu, bits %u", i, bits);
}
END_TEST

START_TEST(nothing_judged_is_no_pass)
{
    ck_assert_int_eq(verify_function(REFOPS_RELU, REFOPS_NAN_ANY, 0, NAN, 7), REFOPS_UNSUPPORTED);
    ck_assert_int_eq(verdict.unjudged, 1);
    expect_in_report("UNJUDGED");
    ck_assert_int_eq(verify_function(REFOPS_RELU, 0, 2, 1, 1), REFOPS_BAD_INPUT);
    ck_assert_int_eq(refops_verify(NULL, 0, NULL, NULL), REFOPS_BAD_INPUT);
}
END_TEST

START_TEST(the_worst_are_listed_by_logical_coordinate)
{
    /* Windows of one pixel, stored as h, w, c. */
    float src[24], got[24];
    for (int i = 0; i < 24; i++)
        src[i] = got[i] = (float)i;
    for (int i = 0; i < 10; i++)
        got[i] += 0.5F;
    got[(1 * 3 + 2) * 4 + 3] = 100;
    got[(1 * 3 + 0) * 4 + 1] = NAN;
    const refops_tensor image = {.data = src, .rank = 4, .layout = "nhwc", .shape = {1, 2, 3, 4}};
    refops_tensor result = image;
    result.data = got;
    const refops_call call = {.op = REFOPS_POOL,
                              .pool = &(refops_pool_params){.window = {1, 1}},
                              .src = &image,
                              .dst = &result};
    refops_error error;
    ck_assert_int_eq(refops_verify(&call, 0, &verdict, &error), REFOPS_MISMATCH);
    ck_assert_ptr_nonnull(strstr(error.message, "12 of 24 elements are wrong"));
    expect_in_report("    n,c,h,w  offset  got  expected  accepted\n"
                     "    0,1,1,0      13  nan        13  only 13\n"
                     "    0,3,1,2      23  100        23  only 23\n"
                     "    0,0,0,0       0  0.5         0  only 0\n"
                     "    0,0,0,1       4  4.5         4  only 4\n");
    expect_in_report("(the worst 8 of 12)");
    expect_in_report("case: pool src=1x2x3x4");
}
END_TEST

START_TEST(an_index_must_name_a_legal_maximum)
{
    float src[] = {7, 1, 7, 2}, dst = 7;
    int32_t index;
    refops_pool_params pool = {.window = {4}, .index = REFOPS_INDEX_IMAGE};
    const refops_call call = {
        .op = REFOPS_POOL,
        .pool = &pool,
        .src = &(refops_tensor){.data = src, .rank = 3, .shape = {1, 1, 4}},
        .dst = &(refops_tensor){.data = &dst},
        .index = &(refops_tensor){.data = &index, .dtype = REFOPS_I32},
    };
    for (index = -1; index <= 4; index++) {
        pool.ties = REFOPS_TIES_LAST;
        ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), index != 2);
        pool.ties = REFOPS_TIES_ANY;
        ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), index != 0 && index != 2);
        ck_assert_int_eq(refops_verify(&call, REFOPS_VERIFY_BITS, NULL, NULL), index != 0);
    }
}
END_TEST

static void load(struct case_data *data, const char *line)
{
    struct case_spec spec;
    refops_error error;
    ck_assert_msg(case_parse(&spec, line, NULL, &error) == REFOPS_OK &&
                      case_plan(data, &spec, &(struct case_setup){0}, &error) == REFOPS_OK &&
                      case_load(data, &error) == REFOPS_OK &&
                      case_allocate_outputs(data, &error) == REFOPS_OK,
                  "%s", error.message);
}

static void expect_same_counts(const struct output_verdict *a, const struct output_verdict *b)
{
    ck_assert_int_eq(a->wrong, b->wrong);
    ck_assert_int_eq(a->held_to_value, b->held_to_value);
    ck_assert_int_eq(a->held_to_interval, b->held_to_interval);
    ck_assert_int_eq(a->unjudged, b->unjudged);
    for (int i = 0; i < a->worst_count; i++)
        ck_assert_mem_eq(a->worst[i].at, b->worst[i].at, sizeof a->worst[i].at);
}

/* The sample goes through coordinates and the plain loops, and shares no short cut. */
START_TEST(the_dense_comparison_agrees_with_a_sample_of_everything)
{
    static const char *const LINES[] = {
        "conv src=1x2x9x9x4 filter=8x8x2x2 layout=nchw4c data=normal",
        "conv src=2x9x9x2 filter=5x2x2x2 layout=nhwc data=special pad=1 dtype=f16",
        "conv_backward_filter src=1x6x5x5 filter=2x16x3x3x3 data=uniform dtype=bf16",
        "conv src=1x2x12x12 filter=6x2x2x2 dtype=i8 dst_scale=512",
        "conv src=1x2x12x12 filter=6x2x2x2 dtype=u8",
        "pool src=1x5x12x12 window=2 stride=1 index=image data=ties ties=any dtype=u8",
        "pool src=1x5x12x12 window=2 stride=1 data=special nan=any",
    };
    uint64_t state = 1;
    struct case_data data;
    struct expected expected;
    load(&data, LINES[_i]);
    const struct problem *problem = &data.problem;
    const struct actual got = actual_of(problem);
    ck_assert_int_eq(expected_compute(&expected, problem, NULL, NULL), REFOPS_OK);
    for (int output = 0; output < MAX_OUTPUTS && output_view(problem, output); output++) {
        const struct view *view = &got.outputs[output];
        unsigned char *bytes = view->data;
        memcpy(bytes, expected.outputs[output].value.data, view_dense_bytes(view));
        for (int flip = 0; flip < 300; flip++)
            bytes[random_between(&state, 0, view_dense_bytes(view) - 1)] ^= 1 << flip % 8;
    }

    for (int bits = 0; bits <= 1; bits++) {
        const struct judge_options options = {.bits = bits, .brief = true};
        struct verdict whole, sampled;
        ck_assert_int_eq(judge(problem, &expected, &got, &options, &whole, NULL), REFOPS_OK);
        ck_assert_int_eq(judge_sample(problem, &got, 1 << 20, &options, NULL, &sampled, NULL),
                         REFOPS_OK);
        ck_assert_int_gt(whole.outputs[OUTPUT_MAIN].wrong, 50);
        for (int output = 0; output < MAX_OUTPUTS; output++)
            expect_same_counts(&whole.outputs[output], &sampled.outputs[output]);
    }
    expected_free(&expected);
    case_release(&data);
}
END_TEST

START_TEST(sampled_positions_are_distinct_and_spread)
{
    int odd = 0;
    for (int64_t i = 0; i < 1000; i++) {
        const int64_t position = spread_position(64000, 1000, i);
        ck_assert_int_eq(position / 64, i);
        ck_assert_int_eq(spread_position(1000, 1000, i), i);
        odd += position % 2 != 0;
    }
    ck_assert(odd > 430 && odd < 570);
}
END_TEST

/* A matrix product as a 1x1 convolution, by kernels of several habits. */
enum { DEPTH = 1024, PIXELS = 24, FILTERS = 24 };
enum habit { HONEST, TF32_OPERANDS, TRUNCATING_STORE, F16_SUM };

static float to_format(double x, const struct format *format, enum rounding rule)
{
    return (float)round_to_format(x, format, rule);
}

static refops_status verify_kernel(enum habit habit, refops_dtype dtype, int depth)
{
    static float src[DEPTH * PIXELS], filter[FILTERS * DEPTH], dst[FILTERS * PIXELS];
    const struct dtype *type = dtype_of(dtype);
    uint64_t state = 5;
    for (int i = 0; i < depth * PIXELS; i++) {
        src[i] = (float)(random_unit(&state) - 0.5);
        filter[i] = (float)(random_unit(&state) - 0.5);
    }
    const struct format *operands = habit == TF32_OPERANDS ? &FORMAT_TF32 : &FORMAT_F32;
    for (int64_t i = 0; i < (int64_t)FILTERS * PIXELS; i++) {
        float sum = 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += to_format(src[k * PIXELS + i % PIXELS], operands, TIES_TO_EVEN) *
                   to_format(filter[i / PIXELS * depth + k], operands, TIES_TO_EVEN);
            sum = habit == F16_SUM ? to_format(sum, &FORMAT_F16, TIES_TO_EVEN) : sum;
        }
        dtype_store(
            type, (char *)dst + i * type->bytes,
            to_format(sum, type->format, habit == TRUNCATING_STORE ? TOWARD_ZERO : TIES_TO_EVEN));
    }
    const refops_call call = {
        .src = &(refops_tensor){.data = src, .rank = 3, .shape = {1, depth, PIXELS}},
        .filter = &(refops_tensor){.data = filter, .rank = 3, .shape = {FILTERS, depth, 1}},
        .dst = &(refops_tensor){.data = dst, .dtype = dtype},
    };
    return refops_verify(&call, 0, &verdict, NULL);
}

START_TEST(a_failure_inside_the_proven_interval_says_so)
{
    ck_assert_int_eq(verify_kernel(HONEST, REFOPS_F32, DEPTH), REFOPS_OK);
    ck_assert_int_eq(verdict.warning, 0);
    ck_assert_int_eq(verdict.held_to_interval, (int64_t)FILTERS * PIXELS);
    ck_assert_int_eq(verify_kernel(HONEST, REFOPS_F16, DEPTH), REFOPS_OK);
    ck_assert_int_eq(verdict.warning, 0);

    ck_assert_int_eq(verify_kernel(TF32_OPERANDS, REFOPS_F32, DEPTH), REFOPS_MISMATCH);
    expect_in_report("the operands are rounded to 11 bits");
    expect_in_report("bound=proven");
    ck_assert_int_eq(verify_kernel(TRUNCATING_STORE, REFOPS_F16, DEPTH), REFOPS_MISMATCH);
    expect_in_report("inside the proven interval");
}
END_TEST

START_TEST(a_narrower_acc_is_suggested_only_if_it_passes)
{
    ck_assert_int_eq(verify_kernel(F16_SUM, REFOPS_F16, 32), REFOPS_MISMATCH);
    expect_in_report("acc=f16 would accept");
    ck_assert_int_eq(verify_kernel(F16_SUM, REFOPS_F32, 32), REFOPS_MISMATCH);
    expect_in_report("acc=f16 would accept");
    ck_assert_int_eq(verify_kernel(TF32_OPERANDS, REFOPS_F32, 32), REFOPS_MISMATCH);
    ck_assert_ptr_null(strstr(verdict.report, "would accept"));
    ck_assert_int_eq(verify_function(REFOPS_IDENTITY, 0, 0, 1, 2), REFOPS_MISMATCH);
    ck_assert_ptr_null(strstr(verdict.report, "would accept"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, zeros_nans_and_bits);
    tcase_add_test(tests, nothing_judged_is_no_pass);
    tcase_add_test(tests, the_worst_are_listed_by_logical_coordinate);
    tcase_add_test(tests, an_index_must_name_a_legal_maximum);
    tcase_add_loop_test(tests, the_dense_comparison_agrees_with_a_sample_of_everything, 0, 7);
    tcase_add_test(tests, sampled_positions_are_distinct_and_spread);
    if (has_time_for("a failure inside the interval"))
        tcase_add_test(tests, a_failure_inside_the_proven_interval_says_so);
    tcase_add_test(tests, a_narrower_acc_is_suggested_only_if_it_passes);
}
