/* The steps of forward pooling that convpool and the gradients share. */
#ifndef REFOPS_FAST_POOL_FORWARD_H
#define REFOPS_FAST_POOL_FORWARD_H

#include "fast/pool_tiles.h"

void pool_begin_average(struct pool_worker *worker);
struct sums pool_average_sums(const struct pool_worker *worker, struct sum_rows rows);
struct narrowing pool_narrowing(const struct pool_plan *plan, const struct view *output);

/* Fills the tables of each window's first index, and of how many of its taps are pixels. */
enum { POOL_TABLE_FIRST_INDEX, POOL_TABLE_PIXELS };
void pool_begin_labels(struct pool_worker *worker);

/* Whether rows 1 and 2 hold a column's labels. It needs those tables. */
bool pool_is_labelled(const struct pool_worker *worker, int column);

/* Finds each window's maximum and the labels of its first and last, in rows 0 to 2. It sets
 * doubts_row if an interval is wanted and a kernel may read the pixels as other values. */
void pool_add_labelled(struct pool_worker *worker, struct taps taps, bool intervals);

/* After the last chunk. In such a row, it makes each maximum NaN that a kernel may read as no
 * greater than another pixel. */
void pool_doubt_close_maxima(struct pool_worker *worker);

#endif
