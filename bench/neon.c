/* Times each NEON algorithm against the scalar fallback, both on one thread, and verifies what
 * it timed. Arguments are cases to time instead of the built-in ones. */
#include "common/element.h"

#include <refops.h>
#include <refops/case.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_ALGORITHMS = 32, LEAST_RUNS = 3 };
static const double LEAST_SECONDS = 0.2;
static const double POOLING_AIM = 3;

/* Between them, they reach every algorithm. */
static const char *const LAYERS[] = {
    "pool src=1x64x56x56 window=3 stride=1 pad=1",
    "pool src=1x64x56x56 window=3 stride=1 pad=1 mode=avg dtype=u8",
    "pool src=1x64x112x112 window=2 mode=avg dtype=f16",
    "pool src=1x64x112x112 window=2 dtype=i8",
    "pool src=1x64x112x112 window=3 stride=2 pad=1",
    "pool src=1x64x112x112 window=3 stride=2 pad=1 dtype=i8",
    "pool src=1x64x112x112 window=3 stride=2 pad=1 mode=avg",
    "pool src=1x64x56x56 window=4 stride=2 pad=1",
    "pool src=1x64x56x56 window=5 stride=2 pad=2 dtype=u8",
    "pool src=1x16x56x56x4 layout=nchw44 dtype=i8 window=2",
    "pool src=1x16x56x56x4 layout=nchw44 dtype=i8 window=3 stride=2 pad=1 mode=avg",
    "pool src=1x16x56x56x4 layout=nchw44 dtype=i8 window=4 stride=1",
    "pool src=1x16x56x56x4 layout=nchw44 dtype=i8 window=5 stride=1 pad=2 mode=avg",
    "pool src=1x16x112x112x4 layout=nchw44 window=3 stride=2 pad=1",
    "pool src=1x64x20x20x4 layout=nchw44 window=13 stride=1 pad=6",
    "conv src=1x144x56x56 filter=144x1x3x3 groups=144 pad=1",
    "conv src=1x64x56x56 filter=64x64x3x3 pad=1 act=relu",
    "conv src=1x32x8x28x28 filter=32x8x3x3x3 groups=4 pad=1",
    "conv src=1x56x56x64 filter=64x3x3x64 layout=nhwc dtype=i8 dst_scale=4e3 requant=fixed_double",
    "convpool src=1x32x56x56 filter=32x32x3x3 pad=1 act=relu pool_window=2",
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The fastest of several runs, or 0 with an error. */
static double best_seconds(refops_call call, const refops_choice *choice, refops_error *error)
{
    const refops_algorithm *algorithm = choice->algorithm;
    call.workspace_bytes = choice->workspace_bytes;
    call.workspace = malloc(call.workspace_bytes + 1);
    /* The last algorithm's right answer must not pass for this one's. */
    memset(call.dst->data, 0x55, element_bytes(call.dst->dtype) * (size_t)element_count(call.dst));
    double best = 0;
    int status = 0;
    const double start = now();
    for (int run = 0; !status && (run < LEAST_RUNS || now() - start < LEAST_SECONDS); run++) {
        const double before = now();
        status = algorithm->run(algorithm->user, &call, error);
        const double seconds = now() - before;
        best = run == 0 || seconds < best ? seconds : best;
    }
    free(call.workspace);
    call.workspace = NULL;
    return status || refops_verify(&call, 0, NULL, error) ? 0 : best;
}

static bool time_algorithms(refops_registry *registry, const refops_call *call, refops_error *error)
{
    refops_choice choices[MOST_ALGORITHMS];
    if (refops_registry_list(registry, call, choices, MOST_ALGORITHMS, error))
        return false;
    const size_t fallback = refops_registry_count(registry) - 1;
    if (!choices[fallback].usable) {
        snprintf(error->message, sizeof error->message, "%s", choices[fallback].reason);
        return false;
    }
    const double baseline = best_seconds(*call, &choices[fallback], error);
    for (size_t i = 0; baseline > 0 && i < fallback; i++) {
        if (!choices[i].usable)
            continue;
        const double seconds = best_seconds(*call, &choices[i], error);
        if (seconds == 0)
            return false;
        const double ratio = baseline / seconds;
        printf("  %-26s %9.3f ms %7.1f times the fallback's speed%s\n", choices[i].algorithm->name,
               1e3 * seconds, ratio,
               call->op == REFOPS_POOL && ratio < POOLING_AIM ? " (under the aim of 3)" : "");
    }
    return baseline > 0;
}

static bool time_case(refops_registry *registry, const char *line, refops_error *error)
{
    const refops_options one_thread = {.threads = 1};
    refops_case *layer = NULL;
    const refops_call *call = NULL;
    puts(line);
    const bool timed = refops_case_parse(line, NULL, &layer, error) == REFOPS_OK &&
                       refops_case_load(layer, &one_thread, &call, error) == REFOPS_OK &&
                       time_algorithms(registry, call, error);
    refops_case_free(layer);
    return timed;
}

int main(int argc, char **argv)
{
    const size_t count = argc > 1 ? (size_t)argc - 1 : sizeof LAYERS / sizeof LAYERS[0];
    refops_error error;
    refops_registry *registry = NULL;
    bool timed = refops_registry_create(refops_plugin_v1(), 0, &registry, &error) == REFOPS_OK;
    for (size_t i = 0; timed && i < count; i++)
        timed = time_case(registry, argc > 1 ? argv[i + 1] : LAYERS[i], &error);
    if (!timed)
        fprintf(stderr, "bench-neon: %s\n", error.message);
    refops_registry_destroy(registry);
    return timed ? EXIT_SUCCESS : EXIT_FAILURE;
}
