/* Diagnosis, on results that are another case's reference or are spoilt by hand.
 * tests/mutants/ tries it on a real kernel's. */
#include "diagnose/diagnose.h"
#include "support/any_case.h"
#include "support/cases.h"
#include "support/rng.h"
#include "support/test.h"
#include "verify/judge.h"

#include <stdio.h>
#include <string.h>

struct scene {
    struct case_data data;
    struct expected expected;
    struct view *got; /* starts as the reference */
};

static void set_scene(struct scene *scene, const char *line)
{
    load_case(&scene->data, line);
    ck_assert_int_eq(expected_compute(&scene->expected, &scene->data.problem, NULL, NULL), 0);
    scene->got = &scene->expected.outputs[OUTPUT_MAIN].value;
}

static void end_scene(struct scene *scene)
{
    expected_free(&scene->expected);
    case_release(&scene->data);
}

static struct diagnosis diagnosis_of(const struct scene *scene, const struct view *got,
                                     const struct view *before)
{
    struct diagnosis diagnosis;
    diagnose(&(struct evidence){.problem = &scene->data.problem, .got = got, .before = before},
             &diagnosis);
    return diagnosis;
}

#define CONV "conv src=2x4x9x10 filter=6x4x3x3 "
#define I8 CONV "dtype=i8 "

/* What was asked for, what the kernel did, and the cause. Both draw the same inputs. */
static const char *const MIXUPS[][3] = {
    {CONV, CONV "flip=1", "flip"},
    {CONV "bias=auto data=normal", CONV "data=normal", "bias-missing"},
    {CONV "residual=auto data=normal", CONV "data=normal", "residual-missing"},
    {CONV "act=relu", CONV, "other-function"},
    {CONV "act=sigmoid", CONV "act=tanh", "other-function"},
    {CONV "clamp_max=0.5", CONV, "clamp-missing"},
    {CONV "pad=1", CONV "pad=0 pad_end=2", "padding-shifted"},
    {CONV "dilation=2 pad=1 pad_end=3", CONV "pad=1", "dilation-dropped"},
    {"conv_backward_filter src=2x4x5x5 filter=6x4x3x3 stride=2",
     "conv_backward_filter src=2x4x5x5 filter=6x4x3x3 dilation=2 pad=0 pad_end=1",
     "stride-for-dilation"},
    {"conv src=1x2x5x4x5 filter=3x2x2x2x2 stride=3x1x2",
     "conv src=1x2x5x4x5 filter=3x2x2x2x2 stride=2x1x2", "axes-mixed"},
    {CONV "dtype=f16 data=wide", CONV "dtype=f16 data=wide round=zero", "truncated"},
    {CONV "data=normal", CONV "data=normal math=sequential acc=bf16", "acc-bf16"},
    {I8 "src_zero=5", I8, "zero-point-ignored"},
    {I8 "dst_scale=3 data=ties", I8 "dst_scale=3 data=ties requant=fixed_double",
     "double-rounding"},
    {I8 "dst_scale=3 data=ties requant=fixed_double",
     I8 "dst_scale=3 data=ties requant=fixed_single", "single-rounding"},
    {"conv_backward_data src=1x2x6x6 filter=2x2x3x3",
     "conv_backward_data src=1x2x6x6 filter=2x2x3x3 flip=1", "flip"},
    {"pool src=1x2x6x6 window=3 pad=1 mode=avg",
     "pool src=1x2x6x6 window=3 pad=1 mode=avg_exclude_pad", "other-mode"},
    {"pool src=4x9x8x8 window=2 data=special", "pool src=4x9x8x8 window=2 data=special nan=ignore",
     "other-nan"},
    {"pool src=2x4x8x8 window=2 mode=avg dtype=i8",
     "pool src=2x4x8x8 window=2 mode=avg dtype=i8 round=away", "other-rounding"},
    {"pool src=2x4x8x8 window=3 mode=avg data=normal",
     "pool src=2x4x8x8 window=3 mode=avg data=normal divisor=7", "other-divisor"},
    {"pool src=2x4x8x8 window=2 data=lowest",
     "pool src=2x4x8x8 window=2 data=lowest max_init=lowest", "maximum-start"},
    {"pool_backward src=2x4x8x8 window=2 data=ties",
     "pool_backward src=2x4x8x8 window=2 data=ties ties=split", "other-ties"},
    {"conv src=4x9x9x10 filter=6x9x1x1 data=special clamp_min=-1",
     "conv src=4x9x9x10 filter=6x9x1x1 data=special clamp_min=-1 nan=ignore", "nan-clamped"},
};

