#include "fast/pool_tiles.h"

#include "core/integer.h"

enum { CHUNK_TAPS = 256, MOST_COLUMNS = 512, FEWEST_COLUMNS = 32, PLANE_CELLS = 8192 };
enum { LINE_PLANE_CELLS = 3200, TASK_CELLS = 16384 };
enum { SHORTEST_LINE = 6 }; /* with fewer outputs in a row, vectors go along the channels */
static const double SECONDS_PER_TAP = 0.3e-9, SECONDS_PER_ELEMENT = 2e-9;

const refops_axis *pool_axis(const struct pool *pool, int axis)
{
    return axis == AXIS_D ? &pool->d : axis == AXIS_H ? &pool->h : &pool->w;
}

bool pool_is_within_limits(const struct pool *pool)
{
    /* Every index that a tap could have, padding included, must be exact in a double, and every
     * position in an f32; and see the division in simd/finish.h. */
    double cells = 1, taps = 1;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const refops_axis *geometry = pool_axis(pool, axis);
        cells *=
            (double)(geometry->input + geometry->pad_begin + geometry->taps * geometry->dilation);
        taps *= (double)geometry->taps;
    }
    const struct view *pooled = view_present(&pool->dst) ? &pool->dst : &pool->dst_grad;
    const bool has_integers =
        pooled->type->is_integer || (pool->src.type && pool->src.type->is_integer);
    return cells < 0x1p51 && taps < (has_integers && pool_averages(pool) ? 0x1p19 : 0x1p24);
}

/* How far index=image moves for one pixel on the axis; and a position for one tap. */
static int64_t image_step(const struct pool *pool, int axis)
{
    return axis == AXIS_W ? 1 : axis == AXIS_H ? pool->w.input : pool->w.input * pool->h.input;
}

static int64_t position_step(const struct pool *pool, int axis)
{
    return axis == AXIS_W ? 1 : axis == AXIS_H ? pool->w.taps : pool->w.taps * pool->h.taps;
}

/* Most windows lie inside the image, and need no divisions to count their taps. */
static bool lies_inside(const refops_axis *axis, int64_t output)
{
    const int64_t first = output * axis->stride - axis->pad_begin;
    return first >= 0 && first + (axis->taps - 1) * axis->dilation < axis->input;
}

double pool_pixels_term(const struct pool_plan *plan, int axis, int64_t coordinate)
{
    const refops_axis *geometry = pool_axis(plan->pool, axis);
    return (double)(lies_inside(geometry, coordinate) ? geometry->taps
                                                      : axis_taps_in_image(geometry, coordinate));
}

double pool_divisor_term(const struct pool_plan *plan, int axis, int64_t coordinate)
{
    const refops_axis *geometry = pool_axis(plan->pool, axis);
    if (plan->pool->params.divisor)
        return axis == AXIS_W ? plan->pool->params.divisor : 1;
    if (plan->pool->params.mode == REFOPS_POOL_AVG_EXCLUDE_PAD || lies_inside(geometry, coordinate))
        return pool_pixels_term(plan, axis, coordinate);
    return (double)axis_taps_in_padded_image(geometry, coordinate);
}

double pool_first_index_term(const struct pool_plan *plan, int axis, int64_t coordinate)
{
    if (!plan->labels_in_image)
        return 0;
    return (double)axis_input(pool_axis(plan->pool, axis), coordinate, 0) *
           (double)image_step(plan->pool, axis);
}

void pool_fill_table(struct pool_worker *worker, int table, axis_term *term, bool multiply)
{
    const struct tiling *tiling = &worker->tiling;
    const double neutral = multiply ? 1 : 0;
    double *cells = worker->tables[table];
    cells[0] = neutral;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const struct sweep *sweep = &worker->tile.of[i];
        const int pitch = tiling->pitch[i];
        for (int o = tiling->extent[i] - 1; o >= 0; o--) {
            const double x =
                o < sweep->outputs && sweep->axis >= AXIS_D
                    ? term(worker->plan, sweep->axis, sweep->first_output + o * sweep->output_step)
                    : neutral;
            for (int inner = 0; inner < pitch; inner++)
                cells[o * pitch + inner] = multiply ? x * cells[inner] : x + cells[inner];
        }
    }
    cells_fill(cells + tiling->copy_cells, ROW_SLACK - 1, neutral);
}

