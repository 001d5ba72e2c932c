/* The fast path on 64-bit sums, 4-bit weights and quantised functions: the plain loops' bytes, and
 * without leaving the work to them. */
#include "case/stages.h"
#include "case/values.h"
#include "core/integer.h"
#include "support/cases.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

#define LAYER "conv src=2x7x6x9 filter=5x7x3x3 bias=auto pad=1 "
#define SCALED_LAYER LAYER "dtype=i8 dst_scale=713 dst_zero=-9 "
#define PAIR "elemwise a=3x211 b=211 a_scale=0.021 b_scale=0.037 a_zero=7 b_zero=100 dst_zero=3 "

static const char *const LINES[] = {
    LAYER "dtype=i16 dst_scale=713 per_channel=1",
    LAYER "dtype=i16 dst_scale=512 residual=auto act=relu",
    LAYER "dtype=i16 dst_scale=713 bias_dtype=i32",
    LAYER "dtype=i16 filter_dtype=i4 dst_scale=41 then pool window=2 mode=avg",
    LAYER "dtype=i8 filter_dtype=u4 filter_zero=7 dst_scale=41",
    "conv src=1x3x3x3 filter=3x3x3x5 filter_layout=hwio layout=nhwc dtype=i8 filter_dtype=i4 "
    "dst_scale=9",
    "conv src=1x2x5x4 filter=1x2x3x4x4 layout=ncw4c filter_layout=oiw4i4o channels=7 "
    "out_channels=3 dtype=i8 filter_dtype=i4 dst_scale=9",
    "conv_transpose src=1x4x5x6 filter=4x3x3x3 groups=2 stride=2 bias=auto dtype=i16 "
    "filter_dtype=i4 dst_scale=41 then relu",
    "conv src=1x1x9 filter=5x1x1 dtype=i8 dst_scale=0.7 data=ties",
    SCALED_LAYER "then add b=5x6x9 b_scale=400 b_zero=4 dst_scale=901 then clamp clamp_max=60",
    SCALED_LAYER "then mul b=5x1x1 dst_scale=3.1e7 then pool window=2 then max b=5x1x1",
    SCALED_LAYER "then relu then adaptive_pool out=1 mode=avg",
    PAIR "dtype=i8 dst_scale=0.043 fn=add",
    PAIR "dtype=u8 dst_scale=0.043 fn=add_relu",
    PAIR "dtype=i16 dst_scale=0.043 fn=sub",
    PAIR "dtype=i8 dst_scale=0.043 fn=mul",
    PAIR "dtype=i16 dst_scale=9.1 fn=mul",
    PAIR "dtype=i8 dst_scale=0.043 fn=min",
    PAIR "dtype=i8 dst_scale=0.043 fn=prelu",
    PAIR "dtype=i16 dst_scale=9.1 fn=prelu",
    SCALED_LAYER "then prelu b=5x1x1 b_scale=0.004 dst_scale=611",
    "elemwise a=633 b=633 dtype=i8 a_scale=0.1 dst_scale=0.2 fn=add",
    "elemwise a=633 dtype=i16 a_scale=0.1 a_zero=5 dst_scale=0.17 fn=relu",
};

