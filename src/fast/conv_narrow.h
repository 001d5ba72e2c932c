/* Multiplying a block in narrower numbers than doubles, wherever that is exact and quicker. */
#ifndef REFOPS_FAST_CONV_NARROW_H
#define REFOPS_FAST_CONV_NARROW_H

#include "fast/conv_block.h"

/* Whether blocks may be multiplied as int16, which needs an even number of channels. */
bool conv_may_pair(const struct conv_plan *plan);

/* The totals of floats with weights of 8 bits or fewer, and their sizes if `facts` has them. Most
 * such operands are 16-bit multiples of one step. False if these are not; it has then added
 * nothing. */
bool block_add_float_pairs(struct conv_worker *worker, const struct block *block,
                           struct operands operands, unsigned facts, struct block_bounds bounds);

/* block_add_products, but in f32 or in pairs if that is exact and quicker. That overwrites the
 * mapped operands. */
void block_add_quickly(struct conv_worker *worker, const struct block *block,
                       struct operands operands, double *sums, bool exact_in_floats);

#endif
