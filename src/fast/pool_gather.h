/* pool_backward_result for many pixels. The plain loop searches a window for its maximum once for
 * each of its pixels; this remembers what it found. */
#ifndef REFOPS_FAST_POOL_GATHER_H
#define REFOPS_FAST_POOL_GATHER_H

#include "fast/work.h"

struct gatherer {
    const struct pool *pool;
    /* For each window the position of the one pixel that surely gets its gradient, or NaN. May be
     * NULL. */
    const struct view *keys;
    struct work_record *record;
    int64_t slots;
    int64_t *numbers; /* of the window in each slot, or -1 */
    struct rivals *rivals;
};

/* The first three members are set already. */
void gatherer_init(struct gatherer *gatherer, struct allocator *allocator);

/* They last until the next call. */
struct rivals *gatherer_rivals(struct gatherer *gatherer, const int64_t *window);

/* The window's key, or NaN if it has none that holds. */
double gatherer_key(const struct gatherer *gatherer, const int64_t *window);

struct result gatherer_result(struct gatherer *gatherer, const int64_t *at);

#endif
