/* The runner puts one case through all its runs, in the process in which the backend is open. */
#ifndef REFOPS_RUN_RUNNER_H
#define REFOPS_RUN_RUNNER_H

#include "backend/backend.h"
#include "case/data.h"
#include "run/guard.h"
#include "run/outcome.h"
#include "run/remote.h"

#include <fenv.h>
#include <stdatomic.h>

struct runner_settings {
    refops_options limits; /* plain, threads, max_bytes and max_terms */
    unsigned runs;         /* a bit each; 0 chooses by the size of the case */
    fenv_t float_state;    /* the host's, in which the backend starts */
    struct remote_settings remote;
    unsigned left_out; /* runs that are never made */
    /* For kernels in Python (api/harness.h). */
    size_t guard_bytes;    /* as in struct promise */
    bool may_spoil_inputs; /* their guards must still be intact */
};

/* What another process needs to know if this one stops answering. */
struct watch {
    atomic_uint calls; /* odd while the backend has control; it grows with each call */
    struct guarded buffers[BUFFER_COUNT];
};

struct runner;

/* Opens the backend. The arguments must outlive the runner. *runner is NULL after a failure. */
refops_status runner_open(struct runner **runner, const struct backend *backend,
                          const struct runner_settings *settings, struct watch *watch,
                          refops_error *error);

/* The outcome is kept up to date, so that it names the run in which a crash happened. */
void runner_run(struct runner *runner, const struct request *request, struct outcome *outcome);

/* For the backend's `run`: the case of that call, which may be a variant of the one requested. */
const struct case_data *runner_current_case(const struct runner *runner);

/* Closes the backend. Only a remote one can fail. */
refops_status runner_close(struct runner *runner, refops_error *error);

#endif
