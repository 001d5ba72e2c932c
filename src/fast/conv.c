/* Plans a convolution's tiles and hands them out. */
#include "fast/operators.h"

#include "core/integer.h"
#include "fast/conv_accept.h"
#include "fast/conv_finish.h"
#include "fast/conv_narrow.h"
#include "fast/conv_products.h"
#include "fast/conv_resum.h"

#include <stdlib.h>

/* Sized so that a strip of a block's planes stays in a 32 KiB first cache, and its left matrix
 * in a 512 KiB second one. */
enum { BLOCK_TERMS = 96, TILE_ROWS = 256, TILE_CELLS = 65536, GROUPED_TILE_CELLS = 16384 };
/* Where planes are long, fewer make a block, so that they stay in the second cache too. */
enum { BLOCK_CELLS = 24576, FEWEST_BLOCK_TERMS = 48, QUAD = 4 };
enum { FEWEST_TILE_ROWS = 80, MOST_COLUMNS = 1024, FILTER_BLOCK_COLUMNS = 512 };
_Static_assert(2 * BLOCK_TERMS <= MOST_MARKS && FILTER_BLOCK_COLUMNS / 16 <= MOST_MARKS,
               "a block's terms are counted in bytes, of which a vector has at least 16");
/* So many channels share a cache line in a channels-last tensor. */
enum { LINE_CHANNELS = 16 };
/* The planes of a line's channels may take this many cells. A wide dilation would need more. */
enum { MOST_LINE_CELLS = 131072 };
/* Kept planes take 2 MiB at most, and are no shorter than a few vectors. */
enum { KEPT_CELLS = 262144, FEWEST_KEPT_COLUMNS = 16, MOST_KEPT_ROWS = 32 };
enum { TASKS_PER_WORKER = 8, EVEN_TASKS_PER_WORKER = 2 };

static const double MOST_TERMS = 0x1p40; /* see simd/finish.h */
static const double SECONDS_PER_TERM = 0.05e-9, SECONDS_PER_ELEMENT = 0.7e-9;
static const double IN_ORDER_SLOWNESS = 10;

static bool channels_are_innermost(const struct view *view, int axis)
{
    const int64_t distance = axis_distance(view, axis);
    for (int spatial = AXIS_D; spatial <= AXIS_W; spatial++)
        if (axis_distance(view, spatial) <= distance)
            return false;
    return true;
}

static bool phases_share_planes(const struct window *window)
{
    bool share = window->backward && window_phases(window) > 1;
    for (int i = 0; i < 3; i++)
        share &= window->axes[i]->taps == window->axes[i]->stride && window->axes[i]->dilation == 1;
    return share;
}

static void describe(struct conv_plan *plan, const struct work *work)
{
    const struct conv *conv = &work->problem->conv;
    const bool backward = conv->direction == CONV_BACKWARD_DATA;
    const bool by_filter = conv->direction == CONV_BACKWARD_FILTER;
    const int64_t rows = backward ? conv->ic_per_group : conv->oc_per_group;
    const struct slab slab =
        by_filter ? (struct slab){0, conv->batch, 0, conv->groups * rows} : work->slab;
    *plan = (struct conv_plan){
        .work = work,
        .kernels = work->route->kernels,
        .conv = conv,
        .image = conv_image(conv),
        .left = by_filter ? &conv->dst_grad : &conv->filter,
        .output = conv_output(conv),
        .by_filter = by_filter,
        /* Integer sums are exact in any order. */
        .in_order = conv->numerics.sequential && !conv_output(conv)->type->is_integer,
        .intervals = work->targets.lo != NULL,
        .folds = conv_most_passes(conv) > 1,
        .rows_per_group = rows,
        .channels_per_group = backward ? conv->oc_per_group : conv->ic_per_group,
        .first_group = slab.first_channel / rows,
        .groups = ceil_div(slab.channels, rows),
        .first_row = slab.first_channel % rows,
        .rows = min64(slab.channels, rows),
        .window = {.axes = {&conv->d, &conv->h, &conv->w},
                   .flip = conv->params.flip,
                   .backward = backward,
                   .other = sweep_without_taps(AXIS_N, slab.first_image, slab.images)},
    };
    plan->keeps_planes = phases_share_planes(&plan->window) && conv->groups == 1 &&
                         rows <= MOST_KEPT_ROWS &&
                         plan->channels_per_group <= KEPT_CELLS / FEWEST_KEPT_COLUMNS;
    plan->has_spare_channel = conv_may_pair(plan) && plan->channels_per_group == QUAD - 1 &&
                              conv->groups == 1 && !by_filter && !plan->in_order &&
                              !plan->keeps_planes && !conv_sums_integers(conv);
    plan->channels_innermost =
        !plan->has_spare_channel &&
        channels_are_innermost(by_filter ? plan->output : plan->left, conv_summed_axis(plan));
    plan->image_reading = reading_of(&conv->numerics, plan->image);
    plan->left_reading = reading_of(&conv->numerics, plan->left);
    plan->needs_errors = plan->intervals && !reading_is_exact(&plan->image_reading);
    plan->splits = plan->needs_errors && conv->numerics.operands == &FORMAT_TF32X3 &&
                   !plan->image->type->is_integer;

    const struct sweeps whole = window_sweeps(&plan->window, LARGEST_PHASE);
    plan->terms = by_filter ? 1 : (double)plan->channels_per_group;
    for (int i = 0; i < BOX_RANK; i++)
        plan->terms *= (double)(by_filter ? whole.of[i].outputs : whole.of[i].taps);
    plan->accepting = conv_accepting(plan);
}

