/* The elementwise stages of a chain, a few channels of one tile of pixels at a time. */
#include "fast/operators.h"
#include "fast/quantised.h"
#include "fast/sink.h"
#include "fast/slabs.h"
#include "fast/tiling.h"

#include "core/integer.h"

#include <math.h>

enum { TILE_PIXELS = 1024, TILE_CELLS = 512, CHANNELS_PER_TASK = 32 };
static const double SECONDS_PER_STAGE = 2e-9;

bool stages_need_carried(const struct stage *stages, int count, bool carry)
{
    static const int64_t FIRST[REFOPS_MAX_RANK];
    for (const struct stage *stage = stages; stage < stages + count; stage++)
        carry |= stage->op == REFOPS_ELEMWISE ? stage->elemwise.params.fn != REFOPS_RELU &&
                                                    stage->elemwise.params.fn != REFOPS_IDENTITY
                                              : !stage_pooling(stage, FIRST).extreme;
    return carry;
}

struct functions_plan {
    const struct work *work;
    const struct stage *stages;
    int count;
    const struct targets *earlier;
    const struct view *inputs[TARGET_COUNT];
    struct view bs[REFOPS_MAX_STAGES]; /* spread over the image */
    bool takes_numbers[REFOPS_MAX_STAGES];
    bool carries[REFOPS_MAX_STAGES + 1]; /* into each stage, and out of the last */
    struct shape tile, tasks;            /* d, h, w; and n, d, h, w, c */
    int pitch, rows;
};

struct functions_worker {
    struct sink sink;
    const struct functions_plan *plan;
    struct runs input_runs, b_runs[REFOPS_MAX_STAGES];
    struct result_row b;
    int64_t corner[REFOPS_MAX_RANK];
    struct shape size; /* of this tile */
};

static void init(void *memory, const void *given, struct allocator *allocator)
{
    struct functions_worker *worker = memory;
    const struct functions_plan *plan = worker->plan = given;
    const int64_t cells = (int64_t)plan->rows * plan->pitch + ROW_SLACK;
    sink_init(&worker->sink, plan->work, plan->rows + 1, plan->pitch, allocator);
    worker->input_runs = allocator_runs(allocator, plan->pitch);
    for (int i = 0; i < plan->count; i++)
        worker->b_runs[i] = allocator_runs(allocator, plan->pitch);
    worker->b.value = allocator_cells(allocator, cells);
    worker->b.lo = plan->earlier->lo ? allocator_cells(allocator, cells) : NULL;
    worker->b.hi = plan->earlier->lo ? allocator_cells(allocator, cells) : NULL;
}

static void find_runs(const struct functions_worker *worker, const struct view *view,
                      struct runs *runs)
{
    const int64_t *corner = worker->corner;
    const int d = (int)worker->size.size[0], h = (int)worker->size.size[1];
    const int w = (int)worker->size.size[2];
    const struct slice box[BOX_RANK] = {{AXIS_N, corner[AXIS_N], 1, 1, d * h * w},
                                        {AXIS_D, corner[AXIS_D], 1, d, h * w},
                                        {AXIS_H, corner[AXIS_H], 1, h, w},
                                        {AXIS_W, corner[AXIS_W], 1, w, 1}};
    runs->count = 0;
    if (view && view_present(view))
        runs_add_box(runs, view, box, 0);
}

/* The cells between rows hold 1, which no stage leaves in doubt for long. */
static void load(const struct functions_worker *worker, const struct view *view,
                 const struct runs *runs, int first, int rows, double *cells)
{
    worker->sink.kernels->load_rows(&(struct rows){view, runs, AXIS_C,
                                                   worker->corner[AXIS_C] + first, rows,
                                                   worker->plan->pitch},
                                    cells, 1);
}

/* The second argument of elemwise_after. */
static void read_b(struct functions_worker *worker, int index, int first, int rows)
{
    const struct kernels *kernels = worker->sink.kernels;
    const struct elemwise *elemwise = &worker->plan->stages[index].elemwise;
    const struct reading reading = reading_of(&elemwise->numerics, &elemwise->b);
    load(worker, &worker->plan->bs[index], &worker->b_runs[index], first, rows, worker->b.value);
    kernels->read(&reading, &worker->b);
    if (worker->b.lo && elemwise_holds_constants(elemwise))
        kernels->hold(&(struct narrowing){&elemwise->numerics, elemwise->dst.type, false},
                      &worker->b);
}

static void clamp_cells(const struct kernels *kernels, refops_clamp clamp, double *cells, int count)
{
    stage_clamp(kernels, &clamp, &(struct result_row){cells, NULL, NULL, count});
}

