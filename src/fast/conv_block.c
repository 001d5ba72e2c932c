#include "fast/conv_block.h"

static bool read_same_pixels(const struct sweeps *a, const struct sweeps *b)
{
    bool same = true;
    for (const struct sweep *x = a->of, *y = b->of; x < a->of + BOX_RANK; x++, y++)
        same &= x->origin == y->origin && x->outputs == y->outputs && x->taps == y->taps &&
                x->stride == y->stride && x->dilation == y->dilation;
    return same;
}

/* Points the worker's planes at the block's. Returns whether they are loaded already; if not, the
 * caller must load them. Blocks come in the order of their channels. */
static bool find_kept_planes(struct conv_worker *worker, const struct block *block)
{
    struct kept_planes *kept = &worker->kept;
    if (!read_same_pixels(&kept->sweeps, block->sweeps))
        kept->loaded = kept->surveyed = 0;
    kept->sweeps = *block->sweeps;
    worker->planes = kept->cells + block->first_channel * worker->plan->plane_pitch;
    if (block->first_channel < kept->loaded)
        return true;
    kept->loaded = block->first_channel + block->channels;
    return false;
}

void block_load_operands(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const int64_t channel = tile->first_group * plan->channels_per_group + block->first_channel;
    if (!plan->keeps_planes || !find_kept_planes(worker, block))
        plan->kernels->load_rows(&(struct rows){plan->image, &worker->plane_runs, AXIS_C, channel,
                                                tile->groups * block->channels, plan->plane_pitch},
                                 worker->planes, 0);

    struct rows left = {plan->left,
                        &worker->left_runs,
                        plan->by_filter ? AXIS_C : AXIS_O,
                        conv_row_coordinate(worker, 0),
                        tile->groups * tile->rows,
                        plan->left_pitch};
    if (!plan->window.backward) {
        if (!plan->by_filter)
            conv_filter_runs(plan, plan->left, block->first_channel, block->channels, block->sweeps,
                             &worker->left_runs);
        plan->kernels->load_rows(&left, worker->left, 0);
        return;
    }
    /* Here a group's rows share their coordinates with every other group's. */
    left.axis = AXIS_I;
    left.first = tile->first_row;
    left.count = tile->rows;
    for (int64_t group = 0; group < tile->groups; group++) {
        conv_filter_runs(plan, plan->left, channel + group * plan->channels_per_group,
                         block->channels, block->sweeps, &worker->left_runs);
        plan->kernels->load_rows(&left, worker->left + group * tile->rows * plan->left_pitch, 0);
    }
}

int block_term_number(const struct conv_plan *plan, const struct block *block, int channel, int tap)
{
    return plan->channels_innermost ? tap * block->channels + channel : channel * block->taps + tap;
}

void block_number_terms(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    for (int channel = 0; channel < block->channels; channel++)
        for (int tap = 0; tap < block->taps; tap++)
            worker->term_cells[block_term_number(plan, block, channel, tap)] =
                channel * plan->plane_pitch + worker->tap_cells[tap];
}

void block_order_terms(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    for (int channel = 0; channel < block->channels; channel++) {
        for (int tap = 0; tap < block->taps; tap++) {
            const int rank = plan->window.flip ? tap : block->taps - 1 - tap;
            const int turn = plan->window.backward ? channel * block->taps + rank
                                                   : tap * block->channels + channel;
            worker->term_order[turn] = block_term_number(plan, block, channel, tap);
        }
    }
}

void block_add_products(const struct conv_worker *worker, const struct block *block,
                        struct operands operands, double *sums, struct product product)
{
    const struct conv_plan *plan = worker->plan;
    product.left = operands.left;
    product.right = operands.planes;
    product.cells = worker->term_cells;
    product.cell_step = block->taps == 1 ? plan->plane_pitch : 0;
    product.out = sums + operands.first_row * plan->out_pitch;
    product.left_pitch = product.left_pitch ? product.left_pitch : plan->left_pitch;
    product.out_pitch = plan->out_pitch;
    product.rows = product.rows ? product.rows : worker->tile.rows;
    product.terms = block->channels * block->taps;
    product.columns = block->pixels;
    if (plan->in_order)
        plan->kernels->multiply_in_order(&product, worker->term_order, &plan->conv->numerics);
    else
        (plan->by_filter ? plan->kernels->correlate : plan->kernels->multiply)(&product);
}

void block_add_packed(struct conv_worker *worker, const struct block *block,
                      const struct block *packed, struct operands operands, double *sums,
                      struct product product)
{
    block_number_terms(worker, packed);
    block_add_products(worker, packed, operands, sums, product);
    block_number_terms(worker, block);
}

double block_map_planes(struct conv_worker *worker, const struct block *block,
                        struct operands operands, enum mapping mapping)
{
    const struct conv_plan *plan = worker->plan;
    return plan->kernels->map(mapping, &plan->image_reading, operands.planes, worker->mapped_planes,
                              block->channels * plan->plane_pitch);
}

double block_map_left(struct conv_worker *worker, struct operands operands, enum mapping mapping)
{
    const struct conv_plan *plan = worker->plan;
    return plan->kernels->map(mapping, &plan->left_reading, operands.left, worker->mapped_left,
                              worker->tile.rows * plan->left_pitch);
}

struct operands block_mapped(const struct conv_worker *worker, int64_t first_row)
{
    return (struct operands){worker->mapped_planes, worker->mapped_left, first_row};
}

void block_add_bytes(struct conv_worker *worker, const struct block *block, int64_t first_row,
                     double *sums, struct product product)
{
    product.left_pitch = worker->plan->left_pitch * (int)sizeof(double);
    product.unit = 1;
    block_add_products(worker, block, block_mapped(worker, first_row), sums, product);
}
