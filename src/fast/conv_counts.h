/* What only intervals need of a block: the counts of its terms, and the errors of its operands. */
#ifndef REFOPS_FAST_CONV_COUNTS_H
#define REFOPS_FAST_CONV_COUNTS_H

#include "fast/conv_block.h"

int64_t conv_tile_cells(const struct conv_worker *worker);

void block_add_errors(struct conv_worker *worker, const struct block *block,
                      struct operands operands);

void conv_join_counts(struct conv_worker *worker);

/* But for the zeros of the left matrix, a group's rows all have the same counts. */
void block_add_counts(struct conv_worker *worker, const struct block *block,
                      struct operands operands);

/* allow_for_split (numeric/sum.c). A low part is one more term, lx lw joins D, and the sizes grow
 * on both sides together by 4 lx (|w| + lw) + (|x| + lx) 4 lw. That is a multiple of the product's
 * unit, as the test for a collapse needs. */
void block_add_low_parts(struct conv_worker *worker, const struct block *block,
                         struct operands operands);

#endif
