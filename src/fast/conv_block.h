/* Loading a block of a tile's terms, and multiplying it. */
#ifndef REFOPS_FAST_CONV_BLOCK_H
#define REFOPS_FAST_CONV_BLOCK_H

#include "fast/conv_tile.h"

/* Some of the terms of all of a tile's sums. */
struct block {
    const struct sweeps *sweeps;
    int64_t first_channel;
    int channels, taps;
    int pixels;     /* the columns of its planes */
    int left_cells; /* in a row of the left matrix */
    int left_live;  /* of those, how many are elements of the tensor */
    bool continues; /* it is not the first */
};

/* One group's share of a block. */
struct operands {
    const double *planes, *left;
    int64_t first_row;
};

/* Of a group's finite operands in a block. */
struct block_bounds {
    struct extremes planes; /* their unit is 0 if it was not sought */
    double size;            /* at least the sum of the terms' sizes, in every row */
    double unit;            /* at most that of every term */
    bool fits_floats;       /* all the sums are exact in f32 */
};

void block_load_operands(struct conv_worker *worker, const struct block *block);

int block_term_number(const struct conv_plan *plan, const struct block *block, int channel,
                      int tap);

void block_number_terms(struct conv_worker *worker, const struct block *block);

/* As the plain loops take them. Backward that is by rising output, which without `flip` is by
 * falling tap. */
void block_order_terms(struct conv_worker *worker, const struct block *block);

/* Into rows of `sums` from `first_row` on. */
void block_add_products(const struct conv_worker *worker, const struct block *block,
                        struct operands operands, double *sums, struct product product);

/* The same for operands that are packed into the fewer channels or pixels of `packed`. */
void block_add_packed(struct conv_worker *worker, const struct block *block,
                      const struct block *packed, struct operands operands, double *sums,
                      struct product product);

double block_map_planes(struct conv_worker *worker, const struct block *block,
                        struct operands operands, enum mapping mapping);

double block_map_left(struct conv_worker *worker, struct operands operands, enum mapping mapping);

struct operands block_mapped(const struct conv_worker *worker, int64_t first_row);

/* block_add_products, for mapped operands that are bytes. Each row of the left matrix starts where
 * one of doubles would, which leaves room for what follows its bytes. */
void block_add_bytes(struct conv_worker *worker, const struct block *block, int64_t first_row,
                     double *sums, struct product product);

#endif
