/* What the algorithms need of a platform. runtime.c has it for CUDA and HIP, shim.cpp for a CPU. */
#ifndef REFOPS_GPU_RUNTIME_H
#define REFOPS_GPU_RUNTIME_H

#include "common/staging.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const char GPU_PLATFORM_NAME[];
extern const struct device GPU_DEVICE;

/* REFOPS_UNSUPPORTED, with the reason, if there is no device. */
int gpu_open(refops_error *error);

/* Frees the buffers that were kept for later calls. */
void gpu_close(void);

/* Whether the latest launch was accepted. Faults inside a kernel come from GPU_DEVICE.wait. */
int gpu_launch_status(refops_error *error);

#ifdef __cplusplus
}
#endif

#endif
