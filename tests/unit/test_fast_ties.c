/* Narrow results whose sums lie near a tie get the plain loops' intervals, verdict and counts. */
#include "core/integer.h"
#include "numeric/interval.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/same_verdict.h"
#include "support/test.h"
#include "verify/tiles.h"

#include <stdio.h>

static const char *const OUTPUTS[] = {
    "dst_dtype=f16",
    "dst_dtype=bf16",
    "dst_dtype=f16 act=relu",
    "dst_dtype=bf16 depth=1",
    "dst_dtype=f16 operands=tf32",
    "dst_dtype=bf16 acc=f16",
    "dst_dtype=f16 acc_bits=16",
    "dst_dtype=f16 filter_dtype=i8",
    "dst_dtype=f16 filter_dtype=i8 filter_scale=0.99999994 act=relu",
    "dst_dtype=bf16 filter_dtype=i8 filter_scale=0.99999994",
    "dst_dtype=f8e4m3",
    "dst_dtype=f8e5m2 acc_bits=9 act=relu saturate=1",
    "dst_dtype=f8e4m3fnuz dst_scale=0.25 bias=auto residual=auto",
    "dst_dtype=f8e5m2fnuz dst_scale=0.3",
    "dst_dtype=f8e4m3 dst_scale=700 act=relu",
};

/* A tie or a number of the format: often beside 0, a power of two, or the largest. */
static double landmark(const struct format *format, uint64_t *state)
{
    const double power = ldexp(1, (int)random_between(state, -5, 5));
    const double places[] = {0,
                             format->least_normal,
                             format->largest,
                             power,
                             power * (1 + random_unit(state)),
                             format->largest / 2};
    const double x = round_to_format(places[random_between(state, 0, COUNT_OF(places) - 1)], format,
                                     TIES_TO_EVEN);
    return x + format_ulp(format, x) * (double)random_between(state, -3, 2) / 4;
}

static void set_terms(const struct conv *conv, int64_t pixel, const double *terms)
{
    for (int64_t channel = 0; channel < conv->ic_per_group; channel++)
        view_set(&conv->src, (int64_t[]){0, channel, 0, 0, pixel},
                 channel < 4 ? (float)terms[channel] : 0);
}

/* The weights are 1. Two terms cancel, to widen E; the other two put S at about E from a landmark,
 * or at a tiny distance. */
static void place_sum(const struct problem *problem, int64_t pixel, uint64_t *state)
{
    const struct conv *conv = &problem->conv;
    const int64_t at[] = {0, 0, 0, 0, pixel};
    const double sign = random_bits(state) & 1 ? 1 : -1, side = random_bits(state) & 1 ? 1 : -1;
    const double scale = problem_stores(problem) ? problem_store(problem).scale : 1;
    const double target = sign * scale * landmark(problem_output(problem)->type->format, state);
    const double wide =
        random_bits(state) & 1 ? 0 : ldexp(scale, (int)random_between(state, -9, 19));
    double terms[] = {fmin(fmax(target, -3e38), 3e38), wide, -wide, 1e-44};
    set_terms(conv, pixel, terms);
    const struct sum_facts facts = conv_facts(conv, at, NULL);
    const double error = sum_error_bound(&conv->numerics, &facts).error;
    const double distances[] = {0,
                                error * 2 * random_unit(state),
                                error * (1 + ldexp(random_unit(state) - 0.5, -20)),
                                error + fabs(target) * 0x1p-20 * random_unit(state),
                                error + fabs(target) * 0x1p-23 * random_unit(state),
                                error + 0x1p-148 * random_unit(state),
                                ldexp(target, (int)random_between(state, -70, -18))};
    terms[3] = target - (float)terms[0] +
               side * distances[random_between(state, 0, COUNT_OF(distances) - 1)];
    terms[3] = isfinite((float)terms[3]) ? terms[3] : 0;
    set_terms(conv, pixel, terms);
}

static void fill(const struct view *view, double x)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    if (view_present(view))
        do
            view_set(view, at, x);
        while (shape_next(&view->dims, at));
}

