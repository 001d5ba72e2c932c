#include "fast/conv_counts.h"

#include <string.h>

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

static void mark_planes(struct conv_worker *worker, const struct block *block, const double *planes)
{
    worker->plan->kernels->pack_marks(planes, block->channels * worker->plan->plane_pitch,
                                      worker->mapped_planes);
}

static void mark_left(struct conv_worker *worker, const double *left, int rows)
{
    const int pitch = worker->plan->left_pitch;
    for (int64_t row = 0; row < rows; row++)
        worker->plan->kernels->pack_marks(left + row * pitch, pitch,
                                          worker->mapped_left + row * pitch);
}

/* Adds the products of the marks to each row's own counts. */
static void count_by_row(struct conv_worker *worker, const struct block *block, int64_t first_row)
{
    block_add_bytes(worker, block, first_row, own_counts(worker),
                    (struct product){.continues = true, .arithmetic = SUM_OF_MARKS});
}

/* Adds those of the first row to the counts that the group shares. */
static void count_for_group(struct conv_worker *worker, const struct block *block,
                            int64_t first_row)
{
    block_add_bytes(worker, block, first_row / worker->tile.rows, worker->shared_counts,
                    (struct product){.continues = true, .arithmetic = SUM_OF_MARKS, .rows = 1});
}

/* Takes back the terms that the group has counted, and whose weight in some row is zero. */
static void discount_zeros(struct conv_worker *worker, const struct block *block,
                           struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    struct product product = {.left = worker->mapped_left,
                              .right = worker->mapped_planes,
                              .cells = worker->zero_cells,
                              .rows = 1,
                              .columns = block->pixels,
                              .continues = true,
                              .arithmetic = SUM_OF_MARKS,
                              .unit = -1};
    for (int64_t row = 0; row < worker->tile.rows; row++) {
        product.terms =
            plan->kernels->list_zeros(operands.left + row * plan->left_pitch, block->left_cells,
                                      worker->term_cells, worker->zero_cells);
        if (product.terms > 0) {
            product.out = own_counts(worker) + (operands.first_row + row) * plan->out_pitch;
            plan->kernels->multiply(&product);
        }
    }
}

void block_add_counts(struct conv_worker *worker, const struct block *block,
                      struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    mark_planes(worker, block, operands.planes);
    if (!plan->by_filter) {
        memset(worker->mapped_left, 1, (size_t)block->left_cells);
        count_for_group(worker, block, operands.first_row);
        discount_zeros(worker, block, operands);
    } else if (plan->kernels->count_nonzeros(operands.left, rows * plan->left_pitch) ==
               rows * block->left_live) {
        mark_left(worker, operands.left, 1);
        count_for_group(worker, block, operands.first_row);
    } else {
        mark_left(worker, operands.left, rows);
        count_by_row(worker, block, operands.first_row);
    }
}

void block_add_low_parts(struct conv_worker *worker, const struct block *block,
                         struct operands operands)
{
    const struct operands both = block_mapped(worker, operands.first_row);
    const struct product more = {.continues = true};
    const bool x_splits = block_map_planes(worker, block, operands, MAP_HAS_LOW) != 0;
    if (x_splits) {
        mark_planes(worker, block, both.planes);
        mark_left(worker, operands.left, worker->tile.rows);
        count_by_row(worker, block, operands.first_row);
        block_map_planes(worker, block, operands, MAP_FOUR_LOWS);
        block_map_left(worker, operands, MAP_SIZE_AND_LOW);
        block_add_products(worker, block, both, worker->sums.sizes, more);
    }
    const bool w_splits = block_map_left(worker, operands, MAP_HAS_LOW) != 0;
    if (w_splits) {
        mark_planes(worker, block, operands.planes);
        mark_left(worker, both.left, worker->tile.rows);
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