START_TEST(each_way_to_requantise_agrees)
{
    struct comparison comparison = {0};
    for (int way = 0; way <= REFOPS_REQUANT_FIXED_DOUBLE; way++) {
        struct case_spec spec, stage;
        parse_case(&spec, LINES[_i]);
        value_set_number(&spec, KEY_REQUANT, way);
        for (int i = 0; i < spec.stage_count; i++) {
            case_get_stage(&spec, i, &stage);
            value_set_number(&stage, KEY_REQUANT, way); /* which a pooling drops */
            case_set_stage(&spec, i, &stage);
        }
        char *line = case_text(&spec, CASE_SHORT);
        struct case_data data;
        load_case(&data, line);
        ck_assert_msg(same_bytes(&data.problem, way, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
        free(line);
    }
    ck_assert_msg(comparison.counters.elements > 0 &&
                      comparison.counters.redone <= comparison.counters.elements / 8,
                  "%s", LINES[_i]);
}
END_TEST

START_TEST(a_sigmoid_of_a_sum_agrees)
{
    static const char *const SIGMOIDS[] = {
        PAIR "dtype=i8 dst_scale=0.0087 fn=add_sigmoid",
        PAIR "dtype=u8 dst_scale=0.00390625 fn=add_sigmoid requant=exact round=zero",
        "elemwise a=633 b=633 dtype=i16 a_scale=1e-4 b_scale=3e-5 dst_scale=4e-5 fn=add_sigmoid "
        "requant=fixed"};
    for (size_t i = 0; i < COUNT_OF(SIGMOIDS); i++) {
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, SIGMOIDS[i]);
        ck_assert_msg(same_bytes(&data.problem, i, &comparison), "%s: %s", SIGMOIDS[i],
                      comparison.failure);
        ck_assert_msg(comparison.counters.elements > 0 &&
                          comparison.counters.redone <= comparison.counters.elements / 8,
                      "%s", SIGMOIDS[i]);
        case_release(&data);
    }
}
END_TEST

/* Channels are multiplied in pairs of int16, and a block of them is summed in int32. */
START_TEST(the_largest_pairs_agree)
{
    static const struct {
        const char *keys;
        double pixel, weight;
    } CASES[] = {{"dtype=i16", -32768, -128},
                 {"dtype=i16 filter_dtype=i8 filter_zero=127", 32767, -128},
                 {"dtype=u8 filter_dtype=u8 src_zero=255 dst_scale=1e6", 0, 255}};
    static const char *const SHAPES[] = {"src=1x26x5x6 filter=5x26x3x3",
                                         "src=1x5x6x27 filter=5x3x3x27 layout=nhwc",
                                         "src=1x194x5x6 filter=17x194x1x1"};
    for (size_t i = 0; i < 2 * COUNT_OF(CASES) * COUNT_OF(SHAPES); i++) {
        const size_t which = i / 2 % COUNT_OF(CASES);
        char line[256];
        struct case_data data;
        struct comparison comparison = {0};
        snprintf(line, sizeof line, "conv %s %s", SHAPES[i / 2 / COUNT_OF(CASES)],
                 CASES[which].keys);
        load_case(&data, line);
        const struct view *const views[] = {&data.problem.conv.src, &data.problem.conv.filter};
        for (int k = 0; k < 2 && i % 2; k++) {
            int64_t at[REFOPS_MAX_RANK] = {0};
            do
                view_set(views[k], at, k ? CASES[which].weight : CASES[which].pixel);
            while (shape_next(&views[k]->dims, at));
        }
        ck_assert_msg(same_bytes(&data.problem, i, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
    }
}
END_TEST

START_TEST(sums_near_48_bits_agree)
{
    static const char *const WAYS[] = {"", "dst_scale=4.1e9", "dst_scale=0x1p32 requant=fixed",
                                       "dst_scale=4.1e9 requant=fixed_double",
                                       "dst_scale=9 requant=fixed_double"};
    static const double BIASES[] = {0x1p35 + 1, 0x1p41 + 1, -0x1.ffp46 - 1, 0x1p47, 0x1p53};
    for (size_t i = 0; i < COUNT_OF(WAYS) * COUNT_OF(BIASES); i++) {
        char line[256];
        struct case_data data;
        struct comparison comparison = {0};
        snprintf(line, sizeof line, "conv src=1x3x19 filter=2x3x1 bias=auto dtype=i16 %s",
                 WAYS[i % COUNT_OF(WAYS)]);
        load_case(&data, line);
        view_set(&data.problem.conv.bias, (int64_t[]){1}, BIASES[i / COUNT_OF(WAYS)]);
        ck_assert_msg(same_bytes(&data.problem, i, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_way_to_requantise_agrees, 0, COUNT_OF(LINES));
    tcase_add_test(tests, a_sigmoid_of_a_sum_agrees);
    tcase_add_test(tests, the_largest_pairs_agree);
    tcase_add_test(tests, sums_near_48_bits_agree);
}
