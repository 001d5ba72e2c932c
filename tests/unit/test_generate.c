/* Generated data. */
#include "support/cases.h"
#include "support/test.h"

#include "core/integer.h"
#include "fast/processor.h"
#include "numeric/interval.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void load(struct case_data *data, const char *format,
                                                       ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    load_case(data, text);
}

/* Over the finite values of an input, or of an output's reference. */
struct summary {
    double least, most, smallest, mean, mean_square; /* `smallest` is the least size but 0 */
    int64_t count, zeros, nans, minus_infs, plus_infs, inexact;
};

static struct summary summarise(const struct case_data *data, enum role role)
{
    const struct view *view = problem_view(&data->problem, role);
    struct summary s = {INFINITY, -INFINITY, INFINITY, .count = view_count(view)};
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const struct result result = view->data ? result_single(view_get(view, at))
                                                : problem_element(&data->problem, role, at, NULL);
        const double x = result.value;
        if (result.fault)
            ck_abort_msg("a sum overflows");
        s.inexact += !range_is_single(result.stored);
        s.zeros += x == 0;
        s.nans += isnan(x) != 0;
        s.minus_infs += x == -INFINITY;
        s.plus_infs += x == INFINITY;
        if (!isfinite(x))
            continue;
        s.least = fmin(s.least, x);
        s.most = fmax(s.most, x);
        s.smallest = x == 0 ? s.smallest : fmin(s.smallest, fabs(x));
        s.mean += x / (double)s.count;
        s.mean_square += x * x / (double)s.count;
    } while (shape_next(&view->dims, at));
    return s;
}

static struct summary summary_of(enum role role, const char *text)
{
    struct case_data data;
    load_case(&data, text);
    const struct summary summary = summarise(&data, role);
    case_release(&data);
    return summary;
}

static const struct {
    const char *dtype;
    int products, steps;
} STEPS[] = {{"f32", 27, 128}, {"f32", 576, 128}, {"f32", 4608, 60},
             {"f16", 27, 16},  {"f16", 576, 7},   {"f16", 4608, 4},
             {"bf16", 27, 5},  {"bf16", 576, 2},  {"bf16", 4608, 1}};

START_TEST(exact_data_has_the_documented_steps)
{
    struct case_data data;
    const int k = STEPS[_i].products, a = STEPS[_i].steps;
    load(&data, "conv src=1x%dx%d filter=%dx%dx1 dtype=%s", k, 9216 / k, 9216 / k, k,
         STEPS[_i].dtype);
    const struct summary src = summarise(&data, ROLE_SRC), filter = summarise(&data, ROLE_FILTER);
    ck_assert(src.smallest == exp2(-floor(log2(a))));
    ck_assert(filter.smallest == exp2(-floor(log2(a * sqrt(k)))));
    ck_assert(src.most == a * src.smallest && src.least == -src.most && src.zeros == 0);
    ck_assert(filter.most == a * filter.smallest && filter.least == -filter.most);
    case_release(&data);
}

static const char *const SUMS[] = {
    "conv src=1x6x5x5 filter=4x3x3x3 groups=2 pad=1 bias=auto",
    "conv src=1x3x9 filter=8x3x1 bias=auto residual=auto",
    "conv src=1x750x4 filter=2x750x3 bias=auto residual=auto",
    "conv_backward_data src=1x4x6x5 filter=60x2x3x3 groups=2 pad=1 bias=auto",
    "conv_backward_filter src=3x2x12x12 filter=3x2x2x2",
    "pool src=1x2x8x8 mode=avg window=4x2 stride=1",
    "pool_backward src=1x2x6x6 mode=avg window=2 stride=1",
    "pool_backward src=1x2x6x6 mode=max window=3 stride=1",
};
static const char *const TYPES[] = {
    "",
    "operands=tf32",
    "operands=bf16 ftz=1",
    "dtype=f16",
    "dtype=bf16",
    "dtype=f16 acc=f16",
    "dtype=f16 acc=f16 ftz=1",
    "dtype=bf16 acc=bf16",
    "operands=tf32x3",
    "operands=tf32x3 ftz=1 round=nearest",
};

