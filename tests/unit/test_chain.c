/* Chains: their lines, their values and intervals, and who is handed one. */
#include "accepts/accepts.h"
#include "case/format.h"
#include "core/integer.h"
#include "refops.h"
#include "suite/shrink_chain.h"
#include "support/cases.h"
#include "support/patterns.h"
#include "support/same_bytes.h"
#include "support/test.h"
#include "verdict/compare.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CONV "conv src=1x3x6x6 filter=4x3x3x3"

static const char *const SPELLINGS[][2] = {
    {CONV " THEN Mul b=4x1x1, then leaky-relu alpha=0.1\nthen pool window=2 dtype=f16",
     CONV " dtype=f16 then mul b=4x1x1 then leaky_relu alpha=0.1 then pool window=2"},
    {CONV " then div b=2 then add b=(4,) then sub b=scalar then max b=0.1",
     CONV " then div b=2 then add b=1x4 then sub b=scalar then max b=0.1"},
    {"stride=2 " CONV " then pool window=2 stride=1 bias=auto",
     CONV " bias=auto stride=2 then pool window=2 stride=1"},
    {CONV " then add b=\"a then b.npy\"", CONV " then add b=\"a then b.npy\""}};

START_TEST(a_line_prints_in_one_spelling)
{
    for (int i = 0; i < 2; i++) {
        struct case_spec spec;
        parse_case(&spec, SPELLINGS[_i][i]);
        char *text = case_text(&spec, CASE_SHORT);
        ck_assert_str_eq(text, SPELLINGS[_i][1]);
        ck_assert_int_gt(case_format(&spec), 1);
        free(text);
    }
}
END_TEST

#define TWICE(words) words words
static const char *const REFUSED[][2] = {
    {CONV " then", "the stage's name must follow"},
    {CONV " then b=2", "the stage's name must follow"},
    {CONV " then then", "'then' is no stage"},
    {CONV " relu", "written `then relu`"},
    {CONV " then rellu", "did you mean relu?"},
    {CONV " then swish", "did you mean silu?"},
    {CONV " then relu6", "did you mean clamp clamp_min=0 clamp_max=6?"},
    {CONV " then maxpool window=2", "did you mean pool mode=max?"},
    {CONV " then sum axes=1", "did you mean reduce fn=sum"},
    {CONV " act=prelu then tanh", "`then prelu`"},
    {CONV " then conv", "'conv' is no stage"},
    {CONV " then relu stride=2", "stage 1: stride: relu does not take"},
    {CONV " then relu then mul", "stage 2: b: fn=mul takes both"},
    {CONV " then mul b=2 b=3", "given twice"},
    {CONV " then mul b=1e39", "past the range of f32"},
    {CONV " then mul b=3x1x1", "b1: 3x1x1 does not broadcast to the result so far, nchw 1x4x4x4"},
    {CONV " then mul b=2x4x4x4", "does not broadcast"},
    {CONV " then pool window=5", "stage 1: window"},
    {CONV " then pool window=2 index=image", "index: pool does not take"},
    {CONV " clamp_max=0.1 then tanh", "`then clamp`"},
    {CONV " dtype=i8 then reduce fn=max", "reduce cannot follow integers"},
    {CONV " dst_layout=nchw2c then reduce fn=sum axes=1", "cannot be reduced"},
    {"pool src=1x1x4 window=2 index=image then relu", "a chain gives none"},
    {"pool_backward src=1x1x4 window=2 then relu", "only a forward operator"},
    {CONV TWICE(TWICE(TWICE(" then relu"))) " then relu", "at most 8 stages"}};

START_TEST(a_bad_chain_is_refused)
{
    refops_case *test_case;
    const refops_call *call;
    refops_error error;
    refops_status status = refops_case_parse(REFUSED[_i][0], NULL, &test_case, &error);
    if (status == REFOPS_OK)
        status = refops_case_load(test_case, NULL, &call, &error);
    refops_case_free(test_case);
    ck_assert_int_ne(status, REFOPS_OK);
    ck_assert_msg(strstr(error.message, REFUSED[_i][1]), "%s", error.message);
}
END_TEST

