/* Data built to defeat the fast path's error bounds. */
#include "core/access.h"
#include "core/integer.h"
#include "refops/ops.h"
#include "support/cases.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>

enum { CHANNELS = 96 /* one block of terms */, PIXELS = 24, FILTERS = 16 };

/* Makes every output of a 1x1 convolution the sum of terms[i] * weight, in that order. */
static void load_weighted_sums(struct case_data *data, const char *options, const double *terms,
                               double weight)
{
    char line[200];
    snprintf(line, sizeof line, "conv src=1x%dx%d filter=%dx%dx1 %s", CHANNELS, PIXELS, FILTERS,
             CHANNELS, options);
    load_case(data, line);
    const struct conv *conv = &data->problem.conv;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(&conv->src, at, terms[at[AXIS_C]]);
    while (shape_next(&conv->src.dims, at));
    do
        view_set(&conv->filter, at, weight);
    while (shape_next(&conv->filter.dims, at));
}

static void load_sums(struct case_data *data, const char *options, const double *terms)
{
    load_weighted_sums(data, options, terms, 1);
}

static void assert_same_bytes(const struct problem *problem)
{
    struct comparison comparison = {0};
    for (uint64_t seed = 0; seed < 3; seed++)
        ck_assert_msg(same_bytes(problem, seed, &comparison), "%s", comparison.failure);
}

/* A double loses each of the 93 small terms whole. It ends 88 * 2^-53 below the tie between 1 and
 * the next f32, and the true sum a little above. */
START_TEST(rounding_errors_that_all_point_one_way)
{
    double terms[CHANNELS] = {1, 0x1p-24, -44 * 0x1p-52};
    for (int i = 3; i < CHANNELS; i++)
        terms[i] = 0x1.ffp-54;
    struct case_data data;
    load_sums(&data, "", terms);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value == 1 + 0x1p-23);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* The same for an end of the interval: 1, then a term that puts S - E or S + E on a tie to within a
 * few of the terms that follow, which a double loses. Under acc=bf16, E exceeds S, so the
 * error in M counts too. */
