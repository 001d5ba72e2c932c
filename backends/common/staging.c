#include "staging.h"

#include "element.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A multiple of 256, the alignment of a device allocation. */
enum { GUARD_BYTES = 1024 };

/* Repeated, this is a NaN in f32, f16 and bf16, so a guard that is read spoils the result. */
enum { JUNK = 0xff };

int device_error(refops_error *error, refops_status status, const char *format, ...)
{
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        error->status = status;
    }
    return (int)status;
}

static int no_host_memory(const struct staged_buffer *staged, refops_error *error)
{
    return device_error(error, REFOPS_NO_MEMORY, "no host memory to stage %s (%zu bytes)",
                        staged->name, staged->bytes);
}

/* Allocates and fills the buffer that `request` describes, and gives its contents' address. */
static int add_buffer(struct staging *staging, struct staged_buffer request,
                      unsigned char **contents, refops_error *error)
{
    const struct device *device = staging->device;
    if (staging->count == MAX_STAGED_BUFFERS)
        return device_error(error, REFOPS_TOO_LARGE, "%s: a call can stage only %d buffers",
                            request.name, MAX_STAGED_BUFFERS);
    request.lead =
        staging->guard_bytes + (device->keeps_misalignment ? (uintptr_t)request.host % 16 : 0);
    const size_t total = request.lead + request.bytes + staging->guard_bytes;
    unsigned char *image = total >= request.bytes ? malloc(total) : NULL;
    if (!image)
        return no_host_memory(&request, error);
    memset(image, JUNK, total);
    if (request.host)
        memcpy(image + request.lead, request.host, request.bytes);

    int status = device->allocate(device->context, total, &request.buffer, error);
    if (status == 0) {
        staging->buffers[staging->count++] = request;
        *contents = (unsigned char *)request.buffer + request.lead;
        status = device->upload(device->context, request.buffer, image, total, error);
    }
    free(image);
    return status;
}

/* Mirrors all the bytes from the tensor's lowest element to its highest, and repoints *slot. */
static int add_tensor(struct staging *staging, const char *name, enum staged_use use,
                      const refops_tensor **slot, refops_error *error)
{
    const refops_tensor *tensor = *slot;
    const int64_t size = (int64_t)element_bytes(tensor->dtype);
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis] * size;
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    const struct staged_buffer request = {.name = name,
                                          .use = use,
                                          .bytes = (size_t)(highest - lowest + size),
                                          .host = (unsigned char *)tensor->data + lowest,
                                          .tensor = *tensor};
    unsigned char *contents = NULL;
    const int status = add_buffer(staging, request, &contents, error);
    if (status != 0)
        return status;
    refops_tensor *mirror = &staging->buffers[staging->count - 1].tensor;
    mirror->data = contents - lowest;
    *slot = mirror;
    return 0;
}

int staging_scratch(struct staging *staging, const char *name, size_t bytes, void **address,
                    refops_error *error)
{
    const struct staged_buffer request = {.name = name, .use = STAGED_SCRATCH, .bytes = bytes};
    unsigned char *contents = NULL;
    const int status = bytes ? add_buffer(staging, request, &contents, error) : 0;
    *address = contents;
    return status;
}

bool staging_has_guards(void)
{
    const char *guards = getenv("REFOPS_DEVICE_GUARDS");
    return !guards || strcmp(guards, "0") != 0;
}

int staging_begin(struct staging *staging, const struct device *device, const refops_call *call,
                  refops_error *error)
{
    staging->call = *call;
    staging->device = device;
    staging->guard_bytes = staging_has_guards() ? GUARD_BYTES : 0;
    staging->count = 0;

    refops_call *mirror = &staging->call;
    const struct {
        const char *name;
        enum staged_use use;
        const refops_tensor **slot;
    } tensors[] = {
        {"src", STAGED_INPUT, &mirror->src},
        {"filter", STAGED_INPUT, &mirror->filter},
        {"bias", STAGED_INPUT, &mirror->bias},
        {"residual", STAGED_INPUT, &mirror->residual},
        {"dst_grad", STAGED_INPUT, &mirror->dst_grad},
        {"a", STAGED_INPUT, &mirror->a},
        {"b", STAGED_INPUT, &mirror->b},
        {"index", call->op == REFOPS_POOL ? STAGED_OUTPUT : STAGED_INPUT, &mirror->index},
        {"dst", STAGED_OUTPUT, &mirror->dst},
        {"src_grad", STAGED_OUTPUT, &mirror->src_grad},
        {"filter_grad", STAGED_OUTPUT, &mirror->filter_grad},
    };
    for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++) {
        if (!*tensors[i].slot)
            continue;
        const int status =
            add_tensor(staging, tensors[i].name, tensors[i].use, tensors[i].slot, error);
        if (status != 0)
            return status;
    }
    return staging_scratch(staging, "workspace", call->workspace_bytes, &mirror->workspace, error);
}

