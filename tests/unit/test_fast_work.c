/* The work of a gradient follows its terms, however large its windows, strides or dilations are. */
#include "core/integer.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>

START_TEST(the_outputs_on_an_input_are_those_found_by_trying_all)
{
    uint64_t state = 1;
    for (int round = 0; round < 400; round++) {
        refops_axis axis = {.input = random_between(&state, 1, 40),
                            .taps = random_between(&state, 1, 7),
                            .stride = random_between(&state, 1, 12),
                            .dilation = random_between(&state, 1, 9),
                            .pad_begin = random_between(&state, 0, 5),
                            .output = random_between(&state, 1, 9)};
        if (round % 4 == 0)
            axis = axis_adaptive(axis.input, random_between(&state, 1, 50));
        bool agree = true;
        for (int64_t i = 0; i < axis.input; i++) {
            const struct progression outputs = axis_outputs_on(&axis, i);
            int64_t next = outputs.first;
            for (int64_t o = 0; o < axis.output; o++)
                for (int64_t k = 0; k < axis_window(&axis, o).taps; k++)
                    if (axis_input(&axis, o, k) == i) {
                        agree &= o == next && o <= outputs.last && axis_tap_on(&axis, o, i) == k;
                        next += outputs.step;
                    }
            agree &= next > outputs.last;
        }
        ck_assert_msg(agree, "round %d", round);
    }
}
END_TEST

/* Taking every tap for every pixel would be hundreds of steps a term in each. */
static const struct {
    const char *line;
    int steps_per_term;
    int pixels_per_sum; /* at least so many outputs for each that gets a plain sum */
} GRADIENTS[] = {
    {"pool_backward src=2x3x40x40 window=40", 2, 100},
    {"pool_backward src=1x1x5000 window=5000 mode=avg", 1, 100},
    {"pool_backward src=1x1x40x40 window=40 data=normal operands=tf32", 2, 100},
    {"pool_backward src=1x4x1x41x40 window=1x40x39 stride=1 mode=avg_exclude_pad dtype=f16", 1,
     100},
    {"pool_backward src=1x2x40x40 window=40 data=ties ties=any", 5, 1},
    {"pool_backward src=1x2x40x40 window=40 data=normal ties=split", 2, 100},
    {"pool_backward src=1x2x40x40 window=20 stride=10 data=ties ties=split", 5, 1},
    {"pool_backward src=1x2x40x40 window=40 math=sequential", 2, 100},
    {"pool_backward src=1x2x40x40 window=40 max_init=lowest operands=tf32x3", 2, 100},
    {"pool_backward src=1x9x24x24 window=16 stride=2 data=special ties=all", 8, 1},
    {"pool_backward src=1x1x900 window=290 dilation=3 stride=1 mode=avg", 8, 100},
    {"adaptive_pool_backward src=1x2x61x59 out=2", 2, 100},
    {"adaptive_pool_backward src=1x2x61x59 out=2 mode=avg", 1, 100},
};

START_TEST(steps_follow_terms)
{
    struct case_data data;
    load_case(&data, GRADIENTS[_i].line);
    ck_assert_int_eq(case_allocate_outputs(&data, NULL), REFOPS_OK);
    data.problem.options.threads = 1;
    struct counters counters = {0};
    int64_t steps = 0;
    const struct route route = {.kernels = kernels_best(), .counters = &counters, .steps = &steps};
    const struct view *output = problem_output(&data.problem);
    const struct targets targets = {output->role, output, output, output}; /* none is read */
    ck_assert_int_eq(route_compute(&route, &data.problem, &targets, NULL), REFOPS_OK);

    const int64_t terms = problem_terms(&data.problem);
    ck_assert_msg(steps > 0 && steps <= GRADIENTS[_i].steps_per_term * terms,
                  "%s: %" PRId64 " steps for %" PRId64 " terms", GRADIENTS[_i].line, steps, terms);
    ck_assert_msg(counters.plain * GRADIENTS[_i].pixels_per_sum <= 2 * view_count(output),
                  "%s: %" PRId64 " plain sums", GRADIENTS[_i].line, counters.plain);
    case_release(&data);
}
END_TEST

/* Each has hundreds of steps for a pixel in the plain loop, and needs some pixels summed again. */
static const char *const RESUMMED[] = {
    "conv_backward_data src=1x3x9x9 filter=12x3x3x3 pad=1 pad_mode=reflect data=normal",
    "conv_backward_data src=1x3x9x9 filter=12x3x5x5 pad=2 stride=2 pad_mode=circular dtype=f16",
    "conv_backward_data src=1x3x9x9 filter=12x3x3x3 pad=2 pad_mode=replicate dtype=i8",
    "conv_backward_data src=1x2x32x32 filter=2x2x16x16 stride=16 data=special",
};

START_TEST(a_convolution_leaves_few_pixels_to_the_plain_loop)
{
    struct case_data data;
    load_case(&data, RESUMMED[_i]);
    ck_assert_int_eq(case_allocate_outputs(&data, NULL), REFOPS_OK);
    data.problem.options.threads = 1;
    struct counters counters = {0};
    const struct route route = {.kernels = kernels_best(), .counters = &counters};
    const struct view *output = problem_output(&data.problem);
    const struct targets targets = {output->role, output, output, output}; /* none is read */
    ck_assert_int_eq(route_compute(&route, &data.problem, &targets, NULL), REFOPS_OK);
    ck_assert_msg(counters.redone > 0 && counters.plain * 10 <= counters.redone,
                  "%s: %" PRId64 " plain sums of %" PRId64, RESUMMED[_i], counters.plain,
                  counters.redone);
    struct comparison comparison = {0};
    ck_assert_msg(same_bytes(&data.problem, 1, &comparison), "%s", comparison.failure);
    case_release(&data);
}
END_TEST