static int64_t count_tasks(const struct conv_plan *plan)
{
    const int64_t row_tiles =
        ceil_div(plan->groups, plan->tile_groups) * ceil_div(plan->rows, plan->tile_rows);
    if (!plan->by_filter)
        return row_tiles * plan->pixel_tiles * window_phases(&plan->window);
    const struct sweeps whole = window_sweeps(&plan->window, 0);
    return row_tiles * ceil_div(plan->channels_per_group, plan->block_channels) *
           tiling_count_chunks(&plan->tiling, &whole);
}

/* Upper limits on a tile's shape. */
struct tile_limits {
    int64_t groups, rows, columns;
};

/* At most `most`, and in whole quads or else pairs where those may be used. */
static int channels_in_block(const struct conv_plan *plan, int64_t most)
{
    const int64_t all = plan->channels_per_group;
    const int64_t lot = !conv_may_pair(plan) || all <= most || most < 2 ? 1
                        : most < QUAD                                   ? 2
                                                                        : QUAD;
    return (int)(even_piece(ceil_div(all, lot), most / lot) * lot);
}

static void shape_tiles(struct conv_plan *plan, struct tile_limits limits)
{
    const struct work *work = plan->work;
    const struct sweeps whole = window_sweeps(&plan->window, LARGEST_PHASE);
    /* Two terms of a pair take one step, and less room than one double. */
    const int64_t per_step = conv_may_pair(plan) && !plan->by_filter && !plan->in_order ? 2 : 1;
    const int64_t block_terms = work_budget(work, per_step * BLOCK_TERMS);
    /* The forward loop goes through all the channels of one tap before the next. */
    const bool taps_go_outside = plan->in_order && !plan->window.backward;
    const int64_t chunk_taps =
        max64(block_terms / (taps_go_outside ? plan->channels_per_group : 1), 1);
    int64_t taps = 1;
    for (int i = 0; i < BOX_RANK; i++)
        taps = min64(taps * min64(whole.of[i].taps, chunk_taps), chunk_taps);

    plan->block_channels = channels_in_block(plan, block_terms / taps);
    const int64_t rows = even_piece(plan->rows, limits.rows);
    plan->tile_rows = (int)min64(rows < 8 ? rows : ceil_div(rows, 8) * 8, plan->rows);

    const int64_t width = max64(plan->tile_rows, plan->block_channels);
    const int64_t columns = min64(limits.columns, work_budget(work, TILE_CELLS) / width);
    /* In the time that it takes to fill a cell, some four products are made. */
    const double column_cost =
        (double)plan->tile_rows * ((double)taps / 4 + 2.0 / plan->block_channels);
    plan->tiling = tiling_choose(&whole, (int)max64(columns, 1), (int)chunk_taps, column_cost);
    plan->pixel_tiles = tiling_count_tiles(&plan->tiling, &whole);

    const int64_t fewest = max64(per_step * FEWEST_BLOCK_TERMS / taps, per_step == 2 ? QUAD : 1);
    const int64_t cached = max64(BLOCK_CELLS / plan->tiling.plane_cells, fewest);
    if (!plan->by_filter && !taps_go_outside && cached < plan->block_channels)
        plan->block_channels = channels_in_block(plan, cached);

    const bool whole_groups =
        plan->tile_rows == plan->rows_per_group && plan->block_channels == plan->channels_per_group;
    const int64_t group_cells = max64((int64_t)plan->tile_rows * plan->tiling.columns,
                                      (int64_t)plan->block_channels * plan->tiling.plane_cells);
    const bool interleaved = channels_are_innermost(plan->image, AXIS_C);
    const int64_t line_groups =
        min64(LINE_CHANNELS / plan->block_channels, MOST_LINE_CELLS / group_cells);
    const int64_t groups =
        max64(work_budget(work, GROUPED_TILE_CELLS) / group_cells, interleaved ? line_groups : 1);
    plan->tile_groups =
        whole_groups ? (int)even_piece(plan->groups, min64(groups, limits.groups)) : 1;
}

