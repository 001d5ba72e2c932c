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

/* Adds the products of the mapped operands, which are ones and zeros, to each row's own counts. */
static void count_by_row(struct conv_worker *worker, const struct block *block, int64_t first_row)
{
    block_add_ones(worker, block, first_row, own_counts(worker));
}

/* The group counts the pixels that are not zero. Each row takes back those that meet a zero. */
static void count_over_weights(struct conv_worker *worker, const struct block *block,
                               struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    plan->kernels->mark_nonzeros(operands.planes, block->channels * plan->plane_pitch,
                                 (uint8_t *)worker->mapped_planes);
    struct product marks = {.right = worker->mapped_planes,
                            .cells = worker->term_cells,
                            .out =
                                worker->shared_counts + operands.first_row / rows * plan->out_pitch,
                            .terms = block->left_cells,
                            .columns = block->pixels,
                            .unit = 1};
    plan->kernels->add_marks(&marks);
    marks.cells = worker->zero_cells;
    marks.unit = -1;
    for (int64_t row = 0; row < rows; row++) {
        marks.terms =
            plan->kernels->list_zeros(operands.left + row * plan->left_pitch, block->left_cells,
                                      worker->term_cells, worker->zero_cells);
        if (marks.terms > 0) {
            marks.out = own_counts(worker) + (operands.first_row + row) * plan->out_pitch;
            plan->kernels->add_marks(&marks);
        }
    }
}

/* Without a zero in dst_grad, the first row counts for them all. */
static void count_over_pixels(struct conv_worker *worker, const struct block *block,
                              struct operands operands)
{
    const int rows = worker->tile.rows;
    block_map_planes(worker, block, operands, MAP_NONZERO);
    if (block_map_left(worker, operands, MAP_NONZERO) < (double)rows * block->left_live)
        count_by_row(worker, block, operands.first_row);
    else
        block_add_products(worker, block, block_mapped(worker, operands.first_row / rows),
                           worker->shared_counts, (struct product){.continues = true, .rows = 1});
}

void block_add_counts(struct conv_worker *worker, const struct block *block,
                      struct operands operands)
{
    (worker->plan->by_filter ? count_over_pixels : count_over_weights)(worker, block, operands);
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