/* clamp_after */
static void clamp_row(const struct kernels *kernels, const struct elemwise *elemwise,
                      const struct result_row *row)
{
    clamp_cells(kernels, elemwise_clamp(elemwise), row->value, row->count);
    if (row->lo) {
        clamp_cells(kernels, elemwise_held_clamp(elemwise, false), row->lo, row->count);
        clamp_cells(kernels, elemwise_held_clamp(elemwise, true), row->hi, row->count);
    }
}

/* integer_after, where the result so far is one value and the stage has scales. */
static void apply_to_integers(struct functions_worker *worker, int index, int rows,
                              const struct result_row *row)
{
    const struct elemwise *elemwise = &worker->plan->stages[index].elemwise;
    if (!elemwise_is_quantised(elemwise)) {
        results_doubt(row);
        return;
    }
    for (int cell = 0; row->lo && cell < row->count; cell++)
        if (row->lo[cell] != row->hi[cell])
            row->value[cell] = NAN;
    worker->b.count = row->count;
    if (view_present(&elemwise->b))
        load(worker, &worker->plan->bs[index], &worker->b_runs[index], 0, rows, worker->b.value);
    quantised_row(worker->sink.kernels, elemwise, row, &worker->b);
}

/* elemwise_after, on so many rows from `first`. */
static void apply_to_rows(struct functions_worker *worker, int index, int first, int rows)
{
    const struct result_row cells = sink_row(&worker->sink, first, rows * worker->plan->pitch);
    const struct result_row *row = &cells;
    const struct kernels *kernels = worker->sink.kernels;
    const struct elemwise *elemwise = &worker->plan->stages[index].elemwise;
    const refops_fn fn = elemwise->params.fn;
    const struct narrowing how = {&elemwise->numerics, elemwise->dst.type,
                                  worker->plan->carries[index + 1]};
    const struct narrowing early = {how.numerics, how.type, how.carry || fn_is_inexact(fn)};
    if (fn_is_binary(fn)) {
        worker->b.count = row->count;
        read_b(worker, index, first, rows);
        kernels->combine_after(FUNCTIONS[fn].then ? FUNCTIONS[fn].first : fn, &early, row,
                               &worker->b);
    } else {
        kernels->admit(row);
    }
    if (fn == REFOPS_CLAMP) {
        clamp_row(kernels, elemwise, row);
        kernels->narrow(&how, row);
    } else {
        stage_activate(kernels, elemwise_act(elemwise), &how, row);
    }
}

/* Whether the stage is for combine_number: a scale or a shift, the same at every pixel. */
static bool takes_numbers(const struct stage *stage, const struct view *b)
{
    const struct elemwise *elemwise = &stage->elemwise;
    const refops_fn fn = elemwise->params.fn;
    bool takes = (fn == REFOPS_ADD || fn == REFOPS_SUB || fn == REFOPS_MUL) &&
                 !elemwise_holds_constants(elemwise) && !elemwise->numerics.operands &&
                 !elemwise->numerics.ftz;
    for (int axis = 0; axis < b->layout.rank; axis++)
        takes &= layout_logical_axis(b->layout.letter[axis]) < AXIS_D || !b->stored_stride[axis];
    return takes;
}

static void apply_stage(struct functions_worker *worker, int index, int rows)
{
    const struct functions_plan *plan = worker->plan;
    if (!plan->takes_numbers[index]) {
        apply_to_rows(worker, index, 0, rows);
        return;
    }
    const struct elemwise *elemwise = &plan->stages[index].elemwise;
    const struct narrowing how = {&elemwise->numerics, elemwise->dst.type,
                                  plan->carries[index + 1]};
    for (int i = 0; i < rows; i++) {
        const int64_t at[LOGICAL_RANK] = {worker->corner[AXIS_N], worker->corner[AXIS_C] + i};
        const struct result_row row = sink_row(&worker->sink, i, plan->pitch);
        if (!worker->sink.kernels->combine_number(elemwise->params.fn,
                                                  view_get(&plan->bs[index], at), &how, &row))
            apply_to_rows(worker, index, i, 1);
    }
}

static void settle(struct functions_worker *worker, const struct result_row *row, int cell)
{
    const struct functions_plan *plan = worker->plan;
    if (cell % plan->pitch >= shape_count(&worker->size))
        return;
    int64_t pixel[REFOPS_MAX_RANK],
        at[REFOPS_MAX_RANK] = {worker->corner[AXIS_N], worker->corner[AXIS_C] + cell / plan->pitch};
    shape_unravel(&worker->size, cell % plan->pitch, pixel);
    for (int i = 0; i < 3; i++)
        at[AXIS_D + i] = worker->corner[AXIS_D + i] + pixel[i];
    struct result result = slab_read(plan->earlier, plan->carries[0], at);
    for (int i = 0; i < plan->count; i++)
        result = stage_function(&plan->stages[i], at, result, NULL);
    sink_put(&worker->sink, row, cell, at, result);
    counters_add(&worker->sink.record.counters, (struct counters){0, 1, 1});
}

