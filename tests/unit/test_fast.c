/* The fast path gives the plain loops' bytes on random cases, and settles nearly all of a real
 * layer in vectors. `make check-fast` runs many more. */
#include "core/integer.h"
#include "support/cases.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

START_TEST(random_cases_agree)
{
    struct comparison comparison = {0};
    const int rounds = test_rounds(400);
    for (int seed = 0; seed < rounds; seed++)
        ck_assert_msg(same_bytes_at_random((refops_op)_i, (uint64_t)seed, &comparison), "%s",
                      comparison.failure);
    /* Agreement would be worth nothing if the plain loops had done the work. */
    if (rounds >= 100 && _i != REFOPS_REDUCE) /* which has only those, on threads */
        ck_assert_int_le(comparison.counters.redone, comparison.counters.elements / 4);
}
END_TEST

/* Returns how many cases took it. */
static int64_t compare_with(enum key key, const char *value)
{
    struct comparison comparison = {0};
    for (refops_op op = 0; (int)op < OP_COUNT; op++)
        ck_assert_msg(!key_applies(key, op) ||
                          same_bytes_with(op, KEYS[key].name, value, key, &comparison),
                      "%s with %s=%s", comparison.failure, KEYS[key].name, value);
    return comparison.cases;
}

/* So a new key or word is compared even if varied_case.c does not draw it. */
START_TEST(every_key_and_word_agrees)
{
    const enum key key = _i;
    const struct key_row *row = &KEYS[key];
    if (row->kind == VALUE_TENSOR || row->kind == VALUE_LAYOUT) { /* few other values fit a shape */
        compare_with(key, "auto");
        return;
    }
    int64_t cases = 0;
    const struct name_list list =
        row->kind == VALUE_WORD ? names_list(row->words) : (struct name_list){0};
    for (const char *const *word = list.words; *word; word++, cases++)
        ck_assert_msg(compare_with(key, *word) > 0, "no case takes %s=%s", row->name, *word);
    for (int id = REFOPS_F32; id <= DTYPE_LAST && row->kind == VALUE_DTYPE; id++)
        if (key == KEY_INDEX_DTYPE ? dtype_of(id)->is_index : dtype_of(id)->is_operand)
            cases += compare_with(key, dtype_of(id)->name);
    static const char *const NUMBERS[] = {"0.5", "2", "1", "7"};
    for (size_t i = 0; i < COUNT_OF(NUMBERS) && cases == 0; i++)
        cases += compare_with(key, NUMBERS[i]);
    ck_assert_msg(cases > 0, "no case takes %s", row->name);
}
END_TEST

/* An interval's margins are some 2^-21 of a result, and so are lost when it is rounded to 8 bits.
 * In these they are many steps of the output, and each is the largest in one of them. */
#define SCALED "conv src=1x4x40 filter=3x4x1 bias=auto dtype=i8 dst_dtype=i32 filter_scale=0.003 "
static const char *const FINE_OUTPUTS[] = {
    SCALED "src_scale=0.05 dst_scale=3e-8",
    SCALED "src_scale=0.05 dst_scale=3e-8 dst_zero=900000000",
    SCALED "src_scale=0.05 dst_scale=3e-8 requant=fixed",
    SCALED "src_scale=0.05 dst_scale=3e-6 acc=bf16",
    "conv src=1x4x40 filter=3x4x1 data=normal",
    "conv src=1x4x40 filter=3x4x1 data=normal acc=bf16",
    "conv src=1x4x40 filter=3x4x1 data=normal acc=f16 operands=bf16",
    "conv src=1x4x40 filter=3x4x1 data=subnormal ftz=1",
    "conv src=1x1x200 filter=3x1x1 data=extreme acc=f16 seed=2",
    "conv src=1x1x200 filter=3x1x1 data=extreme acc=f16 seed=3",
};

START_TEST(every_margin_shows_through_every_activation)
{
    const struct name_list acts = names_list(KEYS[KEY_ACT].words);
    for (const char *const *act = acts.words; *act; act++) {
        if (strcmp(*act, "round") == 0 && strstr(FINE_OUTPUTS[_i], "dtype=i"))
            continue; /* integers refuse it */
        char line[256];
        snprintf(line, sizeof line, "%s act=%s%s", FINE_OUTPUTS[_i], *act,
                 strcmp(*act, "clamp") == 0 ? " clamp_max=1" : "");
        struct case_data data;
        struct comparison comparison = {0};
        load_case(&data, line);
        ck_assert_msg(same_bytes(&data.problem, 0, &comparison), "%s: %s", line,
                      comparison.failure);
        case_release(&data);
    }
}
END_TEST

