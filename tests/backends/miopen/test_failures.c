/* Whichever call to MIOpen or HIP fails, the adapter reports it and frees everything. */
#include "stand_in.h"
#include "support/test.h"

#include <refops.h>
#include <stdlib.h>
#include <string.h>

static float pixels[] = {1, 5, 2, 3}, weights[] = {1, 10, 100, 1000}, half[] = {0.5F}, result[4];
static uint16_t position;

#define TENSOR(values, type, side)                                                                 \
    &(const refops_tensor)                                                                         \
    {                                                                                              \
        .data = (values), .dtype = (type), .rank = 4, .shape = { 1, 1, side, side }                \
    }

static const refops_options OPTIONS = {.nan = REFOPS_NAN_IGNORE};

static const struct {
    refops_call call;
    float expected[4];
} CASES[] = {
    {{.op = REFOPS_POOL,
      .options = &OPTIONS,
      .pool = &(const refops_pool_params){.window = {2, 2}, .index = REFOPS_INDEX_WINDOW},
      .src = TENSOR(pixels, REFOPS_F32, 2),
      .dst = TENSOR(result, REFOPS_F32, 1),
      .index = TENSOR(&position, REFOPS_U16, 1)},
     {5}},
    {{.op = REFOPS_POOL_BACKWARD,
      .options = &OPTIONS,
      .pool = &(const refops_pool_params){.window = {2, 2}},
      .src = TENSOR(pixels, REFOPS_F32, 2),
      .dst_grad = TENSOR(half, REFOPS_F32, 1),
      .src_grad = TENSOR(result, REFOPS_F32, 2)},
     {0, 0.5F, 0, 0}},
    {{.op = REFOPS_CONV,
      .options = &OPTIONS,
      .src = TENSOR(pixels, REFOPS_F32, 2),
      .filter = TENSOR(weights, REFOPS_F32, 2),
      .bias = TENSOR(half, REFOPS_F32, 1),
      .dst = TENSOR(result, REFOPS_F32, 1)},
     {3251.5F}},
};

START_TEST(every_failure_is_reported_and_nothing_leaks)
{
    const refops_call *call = &CASES[_i].call;
    refops_registry *registry = NULL;
    refops_error error = {0};
    ck_assert_msg(refops_registry_create(refops_plugin_v1(), 0, &registry, &error) == REFOPS_OK,
                  "%s", error.message);
    ck_assert_msg(refops_registry_run(registry, call, NULL, &error) == REFOPS_OK, "%s",
                  error.message);
    for (int i = 0; i < 4; i++)
        ck_assert_float_eq(result[i], CASES[_i].expected[i]);

    /* The choice and its workspace size are cached now, so all these calls are the run's own. */
    int failing = 1;
    for (;; failing++) {
        stand_in_fail_call(failing);
        const refops_status status = refops_registry_run(registry, call, NULL, &error);
        ck_assert_int_eq(stand_in_live_objects(), 1); /* the handle */
        if (stand_in_failure_is_pending())
            break;
        ck_assert_msg(status == REFOPS_BACKEND_ERROR, "call %d failed unnoticed", failing);
        ck_assert_msg(strstr(error.message, "miopen") || strstr(error.message, "hip"), "%s",
                      error.message);
    }
    ck_assert_int_gt(failing, 20);
    stand_in_fail_call(0);
    refops_registry_destroy(registry);
    ck_assert_int_eq(stand_in_live_objects(), 0);
}

START_TEST(no_device_is_unsupported)
{
    refops_registry *registry = NULL;
    refops_error error = {0};
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
    ck_assert_int_eq(refops_registry_create(refops_plugin_v1(), 0, &registry, &error),
                     REFOPS_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(error.message, "no AMD device"));
    ck_assert_int_eq(stand_in_live_objects(), 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_failure_is_reported_and_nothing_leaks, 0,
                        sizeof CASES / sizeof *CASES);
    tcase_add_test(tests, no_device_is_unsupported);
}
