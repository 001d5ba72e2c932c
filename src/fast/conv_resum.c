#include "fast/conv_resum.h"

#include "core/integer.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_TERMS = 24 }; /* below this the plain loop is as quick */

/* Costs in nanoseconds, which only choose between routes that give the same bytes. */
static const double RESUM_COST = 400, RESUM_COST_PER_TERM = 1.5;
static const double LEARNING_COST = 2, LEARNING_COST_PER_TERM = 0.06;

/* One of the four nested loops over an element's terms. */
struct walk {
    int64_t count;
    struct slice image, left; /* but for their counts and pitches */
};

struct terms {
    struct walk walks[BOX_RANK];
    struct rows image, left; /* but for their runs and pitches */
};

/* Upward in the image, which is the only way that slices are clipped. */
static struct walk walk_taps(struct sweep sweep)
{
    const int64_t first = sweep.dilation > 0 ? 0 : sweep.taps - 1;
    const int64_t sign = sweep.dilation > 0 ? 1 : -1;
    return (struct walk){
        sweep.taps,
        {sweep.axis, sweep.origin + first * sweep.dilation, sign * sweep.dilation, 0, 0},
        {sweep.axis, sweep.first_tap + first * sweep.tap_step, sign * sweep.tap_step, 0, 0}};
}

static struct terms terms_of_pixel(const struct conv_plan *plan, const int64_t *at)
{
    const bool backward = plan->window.backward;
    const int64_t channels = plan->channels_per_group;
    const int64_t first_channel = at[AXIS_C] / plan->rows_per_group * channels;
    struct terms terms = {
        .image = {.axis = AXIS_N, .first = at[AXIS_N]},
        .left = {.axis = backward ? AXIS_I : AXIS_O,
                 .first = backward ? at[AXIS_C] % plan->rows_per_group : at[AXIS_C]}};
    const bool channels_inside = channels > plan->conv->w.taps;
    terms.walks[channels_inside ? BOX_RANK - 1 : 0] =
        (struct walk){channels,
                      {AXIS_C, first_channel, 1, 0, 0},
                      {backward ? AXIS_O : AXIS_I, backward ? first_channel : 0, 1, 0, 0}};
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        terms.walks[axis - AXIS_D + !channels_inside] =
            walk_taps(window_sweep_at(&plan->window, axis, at[axis]));
    return terms;
}

static struct terms terms_of_weight(const struct conv_plan *plan, const int64_t *at)
{
    const int64_t channel =
        at[AXIS_O] / plan->rows_per_group * plan->channels_per_group + at[AXIS_I];
    struct terms terms = {.image = {.axis = AXIS_C, .first = channel},
                          .left = {.axis = AXIS_C, .first = at[AXIS_O]}};
    const struct sweeps whole = window_sweeps(&plan->window, 0);
    for (int i = 0; i < BOX_RANK; i++) {
        const int axis = whole.of[i].axis;
        const struct sweep sweep = sweep_some_taps(whole.of[i], axis == AXIS_N ? 0 : at[axis], 1);
        terms.walks[i] = (struct walk){
            sweep.outputs, {axis, sweep.origin, sweep.stride, 0, 0}, {axis, 0, 1, 0, 0}};
    }
    return terms;
}

bool conv_meets_padding(const struct conv_plan *plan, const int64_t *at)
{
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const struct walk walk = walk_taps(window_sweep_at(&plan->window, axis, at[axis]));
        const int64_t last = walk.image.first + (walk.count - 1) * walk.image.step;
        if (walk.image.first < 0 || last >= plan->image->dims.size[axis])
            return true;
    }
    return false;
}

static void load_side(struct conv_worker *worker, struct rows rows, const struct slice *box,
                      int count, double *cells, double absent)
{
    worker->resum_runs.count = 0;
    runs_add_box(&worker->resum_runs, rows.view, box, 0);
    rows.runs = &worker->resum_runs;
    rows.count = 1;
    rows.pitch = (int)ceil_div(count, ROW_SLACK) * ROW_SLACK;
    worker->plan->kernels->load_rows(&rows, cells, absent);
}

/* Loads the operands of the piece of each walk that `piece` names. Returns how many terms. */
static int load_piece(struct conv_worker *worker, const struct terms *terms, const int64_t *sizes,
                      const int64_t *piece)
{
    struct slice image[BOX_RANK], left[BOX_RANK];
    int count = 1;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const struct walk *walk = &terms->walks[i];
        const int64_t first = piece[i] * sizes[i];
        image[i] = walk->image;
        left[i] = walk->left;
        image[i].first += first * image[i].step;
        left[i].first += first * left[i].step;
        image[i].pitch = left[i].pitch = count;
        image[i].count = left[i].count = (int)min64(sizes[i], walk->count - first);
        count *= image[i].count;
    }
    load_side(worker, terms->image, image, count, worker->resum_cells, ABSENT_OPERAND);
    load_side(worker, terms->left, left, count, worker->resum_cells + RESUM_PITCH, 0);
    return count;
}

