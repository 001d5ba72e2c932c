/* Every summing operator against GMP, on random geometry and hostile data. The expected values
 * come from one scatter loop over (output, tap) pairs, unlike the oracle's gathers. */
#include "core/names.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const DTYPES[] = {"f32", "f16", "bf16", "i8"};

/* Where one tap of one window lies. */
struct tap {
    int64_t pixel; /* row-major in the plane */
    bool in_image, in_padded_image;
};

static struct tap locate(const refops_axis *axes, int64_t output, int64_t tap, bool flip)
{
    struct tap found = {0, true, true};
    int64_t pitch = 1;
    for (int i = 2; i >= 0; i--) {
        const refops_axis *axis = &axes[i];
        const int64_t k = flip ? axis->taps - 1 - tap % axis->taps : tap % axis->taps;
        const int64_t at =
            output % axis->output * axis->stride + k * axis->dilation - axis->pad_begin;
        found.in_image &= at >= 0 && at < axis->input;
        found.in_padded_image &= at < axis->input + axis->pad_end;
        found.pixel += at * pitch;
        pitch *= axis->input;
        output /= axis->output;
        tap /= axis->taps;
    }
    return found;
}

struct volumes {
    int64_t input, output, taps;
};

static struct volumes volumes_of(const refops_axis *a)
{
    return (struct volumes){a[0].input * a[1].input * a[2].input,
                            a[0].output * a[1].output * a[2].output,
                            a[0].taps * a[1].taps * a[2].taps};
}

static struct rational_sum *start_sums(const struct layer *layer)
{
    const int64_t count = view_count(problem_output(&layer->problem));
    struct rational_sum *sums = calloc(count, sizeof *sums);
    for (int64_t i = 0; i < count; i++)
        rational_sum_start(&sums[i]);
    return sums;
}

static void compare_and_close(struct layer *layer, struct rational_sum *sums)
{
    const struct view *output = problem_output(&layer->problem);
    layer_compute(layer);
    for (int64_t i = 0; i < view_count(output); i++) {
        const double want =
            rational_sum_finish(&sums[i], output->type, (enum rounding)layer->call->options->round);
        const double got = layer_get(layer, output->role, i);
        if (!same_number(got, want))
            ck_abort_msg("%s: element %d is %a, not %a", layer->text, (int)i, got, want);
        if (!range_accepts(layer_range(layer, i), want))
            ck_abort_msg("%s: element %d lies outside its interval", layer->text, (int)i);
    }
    free(sums);
    layer_close(layer);
}

static void add_product(const struct layer *layer, struct rational_sum *sums, int64_t src,
                        int64_t filter, int64_t dst)
{
    if (layer->call->op == REFOPS_CONV)
        rational_sum_add(
            &sums[dst], layer_get(layer, ROLE_SRC, src) - layer->call->conv->quant.src_zero,
            layer_get(layer, ROLE_FILTER, filter) - layer->call->conv->quant.filter_zero, 1);
    else if (layer->call->op == REFOPS_CONV_BACKWARD_DATA)
        rational_sum_add(&sums[src], layer_get(layer, ROLE_DST_GRAD, dst),
                         layer_get(layer, ROLE_FILTER, filter), 1);
    else
        rational_sum_add(&sums[filter], layer_get(layer, ROLE_DST_GRAD, dst),
                         layer_get(layer, ROLE_SRC, src), 1);
}

static void scatter_convolution(const struct layer *layer, struct rational_sum *sums)
{
    const refops_geometry *g = layer->call->geometry;
    const struct volumes v = volumes_of(g->conv);
    const int64_t inputs = g->src_channels / g->groups, outputs = g->dst_channels / g->groups;
    for (int64_t dst = 0; dst < g->batch * g->dst_channels * v.output; dst++) {
        const int64_t n = dst / v.output / g->dst_channels, oc = dst / v.output % g->dst_channels;
        for (int64_t k = 0; k < inputs * v.taps; k++) {
            const struct tap tap =
                locate(g->conv, dst % v.output, k % v.taps, layer->call->conv->flip);
            const int64_t plane = n * g->src_channels + oc / outputs * inputs + k / v.taps;
            if (tap.in_image)
                add_product(layer, sums, plane * v.input + tap.pixel, oc * inputs * v.taps + k,
                            dst);
        }
    }
    const int64_t count = view_count(problem_output(&layer->problem)),
                  channels = layer_count(layer, ROLE_BIAS);
    for (int64_t i = 0; i < count; i++) {
        if (channels)
            rational_sum_add(
                &sums[i], layer_get(layer, ROLE_BIAS, i / (count / g->batch / channels) % channels),
                1, 1);
        if (layer->call->residual)
            rational_sum_add(&sums[i], layer_get(layer, ROLE_RESIDUAL, i), 1, 1);
    }
}

