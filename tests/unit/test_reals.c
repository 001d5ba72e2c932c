/* 8-bit floats and integers beside floats, above the oracle: the fast path, generated data, and
 * which backends get them. */
#include "accepts/accepts.h"
#include "core/integer.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/same_bytes.h"
#include "support/test.h"
#include "support/varied_case.h"

#include <stdio.h>
#include <string.h>

#define PICK(seed, list) (list)[random_between(seed, 0, COUNT_OF(list) - 1)]

static void draw_line(uint64_t *seed, char *line, size_t size)
{
    static const char *const OPERATORS[] = {
        "conv src=2x5x4x7 filter=3x5x3x3 pad=1",
        "conv src=1x40x21 filter=4x40x2 bias=auto",
        "conv src=1x6x5x3 filter=3x2x2x1 groups=3 layout=nhwc bias=auto residual=auto",
        "conv src=1x3x19 filter=2x3x3 bias=auto bias_dtype=f32 per_channel=1",
        "conv src=1x3x19 filter=2x3x3 bias=auto bias_dtype=f32 clamp_min=-2 clamp_max=20",
        "conv src=1x3x5x9 filter=2x3x3x3 pad=1 pad_mode=reflect",
        "conv_transpose src=1x4x3x9 filter=4x3x3x3 stride=2 groups=2 bias=auto per_channel=1",
        "conv_transpose src=1x3x3x9 filter=3x5x2x3 stride=2x1 bias=auto residual=auto",
        "convpool src=1x2x6x8 filter=2x2x3x3 pool_window=2",
        "convpool src=1x2x6x8 filter=2x2x3x3 pool_window=2 pool_mode=avg",
        "conv_backward_data src=1x3x6x7 filter=12x3x3x3 stride=2",
        "conv_backward_filter src=2x3x6x7 filter=2x3x3x3"};
    static const char *const TYPES[] = {"dtype=f8e4m3",
                                        "dtype=f8e5m2 filter_dtype=f8e4m3",
                                        "dtype=f8e4m3fnuz",
                                        "dtype=f8e5m2fnuz",
                                        "dtype=u8 filter_dtype=i8 src_zero=131",
                                        "dtype=i8 filter_dtype=i4",
                                        "dtype=f32 filter_dtype=i8",
                                        "dtype=f16 filter_dtype=u4 filter_zero=8",
                                        "dtype=bf16 filter_dtype=f8e4m3"};
    static const char *const OUTPUTS[] = {"",
                                          "",
                                          "dst_dtype=f32",
                                          "dst_dtype=f32",
                                          "dst_dtype=f16",
                                          "dst_dtype=bf16 dst_scale=0.3",
                                          "dst_dtype=f8e4m3 dst_scale=0.0078125",
                                          "dst_dtype=f8e5m2 dst_scale=0.37 saturate=1",
                                          "dst_dtype=f8e4m3fnuz saturate=1",
                                          "dst_dtype=u8 dst_scale=0.04 dst_zero=101",
                                          "dst_dtype=i32 dst_scale=1e-7"};
    static const char *const SCALES[] = {"", "filter_scale=0.0078125",
                                         "src_scale=0.5 filter_scale=4", "filter_scale=0.013",
                                         "src_scale=0.1 filter_scale=0.07"};
    static const char *const DATA[] = {"exact", "exact",   "normal", "normal",
                                       "wide",  "special", "large",  "subnormal"};
    static const char *const OPTIONS[] = {"",
                                          "",
                                          "",
                                          "acc_bits=14",
                                          "acc_bits=14",
                                          "acc_bits=8 depth=9",
                                          "acc=f16",
                                          "ftz=1",
                                          "operands=bf16",
                                          "round=zero",
                                          "round=up nan=ignore"};
    static const char *const ENDS[] = {"",
                                       "",
                                       "",
                                       "",
                                       "act=relu",
                                       "act=silu",
                                       "then mul b=0.7 then round",
                                       "then add b=1x1 b_dtype=i8 then mul b=2",
                                       "then pool window=2",
                                       "then relu then reduce fn=mean axes=2"};
    const char *parts[7];
    parts[0] = PICK(seed, OPERATORS);
    parts[1] = PICK(seed, TYPES);
    parts[2] = PICK(seed, OUTPUTS);
    parts[3] = PICK(seed, SCALES);
    parts[4] = PICK(seed, OPTIONS);
    parts[5] = PICK(seed, DATA);
    parts[6] = PICK(seed, ENDS);
    snprintf(line, size, "%s %s %s %s %s data=%s seed=%d %s", parts[0], parts[1], parts[2],
             parts[3], parts[4], parts[5], (int)random_between(seed, 1, 99), parts[6]);
}

