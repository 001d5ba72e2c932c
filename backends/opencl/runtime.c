#include "opencl/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, NAME_SIZE = 256, OPTIONS_SIZE = 256 };

/* OpenCL 1.2 has no device addresses, so each buffer borrows those of an untouched host block. */
struct buffer {
    struct buffer *next;
    cl_mem memory;
    size_t bytes;
    unsigned char addresses[];
};

struct cached_kernel {
    struct cached_kernel *next;
    struct kernel kernel;
    char options[OPTIONS_SIZE];
};

int opencl_status(cl_int code, const char *function, refops_error *error)
{
    if (code == CL_SUCCESS)
        return 0;
    return device_error(error, REFOPS_BACKEND_ERROR, "%s failed with OpenCL error %d", function,
                        code);
}

cl_mem runtime_locate(const struct runtime *runtime, const void *address, size_t *offset)
{
    for (const struct buffer *buffer = runtime->buffers; buffer; buffer = buffer->next) {
        *offset = (uintptr_t)address - (uintptr_t)buffer->addresses;
        if (*offset < buffer->bytes)
            return buffer->memory;
    }
    *offset = 0;
    return NULL;
}

static int allocate(void *context, size_t bytes, void **address, refops_error *error)
{
    struct runtime *runtime = context;
    struct buffer *buffer = malloc(sizeof *buffer + bytes);
    if (!buffer)
        return device_error(error, REFOPS_NO_MEMORY, "no host memory for %zu bytes", bytes);
    cl_int code;
    buffer->memory = clCreateBuffer(runtime->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    if (code != CL_SUCCESS) {
        free(buffer);
        return opencl_status(code, "clCreateBuffer", error);
    }
    buffer->bytes = bytes;
    buffer->next = runtime->buffers;
    runtime->buffers = buffer;
    *address = buffer->addresses;
    return 0;
}

static int release(void *context, void *address, refops_error *error)
{
    struct runtime *runtime = context;
    struct buffer **link = &runtime->buffers;
    while ((*link)->addresses != address)
        link = &(*link)->next;
    struct buffer *buffer = *link;
    *link = buffer->next;
    const cl_int code = clReleaseMemObject(buffer->memory);
    free(buffer);
    return opencl_status(code, "clReleaseMemObject", error);
}

static int upload(void *context, void *address, const void *host, size_t bytes, refops_error *error)
{
    const struct runtime *runtime = context;
    size_t start;
    cl_mem memory = runtime_locate(runtime, address, &start);
    return opencl_status(
        clEnqueueWriteBuffer(runtime->queue, memory, CL_TRUE, start, bytes, host, 0, NULL, NULL),
        "clEnqueueWriteBuffer", error);
}

static int download(void *context, void *host, const void *address, size_t offset, size_t bytes,
                    refops_error *error)
{
    const struct runtime *runtime = context;
    size_t start;
    cl_mem memory = runtime_locate(runtime, address, &start);
    return opencl_status(clEnqueueReadBuffer(runtime->queue, memory, CL_TRUE, start + offset, bytes,
                                             host, 0, NULL, NULL),
                         "clEnqueueReadBuffer", error);
}

static int finish(void *context, refops_error *error)
{
    const struct runtime *runtime = context;
    return opencl_status(clFinish(runtime->queue), "clFinish", error);
}

static bool is_named(cl_platform_id platform, cl_device_id device, const char *wanted)
{
    char name[NAME_SIZE];
    return (clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
            strstr(name, wanted)) ||
           (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
            strstr(name, wanted));
}

static cl_device_id find_device(cl_device_type type, const char *wanted)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return NULL;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], type, MAX_DEVICES, devices, &count) != CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < count && d < MAX_DEVICES; d++)
            if (!wanted || is_named(platforms[p], devices[d], wanted))
                return devices[d];
    }
    return NULL;
}

static int connect_device(struct runtime *runtime, refops_error *error)
{
    cl_device_fp_config arithmetic = 0;
    cl_int code = clGetDeviceInfo(runtime->device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof arithmetic,
                                  &arithmetic, NULL);
    if (code != CL_SUCCESS)
        return opencl_status(code, "clGetDeviceInfo", error);
    runtime->divides_exactly = arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    runtime->keeps_subnormals = arithmetic & CL_FP_DENORM;
    runtime->context = clCreateContext(NULL, 1, &runtime->device, NULL, NULL, &code);
    if (code != CL_SUCCESS)
        return opencl_status(code, "clCreateContext", error);
    runtime->queue = clCreateCommandQueue(runtime->context, runtime->device, 0, &code);
    return opencl_status(code, "clCreateCommandQueue", error);
}