START_TEST(names_the_case_that_was_computed)
{
    struct scene asked, done;
    set_scene(&asked, MIXUPS[_i][0]);
    set_scene(&done, MIXUPS[_i][1]);
    ck_assert(shape_equal(&asked.got->dims, &done.got->dims));
    ck_assert_pstr_eq(diagnosis_of(&asked, done.got, NULL).cause_id, MIXUPS[_i][2]);

    /* One element that the cause does not explain refutes it. */
    const int64_t at[] = {0, 1, 0, 1, 1};
    view_set(done.got, at, 77);
    ck_assert_ptr_null(diagnosis_of(&asked, done.got, NULL).cause_id);
    end_scene(&asked);
    end_scene(&done);
}
END_TEST

static void round_to_tf32(const struct view *view)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(view, at, round_to_format(view_get(view, at), &FORMAT_TF32, TIES_AWAY));
    while (shape_next(&view->dims, at));
}

/* The errors are no larger than the intervals are wide. Rounding one operand is no listed fault. */
START_TEST(names_tf32_in_a_long_sum)
{
    static const char LINE[] = "conv src=1x64x12x12 filter=16x64x3x3 data=normal";
    struct scene asked, done;
    set_scene(&asked, LINE);
    load_case(&done.data, LINE);
    round_to_tf32(&done.data.problem.conv.src);
    if (_i)
        round_to_tf32(&done.data.problem.conv.filter);
    ck_assert_int_eq(expected_compute(&done.expected, &done.data.problem, NULL, NULL), 0);
    const struct diagnosis diagnosis =
        diagnosis_of(&asked, &done.expected.outputs[OUTPUT_MAIN].value, NULL);
    ck_assert_int_gt(diagnosis.wrong, 0);
    ck_assert_pstr_eq(diagnosis.cause_id, _i ? "operands-tf32" : NULL);
    end_scene(&asked);
    end_scene(&done);
}
END_TEST

/* On data of one sign, truncated operands would shrink every sum by about this much. */
START_TEST(a_common_factor_is_not_taken_for_truncated_operands)
{
    struct scene scene;
    set_scene(&scene, "conv src=1x512x4x4 filter=16x512x3x3 data=uniform");
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(scene.got, at, (float)(view_get(scene.got, at) * 1535 / 1536));
    while (shape_next(&scene.got->dims, at));
    const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_int_gt(diagnosis.wrong, 0);
    ck_assert_pstr_eq(diagnosis.cause_id, NULL);
    end_scene(&scene);
}
END_TEST

/* Sets the elements from `first` to `last`, on every axis, to `value`. */
static void spoil(const struct view *view, const int64_t *first, const int64_t *last, double value)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        bool inside = true;
        for (int axis = 0; axis < LOGICAL_RANK; axis++)
            inside = inside && at[axis] >= first[axis] && at[axis] <= last[axis];
        if (inside)
            view_set(view, at, value);
    } while (shape_next(&view->dims, at));
}

