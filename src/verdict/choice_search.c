#include "verdict/choice_search.h"

#include "numeric/interval.h"
#include "numeric/store.h"

#include <math.h>

/* A pixel with more open edges is only checked against the least and the most that it can get. */
enum { MOST_ENUMERATED = 10 };

/* What one exact sum costs, in steps of trying one subset. */
enum { EXACT_SUM_STEPS = 200 };

static struct edge *edge_of_pixel(const struct choice_graph *graph, int32_t i)
{
    return &graph->edges[graph->pixel_edges[i]];
}

/* The sum of the pixel's edges that are not dropped. */
static struct sum_facts pixel_facts(const struct choice_graph *graph,
                                    const struct choice_pixel *pixel)
{
    struct sum sum;
    sum_start(&sum, &graph->pool->numerics, NULL);
    for (int32_t i = pixel->first; i < pixel->end; i++) {
        const struct edge *edge = edge_of_pixel(graph, i);
        if (edge->state != EDGE_DROPPED)
            sum_add(&sum, (struct operand){.value = graph->windows[edge->window].gradient,
                                           .view = &graph->pool->dst_grad});
    }
    return sum_facts(&sum);
}

bool choice_accepts(const struct pool *pool, const struct sum_facts *facts, double got)
{
    const struct dtype *type = pool->src_grad.type;
    if (type->is_integer)
        return narrow(&pool->numerics, type, facts->total) == got;
    const struct result result = sum_result(&pool->numerics, type, facts);
    const struct store store = {.numerics = &pool->numerics, .type = pool->stored_type, .scale = 1};
    return range_accepts((store.type ? store_result(&store, result) : result).stored, got);
}

/* The verdict on a pixel with no open edge. Everything else here only saves time. */
static bool is_explained(const struct choice_graph *graph, const struct choice_pixel *pixel)
{
    const struct sum_facts facts = pixel_facts(graph, pixel);
    return pixel->is_free || choice_accepts(graph->pool, &facts, pixel->got);
}

/* The error bound of all the terms holds for any subset of them. To that come the narrowing of the
 * result, a flush to zero, and our own rounding errors in double. */
double choice_slack(const struct pool *pool, const struct sum_facts *facts, double got)
{
    const struct dtype *type = pool->stored_type ? pool->stored_type : pool->src_grad.type;
    if (!(got > type->lowest && got < type->highest))
        return INFINITY;
    if (type->is_integer)
        return 0;
    const struct error_bound bound = sum_error_bound(&pool->numerics, facts);
    if (facts->has_nan || facts->has_plus_inf || facts->has_minus_inf || bound.overflows)
        return INFINITY;
    return 2 * (bound.error + type->format->eps * fabs(got) + type->format->least_normal) +
           (double)facts->terms * 0x1p-50 * (facts->positive + facts->negative);
}

void balance_add(struct balance *balance, double value, double slack)
{
    balance->total += value;
    balance->size += fabs(value);
    balance->slack += slack;
    balance->terms++;
}

/* The last term is for our own rounding errors in double. */
bool balance_holds(const struct balance *balance)
{
    const double slack = balance->slack;
    return isinf(slack) ||
           fabs(balance->total) <= slack + balance->terms * 0x1p-51 * (balance->size + slack);
}

/* Most kernels choose the first or the last of equal maxima everywhere. */
static bool rule_explains(struct choice_graph *graph, bool last)
{
    for (int32_t place = 0; place < graph->window_count; place++) {
        const struct choice_window *window = &graph->windows[graph->group_windows[place]];
        for (int32_t e = window->first; e < window->end; e++)
            graph->edges[e].state =
                e == (last ? window->end - 1 : window->first) ? EDGE_TAKEN : EDGE_DROPPED;
    }
    for (int32_t place = 0; place < graph->pixel_count; place++)
        if (!is_explained(graph, &graph->pixels[graph->group_pixels[place]]))
            return false;
    return true;
}

static void reopen_group(struct choice_graph *graph)
{
    for (int32_t place = 0; place < graph->window_count; place++) {
        const struct choice_window *window = &graph->windows[graph->group_windows[place]];
        for (int32_t e = window->first; e < window->end; e++)
            graph->edges[e].state = EDGE_OPEN;
    }
}

/* Whatever the choices, the pixels together receive each window's gradient once. */
static bool is_conserved(const struct choice_graph *graph)
{
    struct balance balance = {0};
    for (int32_t place = 0; place < graph->pixel_count; place++) {
        const struct choice_pixel *pixel = &graph->pixels[graph->group_pixels[place]];
        balance_add(&balance, pixel->got, pixel->slack);
        for (int32_t i = pixel->first; i < pixel->end; i++) {
            const struct choice_window *window = &graph->windows[edge_of_pixel(graph, i)->window];
            if (graph->pixel_edges[i] == window->first)
                balance_add(&balance, -window->gradient, 0);
        }
    }
    return balance_holds(&balance);
}

static void enqueue(struct choice_graph *graph, int32_t pixel)
{
    if (!graph->pixels[pixel].queued)
        graph->queue[graph->queue_length++] = pixel;
    graph->pixels[pixel].queued = true;
}

static void set_state(struct choice_graph *graph, int32_t edge, enum edge_state state)
{
    graph->edges[edge].state = state;
    graph->trail[graph->trail_length++] = edge;
    enqueue(graph, graph->edges[edge].pixel);
}

