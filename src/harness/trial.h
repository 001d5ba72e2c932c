/* Putting one case through all its runs, in the process in which the backend is open. */
#ifndef REFOPS_HARNESS_TRIAL_H
#define REFOPS_HARNESS_TRIAL_H

#include "harness/backend.h"
#include "harness/guard.h"
#include "harness/outcome.h"

#include <fenv.h>
#include <stdatomic.h>

struct trial_settings {
    refops_options limits; /* plain, threads, max_bytes and max_terms */
    unsigned runs;         /* a bit each; 0 chooses by the size of the case */
    fenv_t float_state;    /* the host's, in which the backend starts */
};

/* What another process needs to know if this one stops answering. */
struct watch {
    atomic_uint calls; /* odd while the backend has control; it grows with each call */
    struct guarded buffers[BUFFER_COUNT];
};

struct trials;

/* Opens the backend. The arguments outlive the trials, which are NULL after a failure. */
refops_status trials_open(struct trials **trials, const struct backend *backend,
                          const struct trial_settings *settings, struct watch *watch,
                          refops_error *error);

/* The outcome is kept up to date, so that it names the run in which a crash happened. */
void trials_try(struct trials *trials, const struct request *request, struct outcome *outcome);

/* Closes the backend. */
void trials_close(struct trials *trials);

#endif
