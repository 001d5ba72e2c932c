/* One floating-point element with no rounding error, some ten times quicker than the plain loop.
 * It fills the plain loop's own accumulator, with the same facts. */
#ifndef REFOPS_FAST_CONV_RESUM_H
#define REFOPS_FAST_CONV_RESUM_H

#include "fast/conv_tile.h"

enum { RESUM_PITCH = MOST_SPLIT_TERMS + 2 * ROW_SLACK, RESUM_CELLS = 3 * RESUM_PITCH };

struct result conv_resum(struct conv_worker *worker, const int64_t *at);

/* The share of a tile's elements that it sums in the time that the tile takes to be finished, and
 * if it `saves_learning` to learn a fact first. */
double conv_resum_share(const struct conv_plan *plan, bool saves_learning);

void sum_add_split(struct sum *sum, const struct split_products *split);
bool conv_meets_padding(const struct conv_plan *plan, const int64_t *at);
bool conv_count_wild_weights(struct conv_plan *plan); /* false if out of memory */

/* The bias and the residual, as the plain loops add them. */
void conv_add_addends(const struct conv *conv, struct sum *sum, const int64_t *at);

/* After that. Whether weights that meet no pixel have no effect on what is wanted. */
bool conv_ignores_idle_weights(const struct conv_plan *plan);

#endif