/* Settles an open edge. A window always keeps one taken edge or at least two open ones. */
static void settle(struct choice_graph *graph, int32_t edge, enum edge_state state)
{
    const struct choice_window *window = &graph->windows[graph->edges[edge].window];
    set_state(graph, edge, state);
    graph->steps_left -= window->end - window->first;
    int32_t open = 0, last_open = 0;
    for (int32_t e = window->first; e < window->end; e++) {
        if (graph->edges[e].state != EDGE_OPEN)
            continue;
        if (state == EDGE_TAKEN) {
            set_state(graph, e, EDGE_DROPPED);
        } else {
            open++;
            last_open = e;
        }
    }
    if (open == 1)
        set_state(graph, last_open, EDGE_TAKEN);
}

/* Tries every subset of the open edges to make up `missing`. An edge that is in all that do is
 * taken, and one that is in none is dropped. */
static bool settle_by_subsets(struct choice_graph *graph, const int32_t *open, int count,
                              double missing, double slack)
{
    double sums[1 << MOST_ENUMERATED];
    sums[0] = 0;
    for (int bit = 0; bit < count; bit++)
        for (int subset = 0; subset < 1 << bit; subset++)
            sums[subset | 1 << bit] =
                sums[subset] + graph->windows[graph->edges[open[bit]].window].gradient;
    graph->steps_left -= 1 << count;

    int in_all = -1, in_some = 0;
    for (int subset = 0; subset < 1 << count; subset++)
        if (fabs(sums[subset] - missing) <= slack) {
            in_all &= subset;
            in_some |= subset;
        }
    if (in_all < 0)
        return false;
    for (int bit = 0; bit < count; bit++)
        if (in_all >> bit & 1)
            settle(graph, open[bit], EDGE_TAKEN);
        else if (!(in_some >> bit & 1))
            settle(graph, open[bit], EDGE_DROPPED);
    return true;
}

/* False if the pixel can no longer be explained. */
static bool revise_pixel(struct choice_graph *graph, const struct choice_pixel *pixel)
{
    int32_t open[MOST_ENUMERATED];
    int count = 0;
    double missing = pixel->got, least = 0, most = 0;
    for (int32_t i = pixel->first; i < pixel->end; i++) {
        const struct edge *edge = edge_of_pixel(graph, i);
        const double gradient = graph->windows[edge->window].gradient;
        if (edge->state == EDGE_TAKEN)
            missing -= gradient;
        if (edge->state != EDGE_OPEN)
            continue;
        if (count < MOST_ENUMERATED)
            open[count] = graph->pixel_edges[i];
        count++;
        *(gradient < 0 ? &least : &most) += gradient;
    }
    graph->steps_left -= pixel->end - pixel->first + (count ? 0 : EXACT_SUM_STEPS);
    if (count == 0)
        return is_explained(graph, pixel);
    if (isinf(pixel->slack))
        return true;
    if (count > MOST_ENUMERATED)
        return missing >= least - pixel->slack && missing <= most + pixel->slack;
    return settle_by_subsets(graph, open, count, missing, pixel->slack);
}

/* Empties the queue. False at a contradiction. */
static bool propagate(struct choice_graph *graph)
{
    bool possible = true;
    while (graph->queue_length > 0) {
        struct choice_pixel *pixel = &graph->pixels[graph->queue[--graph->queue_length]];
        pixel->queued = false;
        possible = possible && revise_pixel(graph, pixel);
    }
    return possible;
}

/* The first open edge of the windows from guess->place on. False if there is none. */
static bool find_guess(const struct choice_graph *graph, struct guess *guess)
{
    for (; guess->place < graph->window_count; guess->place++) {
        const struct choice_window *window = &graph->windows[graph->group_windows[guess->place]];
        for (guess->edge = window->first; guess->edge < window->end; guess->edge++)
            if (graph->edges[guess->edge].state == EDGE_OPEN)
                return true;
    }
    return false;
}

static enum search_outcome backtrack(struct choice_graph *graph)
{
    int32_t depth = 0;
    struct guess guess = {0};
    graph->trail_length = 0;
    for (int32_t place = 0; place < graph->pixel_count; place++)
        enqueue(graph, graph->group_pixels[place]);
    for (;;) {
        const bool possible = propagate(graph);
        if (possible && !find_guess(graph, &guess))
            return SEARCH_EXPLAINED;
        if (!possible && depth == 0)
            return SEARCH_IMPOSSIBLE;
        if (graph->steps_left < 0)
            return SEARCH_GAVE_UP;
        if (possible) {
            guess.trail_length = graph->trail_length;
            graph->guesses[depth++] = guess;
            settle(graph, guess.edge, EDGE_TAKEN);
        } else {
            guess = graph->guesses[--depth];
            while (graph->trail_length > guess.trail_length)
                graph->edges[graph->trail[--graph->trail_length]].state = EDGE_OPEN;
            settle(graph, guess.edge, EDGE_DROPPED);
        }
    }
}

enum search_outcome choice_search(struct choice_graph *graph)
{
    if (rule_explains(graph, false) || rule_explains(graph, true))
        return SEARCH_EXPLAINED;
    reopen_group(graph);
    for (int32_t place = 0; place < graph->pixel_count; place++) {
        struct choice_pixel *pixel = &graph->pixels[graph->group_pixels[place]];
        const struct sum_facts facts = pixel_facts(graph, pixel);
        pixel->slack = pixel->is_free ? INFINITY : choice_slack(graph->pool, &facts, pixel->got);
    }
    return is_conserved(graph) ? backtrack(graph) : SEARCH_IMPOSSIBLE;
}
