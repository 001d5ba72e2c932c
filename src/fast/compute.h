/* Whole outputs by the quickest route. The bytes are those of plain_compute. */
#ifndef REFOPS_FAST_COMPUTE_H
#define REFOPS_FAST_COMPUTE_H

#include "op/plain.h"

/* Told, on the calling thread and now and then, what part of the work is done (0 to 1). */
struct progress {
    void (*report)(void *user, double done);
    void *user;
};

/* The problem is prepared. `progress` may be NULL. */
refops_status fast_compute(const struct problem *problem, const struct targets *targets,
                           const struct progress *progress, refops_error *error);

#endif
