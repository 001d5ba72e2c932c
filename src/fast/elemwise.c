/* Elementwise functions, a row of the output at a time. */
#include "fast/operators.h"

#include "core/integer.h"
#include "fast/quantised.h"
#include "fast/sink.h"
#include "fast/tiling.h"

#include <math.h>

enum { ROW_CELLS = 512, ROWS_PER_TASK = 16 };
enum { INPUT_COUNT = 2, TENSOR_COUNT = INPUT_COUNT + TARGET_COUNT };
static const double SECONDS_PER_ELEMENT = 1.5e-9;

struct elemwise_plan {
    const struct work *work;
    const struct elemwise *elemwise;
    const struct view *views[TENSOR_COUNT]; /* a, b and the targets; NULL if absent */
    /* The output's axes, merged where every tensor's strides allow. */
    struct shape dims;
    int64_t strides[TENSOR_COUNT][REFOPS_MAX_RANK];
    int64_t count;
    int row_cells;
};

struct elemwise_worker {
    struct sink sink;
    const struct elemwise_plan *plan;
    struct runs input_runs[INPUT_COUNT];
    struct result_row second;
    struct memos memos; /* of a function of one input */
};

/* The last axes line up, and one that is missing or has size 1 has stride 0. */
static int64_t broadcast_stride(const struct view *view, int rank, int axis)
{
    const int own_axis = view ? axis - (rank - view->dims.rank) : -1;
    return own_axis >= 0 ? view->stride[own_axis] : 0;
}

static void merge_axes(struct elemwise_plan *plan)
{
    const struct shape *dims = &plan->elemwise->dst.dims;
    plan->dims = (struct shape){.rank = 1, .size = {1}};
    for (int axis = 0; axis < dims->rank; axis++) {
        const int64_t size = dims->size[axis];
        if (size == 1)
            continue;
        int last = plan->dims.rank - 1;
        bool merges = true;
        for (int i = 0; i < TENSOR_COUNT && plan->dims.size[last] > 1; i++)
            merges &=
                plan->strides[i][last] == broadcast_stride(plan->views[i], dims->rank, axis) * size;
        if (!merges) {
            last = plan->dims.rank++;
            plan->dims.size[last] = 1;
        }
        plan->dims.size[last] *= size;
        for (int i = 0; i < TENSOR_COUNT; i++)
            plan->strides[i][last] = broadcast_stride(plan->views[i], dims->rank, axis);
    }
}

static void init(void *memory, const void *given, struct allocator *allocator)
{
    struct elemwise_worker *worker = memory;
    const struct elemwise_plan *plan = worker->plan = given;
    const int pitch = row_pitch(plan->row_cells);
    sink_init(&worker->sink, plan->work, 1, pitch, allocator);
    for (int i = 0; i < INPUT_COUNT; i++)
        worker->input_runs[i] = allocator_runs(allocator, pitch);
    worker->second.value = allocator_cells(allocator, pitch);
    if (plan->work->targets.lo) {
        worker->second.lo = allocator_cells(allocator, pitch);
        worker->second.hi = allocator_cells(allocator, pitch);
    }
}

static void find_runs(struct elemwise_worker *worker, int64_t first, int count)
{
    const struct elemwise_plan *plan = worker->plan;
    const int last = plan->dims.rank - 1;
    struct runs *runs[TENSOR_COUNT];
    for (int i = 0; i < TENSOR_COUNT; i++) {
        runs[i] = i < INPUT_COUNT ? &worker->input_runs[i] : &worker->sink.runs[i - INPUT_COUNT];
        runs[i]->count = 0;
    }
    int64_t at[REFOPS_MAX_RANK];
    shape_unravel(&plan->dims, first, at);
    for (int cell = 0; cell < count;) {
        const int line = (int)min64(count - cell, plan->dims.size[last] - at[last]);
        for (int i = 0; i < TENSOR_COUNT; i++) {
            int64_t offset = 0;
            for (int axis = 0; axis <= last; axis++)
                offset += at[axis] * plan->strides[i][axis];
            if (plan->views[i])
                runs_add(runs[i], (struct run){offset, plan->strides[i][last], cell, line});
        }
        cell += line;
        at[last] += line - 1;
        shape_next(&plan->dims, at);
    }
}

static void load_input(struct elemwise_worker *worker, int input, double *cells)
{
    worker->sink.kernels->load_rows(&(struct rows){worker->plan->views[input],
                                                   &worker->input_runs[input], 0, 0, 1,
                                                   worker->sink.pitch},
                                    cells, 0);
}

