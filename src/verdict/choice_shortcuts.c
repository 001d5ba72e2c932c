#include "verdict/choice_shortcuts.h"

#include "verdict/choice_search.h"

#include <math.h>
#include <string.h>

static bool axis_is_disjoint(const refops_axis *axis)
{
    return axis->output == 1 || axis->stride >= axis_extent(axis);
}

bool windows_are_disjoint(const struct pool *pool)
{
    return axis_is_disjoint(&pool->d) && axis_is_disjoint(&pool->h) && axis_is_disjoint(&pool->w);
}

/* The coordinates of a plane's `number`th window or pixel. False past the last. */
static bool locate(const struct view *view, int64_t n, int64_t c, int64_t number, int64_t *at)
{
    const int64_t *size = view->dims.size;
    at[AXIS_N] = n;
    at[AXIS_C] = c;
    at[AXIS_D] = number / size[AXIS_W] / size[AXIS_H];
    at[AXIS_H] = number / size[AXIS_W] % size[AXIS_H];
    at[AXIS_W] = number % size[AXIS_W];
    return at[AXIS_D] < size[AXIS_D];
}

static bool is_unjudged(const struct pool *pool, const struct maximum *maximum)
{
    return maximum->has_nan && pool->numerics.nan == REFOPS_NAN_ANY;
}

static void note_unexplained(struct choice_verdict *verdict, const int64_t *pixel)
{
    if (verdict->unexplained++ == 0)
        memcpy(verdict->at, pixel, sizeof verdict->at);
}

/* One of the window's candidates must hold its gradient, and all the others nothing. */
static void judge_window(const struct pool *pool, const struct view *got, const int64_t *window,
                         struct choice_verdict *verdict)
{
    const struct maximum maximum = pool_find_maximum(pool, window, NULL);
    if (is_unjudged(pool, &maximum) || pool_count_choices(pool, window, &maximum) < 2)
        return;
    struct sum sum;
    sum_start(&sum, &pool->numerics, NULL);
    const struct sum_facts nothing = sum_facts(&sum);
    sum_start(&sum, &pool->numerics, NULL);
    sum_add(&sum,
            (struct operand){.value = view_get(&pool->dst_grad, window), .view = &pool->dst_grad});
    const struct sum_facts gradient = sum_facts(&sum);

    struct operand first = {0};
    int64_t candidates = 0, not_empty = 0;
    bool may_be_chosen = false, must_be_chosen = false;
    for (int64_t position = 0; position < pool_window_taps(pool); position++) {
        const struct operand x = pool_read_tap(pool, window, position);
        if (x.padding || !maximum_may_choose(&maximum, x, position))
            continue;
        if (candidates++ == 0)
            first = x;
        const double value = view_get(got, x.at);
        const bool holds_gradient = choice_accepts(pool, &gradient, value);
        may_be_chosen |= holds_gradient;
        if (!choice_accepts(pool, &nothing, value)) {
            not_empty++;
            must_be_chosen = holds_gradient;
        }
    }
    verdict->groups++;
    if (!(not_empty == 0 ? may_be_chosen : not_empty == 1 && must_be_chosen))
        note_unexplained(verdict, first.at);
}

void judge_disjoint_windows(const struct pool *pool, const struct view *got, int64_t n, int64_t c,
                            struct choice_verdict *verdict)
{
    int64_t window[REFOPS_MAX_RANK] = {0};
    for (int64_t i = 0; locate(&pool->dst_grad, n, c, i, window); i++)
        judge_window(pool, got, window, verdict);
}

/* The sum over every window that covers the pixel, whose error bound holds for any of its parts.
 * It is the gradient of an average that divides by 1. */
static struct sum_facts covering_facts(const struct pool *pool, const int64_t *pixel)
{
    struct pool covering = *pool;
    covering.params.mode = REFOPS_POOL_AVG;
    covering.params.divisor = 1;
    struct sum sum;
    sum_start(&sum, &pool->numerics, NULL);
    pool_backward_sum(&covering, &sum, pixel);
    struct sum_facts facts = sum_facts(&sum);
    facts.largest_divisor = 0; /* the kernel does not divide */
    return facts;
}

void judge_plane_total(const struct pool *pool, const struct view *got, int64_t n, int64_t c,
                       struct choice_verdict *verdict)
{
    struct balance balance = {0};
    bool has_ties = false;
    int64_t at[REFOPS_MAX_RANK] = {0};
    for (int64_t i = 0; locate(&pool->dst_grad, n, c, i, at); i++) {
        const struct maximum maximum = pool_find_maximum(pool, at, NULL);
        const int64_t choices = pool_count_choices(pool, at, &maximum);
        if (is_unjudged(pool, &maximum))
            balance.slack = INFINITY;
        has_ties |= choices > 1;
        if (choices > 0)
            balance_add(&balance, -view_get(&pool->dst_grad, at), 0);
    }
    if (!has_ties)
        return;
    for (int64_t i = 0; !isinf(balance.slack) && locate(&pool->src_grad, n, c, i, at); i++) {
        const struct sum_facts facts = covering_facts(pool, at);
        const double value = view_get(got, at);
        balance_add(&balance, value, choice_slack(pool, &facts, value));
    }
    verdict->groups++;
    if (balance_holds(&balance))
        verdict->undecided++;
    else
        note_unexplained(verdict, (const int64_t[LOGICAL_RANK]){n, c});
}
