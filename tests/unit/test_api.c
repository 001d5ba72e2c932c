/* The typed calls, as a program that sees only the public header uses them. */
#include "refops.h"
#include "support/test.h"

#include <fenv.h>
#include <pthread.h>
#include <string.h>

static refops_tensor row(float *data, int64_t width)
{
    return (refops_tensor){.data = data, .rank = 3, .shape = {1, 1, width}};
}

static void expect_refusal(refops_status status, const refops_error *error, refops_status wanted,
                           const char *words)
{
    ck_assert_int_eq(status, wanted);
    ck_assert_int_eq(error->status, wanted);
    ck_assert_msg(strstr(error->message, words), "'%s' lacks '%s'", error->message, words);
}

START_TEST(each_typed_call_reaches_its_operator)
{
    float x[] = {1, 2, 3}, w[] = {1, 10}, b[] = {100}, y[2], dx[3], dw[2];
    const refops_tensor src = row(x, 3), filter = row(w, 2), bias = row(b, 1), dst = row(y, 2);
    const refops_tensor src_grad = row(dx, 3), filter_grad = row(dw, 2), one = row(dw, 1);
    const refops_pool_params pool = {.window = {2}, .stride = {1}};

    ck_assert(!refops_conv(NULL, &src, &filter, &bias, &dst, NULL, NULL) && y[0] == 121 &&
              y[1] == 132);
    ck_assert(!refops_conv_backward_data(NULL, &filter, &filter, NULL, &src_grad, NULL, NULL));
    ck_assert(dx[0] == 1 && dx[1] == 20 && dx[2] == 100);
    ck_assert(!refops_conv_backward_filter(NULL, &src, &filter, &filter_grad, NULL, NULL));
    ck_assert(dw[0] == 21 && dw[1] == 32);
    ck_assert(!refops_pool(&pool, &src, &dst, NULL, NULL, NULL) && y[0] == 2 && y[1] == 3);
    ck_assert(!refops_pool_backward(&pool, &src, NULL, &filter, &src_grad, NULL, NULL));
    ck_assert(dx[0] == 0 && dx[1] == 1 && dx[2] == 10);
    ck_assert(!refops_convpool(NULL, &pool, &src, &filter, &bias, &one, NULL, NULL) &&
              dw[0] == 132);
    ck_assert(!refops_elemwise(REFOPS_ADD, &src, &bias, &src, NULL, NULL) && x[0] == 101 &&
              x[2] == 103);
}
END_TEST

START_TEST(shapes_and_workspace_are_deduced_without_data)
{
    const refops_tensor src = {
        .dtype = REFOPS_I8, .layout = "nhwc", .rank = 4, .shape = {2, 28, 30, 3}};
    const refops_tensor filter = {.dtype = REFOPS_I8, .rank = 4, .shape = {8, 5, 5, 3}};
    const refops_pool_params pool = {.window = {2, 2}};
    const refops_call call = {.op = REFOPS_CONVPOOL, .pool = &pool, .src = &src, .filter = &filter};
    refops_tensor dst = {0}, blocked = {.layout = "nchw4"};
    ck_assert_int_eq(refops_output_shape(&call, &dst, NULL), REFOPS_OK);
    ck_assert(dst.dtype == REFOPS_I32 && dst.rank == 4);
    ck_assert(memcmp(dst.shape, (int64_t[]){2, 12, 13, 8}, 4 * sizeof(int64_t)) == 0);
    ck_assert_int_eq(refops_output_shape(&call, &blocked, NULL), REFOPS_OK);
    ck_assert(memcmp(blocked.shape, (int64_t[]){2, 2, 12, 13, 4}, 5 * sizeof(int64_t)) == 0);
}
END_TEST

START_TEST(a_workspace_is_used_at_any_alignment_and_refused_if_short)
{
    float x[] = {1, 2, 3}, w[] = {1, 10}, y[1];
    const refops_tensor src = row(x, 3), filter = row(w, 2), dst = row(y, 1);
    const refops_pool_params pool = {.mode = REFOPS_POOL_AVG, .window = {2}};
    const refops_options plain = {.plain = 1};
    char memory[1024] = "";
    refops_call call = {.op = REFOPS_CONVPOOL,
                        .pool = &pool,
                        .options = &plain,
                        .src = &src,
                        .filter = &filter,
                        .dst = &dst,
                        .workspace = memory + 1};
    ck_assert_int_eq(refops_workspace_size(&call, &call.workspace_bytes, NULL), REFOPS_OK);
    ck_assert(call.workspace_bytes > 0 && call.workspace_bytes < sizeof memory - 2);
    ck_assert(!refops_compute(&call, NULL) && y[0] == 26.5F);
    ck_assert(memory[0] == 0 && memory[1 + call.workspace_bytes] == 0);
    call.workspace_bytes--;
    refops_error error;
    expect_refusal(refops_compute(&call, &error), &error, REFOPS_BAD_INPUT, "workspace");
}
END_TEST