/* src * 2 is {2, -4, 6, 8, -10, -12}; plus b {3, -2, 9, 12, -5, -6}; averaged in pairs
 * {0.5, 10.5, -5.5}; with a slope of 0.5 below zero {0.5, 10.5, -2.75}. */
START_TEST(a_chain_of_calls_by_hand)
{
    float x[] = {1, -2, 3, 4, -5, -6}, w = 2, y[3] = {0}, addends[] = {1, 2, 3, 4, 5, 6};
    const refops_tensor src = {.data = x, .rank = 3, .shape = {1, 1, 6}};
    const refops_tensor filter = {.data = &w, .rank = 3, .shape = {1, 1, 1}};
    const refops_tensor b = {.data = addends, .rank = 1, .shape = {6}};
    refops_tensor dst = {.data = y};
    refops_call leak = {.op = REFOPS_ELEMWISE,
                        .elemwise = &(refops_elemwise_params){REFOPS_LEAKY_RELU, .alpha = 0.5}};
    const refops_call pool = {.op = REFOPS_POOL,
                              .pool = &(refops_pool_params){REFOPS_POOL_AVG, .window = {2}},
                              .then = &leak};
    const refops_call add = {.op = REFOPS_ELEMWISE,
                             .elemwise = &(refops_elemwise_params){.fn = REFOPS_ADD},
                             .b = &b,
                             .then = &pool};
    const refops_call call = {.src = &src, .filter = &filter, .dst = &dst, .then = &add};
    ck_assert_int_eq(refops_output_shape(&call, &dst, NULL), REFOPS_OK);
    ck_assert_int_eq(dst.shape[2], 3);
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_OK);
    ck_assert(y[0] == 0.5F && y[1] == 10.5F && y[2] == -2.75F);

    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_OK);
    y[2] = nextafterf(y[2], 0);
    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_MISMATCH);
    leak.src = &src;
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_BAD_INPUT);
    leak = (refops_call){.op = REFOPS_ELEMWISE, .then = &leak};
    ck_assert_int_eq(refops_compute(&call, NULL), REFOPS_TOO_LARGE);
}
END_TEST

static bool same_range(struct range a, struct range b)
{
    return a.nan == b.nan && (range_has_numbers(a) ? a.lo == b.lo && a.hi == b.hi : b.lo > b.hi);
}

static void assert_same_results(const char *first, const char *second)
{
    struct case_data a, b;
    load_case(&a, first);
    load_case(&b, second);
    const struct shape *dims = &problem_output(&a.problem)->dims;
    ck_assert(shape_equal(dims, &problem_output(&b.problem)->dims));
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const struct result x = problem_element(&a.problem, ROLE_DST, at, NULL);
        const struct result y = problem_element(&b.problem, ROLE_DST, at, NULL);
        ck_assert_msg((x.value == y.value || (isnan(x.value) && isnan(y.value))) &&
                          same_range(x.stored, y.stored),
                      "%s", second);
    } while (shape_next(dims, at));
    case_release(&a);
    case_release(&b);
}

START_TEST(convpool_equals_its_chain)
{
    static const char *const EXTRAS[] = {"",
                                         "dtype=f16",
                                         "dtype=bf16 data=normal",
                                         "data=special",
                                         "dtype=f16 data=subnormal ftz=1",
                                         "math=sequential",
                                         "data=special nan=ignore"};
    static const char *const ACTS[] = {"relu", "tanh", "silu"}, *const MODES[] = {"max", "avg"};
    char fused[256], chain[256];
    for (size_t i = 0; i < COUNT_OF(EXTRAS) * 6; i++) {
        const char *extras = EXTRAS[i / 6], *act = ACTS[i % 3], *mode = MODES[i % 2];
        snprintf(fused, sizeof fused,
                 "convpool src=1x3x6x6 filter=4x3x3x3 bias=auto %s act=%s pool_mode=%s "
                 "pool_window=3 pool_stride=2 pool_pad=1",
                 extras, act, mode);
        snprintf(chain, sizeof chain,
                 CONV " bias=auto %s then %s then pool mode=%s window=3 stride=2 pad=1", extras,
                 act, mode);
        assert_same_results(fused, chain);
    }
    assert_same_results("convpool src=1x3x6x6 filter=4x3x3x3 dtype=u8 dst_scale=900 dst_zero=9 "
                        "pool_mode=avg pool_window=3 pool_pad=1",
                        CONV
                        " dtype=u8 dst_scale=900 dst_zero=9 then pool mode=avg window=3 pad=1");
}
END_TEST

