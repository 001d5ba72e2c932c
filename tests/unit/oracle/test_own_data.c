/* The own-data rule, both ways, on kernels that are simulated here: a 1x1 convolution of long sums.
 * bench/own_data.py measures it on real libraries and data. */
#include "support/layer.h"
#include "support/random.h"
#include "support/test.h"

#include "numeric/activation.h"

#include <math.h>
#include <string.h>

enum { TERMS = 2048, PIXELS = 12, FILTERS = 8, DROPPED = 1234 };

enum data {
    NORMAL,
    POSITIVE,
    CONSTANT,
    STEPS,
    SORTED,
    ALTERNATING,
    ONE_HUGE,
    ABSORBED,
    DATA_KINDS
};

static double draw(enum data data, bool is_weight, int k, uint64_t *seed)
{
    const double unit = random_unit(seed);
    const double normal = 2 * (unit + random_unit(seed) + random_unit(seed) - 1.5);
    switch (data) {
    case POSITIVE: return unit;
    case CONSTANT: return is_weight ? 0.1 : 0.7;
    case STEPS: return is_weight ? (k / 8 % 2 ? -0.3 : 0.3001) : 0.7; /* roundings repeat */
    case SORTED: return is_weight && k >= TERMS / 2 ? -unit : unit;
    case ALTERNATING: return is_weight && k % 2 ? -unit : unit;
    case ONE_HUGE: return is_weight ? 1 : k == 0 ? 8192 : normal;
    /* P is small, but a chain for each sign reaches 128 and then absorbs 0.45 ulp at each step. */
    case ABSORBED: return !is_weight ? 1 : k >= 256 ? 0.45 * 0x1p-11 : k / 2 % 2 ? -32 : 32;
    default: return normal;
    }
}

static void open_layer(struct layer *layer, enum data data, const char *op, const char *keys)
{
    uint64_t seed = data;
    layer_open(layer, "%s src=1x%dx%d filter=%dx%dx1 %s", op, TERMS,
               PIXELS * (strcmp(op, "convpool") == 0 ? 2 : 1), FILTERS, TERMS, keys);
    const int64_t pixels = layer_count(layer, ROLE_SRC) / TERMS;
    const struct format *format = layer->problem.conv.src.type->format;
    for (int64_t i = 0; i < layer_count(layer, ROLE_SRC); i++)
        layer_put(
            layer, ROLE_SRC, i,
            round_to_format(draw(data, false, (int)(i / pixels), &seed), format, TIES_TO_EVEN));
    for (int64_t i = 0; i < layer_count(layer, ROLE_FILTER); i++)
        layer_put(
            layer, ROLE_FILTER, i,
            round_to_format(draw(data, true, (int)(i % TERMS), &seed) / 32, format, TIES_TO_EVEN));
}

struct kernel {
    int lanes;
    bool truncates, by_sign, evens_first;
    const struct format *operands;
    enum rounding cut;
    bool drops, drops_once;
};

static double add(const struct kernel *kernel, double a, double b)
{
    return round_to_format(add_to_odd(a, b), &FORMAT_F32,
                           kernel->truncates ? TOWARD_ZERO : TIES_TO_EVEN);
}

static double convolve(const struct layer *layer, const struct kernel *kernel, int oc, int pixel)
{
    const struct conv *conv = &layer->problem.conv;
    double sums[16] = {0}, total = 0;
    for (int turn = 0; turn < TERMS; turn++) {
        const int k = kernel->evens_first ? 2 * turn % TERMS + 2 * turn / TERMS : turn;
        double x = read_at(&conv->src, 0, k, 0, 0, pixel).value;
        double w = read_at(&conv->filter, oc, k, 0, 0, 0).value;
        if (kernel->operands) {
            x = round_to_format(x, kernel->operands, kernel->cut);
            w = round_to_format(w, kernel->operands, kernel->cut);
        }
        const int lane = kernel->by_sign ? x * w < 0 : k % (kernel->lanes ? kernel->lanes : 1);
        if (k != DROPPED || !(kernel->drops || (kernel->drops_once && oc == 3 && pixel == 5)))
            sums[lane] = add(kernel, sums[lane], x * w);
    }
    for (int lane = 0; lane < 16; lane++)
        total = add(kernel, total, sums[lane]);
    return activation_sequential(conv_act(conv), total);
}

static struct verdict judge_output(const struct layer *layer)
{
    const struct problem *problem = &layer->problem;
    struct expected expected = layer_expected(problem);
    const struct actual got = actual_of(problem);
    struct verdict verdict;
    ck_assert_int_eq(verdict_reach(problem, &expected, &got, false, &verdict, NULL), REFOPS_OK);
    layer_free_expected(&expected);
    return verdict;
}

