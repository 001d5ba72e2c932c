/* The extreme, sum or average of values that an earlier stage gives only within intervals. */
#ifndef REFOPS_CHAIN_POOLED_H
#define REFOPS_CHAIN_POOLED_H

#include "pool/pool.h"

/* What is made of a window's pixels. */
struct pooling {
    const struct numerics *numerics;
    const struct dtype *type;
    int extreme; /* 1 for the greatest, -1 for the least; 0 to add them up */
    /* A pooling says what its `window` divides by. Without one, `divisor` does, unless it is 0. */
    const struct pool *pool;
    int64_t window[LOGICAL_RANK], divisor;
};

struct pooling pooling_of(const struct pool *pool, int64_t od, int64_t oh, int64_t ow);

struct pooled {
    struct pooling how;
    enum fault fault;

    struct maximum stored, carried;

    struct sum values, los, his;
    int64_t terms;  /* that may be other than zero */
    bool uncertain; /* some interval holds more than one number */
    bool may_be_nan, unjudged;
};

void pooled_start(struct pooled *pooled, struct pooling how, struct trace *trace);

/* `pixel` says where `earlier` lies, or that it is padding. */
void pooled_add(struct pooled *pooled, struct operand pixel, struct result earlier);

struct result pooled_finish(struct pooled *pooled);

#endif
