/* Planning and loading cases: dtypes, files, the caller's memory, limits and the public calls. */
#include "support/cases.h"
#include "support/test.h"

#include "core/integer.h"
#include "io/tensor_file.h"
#include "refops.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char scratch[32];

/* Each holds 1x1x2 values; or 1, for a bias or a per-channel array. */
static const struct {
    const char *path;
    refops_dtype dtype;
    int count;
    double values[2];
} FILES[] = {
    {"f32.npy", REFOPS_F32, 2, {1, -2}},
    {"f16.npy", REFOPS_F16, 2, {1, -2}},
    {"f64.npy", REFOPS_F64, 2, {1, -2}},
    {"i64.npy", REFOPS_I64, 2, {1, -2}},
    {"i8.npy", REFOPS_I8, 2, {1, -2}},
    {"tenth.npy", REFOPS_F64, 2, {1, 0.1}},
    {"u16.npy", REFOPS_U16, 2, {0x3f80, 0xc000}},
    {"one_i64.npy", REFOPS_I64, 1, {7}},
    {"one_f64.npy", REFOPS_F64, 1, {0.1}},
    {"one_u16.npy", REFOPS_U16, 1, {0x3f80}},
    {"f16.bin", REFOPS_F16, 2, {1, -2}},
};

static void write_files(void)
{
    snprintf(scratch, sizeof scratch, "/tmp/refops-test-XXXXXX");
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        double storage[2];
        const refops_tensor tensor = {storage, FILES[i].dtype, 3, .shape = {1, 1, FILES[i].count}};
        struct view view;
        ck_assert_int_eq(view_of_array(&view, ROLE_SRC, &tensor, NULL), REFOPS_OK);
        for (int64_t w = 0; w < FILES[i].count; w++)
            view_set(&view, (int64_t[]){0, 0, w}, FILES[i].values[w]);
        ck_assert_int_eq(strstr(FILES[i].path, ".bin")
                             ? tensor_file_write_raw(FILES[i].path, &view, NULL)
                             : tensor_file_write_npy(FILES[i].path, &view, NULL),
                         REFOPS_OK);
    }
}

static void remove_files(void)
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        remove(FILES[i].path);
    ck_assert(chdir("/") == 0 && rmdir(scratch) == 0);
}

/* The dtypes of all the tensors, inputs first. */
static const struct {
    const char *text, *dtypes;
} TYPED[] = {
    {"conv src=f16.npy filter=1x1x2 bias=auto", "f16 f16 f16 f16"},
    {"conv src=1x1x2 filter=f16.npy", "f16 f16 f16"},
    {"conv src=f64.npy filter=f64.npy dtype=f16", "f16 f16 f16"},
    {"conv src=f32.npy filter=f32.npy dtype=f16", "f16 f32 f16"},
    {"conv src=f16.npy filter=f32.npy filter_dtype=bf16 bias=1 dst_dtype=f32", "f16 bf16 f32 f32"},
    {"conv src=u16.npy filter=u16.npy bias=one_u16.npy dtype=bf16 dst_dtype=f32",
     "bf16 bf16 bf16 f32"},
    {"conv src=f16.bin:1x1x2 filter=f16.bin:1x1x2 dtype=f16", "f16 f16 f16"},
    {"conv src=i64.npy filter=f32.npy dtype=i8", "i8 i8 i32"},
    {"conv src=i8.npy filter=i8.npy bias=one_i64.npy residual=auto", "i8 i8 i32 i32 i32"},
    {"conv src=1x1x2 filter=i8.npy dtype=u8 dst_scale=2 filter_scale=one_f64.npy", "u8 i8 u8"},
    {"conv src=i8.npy filter=i8.npy multiplier=one_i64.npy shift=-1", "i8 i8 i8"},
    {"conv_backward_data src=1x1x3 filter=f16.npy dst_grad=f16.npy", "f16 f16 f16"},
    {"conv_backward_data src=1x1x3 filter=1x1x2 bias=auto dtype=i8", "i8 i8 i32 i32"},
    {"conv_backward_data src=1x1x3 filter=1x1x2 dtype=f32 dst_dtype=f16", "f16 f16 f32"},
    {"conv_backward_filter src=1x1x3 filter=1x1x2 dst_dtype=bf16", "bf16 bf16 bf16"},
    {"conv_backward_filter src=1x1x3 filter=1x1x2 dtype=f16 filter_dtype=f32", "f16 f16 f32"},
    {"conv_backward_filter src=i8.npy filter=1x1x2 filter_dtype=i8", "i8 i8 i32"},
    {"pool src=i8.npy window=2 index=image src_zero=3 dst_zero=3 src_scale=2 requant=exact",
     "i8 i8 i64"},
    {"pool_backward src=f16.npy window=2 index=window", "f16 f16 f16"},
    {"convpool src=1x1x5 filter=1x1x2 pool_window=2 dtype=i8 dst_scale=99 dst_zero=4 clamp_min=0",
     "i8 i8 i8"},
    {"elemwise a=f16.npy b=scalar fn=add b_dtype=bf16", "f16 bf16 f16"},
};

