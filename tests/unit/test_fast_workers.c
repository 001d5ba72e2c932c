/* The fast path's promises beyond the bytes: threads, memory and progress. */
#define _GNU_SOURCE /* sched_getaffinity */
#include "fast/compute.h"
#include "fast/work.h"
#include "support/cases.h"
#include "support/parallel.h"
#include "support/test.h"

#include <fenv.h>
#include <sched.h>

static void note_rounding(void *modes, int worker, int64_t task)
{
    (void)task;
    int *seen = modes;
    if (worker == 1)
        __atomic_store_n(&seen[1], fegetround(), __ATOMIC_RELEASE);
    while (__atomic_load_n(&seen[1], __ATOMIC_ACQUIRE) == -1) /* so that each takes a task */
        ;
}

START_TEST(a_worker_starts_from_the_default_state)
{
    int modes[] = {-1, -1};
    fesetround(FE_UPWARD);
    parallel_run(&(struct job){2, 2, note_rounding, modes, NULL});
    fesetround(FE_TONEAREST);
    ck_assert_int_eq(modes[1], FE_TONEAREST);
}
END_TEST

#ifdef __GLIBC__
static void note_processors(void *counts, int worker, int64_t task)
{
    (void)task;
    int *seen = counts;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    __atomic_store_n(&seen[worker], CPU_COUNT(&allowed), __ATOMIC_RELEASE);
    while (__atomic_load_n(&seen[1 - worker], __ATOMIC_ACQUIRE) == 0)
        ;
}

START_TEST(a_worker_may_run_wherever_its_maker_may)
{
    int counts[2] = {0};
    parallel_run(&(struct job){2, 2, note_processors, counts, NULL});
    ck_assert_int_eq(counts[1], counts[0]);
}
END_TEST
#endif

static int workers_initialised;

static void init_with_10_mib(void *worker, const void *plan, struct allocator *allocator)
{
    (void)worker;
    (void)plan;
    workers_initialised += allocator_take(allocator, 10, 1 << 20) != NULL;
}

static void count_task(void *record, int64_t task)
{
    (void)task;
    ((struct work_record *)record)->counters.elements++;
}

START_TEST(a_team_keeps_to_its_memory)
{
    struct work_record record = {0};
    const struct work work = {.route = &(struct route){0}, .record = &record};
    const struct team team = {NULL, 64, 100, sizeof record, init_with_10_mib, count_task};
    ck_assert_int_eq(team_run(&team, &work), FAST_DONE);
    ck_assert_int_eq(workers_initialised, 2);
    ck_assert_int_eq(record.counters.elements, 100);
}
END_TEST

START_TEST(small_work_starts_no_thread)
{
    ck_assert_int_eq(parallel_workers(8, 50e-6), 1);
    ck_assert_int_eq(parallel_workers(3, 1), REFOPS_THREADS ? 3 : 1);
}
END_TEST

struct meter {
    int reports;
    double done;
};

static void note_progress(void *user, double done)
{
    struct meter *meter = user;
    ck_assert(done >= meter->done && done <= 1);
    meter->done = done;
    meter->reports++;
}

START_TEST(progress_rises_to_one)
{
    static const char *const CASES[] = {
        "conv src=4x8x16x16 filter=8x8x3x3",
        "convpool src=2x4x12x12 filter=4x4x3x3 pool_window=2",
        "conv_backward_filter src=1x4x8x8 filter=4x4x3x3 math=sequential",
    };
    struct case_data data;
    load_case(&data, CASES[_i]);
    ck_assert_int_eq(case_allocate_outputs(&data, NULL), REFOPS_OK);
    data.problem.options.threads = 1;
    struct meter meter = {0};
    const struct progress progress = {note_progress, &meter};
    const struct route route = {.kernels = kernels_best(), .progress = &progress, .shrink = 32};
    const struct targets targets = {data.problem.op->output, problem_output(&data.problem), NULL,
                                    NULL};
    ck_assert_int_eq(route_compute(&route, &data.problem, &targets, NULL), REFOPS_OK);
    ck_assert_int_gt(meter.reports, 4);
    ck_assert(meter.done == 1);
    case_release(&data);
}
END_TEST

/* No two taps share a cell here, so each output needs 81. A task, which is reported when it starts,
 * is to hold no more than 1 MiB of them. */
START_TEST(a_wide_dilation_keeps_tiles_small)
{
    struct case_data data;
    load_case(&data,
              "conv src=1x32x32x16 filter=16x9x9x1 groups=16 layout=nhwc dilation=40 pad=160");
    ck_assert_int_eq(case_allocate_outputs(&data, NULL), REFOPS_OK);
    data.problem.options.threads = 1;
    struct meter meter = {0};
    const struct progress progress = {note_progress, &meter};
    const struct targets targets = {ROLE_DST, problem_output(&data.problem), NULL, NULL};
    ck_assert_int_eq(fast_compute(&data.problem, &targets, &progress, NULL), REFOPS_OK);
    const int64_t bytes = view_count(targets.value) * 81 * (int64_t)sizeof(double);
    ck_assert_int_gt(meter.reports, bytes >> 20);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    if (REFOPS_THREADS)
        tcase_add_test(tests, a_worker_starts_from_the_default_state);
    else
        skip_test("threads: built with THREADS=0");
#ifdef __GLIBC__
    if (REFOPS_THREADS)
        tcase_add_test(tests, a_worker_may_run_wherever_its_maker_may);
#endif
    tcase_add_test(tests, a_team_keeps_to_its_memory);
    tcase_add_test(tests, small_work_starts_no_thread);
    tcase_add_loop_test(tests, progress_rises_to_one, 0, 3);
    tcase_add_test(tests, a_wide_dilation_keeps_tiles_small);
}
