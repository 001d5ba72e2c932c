/* Blocked layouts whose last block is padded. Generated values do not depend on the layout, so each
 * tensor must be that of the plain case, packed as this file does by the layout's definition. */
#include "accepts/accepts.h"
#include "case/format.h"
#include "core/access.h"
#include "refops.h"
#include "support/cases.h"
#include "support/same_bytes.h"
#include "support/test.h"
#include "verify/expected.h"
#include "verify/judge.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CONV "src=2x3x5x6 filter=10x3x2x3 pad=1"
#define CONV_8C "src=2x1x5x6x8 layout=nchw8c filter=2x1x2x3x8x8 filter_layout=oihw8i8o pad=1"
#define SIZES " channels=3 out_channels=10"
#define POOL "src=2x11x5x6"
#define POOL_4C "src=2x3x5x6x4 layout=nchw4c channels=11"

static const struct {
    const char *op, *plain, *blocked, *rest;
} CASES[] = {
    {"conv", CONV, CONV_8C SIZES, "bias=auto residual=auto act=sigmoid data=normal"},
    {"conv", CONV, CONV_8C SIZES, "dtype=u8 filter_dtype=i8 src_zero=7 dst_zero=9 dst_scale=300"},
    {"conv", CONV, CONV " dst_layout=nchw16c", "dtype=f16 data=subnormal"},
    {"conv", CONV, "src=2x3x5x6 filter=1x1x2x3x4x16x4 filter_layout=oihw4i16o4i pad=1" SIZES, ""},
    {"conv", "src=1x4x5 filter=4x4x2",
     "src=1x4x5 filter=1x1x2x4x4x4 filter_layout=oiw4i4o4i channels=4", "data=wide"},
    {"conv", "src=1x20x5x5 filter=20x1x3x3",
     "src=1x3x5x5x8 layout=nchw8c channels=20 filter=3x1x1x3x3x8 filter_layout=goihw8g",
     "groups=20 bias=auto dtype=bf16"},
    {"conv", "src=1x4x5x5 filter=8x1x3x3", "src=1x4x5x5 filter=1x2x1x3x3x8 filter_layout=goihw8g",
     "groups=4"},
    {"conv", "src=1x9x4x4 filter=15x3x2x2",
     "src=1x3x4x4x4 layout=nchw4c filter=3x2x1x2x2x4x4 filter_layout=goihw4i4o channels=9 "
     "out_channels=15",
     "groups=3 data=normal"},
    {"conv", "src=1x6x4x4 filter=3x2x2x2",
     "src=1x6x4x4 filter=3x1x2x2x2x4 filter_layout=goihw4o out_channels=3", "groups=3"},
    {"conv_backward_data", CONV, CONV_8C SIZES, "bias=auto"},
    {"conv_backward_filter", CONV, CONV_8C SIZES, "data=normal"},
    {"conv_backward_filter", "src=2x9x4x4 filter=15x3x2x2",
     "src=2x9x4x4 filter=2x2x1x2x2x2x4x4 filter_layout=goihw2g4i4o channels=9 out_channels=15",
     "groups=3"},
    {"conv_transpose", "src=2x3x4x4 filter=3x10x2x2",
     "src=2x1x4x4x8 layout=nchw8c filter=1x2x2x2x8x8 filter_layout=iohw8i8o" SIZES,
     "stride=2 bias=auto act=sigmoid"},
    {"convpool", CONV, CONV_8C SIZES, "pool_window=2 act=tanh"},
    {"pool", POOL, POOL_4C, "window=2 stride=1 index=image data=ties ties=any"},
    {"pool", POOL, "src=3x5x6x2x4 layout=chwn4c channels=11", "window=3 mode=avg pad=1 dtype=i8"},
    {"pool", "src=1x1x3x3x3", "src=1x1x3x3x3x16 layout=ncdhw16c channels=1", "window=2"},
    {"pool_backward", POOL, POOL_4C, "window=2 stride=1 data=ties ties=any"},
    {"pool_backward", POOL, POOL_4C, "window=2 index=window saved_index=auto"},
    {"adaptive_pool", POOL, POOL_4C, "out=3 mode=avg"},
    {"adaptive_pool_backward", POOL, POOL_4C, "out=3 mode=avg"},
    {"conv", CONV " then div b=10x1x1", CONV_8C SIZES " then div b=2x1x1x8",
     "then softplus then pool window=2 then reduce fn=mean axes=2,3"},
    {"pool", POOL " window=2", POOL_4C " window=2", "then add b=0.5 then adaptive_pool out=1"},
};

