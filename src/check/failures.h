/* The unexpected failures of one algorithm, kept until the run is over and they can be compared. */
#ifndef REFOPS_CHECK_FAILURES_H
#define REFOPS_CHECK_FAILURES_H

#include "check/signature.h"

/* A request, without its large buffers. */
struct kept_case {
    char *line, *folder;
    bool users_case;
    refops_op op;
    int data; /* its kind */
};

struct failure {
    struct kept_case tried;
    size_t record; /* in the results */
    struct signature signature;
    enum run_kind run;
    char *variant; /* as in the outcome */
    struct excuses excuses;
    uint64_t cleared_by; /* the leniencies that the report suggests for it, or 0 */
    size_t group;        /* in the results, from 1; 0 until it has one */
    bool was_split;      /* from a group whose shrunk case has a feature that it lacks */
};

/* Start from {0}. */
struct failures {
    struct failure *all;
    size_t count;
    struct kept_case *passes; /* the first cases that passed, to try a convention on */
    size_t pass_count;
};

/* These are false if memory runs out. */
bool failures_add(struct failures *failures, const struct request *request,
                  const struct outcome *outcome, size_t record);
bool failures_add_pass(struct failures *failures, const struct request *request);

void failures_free(struct failures *failures);

/* The request that tries the case on that algorithm again. */
void request_again(struct request *request, size_t algorithm, const struct kept_case *kept);

refops_status parse_request(struct case_spec *spec, const struct request *request,
                            refops_error *error);

#endif
