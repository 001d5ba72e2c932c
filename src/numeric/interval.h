/* From the facts of a floating-point sum to its value and acceptance interval.
 * docs/maintainers/error-bounds.md gives the argument.
 *
 * Both ends are monotone: they rise with the totals, and move outward as positive, negative,
 * terms, alignment and the errors grow or unit shrinks. So a caller that knows the facts
 * only within bounds has the right answer when both bounds give the same one. */
#ifndef REFOPS_NUMERIC_INTERVAL_H
#define REFOPS_NUMERIC_INTERVAL_H

#include "numeric/sum.h"

struct error_bound {
    double magnitude; /* M: no exact partial sum is larger */
    int64_t terms;    /* n, and 3 more for an average */
    struct adder adder;
    double tiny;    /* what one step may lose to underflow */
    double cut;     /* H: what a matrix unit loses where subnormal factors align a block above M */
    bool collapses; /* every partial sum is exact in `acc` */
    double error;   /* E: a correct kernel's sum is within this of S */
    bool overflows; /* inf or NaN may appear in some orders: the element is unjudged */
};

struct error_bound sum_error_bound(const struct numerics *numerics, const struct sum_facts *facts);

struct result sum_result(const struct numerics *numerics, const struct dtype *type,
                         const struct sum_facts *facts);

#endif
