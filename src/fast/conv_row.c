#include "fast/conv_row.h"

#include "core/integer.h"

#include <math.h>

void conv_rows_start(struct conv_worker *worker, int first, int count)
{
    const struct conv_plan *plan = worker->plan;
    if (worker->residuals)
        plan->kernels->load_rows(&(struct rows){&plan->conv->residual, &worker->residual_runs,
                                                AXIS_C, conv_row_coordinate(worker, first), count,
                                                plan->out_pitch},
                                 worker->residuals, 0);
}

struct conv_row conv_row_at(const struct conv_worker *worker, int first, int offset)
{
    const struct conv_plan *plan = worker->plan;
    struct conv_row row = {.number = first + offset,
                           .coordinate = conv_row_coordinate(worker, first + offset),
                           .results = sink_row(&worker->sink, offset, worker->tile.columns)};
    if (view_present(&plan->conv->bias))
        row.bias = view_get(&plan->conv->bias, &row.coordinate);
    row.totals = worker->sums.totals + (int64_t)row.number * plan->out_pitch;
    if (worker->residuals)
        row.residuals = worker->residuals + (int64_t)offset * plan->out_pitch;
    return row;
}

/* It depends on the image, or in a filter on the input channel, and on the addends. */
static void find_transform_errors(struct conv_worker *worker, const struct conv_row *row)
{
    const struct conv_tile *tile = &worker->tile;
    const int alike = worker->plan->by_filter || row->residuals ? 1 : tile->tiling.pitch[0];
    cells_fill(worker->transform_errors, worker->plan->out_pitch, 0);
    for (int column = 0; column < tile->columns; column += alike) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        const double addends = fabs(row->bias) + fabs(conv_row_residual(row, column));
        if (conv_locate(worker, row->number, column, at))
            cells_fill(worker->transform_errors + column, min64(alike, tile->columns - column),
                       conv_transform_error(worker->plan->conv, at, addends));
    }
}

static struct sum_rows known_rows(const struct conv_worker *worker, int row)
{
    const struct conv_tile *tile = &worker->tile;
    const struct sum_rows *all = &worker->sums;
    const int64_t pitch = worker->plan->out_pitch, first = row * pitch;
    struct sum_rows rows = {.totals = all->totals + first};
    if (tile->facts & FACT_SIZES)
        rows.sizes = all->sizes + first;
    if (tile->facts & FACT_SIZES && worker->plan->intervals)
        rows.counts = tile->counts_by_row ? all->counts + first
                                          : worker->shared_counts + row / tile->rows * pitch;
    if (tile->facts & FACT_UNITS)
        rows.units = all->units + first;
    if (tile->has_errors)
        rows.errors = all->errors + first;
    return rows;
}

double conv_addend_error(const struct conv_plan *plan, const struct view *addend, double x)
{
    if (!plan->intervals || !view_present(addend))
        return 0;
    return operand_error(&plan->conv->numerics, &(struct operand){.value = x, .view = addend});
}

struct sum_scale conv_row_scale(const struct conv_worker *worker, int row)
{
    const struct conv *conv = worker->plan->conv;
    return conv->scales_sum ? conv_sum_scale(conv, conv_row_coordinate(worker, row))
                            : (struct sum_scale){.factor = 1};
}

struct sums conv_row_sums(struct conv_worker *worker, const struct conv_row *row)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv *conv = plan->conv;
    if (worker->transform_errors)
        find_transform_errors(worker, row);
    struct sums sums = {.rows = known_rows(worker, row->number),
                        .bounds = worker->bounds[row->number],
                        .depth = plan->depth,
                        .most_terms = (plan->splits ? 3 : 1) * plan->terms + 2,
                        .bias = row->bias,
                        .bias_error = conv_addend_error(plan, &conv->bias, row->bias),
                        .residuals = row->residuals,
                        .residual_reading = plan->intervals && row->residuals
                                                ? reading_of(&conv->numerics, &conv->residual)
                                                : (struct reading){0},
                        .alignment = worker->tile.alignment,
                        .transform_errors = worker->transform_errors};
    if (conv->scales_sum) {
        const struct sum_scale scale = conv_row_scale(worker, row->number);
        plan->kernels->scale_products(&sums, &scale, &conv->numerics, plan->intervals,
                                      &worker->scaled, row->results.count);
    }
    return sums;
}
