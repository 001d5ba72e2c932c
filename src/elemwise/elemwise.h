/* Elementwise functions, with NumPy's broadcasting. */
#ifndef REFOPS_ELEMWISE_ELEMWISE_H
#define REFOPS_ELEMWISE_ELEMWISE_H

#include "numeric/activation.h"
#include "numeric/trace.h"

struct elemwise {
    struct view a, b, dst;
    refops_elemwise_params params;
    struct numerics numerics;
};

/* The activation that its function ends in. */
static inline struct act elemwise_act(const struct elemwise *elemwise)
{
    return act_of(fn_activation(elemwise->params.fn), elemwise->params.alpha, &elemwise->numerics,
                  elemwise->dst.type);
}

/* Reads no tensor data. */
refops_status elemwise_resolve(struct elemwise *elemwise, const refops_call *call,
                               const struct numerics *numerics, refops_error *error);

struct result elemwise_element(const struct elemwise *elemwise, const int64_t *at,
                               struct trace *trace);

#endif
