/* The covering design: cases that bring every aim (aims.h) to the paths (paths.h) that an algorithm
 * claims. It is made anew for each algorithm, and depends only on its `accepts` and `allow`. */
#ifndef REFOPS_SUITE_COVER_H
#define REFOPS_SUITE_COVER_H

#include "suite/aims.h"
#include "suite/paths.h"
#include "suite/suite.h"

enum { DESIGNED_PLACE = -1 }; /* the `place` of its cases */

/* Appends the design's cases, cheapest first. */
refops_status cover_add(struct suite *suite, const struct accepts *accepts, struct shard shard,
                        refops_error *error);

/* For those who fit nothing: turns the suite's design, if it has one, into cases for a backend
 * that takes everything. */
refops_status cover_write_out(struct suite *suite, refops_error *error);

enum { MAX_PATHS = 512 }; /* of one operator */

/* Writes the operator's paths on which a case can be drawn, and returns their number. */
size_t claimed_paths(const struct accepts *accepts, refops_op op, struct path paths[MAX_PATHS]);

/* What the path must reach in the dimension: its extreme, or the greatest value that the pattern
 * takes. 0 if there is nothing to reach. */
int64_t path_extreme(const struct path *path, struct dimension dimension);

#endif
