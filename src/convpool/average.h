/* The average of values that an earlier stage gives only within intervals. */
#ifndef REFOPS_CONVPOOL_AVERAGE_H
#define REFOPS_CONVPOOL_AVERAGE_H

#include "pool/pool.h"

struct staged_average {
    struct sum values, los, his;
    int64_t terms;  /* that may be other than zero */
    bool uncertain; /* some interval holds more than one number */
    bool may_be_nan, unjudged;
};

void staged_average_start(struct staged_average *average, const struct numerics *numerics,
                          struct trace *trace);

/* `pixel` holds the reference value of `stage`, or is padding. */
void staged_average_add(struct staged_average *average, struct operand pixel, struct result stage);

struct result staged_average_finish(struct staged_average *average, const struct pool *pool,
                                    const int64_t *at);

#endif
