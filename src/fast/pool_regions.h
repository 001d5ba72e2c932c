/* The gradient of pooling where most pixels have their neighbour's result, so that few need a sum
 * of their own. Under an average, those that lie in the same windows are alike. Under a maximum,
 * all are that can win in no window. */
#ifndef REFOPS_FAST_POOL_REGIONS_H
#define REFOPS_FAST_POOL_REGIONS_H

#include "fast/work.h"

/* With fewer taps the tiles are never much slower. */
enum { FEWEST_REGION_TAPS = 64 };

/* Whether this is the way to go, and not the tiles of pool_backward.c. */
bool pool_takes_regions(const struct pool *pool);

/* `keys` are those of struct gatherer. */
enum fast_status pool_regions_run(const struct work *work, const struct view *keys);

#endif