static void load_twin(struct case_data *data, int row, bool blocked)
{
    char line[512];
    snprintf(line, sizeof line, "%s %s %s", CASES[row].op,
             blocked ? CASES[row].blocked : CASES[row].plain, CASES[row].rest);
    load_case(data, line);
}

/* The stored element holds the plain tensor's, or 0 if a coordinate is past its end. */
static double packed(const struct view *plain, const struct view *blocked, int64_t groups,
                     const int64_t *index)
{
    int64_t of['z' + 1] = {0};
    for (int axis = 0; axis < blocked->stored.rank; axis++) {
        const int letter = (unsigned char)blocked->layout.letter[axis];
        of[letter] = of[letter] * blocked->stored.size[axis] + index[axis];
    }
    const int64_t per_group =
        plain->dims.size[0] / (layout_has_groups(&blocked->layout) ? groups : 1);
    const int64_t at[] = {of['n'] + of['g'] * per_group + of['o'], of['c'] + of['i'], of['d'],
                          of['h'], of['w']};
    const bool is_inside = of['g'] < groups && of['o'] < per_group && at[1] < plain->dims.size[1];
    return is_inside ? view_get(plain, at) : 0;
}

static void expect_packed(const struct view *plain, const struct view *blocked, int64_t groups)
{
    int64_t index[REFOPS_MAX_RANK] = {0};
    const char *element = blocked->data;
    do {
        const double got = dtype_load(blocked->type, element);
        const double wanted = packed(plain, blocked, groups, index);
        if (got != wanted && !(isnan(got) && isnan(wanted)))
            ck_abort_msg("%s holds %g for %g", role_name(blocked->role), got, wanted);
        element += blocked->type->bytes;
    } while (shape_next(&blocked->stored, index));
}

START_TEST(tensors_are_the_plain_ones_packed_with_zeros)
{
    struct case_data plain, blocked;
    struct expected of_plain, of_blocked;
    load_twin(&plain, _i, false);
    load_twin(&blocked, _i, true);
    ck_assert(problem_is_padded(&blocked.problem));
    const int64_t groups = problem_geometry(&plain.problem).groups;
    for (enum role role = 0; role < ROLE_STAGE_B; role++) {
        const struct view *view = problem_view(&blocked.problem, role);
        if (view && view->data && view->layout.rank)
            expect_packed(problem_view(&plain.problem, role), view, groups);
    }
    ck_assert_int_eq(expected_compute(&of_plain, &plain.problem, NULL, NULL), REFOPS_OK);
    ck_assert_int_eq(expected_compute(&of_blocked, &blocked.problem, NULL, NULL), REFOPS_OK);
    for (int i = 0; i < MAX_OUTPUTS && output_view(&plain.problem, i); i++) {
        expect_packed(&of_plain.outputs[i].value, &of_blocked.outputs[i].value, groups);
        expect_packed(&of_plain.outputs[i].lo, &of_blocked.outputs[i].lo, groups);
        expect_packed(&of_plain.outputs[i].hi, &of_blocked.outputs[i].hi, groups);
    }
    struct comparison comparison = {0};
    for (uint64_t seed = 0; seed < 4; seed++)
        ck_assert_msg(same_bytes(&blocked.problem, seed, &comparison), "%s", comparison.failure);
    expected_free(&of_plain);
    expected_free(&of_blocked);
    case_release(&plain);
    case_release(&blocked);
}
END_TEST