void sum_add_split(struct sum *sum, const struct split_products *split)
{
    for (int i = 0; i < split->piece_count; i++)
        exact_add(&sum->exact, split->pieces[i]);
    sum->facts.terms += (int64_t)split->terms;
    sum->facts.unit = fmin(sum->facts.unit, split->unit);
}

/* Returns how many left operands that are not finite met something other than padding. */
static int64_t add_piece(struct conv_worker *worker, int count, struct sum *sum)
{
    const struct conv_plan *plan = worker->plan;
    const double *x = worker->resum_cells, *w = x + RESUM_PITCH;
    struct split_products split;
    plan->kernels->split_products(x, w, count, worker->resum_cells + (int64_t)2 * RESUM_PITCH,
                                  &split);
    sum_add_split(sum, &split);

    int64_t met = 0;
    for (int i = 0; !split.all_finite && i < count; i++) {
        if (isfinite(x[i] * w[i]))
            continue;
        const bool padding = x[i] == ABSENT_OPERAND;
        sum_add_product(
            sum,
            (struct operand){.value = padding ? 0 : x[i], .padding = padding, .view = plan->image},
            (struct operand){.value = w[i], .view = plan->left});
        met += !padding && !isfinite(w[i]);
    }
    return met;
}

static bool may_be_flushed(const struct conv_worker *worker, int count)
{
    const struct conv_plan *plan = worker->plan;
    const double *x = worker->resum_cells, *w = x + RESUM_PITCH;
    return plan->kernels->survey(x, count, true).least < plan->image_reading.flush_below ||
           plan->kernels->survey(w, count, true).least < plan->left_reading.flush_below;
}

/* At least the A of a piece. A tile's bound does not cover the cells that repeat its pixels. */
static double piece_alignment(const struct conv_worker *worker, int count)
{
    const struct conv_plan *plan = worker->plan;
    const double *x = worker->resum_cells, *w = x + RESUM_PITCH;
    if (conv_alignment_bound(plan, 1, 1) == 0)
        return 0;
    double largest = 0;
    for (int i = 0; i < count; i++)
        largest = fabs(x[i]) > largest && fabs(x[i]) < ABSENT_OPERAND ? fabs(x[i]) : largest;
    return conv_alignment_bound(plan, largest, plan->kernels->survey(w, count, false).largest);
}

/* Those of one cell, which may be in the padding. Raises `alignment` to at least their A. False if
 * D is wanted and not 0, since its roundings depend on the plain loop's order. */
static bool sum_products(struct conv_worker *worker, const int64_t *at, struct sum *sum,
                         double *alignment)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->needs_errors && plan->conv->numerics.operands)
        return false;
    struct terms terms = plan->by_filter ? terms_of_weight(plan, at) : terms_of_pixel(plan, at);
    terms.image.view = plan->image;
    terms.left.view = plan->left;

    struct shape pieces = {.rank = BOX_RANK};
    int64_t sizes[BOX_RANK], room = work_budget(plan->work, MOST_SPLIT_TERMS);
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        sizes[i] = even_piece(terms.walks[i].count, room);
        pieces.size[i] = ceil_div(terms.walks[i].count, sizes[i]);
        room /= sizes[i];
    }
    int64_t piece[REFOPS_MAX_RANK] = {0}, wild_met = 0;
    for (bool more = shape_count(&pieces) > 0; more; more = shape_next(&pieces, piece)) {
        const int count = load_piece(worker, &terms, sizes, piece);
        if (plan->needs_errors && may_be_flushed(worker, count))
            return false;
        if (plan->folds)
            *alignment = fmax(*alignment, piece_alignment(worker, count));
        wild_met += add_piece(worker, count, sum);
    }
    sum->facts.may_be_nan |= plan->wild_weights && wild_met < plan->wild_weights[at[AXIS_C]];
    return true;
}

/* As conv_fold_element. */
static bool sum_copies(struct conv_worker *worker, const int64_t *at, struct sum *sum,
                       double *alignment, struct parts *parts)
{
    const struct conv *conv = worker->plan->conv;
    *parts = (struct parts){0};
    for (int64_t d = INT64_MIN; (d = conv_next_copy(conv, &conv->d, at[AXIS_D], d)) < INT64_MAX;)
        for (int64_t h = INT64_MIN;
             (h = conv_next_copy(conv, &conv->h, at[AXIS_H], h)) < INT64_MAX;)
            for (int64_t w = INT64_MIN;
                 (w = conv_next_copy(conv, &conv->w, at[AXIS_W], w)) < INT64_MAX;) {
                const int64_t cell[REFOPS_MAX_RANK] = {at[AXIS_N], at[AXIS_C], d, h, w};
                if (!sum_products(worker, cell, sum, alignment))
                    return false;
                conv_end_part(parts, sum);
                parts->passes++;
            }
    return true;
}

