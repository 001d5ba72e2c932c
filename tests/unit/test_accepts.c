/* Patterns, and fitting cases to them. */
#include "core/integer.h"
#include "generate/sketch_case.h"
#include "suite/fit.h"
#include "support/cases.h"
#include "support/test.h"

#include <string.h>

static struct accepts *parse(struct accepts_texts texts)
{
    struct accepts *accepts;
    refops_error error;
    ck_assert_msg(accepts_parse(&accepts, &texts, &error) == REFOPS_OK, "%s", error.message);
    return accepts;
}

static bool takes(struct accepts_texts texts, const char *line, refops_error *reason)
{
    struct accepts *accepts = parse(texts);
    struct case_data data;
    load_case(&data, line);
    const bool taken = accepts_match(accepts, &data.problem, reason);
    case_release(&data);
    accepts_free(accepts);
    return taken;
}

#define CONV "conv src=1x4x8x9 filter=4x4x3x3 "
#define POOL "pool src=1x4x8x9 "

static const struct {
    const char *pattern, *line;
    bool taken;
} MATCHES[] = {
    {NULL, CONV "bias=auto act=tanh dtype=bf16 flip=1", true},
    {"conv", CONV "stride=2x3 dilation=2 pad=1 pad_end=0", true},
    {"conv", "conv src=1x4x8x9 filter=4x2x3x3 groups=2", true},
    {"conv", CONV "bias=auto", false},
    {"conv", CONV "act=relu", false},
    {"conv", CONV "dtype=f16", false},
    {"conv", CONV "dst_layout=nhwc", false},
    {"conv", CONV "operands=tf32 nan=any", true},
    {"conv", "conv src=1x4x9 filter=4x4x3", false},
    {"conv", POOL "window=2", false},
    {"conv *", "conv src=1x4x9 filter=4x4x3 act=relu", true},
    {"conv * dtype=f16", CONV, false},
    {"conv bias=*", CONV "bias=auto", true},
    {"conv bias=1", CONV, false},
    {"CONV  dtype={ F16, f32 } # a comment; pool", CONV "dtype=f16", true},
    {"pool; conv kernel=3", CONV, true},
    {"{pool,conv} bias=* window=2", CONV "bias=auto", true},
    {"conv kernel=3x1", CONV, false},
    {"conv kernel=3x*", CONV, true},
    {"conv kernel=3x3x3", "conv src=1x1x3x3x3 filter=1x1x3x3x3", true},
    {"conv stride={1,2}", CONV "stride=1x2", false},
    {"conv stride=1..2", CONV "stride=1x2", true},
    {"conv pad=0..", CONV "pad=1x2", true},
    {"conv pad=0..", CONV "pad=1 pad_end=2", false},
    {"conv pad=1 pad_end=2", CONV "pad=1 pad_end=2", true},
    {NULL, CONV "pad_end=-1", false},
    {"conv * pad_end=*", CONV "pad_end=-1", false},
    {"conv pad_end=..3", CONV "pad_end=-1", false},
    {"conv pad_end=%2", CONV "pad_end=0x-2", false},
    {"conv pad_end=*x0..", CONV "pad_end=-1x0", false},
    {"conv pad_end=-1..", CONV "pad_end=0x-1", true},
    {"conv pad_end=-1..", CONV "pad_end=-2", false},
    {NULL, POOL "window=2 pad_end=-1", false},
    {NULL, CONV "pad=1 pad_mode=reflect", false},
    {"conv *", CONV "pad=1 pad_mode=reflect", false},
    {"conv pad_mode={zeros,reflect}", CONV "pad=1 pad_mode=reflect", true},
    {"conv pad_mode={zeros,reflect}", CONV "pad=1 pad_mode=circular", false},
    {NULL, "conv_transpose src=1x4x8x9 filter=4x2x3x3", false},
    {"conv_transpose", "conv_transpose src=1x4x8x9 filter=4x2x3x3 stride=2 out_pad=1", true},
    {"conv_transpose out_pad=0", "conv_transpose src=1x4x8x9 filter=4x2x3x3 stride=2 out_pad=1",
     false},
    {"conv_transpose channels=4 out_channels=2 out_size=16x18 pad=same",
     "conv_transpose src=1x4x8x9 filter=4x2x3x3 stride=2 pad=same", true},
    {"conv pad=same", CONV "pad=1", true},
    {"conv pad=same", CONV "pad=1 stride=2", false},
    {"conv channels=%4 out_size=6x7 size=8..", CONV, true},
    {"conv channels=%8", CONV, false},
    {"conv depthwise=1", "conv src=1x4x8x9 filter=4x1x3x3 groups=4", true},
    {"conv depthwise=1", "conv src=1x4x8x9 filter=8x1x3x3 groups=4", false},
    {"conv layout=channels_last", "conv src=1x9x4 filter=2x3x4 layout=nwc", true},
    {"conv dtype=i8", CONV "dtype=i8", true},
    {"conv dtype=i8", CONV "dtype=i8 dst_scale=9", false},
    {"conv dtype=i8", CONV "dtype=i8 src_zero=3", false},
    {"conv dtype=i8 dst_dtype=i8", CONV "dtype=i8 dst_scale=9", true},
    {"conv dtype=i8 scaled=1", CONV "dtype=i8 dst_scale=9 per_channel=1", false},
    {"conv dtype={f32,i8} src_zero=-128", CONV, true},
    {"conv_backward_data dtype=i8", "conv_backward_data src=1x1x4x4 filter=1x1x3x3 dtype=i8", true},
    {"pool layout=nchw44", "pool src=1x1x4x4x4 layout=nchw4c window=2", true},
    {"pool stride=window", POOL "window=2x3", true},
    {"pool stride=window", POOL "window=3 stride=2", false},
    {"pool", POOL "window=2 index=image", false},
    {"pool index=window", POOL "window=2 mode=avg", true},
    {"pool index=*", POOL "window=2 index=image index_dtype=u8", false},
    {"pool index=*", POOL "window=2 index=image ties=last", false},
    {"elemwise broadcast=0", "elemwise a=2x3 b=3 fn=add", false},
    {"elemwise broadcast=0", "elemwise a=2x3 b=2x3 fn=add", true},
};

