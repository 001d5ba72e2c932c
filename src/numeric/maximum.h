/* The accumulator of max pooling: the reference's choice, and what other choices are legal. */
#ifndef REFOPS_NUMERIC_MAXIMUM_H
#define REFOPS_NUMERIC_MAXIMUM_H

#include "numeric/trace.h"

struct maximum {
    const struct numerics *numerics;
    struct trace *trace;
    refops_ties ties;
    double lowest; /* anything less counts as this; -inf unless it is set after maximum_start */
    int64_t taps;  /* seen so far, padding included: the next one's position in the window */

    double value;
    int64_t position; /* of the winner, row-major in the window; -1 before the first pixel */

    struct range range;                    /* of the maxima that a correct kernel may find */
    int64_t first_at_least, last_at_least; /* the pixels that are surely range.lo or more */
    bool has_nan;                          /* and `nan` does not say to ignore it */
};

/* Whether the gradient goes to every pixel that equals the maximum, and not to a chosen one. */
static inline bool ties_compare(refops_ties ties)
{
    return ties == REFOPS_TIES_ALL || ties == REFOPS_TIES_SPLIT;
}

void maximum_start(struct maximum *maximum, const struct numerics *numerics, refops_ties ties,
                   struct trace *trace);

/* Give every tap of the window in row-major order; padding never wins. */
void maximum_add(struct maximum *maximum, struct operand x);

/* The same for a value from an earlier stage, which a kernel may have anywhere in `range`. */
void maximum_add_range(struct maximum *maximum, struct operand x, struct range range);

/* The next two are for a complete window and its tap `x` at `position`. */

/* Whether a correct kernel may name it as the maximum. */
bool maximum_may_choose(const struct maximum *maximum, struct operand x, int64_t position);

/* Whether the reference sends it the gradient, or a share of it. */
bool maximum_reaches(const struct maximum *maximum, struct operand x, int64_t position);

#endif