static const struct {
    int64_t first[LOGICAL_RANK], last[LOGICAL_RANK];
    const char *where;
} REGIONS[] = {
    {{0}, {9, 9, 9, 9, 9}, "everywhere"},
    {{1}, {9, 9, 9, 9, 9}, "only in the last of 2 images"},
    {{0, 5}, {9, 9, 9, 9, 9}, "only in the last 4 of 9 channels"},
    {{0, 3}, {9, 5, 9, 9, 9}, "only in group 1 of 3"},
    {{0, 1}, {9, 9, 9, 9, 9}, "never in the first of 9 channels"},
    {{0},
     {9, 9, 9, 0, 9},
     "only at the border, where a window leaves the image; only in the first of 4 rows"},
    {{1, 2, 0, 0, 0}, {1, 2, 0, 0, 0}, "in too few places to show a pattern"},
};

START_TEST(says_where)
{
    struct scene scene;
    set_scene(&scene, "conv src=2x4x6x6 filter=9x3x3x2 layout=nhwc groups=3 pad=1");
    spoil(scene.got, REGIONS[_i].first, REGIONS[_i].last, 99);
    const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_str_eq(diagnosis.location.where, REGIONS[_i].where);
    ck_assert_ptr_null(diagnosis.cause_id);
    end_scene(&scene);
}
END_TEST

/* Depths at the top, bottom, left and right of a 20x30 plane. */
static const struct {
    int64_t top, bottom, left, right;
    const char *where;
} EDGES[] = {{0, 1, 0, 1, "only in the last row and the last column"},
             {2, 1, 0, 3, "only in the first 2 rows, the last row and the last 3 columns"},
             {0, 0, 1, 1, "only in the first column and the last column"},
             {2, 2, 2, 2, "only in a rim 2 wide"}};

START_TEST(knows_unions_of_edges)
{
    struct scene scene;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&scene, "pool src=1x2x20x30 window=1");
    do
        if (at[AXIS_H] < EDGES[_i].top || at[AXIS_H] >= 20 - EDGES[_i].bottom ||
            at[AXIS_W] < EDGES[_i].left || at[AXIS_W] >= 30 - EDGES[_i].right)
            view_set(scene.got, at, 99);
    while (shape_next(&scene.got->dims, at));
    const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_str_eq(diagnosis.location.where, EDGES[_i].where);
    end_scene(&scene);
}
END_TEST

/* On positive data, an output is 0 just if no term reaches it. */
static const char *const SPARSE[] = {
    "conv src=1x2x4x5 filter=3x2x2x2 pad=4 data=positive",
    "conv_backward_data src=1x2x19x20 filter=3x2x2x2 stride=4x3 dilation=2 pad=1 data=positive",
    "conv_backward_filter src=1x4x2x3 filter=5x4x7x7 stride=4 pad=3 data=positive",
    "pool_backward src=1x2x12x12 window=2 stride=3 mode=avg data=positive"};

START_TEST(ignores_what_no_term_reaches)
{
    for (int spoils_reached = 0; spoils_reached < 2; spoils_reached++) {
        struct scene scene;
        int64_t at[REFOPS_MAX_RANK] = {0};
        set_scene(&scene, SPARSE[_i]);
        do
            if ((view_get(scene.got, at) != 0) == spoils_reached)
                view_set(scene.got, at, -99);
        while (shape_next(&scene.got->dims, at));
        const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
        ck_assert_str_eq(diagnosis.location.where, spoils_reached
                                                       ? "everywhere that a term reaches"
                                                       : "only in outputs that no term reaches");
        end_scene(&scene);
    }
}
END_TEST

START_TEST(names_a_fault_of_the_border_alone)
{
    struct scene asked, unbiased;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&asked, CONV "pad=1 bias=auto data=normal");
    set_scene(&unbiased, CONV "pad=1 data=normal");
    do
        if (at[AXIS_H] % 8 == 0 || at[AXIS_W] % 9 == 0)
            view_set(asked.got, at, view_get(unbiased.got, at));
    while (shape_next(&asked.got->dims, at));
    const struct diagnosis diagnosis = diagnosis_of(&asked, asked.got, NULL);
    ck_assert_str_eq(diagnosis.location.where,
                     "only at the border, where a window leaves the image");
    ck_assert_str_eq(
        diagnosis.cause,
        "in that region only, the bias is missing (recomputed so, all 408 elements there agree)");
    end_scene(&asked);
    end_scene(&unbiased);
}
END_TEST