static struct verdict judge_kernel(struct layer *layer, struct kernel kernel)
{
    const struct problem *problem = &layer->problem;
    for (int i = 0; i < FILTERS * PIXELS; i++) {
        const int oc = i / PIXELS, pixel = i % PIXELS;
        double y = problem->op->pools ? fmax(convolve(layer, &kernel, oc, 2 * pixel),
                                             convolve(layer, &kernel, oc, 2 * pixel + 1))
                                      : convolve(layer, &kernel, oc, pixel);
        y = problem->conv.params.clamp.has_max ? fmin(y, problem->conv.params.clamp.max) : y;
        layer_put(layer, ROLE_DST, i, narrow(&problem->numerics, problem_output(problem)->type, y));
    }
    return judge_output(layer);
}

START_TEST(right_kernels_pass_on_awkward_data)
{
    static const struct kernel KERNELS[] = {{.lanes = 1},
                                            {.by_sign = true},
                                            {.lanes = 1, .truncates = true},
                                            {.evens_first = true, .truncates = true},
                                            {.lanes = 2, .truncates = true},
                                            {.lanes = 16, .truncates = true}};
    struct layer layer;
    open_layer(&layer, _i, "conv", "");
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        ck_assert_msg(judge_kernel(&layer, KERNELS[i]).status == REFOPS_OK, "kernel %zu", i);
    layer_close(&layer);
}
END_TEST

/* After a first term of 12000, f32 rounds each of the others to a multiple of 2^-10. On these data
 * that loses just what TF32 would. */
enum mimic { UNIT_WEIGHTS, NEARLY_UNIT_WEIGHTS, NEARLY_WHOLE_PIXELS, TWO_LEVELS, MIMICS };

static double mimic_pixel(enum mimic mimic, double level, uint64_t *seed)
{
    const double unit = random_unit(seed), sign = random_unit(seed) < 0.5 ? -1 : 1;
    switch (mimic) {
    case NEARLY_WHOLE_PIXELS: return sign * (16 + floor(64 * unit)) / 16 + level * 0x1p-14;
    case TWO_LEVELS: return sign * (1 + 0x1p-10 + 0x1p-12);
    default: return sign * (1 + unit);
    }
}

static double mimic_weight(enum mimic mimic, uint64_t *seed)
{
    const double sign = random_unit(seed) < 0.5 ? -1 : 1;
    switch (mimic) {
    case NEARLY_UNIT_WEIGHTS: return sign * (1 + 0x1p-23);
    case NEARLY_WHOLE_PIXELS: return 3;
    case TWO_LEVELS: return sign * (1 + 0x1p-5); /* the cut product has a bit at 2^-15 */
    default: return sign;
    }
}

START_TEST(absorbed_bits_are_not_taken_for_tf32)
{
    struct layer layer;
    open_layer(&layer, NORMAL, "conv", "");
    uint64_t seed = 1;
    for (int i = 0; i < TERMS * PIXELS; i++)
        layer_put(&layer, ROLE_SRC, i,
                  i < PIXELS ? 12000 : (float)mimic_pixel(_i, i % PIXELS / 8.0, &seed));
    for (int i = 0; i < FILTERS * TERMS; i++) {
        const double scale = _i == TWO_LEVELS ? 1 : 1 << i / TERMS;
        layer_put(&layer, ROLE_FILTER, i, scale * (i % TERMS ? mimic_weight(_i, &seed) : 1));
    }
    ck_assert_int_eq(judge_kernel(&layer, (struct kernel){0}).status, REFOPS_OK);
    layer_close(&layer);
}
END_TEST

/* The gradient is positive on the left and negative on the right, and the kernel goes down each
 * column in turn. So its sum climbs to M, though in the plain loop's order it stays near 0. */
START_TEST(a_truncating_kernel_may_take_any_axis_first)
{
    enum { SIDE = 48 };
    struct layer layer;
    layer_open(&layer, "conv_backward_filter src=1x1x%dx%d filter=1x1x1x1", SIDE, SIDE);
    layer_set(&layer, ROLE_SRC, "1");
    uint64_t seed = 1;
    double total = 0;
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++) {
            const float term =
                (float)(column < SIDE / 2 ? random_unit(&seed) : -random_unit(&seed));
            layer_put(&layer, ROLE_DST_GRAD, row * SIDE + column, term * 0.7F);
            total = add(&(struct kernel){.truncates = true}, total, term * 0.7F);
        }
    }
    layer_put(&layer, ROLE_FILTER_GRAD, 0, total);
    ck_assert_int_eq(judge_output(&layer).status, REFOPS_OK);
    layer_close(&layer);
}
END_TEST

START_TEST(cut_operands_are_named_through_later_stages)
{
    static const char *const KEYS[] = {"",         "act=relu", "act=hswish clamp_max=2",
                                       "act=tanh", "ftz=1",    "act=relu pool_window=2"};
    struct layer layer;
    open_layer(&layer, NORMAL, _i == 5 ? "convpool" : "conv", KEYS[_i]);
    ck_assert_int_eq(judge_kernel(&layer, (struct kernel){0}).status, REFOPS_OK);
    const struct kernel tf32 = {.operands = &FORMAT_TF32, .cut = _i % 2 ? TIES_AWAY : TOWARD_ZERO};
    const struct verdict verdict = judge_kernel(&layer, tf32);
    ck_assert_int_eq(verdict.status, REFOPS_MISMATCH);
    ck_assert_int_eq(verdict.own_data.cut.bits, 11);
    ck_assert_int_eq(verdict.own_data.cut.truncated, _i % 2 == 0);

    layer.problem.numerics.proven_only = true;
    ck_assert_int_eq(judge_kernel(&layer, tf32).status, REFOPS_OK);
    layer_close(&layer);
}
END_TEST

