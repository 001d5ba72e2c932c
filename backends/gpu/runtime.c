/* The CUDA runtime or, with __HIP_PLATFORM_AMD__, the HIP one. They differ only in a prefix. */
#include "runtime.h"

#include <pthread.h>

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

/* Allocating and freeing wait for the device, and take longer than a small case's kernels. So
 * buffers are kept for later calls, but not where a tool is to see each one's true end. */
enum { LEAST_KEPT_BYTES = 1 << 20, MOST_KEPT_BYTES = 64 << 20 };

static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_buffer {
    void *address;
    size_t bytes;
    bool in_use;
} kept[MAX_STAGED_BUFFERS];

/* The one in use at that address or, for NULL, the first that is free. NULL if there is none. */
static struct kept_buffer *find_kept(const void *address)
{
    for (struct kept_buffer *slot = kept; slot < kept + MAX_STAGED_BUFFERS; slot++)
        if (address ? slot->in_use && slot->address == address : !slot->in_use)
            return slot;
    return NULL;
}

static int discard(struct kept_buffer *slot, refops_error *error)
{
    const int status = slot->bytes ? check(API(Free)(slot->address), "Free", error) : 0;
    *slot = (struct kept_buffer){0};
    return status;
}

static int grow(struct kept_buffer *slot, size_t bytes, refops_error *error)
{
    size_t capacity = LEAST_KEPT_BYTES;
    while (capacity < bytes)
        capacity *= 2;
    int status = discard(slot, error);
    if (status == 0)
        status = check(API(Malloc)(&slot->address, capacity), "Malloc", error);
    slot->bytes = status == 0 ? capacity : 0;
    return status;
}

static int allocate(void *context, size_t bytes, void **buffer, refops_error *error)
{
    (void)context;
    pthread_mutex_lock(&kept_lock);
    struct kept_buffer *slot =
        bytes <= MOST_KEPT_BYTES && staging_has_guards() ? find_kept(NULL) : NULL;
    int status;
    if (slot) {
        status = slot->bytes < bytes ? grow(slot, bytes, error) : 0;
        slot->in_use = status == 0;
        *buffer = slot->address;
    } else {
        status = check(API(Malloc)(buffer, bytes), "Malloc", error);
    }
    pthread_mutex_unlock(&kept_lock);
    return status;
}

static int release(void *context, void *buffer, refops_error *error)
{
    (void)context;
    pthread_mutex_lock(&kept_lock);
    struct kept_buffer *slot = find_kept(buffer);
    if (slot)
        slot->in_use = false;
    pthread_mutex_unlock(&kept_lock);
    return slot ? 0 : check(API(Free)(buffer), "Free", error);
}

void gpu_close(void)
{
    pthread_mutex_lock(&kept_lock);
    for (struct kept_buffer *slot = kept; slot < kept + MAX_STAGED_BUFFERS; slot++)
        if (!slot->in_use)
            discard(slot, NULL);
    pthread_mutex_unlock(&kept_lock);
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
