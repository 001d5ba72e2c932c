/* The first pass of a maximum's gradient. It gives each window a key that says which pixels get its
 * gradient, or NaN where a pixel's share is not as plain as that. */
#ifndef REFOPS_FAST_POOL_KEYS_H
#define REFOPS_FAST_POOL_KEYS_H

#include "fast/work.h"

enum key_kind {
    KEYS_POSITIONS, /* of the one pixel */
    KEYS_MAXIMA,    /* ties=all: the value of those pixels */
    /* Intervals under ties=any: the first one's position, with the maximum as the key's lo, and as
     * its hi 1 if pixels tie and 0 if not. */
    KEYS_CHOICES
};

/* `intervals` says whether the gradient's are wanted. */
enum key_kind pool_key_kind(const struct pool *pool, bool intervals);

/* The work's targets are the keys, in f32. */
enum fast_status pool_find_keys_for_values(const struct work *work);
enum fast_status pool_find_keys_for_intervals(const struct work *work);

#endif
