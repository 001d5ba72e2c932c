/* Whole outputs by the quickest route. The bytes are those of plain_compute. */
#ifndef REFOPS_FAST_COMPUTE_H
#define REFOPS_FAST_COMPUTE_H

#include "fast/route.h"
#include "fast/tally.h"

/* The problem is prepared. `progress` may be NULL. */
refops_status fast_compute(const struct problem *problem, const struct targets *targets,
                           const struct progress *progress, refops_error *error);

/* The same with its choices in the caller's hands, for tests and benchmarks. */
refops_status route_compute(const struct route *route, const struct problem *problem,
                            const struct targets *targets, refops_error *error);

/* Holds a kernel's result to the intervals a tile at a time, and keeps none of them. */
bool fast_can_judge(const struct problem *problem);
refops_status route_judge(const struct route *route, const struct judging *judging,
                          struct tally *tally, refops_error *error);

#endif
