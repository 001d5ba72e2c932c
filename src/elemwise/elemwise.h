/* Elementwise functions, with NumPy's broadcasting. */
#ifndef REFOPS_ELEMWISE_ELEMWISE_H
#define REFOPS_ELEMWISE_ELEMWISE_H

#include "elemwise/resolved.h"

/* Reads no tensor data. */
refops_status elemwise_resolve(struct elemwise *elemwise, const refops_call *call,
                               const struct numerics *numerics, refops_error *error);

struct result elemwise_element(const struct elemwise *elemwise, const int64_t *at,
                               struct trace *trace);

/* As a stage of a chain: `a` is the result so far. */
struct result elemwise_after(const struct elemwise *elemwise, struct result a, struct operand b,
                             struct trace *trace);

/* A stage's bounds, which are rounded to f32 and not to the dtype. */
refops_clamp elemwise_clamp(const struct elemwise *elemwise);

/* A stage's kernel may round a constant to the output's dtype, or to `acc`. These give what it may
 * then have, and whether that can change b. */
struct range elemwise_constant(const struct elemwise *elemwise, struct range constant);
refops_clamp elemwise_held_clamp(const struct elemwise *elemwise, bool highest);

static inline bool elemwise_holds_constants(const struct elemwise *elemwise)
{
    return view_present(&elemwise->b) &&
           (elemwise->b.type != elemwise->dst.type || elemwise->numerics.acc != &FORMAT_F32);
}

#endif
