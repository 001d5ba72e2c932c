/* fast_compute with its choices in the caller's hands, for tests and benchmarks. */
#ifndef REFOPS_FAST_ROUTE_H
#define REFOPS_FAST_ROUTE_H

#include "fast/compute.h"
#include "fast/kernels.h"

/* How elements were come by. Those of an intermediate tensor count too. */
struct counters {
    int64_t elements;
    int64_t redone; /* one at a time, because the vector code left them in doubt or was not used */
    int64_t plain;  /* of those, by the plain loops */
};

struct route {
    const struct kernels *kernels;
    const struct progress *progress; /* may be NULL */
    struct counters *counters;       /* added to; may be NULL */
    /* Uses the kernels and all the threads however small the problem is, with tiles and slabs of
     * 1 / shrink of their usual size. 0 for ordinary use. */
    int shrink;
};

refops_status route_compute(const struct route *route, const struct problem *problem,
                            const struct targets *targets, refops_error *error);

#endif
