#include "shim.hpp"

#include <cstdlib>
#include <cstring>
#include <vector>

namespace shim
{

thread_local constinit state current = {};

namespace
{

/* What every CUDA and HIP device grants without being asked. */
constexpr int MAX_THREADS = 1024;
constexpr size_t MAX_SHARED_BYTES = 48 << 10;

/* Calls run_block() for each block, with fresh junk in its shared memory. */
template <class RunBlock>
int for_each_block(int blocks, int threads, size_t shared_bytes, refops_error *error,
                   RunBlock run_block)
{
    if (blocks < 1 || threads < 1 || threads > MAX_THREADS || shared_bytes > MAX_SHARED_BYTES)
        return device_error(error, REFOPS_BACKEND_ERROR,
                            "no device launches %d blocks of %d threads with %zu shared bytes",
                            blocks, threads, shared_bytes);
    std::vector<unsigned char> shared;
    int status = 0;
    for (current.block = 0; current.block < blocks && status == 0; current.block++) {
        shared.assign(shared_bytes, 0xff);
        current.shared = shared.data();
        status = run_block();
    }
    current.shared = nullptr;
    return status;
}

/* Odd blocks run their threads backwards, so that no kernel can rely on an order. */
int thread_in_turn(int turn, int threads)
{
    return current.block % 2 ? threads - 1 - turn : turn;
}

int resume_until_done(const std::vector<coroutine> &block, refops_error *error)
{
    const int threads = (int)block.size();
    int agreed = 0;
    do {
        for (int turn = 0; turn < threads; turn++) {
            current.thread = thread_in_turn(turn, threads);
            current.barrier = 0;
            block[(size_t)current.thread].handle.resume();
            if (turn == 0)
                agreed = current.barrier;
            if (current.barrier != agreed)
                return device_error(error, REFOPS_BACKEND_ERROR,
                                    "divergent barrier: in block %d, thread %d stops at line %d "
                                    "and others at line %d (0 is the kernel's end)",
                                    current.block, current.thread, current.barrier, agreed);
        }
    } while (agreed != 0);
    return 0;
}

int allocate(void *, size_t bytes, void **buffer, refops_error *error)
{
    if (posix_memalign(buffer, 256, bytes) != 0)
        return device_error(error, REFOPS_NO_MEMORY, "cannot allocate %zu bytes", bytes);
    return 0;
}

int release(void *, void *buffer, refops_error *)
{
    free(buffer);
    return 0;
}

int copy(void *, void *to, const void *from, size_t bytes, refops_error *)
{
    memcpy(to, from, bytes);
    return 0;
}

int download(void *, void *host, const void *buffer, size_t offset, size_t bytes, refops_error *)
{
    memcpy(host, static_cast<const char *>(buffer) + offset, bytes);
    return 0;
}

} // namespace

int run_grid(int blocks, int threads, size_t shared_bytes, const std::function<void()> &thread,
             refops_error *error)
{
    return for_each_block(blocks, threads, shared_bytes, error, [&] {
        for (int turn = 0; turn < threads; turn++) {
            current.thread = thread_in_turn(turn, threads);
            thread();
        }
        return 0;
    });
}

int run_grid_with_barriers(int blocks, int threads, size_t shared_bytes,
                           const std::function<coroutine()> &thread, refops_error *error)
{
    return for_each_block(blocks, threads, shared_bytes, error, [&] {
        std::vector<coroutine> block((size_t)threads);
        for (coroutine &each : block)
            each = thread();
        const int status = resume_until_done(block, error);
        for (const coroutine &each : block)
            each.handle.destroy();
        return status;
    });
}

} // namespace shim

const char GPU_PLATFORM_NAME[] = "gpu-host";

const struct device GPU_DEVICE = {.context = nullptr,
                                  .allocate = shim::allocate,
                                  .release = shim::release,
                                  .upload = shim::copy,
                                  .download = shim::download,
                                  .wait = nullptr,
                                  .copy = shim::copy,
                                  .keeps_misalignment = true};

void gpu_close(void)
{
}

int gpu_open(refops_error *)
{
    return 0;
}