static struct verdict judged(const struct problem *problem, const struct expected *expected,
                             const struct view *result, int64_t sample)
{
    const struct actual got = {{*result}};
    struct verdict verdict;
    ck_assert_int_eq(sample ? verdict_sample(problem, &got, sample, false, NULL, &verdict, NULL)
                            : verdict_reach(problem, expected, &got, false, &verdict, NULL),
                     REFOPS_OK);
    return verdict;
}

/* 10 channels of 2x6x6 pixels, in 16 lanes. */
START_TEST(every_stored_element_is_judged_and_padding_is_counted_apart)
{
    struct case_data data;
    struct expected expected;
    load_case(&data, "conv " CONV_8C SIZES);
    ck_assert_int_eq(expected_compute(&expected, &data.problem, NULL, NULL), REFOPS_OK);
    float result[2 * 16 * 36];
    memcpy(result, expected.outputs[0].value.data, sizeof result);
    const struct view view = view_dense_like(&expected.outputs[0].value, result);
    const int64_t sample = _i ? 720 : 0;
    for (size_t i = 0; i < sizeof result / sizeof *result; i += _i ? 53 : 1) {
        const bool is_padding = i / 8 / 36 % 2 == 1 && i % 8 >= 2;
        const float right = result[i];
        result[i] = i % 2 ? NAN : right + 1;
        const struct verdict verdict = judged(&data.problem, &expected, &view, sample);
        ck_assert_int_eq(verdict.status, REFOPS_MISMATCH);
        ck_assert_int_eq(verdict.outputs[0].dirty.count, is_padding);
        ck_assert_int_eq(verdict.outputs[0].wrong, !is_padding);
        ck_assert_int_eq(verdict.outputs[0].held_to_value, 720);
        result[i] = is_padding ? -0.0F : right;
    }
    ck_assert_int_eq(judged(&data.problem, &expected, &view, sample).status, REFOPS_OK);
    expected_free(&expected);
    case_release(&data);
}
END_TEST

/* One channel to one, in a block of two: the second lane's weight is padding. */
START_TEST(padding_may_be_nan_only_after_an_input_that_is_not_finite)
{
    float x[] = {INFINITY, 3}, w[] = {2, 0}, y[] = {INFINITY, NAN, 6, 0}, lo[4], hi[4];
    const refops_tensor src = {.data = x, .rank = 3, .shape = {1, 1, 2}};
    const refops_tensor filter = {.data = w, .rank = 4, .layout = "oiw2o", .shape = {1, 1, 1, 2}};
    refops_tensor dst = {.data = y, .rank = 4, .layout = "ncw2c", .shape = {1, 1, 2, 2}};
    refops_tensor ends[] = {dst, dst};
    ends[0].data = lo;
    ends[1].data = hi;
    const refops_call call = {.conv = &(refops_conv_params){.out_channels = 1},
                              .src = &src,
                              .filter = &filter,
                              .dst = &dst};
    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_interval(&call, NULL, &ends[0], &ends[1], NULL), REFOPS_OK);
    ck_assert(range_accepts(range_decode(lo[1], hi[1]), NAN));
    y[3] = 1;
    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_MISMATCH);
    x[0] = 1, y[0] = 2, y[3] = 0;
    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_MISMATCH);
}
END_TEST

START_TEST(a_caller_gives_zeros_and_gets_zeros)
{
    float x[2][4] = {{1, 2, 3, 0}, {4, -5, 6, 0}}, y[4] = {9, 9, 9, 9};
    const refops_tensor src = {.data = x, .rank = 4, .layout = "ncw4c", .shape = {1, 1, 2, 4}};
    const refops_tensor dst = {.data = y, .rank = 4, .layout = "ncw4c", .shape = {1, 1, 1, 4}};
    refops_pool_params pool = {.window = {2}, .channels = 3};
    const refops_call sigmoid = {.op = REFOPS_ELEMWISE,
                                 .elemwise = &(refops_elemwise_params){.fn = REFOPS_SIGMOID}};
    refops_call call = {.op = REFOPS_POOL, .pool = &pool, .src = &src, .dst = &dst};
    refops_error error;
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_OK);
    ck_assert(y[0] == 4 && y[1] == 2 && y[2] == 6 && y[3] == 0);

    call.then = &sigmoid;
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_OK);
    ck_assert(y[0] > 0.98F && y[3] == 0);
    y[3] = 0.5F;
    refops_verdict verdict;
    ck_assert_int_eq(refops_verify(&call, 0, &verdict, NULL), REFOPS_MISMATCH);
    ck_assert_int_eq(verdict.wrong, 1);
    ck_assert_ptr_nonnull(strstr(verdict.report, "the stored element 0,0,0,3 is 0.5"));

    x[1][3] = 7;
    ck_assert_int_eq(refops_verify(&call, 0, NULL, &error), REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "the stored element 0,0,1,3 is 7"));
    pool.channels = -1;
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_BAD_INPUT);
}
END_TEST