START_TEST(patterns_match)
{
    for (size_t i = 0; i < COUNT_OF(MATCHES); i++)
        ck_assert_msg(takes((struct accepts_texts){.backend_accepts = MATCHES[i].pattern},
                            MATCHES[i].line, NULL) == MATCHES[i].taken,
                      "row %zu: %s", i, MATCHES[i].line);
}
END_TEST

START_TEST(an_algorithm_narrows_and_overrides_its_backend)
{
    const struct accepts_texts texts = {"conv dtype={f32,f16} bias=*\npool", "conv kernel=3",
                                        "operands=tf32 nan=ignore", "operands=bf16", false};
    refops_error reason;
    ck_assert(takes(texts, CONV "dtype=f16 bias=auto nan=ignore", NULL));
    ck_assert(!takes(texts, "conv src=1x1x4x4 filter=1x1x2x2", &reason));
    ck_assert_str_eq(reason.message, "takes only kernel=3");
    ck_assert(!takes(texts, POOL "window=2", &reason));
    ck_assert_str_eq(reason.message, "takes no pool");
    struct accepts *accepts = parse(texts);
    ck_assert_str_eq(accepts_allow(accepts), "operands=bf16 nan=ignore");
    const char *unnamed = accepts_unnamed(accepts); /* later features follow these */
    ck_assert_ptr_eq(strstr(unnamed, "layout, residual, act, clamp, flip"), unnamed);
    accepts_free(accepts);
}
END_TEST