START_TEST(an_end_beside_a_tie)
{
    const double n = CHANNELS, sign = _i & 1 ? 1 : -1, eps = _i & 2 ? 0x1p-7 : 0x1p-23;
    const double part = (1 + 0x1p-20) * (n + 1) * eps * (1 + n * eps); /* E / M */
    const double tie = sign * part > 1 ? 2.5 + 0x1p-23 : 1 + 0x1p-3 + 0x1p-24;
    const double total = tie / fabs(1 + sign * part) - (_i >> 2) * 20 * 0x1p-53;
    double terms[CHANNELS] = {0};
    terms[0] = nextafterf((float)total, 0);
    terms[1] = nextafterf((float)(total - terms[0]), 0);
    terms[2] = (float)(total - terms[0] - terms[1]);
    for (int i = 3; i < CHANNELS; i++)
        terms[i] = 0x1.ffp-54;
    struct case_data data;
    load_sums(&data, _i & 2 ? "acc=bf16" : "", terms);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* With q = 1, M = 2^24 - 1 collapses, and 2^24 does not. */
START_TEST(the_brink_of_collapse)
{
    const double terms[CHANNELS] = {0x1p23, -5, 0x1p23 - 3, 2 + _i};
    struct case_data data;
    load_sums(&data, "", terms);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    const struct range range = problem_element(&data.problem, ROLE_DST, at, NULL).stored;
    ck_assert_int_eq(range_is_single(range), _i == 0);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* In a double the small terms vanish, and what is left looks as if it collapsed. */
START_TEST(terms_that_a_double_does_not_see)
{
    const double terms[CHANNELS] = {3, 0x1p-80, -3, _i ? -0x1p-80 : 0, 1};
    struct case_data data;
    load_sums(&data, "dst_dtype=bf16 round=zero", terms);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

struct known_sum {
    double terms[CHANNELS], weight, value;
};

static void assert_sum(const struct known_sum *sum)
{
    struct case_data data;
    load_weighted_sums(&data, "", sum->terms, sum->weight);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value == sum->value);
    assert_same_bytes(&data.problem);
    case_release(&data);
}

/* Each is exact in double, but in f32 a partial sum would round, overflow or underflow. */
static const struct known_sum NOT_IN_F32[] = {
    {{0x1p24, 1, -1}, 1, 0x1p24},
    {{0x1p127, 0x1p127, -0x1p127}, 1, 0x1p127},
    {{0x1p-100, 0x1p-100}, 0x1p-50, 0x1p-149},
};

START_TEST(sums_that_f32_would_not_hold)
{
    assert_sum(&NOT_IN_F32[_i]);
}
END_TEST

/* At 24 bits the first would be a tie between subnormals, and the second finite. In the third only
 * the interval overflows. */
static const struct known_sum FAR_OUT[] = {
    {{0x1p-40, 0x1p-70, 0x1p-120}, 0x1p-110, 0x1p-149},
    {{0x1p127, 0x1.8p127, 1}, 1, INFINITY},
    {{0x1.fffffcp127, 0x1p80, 1}, 1, 0x1.fffffcp127},
};

START_TEST(inexact_sums_at_the_ends_of_f32)
{
    assert_sum(&FAR_OUT[_i]);
}
END_TEST

/* sigmoid(0) / dst_scale = 2^53 / 11599063, which is 776545420.5 + 1 / 23198126. In a double it is
 * the tie, which would go to the even neighbour below. */
START_TEST(a_quotient_that_rounds_onto_a_tie)
{
    struct case_data data;
    load_case(&data, "conv src=1x1x24 filter=2x1x1 dtype=i8 dst_dtype=i32 act=sigmoid "
                     "requant=exact dst_scale=6.438773403338871e-10");
    const struct view *src = &data.problem.conv.src;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(src, at, 0);
    while (shape_next(&src->dims, at));
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value == 776545421);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* Pixels as they leave a ReLU, which tie at zero, under gradients that use all their bits. */
START_TEST(tied_maxima_with_inexact_gradients)
{
    static const char *const OPTIONS[] = {"", "dtype=f16", "acc=bf16", "ftz=1 dtype=bf16"};
    char line[200];
    snprintf(line, sizeof line,
             "pool_backward src=1x2x9x21 window=3 stride=1 pad=1 ties=any data=normal %s",
             OPTIONS[_i]);
    struct case_data data;
    load_case(&data, line);
    const struct view *src = &data.problem.pool.src;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(src, at, fmax(floor(view_get(src, at)), 0));
    while (shape_next(&src->dims, at));
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* Four tied windows hold the middle pixel. Its greatest total plus E is within a few of a double's
 * steps of a tie. */
START_TEST(optional_gradients_beside_a_tie)
{
    const double part = (1 + 0x1p-20) * 5 * 0x1p-23 * (1 + 4 * 0x1p-23); /* E / M */
    const double total = (1 + 0x1p-3 + 0x1p-24) / (1 + part) + (_i - 4) * 0x1p-52;
    double gradients[] = {nextafterf((float)total, 0), 0, 0x1.ffp-54, 0x1.ffp-54};
    gradients[1] = total - gradients[0];
    gradients[2] += gradients[1] - (float)gradients[1];
    struct case_data data;
    load_case(&data, "pool_backward src=1x1x7 window=4 stride=1 ties=any");
    for (int64_t w = 0; w < 7; w++)
        view_set(&data.problem.pool.src, (int64_t[]){0, 0, 0, 0, w}, 0);
    for (int64_t w = 0; w < 4; w++)
        view_set(&data.problem.pool.dst_grad, (int64_t[]){0, 0, 0, 0, w}, (float)gradients[w]);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* An end that is just the least normal may still be flushed. These lie on it and to either side. */
START_TEST(ends_beside_the_least_normal)
{
    struct case_data data;
    load_case(&data, _i ? "elemwise a=18 b=18 fn=add ftz=1 acc=f16"
                        : "elemwise a=18 b=18 fn=add ftz=1 operands=bf16");
    const double least_normal = (_i ? FORMAT_F16 : FORMAT_F32).least_normal;
    for (int64_t i = 0; i < 18; i++) {
        const int64_t steps = i / 2 - 4;
        view_set(&data.problem.elemwise.a, &i,
                 (i % 2 ? -1 : 1) * least_normal * (1 + (double)steps * 0x1p-12));
        view_set(&data.problem.elemwise.b, &i, 0);
    }
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

START_TEST(elemwise_in_place)
{
    enum { COUNT = 3000 };
    static float x[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = i % 97 == 0 ? -INFINITY : (float)(i - 1500) / 300;
    refops_tensor in = {.data = x, .rank = 1, .shape = {COUNT}}, out = in;
    out.data = expected;
    const refops_options plain = {.plain = 1};
    ck_assert_int_eq(refops_elemwise(REFOPS_TANH, &in, NULL, &out, &plain, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_elemwise(REFOPS_TANH, &in, NULL, &in, NULL, NULL), REFOPS_OK);
    ck_assert_mem_eq(x, expected, sizeof x);
}
END_TEST

/* A subnormal f16 pixel times 2^e aligns the terms to 2^(e - 14), from below M to far above it. */
START_TEST(a_subnormal_factor_that_widens_the_interval)
{
    const double terms[CHANNELS] = {0x1p-24, _i & 1 ? 0x1.08p-14 : 0x1p-14, _i & 2 ? 1 : 0};
    struct case_data data;
    load_weighted_sums(&data, "dtype=f16 dst_dtype=f32", terms, 0x1.02p-14);
    for (int64_t filter = 0; filter < FILTERS; filter++)
        view_set(&data.problem.conv.filter, (int64_t[REFOPS_MAX_RANK]){filter},
                 ldexp(1, (int)filter * (1 + _i / 4) - 15));
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* The vectors leave such a total in doubt, though its scaled size is ordinary. */
START_TEST(a_sum_that_overflows_before_it_is_scaled)
{
    const double terms[CHANNELS] = {0x1p127, 0x1p127, 1};
    struct case_data data;
    load_sums(&data,
              _i ? "filter_dtype=i8 filter_scale=0.09375"
                 : "filter_dtype=i8 filter_scale=0.0009765625",
              terms);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value == (_i ? 0x3p123 : 0x1p118));
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* In a double, 2^40 + 2^-20 - 2^40 is 0. So is (2^30 + 2^-16) (1 - 2^-46) - 2^30. */
START_TEST(a_scaled_total_of_zero_that_is_not_exact)
{
    static const double TERMS[][CHANNELS] = {{0x1p40, 0x1p-20, -0x1p40}, {0x1p30, 0x1p-16}};
    static const double VALUES[] = {0x1p-20, -0x1p-62};
    struct case_data data;
    load_sums(&data,
              "filter_dtype=i8 src_scale=1.00000012 filter_scale=0.99999988 bias=auto "
              "bias_dtype=f32",
              TERMS[_i]);
    for (int64_t channel = 0; channel < FILTERS; channel++)
        view_set(&data.problem.conv.bias, &channel, _i ? -0x1p30 : 0);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value == VALUES[_i]);
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* One fine pixel sets the unit of the planes, in which the sum is just below a power of two. */
START_TEST(pairs_that_fill_an_int32)
{
    double terms[CHANNELS] = {0x1p-9};
    for (int i = 1; i < CHANNELS; i++)
        terms[i] = ldexp(7, _i);
    struct case_data data;
    load_weighted_sums(&data, "dtype=f8e4m3 dst_dtype=f32", terms, 3);
    const int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert(problem_element(&data.problem, ROLE_DST, at, NULL).value ==
              (float)(3 * (0x1p-9 + ldexp(95 * 7, _i))));
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

/* The same over the pixels of several blocks, the last of which ends inside a vector. */
START_TEST(a_filter_gradient_that_fills_an_int32)
{
    struct case_data data;
    load_case(&data, "conv_backward_filter src=1x3x1101 filter=17x3x1 dtype=f8e4m3 "
                     "filter_dtype=f32 dst_dtype=f8e4m3");
    const struct conv *conv = &data.problem.conv;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(&conv->src, at, at[AXIS_W] % 100 == 0 ? 0x1p-9 : -ldexp(7, _i));
    while (shape_next(&conv->src.dims, at));
    do
        view_set(&conv->dst_grad, at, 3);
    while (shape_next(&conv->dst_grad.dims, at));
    ck_assert(problem_element(&data.problem, ROLE_FILTER_GRAD, at, NULL).value ==
              (float)(3 * (12 * 0x1p-9 - ldexp(1089 * 7, _i))));
    assert_same_bytes(&data.problem);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_filter_gradient_that_fills_an_int32, 0, 5);
    tcase_add_loop_test(tests, a_scaled_total_of_zero_that_is_not_exact, 0, 2);
    tcase_add_loop_test(tests, pairs_that_fill_an_int32, 0, 5);
    tcase_add_loop_test(tests, a_sum_that_overflows_before_it_is_scaled, 0, 2);
    tcase_add_loop_test(tests, a_subnormal_factor_that_widens_the_interval, 0, 8);
    tcase_add_test(tests, rounding_errors_that_all_point_one_way);
    if (has_time_for("ends beside ties"))
        tcase_add_loop_test(tests, an_end_beside_a_tie, 0, 32);
    tcase_add_loop_test(tests, the_brink_of_collapse, 0, 2);
    tcase_add_loop_test(tests, terms_that_a_double_does_not_see, 0, 2);
    tcase_add_test(tests, a_quotient_that_rounds_onto_a_tie);
    tcase_add_loop_test(tests, tied_maxima_with_inexact_gradients, 0, 4);
    tcase_add_loop_test(tests, optional_gradients_beside_a_tie, 0, 8);
    tcase_add_loop_test(tests, ends_beside_the_least_normal, 0, 2);
    tcase_add_test(tests, elemwise_in_place);
    tcase_add_loop_test(tests, sums_that_f32_would_not_hold, 0, COUNT_OF(NOT_IN_F32));
    tcase_add_loop_test(tests, inexact_sums_at_the_ends_of_f32, 0, COUNT_OF(FAR_OUT));
}
