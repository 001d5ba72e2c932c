/* The OpenCL device: its buffers, and kernels cached by their build options. */
#ifndef REFOPS_OPENCL_RUNTIME_H
#define REFOPS_OPENCL_RUNTIME_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "common/staging.h"

struct runtime {
    struct device staging;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool divides_exactly, keeps_subnormals; /* in f32, where both are optional */
    struct buffer *buffers;
    struct cached_kernel *kernels;
};

struct kernel {
    cl_kernel handle;
    size_t group_limit; /* work-items; less than the device's if it needs many registers */
};

/* arguments.h and pool.cl, embedded by the build. */
extern const char POOL_SOURCE[];

/* Takes the first GPU, or else the first device. REFOPS_OPENCL_DEVICE in the environment narrows
 * the choice to those whose own name or platform name holds that text. */
int runtime_open(struct runtime *runtime, refops_error *error);
void runtime_close(struct runtime *runtime);

/* 0 for CL_SUCCESS, else an error that names the function. */
int opencl_status(cl_int code, const char *function, refops_error *error);

/* Builds the kernel on the first call with these options. The runtime owns it. */
int runtime_kernel(struct runtime *runtime, const char *options, struct kernel *kernel,
                   refops_error *error);

/* The buffer that a staged address lies in, and how many bytes into it. NULL for NULL. */
cl_mem runtime_locate(const struct runtime *runtime, const void *address, size_t *offset);

#endif
