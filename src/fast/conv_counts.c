#include "fast/conv_counts.h"

#include <string.h>

/* Discounting a zero takes as long as counting so many weights, if enough rows share the count. */
enum { ZERO_COST = 10, FEWEST_SHARERS = 8 };

int64_t conv_tile_cells(const struct conv_worker *worker)
{
    return (int64_t)worker->tile.groups * worker->tile.rows * worker->plan->out_pitch;
}

static bool is_fragile(const struct kernels *kernels, const struct reading *reading,
                       const double *cells, int count)
{
    const struct extremes survey = kernels->survey(cells, count, true);
    const struct format *operands = reading->operands;
    return survey.least < reading->flush_below ||
           (operands &&
            (survey.least < operands->least_subnormal || survey.largest > operands->largest));
}

static void add_error_products(struct conv_worker *worker, const struct block *block,
                               int64_t first_row)
{
    if (!worker->tile.has_errors)
        memset(worker->sums.errors, 0, (size_t)conv_tile_cells(worker) * sizeof(double));
    worker->tile.has_errors = true;
    block_add_products(worker, block, block_mapped(worker, first_row), worker->sums.errors,
                       (struct product){.continues = true});
}

void block_add_errors(struct conv_worker *worker, const struct block *block,
                      struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    struct conv_tile *tile = &worker->tile;
    if (block_map_planes(worker, block, operands, MAP_UNCERTAINTY) != 0) {
        tile->fragile |= is_fragile(plan->kernels, &plan->image_reading, operands.planes,
                                    block->channels * plan->plane_pitch);
        block_map_left(worker, operands, MAP_WIDENED);
        add_error_products(worker, block, operands.first_row);
    }
    if (block_map_left(worker, operands, MAP_UNCERTAINTY) != 0) {
        tile->fragile |= is_fragile(plan->kernels, &plan->left_reading, operands.left,
                                    tile->rows * plan->left_pitch);
        block_map_planes(worker, block, operands, MAP_SIZE);
        add_error_products(worker, block, operands.first_row);
    }
}

/* While a tile's terms are being counted, a count is the sum of its group's and its row's own. */
static double *own_counts(struct conv_worker *worker)
{
    if (!worker->tile.counts_by_row)
        memset(worker->sums.counts, 0, (size_t)conv_tile_cells(worker) * sizeof(double));
    worker->tile.counts_by_row = true;
    return worker->sums.counts;
}

void conv_join_counts(struct conv_worker *worker)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const double one = 1;
    for (int64_t row = 0; row < (int64_t)tile->groups * tile->rows; row++)
        plan->kernels->multiply(
            &(struct product){.left = &one,
                              .right = worker->shared_counts + row / tile->rows * plan->out_pitch,
                              .cells = &(int){0},
                              .out = worker->sums.counts + row * plan->out_pitch,
                              .rows = 1,
                              .terms = 1,
                              .columns = tile->columns,
                              .continues = true});
}

/* Adds the products of the mapped operands, which are ones and zeros, to each row's own counts. */
static void count_by_row(struct conv_worker *worker, const struct block *block, int64_t first_row)
{
    block_add_ones(worker, block, first_row, own_counts(worker));
}

/* Takes back the terms that the group has counted, and whose weight in some row is zero. */
static void discount_zeros(struct conv_worker *worker, const struct block *block,
                           struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    int *cells = worker->zero_cells;
    cells_fill(worker->mapped_left, block->left_cells, -1);
    for (int64_t row = 0; row < worker->tile.rows; row++) {
        const int zeros = plan->kernels->list_zeros(operands.left + row * plan->left_pitch,
                                                    block->left_cells, cells);
        for (int i = 0; i < zeros; i++)
            cells[i] = worker->term_cells[cells[i]];
        if (zeros > 0)
            plan->kernels->multiply(&(struct product){
                .left = worker->mapped_left,
                .right = worker->mapped_planes,
                .cells = cells,
                .out = own_counts(worker) + (operands.first_row + row) * plan->out_pitch,
                .rows = 1,
                .terms = zeros,
                .columns = block->pixels,
                .continues = true});
    }
}

void block_add_counts(struct conv_worker *worker, const struct block *block,
                      struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const double cells = (double)tile->rows * block->left_live;
    block_map_planes(worker, block, operands, MAP_NONZERO);
    const double zeros = cells - block_map_left(worker, operands, MAP_NONZERO);
    const bool has_few = !plan->by_filter &&
                         tile->rows >= work_budget(plan->work, FEWEST_SHARERS) &&
                         zeros * ZERO_COST <= cells;
    if (zeros > 0 && !has_few) {
        count_by_row(worker, block, operands.first_row);
        return;
    }
    if (zeros > 0) {
        discount_zeros(worker, block, operands);
        cells_fill(worker->mapped_left, block->left_cells, 1);
    }
    block_add_products(worker, block, block_mapped(worker, operands.first_row / tile->rows),
                       worker->shared_counts, (struct product){.continues = true, .rows = 1});
}

void block_add_low_parts(struct conv_worker *worker, const struct block *block,
                         struct operands operands)
{
    const struct operands both = block_mapped(worker, operands.first_row);
    const struct product more = {.continues = true};
    const bool x_splits = block_map_planes(worker, block, operands, MAP_HAS_LOW) != 0;
    if (x_splits) {
        block_map_left(worker, operands, MAP_NONZERO);
        count_by_row(worker, block, operands.first_row);
        block_map_planes(worker, block, operands, MAP_FOUR_LOWS);
        block_map_left(worker, operands, MAP_SIZE_AND_LOW);
        block_add_products(worker, block, both, worker->sums.sizes, more);
    }
    const bool w_splits = block_map_left(worker, operands, MAP_HAS_LOW) != 0;
    if (w_splits) {
        block_map_planes(worker, block, operands, MAP_NONZERO);
        count_by_row(worker, block, operands.first_row);
        block_map_planes(worker, block, operands, MAP_SIZE_AND_LOW);
        block_map_left(worker, operands, MAP_FOUR_LOWS);
        block_add_products(worker, block, both, worker->sums.sizes, more);
    }
    if (x_splits && w_splits) {
        block_map_planes(worker, block, operands, MAP_LOW);
        block_map_left(worker, operands, MAP_LOW);
        add_error_products(worker, block, operands.first_row);
    }
}
