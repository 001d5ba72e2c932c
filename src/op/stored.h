/* Outputs that an operator does not compute in: 8-bit floats, integers that come from floats, and
 * any with dst_scale beside floats. Its own views then say f32, and numeric/store.h comes last. */
#ifndef REFOPS_OP_STORED_H
#define REFOPS_OP_STORED_H

#include "numeric/store.h"
#include "op/ops.h"

static inline bool problem_stores(const struct problem *problem)
{
    return view_present(&problem->stored);
}

/* If the resolved operator has such an output, moves that to problem->stored. */
void problem_split_store(struct problem *problem, struct view *output);

struct store problem_store(const struct problem *problem);

/* The stored form of the last stage's result, which is itself if the problem has no such step. */
struct result problem_stored(const struct problem *problem, struct result result);

#endif