START_TEST(b_is_laid_out_like_the_result)
{
    assert_same_results("conv src=2x4x5x5 filter=8x4x2x2 then mul b=8x1x1 then add b=2x8x4x4",
                        "conv src=2x5x5x4 filter=8x2x2x4 layout=nhwc then mul b=1x8 then add "
                        "b=2x4x4x8");
    assert_same_results("conv src=2x4x5x5 filter=8x4x2x2 then mul b=8x1x1 then add b=2x1x4x1",
                        "conv src=2x4x5x5 filter=8x4x2x2 dst_layout=nchw4c then mul b=2x1x1x4 "
                        "then add b=2x1x4x1x1");
}
END_TEST

struct chain_tally {
    struct trace trace;
    int64_t sums;
};

static void count_sum(struct trace *trace, const struct event *event)
{
    ((struct chain_tally *)trace)->sums += event->kind == EVENT_SUM;
}

/* Window by window, it would take 9^6 convolutions. */
START_TEST(overlapping_windows_are_computed_once)
{
    struct case_data data;
    load_case(&data, "conv src=1x1x13x13 filter=1x1x1x1" TWICE(
                         " then pool window=3 stride=1" TWICE(" then pool window=3 stride=1")));
    struct chain_tally tally = {{count_sum}, 0};
    problem_element(&data.problem, ROLE_DST, (int64_t[REFOPS_MAX_RANK]){0}, &tally.trace);
    ck_assert_int_eq(tally.sums, 169);
    case_release(&data);
}
END_TEST

/* One element has 162 terms in the first. In the second it has 3e8, too many for the plain loops.
 */
static const char *const REDUCED[] = {
    "conv src=1x2x5x5 filter=2x2x3x3 then reduce fn=max axes=2,3",
    "conv src=1x16x128x128 filter=16x16x9x9 pad=4 then reduce fn=max"};

START_TEST(a_failure_is_confirmed_where_that_is_affordable)
{
    struct case_data data;
    load_case(&data, REDUCED[_i]);
    const struct output_verdict unfounded = {
        .view = problem_output(&data.problem), .worst_count = 1, .worst = {{.value = 1e9}}};
    ck_assert_int_eq(compare_confirm(&data.problem, &unfounded, false, NULL),
                     _i ? REFOPS_OK : REFOPS_INTERNAL_ERROR);
    case_release(&data);
}
END_TEST

/* x * b1 + b2 cancels, so one rounding or two differ by many ulps of the result. */
START_TEST(the_interval_holds_each_way_to_round)
{
    struct case_data data;
    load_case(&data, "elemwise a=2000 fn=identity data=wide then mul b=1x2000 then add b=1x2000 "
                     "then div b=3");
    const struct problem *problem = &data.problem;
    int fused_differs = 0, reciprocal_differs = 0, rejected = 0;
    for (int64_t i = 0; i < 2000; i++) {
        const float x = (float)view_get(problem_view(problem, ROLE_A), &i);
        const float b1 =
            (float)view_get(problem_view(problem, role_of_stage(0)), (int64_t[]){0, i});
        const float b2 =
            (float)view_get(problem_view(problem, role_of_stage(1)), (int64_t[]){0, i});
        const volatile float product = x * b1;
        const float eager = product + b2, fused = fmaf(x, b1, b2), third = 1.0F / 3;
        const struct result result = problem_element(problem, ROLE_DST, &i, NULL);
        ck_assert(result.value == eager / 3);
        ck_assert(range_accepts(result.stored, fused / 3));
        ck_assert(range_accepts(result.stored, eager * third));
        ck_assert(range_accepts(result.stored, fused * third));
        fused_differs += fused != eager;
        reciprocal_differs += eager * third != eager / 3;
        rejected += !range_accepts(result.stored, eager * 0.333333F);
    }
    ck_assert(fused_differs > 200 && reciprocal_differs > 200 && rejected > 900);
    case_release(&data);
}
END_TEST

