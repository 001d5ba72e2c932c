/* Runs the kernels on a CPU, one block after another.
 *
 * Each thread of a BLOCK_KERNEL is a C++20 coroutine that a barrier suspends, which costs a few
 * nanoseconds and needs no stack of its own, so sanitizers and debuggers see ordinary calls.
 * A thread runs from one barrier to the next alone, so a missing barrier shows on every run. */
#ifndef REFOPS_GPU_SHIM_HPP
#define REFOPS_GPU_SHIM_HPP

#include "common/element.h"
#include "runtime.h"

#include <coroutine>
#include <cstdint>
#include <functional>

namespace shim
{

struct state {
    int thread, block;
    void *shared;
    int barrier; /* the source line at which the running thread stopped; 0 if it ended */
};

extern thread_local constinit state current;

struct coroutine {
    struct promise_type {
        coroutine get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<> handle;
};

inline std::suspend_always barrier(int line)
{
    current.barrier = line;
    return {};
}

/* Both refuse a launch that a device would. The second also refuses a block whose threads do not
 * all meet at the same barrier. */
int run_grid(int blocks, int threads, size_t shared_bytes, const std::function<void()> &thread,
             refops_error *error);
int run_grid_with_barriers(int blocks, int threads, size_t shared_bytes,
                           const std::function<coroutine()> &thread, refops_error *error);

} // namespace shim

#define DEVICE static inline
#define DEVICE_METHOD
#define DEVICE_OUTLINED static inline
#define KERNEL static void
#define BLOCK_KERNEL static shim::coroutine
#define BARRIER() co_await shim::barrier(__LINE__)
#define UNROLL
#define NO_UNROLL

inline int thread_in_block()
{
    return shim::current.thread;
}

inline int block_in_grid()
{
    return shim::current.block;
}

template <class T> T *shared_memory()
{
    return static_cast<T *>(shim::current.shared);
}

template <class... Parameters, class... Arguments>
int launch(void (*kernel)(Parameters...), int blocks, int threads, size_t shared_bytes,
           refops_error *error, Arguments... arguments)
{
    const auto thread = [&] { kernel(arguments...); };
    return shim::run_grid(blocks, threads, shared_bytes, thread, error);
}

template <class... Parameters, class... Arguments>
int launch(shim::coroutine (*kernel)(Parameters...), int blocks, int threads, size_t shared_bytes,
           refops_error *error, Arguments... arguments)
{
    const auto thread = [&] { return kernel(arguments...); };
    return shim::run_grid_with_barriers(blocks, threads, shared_bytes, thread, error);
}

/* The intrinsics that the kernels use, under CUDA's names. */
// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half {
    uint16_t bits;
};

inline float __half2float(__half value)
{
    return half_to_float(value.bits);
}

inline __half __float2half_rn(float value)
{
    return {float_to_half(value)};
}

inline uint32_t __float_as_uint(float value)
{
    return float_to_bits(value);
}

inline float __uint_as_float(uint32_t bits)
{
    return float_from_bits(bits);
}

inline uint32_t __umulhi(uint32_t a, uint32_t b)
{
    return (uint32_t)((uint64_t)a * b >> 32);
}
// NOLINTEND(bugprone-reserved-identifier)

#endif
