/* Times the reference of one case, in memory.
 *
 *     measure                                       the fast path beside the plain loops
 *     measure peak THREADS                          multiply-adds per second
 *     measure MODE THREADS CASE                     one line of JSON, for value, interval, plain
 *                                                   or verdict (refops_verify on the reference)
 */
#include "peak.h"

#include "case/data.h"
#include "core/error.h"
#include "fast/compute.h"
#include "op/resolved_call.h"
#include "refops/ops.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LEAST_TRIES = 3 };
static const double LEAST_SECONDS = 0.03, MOST_SECONDS = 2;

struct measurement {
    double seconds;           /* of the best try */
    double processor_seconds; /* likewise, of all threads together; only for a verdict */
    int64_t terms, tensor_bytes;
    struct counters counters;
};

static refops_status compute_outputs(const struct problem *problem, const struct view *ends,
                                     struct counters *counters, refops_error *error)
{
    const struct view *output = problem_output(problem);
    const struct targets targets = {problem->op->output, output, ends, ends ? ends + 1 : NULL};
    const struct targets index = {ROLE_INDEX, problem_view(problem, ROLE_INDEX), NULL, NULL};
    const struct route route = {.kernels = kernels_best(), .counters = counters};
    *counters = (struct counters){0};
    refops_status status = route_compute(&route, problem, &targets, error);
    if (status == REFOPS_OK && problem_writes(problem, ROLE_INDEX))
        status = route_compute(&route, problem, &index, error);
    return status;
}

static refops_status time_problem(const struct problem *problem, bool intervals,
                                  struct measurement *measured, refops_error *error)
{
    const struct view *output = problem_output(problem);
    const size_t bytes = (size_t)view_dense_bytes(output);
    char *memory = intervals ? malloc(2 * bytes) : NULL;
    if (intervals && !memory)
        return no_memory(error, "the intervals");
    const struct view ends[] = {view_dense_like(output, memory),
                                view_dense_like(output, memory ? memory + bytes : NULL)};

    *measured = (struct measurement){.seconds = INFINITY, .terms = problem_terms(problem)};
    measured->tensor_bytes = intervals ? 2 * (int64_t)bytes : 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, (enum role)role);
        measured->tensor_bytes += view && view->data ? view_dense_bytes(view) : 0;
    }
    refops_status status = REFOPS_OK;
    double spent = 0;
    for (int tries = 0; status == REFOPS_OK && spent < MOST_SECONDS &&
                        (tries < LEAST_TRIES || spent < LEAST_SECONDS);
         tries++) {
        const double start = seconds_now();
        status = compute_outputs(problem, intervals ? ends : NULL, &measured->counters, error);
        const double took = seconds_now() - start;
        measured->seconds = fmin(measured->seconds, took);
        spent += took;
    }
    free(memory);
    return status;
}

/* The outputs hold the reference. */
static refops_status time_verdict(const struct problem *problem, struct measurement *measured,
                                  refops_error *error)
{
    struct resolved_call resolved;
    refops_status status = resolved_call_make(&resolved, problem, error);
    measured->seconds = measured->processor_seconds = INFINITY;
    for (int tries = 0; status == REFOPS_OK && tries < LEAST_TRIES; tries++) {
        const double start = seconds_now();
        const clock_t ticks = clock();
        status = refops_verify(&resolved.call, 0, NULL, error);
        measured->processor_seconds =
            fmin(measured->processor_seconds, (double)(clock() - ticks) / CLOCKS_PER_SEC);
        measured->seconds = fmin(measured->seconds, seconds_now() - start);
    }
    resolved_call_free(&resolved);
    return status;
}

static struct measurement measure(const char *mode, int threads, const char *line)
{
    const struct case_setup setup = {
        .run = {.threads = threads, .plain = strcmp(mode, "plain") == 0}};
    struct case_spec spec;
    struct case_data data;
    struct measurement measured = {0};
    refops_error error;
    refops_status status = case_parse(&spec, line, NULL, &error);
    if (status == REFOPS_OK) {
        status = case_plan(&data, &spec, &setup, &error);
        if (status == REFOPS_OK)
            status = case_load(&data, &error);
        if (status == REFOPS_OK)
            status = case_allocate_outputs(&data, &error);
        if (status == REFOPS_OK)
            status = time_problem(&data.problem, strcmp(mode, "value") != 0, &measured, &error);
        if (status == REFOPS_OK && strcmp(mode, "verdict") == 0)
            status = time_verdict(&data.problem, &measured, &error);
        case_release(&data);
    }
    if (status != REFOPS_OK) {
        fprintf(stderr, "measure: %s\n", error.message);
        exit(REFOPS_BAD_INPUT);
    }
    return measured;
}

static void compare_with_plain(void)
{
    const char *line = "conv src=1x64x56x56 filter=64x64x3x3 pad=1 data=normal";
    printf("%s\none thread, %s kernels\n", line, kernels_best()->name);
    const struct measurement plain = measure("plain", 1, line);
    const struct measurement interval = measure("interval", 1, line);
    const struct measurement value = measure("value", 1, line);
    const double peak = peak_multiply_adds(1);
    printf("  plain loops             %9.1f ms\n", 1e3 * plain.seconds);
    printf("  fast, with intervals    %9.1f ms  %4.0f times faster\n", 1e3 * interval.seconds,
           plain.seconds / interval.seconds);
    printf("  fast, values only       %9.1f ms  %4.0f times faster, %.0f%% of the FMA peak\n",
           1e3 * value.seconds, plain.seconds / value.seconds,
           100 * (double)value.terms / value.seconds / peak);
    printf("  elements summed again   %9.3f %%\n",
           100.0 * (double)interval.counters.redone / (double)interval.counters.elements);
}

/* 0 if the system does not say. getrusage would count the parent's memory from before the exec. */
static long peak_bytes(void)
{
    static const char KEY[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    long kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, KEY, strlen(KEY)) == 0)
            kibibytes = strtol(line + strlen(KEY), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}

static void print_json(const struct measurement *measured)
{
    printf("{\"seconds\": %.9f, \"processor_seconds\": %.9f, \"terms\": %" PRId64
           ", \"elements\": %" PRId64 ", \"redone\": %" PRId64 ", \"tensor_bytes\": %" PRId64
           ", \"peak_bytes\": %ld}\n",
           measured->seconds, measured->processor_seconds, measured->terms,
           measured->counters.elements, measured->counters.redone, measured->tensor_bytes,
           peak_bytes());
}

int main(int argc, char **argv)
{
    const int threads = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (argc == 1) {
        compare_with_plain();
    } else if (argc == 3 && strcmp(argv[1], "peak") == 0) {
        printf("%.0f\n", peak_multiply_adds(threads));
    } else if (argc == 4 && (!strcmp(argv[1], "value") || !strcmp(argv[1], "interval") ||
                             !strcmp(argv[1], "plain") || !strcmp(argv[1], "verdict"))) {
        const struct measurement measured = measure(argv[1], threads, argv[3]);
        print_json(&measured);
    } else {
        fputs("usage: measure [peak THREADS | value|interval|plain|verdict THREADS CASE]\n",
              stderr);
        return REFOPS_BAD_INPUT;
    }
    return 0;
}
