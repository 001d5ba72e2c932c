/* From a tile's sums to its stored results. */
#ifndef REFOPS_FAST_CONV_FINISH_H
#define REFOPS_FAST_CONV_FINISH_H

#include "fast/conv_tile.h"

void conv_finish_tile(struct conv_worker *worker);

#endif
