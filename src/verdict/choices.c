#include "verdict/choices.h"

#include "core/error.h"
#include "core/integer.h"
#include "verdict/choice_search.h"
#include "verdict/choice_shortcuts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A plane with more edges, pixels or windows is not searched: only its total is checked. */
enum { MAX_GRAPH = 1 << 22 };

/* A step takes a few nanoseconds. Each group has some for its size, and may draw on a reserve that
 * all share, so the whole search is linear in the problem, plus about a second. */
enum { STEPS_PER_EDGE = 1000, RESERVE_PER_GROUP = 20000000, RESERVE = 200000000 };

bool choices_apply(const struct problem *problem)
{
    const struct pool *pool = &problem->pool;
    return op_is_pool_gradient(problem->op) && pool->params.mode == REFOPS_POOL_MAX &&
           !ties_compare(pool->params.ties) && !view_present(&pool->index);
}

/* Under ties=first or last, only NaN or an allowance leaves a window a choice. */
static bool choices_may_arise(const struct pool *pool)
{
    const struct view *src = &pool->src;
    if (pool->params.ties == REFOPS_TIES_ANY || pool->numerics.ftz || pool->numerics.operands ||
        !view_is_dense(src))
        return true;
    for (int64_t i = 0, count = view_stored_count(src); i < count; i++)
        if (isnan(dtype_load(src->type, (const char *)src->data + i * src->type->bytes)))
            return true;
    return false;
}

struct plane {
    struct choice_graph graph;
    struct shape windows, pixels; /* 1,1,D,H,W */
    int32_t window_count, pixel_count, edge_count, edge_room;
    int64_t n, c;
    int64_t reserve;
};

static bool allocate_graph(struct plane *plane)
{
    struct choice_graph *graph = &plane->graph;
    const size_t edges = (size_t)max64(plane->edge_room, 1), windows = (size_t)plane->window_count;
    const size_t pixels = (size_t)plane->pixel_count;
    graph->edges = calloc(edges, sizeof *graph->edges);
    graph->pixel_edges = calloc(edges, sizeof *graph->pixel_edges);
    graph->trail = calloc(edges, sizeof *graph->trail);
    graph->windows = calloc(windows, sizeof *graph->windows);
    graph->group_windows = calloc(windows, sizeof *graph->group_windows);
    graph->guesses = calloc(windows, sizeof *graph->guesses);
    graph->pixels = calloc(pixels, sizeof *graph->pixels);
    graph->group_pixels = calloc(pixels, sizeof *graph->group_pixels);
    graph->queue = calloc(pixels, sizeof *graph->queue);
    return graph->edges && graph->pixel_edges && graph->trail && graph->windows &&
           graph->group_windows && graph->guesses && graph->pixels && graph->group_pixels &&
           graph->queue;
}

static void free_graph(struct choice_graph *graph)
{
    free(graph->edges);
    free(graph->pixel_edges);
    free(graph->trail);
    free(graph->windows);
    free(graph->group_windows);
    free(graph->guesses);
    free(graph->pixels);
    free(graph->group_pixels);
    free(graph->queue);
}

static void locate(const struct plane *plane, const struct shape *shape, int32_t number,
                   int64_t *at)
{
    shape_unravel(shape, number, at);
    at[AXIS_N] = plane->n;
    at[AXIS_C] = plane->c;
}

/* False if they do not fit. */
static bool find_edges(struct plane *plane)
{
    struct choice_graph *graph = &plane->graph;
    const struct pool *pool = graph->pool;
    memset(graph->pixels, 0, (size_t)plane->pixel_count * sizeof *graph->pixels);
    plane->edge_count = 0;
    for (int32_t w = 0; w < plane->window_count; w++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        locate(plane, &plane->windows, w, at);
        const struct maximum maximum = pool_find_maximum(pool, at, NULL);
        const int32_t first = plane->edge_count;
        for (int64_t position = 0; position < maximum.taps; position++) {
            const struct operand x = pool_read_tap(pool, at, position);
            if (x.padding || !maximum_may_choose(&maximum, x, position))
                continue;
            const int64_t pixel =
                (x.at[AXIS_D] * pool->h.input + x.at[AXIS_H]) * pool->w.input + x.at[AXIS_W];
            if (maximum.has_nan && pool->numerics.nan == REFOPS_NAN_ANY)
                graph->pixels[pixel].is_free = true;
            else if (plane->edge_count == plane->edge_room)
                return false;
            else
                graph->edges[plane->edge_count++] = (struct edge){w, (int32_t)pixel, EDGE_TAKEN};
        }
        graph->windows[w] = (struct choice_window){
            .first = first, .end = plane->edge_count, .gradient = view_get(&pool->dst_grad, at)};
    }
    return true;
}

