#include "fast/conv_narrow.h"

#include "fast/conv_quads.h"

#include <math.h>

enum { FEWEST_FLOAT_USES = 16 };

static bool fits_int16(const struct view *view)
{
    const struct dtype *type = view->type;
    return type->is_integer &&
           (type->bytes == 1 || (type->id == REFOPS_I16 && view->zero == 0 && !view->zeros));
}

/* More floats or pairs fit in a vector, which pays for packing them if each is used often. */
static bool packing_pays(const struct conv_worker *worker, const struct block *block)
{
    const int64_t fewest_uses = work_budget(worker->plan->work, FEWEST_FLOAT_USES);
    return (int64_t)worker->tile.rows * block->taps >= fewest_uses &&
           block->left_cells >= fewest_uses && block->pixels >= fewest_uses;
}

bool conv_may_pair(const struct conv_plan *plan)
{
    return conv_sums_integers(plan->conv) || plan->left->type->bytes == 1;
}

static bool has_pairs(const struct conv_plan *plan, const struct block *block)
{
    return plan->by_filter || block->channels % 2 == 0;
}

/* So many products of 16 bits and 9 fit an int32. */
static bool fits_pairs(const struct conv_plan *plan, const struct block *block)
{
    return fits_int16(plan->image) && fits_int16(plan->left) && plan->left->type->bytes == 1 &&
           has_pairs(plan, block) && block->left_cells <= 256;
}

/* Pairs each of the block's first half of channels with one of the second. Returns whether all
 * fit. */
static bool pack_pairs(struct conv_worker *worker, const struct block *block,
                       struct operands operands, struct pairing x, struct pairing w)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->by_filter)
        return plan->kernels->pack_shorts(operands.planes, block->channels * plan->plane_pitch, x,
                                          worker->mapped_planes) &&
               plan->kernels->pack_shorts(operands.left, worker->tile.rows * plan->left_pitch, w,
                                          worker->mapped_left);
    const int segments = plan->channels_innermost ? block->taps : 1;
    bool fit =
        plan->kernels->pack_pairs(operands.planes, 1, block->channels / 2 * plan->plane_pitch, x,
                                  (int32_t *)worker->mapped_planes);
    for (int64_t row = 0; row < worker->tile.rows; row++)
        fit &= plan->kernels->pack_pairs(operands.left + row * plan->left_pitch, segments,
                                         block->left_cells / segments / 2, w,
                                         (int32_t *)worker->mapped_left + row * plan->left_pitch);
    return fit;
}

static void add_pairs(struct conv_worker *worker, const struct block *block, int64_t first_row,
                      double *sums, double unit)
{
    struct block paired = *block;
    paired.channels /= worker->plan->by_filter ? 1 : 2;
    block_add_packed(
        worker, block, &paired, block_mapped(worker, first_row), sums,
        (struct product){.continues = block->continues, .arithmetic = SUM_OF_PAIRS, .unit = unit});
}

static void drop_signs(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    const int pitch = plan->by_filter ? plan->left_pitch / 2 : plan->left_pitch;
    plan->kernels->drop_signs((int32_t *)worker->mapped_planes,
                              block->channels * plan->plane_pitch / 2);
    for (int64_t row = 0; row < worker->tile.rows; row++)
        plan->kernels->drop_signs((int32_t *)worker->mapped_left + row * pitch,
                                  (block->left_cells + 1) / 2);
}

/* The planes count in their own unit. The weights count in the finest one that keeps every sum in
 * an int32, and leaves room for weights four times as large as those of the first row. */
static bool add_float_pairs(struct conv_worker *worker, const struct block *block,
                            struct operands operands, unsigned facts, struct block_bounds bounds)
{
    const struct conv_plan *plan = worker->plan;
    if (!conv_may_pair(plan) || conv_sums_integers(plan->conv) ||
        (bounds.fits_floats && !plan->kernels->pairs_are_quick) || !packing_pays(worker, block) ||
        !has_pairs(plan, block) || !(bounds.size > 0) ||
        !(bounds.planes.largest <= INT16_MAX * bounds.planes.unit))
        return false;
    const double weight = plan->kernels->survey(operands.left, block->left_cells, false).largest;
    const struct pairing x = {1 / bounds.planes.unit, INT16_MAX};
    const struct pairing w = {
        ldexp(1, -ilogb(fmax(bounds.size * x.scale * 0x1p-30, weight * 0x1p-12))), INT16_MAX};
    if (!pack_pairs(worker, block, operands, x, w))
        return false;
    const double unit = 1 / (x.scale * w.scale);
    const struct paired_block pairs = {block, operands.first_row, bounds, w.scale, weight};
    if (!block_add_quad_totals(worker, &pairs))
        add_pairs(worker, block, operands.first_row, worker->sums.totals, unit);
    if (facts & FACT_SIZES && !block_add_quad_sizes(worker, &pairs)) {
        drop_signs(worker, block);
        add_pairs(worker, block, operands.first_row, worker->sums.sizes, unit);
    }
    return true;
}

/* Adds the spare channel first. Its weights are the zeros that follow each left row. */
bool block_add_float_pairs(struct conv_worker *worker, const struct block *block,
                           struct operands operands, unsigned facts, struct block_bounds bounds)
{
    const struct conv_plan *plan = worker->plan;
    struct block filled = *block;
    if (plan->has_spare_channel && block->channels == plan->channels_per_group) {
        cells_fill(worker->planes + (int64_t)filled.channels++ * plan->plane_pitch,
                   plan->plane_pitch, 0);
        filled.left_cells += block->taps;
    }
    return add_float_pairs(worker, &filled, operands, facts, bounds);
}

void block_add_quickly(struct conv_worker *worker, const struct block *block,
                       struct operands operands, double *sums, bool exact_in_floats)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    const bool pays = packing_pays(worker, block);
    if (pays && fits_pairs(plan, block) && (plan->kernels->pairs_are_quick || !exact_in_floats)) {
        const struct pairing whole = {.scale = 1, .largest = -INT16_MIN};
        pack_pairs(worker, block, operands, whole, whole);
        add_pairs(worker, block, operands.first_row, sums, 1);
        return;
    }
    struct product product = {.continues = block->continues};
    if (pays && exact_in_floats) {
        plan->kernels->pack_floats(operands.planes, block->channels * plan->plane_pitch,
                                   worker->mapped_planes);
        plan->kernels->pack_floats(operands.left, rows * plan->left_pitch, worker->mapped_left);
        operands = block_mapped(worker, operands.first_row);
        product.arithmetic = SUM_OF_FLOATS;
    }
    block_add_products(worker, block, operands, sums, product);
}
