/* reduce and adaptive pooling against GMP and sums worked by hand. The expected values are
 * scattered from each input, and a pixel is in a window if the two overlap as real intervals. */
#include "core/names.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const DTYPES[] = {"f32", "f16", "bf16", "i8"};

static struct rational_sum *start_sums(int64_t count)
{
    struct rational_sum *sums = calloc(count, sizeof *sums);
    for (int64_t i = 0; i < count; i++)
        rational_sum_start(&sums[i]);
    return sums;
}

static void expect_at(struct layer *layer, enum role role, int64_t position, double expected)
{
    const double got = layer_get(layer, role, position);
    if (!same_number(got + 0.0, expected + 0.0))
        ck_abort_msg("%s: element %d is %a, not %a", layer->text, (int)position, got, expected);
}

static void expect_sums(struct layer *layer, enum role role, struct rational_sum *sums)
{
    const struct dtype *type = problem_output(&layer->problem)->type;
    for (int64_t i = 0; i < layer_count(layer, role); i++)
        expect_at(layer, role, i, rational_sum_finish(&sums[i], type, TIES_TO_EVEN));
    free(sums);
}

/* Of the output that element `position` of `a` goes to. */
static int64_t reduced_position(const struct shape *a, int axes, int64_t position)
{
    int64_t reduced = 0, pitch = 1;
    for (int axis = a->rank - 1; axis >= 0; position /= a->size[axis--]) {
        if (axes >> axis & 1)
            continue;
        reduced += position % a->size[axis] * pitch;
        pitch *= a->size[axis];
    }
    return reduced;
}

START_TEST(reductions_are_exact)
{
    static const char *const FNS[] = {"sum", "mean", "max", "min"};
    uint64_t seed = 1 + _i;
    for (int round = 0; round < test_rounds(240); round++) {
        struct shape a = {.rank = (int)random_between(&seed, 1, 6)}, list = {0};
        const int axes = (int)random_between(&seed, 1, (1 << a.rank) - 1);
        for (int axis = 0; axis < a.rank; axis++) {
            a.size[axis] = random_between(&seed, 1, 1 + 12 / a.rank);
            if (axes >> axis & 1)
                list.size[list.rank++] = axis;
        }
        struct layer layer;
        layer_open(&layer, "reduce a=%s fn=%s axes=%s dtype=%s", shape_text(&a).text, FNS[_i],
                   shape_text(&list).text, DTYPES[round % 4]);
        layer_fill(&layer, &seed, round / 4 % HOSTILE_KINDS);
        layer_compute(&layer);

        const int64_t inputs = shape_count(&a), outputs = layer_count(&layer, ROLE_DST);
        ck_assert_int_eq(outputs, reduced_position(&a, axes, inputs - 1) + 1);
        struct rational_sum *sums = _i < 2 ? start_sums(outputs) : NULL;
        double *extremes = calloc(outputs, sizeof *extremes);
        for (int64_t i = 0; i < outputs; i++)
            extremes[i] = _i == 2 ? -INFINITY : INFINITY;
        for (int64_t i = 0; i < inputs; i++) {
            const int64_t to = reduced_position(&a, axes, i);
            const double x = layer_get(&layer, ROLE_A, i);
            if (sums)
                rational_sum_add(&sums[to], x, 1, _i == 1 ? inputs / outputs : 1);
            else if (isnan(x) || (_i == 2 ? x > extremes[to] : x < extremes[to]))
                extremes[to] = x;
        }
        for (int64_t i = 0; i < outputs && !sums; i++)
            expect_at(&layer, ROLE_DST, i, extremes[i]);
        if (sums)
            expect_sums(&layer, ROLE_DST, sums);
        free(extremes);
        layer_close(&layer);
    }
}
END_TEST

struct planes {
    struct shape input, output;
};

/* On each axis, pixel i covers i / input to (i + 1) / input of the image, and likewise window o. */
static bool overlap(const struct planes *planes, int64_t pixel, int64_t window)
{
    bool overlaps = true;
    for (int axis = planes->input.rank - 1; axis >= 0; axis--) {
        const int64_t input = planes->input.size[axis], output = planes->output.size[axis];
        const int64_t i = pixel % input, o = window % output;
        overlaps &= i * output < (o + 1) * input && o * input < (i + 1) * output;
        pixel /= input;
        window /= output;
    }
    return overlaps;
}

/* Of the two channels' windows, number `w`. It adds to `sums` what that window gives. */
static void scatter_window(struct layer *layer, const struct planes *planes, int64_t w,
                           struct rational_sum *sums)
{
    const int64_t pixels = shape_count(&planes->input), windows = shape_count(&planes->output);
    const int64_t start = w / windows * pixels;
    const bool is_max = layer->problem.pool.params.mode == REFOPS_POOL_MAX;
    const bool is_forward = layer_count(layer, ROLE_DST) > 0;
    long taps = 0, winning_tap = 0;
    int64_t winner = -1;
    for (int64_t p = 0; p < pixels; p++) {
        if (!overlap(planes, p, w % windows))
            continue;
        const double x = layer_get(layer, ROLE_SRC, start + p);
        const double best = winner < 0 ? 0 : layer_get(layer, ROLE_SRC, start + winner);
        if (winner < 0 || x > best || (isnan(x) && !isnan(best))) {
            winner = p;
            winning_tap = taps;
        }
        taps++;
    }
    for (int64_t p = 0; p < pixels; p++) {
        if (is_max ? p != winner : !overlap(planes, p, w % windows))
            continue;
        rational_sum_add(&sums[is_forward ? w : start + p],
                         is_forward ? layer_get(layer, ROLE_SRC, start + p)
                                    : layer_get(layer, ROLE_DST_GRAD, w),
                         1, is_max ? 1 : taps);
    }
    if (layer_count(layer, ROLE_INDEX))
        expect_at(layer, ROLE_INDEX, w,
                  (double)(layer->problem.pool.params.index == REFOPS_INDEX_IMAGE ? winner
                                                                                  : winning_tap));
}

