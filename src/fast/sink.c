#include "fast/sink.h"

#include "fast/tiling.h"

#include <math.h>

enum { VIEW_DENSE, VIEW_GOT };

const struct view *sink_view(const struct work *work, int target)
{
    const struct targets *targets = &work->targets;
    const struct view *const stored[] = {targets->value, targets->lo, targets->hi};
    if (!work_judges(work) || target == VIEW_DENSE)
        return stored[target];
    return target == VIEW_GOT ? &work->judging->got : NULL;
}

void sink_init(struct sink *sink, const struct work *work, int rows, int pitch,
               struct allocator *allocator)
{
    const struct targets *targets = &work->targets;
    *sink = (struct sink){.kernels = work->route->kernels,
                          .views = {sink_view(work, 0), sink_view(work, 1), sink_view(work, 2)},
                          .pitch = pitch,
                          .carry = work->carry};
    if (work->stores)
        sink->store = problem_store(work->problem);
    for (int i = 0; i < (targets->lo ? TARGET_COUNT : 1); i++) {
        sink->runs[i] = allocator_runs(allocator, pitch);
        sink->cells[i] = allocator_cells(allocator, (int64_t)rows * pitch);
    }
    if (work_judges(work)) {
        sink->judging = work->judging;
        sink->got = allocator_cells(allocator, (int64_t)rows * pitch);
        sink->columns = allocator_take(allocator, pitch, sizeof *sink->columns);
    }
}

struct result_row sink_row(const struct sink *sink, int row, int columns)
{
    const int64_t first = (int64_t)row * sink->pitch;
    if (!sink->cells[1])
        return (struct result_row){sink->cells[0] + first, NULL, NULL, columns};
    return (struct result_row){sink->cells[0] + first, sink->cells[1] + first,
                               sink->cells[2] + first, columns};
}

void sink_put(struct sink *sink, const struct result_row *row, int column, const int64_t *at,
              struct result result)
{
    record_fault(&sink->record, result.fault, at);
    row->value[column] = isnan(result.value) ? NAN : result.value;
    if (row->lo)
        range_encode(sink->carry ? result.carried : result.stored, &row->lo[column],
                     &row->hi[column]);
}

void sink_load_got(struct sink *sink, int axis, int64_t first, int count)
{
    const struct rows rows = {
        sink->views[VIEW_GOT], &sink->runs[VIEW_GOT], axis, first, count, sink->pitch};
    sink->kernels->load_rows(&rows, sink->got, ABSENT_RESULT);
}

static void judge_rows(struct sink *sink, int axis, int64_t first, int count, int columns)
{
    sink_load_got(sink, axis, first, count);
    for (int row = 0; row < count; row++) {
        const struct judged_row judged = {
            sink_row(sink, row, columns), sink->got + (int64_t)row * sink->pitch,
            &sink->runs[VIEW_DENSE], axis_offset(sink->views[VIEW_DENSE], axis, first + row),
            sink->columns};
        tally_row(&sink->record.tally, sink->judging, sink->kernels, &judged);
    }
}

void sink_flush(struct sink *sink, int axis, int64_t first, int count)
{
    const struct runs *counted = &sink->runs[sink->views[0] ? 0 : 1];
    int columns = 0;
    for (const struct run *run = counted->run; run < counted->run + counted->count; run++) {
        sink->record.counters.elements += (int64_t)count * run->count;
        columns = run->cell + run->count > columns ? run->cell + run->count : columns;
    }
    for (int row = 0; sink->store.type && row < count; row++) {
        const struct result_row results = sink_row(sink, row, columns);
        sink->kernels->store(&sink->store, &results);
    }
    if (sink->judging)
        judge_rows(sink, axis, first, count, columns);
    for (int i = 0; i < TARGET_COUNT && !sink->judging; i++)
        if (sink->views[i])
            sink->kernels->store_rows(
                &(struct rows){sink->views[i], &sink->runs[i], axis, first, count, sink->pitch},
                sink->cells[i]);
}

struct memo *memo_for(struct memos *memos, double x)
{
    memos->finite.known = false;
    if (isinf(x))
        return x > 0 ? &memos->plus_inf : &memos->minus_inf;
    return isnan(x) ? &memos->nan : &memos->finite;
}

void cells_fill(double *cells, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++)
        cells[i] = value;
}

void results_doubt(const struct result_row *row)
{
    const int cells = row->count + ROW_SLACK - 1;
    cells_fill(row->value, cells, NAN);
    if (row->lo) {
        cells_fill(row->lo, cells, NAN);
        cells_fill(row->hi, cells, NAN);
    }
}

struct reading reading_of(const struct numerics *numerics, const struct view *view)
{
    if (view->type->is_integer)
        return (struct reading){NULL, 0};
    const double least_normal = fmax(view->type->format->least_normal,
                                     numerics->operands ? numerics->operands->least_normal : 0);
    return (struct reading){numerics->operands, numerics->ftz ? least_normal : 0};
}

void stage_activate(const struct kernels *kernels, struct act act, const struct narrowing *how,
                    const struct result_row *row)
{
    if (act.fn == REFOPS_RELU)
        kernels->clamp(0, INFINITY, 0, row);
    else if (fn_is_inexact(act.fn))
        kernels->activate(act, how, row);
}

void stage_clamp(const struct kernels *kernels, const refops_clamp *clamp,
                 const struct result_row *row)
{
    if (clamp->has_min || clamp->has_max)
        kernels->clamp(clamp->has_min ? clamp->min : -INFINITY,
                       clamp->has_max ? clamp->max : INFINITY, -0.0, row);
}