START_TEST(an_interval_leaves_the_output_alone)
{
    float x[] = {16777215, 1}, w[] = {1, 1}, least = 0, most = 0;
    const refops_tensor src = row(x, 2), filter = row(w, 2), lo = row(&least, 1),
                        hi = row(&most, 1);
    const refops_call call = {.op = REFOPS_CONV, .src = &src, .filter = &filter};
    ck_assert_int_eq(refops_interval(&call, "dst", &lo, &hi, NULL), REFOPS_OK);
    ck_assert(least == 16777210.0F && most == 16777222.0F);
    refops_error error;
    expect_refusal(refops_interval(&call, "index", &lo, &hi, &error), &error, REFOPS_BAD_INPUT,
                   "no output");
}
END_TEST

START_TEST(bad_calls_are_refused_by_name)
{
    float x[4] = {0}, w[2] = {0}, y[3];
    const refops_tensor src = row(x, 4), filter = row(w, 2), dst = row(y, 3), short_dst = row(y, 2);
    const refops_tensor shapeless = {.data = y}, no_data = row(NULL, 4), aliased = row(x, 3);
    const refops_tensor huge = {.rank = 3, .shape = {INT64_MAX, 2, 2}};
    const refops_tensor wild = {
        .data = x, .rank = 3, .shape = {1, 1, 4}, .strides = {0, 0, INT64_MIN}};
    const refops_tensor piled = {.data = y, .rank = 3, .shape = {1, 1, 3}, .strides = {1, 1, 0}};
    const struct {
        refops_conv_params params;
        const refops_tensor *src, *dst;
        refops_options options;
        refops_status status;
        const char *words;
    } rows[] = {
        {.src = &src, .dst = &short_dst, .words = "needs 1x1x3"},
        {.src = &src, .dst = &shapeless, .words = "no shape"},
        {.src = &src, .dst = NULL, .words = "dst is missing"},
        {.src = NULL, .dst = &dst, .words = "src is missing"},
        {.src = &no_data, .dst = &dst, .words = "src is missing"},
        {.src = &src, .dst = &aliased, .words = "shares its memory"},
        {.src = &src, .dst = &piled, .words = "stride 0"},
        {.src = &wild, .dst = &dst, .words = "strides"},
        {.src = &huge, .dst = &dst, .status = REFOPS_TOO_LARGE, .words = "2^48"},
        {.src = &src,
         .dst = &dst,
         .options.max_terms = 5,
         .status = REFOPS_TOO_LARGE,
         .words = "max_terms"},
        {.src = &src, .dst = &dst, .options.acc = 9, .words = "acc"},
        {.src = &src, .dst = &dst, .params.stride = {-1}, .words = "stride"},
        {.src = &src, .dst = &dst, .params.stride = {1, 2}, .words = "1-D"},
        {.src = &src, .dst = &dst, .params.dilation = {4}, .words = "spans 5"},
        {.src = &src, .dst = &dst, .params.groups = 2, .words = "groups"},
        {.src = &src, .dst = &dst, .params.act = REFOPS_ADD, .words = "act"},
        {.src = &src, .dst = &dst, .params.clamp.max = 6, .words = "has_max"},
        {.src = &src, .dst = &dst, .params.quant.src_zero = 1, .words = "integers"},
        {.src = &src, .dst = &dst, .params.reserved = {1}, .words = "reserved"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        refops_error error;
        const refops_status status = refops_conv(&rows[i].params, rows[i].src, &filter, NULL,
                                                 rows[i].dst, &rows[i].options, &error);
        expect_refusal(status, &error, rows[i].status ? rows[i].status : REFOPS_BAD_INPUT,
                       rows[i].words);
    }

    /* Both taps of the middle window straddle the one pixel. */
    const refops_pool_params straddling = {
        .window = {2}, .stride = {1}, .dilation = {2}, .pad_begin = {2}, .pad_end = {2}};
    const refops_tensor pixel = row(x, 1);
    refops_error error;
    expect_refusal(refops_pool(&straddling, &pixel, &dst, NULL, NULL, &error), &error,
                   REFOPS_BAD_INPUT, "window 1");
}
END_TEST

/* 1 + 2^-30 rounds to 1 under the default mode, and up under the caller's. */
static void *convolve_in_upward_mode(void *correct)
{
    float x[] = {1, 0x1p-30F}, w[] = {1, 1}, y[1];
    const refops_tensor src = row(x, 2), filter = row(w, 2), dst = row(y, 1);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 50; i++)
        *(int *)correct += !refops_conv(NULL, &src, &filter, NULL, &dst, NULL, NULL) && y[0] == 1 &&
                           fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT);
    return NULL;
}

START_TEST(threads_keep_their_own_floating_point_state)
{
    pthread_t threads[2];
    int correct[2] = {0};
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, convolve_in_upward_mode, &correct[i]),
                         0);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(correct[i], 50);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_typed_call_reaches_its_operator);
    tcase_add_test(tests, shapes_and_workspace_are_deduced_without_data);
    tcase_add_test(tests, a_workspace_is_used_at_any_alignment_and_refused_if_short);
    tcase_add_test(tests, an_interval_leaves_the_output_alone);
    tcase_add_test(tests, bad_calls_are_refused_by_name);
    tcase_add_test(tests, threads_keep_their_own_floating_point_state);
}
