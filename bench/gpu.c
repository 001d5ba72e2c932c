/* Usage: gpu OURS.so [PEER.so] CASES
 *
 * Times every usable algorithm of the plug-ins on each line of CASES, with the tensors already on
 * the device, and prints each side's fastest. All algorithms must be staged_algorithms.
 * A time is the best of five batches of launches, each about 20 ms long. An algorithm that fails
 * is named and left out; the others are still timed, and the exit status is 1. */
#include "common/element.h"
#include "common/staging.h"
#include "refops.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCHES = 5, MAX_ALGORITHMS = 128, COPY_BYTES = 256 << 20 };
static const double BATCH_SECONDS = 0.02;

struct side {
    const refops_backend *backend; /* NULL if there is no peer */
    refops_registry *registry;
    bool has_failed;
};

struct fastest {
    const char *name;
    double seconds;
};

/* One launch, of a kernel or of a copy. */
struct job {
    const struct device *device;
    const struct staged_algorithm *algorithm;
    const refops_call *call;
    void *to, *from;
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int time_batch(const struct job *job, int launches, double *seconds, refops_error *error)
{
    const struct device *device = job->device;
    const double start = now();
    int status = 0;
    for (int i = 0; i < launches && status == 0; i++)
        status = job->algorithm
                     ? job->algorithm->launch((void *)job->algorithm, job->call, error)
                     : device->copy(device->context, job->to, job->from, COPY_BYTES, error);
    if (status == 0 && device->wait)
        status = device->wait(device->context, error);
    *seconds = (now() - start) / launches;
    return status;
}

static int time_job(const struct job *job, double *seconds, refops_error *error)
{
    int status = time_batch(job, 1, seconds, error); /* loads or compiles the kernel */
    if (status == 0)
        status = time_batch(job, 1, seconds, error);
    const int launches = (int)fmin(ceil(BATCH_SECONDS / *seconds), 1000);
    for (int batch = 0; batch < BATCHES && status == 0; batch++) {
        double each;
        status = time_batch(job, launches, &each, error);
        *seconds = fmin(*seconds, each);
    }
    return status;
}

/* Bytes read and written per second. */
static int time_copy(const struct side *side, double *bandwidth, refops_error *error)
{
    const struct staged_algorithm *any = side->backend->algorithms[0].user;
    struct job job = {.device = any->device};
    struct staging staging;
    double seconds = INFINITY;
    int status = staging_begin(&staging, job.device, &(refops_call){0}, error);
    if (status == 0)
        status = staging_scratch(&staging, "source", COPY_BYTES, &job.from, error);
    if (status == 0)
        status = staging_scratch(&staging, "copy", COPY_BYTES, &job.to, error);
    if (status == 0)
        status = time_job(&job, &seconds, error);
    *bandwidth = 2.0 * COPY_BYTES / seconds;
    return staging_finish(&staging, status, error);
}

static int time_algorithm(const refops_choice *choice, refops_call call, double *seconds,
                          refops_error *error)
{
    const struct staged_algorithm *algorithm = choice->algorithm->user;
    struct device device = *algorithm->device;
    device.keeps_misalignment = false;
    call.workspace_bytes = choice->workspace_bytes;
    struct staging staging;
    int status = staging_begin(&staging, &device, &call, error);
    if (status == 0)
        status =
            time_job(&(struct job){&device, algorithm, &staging.call, NULL, NULL}, seconds, error);
    return staging_finish(&staging, status, error);
}

static bool narrows_operands(const refops_algorithm *algorithm, const refops_call *call)
{
    return call->src->dtype == REFOPS_F32 && algorithm->allow &&
           strstr(algorithm->allow, "operands=") && !strstr(algorithm->allow, "operands=full");
}

/* fastest[0] keeps the operands' precision, and fastest[1] does not. */
static int find_fastest(struct side *side, const refops_call *call, struct fastest fastest[2],
                        refops_error *error)
{
    static refops_choice choices[MAX_ALGORITHMS];
    fastest[0] = fastest[1] = (struct fastest){NULL, INFINITY};
    const int status =
        (int)refops_registry_list(side->registry, call, choices, MAX_ALGORITHMS, error);
    for (size_t i = 0; i < refops_registry_count(side->registry) && status == 0; i++) {
        const refops_algorithm *algorithm = choices[i].algorithm;
        if (!choices[i].usable)
            continue;
        double seconds = INFINITY;
        const int timed = time_algorithm(&choices[i], *call, &seconds, error);
        struct fastest *best = &fastest[narrows_operands(algorithm, call)];
        if (timed == 0 && seconds < best->seconds)
            *best = (struct fastest){algorithm->name, seconds};
        if (timed != 0 && timed != REFOPS_UNSUPPORTED) {
            printf("  %-9s %s FAILED: %s\n", side->backend->name, algorithm->name, error->message);
            side->has_failed = true;
        }
    }
    return status;
}

/* The least that a kernel must read and write. An average's gradient does not need src. */
static double traffic(const refops_call *call)
{
    const bool reads_src = call->op != REFOPS_POOL_BACKWARD || call->pool->mode == REFOPS_POOL_MAX;
    const refops_tensor *const tensors[] = {reads_src ? call->src : NULL, call->filter, call->dst,
                                            call->dst_grad, call->src_grad};
    double bytes = 0;
    for (size_t i = 0; i < sizeof tensors / sizeof(const refops_tensor *); i++)
        if (tensors[i])
            bytes += (double)element_count(tensors[i]) * (double)element_bytes(tensors[i]->dtype);
    return bytes;
}

static void print_row(const char *side, const struct fastest *row, double copy_seconds,
                      const struct fastest *ours)
{
    if (!row->name)
        return;
    printf("  %-9s %-36s %9.3f ms %4.0f%% of copy", side, row->name, 1e3 * row->seconds,
           100 * copy_seconds / row->seconds);
    if (row != ours && ours->name)
        printf("   ours takes %.2f times as long", ours->seconds / row->seconds);
    printf("\n");
}

static int bench_case(struct side sides[2], const char *line, double bandwidth, refops_error *error)
{
    refops_case *layer;
    const refops_call *call = NULL;
    struct fastest fastest[2][2];
    int status = (int)refops_case_parse(line, NULL, &layer, error);
    if (status == 0)
        status = (int)refops_case_load(layer, NULL, &call, error);
    const int count = sides[1].backend ? 2 : 1;
    for (int side = 0; side < count && status == 0; side++)
        status = find_fastest(&sides[side], call, fastest[side], error);
    if (status == 0) {
        for (int side = 0; side < count; side++) {
            const char *name = sides[side].backend->name;
            if (!fastest[side][0].name && !fastest[side][1].name)
                printf("  %-9s has no algorithm for this\n", name);
            for (int narrowed = 0; narrowed < 2; narrowed++)
                print_row(name, &fastest[side][narrowed], traffic(call) / bandwidth,
                          &fastest[0][0]);
        }
    }
    refops_case_free(layer);
    return status;
}

static int bench_file(struct side sides[2], const char *path, refops_error *error)
{
    FILE *cases = fopen(path, "r");
    if (!cases)
        return device_error(error, REFOPS_IO_ERROR, "cannot open %s", path);
    double bandwidth;
    int status = time_copy(&sides[0], &bandwidth, error);
    if (status == 0)
        printf("A device copy reads and writes %.0f GB/s.\n", bandwidth / 1e9);
    char line[1024];
    while (status == 0 && fgets(line, sizeof line, cases)) {
        line[strcspn(line, "#\r\n")] = '\0';
        if (line[0] == '\0')
            continue;
        printf("%s\n", line);
        fflush(stdout);
        status = bench_case(sides, line, bandwidth, error);
    }
    fclose(cases);
    return status;
}

static int open_side(struct side *side, const char *path, refops_error *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const refops_backend *(*entry)(void) = NULL;
    if (library)
        *(void **)&entry = dlsym(library, "refops_plugin_v1");
    if (!entry) {
        device_error(error, REFOPS_BAD_INPUT, "%s", dlerror());
        return REFOPS_BAD_INPUT;
    }
    side->backend = entry();
    return (int)refops_registry_create(side->backend, 0, &side->registry, error);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        fprintf(stderr, "usage: %s OURS.so [PEER.so] CASES\n", argv[0]);
        return 2;
    }
    struct side sides[2] = {{0}};
    refops_error error;
    int status = open_side(&sides[0], argv[1], &error);
    if (status == 0 && argc == 4)
        status = open_side(&sides[1], argv[2], &error);
    if (status == 0)
        status = bench_file(sides, argv[argc - 1], &error);
    if (status != 0)
        fprintf(stderr, "%s\n", error.message);
    refops_registry_destroy(sides[0].registry);
    refops_registry_destroy(sides[1].registry);
    if (sides[0].has_failed || sides[1].has_failed)
        return 1;
    return status == 0 || status == REFOPS_UNSUPPORTED ? status : 1;
}