START_TEST(dtypes_follow_the_rule)
{
    struct case_data data;
    load_case(&data, TYPED[_i].text);
    char dtypes[64] = "";
    size_t length = 0;
    for (const struct op_tensor *tensor = data.problem.op->tensors; tensor->view; tensor++) {
        const struct view *view = problem_view(&data.problem, tensor->role);
        if (view)
            length += snprintf(dtypes + length, sizeof dtypes - length, " %s", view->type->name);
        if (view && view->role == ROLE_SRC && !case_generates(&data, ROLE_SRC))
            ck_assert(read_at(view, 0, 0, 0, 0, 1).value == -2);
    }
    ck_assert_str_eq(dtypes + 1, TYPED[_i].dtypes);
    case_release(&data);
}

static char *text_of_problem(const char *line, char **resolved_text)
{
    struct case_data data;
    struct case_spec spec;
    load_case(&data, line);
    case_resolved(&data, false, &spec);
    *resolved_text = case_text(&spec, CASE_FULL);
    case_of_problem(&spec, &data.problem);
    case_release(&data);
    return case_text(&spec, CASE_SHORT);
}

START_TEST(resolved_cases_resolve_to_themselves)
{
    char *resolved, *resolved_again;
    char *bare = text_of_problem(TYPED[_i].text, &resolved);
    char *bare_again = text_of_problem(resolved, &resolved_again);
    ck_assert_str_eq(resolved, resolved_again);
    ck_assert_str_eq(bare, bare_again);
    free(resolved_again);
    free(bare_again);
    if (!strstr(bare, ".npy")) {
        bare_again = text_of_problem(bare, &resolved_again);
        ck_assert_str_eq(bare, bare_again);
        free(resolved_again);
        free(bare_again);
    }
    free(resolved);
    free(bare);
}

START_TEST(a_folder_names_its_files_and_spells_out_padding)
{
    struct case_data data;
    struct case_spec spec;
    struct case_file files[MOST_CASE_FILES];
    load_case(&data, "conv src=1x8x7x2 filter=4x3x3x2 layout=nhwc stride=2 pad=same dtype=i8 "
                     "dst_scale=300 per_channel=1");
    case_resolved(&data, true, &spec);
    char *text = case_text(&spec, CASE_FULL);
    ck_assert_str_eq(text,
                     "conv format=1 src=src.npy filter=filter.npy "
                     "filter_scale=filter_scale.npy filter_zero=0 layout=nhwc dst_layout=nhwc "
                     "filter_layout=ohwi stride=2 dilation=1 pad=0x1 pad_end=1 groups=1 flip=0 "
                     "act=identity nan=propagate dtype=i8 filter_dtype=i8 dst_dtype=i8 "
                     "src_scale=1 dst_scale=300 src_zero=0 dst_zero=0 requant=float round=even "
                     "math=exact data=exact seed=1 acc=f32 operands=full ftz=0 transform=none");
    ck_assert_int_eq(case_files(&data, files), 3);
    ck_assert_str_eq(files[2].name, "filter_scale");
    const float *scales = files[2].view.data;
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < i; j++)
            ck_assert(scales[i] != scales[j] && scales[i] >= 0.5 && scales[i] < 1.5);
    free(text);
    case_release(&data);
}

