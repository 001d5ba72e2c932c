/* Drawing one case that lies on a path and meets an aim. */
#ifndef REFOPS_SUITE_AIMED_CASE_H
#define REFOPS_SUITE_AIMED_CASE_H

#include "suite/aims.h"
#include "suite/paths.h"

struct aimed_case {
    struct sketch_line line;
    int64_t cost;
};

/* False if none was found that the path's pattern takes, at a bearable cost. */
bool aimed_case(const struct accepts *accepts, const struct path *path, const struct aim *aim,
                struct rng *rng, struct aimed_case *found);

#endif