static int check_guards(const struct staged_buffer *staged, const unsigned char *before,
                        const unsigned char *after, size_t after_bytes, refops_error *error)
{
    for (size_t distance = 1; distance <= staged->lead; distance++)
        if (before[staged->lead - distance] != JUNK)
            return device_error(error, REFOPS_BACKEND_ERROR,
                                "on the device, byte %zu before the start of %s was written",
                                distance, staged->name);
    for (size_t distance = 1; distance <= after_bytes; distance++)
        if (after[distance - 1] != JUNK)
            return device_error(error, REFOPS_BACKEND_ERROR,
                                "on the device, byte %zu past the end of %s was written", distance,
                                staged->name);
    return 0;
}

/* Of scratch, which can be large, only the guards come back. */
static int fetch_scratch_guards(const struct staging *staging, const struct staged_buffer *staged,
                                refops_error *error)
{
    const struct device *device = staging->device;
    const size_t guard = staging->guard_bytes;
    if (guard == 0)
        return 0;
    unsigned char before[GUARD_BYTES], after[GUARD_BYTES];
    int status = device->download(device->context, before, staged->buffer, 0, guard, error);
    if (status == 0)
        status = device->download(device->context, after, staged->buffer, guard + staged->bytes,
                                  guard, error);
    return status != 0 ? status : check_guards(staged, before, after, guard, error);
}

static int fetch_tensor(const struct staging *staging, const struct staged_buffer *staged,
                        refops_error *error)
{
    const struct device *device = staging->device;
    const size_t total = staged->lead + staged->bytes + staging->guard_bytes;
    unsigned char *image = malloc(total);
    if (!image)
        return no_host_memory(staged, error);
    const unsigned char *contents = image + staged->lead;
    int status = device->download(device->context, image, staged->buffer, 0, total, error);
    if (status == 0)
        status = check_guards(staged, image, contents + staged->bytes, staging->guard_bytes, error);
    if (status == 0 && staged->use == STAGED_OUTPUT)
        memcpy(staged->host, contents, staged->bytes);
    else if (status == 0 && memcmp(staged->host, contents, staged->bytes) != 0)
        status = device_error(error, REFOPS_BACKEND_ERROR,
                              "on the device, the input %s was written", staged->name);
    free(image);
    return status;
}

int staging_finish(struct staging *staging, int status, refops_error *error)
{
    const struct device *device = staging->device;
    /* A call may decline after it has launched a kernel, whose fault is not the next call's. */
    if ((status == 0 || status == REFOPS_UNSUPPORTED) && device->wait) {
        const int fault = device->wait(device->context, error);
        status = fault ? fault : status;
    }
    for (int i = 0; i < staging->count && status == 0; i++) {
        const struct staged_buffer *staged = &staging->buffers[i];
        status = staged->use == STAGED_SCRATCH ? fetch_scratch_guards(staging, staged, error)
                                               : fetch_tensor(staging, staged, error);
    }
    for (int i = 0; i < staging->count; i++) {
        refops_error later; /* must not replace the first failure's message */
        const int released =
            device->release(device->context, staging->buffers[i].buffer, status ? &later : error);
        status = status ? status : released;
    }
    staging->count = 0;
    return status;
}

int staged_run(void *user, const refops_call *call, refops_error *error)
{
    const struct staged_algorithm *algorithm = user;
    struct staging staging;
    int status = staging_begin(&staging, algorithm->device, call, error);
    if (status == 0)
        status = algorithm->launch(user, &staging.call, error);
    return staging_finish(&staging, status, error);
}
