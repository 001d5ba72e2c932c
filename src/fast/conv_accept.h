/* Judging a tile of f32 results without its intervals. A right kernel's errors are so far below E
 * that rough bounds accept nearly all of them; the rest are summed again, one at a time. */
#ifndef REFOPS_FAST_CONV_ACCEPT_H
#define REFOPS_FAST_CONV_ACCEPT_H

#include "fast/conv_tile.h"

/* Whether the bounds of simd/judge.h hold for this pass. */
bool conv_may_accept(const struct conv_plan *plan);

void conv_accept_init(struct conv_worker *worker, struct allocator *allocator);

/* If too many elements stay in doubt, it counts nothing and returns false. The tile then has the
 * facts that conv_finish_tile needs. */
bool conv_accept_tile(struct conv_worker *worker);

#endif