static int channels_of_room(const struct conv_plan *plan)
{
    return plan->block_channels + plan->has_spare_channel;
}

static void size_buffers(struct conv_plan *plan)
{
    const struct tiling *tiling = &plan->tiling;
    const struct sweeps whole = window_sweeps(&plan->window, LARGEST_PHASE);
    const int block_terms = plan->block_channels * tiling->chunk_taps;
    plan->plane_pitch = row_pitch(tiling->plane_cells);
    /* correlate sums whole vectors, and one of int16 is four times as long. */
    plan->left_pitch = row_pitch(plan->by_filter ? tiling->columns + 3 * ROW_SLACK
                                                 : channels_of_room(plan) * tiling->chunk_taps);
    plan->out_pitch = row_pitch(plan->by_filter ? block_terms : tiling->columns);

    const bool interleaved = !plan->by_filter && channels_are_innermost(plan->output, AXIS_C);
    plan->sink_rows = (int)min64(interleaved ? LINE_CHANNELS : ceil_div(512, plan->out_pitch),
                                 (int64_t)plan->tile_groups * plan->tile_rows);

    /* Along a block, across a vector's lanes, and from block to block. */
    const int64_t blocks = plan->by_filter
                               ? plan->pixel_tiles
                               : tiling_count_chunks(tiling, &whole) *
                                     ceil_div(plan->channels_per_group, plan->block_channels);
    plan->depth = (double)((plan->by_filter ? tiling->columns : block_terms) + ROW_SLACK +
                           (plan->splits ? 3 : 1) * blocks);
}