START_TEST(a_missing_or_unwanted_scale_is_named)
{
    refops_error reason;
    ck_assert(!takes((struct accepts_texts){.backend_accepts = "conv dtype=i8 dst_dtype=i8"},
                     "conv src=1x1x3x3 filter=1x1x1x1 dtype=i8 dst_dtype=i8", &reason));
    ck_assert_ptr_nonnull(strstr(reason.message, "needs the case to give dst_scale or multiplier"));
    ck_assert(!takes((struct accepts_texts){.backend_accepts = "conv dtype=i8"},
                     "conv src=1x1x3x3 filter=1x1x1x1 dtype=i8 dst_scale=2", &reason));
    ck_assert_ptr_nonnull(strstr(reason.message, "takes no scales"));
}
END_TEST

START_TEST(faults_are_named)
{
    static const char *const FAULTS[][3] = {
        {"cnov", NULL, "conv"},
        {"", NULL, "names no operator"},
        {"conv filter=3x3", NULL, "no key 'filter'; its keys are"},
        {"conv nhwc", NULL, "not KEY=VALUE"},
        {"pool\nconv kernel=0", NULL, "in 'conv kernel=0': kernel"},
        {"conv kernel=3x", NULL, "cannot be '3x'"},
        {"conv stride=4..2", NULL, "cannot be"},
        {"conv channels=%0", NULL, "cannot be"},
        {"conv stride={1,2", NULL, "cannot be"},
        {"conv act=swoosh", NULL, "identity, relu"},
        {"conv dtype=f8", NULL, "dtype"},
        {"conv layout=nhw", NULL, "no layout"},
        {"conv dtype=f32 dtype=f16", NULL, "named twice"},
        {"conv operands=tf32", NULL, "belongs in `allow`"},
        {"conv", "stride=2", "allow: 'stride'"},
        {"conv", "acc=f8", "allow: acc"},
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        const struct accepts_texts texts = {.backend_accepts = FAULTS[i][0],
                                            .backend_allow = FAULTS[i][1]};
        struct accepts *accepts;
        refops_error error;
        ck_assert_msg(accepts_parse(&accepts, &texts, &error) == REFOPS_BAD_INPUT, "row %zu", i);
        ck_assert_msg(strstr(error.message, FAULTS[i][2]), "row %zu: %s", i, error.message);
    }
}
END_TEST

static struct fit_counts fit(const struct suite *suite, const char *pattern, const char *allow,
                             struct suite *fitted)
{
    struct accepts *accepts =
        parse((struct accepts_texts){.backend_accepts = pattern, .backend_allow = allow});
    struct fit_counts counts;
    refops_error error;
    ck_assert_msg(fit_suite(suite, accepts, fitted, &counts, &error) == REFOPS_OK, "%s",
                  error.message);
    ck_assert_int_eq(counts.kept + counts.rewritten, fitted->count);
    ck_assert_int_eq(fitted->count + counts.unsupported + counts.unknown + counts.duplicates,
                     suite->count + counts.designed);
    accepts_free(accepts);
    return counts;
}

static const struct {
    const char *pattern, *allow;
    const char *words[4]; /* that every fitted line has */
    int64_t taps;
} NARROW[] = {
    {"conv layout=nhwc dtype=f16 kernel=3x3",
     "acc=f16",
     {"conv src", " layout=nhwc", " dtype=f16", " acc=f16"},
     3},
    {"pool layout=nchw44 dtype=i8 window=5 stride=2 mode=max",
     NULL,
     {"x4 layout=nchw4c", " mode=max window=5 stride=2", " dtype=i8", "pool src"},
     5},
};

