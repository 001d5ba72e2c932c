/* Where the cells of a packed row lie in a tensor. This is all that the fast path knows of
 * layouts and strides: an element's offset is a sum of one term for each logical axis. */
#ifndef REFOPS_FAST_RUNS_H
#define REFOPS_FAST_RUNS_H

#include "core/view.h"

/* Cell `cell + i` of the row is the element at `offset + i * step`, for i below `count`. */
struct run {
    int64_t offset, step;
    int cell, count;
};

/* Its owner makes room for one run per cell. */
struct runs {
    struct run *run;
    int count;
};

/* Lengthens the last run instead, if the new one carries it on. */
void runs_add(struct runs *runs, struct run next);

/* The coordinates first + i * step on one axis, for i below `count`, `pitch` cells apart. */
struct slice {
    int axis;
    int64_t first, step;
    int count, pitch;
};

enum { BOX_RANK = 4 };

/* Appends the elements of a box whose corner is at `cell`, leaving out those that lie in padding of
 * zeros. The slices go from the outermost to the innermost, whose pitch is 1. */
void runs_add_box(struct runs *runs, const struct view *view, const struct slice *box, int cell);

/* The term that one coordinate adds to an offset. */
static inline int64_t axis_offset(const struct view *view, int axis, int64_t coordinate)
{
    int64_t offset = coordinate * view->stride[axis];
    for (int i = 0; i < view->part_count; i++) {
        const struct view_part *part = &view->parts[i];
        if (part->axis == axis)
            offset += view_part_offset(part, coordinate);
    }
    return offset;
}

/* How far apart neighbours on an axis are stored; INT64_MAX if it has no two. */
int64_t axis_distance(const struct view *view, int axis);

/* Rows of cells that share their runs. Row r starts at coordinate first + r of `axis`. */
struct rows {
    const struct view *view;
    const struct runs *runs;
    int axis;
    int64_t first;
    int count, pitch;
};

#endif
