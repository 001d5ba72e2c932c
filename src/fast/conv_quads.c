#include "fast/conv_quads.h"

#include "core/integer.h"

#include <math.h>

static double largest_pixel(const struct paired_block *pairs)
{
    return pairs->bounds.planes.largest / pairs->bounds.planes.unit;
}

/* A guess, which is too coarse if the finest weights meet only coarse channels. Folding checks. */
static double weight_unit(const struct paired_block *pairs)
{
    return pairs->bounds.unit / pairs->bounds.planes.unit;
}

/* Each channel of the block's first quarter goes with one of every other. In a filter gradient,
 * each pixel of its first half goes with one of the second. Returns the block that is left. */
static struct block place_quads(const struct conv_plan *plan, const struct block *block,
                                struct folding *x, struct folding *w)
{
    const int cells = block->channels * plan->plane_pitch;
    struct block folded = *block;
    x->segments = w->segments = 1;
    if (plan->by_filter) {
        x->distance = w->distance = w->count = folded.pixels = (block->pixels + 1) / 2;
        x->count = cells - x->distance;
        w->pitch = plan->left_pitch;
    } else {
        folded.channels /= 4;
        x->distance = x->count = cells / 2;
        w->segments = plan->channels_innermost ? block->taps : 1;
        w->distance = w->count = block->left_cells / w->segments / 2;
        w->pitch = 2 * plan->left_pitch;
    }
    return folded;
}

/* The quads go in the second half of each mapped buffer, which pairs leave free. */
static bool add_quads(struct conv_worker *worker, const struct paired_block *pairs,
                      struct folding x, struct folding w, enum arithmetic arithmetic)
{
    const struct conv_plan *plan = worker->plan;
    const struct block *block = pairs->block;
    const double step = weight_unit(pairs) * pairs->weight_scale;
    if ((!plan->by_filter && block->channels % 4 != 0) || largest_pixel(pairs) > x.largest ||
        pairs->some_weight > w.largest * weight_unit(pairs) || !(step >= 1 && step <= INT16_MAX))
        return false;

    double *planes = worker->mapped_planes + block->channels * plan->plane_pitch / 2;
    double *left = worker->mapped_left + worker->tile.rows * plan->left_pitch / 2;
    const struct block folded = place_quads(plan, block, &x, &w);
    x.rows = 1;
    w.rows = worker->tile.rows;
    w.shift = ilogb(step);
    w.negates = true;
    if (!plan->kernels->pack_quads(worker->mapped_left, &w, left) ||
        !plan->kernels->pack_quads(worker->mapped_planes, &x, planes))
        return false;
    for (int row = 0; w.row_sums && row < w.rows; row++)
        w.row_sums[row] *= -x.offset * pairs->bounds.unit; /* now the row's addend, -B sum w */

    block_add_packed(worker, block, &folded, (struct operands){planes, left, pairs->first_row},
                     x.keeps_signs ? worker->sums.totals : worker->sums.sizes,
                     (struct product){.continues = block->continues,
                                      .arithmetic = arithmetic,
                                      .unit = pairs->bounds.unit,
                                      .addends = w.row_sums});
    return true;
}

/* The planes' bytes have no sign, so with B their largest size, sum x w = sum (x + B) w - B sum w.
 * An int16 takes two terms of each quad, and each is up to 2 B |w|. */
bool block_add_quad_totals(struct conv_worker *worker, const struct paired_block *pairs)
{
    const double quads = (double)ceil_div(pairs->block->left_cells, 4);
    const double offset = largest_pixel(pairs);
    const int weight = (int)fmin(INT16_MAX / (4 * quads * offset), INT8_MAX);
    return add_quads(
        worker, pairs,
        (struct folding){.keeps_signs = true, .largest = INT8_MAX, .offset = (int)offset},
        (struct folding){.keeps_signs = true, .largest = weight, .row_sums = worker->row_sums},
        SUM_OF_SHORT_QUADS);
}

/* Two products of -128 and 128 just fit an int16. */
bool block_add_quad_sizes(struct conv_worker *worker, const struct paired_block *pairs)
{
    const struct folding sizes = {.largest = -INT8_MIN};
    const bool is_short = pairs->bounds.size <= INT16_MAX * pairs->bounds.unit;
    return add_quads(worker, pairs, sizes, sizes, is_short ? SUM_OF_SHORT_QUADS : SUM_OF_QUADS);
}