/* Each spans several tiles, blocks or chunks of the usual size, or has an extreme geometry. */
static const char *const SHAPES[] = {
    "conv src=1x30x6x7 filter=5x30x3x3 pad=1 bias=auto data=normal",
    "conv src=1x2x37x41 filter=1x2x3x3 pad=1 data=normal dtype=f16",
    "conv src=1x3x5x9 filter=139x3x1x1 bias=auto data=normal act=relu",
    "conv src=1x4x4x150 filter=150x3x3x1 layout=nhwc groups=150 pad=1 data=normal",
    "conv src=1x1x1500 filter=2x1x1490 data=special",
    "conv src=1x2x9 filter=3x2x3 stride=2147483647 pad=2147483647 dilation=1073741825",
    "conv src=1x2x5x5 filter=3x2x3x3 dilation=1000000 pad=1000000 data=normal",
    "conv src=1x101x3x9 filter=3x101x2x2 pad=1 data=normal math=sequential",
    "conv src=1x20x5x9 filter=3x20x3x3 pad=1 flip=1 data=normal math=sequential acc=bf16",
    "conv src=1x2x5x5 filter=4x2x3x3 pad=1 data=subnormal math=sequential acc=f16",
    "conv src=1x1x12x40 filter=2x1x11x11 data=normal math=sequential",
    "conv_backward_data src=1x2x9x9 filter=30x2x4x3 stride=2 data=normal math=sequential",
    "conv_backward_data src=1x2x9x9 filter=30x2x3x3 flip=1 data=normal math=sequential",
    "conv_backward_data src=1x3x9x9 filter=40x3x4x4 stride=2 pad=1 data=normal",
    "conv_backward_data src=1x2x40 filter=2x2x2 stride=2147483647 pad=5 bias=auto",
    "conv_backward_filter src=3x2x21x21 filter=5x2x2x2 data=normal",
    "conv_backward_filter src=1x20x4x4 filter=9x20x3x3 pad=1 data=wide",
    "pool src=2x9x20x20 window=20 mode=avg data=normal",
    "pool src=2x70x7x7 window=7 mode=avg dtype=bf16 ftz=1 data=special",
    "pool src=1x3x21x21 window=19 mode=max index=image ties=any data=ties",
    "pool src=1x2x50x47 window=3 stride=2 pad=1 index=window data=normal",
    "pool src=1x2x3x3 window=3 stride=1 dilation=2147483647 pad=2147483647 index=image",
    "pool_backward src=1x2x18x18 window=17 stride=1 mode=avg data=normal",
    "pool_backward src=1x2x70 window=41 stride=1 pad=20 mode=avg_exclude_pad data=normal",
    "pool_backward src=1x2x40x41 window=3 stride=2 pad=1 data=normal",
    "convpool src=1x1x28x28 filter=2x1x5x5 bias=2 act=sigmoid pool_mode=avg pool_window=2",
    "elemwise a=3x1x700 b=5x1 fn=add_sigmoid data=normal",
    "elemwise a=scalar fn=tanh",
};

START_TEST(larger_and_stranger_shapes_agree)
{
    struct case_data data;
    struct comparison comparison = {0};
    load_case(&data, SHAPES[_i]);
    for (int seed = 0; seed < test_rounds(2); seed++)
        ck_assert_msg(same_bytes(&data.problem, (uint64_t)seed, &comparison), "%s: %s", SHAPES[_i],
                      comparison.failure);
    case_release(&data);
}
END_TEST

#define DENSE "src=1x32x20x20 filter=32x32x3x3 pad=1 "
#define DEPTHWISE "src=1x32x28x28 filter=32x1x3x3 groups=32 pad=1 "
#define POOLED "src=1x16x40x40 window=3 stride=2 pad=1 "