static void run_rows(struct functions_worker *worker, int rows)
{
    const struct functions_plan *plan = worker->plan;
    struct sink *sink = &worker->sink;
    const struct result_row row = sink_row(sink, 0, rows * plan->pitch);
    for (int i = 0; i < TARGET_COUNT && plan->inputs[i]; i++)
        load(worker, plan->inputs[i], &worker->input_runs, 0, rows, sink->cells[i]);
    for (int i = 0; i < plan->count; i++)
        if (plan->stages[i].elemwise.dst.type->is_integer)
            apply_to_integers(worker, i, rows, &row);
        else
            apply_stage(worker, i, rows);
    /* Before the rows are stored, since that may be in place. */
    for (int cell = sink->kernels->find_doubt(&row, 0); cell < row.count;
         cell = sink->kernels->find_doubt(&row, cell + 1))
        settle(worker, &row, cell);
    sink_flush(sink, AXIS_C, worker->corner[AXIS_C], rows);
}

static void run(void *memory, int64_t task)
{
    struct functions_worker *worker = memory;
    const struct functions_plan *plan = worker->plan;
    const struct slab *slab = &plan->work->slab;
    int64_t place[REFOPS_MAX_RANK], *corner = worker->corner;
    shape_unravel(&plan->tasks, task, place);
    corner[AXIS_N] = slab->first_image + place[0];
    worker->size.rank = 3;
    for (int i = 0; i < 3; i++) {
        corner[AXIS_D + i] = place[1 + i] * plan->tile.size[i];
        worker->size.size[i] =
            min64(plan->tile.size[i], plan->stages->input.size[AXIS_D + i] - corner[AXIS_D + i]);
    }
    find_runs(worker, plan->inputs[0], &worker->input_runs);
    for (int i = 0; i < TARGET_COUNT; i++)
        find_runs(worker, worker->sink.views[i], &worker->sink.runs[i]);
    for (int i = 0; i < plan->count; i++)
        find_runs(worker, &plan->bs[i], &worker->b_runs[i]);

    const int64_t first = slab->first_channel + place[4] * CHANNELS_PER_TASK;
    const int64_t end = min64(first + CHANNELS_PER_TASK, slab->first_channel + slab->channels);
    for (corner[AXIS_C] = first; corner[AXIS_C] < end; corner[AXIS_C] += plan->rows)
        run_rows(worker, (int)min64(plan->rows, end - corner[AXIS_C]));
}

enum fast_status fast_functions(const struct work *work, const struct stage *stages, int count,
                                const struct targets *earlier)
{
    struct functions_plan plan = {.work = work,
                                  .stages = stages,
                                  .count = count,
                                  .earlier = earlier,
                                  .inputs = {earlier->value, earlier->lo, earlier->hi},
                                  .tile.rank = 3,
                                  .tasks = {5, {work->slab.images}}};
    for (int i = 0; i <= count; i++)
        plan.carries[i] = stages_need_carried(stages + i, count - i, work->carry);
    for (int i = 0; i < count; i++)
        if (stage_b(&stages[i])) {
            plan.bs[i] = view_broadcast(stage_b(&stages[i]), &stages[i].spread_b);
            plan.takes_numbers[i] = takes_numbers(&stages[i], &plan.bs[i]);
        }

    int64_t room = work_budget(work, TILE_PIXELS), pixels = 1;
    for (int i = 2; i >= 0; i--) {
        const int64_t size = stages->input.size[AXIS_D + i];
        plan.tile.size[i] = even_piece(size, room);
        plan.tasks.size[1 + i] = ceil_div(size, plan.tile.size[i]);
        room /= plan.tile.size[i];
        pixels *= size;
    }
    plan.tasks.size[4] = ceil_div(work->slab.channels, CHANNELS_PER_TASK);
    plan.pitch = row_pitch((int)shape_count(&plan.tile));
    plan.rows = (int)min64(ceil_div(TILE_CELLS, plan.pitch), CHANNELS_PER_TASK);
    const double elements = (double)(work->slab.images * work->slab.channels * pixels);
    const struct team team = {&plan,
                              work_workers(work, elements * count * SECONDS_PER_STAGE),
                              shape_count(&plan.tasks),
                              sizeof(struct functions_worker),
                              init,
                              run};
    return team_run(&team, work);
}
