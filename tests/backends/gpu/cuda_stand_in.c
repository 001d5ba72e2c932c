#include "cuda_stand_in.h"

#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ALLOCATIONS = 32 };

static struct {
    void *start;
    size_t bytes;
} allocations[MAX_ALLOCATIONS];

static int made;

int allocations_made(void)
{
    return made;
}

/* CUDA does not survive a fork: it serves only the process that first called it. */
static bool is_first_process(void)
{
    static pid_t first;
    if (first == 0)
        first = getpid();
    return first == getpid();
}

bool is_device_memory(const void *address, size_t bytes)
{
    for (int i = 0; i < MAX_ALLOCATIONS; i++) {
        const uintptr_t offset = (uintptr_t)address - (uintptr_t)allocations[i].start;
        if (offset < allocations[i].bytes && bytes <= allocations[i].bytes - offset)
            return true;
    }
    return false;
}

int live_allocations(void)
{
    int count = 0;
    for (int i = 0; i < MAX_ALLOCATIONS; i++)
        count += allocations[i].start != NULL;
    return count;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    if (!is_first_process())
        return cudaErrorInitializationError;
    for (int i = 0; i < MAX_ALLOCATIONS; i++) {
        if (!allocations[i].start && posix_memalign(devPtr, 256, size) == 0) {
            allocations[i].start = *devPtr;
            allocations[i].bytes = size;
            made++;
            return cudaSuccess;
        }
    }
    return cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *devPtr)
{
    for (int i = 0; i < MAX_ALLOCATIONS; i++) {
        if (allocations[i].start == devPtr) {
            free(devPtr);
            allocations[i].start = NULL;
            allocations[i].bytes = 0;
            return cudaSuccess;
        }
    }
    return cudaErrorInvalidValue;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    if (is_device_memory(dst, count) != (kind != cudaMemcpyDeviceToHost) ||
        is_device_memory(src, count) != (kind != cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    memcpy(dst, src, count);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    return is_first_process() ? cudaSuccess : cudaErrorInitializationError;
}

cudaError_t cudaSetDevice(int device)
{
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaSuccess ? "no error" : "refused by the stand-in";
}