static bool all_sums_collapse(const struct case_data *data)
{
    const struct problem *problem = &data->problem;
    if (!problem->op->convolves)
        return summarise(data, problem->op->output).inexact == 0;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const struct sum_facts facts = conv_facts(&problem->conv, at, NULL);
        if (sum_error_bound(&problem->numerics, &facts).error != 0)
            return false;
    } while (shape_next(&problem_output(problem)->dims, at));
    return true;
}

START_TEST(exact_kinds_leave_no_error_bound)
{
    static const char *const KINDS[] = {"exact",    "wide",     "wide seed=2",
                                        "positive", "negative", "ties"};
    for (size_t t = 0; t < COUNT_OF(TYPES); t++) {
        for (size_t k = 0; k < COUNT_OF(KINDS); k++) {
            struct case_data data;
            load(&data, "%s %s data=%s", SUMS[_i], TYPES[t], KINDS[k]);
            ck_assert_msg(all_sums_collapse(&data), "%s %s data=%s", SUMS[_i], TYPES[t], KINDS[k]);
            case_release(&data);
        }
    }
    struct case_data data;
    load(&data, "%s data=normal", SUMS[_i]);
    ck_assert(!all_sums_collapse(&data));
    case_release(&data);
}

START_TEST(subnormal_data_is_exact_on_a_matrix_unit)
{
    static const char *const DTYPES[] = {"f16", "bf16", "f32"};
    struct case_data data;
    load(&data, "conv src=1x8x6x6 filter=4x8x3x3 bias=auto dtype=%s data=subnormal", DTYPES[_i]);
    ck_assert(all_sums_collapse(&data));
    case_release(&data);
}
END_TEST

START_TEST(a_fused_average_is_exact_too)
{
    ck_assert_int_eq(summary_of(ROLE_DST, "convpool src=1x200x6x6 filter=2x200x3x3 bias=2 "
                                          "pool_mode=avg pool_window=4 data=positive")
                         .inexact,
                     0);
}

START_TEST(wide_data_has_three_taps_and_every_bit)
{
    struct case_data data;
    load(&data, "conv src=1x10x5 filter=50x10x2 data=wide");
    const struct view *filter = &data.problem.conv.filter;
    for (int64_t oc = 0; oc < 50; oc++) {
        int taps[3] = {0};
        for (int64_t k = 0; k < 20; k++) {
            const double w = read_at(filter, oc, k / 2, 0, 0, k % 2).value;
            const double x = read_at(&data.problem.conv.src, 0, k / 2, 0, 0, 0).value;
            taps[(k >= 6) + (k >= 13)] += w != 0;
            ck_assert(w == 0 || (fmod(fabs(w * x) * 0x1p21, 2) == 1 && fabs(w * x) < 2));
        }
        ck_assert(taps[0] == 1 && taps[1] == 1 && taps[2] == 1);
    }
    case_release(&data);
}

static bool same_values(const struct view *a, const struct view *b)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        if (memcmp(view_address(a, at), view_address(b, at), a->type->bytes) != 0)
            return false;
    } while (shape_next(&a->dims, at));
    return true;
}

