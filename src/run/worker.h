/* The process in which a backend lives. Device runtimes do not survive a fork and are slow to
 * start, so only the worker opens the backend, and one worker serves until it crashes or hangs.
 * Once is_interrupted, workers are killed and none starts, so their outcomes mean nothing. */
#ifndef REFOPS_RUN_WORKER_H
#define REFOPS_RUN_WORKER_H

#include "run/runner.h"

struct worker_settings {
    struct runner_settings runner;
    double timeout; /* seconds for one call of the backend */
    bool no_fork;   /* work in this process, where a crash or a hang ends everything */
};

struct worker;

/* The arguments outlive the worker. NULL if out of memory. */
struct worker *worker_new(const struct backend *backend, const struct worker_settings *settings);

/* Opens the backend, unless it is open. REFOPS_UNSUPPORTED if it declines. */
refops_status worker_start(struct worker *worker, refops_error *error);

/* Starts the worker if need be; the status is that of the start. */
refops_status worker_try(struct worker *worker, const struct request *request,
                         struct outcome *outcome, refops_error *error);

/* The same in two halves, between which other workers can be served. After a send that succeeds,
 * receive before anything else. */
refops_status worker_send(struct worker *worker, const struct request *request,
                          refops_error *error);
void worker_receive(struct worker *worker, struct outcome *outcome);

/* Closes the backend, if it is open. Fails if the process did not end well, which is also how
 * Valgrind and the sanitizers report. */
refops_status worker_stop(struct worker *worker, refops_error *error);

void worker_free(struct worker *worker);

#endif
