/* The parts of an output: its border, its edges, and what no term reaches. */
#ifndef REFOPS_DIAGNOSE_REGION_H
#define REFOPS_DIAGNOSE_REGION_H

#include "op/problem.h"

/* Whether a window of this element of a forward operator's output leaves the image. */
bool is_at_border(const struct problem *problem, const int64_t *at);

/* False if the geometry gives the element no term: its window is all padding, or a stride skips
 * its pixel. Nearly any kernel gets those right. */
bool is_reached(const struct problem *problem, const int64_t *at);

/* The same by one coordinate. An element is at the border if any of its lines is, and reached if
 * all are. */
bool line_is_at_border(const struct problem *problem, int axis, int64_t line);
bool line_is_reached(const struct problem *problem, int axis, int64_t line);

/* On d, h and w, each of the EDGE_DEPTH lines at either end is a band, and the middle is one. */
enum { EDGE_DEPTH = 8, BANDS = 2 * EDGE_DEPTH + 1 };

struct bands {
    int64_t elements[BANDS][BANDS][BANDS];
    bool has_wrong[BANDS][BANDS][BANDS];
};

static inline int band_of(int64_t size, int64_t line)
{
    if (size <= BANDS || line < EDGE_DEPTH)
        return (int)line;
    return size - line > EDGE_DEPTH ? EDGE_DEPTH : (int)(BANDS - (size - line));
}

/* Lines at the ends of d, h and w which together hold every error. */
struct edges {
    int depth[3][2];  /* how many, at the start and at the end */
    int count;        /* of the depths that are not 0; 0 if the middle has an error */
    int64_t elements; /* in them */
};

struct edges edges_find(const struct bands *bands, const struct shape *dims);
bool edges_hold(const struct edges *edges, const struct shape *dims, const int64_t *at);

#endif