/* A subnormal bias that is gone may have been flushed or forgotten. */
START_TEST(names_no_cause_that_has_a_rival)
{
    struct scene scene;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&scene, "conv src=2x2x4 filter=129x2x3 bias=auto pad=same data=subnormal seed=4");
    const struct view *bias = &scene.data.problem.conv.bias;
    do
        view_set(scene.got, at, view_get(scene.got, at) - view_get(bias, &at[AXIS_C]));
    while (shape_next(&scene.got->dims, at));
    struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_ptr_null(diagnosis.cause_id);
    ck_assert(strstr(diagnosis.rivals, "ftz=1") && strstr(diagnosis.rivals, "bias is missing"));

    spoil(scene.got, (int64_t[5]){0}, (int64_t[]){9, 999, 9, 9, 9}, 0);
    diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_pstr_eq(diagnosis.cause_id, "flushing");
    ck_assert_str_eq(diagnosis.key, "ftz=1");
    end_scene(&scene);
}
END_TEST

/* In three rows, windows with a dilation of 2 read the same whichever way they are moved. */
START_TEST(names_no_direction_if_both_fit)
{
    struct scene asked, done;
    set_scene(&asked, "pool src=2x3x3x40 window=3 stride=1 dilation=2x5 pad=2x5 data=normal");
    set_scene(&done, "pool src=2x3x3x40 window=3 stride=1 dilation=2x5 pad=1x5 pad_end=3x5 "
                     "data=normal");
    const struct diagnosis diagnosis = diagnosis_of(&asked, done.got, NULL);
    ck_assert_ptr_null(diagnosis.cause_id);
    ck_assert(strstr(diagnosis.rivals, "early on h") && strstr(diagnosis.rivals, "late on h"));
    end_scene(&asked);
    end_scene(&done);
}
END_TEST

static float to_bf16(double x)
{
    return (float)round_to_format(x, &FORMAT_BF16, TIES_TO_EVEN);
}

/* A 1x1 convolution of 600 channels, whose parts are summed in f32 and added in bf16. */
static const struct {
    const char *keys;
    int part, terms;
    const char *cause;
    const struct format *hint;
} LOOPS[] = {{"dtype=bf16", 1, 600, "partial sums are rounded to bf16", &FORMAT_BF16},
             {"dtype=f32", 1, 600, NULL, &FORMAT_BF16},
             {"dtype=bf16", 64, 600, "split into parts of 64 terms", &FORMAT_BF16},
             {"dtype=f32", 600, 600, "the operands and the result are rounded to bf16", NULL},
             {"dtype=bf16", 600, 512, "stops after 512 of its 600 terms", NULL}};