static void label_taps(struct pool_worker *worker, const struct sweeps *chunk)
{
    const struct pool_plan *plan = worker->plan;
    double *labels = worker->labels;
    int64_t taps = 1;
    labels[0] = 0;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const struct sweep *sweep = &chunk->of[i];
        if (sweep->axis < AXIS_D)
            continue;
        const double step = plan->labels_in_image ? (double)sweep->dilation *
                                                        (double)image_step(plan->pool, sweep->axis)
                                                  : (double)position_step(plan->pool, sweep->axis);
        for (int64_t tap = sweep->taps - 1; tap >= 0; tap--)
            for (int64_t inner = 0; inner < taps; inner++)
                labels[tap * taps + inner] =
                    (double)(sweep->first_tap + tap * sweep->tap_step) * step + labels[inner];
        taps *= sweep->taps;
    }
}

static int line_pitch(const struct pool_plan *plan)
{
    return plan->takes_lines ? (int)ceil_div(plan->tiling.chunk_taps, ROW_SLACK) * ROW_SLACK : 0;
}

void pool_load_plane(struct pool_worker *worker, int input, const struct view *view, int plane,
                     double absent)
{
    const struct pool_plan *plan = worker->plan;
    if (plan->takes_lines) {
        const struct sweep *channels = &worker->tile.of[BOX_RANK - 1];
        plan->kernels->load_rows(&(struct rows){view, &worker->input_runs[input], AXIS_C,
                                                channels->first_output, (int)channels->outputs,
                                                line_pitch(plan)},
                                 worker->planes[plane], absent);
        return;
    }
    plan->kernels->load_rows(&(struct rows){view, &worker->input_runs[input], plan->row_axis,
                                            worker->row, 1, row_pitch(worker->tiling.plane_cells)},
                             worker->planes[plane], absent);
}

void pool_load_row(struct pool_worker *worker, const struct view *view, double *row)
{
    const struct pool_plan *plan = worker->plan;
    if (worker->spare_runs.count == 0)
        tiling_outputs(&worker->tiling, &worker->tile, view, &worker->spare_runs);
    plan->kernels->load_rows(
        &(struct rows){view, &worker->spare_runs, plan->row_axis, worker->row, 1, plan->out_pitch},
        row, 0);
}

struct sum_rows pool_sum_rows(const struct pool_worker *worker, int first, bool errors)
{
    double *const *rows = &worker->rows[first];
    const bool intervals = worker->plan->work->targets.lo != NULL;
    return (struct sum_rows){rows[0], rows[1], intervals ? rows[2] : NULL, rows[3],
                             intervals && errors ? rows[4] : NULL};
}

static void init(void *memory, const void *given, struct allocator *allocator)
{
    struct pool_worker *worker = memory;
    const struct pool_plan *plan = worker->plan = given;
    sink_init(&worker->sink, plan->work, 1, plan->out_pitch, allocator);
    for (int i = 0; i < POOL_ROWS; i++)
        worker->rows[i] = allocator_cells(allocator, plan->out_pitch);
    for (int i = 0; i < POOL_PLANES; i++)
        worker->planes[i] = allocator_cells(allocator, plan->plane_pitch);
    for (int i = 0; i < POOL_TABLES; i++)
        worker->tables[i] = allocator_cells(allocator, row_pitch(plan->tiling.copy_cells));
    worker->tap_cells = allocator_take(allocator, plan->tiling.chunk_taps, sizeof(int));
    worker->labels = allocator_cells(allocator, plan->tiling.chunk_taps);
    worker->spare_runs = allocator_runs(allocator, plan->out_pitch);
    for (size_t i = 0; i < COUNT_OF(plan->inputs) && plan->inputs[i]; i++)
        worker->input_runs[i] = allocator_runs(allocator, plan->plane_pitch);
}