/* A counting sort of the edges by pixel. */
static void index_pixels(struct plane *plane, const struct view *got)
{
    struct choice_graph *graph = &plane->graph;
    for (int32_t e = 0; e < plane->edge_count; e++)
        graph->pixels[graph->edges[e].pixel].end++;
    for (int32_t p = 0, first = 0; p < plane->pixel_count; p++) {
        const int32_t edges = graph->pixels[p].end;
        int64_t at[REFOPS_MAX_RANK] = {0};
        locate(plane, &plane->pixels, p, at);
        graph->pixels[p].first = graph->pixels[p].end = first;
        graph->pixels[p].got = view_get(got, at);
        first += edges;
    }
    for (int32_t e = 0; e < plane->edge_count; e++)
        graph->pixel_edges[graph->pixels[graph->edges[e].pixel].end++] = e;
}

/* Only a window that has a choice joins a group. */
static void add_window(struct choice_graph *graph, int32_t w)
{
    struct choice_window *window = &graph->windows[w];
    if (!window->grouped && window->end - window->first > 1)
        graph->group_windows[graph->window_count++] = w;
    window->grouped = true;
}

/* Collects all that is linked to window `start`, nearest first. Returns its number of edges. */
static int64_t gather_group(struct choice_graph *graph, int32_t start)
{
    int64_t edges = 0;
    graph->window_count = graph->pixel_count = 0;
    add_window(graph, start);
    for (int32_t place = 0; place < graph->window_count; place++) {
        const struct choice_window *window = &graph->windows[graph->group_windows[place]];
        for (int32_t e = window->first; e < window->end; e++, edges++) {
            struct choice_pixel *pixel = &graph->pixels[graph->edges[e].pixel];
            if (pixel->grouped)
                continue;
            pixel->grouped = true;
            graph->group_pixels[graph->pixel_count++] = graph->edges[e].pixel;
            for (int32_t i = pixel->first; i < pixel->end; i++)
                add_window(graph, graph->edges[graph->pixel_edges[i]].window);
        }
    }
    return edges;
}

static void judge_plane(struct plane *plane, const struct view *got, struct choice_verdict *verdict)
{
    struct choice_graph *graph = &plane->graph;
    if (!find_edges(plane)) {
        judge_plane_total(graph->pool, got, plane->n, plane->c, verdict);
        return;
    }
    index_pixels(plane, got);
    for (int32_t w = 0; w < plane->window_count; w++) {
        const int64_t edges = gather_group(graph, w);
        if (edges == 0)
            continue;
        const int64_t loan = min64(plane->reserve, RESERVE_PER_GROUP);
        graph->steps_left = edges * STEPS_PER_EDGE + loan;
        const enum search_outcome outcome = choice_search(graph);
        plane->reserve -= loan - min64(max64(graph->steps_left, 0), loan);

        verdict->groups++;
        verdict->undecided += outcome == SEARCH_GAVE_UP;
        if (outcome == SEARCH_IMPOSSIBLE && verdict->unexplained++ == 0)
            locate(plane, &plane->pixels, graph->group_pixels[0], verdict->at);
    }
}

refops_status choices_judge(const struct problem *problem, const struct view *got,
                            struct choice_verdict *verdict, refops_error *error)
{
    const struct pool *pool = &problem->pool;
    *verdict = (struct choice_verdict){0};
    if (!choices_apply(problem) || !choices_may_arise(pool))
        return REFOPS_OK;

    struct plane plane = {
        .graph.pool = pool,
        .windows = {LOGICAL_RANK, {1, 1, pool->d.output, pool->h.output, pool->w.output}},
        .pixels = {LOGICAL_RANK, {1, 1, pool->d.input, pool->h.input, pool->w.input}},
        .reserve = RESERVE,
    };
    const bool disjoint = windows_are_disjoint(pool);
    if (disjoint || max64(shape_count(&plane.windows), shape_count(&plane.pixels)) > MAX_GRAPH) {
        for (int64_t n = 0; n < pool->batch; n++)
            for (int64_t c = 0; c < pool->channels; c++)
                if (disjoint)
                    judge_disjoint_windows(pool, got, n, c, verdict);
                else
                    judge_plane_total(pool, got, n, c, verdict);
        return REFOPS_OK;
    }
    plane.window_count = (int32_t)shape_count(&plane.windows);
    plane.pixel_count = (int32_t)shape_count(&plane.pixels);
    plane.edge_room =
        (int32_t)min64(saturating_mul(plane.window_count, pool_window_taps(pool)), MAX_GRAPH);

    const bool allocated = allocate_graph(&plane);
    for (plane.n = 0; allocated && plane.n < pool->batch; plane.n++)
        for (plane.c = 0; plane.c < pool->channels; plane.c++)
            judge_plane(&plane, got, verdict);
    free_graph(&plane.graph);
    return allocated ? REFOPS_OK : no_memory(error, "the search among tied maxima");
}