static const refops_op FIRSTS[] = {REFOPS_CONV,          REFOPS_CONVPOOL, REFOPS_POOL,
                                   REFOPS_ELEMWISE,      REFOPS_REDUCE,   REFOPS_ADAPTIVE_POOL,
                                   REFOPS_CONV_TRANSPOSE};

START_TEST(the_fast_path_gives_the_same_bytes)
{
    struct comparison comparison = {0};
    const int rounds = test_rounds(_i == 0 ? 500 : FIRSTS[_i] == REFOPS_CONV_TRANSPOSE ? 200 : 60);
    for (int seed = 0; seed < rounds; seed++)
        ck_assert_msg(same_bytes_of_chain(FIRSTS[_i], (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
    if (_i == 0 && rounds >= 100)
        ck_assert_int_le(comparison.counters.redone, comparison.counters.elements / 3);
}
END_TEST

/* Rows long enough for the quick loops of f32, with sizes on both sides of their limits. */
START_TEST(scales_shifts_and_silu_give_the_same_bytes)
{
    static const char *const STAGES[] = {
        "mul b=6x1x1 then add b=6x1x1 then silu",
        "mul b=-0.7 then sub b=6x1x1",
        "add b=1e-9 then mul b=6x1x1 then leaky_relu then pool window=2",
        "add b=3e8 then sub b=3e8 then silu",
        "mul b=1e-37 then add b=1e-39 then mul b=1e37",
        "mul b=3e37 then add b=3e38 then mul b=0",
        "relu then mul b=-3 then add b=0 then sub b=0 then silu then mul b=2",
        "mul b=1e-5 then silu",
        "mul b=25 then silu",
        "mul b=1e-3 then sub b=1.278 then silu",
        "mul b=1e-3 then sub b=90 then silu",
    };
    static const char *const DATA[] = {"normal", "exact", "wide", "special"};
    for (size_t i = 0; i < COUNT_OF(STAGES); i++) {
        char line[256];
        snprintf(line, sizeof line,
                 "conv src=1x6x14x23 filter=6x1x3x3 groups=6 pad=1 bias=auto data=%s then %s",
                 DATA[_i], STAGES[i]);
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, line);
        ck_assert_msg(same_bytes(&data.problem, i, &comparison), "%s", comparison.failure);
        if (_i == 0 && i == 0)
            ck_assert_int_le(comparison.counters.redone, comparison.counters.elements / 500);
        case_release(&data);
    }
}
END_TEST

static const struct {
    const char *backend, *algorithm, *line;
    bool takes;
} ASKED[] = {
    {NULL, NULL, CONV " then relu", false},
    {"* *", NULL, CONV " then relu", false},
    {"conv act=*", NULL, CONV " then relu", false},
    {"conv then relu", NULL, CONV " then relu", true},
    {"conv then relu", NULL, CONV, false},
    {"conv then relu", NULL, CONV " then relu then relu", false},
    {"conv then relu", NULL, CONV " bias=auto then relu", false},
    {"conv then {mul, add} then pool", NULL, CONV " then add b=1 then pool window=2", true},
    {"conv then {mul, add} then pool", NULL, CONV " then pool window=2 then add b=1", false},
    {"conv then {relu,tanh}", "conv then tanh", CONV " then relu", false},
    {"conv then {relu,tanh}", "conv stride=1", CONV " then relu", true}};

START_TEST(a_backend_gets_only_the_chains_that_it_spells_out)
{
    struct accepts *accepts = accepts_of(ASKED[_i].backend, ASKED[_i].algorithm);
    struct case_data data;
    load_case(&data, ASKED[_i].line);
    ck_assert(accepts_match(accepts, &data.problem, NULL) == ASKED[_i].takes);
    case_release(&data);
    accepts_free(accepts);
}
END_TEST

static enum shrink_answer fails_with_mul_and_pool(void *user, const char *line)
{
    (void)user;
    return strstr(line, "then mul") && strstr(line, "then pool") ? SHRINK_FAILS : SHRINK_PASSES;
}

START_TEST(shrinking_drops_stages_and_refits_b)
{
    const char *line = "conv src=2x9x9x5 filter=7x3x3x5 layout=nhwc then tanh then mul b=1x7 then "
                       "add b=2x7x7x7 then pool window=2 then relu";
    struct case_data data;
    struct shrunk shrunk;
    load_case(&data, line);
    ck_assert(shrink_chain(line, &data.problem,
                           &(struct shrinker){fails_with_mul_and_pool, NULL, NULL}, &shrunk));
    ck_assert_str_eq(shrunk.line,
                     "conv src=1x1x2x2 filter=1x1x1x1 then mul b=scalar then pool window=2");
    case_release(&data);
}
END_TEST

static const char *const CAUSES[][2] = {
    {" then mul b=4x1x1 then pool window=2", "stage 2, tanh, is missing"},
    {" then tanh then mul b=4x1x1 then pool window=2", "stages 1 and 2 are swapped"},
    {" then mul b=4x1x1 then sigmoid then pool window=2", "stage 2 computes sigmoid, not tanh"}};

START_TEST(a_missing_or_swapped_stage_is_named)
{
    char line[256];
    snprintf(line, sizeof line, CONV "%s", CAUSES[_i][0]);
    refops_case *asked, *computed;
    const refops_call *call, *other;
    refops_verdict verdict;
    refops_case_parse(CONV " then mul b=4x1x1 then tanh then pool window=2", NULL, &asked, NULL);
    ck_assert_int_eq(refops_case_load(asked, NULL, &call, NULL), REFOPS_OK);
    refops_case_parse(line, NULL, &computed, NULL);
    refops_case_bind(computed, _i == 1 ? "b2" : "b1", call->then->b, NULL);
    refops_case_bind(computed, "dst", call->dst, NULL);
    ck_assert_int_eq(refops_case_load(computed, NULL, &other, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_compute(other, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_verify(call, 0, &verdict, NULL), REFOPS_MISMATCH);
    ck_assert_msg(strstr(verdict.report, CAUSES[_i][1]), "%s", verdict.report);
    refops_case_free(asked);
    refops_case_free(computed);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_line_prints_in_one_spelling, 0, COUNT_OF(SPELLINGS));
    tcase_add_loop_test(tests, a_bad_chain_is_refused, 0, COUNT_OF(REFUSED));
    tcase_add_test(tests, a_chain_of_calls_by_hand);
    tcase_add_test(tests, convpool_equals_its_chain);
    tcase_add_test(tests, b_is_laid_out_like_the_result);
    tcase_add_test(tests, overlapping_windows_are_computed_once);
    tcase_add_loop_test(tests, a_failure_is_confirmed_where_that_is_affordable, 0,
                        COUNT_OF(REDUCED));
    tcase_add_test(tests, the_interval_holds_each_way_to_round);
    if (has_time_for("chains of scales and shifts"))
        tcase_add_loop_test(tests, scales_shifts_and_silu_give_the_same_bytes, 0, 4);
    tcase_add_loop_test(tests, the_fast_path_gives_the_same_bytes, 0, COUNT_OF(FIRSTS));
    tcase_add_loop_test(tests, a_backend_gets_only_the_chains_that_it_spells_out, 0,
                        COUNT_OF(ASKED));
    tcase_add_test(tests, shrinking_drops_stages_and_refits_b);
    tcase_add_loop_test(tests, a_missing_or_swapped_stage_is_named, 0, COUNT_OF(CAUSES));
}