START_TEST(adaptive_pooling_is_exact)
{
    static const char *const FORMS[] = {
        "adaptive_pool mode=avg", "adaptive_pool index=image", "adaptive_pool index=window",
        "adaptive_pool_backward mode=avg", "adaptive_pool_backward mode=max"};
    uint64_t seed = 11 + _i;
    for (int round = 0; round < test_rounds(144); round++) {
        const int rank = (int)random_between(&seed, 1, 3);
        struct planes planes = {{.rank = rank}, {.rank = rank}};
        for (int axis = 0; axis < rank; axis++) {
            planes.input.size[axis] = random_between(&seed, 1, 1 + 14 / rank);
            planes.output.size[axis] = random_between(&seed, 1, 1 + 10 / rank);
        }
        struct layer layer;
        layer_open(&layer, "%s src=1x2x%s out=%s dtype=%s", FORMS[_i],
                   shape_text(&planes.input).text, shape_text(&planes.output).text,
                   DTYPES[round % (_i < 3 ? 4 : 3)]);
        layer_fill(&layer, &seed, round / 12 % HOSTILE_KINDS);
        layer_compute(&layer);
        const enum role output = layer.problem.op->output;
        struct rational_sum *sums = start_sums(layer_count(&layer, output));
        for (int64_t w = 0; w < 2 * shape_count(&planes.output); w++)
            scatter_window(&layer, &planes, w, sums);
        expect_sums(&layer, output, sums);
        layer_close(&layer);
    }
}
END_TEST

START_TEST(the_longest_window_is_known_beforehand)
{
    for (int64_t input = 1; input < 40; input++) {
        for (int64_t output = 1; output < 40; output++) {
            const struct planes planes = {{1, {input}}, {1, {output}}};
            int64_t longest = 0;
            for (int64_t o = 0; o < output; o++) {
                int64_t taps = 0;
                for (int64_t i = 0; i < input; i++)
                    taps += overlap(&planes, i, o);
                longest = taps > longest ? taps : longest;
            }
            ck_assert_int_eq(axis_adaptive(input, output).taps, longest);
        }
    }
}
END_TEST

/* 5 to 3 has the windows 0..1, 1..3 and 3..4. All pixels tie, so each window may pick any. */
START_TEST(a_gradient_of_equal_maxima_needs_one_consistent_choice)
{
    struct layer layer;
    layer_open(&layer, "adaptive_pool_backward src=1x1x5 out=3 ties=any dtype=f32");
    layer_set(&layer, ROLE_SRC, "7");
    layer_set(&layer, ROLE_DST_GRAD, "1 2 4");
    layer_expect(&layer, ROLE_SRC_GRAD, "1 2 0 4 0");
    static const char *const RIGHT[] = {"0 3 0 0 4", "1 0 0 6 0", "0 1 2 4 0"};
    static const char *const WRONG[] = {"0 0 0 0 0", "1 3 2 6 4", "1 2 2 4 0", "1 2 0 0 0",
                                        "0 2 1 4 0"};
    for (size_t i = 0; i < sizeof RIGHT / sizeof *RIGHT; i++)
        ck_assert_int_eq(layer_verdict(&layer, ROLE_SRC_GRAD, RIGHT[i]), REFOPS_OK);
    for (size_t i = 0; i < sizeof WRONG / sizeof *WRONG; i++)
        ck_assert_int_eq(layer_verdict(&layer, ROLE_SRC_GRAD, WRONG[i]), REFOPS_MISMATCH);
    layer_close(&layer);
}
END_TEST

START_TEST(a_minimum_that_ignores_nan_reads_it_as_infinity)
{
    struct layer layer;
    layer_open(&layer, "reduce a=2x3 fn=min axes=1 nan=ignore dtype=f32");
    layer_set(&layer, ROLE_A, "nan 2 5 nan nan nan");
    layer_expect(&layer, ROLE_DST, "2 inf");
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "nan inf"), REFOPS_MISMATCH);
    layer_close(&layer);
}
END_TEST

START_TEST(a_sum_beyond_i32_is_an_error)
{
    struct layer layer;
    layer_open(&layer, "reduce a=2 fn=sum dtype=i32");
    layer_set(&layer, ROLE_A, "2147483646 1");
    layer_expect(&layer, ROLE_DST, "2147483647");
    layer_set(&layer, ROLE_A, "2147483647 1");
    ck_assert_int_eq(call_compute(layer.call, NULL), REFOPS_BAD_INPUT);
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reductions_are_exact, 0, 4);
    tcase_add_loop_test(tests, adaptive_pooling_is_exact, 0, 5);
    tcase_add_test(tests, the_longest_window_is_known_beforehand);
    tcase_add_test(tests, a_gradient_of_equal_maxima_needs_one_consistent_choice);
    tcase_add_test(tests, a_minimum_that_ignores_nan_reads_it_as_infinity);
    tcase_add_test(tests, a_sum_beyond_i32_is_an_error);
}
