/* The stand-in's handles, device memory and tensors. */
#define _DEFAULT_SOURCE
#include "objects.h"

#include "common/element.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_OBJECTS = 256 };

static struct object {
    void *address; /* NULL: the slot is free */
    enum kind kind;
    size_t bytes;
    unsigned char *contents; /* of a buffer */
} objects[MAX_OBJECTS];

static int calls_until_failure;

void stand_in_fail_call(int n)
{
    calls_until_failure = n;
}

bool stand_in_failure_is_pending(void)
{
    return calls_until_failure > 0;
}

bool failure_is_due(void)
{
    return calls_until_failure > 0 && --calls_until_failure == 0;
}

int stand_in_live_objects(void)
{
    int count = 0;
    for (int i = 0; i < MAX_OBJECTS; i++)
        count += objects[i].address != NULL;
    return count;
}

static struct object *slot_of(const void *address)
{
    for (int i = 0; i < MAX_OBJECTS; i++)
        if (objects[i].address == address)
            return &objects[i];
    return NULL;
}

bool is_live(enum kind kind, const void *object)
{
    const struct object *slot = object ? slot_of(object) : NULL;
    return slot && slot->kind == kind;
}

bool is_set(const struct tensor *tensor)
{
    return is_live(TENSOR, tensor) && tensor->rank != 0;
}

int create_object(enum kind kind, size_t bytes, void *result)
{
    struct object *slot = slot_of(NULL);
    if (!result)
        return BAD_PARM;
    if (failure_is_due() || !slot)
        return ALLOC_FAILED;
    *slot = (struct object){.address = calloc(1, bytes), .kind = kind};
    memcpy(result, &slot->address, sizeof slot->address);
    return slot->address ? SUCCESS : ALLOC_FAILED;
}

int destroy_object(enum kind kind, void *object)
{
    if (!is_live(kind, object))
        return BAD_PARM;
    slot_of(object)->address = NULL;
    free(object);
    return failure_is_due() ? INTERNAL_ERROR : SUCCESS;
}

/* As HIP does, it sees no device if HIP_VISIBLE_DEVICES is -1. */
int hipGetDeviceCount(int *count)
{
    const char *visible = getenv("HIP_VISIBLE_DEVICES");
    *count = visible && strcmp(visible, "-1") == 0 ? 0 : 1;
    return *count ? SUCCESS : HIP_NO_DEVICE;
}

int hipMalloc(void **address, size_t bytes)
{
    struct object *slot = slot_of(NULL);
    if (failure_is_due() || !slot)
        return HIP_OUT_OF_MEMORY;
    void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return HIP_OUT_OF_MEMORY;
    unsigned char *contents = malloc(bytes);
    if (!contents) {
        munmap(range, bytes);
        return HIP_OUT_OF_MEMORY;
    }
    *slot = (struct object){range, BUFFER, bytes, contents};
    *address = range;
    return SUCCESS;
}

int hipFree(void *address)
{
    if (!is_live(BUFFER, address))
        return HIP_INVALID_VALUE;
    struct object *slot = slot_of(address);
    munmap(address, slot->bytes);
    free(slot->contents);
    slot->address = NULL;
    return failure_is_due() ? HIP_UNKNOWN : SUCCESS;
}

void *device_bytes(const void *address, size_t bytes)
{
    for (const struct object *slot = objects; slot < objects + MAX_OBJECTS; slot++) {
        const size_t offset = (uintptr_t)address - (uintptr_t)slot->address;
        if (slot->address && slot->kind == BUFFER && offset < slot->bytes)
            return bytes <= slot->bytes - offset ? slot->contents + offset : NULL;
    }
    return NULL;
}

int hipMemcpy(void *to, const void *from, size_t bytes, int direction)
{
    if (failure_is_due())
        return HIP_UNKNOWN;
    if (direction != HOST_TO_DEVICE && direction != DEVICE_TO_HOST)
        return HIP_INVALID_VALUE;
    to = direction == HOST_TO_DEVICE ? device_bytes(to, bytes) : to;
    from = direction == DEVICE_TO_HOST ? device_bytes(from, bytes) : from;
    if (!to || !from)
        return HIP_INVALID_VALUE;
    memcpy(to, from, bytes);
    return SUCCESS;
}