static const struct {
    const char *text, *message;
} REFUSED[] = {
    {"conv filter=1x1x2", "src is missing"},
    {"conv src=1x1x2", "filter is missing"},
    {"conv src=none.npy filter=1x1x2", "src: none.npy"},
    {"conv src=f64.npy filter=1x1x2", "name it: dtype=f32"},
    {"conv src=f32.npy filter=f64.npy", "name it: filter_dtype=f32"},
    {"conv src=tenth.npy filter=1x1x2 dtype=f32", "0.1"},
    {"conv src=i64.npy filter=1x1x2 dtype=u8", "-2"},
    {"conv src=u16.npy filter=1x1x2", "say dtype=bf16"},
    {"conv src=u16.npy filter=1x1x2 dtype=f32", "say dtype=bf16"},
    {"conv src=f16.bin:1x1x2 filter=1x1x2", "src: f16.bin"},
    {"conv src=1x1x4x4 filter=1x1x2x2 stride=1x1x1",
     "stride: 1x1x1 has 3 values, but the data is 2-D"},
    {"conv src=1x1x4 filter=1x1x2 pad=same pad_end=1", "pad_end: pad=same"},
    {"conv src=1x1x4 filter=1x1x2 residual=scalar", "residual: it is a scalar"},
    {"conv src=1x1x4 filter=3x1x2 dtype=i8 filter_zero=i8.npy", "filter_zero: the shape is 1x1x2"},
    {"conv src=1x1x4 filter=1x1x2 dtype=i8 shift=one_f64.npy", "shift: one_f64.npy"},
    {"conv src=i8.npy filter=i8.npy filter_scale=one_f64.npy per_channel=1", "per_channel"},
    {"conv_backward_data filter=1x1x2", "src=SHAPE"},
    {"pool src=1x1x4", "window is missing"},
    {"pool src=i8.npy window=2 src_zero=1 dst_zero=2", "dst_zero: pooling keeps"},
    {"pool src=i8.npy window=2 src_scale=1 dst_scale=2", "dst_scale: pooling keeps"},
    {"elemwise a=4", "fn is missing"},
    {"conv src=9999x999x999x999 filter=1x999x1x1", "past the limit"},
    {"conv src=1x1x1 filter=99999999999x1x1 dtype=i8 per_channel=1", "past the limit"},
};

START_TEST(bad_cases_get_their_message)
{
    struct case_spec spec;
    struct case_data data;
    refops_error error = {0};
    parse_case(&spec, REFUSED[_i].text);
    if (case_plan(&data, &spec, NULL, &error) == REFOPS_OK)
        ck_assert_int_ne(case_load(&data, &error), REFOPS_OK);
    ck_assert_msg(strstr(error.message, REFUSED[_i].message), "%s", error.message);
    case_release(&data);
}

static refops_status plan_within(const char *text, struct case_setup setup)
{
    struct case_spec spec;
    struct case_data data;
    parse_case(&spec, text);
    refops_status status = case_plan(&data, &spec, &setup, NULL);
    if (status == REFOPS_OK)
        status = case_load(&data, NULL);
    case_release(&data);
    return status;
}

START_TEST(the_limit_counts_output_copies_but_not_mapped_files)
{
    const char *text = "elemwise a=f32.npy fn=relu"; /* 8 bytes in, 8 out */
    struct case_setup setup = {.run = {.max_bytes = 24}, .output_copies = 2};
    ck_assert_int_eq(plan_within(text, setup), REFOPS_OK);
    setup.output_copies = 3;
    ck_assert_int_eq(plan_within(text, setup), REFOPS_TOO_LARGE);
    setup.map_files = true;
    ck_assert_int_eq(plan_within(text, setup), REFOPS_OK);
}