/* The runs of one channel's taps, in the worker's image. Returns how many taps. */
static int aim_at_lines(struct pool_worker *worker, const struct sweeps *chunk)
{
    struct slice box[BOX_RANK] = {{AXIS_N, worker->row, 1, 1, 0}};
    int taps = 1;
    for (int i = 2; i >= 0; i--) {
        const struct sweep *sweep = &chunk->of[i];
        box[1 + i] =
            (struct slice){sweep->axis, sweep->origin, sweep->dilation, (int)sweep->taps, taps};
        taps *= (int)sweep->taps;
    }
    worker->input_runs[0].count = 0;
    runs_add_box(&worker->input_runs[0], worker->plan->inputs[0], box, 0);
    return taps;
}

/* Returns how many taps the chunk has. */
static int aim_at_chunk(struct pool_worker *worker, int64_t number)
{
    const struct pool_plan *plan = worker->plan;
    const struct sweeps chunk = tiling_chunk(&worker->tiling, &worker->tile, number);
    if (plan->takes_lines)
        return aim_at_lines(worker, &chunk);
    label_taps(worker, &chunk);
    int taps = 0;
    for (size_t i = 0; i < COUNT_OF(plan->inputs) && plan->inputs[i]; i++)
        taps = tiling_inputs(&worker->tiling, &chunk, plan->inputs[i], &worker->input_runs[i],
                             worker->tap_cells);
    return taps;
}

static void settle_row(struct pool_worker *worker, const struct result_row *row)
{
    const struct pool_plan *plan = worker->plan;
    for (int column = -1; (column = plan->kernels->find_doubt(row, column + 1)) < row->count;) {
        const double decider = plan->pass->decider ? plan->pass->decider(worker, column) : 0;
        struct memo *memo = memo_for(&worker->memos, decider);
        int64_t at[REFOPS_MAX_RANK] = {0};
        at[plan->row_axis] = worker->row;
        if (!memo->known) {
            if (!tiling_locate(&worker->tiling, &worker->tile, column, at))
                continue;
            *memo = (struct memo){true, plan->pass->settle(worker, at)};
            counters_add(&worker->sink.record.counters, (struct counters){0, 1, 1});
            worker->sink.record.steps += plan->backward ? problem_element_terms(plan->work->problem)
                                                        : pool_window_taps(plan->pool);
        }
        sink_put(&worker->sink, row, column, at, memo->result);
    }
}

/* False if this phase has no such tile. */
static bool take_tile(struct pool_worker *worker, int64_t number)
{
    const struct pool_plan *plan = worker->plan;
    struct sink *sink = &worker->sink;
    const int64_t phases = window_phases(&plan->window);
    const struct sweeps whole = window_sweeps(&plan->window, number % phases);
    if (number / phases >= tiling_count_tiles(&plan->tiling, &whole))
        return false;
    worker->tile = tiling_tile(&plan->tiling, &whole, number / phases);
    for (int i = 0; i < BOX_RANK && plan->backward; i++) {
        struct sweep *sweep = &worker->tile.of[i];
        *sweep = sweep_useful_taps(*sweep, plan->inputs[0]->dims.size[sweep->axis]);
    }
    worker->tiling = tiling_fit(&plan->tiling, &worker->tile);
    worker->spare_runs.count = 0;
    worker->input_runs[0].count = worker->input_runs[1].count = 0;
    for (int i = 0; i < TARGET_COUNT; i++)
        if (sink->views[i])
            tiling_outputs(&worker->tiling, &worker->tile, sink->views[i], &sink->runs[i]);
    if (plan->pass->begin)
        plan->pass->begin(worker);
    return true;
}

