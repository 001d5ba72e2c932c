/* The padding of a last block: stored elements that have no logical coordinates. They hold 0. */
#ifndef REFOPS_CORE_BLOCK_PADDING_H
#define REFOPS_CORE_BLOCK_PADDING_H

#include "core/view.h"

/* Whether the element at that row-major position of the stored shape is padding. */
bool block_padding_holds(const struct view *view, int64_t position);

void block_padding_fill(const struct view *view, double value);

/* The padding that is not 0 or -0, nor a NaN that is allowed. */
struct dirty_padding {
    int64_t count;
    double value;             /* of one such element */
    struct shape_text stored; /* and its index in the stored shape: "0,2,0,0,4" */
};

struct dirty_padding block_padding_inspect(const struct view *view, bool allows_nan);

#endif