int runtime_open(struct runtime *runtime, refops_error *error)
{
    const char *wanted = getenv("REFOPS_OPENCL_DEVICE");
    *runtime = (struct runtime){.staging = {.context = runtime,
                                            .allocate = allocate,
                                            .release = release,
                                            .upload = upload,
                                            .download = download,
                                            .wait = finish},
                                .device = find_device(CL_DEVICE_TYPE_GPU, wanted)};
    if (!runtime->device)
        runtime->device = find_device(CL_DEVICE_TYPE_ALL, wanted);
    if (!runtime->device && wanted)
        return device_error(error, REFOPS_UNSUPPORTED,
                            "no OpenCL device or platform has '%s' in its name", wanted);
    if (!runtime->device)
        return device_error(error, REFOPS_UNSUPPORTED,
                            "no OpenCL device; pocl-opencl-icd makes one of the processor");
    const int status = connect_device(runtime, error);
    if (status != 0)
        runtime_close(runtime);
    return status;
}

void runtime_close(struct runtime *runtime)
{
    while (runtime->kernels) {
        struct cached_kernel *cached = runtime->kernels;
        runtime->kernels = cached->next;
        clReleaseKernel(cached->kernel.handle);
        free(cached);
    }
    if (runtime->queue)
        clReleaseCommandQueue(runtime->queue);
    if (runtime->context)
        clReleaseContext(runtime->context);
    *runtime = (struct runtime){0};
}

static int build_error(const struct runtime *runtime, cl_program program, const char *options,
                       cl_int code, refops_error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, runtime->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, runtime->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const int status =
        device_error(error, REFOPS_BACKEND_ERROR, "building with '%s' failed with error %d: %s",
                     options, code, log ? log : "");
    free(log);
    return status;
}

static int create_kernel(const struct runtime *runtime, cl_program program, struct kernel *kernel,
                         refops_error *error)
{
    cl_int code;
    kernel->handle = clCreateKernel(program, "pool", &code);
    if (code != CL_SUCCESS)
        return opencl_status(code, "clCreateKernel", error);
    code = clGetKernelWorkGroupInfo(kernel->handle, runtime->device, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof kernel->group_limit, &kernel->group_limit, NULL);
    if (code != CL_SUCCESS)
        clReleaseKernel(kernel->handle);
    return opencl_status(code, "clGetKernelWorkGroupInfo", error);
}

static int build(const struct runtime *runtime, const char *options, struct kernel *kernel,
                 refops_error *error)
{
    const char *source = POOL_SOURCE;
    cl_int code;
    cl_program program = clCreateProgramWithSource(runtime->context, 1, &source, NULL, &code);
    if (code != CL_SUCCESS)
        return opencl_status(code, "clCreateProgramWithSource", error);
    code = clBuildProgram(program, 1, &runtime->device, options, NULL, NULL);
    const int status = code == CL_SUCCESS ? create_kernel(runtime, program, kernel, error)
                                          : build_error(runtime, program, options, code, error);
    clReleaseProgram(program); /* the kernel keeps it alive */
    return status;
}

int runtime_kernel(struct runtime *runtime, const char *options, struct kernel *kernel,
                   refops_error *error)
{
    for (const struct cached_kernel *cached = runtime->kernels; cached; cached = cached->next)
        if (strcmp(cached->options, options) == 0) {
            *kernel = cached->kernel;
            return 0;
        }
    struct cached_kernel *cached = calloc(1, sizeof *cached);
    if (!cached)
        return device_error(error, REFOPS_NO_MEMORY, "no host memory for the kernel cache");
    const int status = build(runtime, options, &cached->kernel, error);
    if (status != 0) {
        free(cached);
        return status;
    }
    snprintf(cached->options, sizeof cached->options, "%s", options);
    cached->next = runtime->kernels;
    runtime->kernels = cached;
    *kernel = cached->kernel;
    return 0;
}