START_TEST(values_do_not_depend_on_layout)
{
    static const char *const LAYOUTS[][2] = {
        {"nhwc", "hwio"}, {"nchw4c", "goihw2i2o"}, {"chwn", "ohwig"}, {"nchw3w2c", "oihw3w"}};
    static const char *const DTYPES[] = {"f32", "bf16", "u8", "f16"};
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        struct case_data plain, other;
        load(&plain, "conv src=2x8x7x9 filter=12x4x2x3 groups=2 residual=auto data=%s dtype=%s",
             DATA_NAMES[_i], DTYPES[i]);
        struct case_spec spec = plain.spec;
        case_set(&spec, "dst_layout", "nhcw", NULL);
        ck_assert_int_eq(case_set(&spec, "layout", LAYOUTS[i][0], NULL), REFOPS_OK);
        ck_assert_int_eq(case_set(&spec, "filter_layout", LAYOUTS[i][1], NULL), REFOPS_OK);
        case_set_sizes(&spec, ROLE_SRC, &(struct shape){4, {2, 8, 7, 9}}, NULL);
        case_set_sizes(&spec, ROLE_FILTER, &(struct shape){4, {12, 4, 2, 3}}, NULL);
        ck_assert_int_eq(case_plan(&other, &spec, NULL, NULL), REFOPS_OK);
        ck_assert_int_eq(case_load(&other, NULL), REFOPS_OK);
        const struct conv *a = &plain.problem.conv, *b = &other.problem.conv;
        ck_assert(same_values(&a->src, &b->src) && same_values(&a->filter, &b->filter) &&
                  same_values(&a->residual, &b->residual));

        other.recipe.seed++;
        generate_tensor(&other.problem, &other.recipe, &b->src);
        ck_assert(same_values(&a->src, &b->src) == (_i == DATA_RAMP));
        case_release(&plain);
        case_release(&other);
    }
}

static double quantile(double p)
{
    struct batch batch = {.count = 1, .values = {p}};
    kernels_portable()->draws->normal_quantiles(&batch);
    return batch.values[0];
}

START_TEST(the_normal_quantile_inverts_the_distribution)
{
    for (int step = -800; step <= 500; step++) {
        const double x = step / 100.0;
        ck_assert_double_eq_tol(quantile(erfc(-x / sqrt(2)) / 2), x, 2e-8);
    }
}

/* Counts of every remainder, and counters on both sides of 2^32. */
START_TEST(every_instruction_set_draws_the_same)
{
    static const struct ladder LADDERS[] = {{1, 64, 0, 0, {0.25, -0.25}},
                                            {1 << 23, 1 << 23, 1, 0, {0x1p-23, -0x1p-23}},
                                            {0, (int64_t)1 << 32, 0, -0x1p31, {1, 1}},
                                            {0, 4000000007, 0, -5, {1, 1}}};
    ck_assert(draw_bits(0, 0) == 0xe220a8397b1dcdafU); /* SplitMix64's first output from seed 0 */
    const struct kernels *sets[MOST_INSTRUCTION_SETS];
    const int set_count = kernels_list(sets);
    for (int step = 0; step < 16 * set_count; step++) {
        const struct draw_kernels *draws = sets[step / 16]->draws;
        const struct ladder *ladder = &LADDERS[step % 4];
        const struct format *format = step % 2 ? &FORMAT_F16 : &FORMAT_F32;
        struct batch rungs = {.first = ((int64_t)step << 32) - 99, .count = MOST_DRAWS - step % 16};
        rungs.first = max64(rungs.first, 0);
        struct batch fractions = rungs;
        draws->rungs(7, ladder, &rungs);
        draws->fractions(7, &fractions);
        struct batch normals = fractions;
        draws->normal_quantiles(&normals);
        struct batch rounded = normals;
        for (int i = 0; i < rounded.count; i++)
            rounded.values[i] *= 0x1p-12; /* about a fifth are then subnormal in f16 */
        draws->round(format, &rounded);

        int wrong = 0;
        for (int i = 0; i < rungs.count; i++) {
            const uint64_t bits = draw_bits(7, rungs.first + i);
            const int64_t k = (ladder->least + draw_below(bits, ladder->count)) | ladder->set_bits;
            wrong += rungs.values[i] != ladder->base + (double)k * ladder->steps[bits & 1];
            wrong += fractions.values[i] != ldexp((double)(bits >> 12) + 0.5, -52);
            wrong += normals.values[i] != quantile(fractions.values[i]);
            wrong += rounded.values[i] !=
                     round_to_format(normals.values[i] * 0x1p-12, format, TIES_TO_EVEN);
        }
        ck_assert_msg(wrong == 0, "%s, step %d", sets[step / 16]->name, step);
    }
}

