/* The runs of `refops check`, for the Python package (python/refops/_harness.py).
 *
 * This is no public interface: the header is not installed, and the package brings its own copy of
 * the library. */
#ifndef REFOPS_API_HARNESS_H
#define REFOPS_API_HARNESS_H

#include "refops/backend.h"

typedef struct refops_harness refops_harness;

/* One tensor of a call, and the guarded memory round it, which starts on a page boundary. */
typedef struct refops_harness_buffer {
    const char *name;
    const refops_tensor *tensor;
    void *block;
    size_t block_bytes;
} refops_harness_buffer;

/* One call of the kernel. Under `new-data` and the like, its case is not the one requested. */
typedef struct refops_harness_call {
    const refops_call *call;
    const char *run, *line, *resolved_line;
    const refops_harness_buffer *buffers;
    size_t buffer_count;
} refops_harness_call;

/* Returns REFOPS_OK, REFOPS_UNSUPPORTED to decline, or REFOPS_BACKEND_ERROR to end the case. */
typedef int refops_harness_fn(void *user, const refops_harness_call *call);

typedef struct refops_harness_params {
    const char *accepts, *allow; /* as in refops_backend */
    const char *runs;            /* as --runs; NULL chooses by the size of the case */
    unsigned attributes;
    /* The kernel gets copies of the blocks, as on a device. No page is protected there, so the
     * guards are wider. */
    int on_copies;
    size_t read_slack, alignment;
} refops_harness_params;

enum {
    REFOPS_HARNESS_FIRST_RUN = 1, /* only `guarded` */
    REFOPS_HARNESS_ALL_RUNS = 2   /* even if the case is large */
};

/* Its texts last until the next run. */
typedef struct refops_harness_outcome {
    const char *kind; /* one of OUTCOME_NAMES */
    const char *run;  /* the one that failed */
    const char *summary, *details, *cause;
    const char *variant; /* the case of that run, if it is another and a line can state it */
    const char *excuses; /* "ftz=1 nan=ignore": each alone would clear it, and widens nothing */
    const char *made, *declined; /* names of runs, with spaces between them */
    int is_extreme;
} refops_harness_outcome;

REFOPS_API refops_status refops_harness_open(const refops_harness_params *params,
                                             refops_harness **harness, refops_error *error);

/* Puts one case through its runs. `judged_with` is NULL, or a word of an outcome's `excuses` that
 * replaces the case's key, unknown to the kernel. */
REFOPS_API refops_status refops_harness_run(refops_harness *harness, const char *line,
                                            const char *judged_with, unsigned flags,
                                            refops_harness_fn *kernel, void *user,
                                            refops_harness_outcome *outcome, refops_error *error);

/* For a worker process. When a protected page is touched, a line that says where is written to
 * `descriptor`, and then the signal's earlier handler has its turn. */
REFOPS_API void refops_harness_catch_faults(refops_harness *harness, int descriptor);

/* Takes NULL too. */
REFOPS_API void refops_harness_free(refops_harness *harness);

#endif