START_TEST(hints_only_at_an_acc_that_fits)
{
    struct scene scene, kernel;
    struct verdict verdict;
    char line[100];
    int64_t at[REFOPS_MAX_RANK] = {0};
    snprintf(line, sizeof line, "conv src=1x600x16 filter=8x600x1 data=normal %s", LOOPS[_i].keys);
    set_scene(&scene, line);
    set_scene(&kernel, line);
    const struct conv *conv = &scene.data.problem.conv;
    do {
        float total = 0, part = 0;
        for (int c = 0; c < LOOPS[_i].terms; c++) {
            part += to_bf16(read_at(&conv->src, 0, c, 0, 0, at[AXIS_W]).value) *
                    to_bf16(read_at(&conv->filter, at[AXIS_C], c, 0, 0, 0).value);
            if ((c + 1) % LOOPS[_i].part == 0 || c + 1 == LOOPS[_i].terms) {
                total = to_bf16(total + to_bf16(part));
                part = 0;
            }
        }
        view_set(kernel.got, at, total);
    } while (shape_next(&kernel.got->dims, at));
    const struct diagnosis diagnosis = diagnosis_of(&scene, kernel.got, NULL);
    ck_assert_msg(LOOPS[_i].cause ? strstr(diagnosis.cause, LOOPS[_i].cause) != NULL
                                  : !diagnosis.cause_id,
                  "%s", diagnosis.cause);
    ck_assert(!judge(&scene.data.problem, &scene.expected,
                     &(struct actual){.outputs = {*kernel.got}}, &(struct judge_options){0},
                     &verdict, NULL));
    ck_assert_int_eq(verdict.status, REFOPS_MISMATCH);
    ck_assert_ptr_eq(verdict.passing_acc, LOOPS[_i].hint);
    end_scene(&scene);
    end_scene(&kernel);
}
END_TEST

/* The interval of acc=bf16 is so wide here that it takes the filter's gradient transposed. */
START_TEST(gives_no_hint_for_errors_as_large_as_the_results)
{
    const char *line = "conv_backward_filter src=3x4x16x6 filter=4x4x1x1 dtype=bf16";
    struct scene scene, kernel;
    struct verdict verdict;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&scene, line);
    set_scene(&kernel, line);
    do
        view_set(kernel.got, at, view_get(scene.got, (int64_t[]){at[1], at[0], 0, 0, 0}));
    while (shape_next(&kernel.got->dims, at));
    ck_assert(!judge(&scene.data.problem, &scene.expected,
                     &(struct actual){.outputs = {*kernel.got}}, &(struct judge_options){0},
                     &verdict, NULL));
    ck_assert_int_eq(verdict.status, REFOPS_MISMATCH);
    ck_assert_ptr_null(verdict.passing_acc);
    end_scene(&scene);
    end_scene(&kernel);
}
END_TEST

START_TEST(knows_channels_outside_images)
{
    struct scene scene, kernel;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&scene, CONV);
    set_scene(&kernel, CONV);
    do {
        const int64_t plane = at[AXIS_C] * 2 + at[AXIS_N];
        view_set(kernel.got, (int64_t[]){plane / 6, plane % 6, 0, at[AXIS_H], at[AXIS_W]},
                 view_get(scene.got, at));
    } while (shape_next(&scene.got->dims, at));
    ck_assert_pstr_eq(diagnosis_of(&scene, kernel.got, NULL).cause_id, "layout-misread");
    end_scene(&scene);
    end_scene(&kernel);
}
END_TEST

START_TEST(knows_a_difference_that_wraps)
{
    struct scene scene;
    int64_t at[REFOPS_MAX_RANK] = {0};
    set_scene(&scene, "conv src=1x1x200 filter=3x1x1 dtype=i8 src_zero=-100");
    const struct conv *conv = &scene.data.problem.conv;
    do {
        const double x = view_get(&conv->src, (int64_t[]){0, 0, 0, 0, at[AXIS_W]}) + 100;
        const double w = view_get(&conv->filter, (int64_t[5]){at[AXIS_C]});
        view_set(scene.got, at, (x > 127 ? x - 256 : x) * w);
    } while (shape_next(&scene.got->dims, at));
    ck_assert_pstr_eq(diagnosis_of(&scene, scene.got, NULL).cause_id, "difference-wraps");
    end_scene(&scene);
}
END_TEST

