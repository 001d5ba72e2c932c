/* Multiplying a block of small operands as quads (product.h), from its pairs. */
#ifndef REFOPS_FAST_CONV_QUADS_H
#define REFOPS_FAST_CONV_QUADS_H

#include "fast/conv_block.h"

/* A block whose mapped operands are pairs, with the planes in their own unit. */
struct paired_block {
    const struct block *block;
    int64_t first_row;
    struct block_bounds bounds;
    double weight_scale; /* as in struct pairing */
    double some_weight;  /* the size of a large one, which tells early whether they may fit */
};

/* Both keep the pairs. If the operands do not fit, they add nothing and return false. */
bool block_add_quad_totals(struct conv_worker *worker, const struct paired_block *pairs);
bool block_add_quad_sizes(struct conv_worker *worker, const struct paired_block *pairs);

#endif
