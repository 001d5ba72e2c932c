/* A chain by the plain loops: a box of the first operator's results, taken through each stage in
 * turn. No result is computed twice for one box, however the windows overlap. */
#ifndef REFOPS_OP_CHAINED_H
#define REFOPS_OP_CHAINED_H

#include "op/ops.h"

/* boxes[i] is what stage i reads, and boxes[chain->count] is `outputs`. */
void chained_boxes(const struct chain *chain, const struct box *outputs,
                   struct box boxes[REFOPS_MAX_STAGES + 1]);

/* The whole output is cut into tiles that share no input. A tile is whole on the axes that some
 * stage pools, and one element thick on the others. `corner` is its first element. */
struct shape chained_tiles(const struct chain *chain);
struct box chained_tile(const struct chain *chain, const int64_t *corner);

/* The scratch memory of a box. Every tile needs the same. */
int64_t chained_bytes(const struct problem *problem, const struct box *outputs);

/* The results in `outputs`, in row-major order. They lie in `scratch`. */
const struct result *chained_compute(const struct problem *problem, const struct box *outputs,
                                     struct result *scratch, struct trace *trace);

/* One result. It allocates its scratch memory, and has FAULT_NO_MEMORY if it cannot. */
struct result chained_element(const struct problem *problem, const int64_t *at,
                              struct trace *trace);

/* Of all stages, as problem_terms counts. */
int64_t chained_terms(const struct chain *chain);

/* How many of the first operator's results are behind an element in the middle. */
int64_t chained_reach(const struct chain *chain);

#endif
