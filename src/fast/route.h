/* The choices that the fast path makes before it starts, and its counts. */
#ifndef REFOPS_FAST_ROUTE_H
#define REFOPS_FAST_ROUTE_H

#include "core/progress.h"
#include "fast/processor.h"
#include "op/plain.h"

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
    /* Added to by the passes of a pooling: the taps that they went through for each column or
     * element, whether or not those held a term. May be NULL. */
    int64_t *steps;
    /* Uses the kernels and all the threads however small the problem is, with tiles and slabs of
     * 1 / shrink of their usual size. 0 for ordinary use. */
    int shrink;
};

#endif