static void assert_same_verdict(const struct problem *problem, int round, uint64_t state)
{
    static const enum result_kind KINDS[] = {RESULT_EXACT, RESULT_ON_ENDS, RESULT_EXACT,
                                             RESULT_PAST_ENDS};
    struct expected plain;
    struct comparison comparison = {0};
    compute_plainly(problem, &plain);
    ck_assert_msg(same_verdict_on(problem, &plain, KINDS[round % 4], state, &comparison),
                  "round %d: %s", round, comparison.failure);
    expected_free(&plain);
}

/* So few elements are never too many to doubt, and the tile is not finished in full. */
START_TEST(sums_near_ties_get_the_same_verdict)
{
    char line[256];
    const int channels = _i % 2 ? 4 : 90; /* a long sum gets another first look */
    snprintf(line, sizeof line, "conv src=1x%dx4 filter=1x%dx1 dtype=f32 %s", channels, channels,
             OUTPUTS[_i / 2]);
    struct case_data data;
    load_case(&data, line);
    const struct conv *conv = &data.problem.conv;
    fill(&conv->filter, 1);
    fill(&conv->bias, 0x1p-40);
    fill(&conv->residual, -0x1p-41);
    for (int round = 0; round < test_rounds(400); round++) {
        uint64_t state = (uint64_t)round * 2 * COUNT_OF(OUTPUTS) + (uint64_t)_i;
        for (int64_t pixel = 0; pixel < 4; pixel++)
            place_sum(&data.problem, pixel, &state);
        assert_same_verdict(&data.problem, round, state);
    }
    case_release(&data);
}
END_TEST

/* Their E is mostly what a matrix unit may cut. The first pixel keeps the tile from looking exact.
 */
START_TEST(sums_of_subnormal_factors_get_the_same_verdict)
{
    struct case_data data;
    load_case(&data, "conv src=1x8x4 filter=1x8x1 dtype=f16 data=normal");
    const struct conv *conv = &data.problem.conv;
    for (int round = 0; round < test_rounds(100); round++) {
        uint64_t state = (uint64_t)round;
        for (int64_t at[REFOPS_MAX_RANK] = {0}; at[AXIS_C] < 8; at[AXIS_C]++) {
            at[AXIS_W] = 0;
            view_set(&conv->filter, at,
                     ldexp((double)random_between(&state, -2047, 2047), -(int)at[AXIS_C]));
            for (at[AXIS_W] = 1; at[AXIS_W] < 4; at[AXIS_W]++)
                view_set(&conv->src, at, 0x1p-24 * (double)random_between(&state, -1, 1));
        }
        assert_same_verdict(&data.problem, round, state);
    }
    case_release(&data);
}
END_TEST

/* The same for one scaled term, which each step of the scale takes further past a tie. */
START_TEST(a_scaled_subnormal_factor_gets_the_same_verdict)
{
    char line[256];
    snprintf(line, sizeof line,
             "conv src=1x24x4 filter=1x24x1 dtype=f8e4m3 dst_dtype=f16 src_scale=%a",
             1 + 0x1p-11 + _i * 0x1p-23);
    struct case_data data;
    load_case(&data, line);
    fill(&data.problem.conv.filter, 1);
    for (int64_t pixel = 0; pixel < 4; pixel++)
        set_terms(&data.problem.conv, pixel, (double[]){0x1p-9, 0, 0, 0});
    assert_same_verdict(&data.problem, 0, (uint64_t)_i);
    case_release(&data);
}
END_TEST

static const char *const LATE_BIASES[] = {"dst_dtype=f16", "dst_dtype=bf16"};

/* A kernel may store its sum and then add the bias, which here takes that near a tie. All pixels
 * are alike, since one doubt sends a whole vector to the general code. */
