/* Drawing cases from the whole parameter space. */
#ifndef REFOPS_GENERATE_RANDOM_CASE_H
#define REFOPS_GENERATE_RANDOM_CASE_H

#include "generate/repair.h"
#include "generate/sketch_case.h"
#include "support/rng.h"

enum { LONG_AXIS = 4096 }; /* an axis this long is there on purpose */

/* A valid case of format 1 that depends only on the seed and the index. */
void random_case(uint64_t seed, int64_t index, struct sketch_line *line);

/* These serve fitting, shrinking and the covering design too. */

/* A window on the slots from `first`: one of a real network, or one of numbers drawn alone. */
void draw_window(struct sketch_window *window, int first, bool pools, struct rng *rng);

/* Optional tensors, activations and conventions. */
void draw_features(struct sketch *sketch, struct rng *rng);

/* The kind of data, and its seed. */
void draw_recipe(struct sketch *sketch, struct rng *rng);

/* Operands of an elemwise that broadcast to `full`, or to its last axes. */
void draw_operands(struct sketch *sketch, struct shape full, struct rng *rng);

/* Bounds that cut off some results of the output's dtype, but not most. */
void draw_clamp(struct sketch *sketch, struct rng *rng);

/* A new outer axis, whose window is like the next one's. */
void draw_outer_axis(struct sketch *sketch, int slot, struct rng *rng);

/* Makes the sketch smaller until it costs `budget` or less, if it can. It is repaired. A long
 * axis stays. */
void trim_to_cost(struct sketch *sketch, int64_t budget, struct rng *rng);

#endif
