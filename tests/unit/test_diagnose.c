/* Diagnosis, on results that are another case's reference or are spoilt by hand.
 * tests/mutants/ tries it on a real kernel's. */
#include "diagnose/diagnose.h"
#include "support/any_case.h"
#include "support/cases.h"
#include "support/rng.h"
#include "support/test.h"
#include "verify/expected.h"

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
        struct evidence evidence = {&scene.data.problem, scene.got, &output->lo, &output->hi, NULL};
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
    tcase_add_loop_test(tests, names_the_case_that_was_computed, 0, COUNT_OF(MIXUPS));
    tcase_add_loop_test(tests, says_where, 0, COUNT_OF(REGIONS));
    tcase_add_test(tests, draws_what_was_never_written);
    tcase_add_test(tests, all_zeros_fit_too_much_to_name_a_cause);
    tcase_add_test(tests, arbitrary_values_get_no_cause);
}