START_TEST(normal_and_uniform_have_their_moments)
{
    /* The tolerances are five standard errors. */
    const struct summary normal = summary_of(ROLE_A, "elemwise a=40000 fn=relu data=normal");
    ck_assert(fabs(normal.mean) < 0.025 && fabs(normal.mean_square - 1) < 0.036);
    ck_assert(normal.least < -3.3 && normal.most > 3.3);
    const struct summary unit =
        summary_of(ROLE_A, "elemwise a=40000 fn=relu data=uniform dtype=bf16");
    ck_assert(fabs(unit.mean - 0.5) < 0.01 && fabs(unit.mean_square - 1.0 / 3) < 0.01);
    ck_assert(unit.least >= 0 && unit.most < 1);
}

START_TEST(integers_fill_their_range_and_sums_fit)
{
    struct case_data data;
    load(&data, "conv src=1x64x64 filter=64x64x1 bias=auto dtype=u8 filter_dtype=i8 filter_bits=7");
    const struct summary src = summarise(&data, ROLE_SRC), filter = summarise(&data, ROLE_FILTER);
    ck_assert(src.least == 0 && src.most == 255 && filter.least == -64 && filter.most == 63);
    const double ratio =
        summarise(&data, ROLE_BIAS).mean_square / summarise(&data, ROLE_DST).mean_square;
    ck_assert(ratio > 0.1 && ratio < 1);
    case_release(&data);

    /* At full range these sums would be about 2^32. */
    ck_assert(summary_of(ROLE_DST, "conv src=1x1x260000 filter=1x1x260000 bias=1 dtype=u8").most >
              1e6);
    ck_assert(summary_of(ROLE_DST, "conv src=1x9x9 filter=4x9x3 dtype=i32 data=large").most > 1e6);
}

START_TEST(each_kind_holds_what_it_promises)
{
    struct summary s = summary_of(ROLE_DST, "pool src=1x4x18x18 window=3 data=negative");
    ck_assert(s.most < 0);
    s = summary_of(ROLE_DST, "pool src=1x4x18x18 window=3 data=lowest");
    ck_assert(s.minus_infs > s.count / 5 && s.minus_infs < s.count / 2);
    s = summary_of(ROLE_DST, "pool src=1x4x18x18 window=3 data=lowest dtype=i8");
    ck_assert(s.least == -128 && s.most > 0);
    s = summary_of(ROLE_SRC, "pool src=1x4x18x18 window=3 data=ties");
    ck_assert(s.smallest == 1 && s.most == 2 && s.least == -2);
    s = summary_of(ROLE_DST, "pool src=1x4x18x18 window=3 data=special");
    ck_assert(s.nans > 0 && s.plus_infs > 0 && s.nans + s.plus_infs < s.count / 4);
    s = summary_of(ROLE_DST, "conv src=1x4x12x12 filter=4x4x3x3 bias=4 data=special");
    ck_assert(s.nans + s.plus_infs + s.minus_infs > 0);
    ck_assert(s.nans + s.plus_infs + s.minus_infs < s.count / 2);
    s = summary_of(ROLE_DST, "conv src=1x4x9x9 filter=4x4x3x3 bias=4 data=large dtype=f16");
    ck_assert(s.least < -90 && s.most > 90 && s.plus_infs + s.minus_infs == 0);
    s = summary_of(ROLE_A, "elemwise a=200 fn=tanh data=large");
    ck_assert(s.least < -90 && s.most > 90 && s.smallest < 6);
    s = summary_of(ROLE_DST, "conv src=1x4x9x9 filter=4x4x3x3 bias=4 data=subnormal");
    ck_assert(s.most < 0x1p-126 && s.zeros < s.count / 10 && s.inexact == 0);
    s = summary_of(ROLE_DST, "conv src=1x4x9x9 filter=4x4x3x3 bias=4 data=positive");
    ck_assert(s.least > 0);
    s = summary_of(ROLE_A, "elemwise a=300 fn=relu data=ramp dtype=bf16");
    ck_assert(s.least == 1 && s.most == 256);
}