/* Kinds of data and options on which a cheaper certificate would leave most elements in doubt. */
static const char *const LAYERS[] = {
    "conv " DENSE "data=normal bias=auto",
    "conv " DENSE "data=exact bias=auto act=relu",
    "conv " DENSE "data=wide bias=auto",
    "conv " DENSE "data=ties dtype=bf16",
    "conv " DENSE "data=subnormal ftz=1",
    "conv " DENSE "data=normal dtype=f16 bias=auto residual=auto act=hswish",
    "conv " DENSE "data=normal operands=tf32 act=sigmoid",
    "conv " DENSE "data=normal dst_dtype=bf16 operands=bf16 bias=auto bias_dtype=f32",
    "conv " DENSE "data=wide dtype=f16 bias=auto residual=auto",
    "conv " DENSE "data=subnormal dtype=f16",
    "conv " DENSE "data=large dtype=f16 acc=f16",
    "conv " DENSE "data=normal transform=winograd4",
    "conv " DENSE "data=normal operands=tf32x3",
    "conv " DENSE "data=normal dtype=f16 round=nearest",
    "conv " DENSE "dtype=i8 dst_scale=3001 round=nearest",
    "pool " POOLED "dtype=i8 mode=avg_exclude_pad round=nearest pad_end=-1",
    "conv " DENSE "data=normal pad_mode=reflect",
    "conv_backward_filter " DENSE "data=normal pad_mode=circular pad_end=-1",
    "conv_transpose src=2x24x9x11 filter=24x10x3x3 stride=2 pad=1 out_pad=1 groups=2 data=normal "
    "bias=auto act=silu",
    "conv " DENSE "data=normal math=sequential bias=auto",
    "conv_backward_data " DENSE "data=normal math=sequential dtype=f16 acc=f16",
    "conv " DENSE "dtype=i8 dst_scale=2048 bias=auto",
    "conv " DENSE "dtype=u8 src_zero=128 dst_scale=3000 requant=fixed_double",
    "conv " DENSE "data=normal dtype=f8e4m3 dst_dtype=f32",
    "conv " DENSE "data=normal dtype=f8e5m2 dst_dtype=f32 acc_bits=14 src_scale=0.5",
    "conv " DENSE "data=exact dtype=f8e4m3 dst_dtype=bf16 src_scale=0.3 filter_scale=0.07",
    "conv " DENSE "data=normal dtype=f8e4m3 dst_dtype=f32 src_scale=0.3 bias=auto",
    "conv " DEPTHWISE "data=normal dtype=f16 then mul b=-0.75 then add b=0.375 then silu",
    "conv " DEPTHWISE "data=normal",
    "conv " DEPTHWISE "data=normal dtype=bf16 dst_dtype=f32",
    "conv " DEPTHWISE "data=special",
    "conv_backward_data " DENSE "stride=2 data=normal",
    "conv_backward_filter " DENSE "data=normal",
    "elemwise a=8x500 b=8x1 fn=prelu data=normal dtype=f16",
    "elemwise a=8x500 b=500 fn=div data=normal",
    "pool " POOLED "data=ties",
    "pool " POOLED "data=special",
    "pool " POOLED "mode=avg_exclude_pad data=normal",
    "pool src=1x16x40x40 window=2 mode=avg data=normal",
    "pool " POOLED "data=lowest max_init=lowest",
    "pool " POOLED "mode=avg divisor=7 data=normal",
    "pool_backward " POOLED "mode=avg divisor=7 data=normal",
    "pool_backward " POOLED "data=ties",
    "pool_backward " POOLED "data=ties ties=any",
    "pool_backward " POOLED "mode=avg data=normal",
    "pool_backward src=1x16x9x9 window=3 stride=1 pad=1 mode=avg_exclude_pad data=normal",
    "pool_backward src=1x16x9x9 window=2 stride=1 pad=1 mode=avg_exclude_pad",
    "convpool " DENSE "act=tanh pool_mode=avg pool_window=2 data=normal",
    "convpool " DENSE "act=hswish pool_mode=avg pool_window=2",
    "convpool " DENSE "act=relu pool_window=3 pool_stride=2 data=normal",
    "elemwise a=20000 fn=sigmoid data=large",
    "elemwise a=20000 fn=sigmoid data=special",
    "elemwise a=20000 fn=hswish dtype=bf16",
    "elemwise a=20000 b=20000 fn=add data=normal",
};

START_TEST(few_elements_are_redone)
{
    struct case_data data;
    load_case(&data, LAYERS[_i]);
    const struct view *output = problem_output(&data.problem);
    const size_t bytes = (size_t)view_dense_bytes(output);
    char *memory = malloc(3 * bytes);
    ck_assert_ptr_nonnull(memory);
    const struct view value = view_dense_like(output, memory);
    const struct view lo = view_dense_like(output, memory + bytes);
    const struct view hi = view_dense_like(output, memory + 2 * bytes);
    for (int intervals = 0; intervals < 2; intervals++) {
        struct counters counters = {0};
        const struct route route = {.kernels = kernels_best(), .counters = &counters};
        const struct targets targets = {data.problem.op->output, &value, intervals ? &lo : NULL,
                                        intervals ? &hi : NULL};
        ck_assert_int_eq(route_compute(&route, &data.problem, &targets, NULL), REFOPS_OK);
        ck_assert_int_ge(counters.elements, view_count(output));
        ck_assert_msg(counters.redone <= counters.elements / 40, "%s: %ld of %ld were redone",
                      LAYERS[_i], (long)counters.redone, (long)counters.elements);
    }
    free(memory);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_cases_agree, 0, OP_COUNT);
    /* Every key from a quarter of the full effort on; under Valgrind, only the first few. */
    tcase_add_loop_test(tests, every_key_and_word_agrees, 0,
                        (int)min64(test_rounds(4 * KEY_COUNT), KEY_COUNT));
    tcase_add_loop_test(tests, every_margin_shows_through_every_activation, 0,
                        COUNT_OF(FINE_OUTPUTS));
    tcase_add_loop_test(tests, larger_and_stranger_shapes_agree, 0, COUNT_OF(SHAPES));
    tcase_add_loop_test(tests, few_elements_are_redone, 0, test_rounds(COUNT_OF(LAYERS)));
}
