/* Judging a tile of results without its intervals. A right kernel's errors are so far below E that
 * a quick test accepts nearly all of them; the rest are summed again, one at a time. */
#ifndef REFOPS_FAST_CONV_ACCEPT_H
#define REFOPS_FAST_CONV_ACCEPT_H

#include "fast/conv_tile.h"

/* Which test holds for this pass: that of simd/judge.h, or that of simd/accept_values.h. */
enum accepting conv_accepting(const struct conv_plan *plan);

void conv_accept_init(struct conv_worker *worker, struct allocator *allocator);

/* If too many elements stay in doubt, it counts nothing and returns false. The tile then has the
 * facts that conv_finish_tile needs. */
bool conv_accept_tile(struct conv_worker *worker);

#endif
