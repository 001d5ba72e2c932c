/* Sums, means, maxima and minima over some axes of an array. A reduction is a struct elemwise
 * without `b`, whose `dst` has size 1 on the reduced axes. */
#ifndef REFOPS_ELEMWISE_REDUCE_H
#define REFOPS_ELEMWISE_REDUCE_H

#include "elemwise/elemwise.h"
#include "numeric/maximum.h"
#include "numeric/sum.h"

/* For struct names. */
const char *reduction_name(int reduction);

static inline bool reduction_adds(refops_reduction reduction)
{
    return reduction == REFOPS_REDUCE_SUM || reduction == REFOPS_REDUCE_MEAN;
}

/* resolve.c. Reads no tensor data. Afterwards params.axes is 0 only for a scalar. */
refops_status reduce_resolve(struct elemwise *reduce, const refops_call *call,
                             const struct numerics *numerics, refops_error *error);

/* What one output gathers: the sizes of `a` on the reduced axes, and 1 on the others. */
struct shape reduce_window(const struct elemwise *reduce);
int64_t reduce_window_terms(const struct elemwise *reduce);

struct result reduce_element(const struct elemwise *reduce, const int64_t *at, struct trace *trace);

/* What follows the loop, for those who feed the accumulators from an earlier stage. */
struct sum_facts reduce_sum_facts(const struct elemwise *reduce, const struct sum *sum);
struct result reduce_sum_finish(const struct elemwise *reduce, const struct sum_facts *facts);

/* A minimum is minus the maximum of the negated values: give the accumulator this times each. */
double reduce_sign(const struct elemwise *reduce);
struct result reduce_extreme_finish(const struct elemwise *reduce, const struct maximum *maximum);

#endif