int hipDeviceSynchronize(void)
{
    return failure_is_due() ? HIP_UNKNOWN : SUCCESS;
}

const char *miopenGetErrorString(int status)
{
    switch (status) {
    case SUCCESS: return "miopenStatusSuccess";
    case BAD_PARM: return "miopenStatusBadParm";
    case ALLOC_FAILED: return "miopenStatusAllocFailed";
    case INTERNAL_ERROR: return "miopenStatusInternalError";
    case NOT_IMPLEMENTED: return "miopenStatusNotImplemented";
    default: return "miopenStatusUnknownError";
    }
}

int miopenCreate(struct handle **handle)
{
    return create_object(HANDLE, sizeof **handle, handle);
}

int miopenDestroy(struct handle *handle)
{
    return destroy_object(HANDLE, handle);
}

int miopenCreateTensorDescriptor(struct tensor **tensor)
{
    return create_object(TENSOR, sizeof **tensor, tensor);
}

int miopenDestroyTensorDescriptor(struct tensor *tensor)
{
    return destroy_object(TENSOR, tensor);
}

void set_axes(int axes[3], int rank, const int *given, int unused)
{
    for (int i = 0; i < 3; i++)
        axes[i] = i < 3 - rank ? unused : given[i - (3 - rank)];
}

int miopenSetTensorDescriptor(struct tensor *tensor, int dtype, int rank, const int *sizes,
                              const int *strides)
{
    if (failure_is_due())
        return INTERNAL_ERROR;
    if (!is_live(TENSOR, tensor) || rank < 2 || rank > 5 || !sizes || !strides)
        return BAD_PARM;
    if (dtype != HALF && dtype != FLOAT && dtype != BFLOAT16)
        return NOT_IMPLEMENTED;
    for (int i = 0; i < rank; i++)
        if (sizes[i] < 1 || strides[i] < 1)
            return BAD_PARM;
    *tensor = (struct tensor){dtype, rank, {sizes[0], sizes[1]}, {strides[0], strides[1]}};
    set_axes(tensor->sizes + 2, rank - 2, sizes + 2, 1);
    set_axes(tensor->strides + 2, rank - 2, strides + 2, 0);
    return SUCCESS;
}

bool next_position(int *at, const int *sizes, int rank)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++at[axis] < sizes[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

static refops_dtype dtype_of(const struct tensor *tensor)
{
    return tensor->dtype == HALF ? REFOPS_F16 : tensor->dtype == FLOAT ? REFOPS_F32 : REFOPS_BF16;
}

static int64_t offset_of(const struct tensor *tensor, const int *at)
{
    int64_t offset = 0;
    for (int axis = 0; axis < 5; axis++)
        offset += (int64_t)at[axis] * tensor->strides[axis];
    return offset;
}

void *device_tensor(const struct tensor *tensor, const void *address)
{
    int last[5];
    for (int axis = 0; axis < 5; axis++)
        last[axis] = tensor->sizes[axis] - 1;
    return device_bytes(address, (offset_of(tensor, last) + 1) * element_bytes(dtype_of(tensor)));
}

size_t tensor_elements(const struct tensor *tensor)
{
    size_t count = 1;
    for (int axis = 0; axis < 5; axis++)
        count *= (size_t)tensor->sizes[axis];
    return count;
}

float tensor_read(const struct tensor *tensor, const void *data, const int *at)
{
    const refops_tensor view = {.data = (void *)data, .dtype = dtype_of(tensor)};
    return load_float(&view, offset_of(tensor, at));
}

void tensor_write(const struct tensor *tensor, void *data, const int *at, float value)
{
    const refops_tensor view = {.data = data, .dtype = dtype_of(tensor)};
    store_float(&view, offset_of(tensor, at), value);
}