static void init(void *memory, const void *given, struct allocator *allocator)
{
    struct conv_worker *worker = memory;
    const struct conv_plan *plan = worker->plan = given;
    const int64_t groups = plan->tile_groups, rows = groups * plan->tile_rows;
    const int64_t planes = (int64_t)channels_of_room(plan) * plan->plane_pitch;
    const int64_t sums = rows * plan->out_pitch;
    sink_init(&worker->sink, plan->work, plan->sink_rows, plan->out_pitch, allocator);

    if (plan->keeps_planes)
        worker->kept = (struct kept_planes){
            .cells = allocator_cells(allocator, plan->channels_per_group * plan->plane_pitch),
            .surveys =
                allocator_take(allocator, plan->channels_per_group, sizeof(struct extremes))};
    else
        worker->planes = allocator_cells(allocator, groups * planes);
    worker->left = allocator_cells(allocator, rows * plan->left_pitch);
    worker->largest = allocator_cells(allocator, plan->left_pitch);
    worker->units = allocator_cells(allocator, plan->left_pitch);
    worker->tap_cells = allocator_take(allocator, plan->tiling.chunk_taps, sizeof(int));
    worker->term_cells = allocator_take(
        allocator, (int64_t)channels_of_room(plan) * plan->tiling.chunk_taps, sizeof(int));
    worker->term_order = allocator_take(
        allocator, (int64_t)plan->block_channels * plan->tiling.chunk_taps, sizeof(int));
    worker->bounds = allocator_take(allocator, rows, sizeof *worker->bounds);
    worker->wild_rows = allocator_take(allocator, rows, sizeof *worker->wild_rows);
    worker->sums.totals = allocator_cells(allocator, sums);
    worker->left_runs = allocator_runs(allocator, plan->left_pitch);
    worker->plane_runs = allocator_runs(allocator, plan->plane_pitch);

    worker->mapped_planes = allocator_cells(allocator, planes + ROW_SLACK); /* zeros follow quads */
    worker->mapped_left = allocator_cells(allocator, (int64_t)plan->tile_rows * plan->left_pitch);
    worker->row_sums = allocator_cells(allocator, plan->tile_rows);
    worker->sums.sizes = allocator_cells(allocator, sums);
    worker->sums.units = allocator_cells(allocator, sums);
    if (plan->intervals) {
        worker->shared_counts = allocator_cells(allocator, groups * plan->out_pitch);
        worker->sums.counts = allocator_cells(allocator, sums);
        worker->zero_cells = allocator_take(allocator, plan->left_pitch, sizeof(int));
    }
    if (plan->needs_errors)
        worker->sums.errors = allocator_cells(allocator, sums);
    if (plan->intervals && plan->conv->norms.largest)
        worker->transform_errors = allocator_cells(allocator, plan->out_pitch);
    if (view_present(&plan->conv->residual)) {
        worker->residuals = allocator_cells(allocator, (int64_t)plan->sink_rows * plan->out_pitch);
        worker->residual_runs = allocator_runs(allocator, plan->out_pitch);
    }
    double **const scaled[] = {&worker->scaled.totals, &worker->scaled.sizes,
                               &worker->scaled.counts, &worker->scaled.units,
                               &worker->scaled.errors};
    for (size_t i = 0; plan->conv->scales_sum && i < COUNT_OF(scaled); i++)
        *scaled[i] = allocator_cells(allocator, plan->out_pitch);
    if (plan->accepting)
        conv_accept_init(worker, allocator);
    if (plan->folds)
        worker->repeated = allocator_take(allocator, plan->out_pitch, sizeof(int));
    worker->resum_cells = allocator_cells(allocator, RESUM_CELLS);
    worker->resum_runs = allocator_runs(allocator, MOST_SPLIT_TERMS);
}

/* False if this phase has no such tile. */
static bool take_pixels(struct conv_worker *worker, int64_t number)
{
    const struct conv_plan *plan = worker->plan;
    struct conv_tile *tile = &worker->tile;
    struct sink *sink = &worker->sink;
    /* The phases of a region follow each other, since they write to the same cache lines. */
    const int64_t phases = window_phases(&plan->window);
    const struct sweeps whole = window_sweeps(&plan->window, number % phases);
    if (number / phases >= tiling_count_tiles(&plan->tiling, &whole))
        return false;
    tile->sweeps = tiling_tile(&plan->tiling, &whole, number / phases);
    tile->tiling = tiling_fit(&plan->tiling, &tile->sweeps);
    tile->columns = tile->tiling.columns;
    for (int i = 0; i < TARGET_COUNT; i++)
        if (sink->views[i])
            tiling_outputs(&tile->tiling, &tile->sweeps, sink->views[i], &sink->runs[i]);
    if (worker->residuals)
        tiling_outputs(&tile->tiling, &tile->sweeps, &plan->conv->residual, &worker->residual_runs);
    return true;
}

static void take_weights(struct conv_worker *worker, int64_t number)
{
    const struct conv_plan *plan = worker->plan;
    struct conv_tile *tile = &worker->tile;
    struct sink *sink = &worker->sink;
    const struct sweeps whole = window_sweeps(&plan->window, 0);
    const int64_t blocks = ceil_div(plan->channels_per_group, plan->block_channels);
    tile->sweeps = tiling_chunk(&plan->tiling, &whole, number / blocks);
    tile->first_channel = number % blocks * plan->block_channels;
    tile->columns = tile->channels =
        (int)min64(plan->block_channels, plan->channels_per_group - tile->first_channel);
    for (int i = 0; i < BOX_RANK; i++)
        tile->columns *= (int)tile->sweeps.of[i].taps;
    for (int i = 0; i < TARGET_COUNT; i++)
        if (sink->views[i])
            conv_filter_runs(plan, sink->views[i], tile->first_channel, tile->channels,
                             &tile->sweeps, &sink->runs[i]);
}

