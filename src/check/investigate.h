/* After a failure: shrinking it, seeing that it recurs in a new process, and saving it. */
#ifndef REFOPS_CHECK_INVESTIGATE_H
#define REFOPS_CHECK_INVESTIGATE_H

#include "check/known_failures.h"
#include "check/options.h"
#include "suite/shrink.h"

struct investigation {
    /* Set by the caller. */
    const struct check_options *options;
    const struct known_failures *known; /* shrinking must not turn a failure into one of these */
    const struct algorithm *algorithm;
    struct worker *worker;

    /* Results. */
    struct case_spec spec; /* the case to replay; it starts as the one that failed */
    bool is_shrunk;
    struct shrunk shrunk;
    char shrunk_message[1400];

    /* Private. */
    struct request request;
    struct outcome outcome;
    bool needs_state;
    double deadline;
};

/* Where the failure of that request is to be saved: a folder of `parent`. */
void name_failure_folder(struct request *request, const char *parent,
                         const struct algorithm *algorithm);

/* `failure` is the outcome of `request`. It gains notes, and says whether a folder was saved. */
void investigate(struct investigation *investigation, const struct request *request,
                 struct outcome *failure);

#endif