/* Storing does not round, so they are drawn into doubles here. */
static void assert_draws_are_values_of(const struct dtype *type, const char *line, int kind)
{
    struct case_data data;
    load(&data, "%s data=%s dtype=%s", line, DATA_NAMES[kind], type->is_integer ? "i8" : "f32");
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct view *view = (struct view *)problem_view(&data.problem, role);
        if (!view || problem_writes(&data.problem, role))
            continue;
        double values[1024];
        ck_assert_int_le(view_count(view), COUNT_OF(values));
        view->type = type;
        struct view target = view_dense_like(view, values);
        target.type = dtype_of(REFOPS_F64);
        generate_tensor(&data.problem, &data.recipe, &target);
        for (int64_t i = 0; i < view_count(view); i++)
            ck_assert_msg(isnan(values[i]) ||
                              values[i] == narrow(&data.problem.numerics, type, values[i]),
                          "%s data=%s: %s has %a, which %s has not", line, DATA_NAMES[kind],
                          role_name(role), values[i], type->name);
    }
    case_release(&data);
}

START_TEST(every_dtype_holds_what_is_drawn_for_it)
{
    static const char *const LINES[] = {"conv src=1x2x40 filter=8x2x3 bias=auto",
                                        "conv src=1x1x40 filter=40x1x1 seed=2 filter_bits=7",
                                        "pool src=1x4x50 window=2 mode=avg",
                                        "elemwise a=200 b=200 fn=add"};
    /* Beside the table's, two with fewer bits and less range. */
    static const struct format E4M3 = {"e4m3", 4, -6, 0x1p-3, 0x1p-9, 0x1p-6, 240};
    static const struct dtype NARROW[] = {
        {.name = "e4m3", .format = &E4M3, .lowest = -240, .highest = 240},
        {.name = "i4", .is_integer = true, .lowest = -8, .highest = 7}};
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        for (int id = REFOPS_F32; id <= DTYPE_LAST; id++)
            if (dtype_of(id)->is_operand)
                assert_draws_are_values_of(dtype_of(id), LINES[i], _i);
        for (size_t j = 0; j < COUNT_OF(NARROW); j++)
            assert_draws_are_values_of(&NARROW[j], LINES[i], _i);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, exact_data_has_the_documented_steps, 0, COUNT_OF(STEPS));
    if (has_time_for("every exact kind of data"))
        tcase_add_loop_test(tests, exact_kinds_leave_no_error_bound, 0, COUNT_OF(SUMS));
    tcase_add_test(tests, a_fused_average_is_exact_too);
    tcase_add_loop_test(tests, subnormal_data_is_exact_on_a_matrix_unit, 0, 3);
    tcase_add_test(tests, wide_data_has_three_taps_and_every_bit);
    tcase_add_loop_test(tests, values_do_not_depend_on_layout, 0, DATA_KIND_COUNT);
    tcase_add_test(tests, the_normal_quantile_inverts_the_distribution);
    tcase_add_test(tests, every_instruction_set_draws_the_same);
    tcase_add_test(tests, normal_and_uniform_have_their_moments);
    tcase_add_test(tests, integers_fill_their_range_and_sums_fit);
    tcase_add_loop_test(tests, every_dtype_holds_what_is_drawn_for_it, 0, DATA_KIND_COUNT);
    tcase_add_test(tests, each_kind_holds_what_it_promises);
}