START_TEST(an_allowance_for_tf32_does_not_cover_bf16)
{
    struct layer layer;
    open_layer(&layer, NORMAL, "conv", "operands=tf32");
    struct kernel kernel = {.operands = &FORMAT_TF32, .cut = TOWARD_ZERO, .truncates = true};
    ck_assert_int_eq(judge_kernel(&layer, kernel).status, REFOPS_OK);
    kernel = (struct kernel){.operands = &FORMAT_BF16};
    ck_assert_int_eq(judge_kernel(&layer, kernel).own_data.cut.bits, 8);
    layer_close(&layer);
}
END_TEST

/* The term is 0.125 / 32. The proven E is about 2048 eps * 20 = 0.005, and E* a tenth of that. */
START_TEST(one_dropped_term_is_found_inside_the_proven_interval)
{
    struct layer layer;
    open_layer(&layer, NORMAL, "conv", _i ? "act=hswish" : "");
    layer_put(&layer, ROLE_SRC, DROPPED * PIXELS + 5, 0.125);
    for (int oc = 0; oc < FILTERS; oc++)
        layer_put(&layer, ROLE_FILTER, oc * TERMS + DROPPED, 1.0 / 32);
    struct verdict verdict = judge_kernel(&layer, (struct kernel){.drops_once = true});
    ck_assert_int_eq(verdict.own_data.unlikely, 1);
    ck_assert_int_eq(verdict.outputs[OUTPUT_MAIN].worst[0].at[AXIS_C], 3);
    ck_assert_int_eq(verdict.outputs[OUTPUT_MAIN].worst[0].at[AXIS_W], 5);

    const struct actual got = actual_of(&layer.problem);
    ck_assert_int_eq(verdict_sample(&layer.problem, &got, 999, false, NULL, &verdict, NULL), 0);
    ck_assert_int_eq(verdict.own_data.unlikely, 1);
    layer_close(&layer);
}
END_TEST

/* 16 lanes of 128 terms, and then the lanes one by one: a depth of 144. */
START_TEST(a_depth_narrows_the_proven_interval)
{
    struct layer layer;
    open_layer(&layer, _i, "conv", "depth=144");
    const struct kernel lanes = {.lanes = 16, .truncates = true};
    ck_assert_int_eq(judge_kernel(&layer, lanes).status, REFOPS_OK);
    if (_i == POSITIVE) { /* where E = 145 eps S, and one truncating chain loses 700 eps S */
        const struct range range = layer_range(&layer, 0);
        ck_assert_double_eq_tol((range.hi - range.lo) / (range.hi + range.lo), 145 * 0x1p-23,
                                0x1p-23);
        const struct verdict chain = judge_kernel(&layer, (struct kernel){.truncates = true});
        ck_assert(chain.status == REFOPS_MISMATCH && !verdict_fails_inside(&chain));
    }
    layer_close(&layer);
}
END_TEST

START_TEST(a_term_too_small_to_fail_is_named)
{
    struct layer layer;
    open_layer(&layer, NORMAL, "conv", "");
    uint64_t seed = 9;
    for (int pixel = 0; pixel < PIXELS; pixel++)
        layer_put(&layer, ROLE_SRC, DROPPED * PIXELS + pixel,
                  (float)(1 + random_unit(&seed)) / 512);
    const struct verdict verdict =
        judge_kernel(&layer, (struct kernel){.lanes = 16, .drops = true});
    ck_assert_int_eq(verdict.status, REFOPS_OK);
    ck_assert_int_eq(verdict.own_data.dropped.term, DROPPED);
    ck_assert(verdict_warns(&verdict));
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    /* Valgrind's run keeps one of each. */
    tcase_add_loop_test(tests, right_kernels_pass_on_awkward_data, 0, test_rounds(DATA_KINDS));
    tcase_add_loop_test(tests, absorbed_bits_are_not_taken_for_tf32, 0, test_rounds(MIMICS));
    tcase_add_test(tests, a_truncating_kernel_may_take_any_axis_first);
    tcase_add_loop_test(tests, cut_operands_are_named_through_later_stages, 0, test_rounds(6));
    tcase_add_test(tests, an_allowance_for_tf32_does_not_cover_bf16);
    tcase_add_loop_test(tests, one_dropped_term_is_found_inside_the_proven_interval, 0, 2);
    tcase_add_loop_test(tests, a_depth_narrows_the_proven_interval, NORMAL, CONSTANT + 1);
    tcase_add_test(tests, a_term_too_small_to_fail_is_named);
}