START_TEST(the_fast_path_gives_the_same_bytes)
{
    uint64_t seed = 5;
    struct comparison comparison = {0};
    while (comparison.cases < test_rounds(500)) {
        char line[512];
        struct case_spec spec;
        struct case_data data = {0};
        draw_line(&seed, line, sizeof line);
        if (case_parse(&spec, line, NULL, NULL) == REFOPS_OK &&
            case_plan(&data, &spec, NULL, NULL) == REFOPS_OK &&
            case_load(&data, NULL) == REFOPS_OK) {
            const bool spoils = random_bits(&seed) % 4 == 0;
            for (enum role role = 0; spoils && role < ROLE_DST; role++)
                if (problem_view(&data.problem, role))
                    spoil_values(&seed, problem_view(&data.problem, role));
            if (!same_bytes(&data.problem, seed, &comparison))
                ck_abort_msg("%s%s: %s", line, spoils ? " (spoilt)" : "", comparison.failure);
        }
        case_release(&data);
    }
    ck_assert_int_le(comparison.counters.redone, comparison.counters.elements / 3);
}
END_TEST

static const char *const EXACT[] = {
    "dtype=f8e4m3 dst_dtype=f32",
    "dtype=f8e4m3 dst_dtype=f32 acc_bits=14",
    "dtype=f8e5m2 dst_dtype=f32 acc_bits=14 ftz=1",
    "dtype=f8e4m3fnuz dst_dtype=f32 acc_bits=14 src_scale=0.125 filter_scale=32",
    "dtype=f8e5m2fnuz acc_bits=14 dst_scale=0.25",
    "dtype=f32 filter_dtype=i8 filter_scale=0.00390625",
    "dtype=f16 dst_dtype=f32 filter_dtype=u8 filter_zero=120 filter_scale=0.5",
    "dtype=bf16 dst_dtype=f32 filter_dtype=i4 acc_bits=16",
};

START_TEST(generated_sums_have_one_right_value)
{
    static const char *const KINDS[] = {"exact", "positive", "wide"};
    static const int CHANNELS[] = {1, 64, 2100};
    for (size_t i = 0; i < COUNT_OF(KINDS) * COUNT_OF(CHANNELS); i++) {
        char line[256];
        struct case_data data;
        snprintf(line, sizeof line, "conv src=1x%dx3x4 filter=2x%dx3x3 bias=auto data=%s %s",
                 CHANNELS[i / 3], CHANNELS[i / 3], KINDS[i % 3], EXACT[_i]);
        load_case(&data, line);
        int64_t at[REFOPS_MAX_RANK] = {0};
        do
            ck_assert_msg(
                range_is_single(problem_element(&data.problem, ROLE_DST, at, NULL).stored), "%s",
                line);
        while (shape_next(&problem_output(&data.problem)->dims, at));
        case_release(&data);
    }
}
END_TEST

static const struct {
    const char *pattern, *keys;
    bool takes;
} PATTERNS[] = {
    {NULL, "dtype=f8e4m3", false},
    {"conv *", "dst_dtype=f8e5m2", false},
    {"conv *", "acc_bits=14", false},
    {"conv *", "dtype=f16 saturate=1", false},
    {"conv *", "dtype=i8 dst_dtype=f32", false},
    {"conv dtype={f32,i8} dst_dtype={f32,i32} *", "dtype=i8 dst_dtype=f32", false},
    {"conv dtype=i8 residual=* *", "dtype=i8 residual=auto residual_dtype=f32", false},
    {"conv dtype=i8 dst_dtype=f32 mixed=1", "dtype=i8 dst_dtype=f32 src_scale=2", true},
    {"conv dtype=i8 dst_dtype=f32 mixed=1 scaled=*", "dtype=i8 dst_dtype=f32", true},
    {"conv dtype=i8 dst_dtype=f32 scaled=*", "dtype=i8 dst_dtype=f32 src_scale=2", false},
    {"conv dtype=f8e4m3", "dtype=f8e4m3", true},
    {"conv dtype=f8e4m3", "dtype=f8e4m3 src_scale=2", false},
    {"conv dtype=f8e4m3 dst_dtype=f16", "dtype=f8e4m3 dst_dtype=f16 filter_scale=2", false},
    {"conv dtype=f8e4m3 scaled=*", "dtype=f8e4m3 src_scale=2", true},
    {"conv dtype=f8e4m3 scaled=*", "dtype=f8e4m3 per_channel=1", false},
    {"conv dtype=f8e4m3", "dtype=f8e4m3 saturate=1", false},
};

START_TEST(a_backend_gets_only_what_it_names)
{
    char line[128];
    struct case_data data;
    struct accepts *accepts = NULL;
    snprintf(line, sizeof line, "conv src=1x2x3x3 filter=2x2x1x1 %s", PATTERNS[_i].keys);
    load_case(&data, line);
    ck_assert_int_eq(accepts_parse(&accepts,
                                   &(struct accepts_texts){.backend_accepts = PATTERNS[_i].pattern},
                                   NULL),
                     REFOPS_OK);
    ck_assert_int_eq(accepts_match(accepts, &data.problem, NULL), PATTERNS[_i].takes);
    accepts_free(accepts);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_fast_path_gives_the_same_bytes);
    tcase_add_loop_test(tests, generated_sums_have_one_right_value, 0, COUNT_OF(EXACT));
    tcase_add_loop_test(tests, a_backend_gets_only_what_it_names, 0, COUNT_OF(PATTERNS));
}