/* False also if A, which is not found here, may be above M. */
static bool sum_terms(struct conv_worker *worker, const int64_t *at, struct sum *sum,
                      struct parts *parts)
{
    double alignment = worker->tile.alignment;
    const bool is_summed = worker->plan->folds ? sum_copies(worker, at, sum, &alignment, parts)
                                               : sum_products(worker, at, sum, &alignment);
    return is_summed && (sum->facts.terms == 0 || alignment <= fmax(exact_positive(&sum->exact),
                                                                    exact_negative(&sum->exact)));
}

/* The product of two i32 may be no double. */
static bool is_wide_integer(const struct view *view)
{
    return view->type->is_integer && view->type->bytes > 2;
}

void conv_add_addends(const struct conv *conv, struct sum *sum, const int64_t *at)
{
    if (view_present(&conv->bias))
        sum_add_bias(sum, read_channel(&conv->bias, at[AXIS_C]));
    if (view_present(&conv->residual))
        sum_add_residual(sum, read_at(&conv->residual, at[0], at[1], at[2], at[3], at[4]));
}

double conv_resum_share(const struct conv_plan *plan, bool saves_learning)
{
    return (LEARNING_COST + (saves_learning ? LEARNING_COST_PER_TERM * plan->terms : 0)) /
           (RESUM_COST + RESUM_COST_PER_TERM * plan->terms);
}

struct result conv_resum(struct conv_worker *worker, const int64_t *at)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv *conv = plan->conv;
    struct counters *counters = &worker->sink.record.counters;
    struct sum sum;
    sum_start(&sum, &conv->numerics, NULL);
    counters->redone++;
    struct parts parts = {.passes = 1};
    /* Unless it skips them, the plain loop also goes through the weights of the other phases. */
    const double steps =
        conv->skips_idle_weights ? plan->terms : (double)conv_element_products(conv);
    if (steps < (double)work_budget(plan->work, FEWEST_TERMS) || plan->in_order ||
        is_wide_integer(plan->image) || is_wide_integer(plan->left) ||
        !sum_terms(worker, at, &sum, &parts)) {
        counters->plain++;
        return conv_result(conv, at, NULL);
    }
    conv_add_addends(conv, &sum, at);
    const struct sum_facts facts = conv_whole_facts(conv, at, &sum, parts);
    return conv_finish(conv, at, &facts, NULL);
}

/* `cells` are the weights of output channel `oc` in a tile of the filter's other axes. */
static bool count_wild_cells(struct conv_plan *plan, const struct tiling *tiling,
                             const struct sweeps *tile, int64_t oc, const double *cells)
{
    const struct conv *conv = plan->conv;
    const double limit = (conv->numerics.operands ? conv->numerics.operands : &FORMAT_F32)->largest;
    for (int column = 0; column < tiling->columns; column++) {
        if (fabs(cells[column]) <= limit)
            continue;
        if (!plan->wild_weights)
            plan->wild_weights =
                calloc((size_t)(conv->groups * conv->ic_per_group), sizeof(int64_t));
        if (!plan->wild_weights)
            return false;
        int64_t at[REFOPS_MAX_RANK] = {0};
        tiling_locate(tiling, tile, column, at);
        plan->wild_weights[oc / conv->oc_per_group * conv->ic_per_group + at[AXIS_I]]++;
    }
    return true;
}

/* Whether a tile is without some of the weights. */
static bool hides_weights(const struct conv_plan *plan)
{
    const refops_axis *const *axes = plan->window.axes;
    return plan->window.backward &&
           (axes[0]->stride > 1 || axes[1]->stride > 1 || axes[2]->stride > 1);
}

bool conv_ignores_idle_weights(const struct conv_plan *plan)
{
    return hides_weights(plan) && !plan->wild_weights;
}

bool conv_count_wild_weights(struct conv_plan *plan)
{
    enum { CELLS = 256 };
    if (!hides_weights(plan) || !plan->intervals || plan->left->type->is_integer)
        return true;

    struct sweeps whole;
    for (int i = 0; i < BOX_RANK; i++)
        whole.of[i] = sweep_without_taps(AXIS_I + i, 0, plan->left->dims.size[AXIS_I + i]);
    const struct tiling usual = tiling_choose(&whole, CELLS, 1, 1);
    struct run storage[CELLS];
    double cells[CELLS];
    for (int64_t number = 0; number < tiling_count_tiles(&usual, &whole); number++) {
        const struct sweeps tile = tiling_tile(&usual, &whole, number);
        const struct tiling tiling = tiling_fit(&usual, &tile);
        struct runs runs = {storage, 0};
        tiling_outputs(&tiling, &tile, plan->left, &runs);
        for (int64_t oc = 0; oc < plan->left->dims.size[AXIS_O]; oc++) {
            plan->kernels->load_rows(&(struct rows){plan->left, &runs, AXIS_O, oc, 1, CELLS}, cells,
                                     0);
            if (!count_wild_cells(plan, &tiling, &tile, oc, cells))
                return false;
        }
    }
    return true;
}
