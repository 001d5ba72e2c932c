/* A GPU may allow a kernel fewer work-items than it does at most. No implementation for a CPU does,
 * so these two definitions stand before the real ones and behave so. */
#define _GNU_SOURCE /* RTLD_NEXT */
#include "opencl/runtime.h"
#include "support/test.h"

#include <dlfcn.h>
#include <refops.h>
#include <refops/case.h>

enum { KERNEL_LIMIT = 20 };

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret)
{
    ck_assert(kernel && device && param_name == CL_KERNEL_WORK_GROUP_SIZE);
    ck_assert(param_value_size == sizeof(size_t));
    *(size_t *)param_value = KERNEL_LIMIT;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(size_t);
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    if (local_work_size[0] * local_work_size[1] * local_work_size[2] > KERNEL_LIMIT)
        return CL_INVALID_WORK_GROUP_SIZE;
    __typeof__(clEnqueueNDRangeKernel) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    return real(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                local_work_size, num_events_in_wait_list, event_wait_list, event);
}

/* With no saved index, this launches both the forward and the backward kernel. */
START_TEST(groups_keep_to_the_kernels_own_limit)
{
    refops_registry *registry = NULL;
    refops_case *layer = NULL;
    const refops_call *call = NULL;
    refops_error error = {0};
    ck_assert_msg(refops_registry_create(refops_plugin_v1(), 0, &registry, &error) == 0 &&
                      refops_case_parse("pool_backward src=1x2x40x40 window=2 nan=ignore", NULL,
                                        &layer, &error) == 0 &&
                      refops_case_load(layer, NULL, &call, &error) == 0 &&
                      refops_registry_run(registry, call, NULL, &error) == 0 &&
                      refops_verify(call, 0, NULL, &error) == 0,
                  "%s", error.message);
    refops_case_free(layer);
    refops_registry_destroy(registry);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, groups_keep_to_the_kernels_own_limit);
}
