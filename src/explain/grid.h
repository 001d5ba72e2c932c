/* Planes of a tensor as text, with their coordinates along the edges. */
#ifndef REFOPS_EXPLAIN_GRID_H
#define REFOPS_EXPLAIN_GRID_H

#include "explain/slice.h"

#include <stdio.h>

/* How many of a tensor's last axes make one plane: 2, or fewer for 1-D data or a vector. */
int plane_rank(const struct view *view);

/* "src[0,1,h,w]", or "a[0,:,:]" for a tensor without a layout. */
struct text plane_name(const char *name, const struct view *view, const int64_t *at);

struct grid {
    const struct view *view;    /* for its axes */
    const struct slice *slices; /* by logical axis; they may reach into the padding */
    struct text (*cell)(const void *context, const int64_t *at);
    const void *context;
    int label_shift; /* blanks that most cells end in */
};

/* `plane` is the coordinates of any of its elements. */
void grid_print(FILE *out, const struct grid *grid, const int64_t *plane);

/* Every plane in `slices` under its name. Unless `all`, it leaves out the middle of long axes. */
void tensor_print(FILE *out, const struct view *view, const struct slice *slices, bool all);

#endif