START_TEST(a_narrow_kernel_still_gets_hundreds_of_searching_cases)
{
    struct suite suite = {0}, fitted = {0};
    bool widths[68] = {0}, kinds[DATA_KIND_COUNT] = {0};
    ck_assert_int_eq(suite_load(&suite, "default", NULL), REFOPS_OK);
    fit(&suite, NARROW[_i].pattern, NARROW[_i].allow, &fitted);
    ck_assert_uint_ge(fitted.count, 900);
    for (size_t i = 0; i < fitted.count; i++) {
        const char *line = fitted.cases[i].line;
        struct sketch sketch;
        bool fits = sketch_parse(&sketch, line, NULL) == REFOPS_OK;
        for (int word = 0; word < 4; word++)
            fits = fits && strstr(line, NARROW[_i].words[word]);
        const struct sketch_window *window =
            sketch.op == REFOPS_CONV ? &sketch.kernel : &sketch.window;
        if (!fits || window->axis[1].taps != NARROW[_i].taps ||
            window->axis[2].taps != NARROW[_i].taps || strstr(line, "bias") ||
            strstr(line, "index"))
            ck_abort_msg("%s", line);
        widths[min64(sketch_output(&sketch, 2), 67)] = kinds[sketch.data] = true;
    }
    for (int width = 1; width <= 35; width++)
        ck_assert_msg(widths[width], "no output is %d wide", width);
    ck_assert(widths[63] && widths[64] && widths[65] && widths[67]);
    ck_assert(kinds[DATA_EXACT] && kinds[DATA_WIDE] && kinds[DATA_SPECIAL] && kinds[DATA_NEGATIVE]);
    suite_free(&fitted);
    suite_free(&suite);
}
END_TEST

START_TEST(a_users_case_only_gains_allowances)
{
    struct suite suite = {0}, fitted = {0};
    suite_add_text(&suite, CONV "acc=bf16\n" POOL "window=2", NULL, KEEP_ALL, NULL);
    fit(&suite, "conv layout=nhwc", "acc=f16 ties=last requant=fixed_double", &fitted);
    ck_assert_str_eq(fitted.cases[0].line, CONV "acc=bf16");
    ck_assert_str_eq(fitted.cases[1].line, POOL "window=2 acc=f16 ties=last");
    suite_free(&fitted);
    suite_free(&suite);
}
END_TEST

START_TEST(a_backend_that_takes_all_of_format_1_skips_no_later_operator)
{
    struct suite suite = {0}, fitted = {0};
    suite_add_text(&suite, "reduce a=3 fn=sum\nelemwise a=3 fn=relu", NULL, KEEP_OPERATOR, NULL);
    ck_assert_int_eq(fit(&suite, "* *", NULL, &fitted).unsupported, 0);
    ck_assert_uint_eq(fitted.count, 1);
    suite_free(&suite);
    suite_free(&fitted);
}
END_TEST

START_TEST(a_layer_keeps_its_geometry)
{
    struct suite suite = {0}, fitted = {0};
    suite_add_text(&suite, "conv src=1x3x56x57 filter=8x3x{3x3,7x7} bias=auto stride=2", NULL,
                   KEEP_GEOMETRY, NULL);
    ck_assert_int_eq(fit(&suite, "conv layout=nhwc dtype=f16 kernel=3", NULL, &fitted).unsupported,
                     1);
    ck_assert_str_eq(fitted.cases[0].line,
                     "conv src=1x56x57x3 filter=8x3x3x3 layout=nhwc stride=2 dtype=f16");
    suite_free(&fitted);
    suite_free(&suite);
}
END_TEST

START_TEST(a_pattern_that_nothing_meets_takes_nothing)
{
    struct suite suite = {0}, fitted = {0};
    suite_load(&suite, "smoke", NULL);
    fit(&suite, "conv rank=3 layout=nhwc\npool channels=3 layout=nchw4c", NULL, &fitted);
    ck_assert_uint_eq(fitted.count, 0);
    suite_free(&fitted);
    suite_free(&suite);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, patterns_match);
    tcase_add_test(tests, an_algorithm_narrows_and_overrides_its_backend);
    tcase_add_test(tests, a_missing_or_unwanted_scale_is_named);
    tcase_add_test(tests, faults_are_named);
    if (has_time_for("fitting the default suite"))
        tcase_add_loop_test(tests, a_narrow_kernel_still_gets_hundreds_of_searching_cases, 0, 2);
    tcase_add_test(tests, a_users_case_only_gains_allowances);
    tcase_add_test(tests, a_layer_keeps_its_geometry);
    tcase_add_test(tests, a_backend_that_takes_all_of_format_1_skips_no_later_operator);
    tcase_add_test(tests, a_pattern_that_nothing_meets_takes_nothing);
}
