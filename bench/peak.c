/* Compiled with -O2 -ffp-contract=fast, so that a * b + c is one instruction. */
#include "peak.h"

#include "support/parallel.h"

#include <math.h>
#include <time.h>

/* Enough independent chains to hide the latency of two units of five cycles, or four of four. */
#ifdef __aarch64__
enum { CHAINS = 24 };
#else
enum { CHAINS = 12 };
#endif
enum { STEPS = 1000000, TASKS_PER_THREAD = 16, TRIES = 15 };

#define DEFINE_BURN(name, lanes)                                                                   \
    static double name(double seed)                                                                \
    {                                                                                              \
        typedef double vector __attribute__((vector_size(sizeof(double) * (lanes))));              \
        vector chains[CHAINS];                                                                     \
        const vector factor = seed + (vector){0};                                                  \
        _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) chains[i] = factor + (double)i;  \
        for (int step = 0; step < STEPS; step++) {                                                 \
            _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) chains[i] =                  \
                chains[i] * factor + factor;                                                       \
        }                                                                                          \
        vector total = {0};                                                                        \
        _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) total += chains[i];              \
        double sum = 0;                                                                            \
        for (int i = 0; i < (lanes); i++)                                                          \
            sum += total[i];                                                                       \
        return sum;                                                                                \
    }

DEFINE_BURN(burn_2, 2)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) DEFINE_BURN(burn_4, 4) __attribute__((target("avx512f")))
DEFINE_BURN(burn_8, 8)
#endif

    struct burner {
    double (*burn)(double seed);
    int lanes;
};

static struct burner widest_burner(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return (struct burner){burn_8, 8};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return (struct burner){burn_4, 4};
#endif
    return (struct burner){burn_2, 2};
}

static void burn_task(void *burner, int worker, int64_t task)
{
    (void)worker;
    (void)task;
    volatile double opaque = 0.5;
    opaque = ((const struct burner *)burner)->burn(opaque);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double peak_multiply_adds(int threads)
{
    struct burner burner = widest_burner();
    const int workers = parallel_workers(threads, 1);
    const struct job job = {(int64_t)TASKS_PER_THREAD * workers, workers, burn_task, &burner, NULL};
    double best = INFINITY;
    for (int try = 0; try < TRIES; try++) {
        const double start = seconds_now();
        parallel_run(&job);
        best = fmin(best, seconds_now() - start);
    }
    return (double)job.tasks * STEPS * CHAINS * burner.lanes / best;
}
