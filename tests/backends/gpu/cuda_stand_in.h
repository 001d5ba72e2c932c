/* A stand-in for the CUDA runtime, in host memory. */
#ifndef REFOPS_TESTS_CUDA_STAND_IN_H
#define REFOPS_TESTS_CUDA_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>

/* Whether these bytes lie within one allocation of cudaMalloc's. */
bool is_device_memory(const void *address, size_t bytes);

int live_allocations(void);
int allocations_made(void);

#endif