static const char *const REFUSALS[][2] = {
    {"pool src=1x2x4x4x8 layout=nchw8c channels=8 window=2", "holds 9 to 16"},
    {"pool src=1x2x4x4x8 layout=nchw8c channels=17 window=2", "holds 9 to 16"},
    {"pool src=1x5x4x4 channels=3 window=2", "holds 5"},
    {"conv src=1x1x4x4x8 layout=nchw8c filter=4x3x1x1", "give channels="},
    {"conv src=1x1x4x4x8 layout=nchw8c filter=4x2x1x1 channels=5 groups=2", "no multiple of 2"},
    {"conv " CONV_8C " channels=3 out_channels=8", "out_channels"},
    {"pool src=3x4x4x4 dst_layout=nchw2n window=2", "needs n to be a multiple of 2"},
};

START_TEST(sizes_that_do_not_fit_are_refused)
{
    struct case_spec spec;
    struct case_data data;
    refops_error error;
    parse_case(&spec, REFUSALS[_i][0]);
    ck_assert_int_eq(case_plan(&data, &spec, NULL, &error), REFOPS_BAD_INPUT);
    ck_assert_msg(strstr(error.message, REFUSALS[_i][1]), "%s", error.message);
    case_release(&data);
}
END_TEST

static bool takes(const char *patterns, const struct problem *problem)
{
    struct accepts *accepts;
    ck_assert_int_eq(
        accepts_parse(&accepts, &(struct accepts_texts){.backend_accepts = patterns}, NULL),
        REFOPS_OK);
    const bool taken = accepts_match(accepts, problem, NULL);
    accepts_free(accepts);
    return taken;
}

START_TEST(only_a_pattern_that_names_them_gets_padded_blocks)
{
    static const char *const LINES[] = {"conv " CONV " dst_layout=nchw4c", "conv " CONV_8C SIZES,
                                        "conv " CONV_8C " channels=8 out_channels=16"};
    const bool is_whole = _i == 2;
    struct case_data data;
    struct case_spec resolved;
    load_case(&data, LINES[_i]);
    ck_assert(takes(NULL, &data.problem) == is_whole);
    ck_assert(takes("conv * channels=* out_channels=*", &data.problem) == is_whole);
    ck_assert(takes("conv * padded_blocks=0", &data.problem) == is_whole);
    ck_assert(takes("conv * padded_blocks=1", &data.problem) != is_whole);
    ck_assert(takes("conv * padded_blocks=*", &data.problem));
    case_resolved(&data, true, &resolved);
    ck_assert((case_format(&resolved) == 1) == is_whole);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    if (has_time_for("every padded layout"))
        tcase_add_loop_test(tests, tensors_are_the_plain_ones_packed_with_zeros, 0,
                            sizeof CASES / sizeof *CASES);
    tcase_add_loop_test(tests, every_stored_element_is_judged_and_padding_is_counted_apart, 0, 2);
    tcase_add_test(tests, padding_may_be_nan_only_after_an_input_that_is_not_finite);
    tcase_add_test(tests, a_caller_gives_zeros_and_gets_zeros);
    tcase_add_loop_test(tests, sizes_that_do_not_fit_are_refused, 0,
                        sizeof REFUSALS / sizeof *REFUSALS);
    tcase_add_loop_test(tests, only_a_pattern_that_names_them_gets_padded_blocks, 0, 3);
}
