#include "miopen/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libMIOpen.so.1"

enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2 };

#define HIP(name) #name, offsetof(struct miopen, name)
#define MIOPEN(name) "miopen" #name, offsetof(struct miopen, name)

/* dlsym also searches what MIOpen was linked with, so this is the HIP runtime that it uses. */
static const struct {
    const char *name;
    size_t offset;
} FUNCTIONS[] = {
    {HIP(hipGetDeviceCount)},
    {HIP(hipMalloc)},
    {HIP(hipFree)},
    {HIP(hipMemcpy)},
    {HIP(hipDeviceSynchronize)},
    {MIOPEN(GetErrorString)},
    {MIOPEN(Create)},
    {MIOPEN(Destroy)},
    {MIOPEN(CreateTensorDescriptor)},
    {MIOPEN(DestroyTensorDescriptor)},
    {MIOPEN(SetTensorDescriptor)},
    {MIOPEN(CreatePoolingDescriptor)},
    {MIOPEN(DestroyPoolingDescriptor)},
    {MIOPEN(SetNdPoolingDescriptor)},
    {MIOPEN(SetPoolingIndexType)},
    {MIOPEN(SetPoolingWorkSpaceIndexMode)},
    {MIOPEN(PoolingGetWorkSpaceSizeV2)},
    {MIOPEN(PoolingForward)},
    {MIOPEN(PoolingBackward)},
    {MIOPEN(CreateConvolutionDescriptor)},
    {MIOPEN(DestroyConvolutionDescriptor)},
    {MIOPEN(InitConvolutionNdDescriptor)},
    {MIOPEN(SetConvolutionGroupCount)},
    {MIOPEN(ConvolutionForwardGetWorkSpaceSize)},
    {MIOPEN(FindConvolutionForwardAlgorithm)},
    {MIOPEN(ConvolutionForward)},
    {MIOPEN(ConvolutionForwardBias)},
};

static int hip_status(int code, const char *function, refops_error *error)
{
    return code == 0 ? 0
                     : device_error(error, REFOPS_BACKEND_ERROR, "%s failed with HIP error %d",
                                    function, code);
}

static int allocate(void *context, size_t bytes, void **buffer, refops_error *error)
{
    const struct miopen *miopen = context;
    return hip_status(miopen->hipMalloc(buffer, bytes), "hipMalloc", error);
}

static int release(void *context, void *buffer, refops_error *error)
{
    const struct miopen *miopen = context;
    return hip_status(miopen->hipFree(buffer), "hipFree", error);
}

static int upload(void *context, void *buffer, const void *host, size_t bytes, refops_error *error)
{
    const struct miopen *miopen = context;
    return hip_status(miopen->hipMemcpy(buffer, host, bytes, HOST_TO_DEVICE), "hipMemcpy", error);
}

static int download(void *context, void *host, const void *buffer, size_t offset, size_t bytes,
                    refops_error *error)
{
    const struct miopen *miopen = context;
    return hip_status(miopen->hipMemcpy(host, (const char *)buffer + offset, bytes, DEVICE_TO_HOST),
                      "hipMemcpy", error);
}

static int synchronise(void *context, refops_error *error)
{
    const struct miopen *miopen = context;
    return hip_status(miopen->hipDeviceSynchronize(), "hipDeviceSynchronize", error);
}

static int connect_device(struct miopen *miopen, refops_error *error)
{
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
        void *function = dlsym(miopen->library, FUNCTIONS[i].name);
        if (!function)
            return device_error(error, REFOPS_UNSUPPORTED, LIBRARY " has no %s", FUNCTIONS[i].name);
        memcpy((char *)miopen + FUNCTIONS[i].offset, &function, sizeof function);
    }
    int devices = 0;
    const int code = miopen->hipGetDeviceCount(&devices);
    if (code != 0 || devices == 0)
        return device_error(error, REFOPS_UNSUPPORTED, "no AMD device (HIP status %d)", code);
    const int status = miopen->Create(&miopen->handle);
    if (status != 0)
        return device_error(error, REFOPS_BACKEND_ERROR, "miopenCreate failed: %s",
                            miopen->GetErrorString(status));
    return 0;
}

int miopen_open(struct miopen *miopen, refops_error *error)
{
    /* In any other mode, Find offers only the fastest family for a problem that it has met. */
    setenv("MIOPEN_FIND_MODE", "NORMAL", 0);
    /* GPU runtimes leave threads and exit handlers behind, so the code must stay mapped. */
    *miopen = (struct miopen){.library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE),
                              .staging = {.context = miopen,
                                          .allocate = allocate,
                                          .release = release,
                                          .upload = upload,
                                          .download = download,
                                          .wait = synchronise}};
    if (!miopen->library)
        return device_error(error, REFOPS_UNSUPPORTED,
                            "%s; install MIOpen, or add its folder to LD_LIBRARY_PATH", dlerror());
    const int status = connect_device(miopen, error);
    if (status != 0)
        miopen_close(miopen);
    return status;
}

void miopen_close(struct miopen *miopen)
{
    if (miopen->handle)
        miopen->Destroy(miopen->handle);
    if (miopen->library)
        dlclose(miopen->library);
    *miopen = (struct miopen){0};
}
