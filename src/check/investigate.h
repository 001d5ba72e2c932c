/* After a failure: shrinking it, seeing that it recurs in a new process, and saving it. */
#ifndef REFOPS_CHECK_INVESTIGATE_H
#define REFOPS_CHECK_INVESTIGATE_H

#include "check/known_failures.h"
#include "check/options.h"
#include "check/results.h"
#include "suite/shrink.h"

struct investigation {
    /* Set by the caller. */
    const struct check_options *options;
    const struct known_failures *known; /* shrinking must not turn a failure into one of these */
    const struct tally *tally;
    struct worker *worker;
    const struct failure *failure; /* one of the tally's */
    char details[DETAILS_SIZE];    /* they gain notes */
    bool saved;                    /* `folder` holds the failure */

    /* Results. */
    struct case_spec spec; /* the case to replay */
    char folder[CASE_PATH_SIZE];
    bool is_shrunk;
    struct shrunk shrunk;
    char shrunk_message[1400];

    /* Private. */
    struct request request;
    struct outcome outcome;
    struct signature signature; /* that a smaller case must keep */
    enum run_kind run;          /* in which the case failed by itself */
    double deadline;
};

/* Where the failure of that request is to be saved: a folder of `parent`. */
void name_failure_folder(struct request *request, const char *parent,
                         const struct algorithm *algorithm);

/* False if out of memory. */
bool investigate(struct investigation *investigation);

#endif
