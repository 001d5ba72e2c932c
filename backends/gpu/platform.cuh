/* All that differs between CUDA, HIP and the CPU shim.
 *
 * Grids and blocks are one-dimensional, and shared memory is dynamic. A kernel that has barriers
 * is a BLOCK_KERNEL: BARRIER() stands only in its own body, and it has no return statement. */
#ifndef REFOPS_GPU_PLATFORM_CUH
#define REFOPS_GPU_PLATFORM_CUH

#include "runtime.h"

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>

#include <hip/hip_fp16.h>
#elif defined(__CUDACC__)
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#endif

#if defined(__HIPCC__) || defined(__CUDACC__)

#define DEVICE static __device__ __forceinline__
#define DEVICE_METHOD __device__ __forceinline__
#define DEVICE_OUTLINED static __device__ __attribute__((noinline, unused))
#define KERNEL static __global__ void __launch_bounds__(256)
#define BLOCK_KERNEL KERNEL
#define BARRIER() __syncthreads()
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

DEVICE int thread_in_block()
{
    return (int)threadIdx.x;
}

DEVICE int block_in_grid()
{
    return (int)blockIdx.x;
}

template <class T> DEVICE T *shared_memory()
{
    extern __shared__ float4 shared_words[];
    return reinterpret_cast<T *>(shared_words);
}

template <class... Parameters, class... Arguments>
int launch(void (*kernel)(Parameters...), int blocks, int threads, size_t shared_bytes,
           refops_error *error, Arguments... arguments)
{
    kernel<<<blocks, threads, shared_bytes>>>(arguments...);
    return gpu_launch_status(error);
}

#else
#include "shim.hpp"
#endif

#endif
