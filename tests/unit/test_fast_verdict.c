/* A verdict by tiles is that of the plain loops, on right, wrong and borderline results. */
#include "core/integer.h"
#include "diagnose/retell.h"
#include "fast/element.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/same_verdict.h"
#include "support/test.h"
#include "verify/tiles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

START_TEST(random_cases_get_the_same_verdict)
{
    struct comparison comparison = {.agrees = same_verdict};
    for (int seed = 0; seed < test_rounds(40); seed++)
        ck_assert_msg(same_bytes_at_random((refops_op)_i, (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
}
END_TEST

START_TEST(random_chains_get_the_same_verdict)
{
    static const refops_op FIRST[] = {REFOPS_CONV, REFOPS_CONVPOOL, REFOPS_POOL};
    struct comparison comparison = {.agrees = same_verdict};
    for (int seed = 0; seed < test_rounds(60); seed++)
        ck_assert_msg(same_bytes_of_chain(FIRST[seed % 3], (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
}
END_TEST

/* The cases that are accepted by bounds alone are a small part of the random ones. */
static const char *const BOUNDED[] = {
    "conv src=2x12x7x9 filter=9x12x3x3 pad=1",
    "conv src=1x40x5x7 filter=11x40x1x1 bias=auto act=relu",
    "conv src=1x6x7x20 filter=10x2x2x10 layout=nhwc groups=2 bias=auto residual=auto",
    "conv src=1x6x9x9 filter=6x1x5x5 groups=6 pad=2 clamp_min=-0.5 clamp_max=1",
    "conv src=1x5x9x9 filter=5x1x3x3 groups=5 pad=4 bias=auto act=relu clamp_max=-1",
    "conv src=1x8x30 filter=5x8x3 pad=2 pad_mode=reflect bound=proven",
    "conv src=1x9x6x7 filter=6x9x2x2 dilation=2 pad=3 flip=1 residual=auto act=relu",
    "conv_transpose src=1x18x5x5 filter=18x6x3x3 stride=2 bias=auto",
    "conv_backward_data src=1x7x8x8 filter=20x7x2x2 stride=3",
    "conv_backward_filter src=3x6x7x7 filter=9x6x3x3 pad=1",
    "conv_backward_filter src=2x6x9x9 filter=6x1x3x3 groups=6 stride=2",
    "conv src=2x12x7x9 filter=9x12x3x3 pad=4 filter_dtype=i8 filter_scale=0.003 bias=auto",
    "conv src=1x40x5x7 filter=11x40x1x1 filter_dtype=u4 filter_zero=8 filter_scale=2e-9 act=relu",
    "conv src=1x3x9x9 filter=6x3x1x1 filter_dtype=i4 src_scale=7e5 residual=auto act=relu",
    "conv_transpose src=1x18x5x5 filter=18x6x3x3 filter_dtype=i8 filter_scale=0.25 per_channel=1",
};

/* Sparse, one-signed, unevenly scaled and hostile data, on which bounds are tight or useless. */
static void reshape_values(const struct view *view, uint64_t *state)
{
    static const double WILD[] = {NAN, INFINITY, 3e38, 1e-42, 0};
    const int64_t way = random_between(state, 0, 10);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const double x = view_get(view, at);
        const bool is_rare = random_between(state, 0, 99) == 0;
        const double ways[] = {fmax(x, 0),
                               fabs(x),
                               copysign(1 + x / 64, x),
                               x > 1.5 ? x : 0,
                               ldexp(x, (int)(at[1] * 7 % 30)),
                               ldexp(x, -70),
                               ldexp(x, 62),
                               ldexp(x, -126),
                               is_rare ? WILD[random_between(state, 0, COUNT_OF(WILD) - 1)] : x};
        view_set(view, at, (float)(way < (int64_t)COUNT_OF(ways) ? ways[way] : x));
    } while (shape_next(&view->dims, at));
}

/* All that is then left of each sum is up to `roundings` rounding errors. */
static void cancel_by_residual(const struct conv *conv, double roundings, uint64_t *state)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const double share = 1 + roundings * FORMAT_F32.eps * (2 * random_unit(state) - 1);
        view_set(&conv->residual, at,
                 (float)(-share * conv_facts(conv, at, NULL).total_without_residual));
    } while (shape_next(&conv->residual.dims, at));
}

static void reshape_inputs(const struct conv *conv, uint64_t *state)
{
    const struct view *const inputs[] = {conv_factor(conv, 0), conv_factor(conv, 1), &conv->bias,
                                         &conv->residual};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (view_present(inputs[i]) && !inputs[i]->type->is_integer)
            reshape_values(inputs[i], state);
    if (view_present(&conv->residual) && random_bits(state) & 1)
        cancel_by_residual(conv, random_bits(state) & 1 ? 30 : 0, state);
}

START_TEST(bounds_accept_only_what_intervals_do)
{
    for (uint64_t seed = 0; seed < (uint64_t)test_rounds(16); seed++) {
        char line[256];
        snprintf(line, sizeof line, "%s data=%s seed=%d", BOUNDED[_i],
                 strstr(BOUNDED[_i], "_scale") && seed % 2 ? "exact" : "normal", (int)seed);
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, line);
        uint64_t state = seed * COUNT_OF(BOUNDED) + (uint64_t)_i;
        reshape_inputs(&data.problem.conv, &state);
        ck_assert_msg(same_verdict(&data.problem, state, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
    }
}
END_TEST

/* Rows share their counts of terms, less what each loses to its few zero weights. */
static const char *const NARROW[] = {
    "conv src=1x14x5x6 filter=9x14x3x3 pad=1 dtype=f8e4m3",
    "conv src=1x110x3x4 filter=8x110x1x1 dtype=f8e4m3fnuz acc_bits=6 bias=auto",
    "conv src=1x4x6x20 filter=16x2x2x10 layout=nhwc groups=2 dtype=f8e5m2 dst_dtype=f32",
    "conv src=1x14x5x5 filter=8x14x3x3 dtype=f8e4m3 src_scale=0.3 dst_dtype=f32 residual=auto",
    "conv src=1x14x5x5 filter=8x14x3x3 dtype=f16 filter_dtype=i8 filter_scale=0.003 pad=1",
    "conv src=1x5x7x7 filter=5x1x3x3 groups=5 dtype=f16 filter_dtype=i4 filter_scale=0.3",
    "conv src=1x3x7x7 filter=8x3x3x3 dtype=bf16 filter_dtype=u4 filter_scale=0.3 act=relu",
    "conv src=1x12x5x5 filter=8x12x3x3 dtype=f8e4m3 dst_scale=0.05 acc_bits=8 act=relu",
    "conv_backward_data src=1x8x7x7 filter=30x8x3x3 stride=2 dtype=f8e5m2 acc_bits=5",
    "conv src=1x14x5x5 filter=8x14x3x3 pad=1 operands=tf32x3",
};

/* Some channels have none, some a few and some many, so that a sum's blocks differ. */
static void scatter_zeros(const struct view *view, uint64_t *state)
{
    const int64_t first_sparse = random_between(state, 0, 2 * view->dims.size[1]);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        if (at[1] % 4 && random_between(state, 0, at[1] >= first_sparse ? 1 : 20) == 0)
            view_set(view, at, 0);
    } while (shape_next(&view->dims, at));
}

START_TEST(zero_weights_and_overflowing_ends_change_no_byte)
{
    for (uint64_t seed = 0; seed < (uint64_t)test_rounds(4); seed++) {
        char line[256];
        snprintf(line, sizeof line, "%s data=normal seed=%d", NARROW[_i], (int)seed);
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, line);
        uint64_t state = seed * COUNT_OF(NARROW) + (uint64_t)_i;
        for (int factor = 0; factor < 2; factor++)
            scatter_zeros(conv_factor(&data.problem.conv, factor), &state);
        ck_assert_msg(same_bytes(&data.problem, state, &comparison) &&
                          same_verdict(&data.problem, state, &comparison),
                      "%s: %s", line, comparison.failure);
        case_release(&data);
    }
}
END_TEST

static const char *const PAIRED[] = {
    "conv src=1x22x5x6 filter=5x22x3x3 pad=1 dtype=f8e4m3 src_scale=0.3",
    "conv src=1x5x6x4 filter=6x3x3x2 layout=nhwc groups=2 dtype=f8e5m2 filter_scale=0.07",
    "conv src=1x96x4x5 filter=16x96x1x1 dtype=f8e5m2fnuz filter_dtype=f8e4m3 bias=auto",
    "conv_backward_data src=1x6x6x6 filter=8x6x3x3 dtype=f8e4m3",
};

/* Exact fp8 data is multiplied as int16, unless one value is too large, too fine or no number. */
START_TEST(pairs_take_only_what_fits)
{
    static const double ODD[] = {NAN, 3, 7.5, 12, -28, 224, 0x1p-6, 0x1p-9, 0};
    for (uint64_t seed = 0; seed < (uint64_t)test_rounds(2 * COUNT_OF(ODD)); seed++) {
        char line[256];
        snprintf(line, sizeof line, "%s dst_dtype=f32 seed=%d", PAIRED[_i], (int)seed);
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, line);
        uint64_t state = seed;
        const struct view *view = conv_factor(&data.problem.conv, (int)(seed % 2));
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&view->dims, random_between(&state, 0, view_count(view) - 1), at);
        view_set(view, at,
                 round_to_format(ODD[seed / 2 % COUNT_OF(ODD)], view->type->format, TIES_TO_EVEN));
        ck_assert_msg(same_bytes(&data.problem, state, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
    }
}
END_TEST

/* So long that their counts show beside the D of a scaled f16 operand. */
static const char *const UNCOUNTED[] = {
    "src=1x120x5x9 filter=6x120x3x3 pad=1",
    "src=1x120x5x9 filter=6x120x3x3 pad=1 acc_bits=18",
    "src=1x2x1100 filter=2x1x1000 groups=2",
};

START_TEST(terms_are_counted_when_that_matters)
{
    char line[256];
    snprintf(line, sizeof line,
             "conv %s dtype=f16 filter_dtype=i8 filter_scale=0.003 dst_dtype=f8e5m2 data=normal",
             UNCOUNTED[_i]);
    struct case_data data;
    struct expected plain;
    struct comparison comparison = {0};
    load_case(&data, line);
    compute_plainly(&data.problem, &plain);
    for (int kind = 0; kind < RESULT_KINDS; kind++)
        ck_assert_msg(same_verdict_on(&data.problem, &plain, kind, (uint64_t)kind, &comparison),
                      "%s: %s", line, comparison.failure);
    expected_free(&plain);
    case_release(&data);
}
END_TEST

/* Large enough for a glance, or long enough for 16-bit suspects. */
static const char *const LARGE[] = {
    "conv src=1x4x24x24 filter=8x4x3x3 pad=1 data=normal",
    "conv src=2x30x12x12 filter=16x30x1x1 bias=auto act=relu data=normal",
    "conv src=1x8x24x24 filter=8x1x5x5 groups=8 pad=2 data=uniform",
    "conv_backward_data src=1x8x24x24 filter=6x8x3x3 stride=2 pad=1 data=normal",
    "conv_backward_filter src=1x20x7x7 filter=24x20x3x3 data=normal",
    "conv src=1x4x24x24 filter=8x4x3x3 pad=1 data=normal dtype=f16 dst_dtype=f32 act=silu",
    "conv src=1x64x7x7 filter=4x64x3x3 bias=auto data=normal dtype=f16",
};

START_TEST(large_results_get_the_same_verdict)
{
    struct case_data data;
    struct expected plain;
    struct comparison comparison = {0};
    load_case(&data, LARGE[_i]);
    compute_plainly(&data.problem, &plain);
    for (int kind = 0; kind < RESULT_KINDS; kind++)
        ck_assert_msg(
            same_verdict_on(&data.problem, &plain, kind, (uint64_t)(8 * _i + kind), &comparison),
            "%s: %s", LARGE[_i], comparison.failure);
    expected_free(&plain);
    case_release(&data);
}
END_TEST

static int convolutions;
static const struct kernels *real_kernels;

static void count_product(const struct product *product)
{
    convolutions += product->rows * product->terms * product->columns;
    real_kernels->multiply(product);
}

static const char *const WEIGHTS[] = {"", "filter_dtype=i8 filter_scale=0.003"};

START_TEST(a_right_result_takes_one_convolution)
{
    char line[256];
    snprintf(line, sizeof line,
             "conv src=1x32x20x20 filter=32x32x3x3 pad=1 bias=auto act=relu data=normal %s",
             WEIGHTS[_i]);
    struct case_data data;
    struct expected expected, kept;
    struct verdict verdict;
    load_case(&data, line);
    data.problem.options.threads = 1;
    ck_assert_int_eq(expected_compute(&expected, &data.problem, NULL, NULL), REFOPS_OK);
    real_kernels = kernels_best();
    struct kernels counting = *real_kernels;
    counting.multiply = count_product;
    convolutions = 0;
    struct counters counters = {0};
    const struct route route = {.kernels = &counting, .counters = &counters};
    const struct actual got = {{expected.outputs[OUTPUT_MAIN].value}};
    ck_assert_int_eq(verdict_by_tiles(&route, &data.problem, &got, false, &kept, &verdict, NULL),
                     0);
    ck_assert_int_eq(verdict.status, REFOPS_OK);
    ck_assert_int_ge(convolutions, problem_terms(&data.problem));
    ck_assert_int_le(convolutions, problem_terms(&data.problem) * 5 / 4);
    ck_assert_int_le(counters.redone, counters.elements / 200);
    ck_assert_ptr_null(kept.outputs[OUTPUT_MAIN].value.data);
    expected_free(&kept);
    expected_free(&expected);
    case_release(&data);
}
END_TEST

static bool same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool same_sum(const struct probe *a, const struct probe *b)
{
    const struct sum_facts *x = &a->facts, *y = &b->facts;
    bool same = a->terms.count == b->terms.count && x->total == y->total &&
                x->total_without_addends == y->total_without_addends &&
                x->positive == y->positive && x->negative == y->negative && x->terms == y->terms &&
                x->unit == y->unit && x->alignment == y->alignment && x->has_nan == y->has_nan &&
                x->has_plus_inf == y->has_plus_inf && x->has_minus_inf == y->has_minus_inf &&
                x->may_be_nan == y->may_be_nan && x->operand_error == y->operand_error &&
                x->transform_error == y->transform_error;
    for (int64_t k = 0; same && k < a->terms.count; k++)
        same = same_number(a->products[k].x, b->products[k].x) &&
               same_number(a->products[k].w, b->products[k].w);
    return same;
}

static bool same_result(struct result a, struct result b)
{
    return same_number(a.value, b.value) && a.stored.lo == b.stored.lo &&
           a.stored.hi == b.stored.hi && a.stored.nan == b.stored.nan;
}

static bool probes_agree(const struct problem *problem, uint64_t seed,
                         struct comparison *comparison)
{
    if (!probe_applies(problem) || chain_pools(&problem->chain))
        return true;
    struct probe plain, fast;
    ck_assert_int_eq(probe_open(&plain, problem, NULL), REFOPS_OK);
    ck_assert_int_eq(fast_probe_open(&fast, problem, NULL), REFOPS_OK);
    comparison->cases += fast.shortcut != NULL;
    const struct view *output = problem_output(problem);
    bool agree = true;
    for (int i = 0; i < 8 && agree; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&output->dims, random_between(&seed, 0, view_count(output) - 1), at);
        agree = probe_read(&plain, at, 0) && probe_read(&fast, at, 0) && same_sum(&plain, &fast) &&
                same_result(problem_element(problem, output->role, at, NULL),
                            fast_element(problem, output->role, at));
    }
    probe_close(&plain);
    probe_close(&fast);
    return agree;
}

START_TEST(the_fast_probe_reads_the_same_sums)
{
    static const refops_op OPERATORS[] = {REFOPS_CONV, REFOPS_CONV_BACKWARD_DATA,
                                          REFOPS_CONV_BACKWARD_FILTER, REFOPS_CONV_TRANSPOSE};
    struct comparison comparison = {.agrees = probes_agree};
    const int rounds = test_rounds(800);
    for (int seed = 0; seed < rounds; seed++)
        ck_assert_msg(same_bytes_at_random(OPERATORS[seed % 4], (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
    for (int seed = 0; seed < rounds / 2; seed++)
        ck_assert_msg(same_bytes_of_chain(REFOPS_CONV, (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
    ck_assert_int_ge(comparison.cases, rounds / 20);
}
END_TEST

START_TEST(the_fast_probe_takes_off_each_channels_zero_point)
{
    static const char *const LINES[] = {
        "conv src=1x8x5x5 filter=6x4x3x3 groups=2 dtype=f16 filter_dtype=u8",
        "conv_transpose src=1x8x5x5 filter=8x6x3x3 dtype=f16 filter_dtype=u8"};
    static const int32_t ZEROS[] = {3, 0, 255, 128, 17, 90};
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, LINES[i]);
        data.problem.conv.filter.zeros = ZEROS;
        ck_assert(probes_agree(&data.problem, i, &comparison));
        ck_assert_int_eq(comparison.cases, 1);
        case_release(&data);
    }
}
END_TEST

static const char *const RETOLD_TYPES[] = {
    "", "dtype=f8e4m3 src_scale=0.3 acc_bits=14 dst_dtype=f32",
    "dtype=f16 filter_dtype=i4 filter_scale=0.3 per_channel=1",
    "dtype=f16 filter_dtype=u8 filter_zero=100"};

START_TEST(dropped_terms_are_retold_alike)
{
    static const enum twist TWISTS[] = {TWIST_FIRST_TERMS, TWIST_FIRST_TAPS, TWIST_FEWER_CHANNELS,
                                        TWIST_TAP_DROPPED};
    struct case_data data;
    char line[256];
    snprintf(line, sizeof line,
             "conv src=1x6x3x4x5 filter=4x3x2x3x4 groups=2 pad=1 flip=1 bias=auto "
             "residual=auto data=normal %s",
             RETOLD_TYPES[_i]);
    load_case(&data, line);
    const struct view *output = problem_output(&data.problem);
    uint64_t state = 0;
    for (int round = 0; round < test_rounds(400); round++) {
        struct hypothesis fast = {.problem = data.problem,
                                  .twist = TWISTS[round % 4],
                                  .number = random_between(&state, 0, round % 8 < 4 ? 4 : 40),
                                  .loops_swapped = random_bits(&state) & 1};
        struct hypothesis plain = fast;
        plain.problem.options.plain = 1;
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&output->dims, random_between(&state, 0, view_count(output) - 1), at);
        ck_assert(same_result(retold_result(&fast, at), retold_result(&plain, at)));
    }
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_cases_get_the_same_verdict, 0, OP_COUNT);
    tcase_add_test(tests, random_chains_get_the_same_verdict);
    tcase_add_loop_test(tests, bounds_accept_only_what_intervals_do, 0, COUNT_OF(BOUNDED));
    tcase_add_loop_test(tests, zero_weights_and_overflowing_ends_change_no_byte, 0,
                        COUNT_OF(NARROW));
    tcase_add_loop_test(tests, pairs_take_only_what_fits, 0, COUNT_OF(PAIRED));
    tcase_add_loop_test(tests, large_results_get_the_same_verdict, 0,
                        (int)min64(test_rounds(COUNT_OF(LARGE)), COUNT_OF(LARGE)));
    tcase_add_loop_test(tests, a_right_result_takes_one_convolution, 0, COUNT_OF(WEIGHTS));
    tcase_add_loop_test(tests, terms_are_counted_when_that_matters, 0, COUNT_OF(UNCOUNTED));
    tcase_add_test(tests, the_fast_probe_takes_off_each_channels_zero_point);
    tcase_add_test(tests, the_fast_probe_reads_the_same_sums);
    tcase_add_loop_test(tests, dropped_terms_are_retold_alike, 0, COUNT_OF(RETOLD_TYPES));
}