struct tally_of_products {
    struct trace trace;
    int64_t count;
};

static void count_product(struct trace *trace, const struct event *event)
{
    ((struct tally_of_products *)trace)->count += event->kind == EVENT_PRODUCT;
}

/* One weight of each of the 5 output channels lies on a pixel, of their 256. */
START_TEST(the_plain_loop_can_pass_over_idle_weights)
{
    struct case_data data;
    load_case(&data, "conv_backward_data src=1x1x64x64 filter=5x1x16x16 stride=16");
    double values[2];
    for (int skips = 0; skips < 2; skips++) {
        struct tally_of_products products = {.trace = {.record = count_product}};
        data.problem.conv.skips_idle_weights = skips;
        values[skips] =
            conv_result(&data.problem.conv, (int64_t[]){0, 0, 0, 21, 40}, &products.trace).value;
        ck_assert_int_eq(products.count, skips ? 5 : 5 * 256);
    }
    ck_assert(values[0] == values[1]);
    case_release(&data);
}
END_TEST

static const char *any_of(uint64_t *state, const char *const *words, size_t count)
{
    return words[random_between(state, 0, (int64_t)count - 1)];
}

/* The usual random cases have small windows. */
START_TEST(large_windows_agree)
{
    static const char *const SHAPES[] = {
        "pool_backward src=1x2x9x11 window=8x9 stride=1",
        "pool_backward src=2x9x8x2 window=9x8 layout=nhwc",
        "pool_backward src=1x1x150 window=70 stride=65 pad=30 ceil=1",
        "pool_backward src=1x1x135 window=64 dilation=2 stride=3",
        "pool_backward src=1x1x5x4x9 window=4x4x4 stride=1x4x5",
        "pool_backward src=1x2x24 window=16 stride=1",
        "adaptive_pool_backward src=1x2x9x19 out=1x2",
        "pool src=1x9x70 window=65 stride=2 index=image"};
    static const char *const MODES[] = {
        "",           "ties=last", "ties=any",        "ties=all", "ties=split",
        "nan=ignore", "nan=any",   "max_init=lowest", "mode=avg", "mode=avg_exclude_pad"};
    static const char *const DATA[] = {"", "data=normal", "data=ties", "data=special"};
    static const char *const NUMBERS[] = {"",
                                          "",
                                          "dtype=f16",
                                          "operands=bf16",
                                          "operands=tf32",
                                          "ftz=1",
                                          "math=sequential",
                                          "dtype=f8e4m3",
                                          "dtype=i8"};
    struct comparison comparison = {0};
    const int rounds = test_rounds(240);
    for (int seed = 0; seed < rounds; seed++) {
        uint64_t state = (uint64_t)seed;
        const char *mode = any_of(&state, MODES, COUNT_OF(MODES));
        const char *values = any_of(&state, DATA, COUNT_OF(DATA));
        char line[256];
        snprintf(line, sizeof line, "%s %s %s %s", SHAPES[(size_t)seed % COUNT_OF(SHAPES)], mode,
                 values, any_of(&state, NUMBERS, COUNT_OF(NUMBERS)));
        struct case_spec spec;
        struct case_data data;
        if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK)
            continue;
        if (case_plan(&data, &spec, NULL, NULL) == REFOPS_OK && case_load(&data, NULL) == REFOPS_OK)
            ck_assert_msg(same_bytes_disturbed(data.problem, state, &comparison), "%s\nseed %d: %s",
                          comparison.failure, seed, line);
        case_release(&data);
    }
    ck_assert_int_ge(comparison.cases, rounds / 2);
}
END_TEST

/* With padding, or an image that ends inside a window, some phases read other pixels. */
START_TEST(phases_that_share_their_planes_agree)
{
    static const char *const SHAPES[] = {
        "conv_backward_data src=2x2x8x12 filter=7x2x4x4 stride=4",
        "conv_backward_data src=3x1x11x9 filter=9x1x3x2 stride=3x2 pad=1x0 flip=1",
        "conv_backward_data src=2x50x2 filter=101x4x2 stride=4 layout=nwc",
        "conv_transpose src=2x5x2x3x3 filter=5x2x2x2x2 stride=2 bias=auto"};
    static const char *const NUMBERS[] = {"", "data=wide", "data=normal", "dtype=i8", "dtype=f16"};
    struct comparison comparison = {0};
    for (int seed = 0; seed < test_rounds(60); seed++) {
        char line[256];
        snprintf(line, sizeof line, "%s %s", SHAPES[(size_t)seed % COUNT_OF(SHAPES)],
                 NUMBERS[(size_t)seed % COUNT_OF(NUMBERS)]);
        struct case_data data;
        load_case(&data, line);
        ck_assert_msg(same_bytes_disturbed(data.problem, (uint64_t)seed, &comparison),
                      "%s\nseed %d: %s", comparison.failure, seed, line);
        case_release(&data);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_outputs_on_an_input_are_those_found_by_trying_all);
    tcase_add_loop_test(tests, steps_follow_terms, 0, COUNT_OF(GRADIENTS));
    tcase_add_loop_test(tests, a_convolution_leaves_few_pixels_to_the_plain_loop, 0,
                        COUNT_OF(RESUMMED));
    tcase_add_test(tests, the_plain_loop_can_pass_over_idle_weights);
    tcase_add_test(tests, large_windows_agree);
    tcase_add_test(tests, phases_that_share_their_planes_agree);
}