START_TEST(draws_what_was_never_written)
{
    struct scene scene, junk;
    char text[1000];
    set_scene(&scene, "pool src=1x2x3x6 window=1");
    set_scene(&junk, "pool src=1x2x3x6 window=1");
    spoil(junk.got, (int64_t[5]){0}, (int64_t[]){9, 9, 9, 9, 9}, 99);
    spoil(scene.got, (int64_t[]){0, 0, 0, 0, 4}, (int64_t[]){9, 9, 9, 9, 9}, 99);
    const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, junk.got);
    diagnosis_print(&diagnosis, "> ", text, sizeof text);
    ck_assert_str_eq(
        text, "> where: only in the last 2 of 6 columns; each wrong element was never written\n"
              "> map: channel 0, rows down, columns across (x wrong, u never written)\n"
              ">   ....uu\n>   ....uu\n>   ....uu\n");
    ck_assert_uint_eq(diagnosis_print(&diagnosis, "", text, 10), 9);
    end_scene(&scene);
    end_scene(&junk);
}
END_TEST

START_TEST(all_zeros_fit_too_much_to_name_a_cause)
{
    struct scene scene;
    set_scene(&scene, "pool src=1x4x8x8 window=2 data=negative");
    spoil(scene.got, (int64_t[5]){0}, (int64_t[]){9, 9, 9, 9, 9}, 0);
    const struct diagnosis diagnosis = diagnosis_of(&scene, scene.got, NULL);
    ck_assert_str_eq(diagnosis.location.where, "everywhere; each wrong element is 0");
    ck_assert_ptr_null(diagnosis.cause_id);
    end_scene(&scene);
}
END_TEST

/* Every hypothesis runs on every kind of case here, which the sanitizers watch. */
START_TEST(arbitrary_values_get_no_cause)
{
    struct rng rng = rng_for(5, 0);
    for (int index = 0; index < test_rounds(300); index++) {
        struct sketch_line line;
        struct scene scene;
        int64_t at[REFOPS_MAX_RANK] = {0};
        any_random_case(11, index, &line);
        set_scene(&scene, line.text);
        const struct expected_output *output = &scene.expected.outputs[OUTPUT_MAIN];
        struct evidence evidence = {
            .problem = &scene.data.problem, .got = scene.got, .lo = &output->lo, .hi = &output->hi};
        struct diagnosis diagnosis;
        diagnose(&evidence, &diagnosis);
        ck_assert_msg(!*diagnosis.location.where, "%s is right, but: %s", line.text,
                      diagnosis.location.where);
        do
            view_set(scene.got, at, (double)rng_between(&rng, 9, 120));
        while (shape_next(&scene.got->dims, at));
        diagnose(&evidence, &diagnosis);
        ck_assert_msg(!diagnosis.cause_id, "%s: %s", line.text, diagnosis.cause);
        end_scene(&scene);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_common_factor_is_not_taken_for_truncated_operands);
    tcase_add_loop_test(tests, names_tf32_in_a_long_sum, 0, 2);
    tcase_add_loop_test(tests, names_the_case_that_was_computed, 0, COUNT_OF(MIXUPS));
    tcase_add_loop_test(tests, says_where, 0, COUNT_OF(REGIONS));
    tcase_add_loop_test(tests, knows_unions_of_edges, 0, COUNT_OF(EDGES));
    tcase_add_loop_test(tests, ignores_what_no_term_reaches, 0, COUNT_OF(SPARSE));
    tcase_add_test(tests, names_a_fault_of_the_border_alone);
    tcase_add_test(tests, names_no_cause_that_has_a_rival);
    tcase_add_test(tests, gives_no_hint_for_errors_as_large_as_the_results);
    tcase_add_test(tests, names_no_direction_if_both_fit);
    tcase_add_test(tests, knows_channels_outside_images);
    tcase_add_test(tests, knows_a_difference_that_wraps);
    tcase_add_loop_test(tests, hints_only_at_an_acc_that_fits, 0, COUNT_OF(LOOPS));
    tcase_add_test(tests, draws_what_was_never_written);
    tcase_add_test(tests, all_zeros_fit_too_much_to_name_a_cause);
    tcase_add_test(tests, arbitrary_values_get_no_cause);
}