static void run(void *memory, int64_t task)
{
    struct conv_worker *worker = memory;
    const struct conv_plan *plan = worker->plan;
    const int64_t row_tiles = ceil_div(plan->rows, plan->tile_rows);
    const int64_t group_tiles = ceil_div(plan->groups, plan->tile_groups);
    const int64_t row = task % row_tiles * plan->tile_rows;
    const int64_t group = task / row_tiles % group_tiles * plan->tile_groups;
    worker->tile = (struct conv_tile){.first_group = plan->first_group + group,
                                      .first_row = plan->first_row + row,
                                      .groups = (int)min64(plan->tile_groups, plan->groups - group),
                                      .rows = (int)min64(plan->tile_rows, plan->rows - row)};
    const int64_t number = task / row_tiles / group_tiles;
    if (plan->by_filter)
        take_weights(worker, number);
    else if (!take_pixels(worker, number))
        return;
    conv_learn(worker, FACT_TOTALS);
    if (!conv_accept_tile(worker))
        conv_finish_tile(worker);
}

static struct team team_for(struct conv_plan *plan, struct tile_limits limits, int workers)
{
    shape_tiles(plan, limits);
    size_buffers(plan);
    return (struct team){plan, workers, count_tasks(plan), sizeof(struct conv_worker), init, run};
}

/* Halves the tiles until the workers can have nearly equal shares, and memory for them all. */
static struct team share_tiles(struct conv_plan *plan, int workers)
{
    /* Short sums spend much of their time being stored, which goes best in long rows. */
    const int64_t rows = min64(max64(2 * (int64_t)plan->terms, FEWEST_TILE_ROWS), TILE_ROWS);
    struct tile_limits limits = {
        TILE_ROWS, work_budget(plan->work, rows),
        work_budget(plan->work, plan->by_filter ? FILTER_BLOCK_COLUMNS : MOST_COLUMNS)};
    if (plan->keeps_planes)
        limits.columns = min64(limits.columns, KEPT_CELLS / plan->channels_per_group);
    for (;;) {
        const struct team team = team_for(plan, limits, workers);
        const bool even = team.tasks % workers == 0;
        const bool fits =
            workers * team_bytes_each(&team, &(struct conv_worker){0}) <= MOST_TEAM_BYTES;
        const int64_t enough = (int64_t)workers * (even ? EVEN_TASKS_PER_WORKER : TASKS_PER_WORKER);
        if (workers == 1 || (fits && team.tasks >= enough))
            return team;
        const int64_t columns = plan->by_filter ? 0 : min64(plan->tiling.columns, limits.columns);
        if (plan->tile_groups > 1)
            limits.groups = plan->tile_groups / 2;
        else if (columns > max64(2 * (int64_t)plan->tile_rows, 128))
            limits.columns = columns / 2;
        else if (plan->tile_rows > (even && fits ? 64 : 16))
            limits.rows = plan->tile_rows / 2;
        else
            return team;
    }
}

enum fast_status fast_conv(const struct work *work)
{
    struct conv_plan plan;
    describe(&plan, work);
    if ((plan.in_order && plan.by_filter) || plan.terms > MOST_TERMS)
        return FAST_DECLINED;

    const double outputs = (double)view_count(plan.output);
    const double elements = outputs + (double)(view_count(plan.image) + view_count(plan.left));
    const double seconds = outputs * plan.terms * SECONDS_PER_TERM + elements * SECONDS_PER_ELEMENT;
    const int workers = work_workers(work, plan.in_order ? IN_ORDER_SLOWNESS * seconds : seconds);
    const struct team team = share_tiles(&plan, workers);
    /* The backward loop goes through all the taps of one channel before the next. */
    const struct sweeps whole = window_sweeps(&plan.window, LARGEST_PHASE);
    if (plan.in_order && plan.window.backward && tiling_count_chunks(&plan.tiling, &whole) > 1)
        return FAST_DECLINED;
    if (!conv_count_wild_weights(&plan))
        return FAST_NO_MEMORY;
    struct conv finite = *plan.conv; /* for the elements that are left to the plain loop */
    finite.skips_idle_weights = true;
    if (conv_ignores_idle_weights(&plan))
        plan.conv = &finite;
    const enum fast_status status = team_run(&team, work);
    free(plan.wild_weights);
    return status;
}
