/* Device staging, on a device that is host memory and fails when told to. */
#include "common/staging.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct {
    int calls, failing_call, live;
} mock;

static int next_call(refops_error *error)
{
    if (++mock.calls != mock.failing_call)
        return 0;
    return device_error(error, REFOPS_BACKEND_ERROR, "told to fail");
}

static int allocate(void *context, size_t bytes, void **buffer, refops_error *error)
{
    (void)context;
    const int status = next_call(error);
    if (status == 0) {
        ck_assert_int_eq(posix_memalign(buffer, 256, bytes), 0);
        mock.live++;
    }
    return status;
}

static int release(void *context, void *buffer, refops_error *error)
{
    (void)context;
    free(buffer);
    mock.live--;
    return next_call(error);
}

static int upload(void *context, void *buffer, const void *host, size_t bytes, refops_error *error)
{
    (void)context;
    memcpy(buffer, host, bytes);
    return next_call(error);
}

static int download(void *context, void *host, const void *buffer, size_t offset, size_t bytes,
                    refops_error *error)
{
    (void)context;
    memcpy(host, (const char *)buffer + offset, bytes);
    return next_call(error);
}

static int wait_for_kernels(void *context, refops_error *error)
{
    (void)context;
    return next_call(error);
}

static const struct device DEVICE = {.allocate = allocate,
                                     .release = release,
                                     .upload = upload,
                                     .download = download,
                                     .wait = wait_for_kernels,
                                     .keeps_misalignment = true};

enum target { NOTHING, SRC, DST, WORKSPACE };

/* Negates the first two of three elements, then writes one float where it is told to. */
struct kernel {
    struct staged_algorithm staged;
    enum target target;
    int at;
};

static _Alignas(16) float host_src[4], host_dst[5];

static int launch(void *user, const refops_call *call, refops_error *error)
{
    const struct kernel *kernel = user;
    float *src = call->src->data, *dst = call->dst->data, *workspace = call->workspace;
    ck_assert(src != &host_src[1] && (uintptr_t)src % 16 == 4);
    ck_assert(isnan(workspace[0]) && isnan(workspace[1]));
    for (int64_t i = 0; i < 2; i++)
        dst[i * call->dst->strides[0]] = -src[i];
    float *const targets[] = {[SRC] = src, [DST] = dst, [WORKSPACE] = workspace};
    if (kernel->target != NOTHING)
        targets[kernel->target][kernel->at] = 0;
    return next_call(error);
}

/* dst runs backwards through every second element of host_dst. */
static int run(enum target target, int at, int failing_call, refops_error *error)
{
    memcpy(host_src, (const float[]){0, 1, 2, 3}, sizeof host_src);
    memcpy(host_dst, (const float[]){70, 71, 72, 73, 74}, sizeof host_dst);
    mock.calls = 0;
    mock.failing_call = failing_call;
    const refops_tensor src = {&host_src[1], REFOPS_F32, 1, .shape = {3}, .strides = {1}};
    const refops_tensor dst = {&host_dst[4], REFOPS_F32, 1, .shape = {3}, .strides = {-2}};
    const refops_call call = {.src = &src, .dst = &dst, .workspace_bytes = 8};
    struct kernel kernel = {{&DEVICE, launch}, target, at};
    const int status = staged_run(&kernel, &call, error);
    ck_assert_int_eq(mock.live, 0);
    return status;
}

START_TEST(results_come_back_and_unwritten_elements_keep_their_junk)
{
    const float expected[] = {70, 71, -2, 73, -1};
    ck_assert_int_eq(run(NOTHING, 0, 0, NULL), 0);
    ck_assert_mem_eq(host_dst, expected, sizeof expected);
}
END_TEST

START_TEST(a_write_into_a_gap_reaches_the_host)
{
    ck_assert_int_eq(run(DST, -1, 0, NULL), 0);
    ck_assert_float_eq(host_dst[3], 0);
}
END_TEST

START_TEST(stray_writes_are_named)
{
    static const struct {
        enum target target;
        int at;
        const char *message;
    } FAULTS[] = {
        {DST, 1, "byte 1 past the end of dst"},
        {DST, 256, "byte 1021 past the end of dst"},
        {DST, -5, "byte 1 before the start of dst"},
        {SRC, 3, "byte 1 past the end of src"},
        {SRC, 2, "the input src was written"},
        {WORKSPACE, 2, "byte 1 past the end of workspace"},
        {WORKSPACE, -2, "byte 5 before the start of workspace"},
    };
    for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) {
        refops_error error;
        ck_assert_int_eq(run(FAULTS[i].target, FAULTS[i].at, 0, &error), REFOPS_BACKEND_ERROR);
        ck_assert_msg(strstr(error.message, FAULTS[i].message), "%s", error.message);
    }
}
END_TEST

START_TEST(every_failure_is_reported_and_frees_every_buffer)
{
    ck_assert_int_eq(run(NOTHING, 0, 0, NULL), 0);
    const int calls = mock.calls;
    ck_assert_int_ge(calls, 12);
    for (int failing = 1; failing <= calls; failing++) {
        refops_error error;
        ck_assert_int_eq(run(NOTHING, 0, failing, &error), REFOPS_BACKEND_ERROR);
        ck_assert_str_eq(error.message, "told to fail");
    }
}
END_TEST

START_TEST(a_call_that_declines_late_is_blamed_for_its_own_fault)
{
    for (int faults = 0; faults < 2; faults++) {
        struct staging staging;
        refops_error error;
        ck_assert_int_eq(staging_begin(&staging, &DEVICE, &(refops_call){0}, &error), 0);
        mock.calls = 0;
        mock.failing_call = faults;
        const int declined = device_error(&error, REFOPS_UNSUPPORTED, "declined");
        ck_assert_int_eq(staging_finish(&staging, declined, &error),
                         faults ? REFOPS_BACKEND_ERROR : REFOPS_UNSUPPORTED);
        ck_assert_str_eq(error.message, faults ? "told to fail" : "declined");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_call_that_declines_late_is_blamed_for_its_own_fault);
    tcase_add_test(tests, results_come_back_and_unwritten_elements_keep_their_junk);
    tcase_add_test(tests, a_write_into_a_gap_reaches_the_host);
    tcase_add_test(tests, stray_writes_are_named);
    tcase_add_test(tests, every_failure_is_reported_and_frees_every_buffer);
}
