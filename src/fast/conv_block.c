#include "fast/conv_block.h"

#include <math.h>

enum { FEWEST_FLOAT_USES = 16 };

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
                      double *sums, struct product product)
{
    struct block paired = *block;
    paired.channels /= worker->plan->by_filter ? 1 : 2;
    product.arithmetic = SUM_OF_PAIRS;
    block_number_terms(worker, &paired);
    block_add_products(worker, &paired, block_mapped(worker, first_row), sums, product);
    block_number_terms(worker, block);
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

/* The sizes of packed pairs, if all fit in bytes. The weights' are multiples of 2^shift. The quads
 * go in the second half of each buffer, which pairs leave free. */
static bool add_quads(struct conv_worker *worker, const struct block *block, int64_t first_row,
                      struct product product, int shift)
{
    const struct conv_plan *plan = worker->plan;
    const int cells = block->channels * plan->plane_pitch, rows = worker->tile.rows;
    double *planes = worker->mapped_planes + cells / 2;
    double *left = worker->mapped_left + rows * plan->left_pitch / 2;
    struct folding x = {(int16_t *)worker->mapped_planes, (int16_t *)planes, .rows = 1,
                        .segments = 1};
    struct folding w = {(int16_t *)worker->mapped_left,
                        (int16_t *)left,
                        .rows = rows,
                        .segments = 1,
                        .shift = shift,
                        .negates = true};
    struct block folded = *block;
    if (plan->by_filter) { /* each pixel of the block's first half goes with one of the second */
        x.distance = w.distance = w.count = folded.pixels = (block->pixels + 1) / 2;
        x.count = cells - x.distance;
        w.pitch = plan->left_pitch;
    } else {
        folded.channels /= 4;
        x.distance = x.count = cells / 2;
        w.segments = plan->channels_innermost ? block->taps : 1;
        w.distance = w.count = block->left_cells / w.segments / 2;
        w.pitch = 2 * plan->left_pitch;
    }
    if (!plan->kernels->pack_quads(&w) || !plan->kernels->pack_quads(&x))
        return false;
    block_number_terms(worker, &folded);
    block_add_products(worker, &folded, (struct operands){planes, left, first_row},
                       worker->sums.sizes, product);
    block_number_terms(worker, block);
    return true;
}

/* The planes count in their own unit. The weights count in the finest one that keeps every sum in
 * an int32, and leaves room for weights four times as large as those of the first row. */
bool block_add_float_pairs(struct conv_worker *worker, const struct block *block,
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
    const struct product sum = {.continues = block->continues, .unit = 1 / (x.scale * w.scale)};
    add_pairs(worker, block, operands.first_row, worker->sums.totals, sum);
    if (!(facts & FACT_SIZES))
        return true;
    const double step =
        bounds.unit * x.scale; /* the weights' unit, unless channels differ in theirs */
    const struct product quads = {.continues = block->continues,
                                  .unit = bounds.unit,
                                  .arithmetic = bounds.size <= MOST_SHORT_SUM * bounds.unit
                                                    ? SUM_OF_SHORT_QUADS
                                                    : SUM_OF_QUADS};
    const bool may_fit = (plan->by_filter || block->channels % 4 == 0) &&
                         bounds.planes.largest <= MOST_QUAD_SIZE * bounds.planes.unit &&
                         weight <= MOST_QUAD_SIZE * step && step * w.scale >= 1 &&
                         step * w.scale <= 0x1p14;
    if (!may_fit || !add_quads(worker, block, operands.first_row, quads, ilogb(step * w.scale))) {
        drop_signs(worker, block);
        add_pairs(worker, block, operands.first_row, worker->sums.sizes, sum);
    }
    return true;
}

static void add_whole_pairs(struct conv_worker *worker, const struct block *block,
                            struct operands operands, double *sums, struct product product)
{
    const struct pairing whole = {.scale = 1, .largest = -INT16_MIN};
    pack_pairs(worker, block, operands, whole, whole);
    product.unit = 1;
    add_pairs(worker, block, operands.first_row, sums, product);
}

void block_add_quickly(struct conv_worker *worker, const struct block *block,
                       struct operands operands, double *sums, struct product product,
                       bool exact_in_floats)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    const bool pays = packing_pays(worker, block);
    if (pays && fits_pairs(plan, block) && (plan->kernels->pairs_are_quick || !exact_in_floats)) {
        add_whole_pairs(worker, block, operands, sums, product);
        return;
    }
    if (pays && exact_in_floats) {
        plan->kernels->pack_floats(operands.planes, block->channels * plan->plane_pitch,
                                   worker->mapped_planes);
        plan->kernels->pack_floats(operands.left, rows * plan->left_pitch, worker->mapped_left);
        operands = block_mapped(worker, operands.first_row);
        product.arithmetic = SUM_OF_FLOATS;
    }
    block_add_products(worker, block, operands, sums, product);
}

void block_add_bytes(struct conv_worker *worker, const struct block *block, int64_t first_row,
                     double *sums, struct product product)
{
    product.left_pitch = worker->plan->left_pitch * (int)sizeof(double);
    product.unit = 1;
    block_add_products(worker, block, block_mapped(worker, first_row), sums, product);
}