static void run(void *memory, int64_t task)
{
    struct pool_worker *worker = memory;
    const struct pool_plan *plan = worker->plan;
    if (!take_tile(worker, task % plan->tiles))
        return;
    const int64_t first = plan->first_row + task / plan->tiles * plan->task_rows;
    const int64_t end = min64(first + plan->task_rows, plan->first_row + plan->rows);
    const int64_t chunks = tiling_count_chunks(&worker->tiling, &worker->tile);
    const struct result_row results = sink_row(&worker->sink, 0, worker->tiling.columns);
    struct taps taps = {.plane = worker->planes[0],
                        .cells = worker->tap_cells,
                        .labels = worker->labels,
                        .columns = results.count,
                        .line_pitch = line_pitch(plan)};
    for (worker->row = first; worker->row < end; worker->row++) {
        worker->doubts_row = false;
        /* A phase that no tap reaches still has its empty sums. */
        for (int64_t chunk = 0; chunk < max64(chunks, 1); chunk++) {
            worker->runs_are_new =
                chunks > 1 || (chunks == 1 && (worker->row == first || plan->takes_lines));
            if (worker->runs_are_new)
                taps.count = aim_at_chunk(worker, chunk);
            taps.continues = chunk > 0;
            plan->pass->add(worker, taps);
            worker->sink.record.steps += (int64_t)taps.count * taps.columns;
        }
        plan->pass->finish(worker, &results);
        settle_row(worker, &results);
        sink_flush(&worker->sink, plan->row_axis, worker->row, 1);
    }
}

static bool interleaves_channels(const struct view *view)
{
    return axis_distance(view, AXIS_C) < axis_distance(view, AXIS_W);
}

static bool goes_along_channels(const struct pool_plan *plan)
{
    const struct view *input = plan->inputs[0];
    const refops_axis *w = &plan->pool->w;
    const int64_t line = plan->backward ? ceil_div(w->input, w->stride) : w->output;
    const int64_t channels = plan->work->slab.channels;
    if (input->stride[AXIS_C] == 0) /* one channel, or blocks of them */
        return false;
    return (interleaves_channels(input) || line < SHORTEST_LINE) &&
           channels >= min64(line, SHORTEST_LINE);
}

enum fast_status pool_run(struct pool_plan *plan)
{
    const struct work *work = plan->work;
    const struct slab slab = work->slab;
    const struct pool *pool = plan->pool = &work->problem->pool;
    plan->kernels = work->route->kernels;
    /* One window to a channel, as in global pooling, is best read a channel at a time. */
    plan->takes_lines &= pool->d.output * pool->h.output * pool->w.output == 1 &&
                         !interleaves_channels(plan->inputs[0]);
    const bool along_channels = plan->takes_lines || goes_along_channels(plan);
    plan->window = (struct window){
        .axes = {&pool->d, &pool->h, &pool->w},
        .backward = plan->backward,
        .other = along_channels ? sweep_without_taps(AXIS_C, slab.first_channel, slab.channels)
                                : sweep_without_taps(AXIS_N, slab.first_image, slab.images),
        .other_is_innermost = along_channels};
    plan->row_axis = along_channels ? AXIS_N : AXIS_C;
    plan->first_row = along_channels ? slab.first_image : slab.first_channel;
    plan->rows = along_channels ? slab.images : slab.channels;

    const struct sweeps whole = window_sweeps(&plan->window, LARGEST_PHASE);
    const int64_t taps = min64(pool_window_taps(pool), CHUNK_TAPS);
    const int64_t columns =
        min64(max64((plan->takes_lines ? LINE_PLANE_CELLS : PLANE_CELLS) / taps, FEWEST_COLUMNS),
              MOST_COLUMNS);
    plan->tiling = tiling_choose(&whole, (int)work_budget(work, columns),
                                 (int)work_budget(work, CHUNK_TAPS), 4 + (double)taps / 2);
    plan->plane_pitch = row_pitch(plan->takes_lines ? plan->tiling.columns * line_pitch(plan)
                                                    : plan->tiling.plane_cells);
    plan->out_pitch = row_pitch(plan->tiling.columns);
    plan->tiles = tiling_count_tiles(&plan->tiling, &whole) * window_phases(&plan->window);
    plan->task_rows = even_piece(plan->rows, work_budget(work, TASK_CELLS) / plan->tiling.columns);

    const double cells = (double)plan->tiles * (double)plan->rows * plan->tiling.columns;
    const int64_t terms = plan->backward ? pool_windows_on_pixel(pool) : pool_window_taps(pool);
    const double seconds = cells * (SECONDS_PER_ELEMENT + SECONDS_PER_TAP * (double)terms);
    const struct team team = {plan,
                              work_workers(work, seconds),
                              plan->tiles * ceil_div(plan->rows, plan->task_rows),
                              sizeof(struct pool_worker),
                              init,
                              run};
    return team_run(&team, work);
}
