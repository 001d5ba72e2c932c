/* Whole outputs by the quickest route. The bytes are those of plain_compute. */
#ifndef REFOPS_FAST_COMPUTE_H
#define REFOPS_FAST_COMPUTE_H

#include "core/progress.h"
#include "op/plain.h"

/* The problem is prepared. `progress` may be NULL. */
refops_status fast_compute(const struct problem *problem, const struct targets *targets,
                           const struct progress *progress, refops_error *error);

#endif
