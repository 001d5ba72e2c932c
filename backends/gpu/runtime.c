/* The CUDA runtime or, with __HIP_PLATFORM_AMD__, the HIP one. They differ only in a prefix. */
#include "runtime.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define API(name) hip##name
#define PREFIX "hip"
#else
#include <cuda_runtime_api.h>
#define API(name) cuda##name
#define PREFIX "cuda"
#endif

const char GPU_PLATFORM_NAME[] = PREFIX;

static int check(API(Error_t) result, const char *function, refops_error *error)
{
    if (result == API(Success))
        return 0;
    (void)API(GetLastError)(); /* or the next launch would report it again */
    return device_error(error, REFOPS_BACKEND_ERROR, PREFIX "%s: %s (error %d)", function,
                        API(GetErrorString)(result), (int)result);
}

int gpu_open(refops_error *error)
{
    int count = 0;
    const API(Error_t) result = API(GetDeviceCount)(&count);
    /* Any error means no device: without a driver, CUDA says that the driver is too old. */
    if (result != API(Success) || count == 0)
        return device_error(error, REFOPS_UNSUPPORTED, "no device: " PREFIX "GetDeviceCount: %s",
                            result == API(Success) ? "found none" : API(GetErrorString)(result));
    return check(API(SetDevice)(0), "SetDevice", error);
}

int gpu_launch_status(refops_error *error)
{
    return check(API(GetLastError)(), "LaunchKernel", error);
}

static int allocate(void *context, size_t bytes, void **buffer, refops_error *error)
{
    (void)context;
    return check(API(Malloc)(buffer, bytes), "Malloc", error);
}

static int release(void *context, void *buffer, refops_error *error)
{
    (void)context;
    return check(API(Free)(buffer), "Free", error);
}

static int upload(void *context, void *buffer, const void *host, size_t bytes, refops_error *error)
{
    (void)context;
    return check(API(Memcpy)(buffer, host, bytes, API(MemcpyHostToDevice)), "Memcpy", error);
}

static int download(void *context, void *host, const void *buffer, size_t offset, size_t bytes,
                    refops_error *error)
{
    (void)context;
    const char *from = (const char *)buffer + offset;
    return check(API(Memcpy)(host, from, bytes, API(MemcpyDeviceToHost)), "Memcpy", error);
}

static int synchronize(void *context, refops_error *error)
{
    (void)context;
    return check(API(DeviceSynchronize)(), "DeviceSynchronize", error);
}

static int copy(void *context, void *to, const void *from, size_t bytes, refops_error *error)
{
    (void)context;
    return check(API(Memcpy)(to, from, bytes, API(MemcpyDeviceToDevice)), "Memcpy", error);
}

const struct device GPU_DEVICE = {.allocate = allocate,
                                  .release = release,
                                  .upload = upload,
                                  .download = download,
                                  .wait = synchronize,
                                  .copy = copy,
                                  .keeps_misalignment = true};
