#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */
#include "run/worker.h"

#include "core/error.h"
#include "run/interrupt.h"
#include "run/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A device may take long to start, however quick its kernels are. */
static const double LEAST_OPEN_TIMEOUT = 120;

/* The memory that both processes see. */
struct shared {
    struct request request;
    struct outcome outcome;
    struct watch watch;
    uintptr_t fault;              /* the protected address that was touched, or 0 */
    refops_status opened, closed; /* and if not REFOPS_OK, why */
    refops_error refusal;
};

struct worker {
    const struct backend *backend;
    const struct worker_settings *settings;
    struct shared *shared;
    bool running;
    struct runner *runner; /* if there is no process */
    struct process process;
};

struct worker *worker_new(const struct backend *backend, const struct worker_settings *settings)
{
    struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return NULL;
    void *shared = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        free(worker);
        return NULL;
    }
    *worker = (struct worker){.backend = backend, .settings = settings, .shared = shared};
    return worker;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    worker_stop(worker, NULL);
    munmap(worker->shared, sizeof *worker->shared);
    free(worker);
}

/* Runs in a signal handler. */
static bool note_fault(void *user, uintptr_t address)
{
    struct shared *shared = user;
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        if (guard_surrounds(&shared->watch.buffers[buffer], address))
            shared->fault = address;
    return shared->fault != 0;
}

/* The worker's whole life. */
static void serve(void *user, int channel)
{
    const struct worker *worker = user;
    struct shared *shared = worker->shared;
    struct runner *runner;
    shared->opened = runner_open(&runner, worker->backend, &worker->settings->runner,
                                 &shared->watch, &shared->refusal);
    /* After `open`, since runtimes install handlers of their own. */
    child_catch_faults(note_fault, shared);
    while (child_answer_and_wait(channel) && runner)
        runner_run(runner, &shared->request, &shared->outcome);
    if (runner)
        shared->closed = runner_close(runner, &shared->refusal);
}

static enum process_state await_worker(struct worker *worker, double timeout)
{
    const enum process_state state =
        process_await(&worker->process, &worker->shared->watch.calls, timeout);
    worker->running = state == PROCESS_ANSWERED;
    return state;
}

static double open_timeout(const struct worker *worker)
{
    const double timeout = worker->settings->timeout;
    return timeout > LEAST_OPEN_TIMEOUT ? timeout : LEAST_OPEN_TIMEOUT;
}

refops_status worker_start(struct worker *worker, refops_error *error)
{
    struct shared *shared = worker->shared;
    if (is_interrupted())
        return error_set(error, REFOPS_BACKEND_ERROR, "the run was interrupted");
    if (worker->running)
        return REFOPS_OK;
    memset(shared->watch.buffers, 0, sizeof shared->watch.buffers);
    shared->watch.calls = 0;
    shared->fault = 0;
    shared->closed = REFOPS_OK;
    if (worker->settings->no_fork) {
        const refops_status status = runner_open(&worker->runner, worker->backend,
                                                 &worker->settings->runner, &shared->watch, error);
        worker->running = status == REFOPS_OK;
        return status;
    }

    const refops_status status = process_start(&worker->process, serve, worker, error);
    if (status != REFOPS_OK)
        return status;
    if (await_worker(worker, open_timeout(worker)) != PROCESS_ANSWERED)
        return error_set(error, REFOPS_BACKEND_ERROR, "while it was being opened, it %s",
                         worker->process.exit_reason);
    if (shared->opened == REFOPS_OK)
        return REFOPS_OK;
    worker_stop(worker, NULL);
    return error_set(error, shared->opened, "%s", shared->refusal.message);
}

refops_status worker_stop(struct worker *worker, refops_error *error)
{
    if (!worker->running)
        return REFOPS_OK;
    worker->running = false;
    if (worker->settings->no_fork)
        return runner_close(worker->runner, error);
    process_dismiss(&worker->process);
    const enum process_state state = await_worker(worker, open_timeout(worker));
    if (worker->shared->closed != REFOPS_OK)
        return error_set(error, REFOPS_BACKEND_ERROR, "%.1000s", worker->shared->refusal.message);
    if (state == PROCESS_FINISHED || is_interrupted())
        return REFOPS_OK;
    return error_set(error, REFOPS_BACKEND_ERROR, "when it was closed, its process %s",
                     worker->process.exit_reason);
}

static void describe_death(const struct worker *worker, enum process_state state,
                           struct outcome *outcome)
{
    const struct shared *shared = worker->shared;
    for (int buffer = 0; buffer < BUFFER_COUNT && shared->fault; buffer++) {
        const struct guarded *guarded = &shared->watch.buffers[buffer];
        if (guard_surrounds(guarded, shared->fault)) {
            outcome_set(outcome, OUTCOME_MEMORY, "it read or wrote a protected page, %s",
                        guard_place(guarded, shared->fault).text);
            return;
        }
    }
    const bool in_backend = shared->watch.calls % 2;
    outcome_set(outcome, state == PROCESS_HUNG ? OUTCOME_HANG : OUTCOME_CRASH, "it %s%s",
                worker->process.exit_reason,
                in_backend ? "" : ", between calls; an earlier one may have corrupted memory");
}

refops_status worker_send(struct worker *worker, const struct request *request, refops_error *error)
{
    const refops_status status = worker_start(worker, error);
    if (status != REFOPS_OK)
        return status;
    worker->shared->request = *request;
    outcome_clear(&worker->shared->outcome);
    if (!worker->settings->no_fork)
        process_wake(&worker->process);
    return REFOPS_OK;
}

void worker_receive(struct worker *worker, struct outcome *outcome)
{
    if (worker->settings->no_fork) {
        runner_run(worker->runner, &worker->shared->request, outcome);
        if (worker->settings->runner.remote.command && outcome->kind >= OUTCOME_ERROR)
            worker_stop(worker, NULL);
        return;
    }
    const enum process_state state = await_worker(worker, worker->settings->timeout);
    outcome_copy(outcome, &worker->shared->outcome);
    if (state != PROCESS_ANSWERED)
        describe_death(worker, state, outcome);
    else if (outcome->kind >= OUTCOME_ERROR)
        worker_stop(worker, NULL); /* after some errors a device refuses all later work */
}

refops_status worker_try(struct worker *worker, const struct request *request,
                         struct outcome *outcome, refops_error *error)
{
    const refops_status status = worker_send(worker, request, error);
    if (status == REFOPS_OK)
        worker_receive(worker, outcome);
    return status;
}
