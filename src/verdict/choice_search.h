/* The search behind choices.h, on one image plane: a graph in which an edge joins a window to each
 * pixel that it may choose. Exactly one edge of each window must be taken. */
#ifndef REFOPS_VERDICT_CHOICE_SEARCH_H
#define REFOPS_VERDICT_CHOICE_SEARCH_H

#include "pool/pool.h"

enum edge_state { EDGE_OPEN, EDGE_TAKEN, EDGE_DROPPED };

struct edge {
    int32_t window, pixel;
    enum edge_state state;
};

struct choice_window {
    int32_t first, end; /* its edges */
    double gradient;
    bool grouped;
};

struct choice_pixel {
    int32_t first, end; /* in `pixel_edges` */
    double got;
    double slack; /* no legal sum of its edges is further from `got`; may be infinite */
    bool is_free; /* under a window that nan=any leaves unjudged, which has no edges */
    bool grouped, queued;
};

struct guess {
    int32_t place;        /* of its window in the group */
    int32_t edge;         /* that it takes */
    int32_t trail_length; /* before it */
};

struct choice_graph {
    const struct pool *pool;
    struct edge *edges;
    struct choice_window *windows;
    struct choice_pixel *pixels;
    int32_t *pixel_edges; /* by pixel, then by window */

    /* The group being searched. */
    int32_t *group_windows, *group_pixels;
    int32_t window_count, pixel_count;
    int64_t steps_left;

    /* Room for one entry per edge, pixel and window. */
    int32_t *trail, *queue;
    struct guess *guesses;
    int32_t trail_length, queue_length;
};

/* Whether a pixel that sums just these gradients may hold `got`. */
bool choice_accepts(const struct pool *pool, const struct sum_facts *facts, double got);

/* How far from its exact sum `got` may be, if the pixel sums any subset of these. May be infinite.
 */
double choice_slack(const struct pool *pool, const struct sum_facts *facts, double got);

/* What pixels received, less what windows gave: zero, but for the pixels' slack. Start from {0}. */
struct balance {
    double total, size, slack, terms;
};

void balance_add(struct balance *balance, double value, double slack);
bool balance_holds(const struct balance *balance);

enum search_outcome { SEARCH_EXPLAINED, SEARCH_IMPOSSIBLE, SEARCH_GAVE_UP };

/* The edges of the group's windows are open, and all other edges of its pixels taken. */
enum search_outcome choice_search(struct choice_graph *graph);

#endif
