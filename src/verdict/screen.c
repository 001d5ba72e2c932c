#include "verdict/screen.h"

#include "core/integer.h"
#include "numeric/activation.h"
#include "numeric/likely.h"
#include "verdict/compare.h"

#include <math.h>
#include <string.h>

/* E is about (n + 1) eps M, and the later stages scale E and E* alike. Zero terms lower n, which
 * only raises the two shares of E. */
void screen_start(struct screen *screen, const struct problem *problem)
{
    const int64_t n = conv_element_products(&problem->conv) + 2;
    const int64_t depth =
        problem->numerics.depth; /* under which E is at most 2 (depth + 1) eps M */
    const double steps = (double)(depth ? min64(n + 1, 2 * (depth + 1)) : n + 1);
    const struct act act = conv_act(&problem->conv);
    const double constant = activation_allowance(&problem->numerics, act, 0);
    *screen = (struct screen){
        .likely_share = likely_steps(n) / steps,
        .counts_leaning = problem_output(problem)->type->format != &FORMAT_F32,
        .step_share = 1 / steps,
        .usual_share =
            sqrt((double)n) * FORMAT_F32.eps / 2 + problem_output(problem)->type->format->eps,
        .allowance = {constant, activation_allowance(&problem->numerics, act, 2) -
                                    activation_allowance(&problem->numerics, act, 1)},
    };
    /* On sparse data n is far less, and a guess of E2 that is too large would hide a fault. */
    enum { SPARSEST = 8 };
    if (!fn_is_inexact(act.fn) && !problem->chain.count)
        screen->result_share = (double)n / SPARSEST * problem->numerics.acc->eps;

    /* Each stage rounds, and may add an activation's allowance. */
    for (int i = 0; i < problem->chain.count; i++) {
        const struct stage *stage = &problem->chain.stages[i];
        screen->allowance[1] += problem_output(problem)->type->format->eps;
        if (stage->op == REFOPS_ELEMWISE)
            screen->allowance[0] +=
                activation_allowance(&problem->numerics, elemwise_act(&stage->elemwise), 1);
    }
}

static bool comes_before(struct outlier a, struct outlier b)
{
    return a.excess != b.excess ? a.excess > b.excess : a.offset < b.offset;
}

static void keep(struct screen *screen, struct outlier suspect)
{
    if (screen->count == SUSPECTS_KEPT &&
        !comes_before(suspect, screen->suspects[SUSPECTS_KEPT - 1]))
        return;
    int place = screen->count < SUSPECTS_KEPT ? screen->count++ : SUSPECTS_KEPT - 1;
    for (; place > 0 && comes_before(suspect, screen->suspects[place - 1]); place--)
        screen->suspects[place] = screen->suspects[place - 1];
    screen->suspects[place] = suspect;
}

double screen_least_excess(const struct screen *screen)
{
    return screen->count < SUSPECTS_KEPT ? 0 : screen->suspects[SUSPECTS_KEPT - 1].excess;
}

double screen_width(double value, double lo, double hi)
{
    const double width = hi - value > value - lo ? hi - value : value - lo;
    return lo < hi && width < INFINITY ? width : 0;
}

static double error_of(const struct screen *screen, double got, double value)
{
    return fabs(got - value) - (screen->allowance[0] + screen->allowance[1] * fabs(value));
}

bool screen_is_rough(const struct screen *screen, double got, double value, double width)
{
    return error_of(screen, got, value) > 2 * screen->step_share * width;
}

void screen_element(struct screen *screen, int64_t offset, double got, double value, double lo,
                    double hi)
{
    const double width = screen_width(value, lo, hi);
    if (width == 0)
        return;
    const double size = fabs(value), error = error_of(screen, got, value);
    screen->open++;
    screen->rough += screen_is_rough(screen, got, value, width);
    screen->large += error > 4 * (2 * screen->step_share * width + screen->usual_share * size);
    screen->inward += screen->counts_leaning && fabs(got) < size;
    screen->outward += screen->counts_leaning && fabs(got) > size;

    const double e1 = screen->likely_share * width, e2 = screen->result_share * size;
    if (error > 0)
        keep(screen, (struct outlier){offset, error / (e1 > e2 ? e1 : e2), false});
}

void screen_merge(struct screen *screen, const struct screen *more)
{
    screen->open += more->open;
    screen->rough += more->rough;
    screen->large += more->large;
    screen->inward += more->inward;
    screen->outward += more->outward;
    for (int i = 0; i < more->count; i++)
        keep(screen, more->suspects[i]);
}

enum { BLOCK = 256 };

/* The elements of `view` that lie at `first` and after in `dense`. */
static void load_block(const struct view *view, const struct view *dense, int64_t first, int count,
                       double values[BLOCK])
{
    const char *data = (const char *)view->data + first * view->type->bytes;
    if (!view_is_laid_like(view, dense)) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        for (int i = 0; i < count; i++) {
            locate_offset(dense, first + i, at);
            values[i] = block_padding_holds(dense, first + i) ? 0 : view_get(view, at);
        }
    } else if (view->type->storage == STORED_FLOAT) {
        float floats[BLOCK] = {0};
        memcpy(floats, data, (size_t)count * sizeof *floats);
        for (int i = 0; i < BLOCK; i++)
            values[i] = floats[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            values[i] = dtype_load(view->type, data + i * view->type->bytes);
    }
}

void screen_output(struct screen *screen, const struct expected_output *expected,
                   const struct view *got)
{
    const struct view *dense = &expected->value;
    double result[BLOCK], value[BLOCK], lo[BLOCK], hi[BLOCK];
    for (int64_t first = 0, total = view_stored_count(dense); first < total; first += BLOCK) {
        const int count = (int)min64(total - first, BLOCK);
        load_block(got, dense, first, count, result);
        load_block(dense, dense, first, count, value);
        load_block(&expected->lo, dense, first, count, lo);
        load_block(&expected->hi, dense, first, count, hi);
        for (int i = 0; i < count; i++)
            screen_element(screen, first + i, result[i], value[i], lo[i], hi[i]);
    }
}