START_TEST(convolutions_equal_the_rational_sum_rounded_once)
{
    static const char *const ADDENDS[] = {"", "bias=auto", "bias=auto residual=auto"};
    uint64_t seed = 10 + _i;
    for (int round = 0; round < test_rounds(240); round++) {
        const struct random_window window =
            random_window(&seed, 1 + (int)random_between(&seed, 0, 2));
        const int groups = (int)random_between(&seed, 1, 2),
                  inputs = (int)random_between(&seed, 1, 3);
        const int outputs = (int)random_between(&seed, 1, 2),
                  flip = (int)random_between(&seed, 0, 1);
        const int addends = (int)random_between(&seed, 0, 2 - _i),
                  rule = (int)random_between(&seed, 0, 3);
        struct layer layer;
        layer_open(
            &layer, "%s src=2x%dx%s filter=%dx%dx%s groups=%d flip=%d %s %s dtype=%s round=%s %s",
            OPS[_i].name, groups * inputs, window.image, groups * outputs, inputs, window.taps,
            groups, flip, window.keys, ADDENDS[addends], DTYPES[round % 4], ROUND_NAMES[rule],
            round % 4 == 3 && _i == REFOPS_CONV ? "src_zero=-7 filter_zero=3" : "");
        layer_fill(&layer, &seed, round / 4 % HOSTILE_KINDS);
        struct rational_sum *sums = start_sums(&layer);
        scatter_convolution(&layer, sums);
        compare_and_close(&layer, sums);
    }
}
END_TEST

static void scatter_average(const struct layer *layer, struct rational_sum *sums, int64_t dst)
{
    const refops_axis *axes = layer->call->geometry->pool;
    const struct volumes v = volumes_of(axes);
    const bool counts_padding = layer->call->pool->mode == REFOPS_POOL_AVG;
    long divisor = 0;
    for (int64_t k = 0; k < v.taps; k++) {
        const struct tap tap = locate(axes, dst % v.output, k, false);
        divisor += counts_padding ? tap.in_padded_image : tap.in_image;
    }
    for (int64_t k = 0; k < v.taps; k++) {
        const struct tap tap = locate(axes, dst % v.output, k, false);
        const int64_t src = dst / v.output * v.input + tap.pixel;
        if (layer->call->op == REFOPS_POOL_BACKWARD && tap.in_image)
            rational_sum_add(&sums[src], layer_get(layer, ROLE_DST_GRAD, dst), 1, divisor);
        else if (layer->call->op == REFOPS_POOL &&
                 (tap.in_image || (counts_padding && tap.in_padded_image)))
            rational_sum_add(&sums[dst],
                             tap.in_image ? layer_get(layer, ROLE_SRC, src)
                                          : layer->call->pool->zero,
                             1, divisor);
    }
}

/* The first maximum, where NaN beats every number. */
static void scatter_maximum(const struct layer *layer, struct rational_sum *sums, int64_t dst)
{
    const refops_axis *axes = layer->call->geometry->pool;
    const struct volumes v = volumes_of(axes);
    int64_t best = -1;
    double most = 0;
    for (int64_t k = 0; k < v.taps; k++) {
        const struct tap tap = locate(axes, dst % v.output, k, false);
        const int64_t src = dst / v.output * v.input + tap.pixel;
        if (tap.in_image &&
            (best < 0 || (!isnan(most) && !(layer_get(layer, ROLE_SRC, src) <= most)))) {
            best = src;
            most = layer_get(layer, ROLE_SRC, src);
        }
    }
    rational_sum_add(&sums[best], layer_get(layer, ROLE_DST_GRAD, dst), 1, 1);
}

START_TEST(averages_and_gradients_equal_the_rational_sum_rounded_once)
{
    uint64_t seed = 20 + _i;
    for (int round = 0; round < test_rounds(600); round++) {
        const struct random_window window =
            random_window(&seed, 1 + (int)random_between(&seed, 0, 2));
        const int mode = (int)random_between(&seed, _i == REFOPS_POOL, 2),
                  ceil = (int)random_between(&seed, 0, 1);
        struct layer layer;
        layer_open(&layer, "%s src=2x2x%s window=%s %s mode=%s ceil=%d dtype=%s round=%s %s",
                   OPS[_i].name, window.image, window.taps, window.keys, MODE_NAMES[mode], ceil,
                   DTYPES[round % 4], ROUND_NAMES[random_between(&seed, 0, 3)],
                   round % 8 == 3 && _i == REFOPS_POOL ? "src_zero=-9" : "");
        layer_fill(&layer, &seed, round / 4 % HOSTILE_KINDS);
        struct rational_sum *sums = start_sums(&layer);
        for (int64_t dst = 0;
             dst < layer_count(&layer, _i == REFOPS_POOL ? ROLE_DST : ROLE_DST_GRAD); dst++)
            (mode == REFOPS_POOL_MAX ? scatter_maximum : scatter_average)(&layer, sums, dst);
        compare_and_close(&layer, sums);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, convolutions_equal_the_rational_sum_rounded_once, REFOPS_CONV,
                        REFOPS_CONV_BACKWARD_FILTER + 1);
    tcase_add_loop_test(tests, averages_and_gradients_equal_the_rational_sum_rounded_once,
                        REFOPS_POOL, REFOPS_POOL_BACKWARD + 1);
}