static void read_input(struct elemwise_worker *worker, int input, const struct result_row *row)
{
    const struct elemwise_plan *plan = worker->plan;
    const struct reading reading = reading_of(&plan->elemwise->numerics, plan->views[input]);
    load_input(worker, input, row->value);
    worker->sink.kernels->read(&reading, row);
}

static void compute_row(struct elemwise_worker *worker, const struct result_row *row)
{
    const struct kernels *kernels = worker->sink.kernels;
    const struct elemwise *elemwise = worker->plan->elemwise;
    const refops_fn fn = elemwise->params.fn;
    const struct narrowing how = {&elemwise->numerics, elemwise->dst.type, worker->sink.carry};
    read_input(worker, 0, row);
    if (!fn_is_binary(fn)) {
        stage_activate(kernels, elemwise_act(elemwise), &how, row);
        if (!fn_is_inexact(fn))
            kernels->narrow(&how, row);
        stage_clamp(kernels, &elemwise->params.clamp, row);
        return;
    }
    const refops_fn act = fn_activation(fn);
    worker->second.count = row->count;
    read_input(worker, 1, &worker->second);
    if (fn == REFOPS_PRELU || fn == REFOPS_DIV) { /* whose ends are not those of the corners */
        kernels->combine_after(fn, &how, row, &worker->second);
        return;
    }
    kernels->combine(act == REFOPS_IDENTITY ? fn : FUNCTIONS[fn].first, &how, row, &worker->second);
    kernels->narrow(&(struct narrowing){how.numerics, how.type, how.carry || fn_is_inexact(act)},
                    row);
    stage_activate(kernels, elemwise_act(elemwise), &how, row);
}

static void compute_quantised_row(struct elemwise_worker *worker, const struct result_row *row)
{
    load_input(worker, 0, row->value);
    worker->second.count = row->count;
    if (worker->plan->views[1])
        load_input(worker, 1, worker->second.value);
    quantised_row(worker->sink.kernels, worker->plan->elemwise, row, &worker->second);
}

static void settle_row(struct elemwise_worker *worker, const struct result_row *row, int64_t first)
{
    struct sink *sink = &worker->sink;
    const struct elemwise *elemwise = worker->plan->elemwise;
    int column = sink->kernels->find_doubt(row, 0);
    double *inputs = fn_is_binary(elemwise->params.fn) ? NULL : worker->second.value;
    if (inputs && column < row->count)
        load_input(worker, 0, inputs);
    for (; column < row->count; column = sink->kernels->find_doubt(row, column + 1)) {
        struct memo *memo = memo_for(&worker->memos, inputs ? inputs[column] : 0);
        int64_t at[REFOPS_MAX_RANK] = {0};
        if (!memo->known) {
            shape_unravel(&elemwise->dst.dims, first + column, at);
            *memo = (struct memo){true, elemwise_element(elemwise, at, NULL)};
            counters_add(&sink->record.counters, (struct counters){0, 1, 1});
        }
        sink_put(sink, row, column, at, memo->result);
    }
}

static void run(void *memory, int64_t task)
{
    struct elemwise_worker *worker = memory;
    const struct elemwise_plan *plan = worker->plan;
    struct sink *sink = &worker->sink;
    const int64_t task_cells = (int64_t)plan->row_cells * ROWS_PER_TASK;
    const int64_t end = min64((task + 1) * task_cells, plan->count);
    for (int64_t first = task * task_cells; first < end; first += plan->row_cells) {
        const struct result_row row = sink_row(sink, 0, (int)min64(plan->row_cells, end - first));
        find_runs(worker, first, row.count);
        if (elemwise_is_quantised(plan->elemwise))
            compute_quantised_row(worker, &row);
        else
            compute_row(worker, &row);
        settle_row(worker, &row, first); /* before it is stored, since the output may be an input */
        sink_flush(sink, 0, 0, 1);
    }
}

enum fast_status fast_elemwise(const struct work *work)
{
    const struct elemwise *elemwise = &work->problem->elemwise;
    struct elemwise_plan plan = {.work = work,
                                 .elemwise = elemwise,
                                 .views = {&elemwise->a, problem_view(work->problem, ROLE_B),
                                           sink_view(work, 0), sink_view(work, 1),
                                           sink_view(work, 2)},
                                 .count = view_count(&elemwise->dst)};
    plan.row_cells = (int)min64(work_budget(work, ROW_CELLS), plan.count);
    merge_axes(&plan);
    const struct team team = {&plan,
                              work_workers(work, (double)plan.count * SECONDS_PER_ELEMENT),
                              ceil_div(plan.count, (int64_t)plan.row_cells * ROWS_PER_TASK),
                              sizeof(struct elemwise_worker),
                              init,
                              run};
    return team_run(&team, work);
}