START_TEST(a_late_bias_near_a_tie_gets_the_same_interval)
{
    char line[256];
    snprintf(line, sizeof line, "conv src=1x4x8 filter=1x4x1 bias=auto bias_dtype=f32 %s",
             LATE_BIASES[_i]);
    struct case_data data;
    load_case(&data, line);
    const struct conv *conv = &data.problem.conv;
    const struct format *format = problem_output(&data.problem)->type->format;
    fill(&conv->filter, 1);
    for (int round = 0; round < test_rounds(600); round++) {
        uint64_t state = (uint64_t)round;
        const double early = round_to_format(landmark(format, &state), format, TIES_TO_EVEN);
        const double ulp = format_ulp(format, early);
        const double tie = round % 2 ? early + ulp * ((double)random_between(&state, -3, 2) + 0.5)
                                     : landmark(format, &state);
        const double miss = ldexp(ulp, (int)random_between(&state, -26, -10));
        const double terms[] = {early, ulp * (random_unit(&state) - 0.5), ulp * 0x1p-30, 0};
        fill(&conv->bias, (float)(tie - early + miss * (double)random_between(&state, -1, 1)));
        for (int64_t pixel = 0; pixel < 8; pixel++)
            set_terms(conv, pixel, terms);
        struct comparison comparison = {0};
        ck_assert_msg(same_bytes(&data.problem, state, &comparison), "round %d: %s", round,
                      comparison.failure);
    }
    case_release(&data);
}
END_TEST

static int finished_rows;

static bool count_finishing(const struct sums *sums, const struct narrowing *how,
                            const struct result_row *results)
{
    finished_rows++;
    return kernels_best()->finish_sums(sums, how, results);
}

static const char *const USUAL[] = {
    "dtype=f16 data=normal",
    "dtype=bf16 data=normal act=relu",
    "dtype=f8e5m2 data=normal",
    "dtype=f8e4m3 data=normal acc_bits=14 bias=auto",
    "dtype=f8e4m3 data=exact src_scale=0.3 filter_scale=0.07 dst_dtype=bf16",
    "dtype=f8e4m3 data=normal src_scale=0.3 dst_scale=0.11 acc_bits=14 residual=auto",
    "dtype=f16 data=normal filter_dtype=i8 filter_scale=0.003",
};

START_TEST(a_right_result_needs_no_intervals)
{
    char line[256];
    snprintf(line, sizeof line, "conv src=1x8x20x20 filter=8x4x3x3 groups=2 pad=1 %s", USUAL[_i]);
    struct case_data data;
    struct expected plain, kept;
    struct verdict verdict, wanted;
    load_case(&data, line);
    data.problem.options.threads = 1;
    compute_plainly(&data.problem, &plain);
    const struct actual got = {{plain.outputs[OUTPUT_MAIN].value}};
    ck_assert_int_eq(verdict_reach(&data.problem, &plain, &got, false, &wanted, NULL), REFOPS_OK);

    struct kernels counting = *kernels_best();
    counting.finish_sums = count_finishing;
    finished_rows = 0;
    const struct route route = {.kernels = &counting};
    ck_assert_int_eq(verdict_by_tiles(&route, &data.problem, &got, false, &kept, &verdict, NULL),
                     0);
    ck_assert_int_eq(verdict.status, REFOPS_OK);
    ck_assert_int_eq(finished_rows, 0);
    ck_assert_int_eq(verdict.outputs->held_to_value, wanted.outputs->held_to_value);
    ck_assert_int_eq(verdict.outputs->held_to_interval, wanted.outputs->held_to_interval);
    expected_free(&kept);
    expected_free(&plain);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sums_near_ties_get_the_same_verdict, 0, 2 * COUNT_OF(OUTPUTS));
    tcase_add_test(tests, sums_of_subnormal_factors_get_the_same_verdict);
    tcase_add_loop_test(tests, a_scaled_subnormal_factor_gets_the_same_verdict, 0, 16);
    tcase_add_loop_test(tests, a_late_bias_near_a_tie_gets_the_same_interval, 0,
                        COUNT_OF(LATE_BIASES));
    tcase_add_loop_test(tests, a_right_result_needs_no_intervals, 0, COUNT_OF(USUAL));
}
