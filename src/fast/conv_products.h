/* The facts of a tile's sums. Each is a convolution of its own:
 *
 *     S = sum x * w        n = sum [x != 0] * [w != 0]            q = min unit(x) * unit(w)
 *     A = sum |x| * |w|    D = sum dx * (|w| + dw) + |x| * dw
 *
 * Often bounds on A and q for a whole row will do instead, and those cost next to nothing. */
#ifndef REFOPS_FAST_CONV_PRODUCTS_H
#define REFOPS_FAST_CONV_PRODUCTS_H

#include "fast/conv_tile.h"

/* Along with the totals it may learn more than was asked. */
void conv_learn(struct conv_worker *worker, unsigned facts);

#endif