START_TEST(the_public_calls_bind_convert_and_resolve)
{
    double src[] = {1, 99, 2, 99, 3, 99}, scales[] = {0.5, 0.1};
    int8_t filter[] = {1, 2, 10, 20}, dst[4];
    refops_case *layer;
    const refops_call *call;
    const char *text;
    refops_error error = {0};
    fesetround(FE_DOWNWARD);
    ck_assert_int_eq(refops_case_parse("conv dtype=i8 dst_scale=0.1", NULL, &layer, NULL),
                     REFOPS_OK);
    refops_case_bind(layer, "src",
                     &(refops_tensor){src, REFOPS_F64, 3, NULL, {1, 1, 3}, .strides = {6, 6, 2}},
                     NULL);
    refops_case_bind(layer, "filter", &(refops_tensor){filter, REFOPS_I8, 3, .shape = {2, 1, 2}},
                     NULL);
    refops_case_bind(layer, "filter_scale", &(refops_tensor){scales, REFOPS_F64, 1, .shape = {2}},
                     NULL);
    refops_case_bind(layer, "dst", &(refops_tensor){dst, REFOPS_I8, 3, "nwc", .shape = {1, 2, 2}},
                     NULL);
    ck_assert_int_eq(refops_case_bind(layer, "pad", &(refops_tensor){0}, NULL), REFOPS_BAD_INPUT);
    ck_assert_int_eq(refops_case_text(layer, REFOPS_CASE_RESOLVED, &text, NULL), REFOPS_BAD_INPUT);
    ck_assert_msg(refops_case_load(layer, NULL, &call, &error) == REFOPS_OK, "%s", error.message);
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);

    ck_assert(call->conv->quant.dst_scale == 0.1F && call->conv->quant.filter_scales[1] == 0.1F);
    ck_assert_ptr_eq(call->filter->data, filter);
    ck_assert_int_eq(refops_compute(call, NULL), REFOPS_OK);
    ck_assert_mem_eq(dst, ((int8_t[]){25, 50, 40, 80}), sizeof dst);
    ck_assert_int_eq(refops_case_text(layer, REFOPS_CASE_RESOLVED, &text, NULL), REFOPS_OK);
    ck_assert_ptr_nonnull(strstr(text, "src=1x1x3 filter=2x1x2"));

    src[2] = 0.5;
    ck_assert_int_eq(refops_case_load(layer, NULL, &call, &error), REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "src: element 1 is 0.5"));
    refops_case_free(layer);
}

START_TEST(outputs_are_allocated_for_the_caller)
{
    refops_case *layer;
    const refops_call *call;
    ck_assert_int_eq(
        refops_case_parse("pool src=1x1x5 window=2 data=ramp index=image", NULL, &layer, NULL),
        REFOPS_OK);
    ck_assert_int_eq(refops_case_load(layer, NULL, &call, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_compute(call, NULL), REFOPS_OK);
    ck_assert_mem_eq(call->dst->data, ((float[]){2, 4}), 2 * sizeof(float));
    ck_assert_mem_eq(call->index->data, ((int64_t[]){1, 3}), 2 * sizeof(int64_t));
    refops_case_free(layer);
}

START_TEST(a_bound_scalar_is_not_taken_for_a_shape_to_deduce)
{
    float one;
    const refops_tensor dst = {.data = &one};
    const struct case_setup setup = {.tensors = {[ROLE_DST] = &dst}};
    ck_assert_int_eq(plan_within("elemwise a=scalar fn=relu", setup), REFOPS_OK);
    ck_assert_int_eq(plan_within("elemwise a=8 fn=relu", setup), REFOPS_BAD_INPUT);
}

void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_files, remove_files);
    tcase_add_loop_test(tests, dtypes_follow_the_rule, 0, COUNT_OF(TYPED));
    tcase_add_loop_test(tests, resolved_cases_resolve_to_themselves, 0, COUNT_OF(TYPED));
    tcase_add_test(tests, a_folder_names_its_files_and_spells_out_padding);
    tcase_add_loop_test(tests, bad_cases_get_their_message, 0, COUNT_OF(REFUSED));
    tcase_add_test(tests, the_limit_counts_output_copies_but_not_mapped_files);
    tcase_add_test(tests, the_public_calls_bind_convert_and_resolve);
    tcase_add_test(tests, outputs_are_allocated_for_the_caller);
    tcase_add_test(tests, a_bound_scalar_is_not_taken_for_a_shape_to_deduce);
}
