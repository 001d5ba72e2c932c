/* An elementwise function or a reduction, with its tensors checked and its defaults filled in. */
#ifndef REFOPS_ELEMWISE_RESOLVED_H
#define REFOPS_ELEMWISE_RESOLVED_H

#include "numeric/activation.h"
#include "numeric/trace.h"

struct elemwise {
    struct view a, b, dst;
    refops_elemwise_params params;
    refops_elemwise_quant
        quant; /* defaults resolved; all 0 if the stored values are the real ones */
    struct numerics numerics;
};

static inline bool elemwise_is_quantised(const struct elemwise *elemwise)
{
    return elemwise->quant.a_scale != 0;
}

/* The activation that its function ends in. */
static inline struct act elemwise_act(const struct elemwise *elemwise)
{
    return act_of(fn_activation(elemwise->params.fn), elemwise->params.alpha, &elemwise->numerics,
                  elemwise->dst.type);
}

#endif
