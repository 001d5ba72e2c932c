#include "fast/conv_products.h"

#include "core/integer.h"

#include <math.h>
#include <string.h>

enum { FEWEST_FLOAT_USES = 16, FEWEST_GAUGED_TERMS = 16, FEWEST_GAUGE_USES = 4 };
/* Discounting a zero takes as long as counting so many weights, if enough rows share the count. */
enum { ZERO_COST = 10, FEWEST_SHARERS = 8 };

/* Some of the terms of all of a tile's sums. */
struct block {
    const struct sweeps *sweeps;
    int64_t first_channel;
    int channels, taps;
    int pixels;     /* the columns of its planes */
    int left_cells; /* in a row of the left matrix */
    int left_live;  /* of those, how many are elements of the tensor */
    bool continues; /* it is not the first */
};

/* One group's share of a block. */
struct operands {
    const double *planes, *left;
    int64_t first_row;
};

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

static void load_operands(struct conv_worker *worker, const struct block *block)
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

static int term_number(const struct conv_plan *plan, const struct block *block, int channel,
                       int tap)
{
    return plan->channels_innermost ? tap * block->channels + channel : channel * block->taps + tap;
}

static void number_terms(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    for (int channel = 0; channel < block->channels; channel++)
        for (int tap = 0; tap < block->taps; tap++)
            worker->term_cells[term_number(plan, block, channel, tap)] =
                channel * plan->plane_pitch + worker->tap_cells[tap];
}

/* As the plain loops take them. Backward that is by rising output, which without `flip` is by
 * falling tap. */
static void order_terms(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    for (int channel = 0; channel < block->channels; channel++) {
        for (int tap = 0; tap < block->taps; tap++) {
            const int rank = plan->window.flip ? tap : block->taps - 1 - tap;
            const int turn = plan->window.backward ? channel * block->taps + rank
                                                   : tap * block->channels + channel;
            worker->term_order[turn] = term_number(plan, block, channel, tap);
        }
    }
}

/* Into rows of `sums` from `first_row` on. */
static void add_products(const struct conv_worker *worker, const struct block *block,
                         struct operands operands, double *sums, struct product product)
{
    const struct conv_plan *plan = worker->plan;
    product.left = operands.left;
    product.right = operands.planes;
    product.cells = worker->term_cells;
    product.cell_step = block->taps == 1 ? plan->plane_pitch : 0;
    product.out = sums + operands.first_row * plan->out_pitch;
    product.left_pitch = plan->left_pitch;
    product.out_pitch = plan->out_pitch;
    product.rows = product.rows ? product.rows : worker->tile.rows;
    product.terms = block->channels * block->taps;
    product.columns = block->pixels;
    if (plan->in_order)
        plan->kernels->multiply_in_order(&product, worker->term_order, &plan->conv->numerics);
    else
        (plan->by_filter ? plan->kernels->correlate : plan->kernels->multiply)(&product);
}

static double map_planes(struct conv_worker *worker, const struct block *block,
                         struct operands operands, enum mapping mapping)
{
    const struct conv_plan *plan = worker->plan;
    return plan->kernels->map(mapping, &plan->image_reading, operands.planes, worker->mapped_planes,
                              block->channels * plan->plane_pitch);
}

static double map_left(struct conv_worker *worker, struct operands operands, enum mapping mapping)
{
    const struct conv_plan *plan = worker->plan;
    return plan->kernels->map(mapping, &plan->left_reading, operands.left, worker->mapped_left,
                              worker->tile.rows * plan->left_pitch);
}

static struct operands mapped(const struct conv_worker *worker, int64_t first_row)
{
    return (struct operands){worker->mapped_planes, worker->mapped_left, first_row};
}

static void spread_survey(struct conv_worker *worker, int cells, struct extremes survey)
{
    cells_fill(worker->largest, cells + ROW_SLACK - 1, survey.largest);
    cells_fill(worker->units, cells + ROW_SLACK - 1, survey.unit);
}

static struct extremes survey_plane(struct conv_worker *worker, int64_t channel,
                                    const double *plane)
{
    const struct conv_plan *plan = worker->plan;
    struct kept_planes *kept = &worker->kept;
    if (channel < kept->surveyed)
        return kept->surveys[channel];
    const struct extremes survey = plan->kernels->survey(plane, plan->plane_pitch, true);
    if (plan->keeps_planes && channel == kept->surveyed)
        kept->surveys[kept->surveyed++] = survey;
    return survey;
}

/* Finds how large and how coarse the values are that each cell of a left row is multiplied by. */
static void survey_planes(struct conv_worker *worker, const struct block *block,
                          const double *planes, bool fine)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->by_filter || !fine) {
        const int cells = block->channels * plan->plane_pitch;
        spread_survey(worker, block->left_cells, plan->kernels->survey(planes, cells, fine));
        return;
    }
    /* By channel, since data=wide pairs coarse channels with fine weights and the reverse. */
    spread_survey(worker, block->left_cells, (struct extremes){0});
    for (int channel = 0; channel < block->channels; channel++) {
        const struct extremes survey = survey_plane(worker, block->first_channel + channel,
                                                    planes + (int64_t)channel * plan->plane_pitch);
        for (int tap = 0; tap < block->taps; tap++) {
            worker->largest[term_number(plan, block, channel, tap)] = survey.largest;
            worker->units[term_number(plan, block, channel, tap)] = survey.unit;
        }
    }
}

/* Every partial sum is a multiple of the unit and no larger than the size. Here that makes it a
 * normal f32 number; and each operand of a term that is not zero has at most 24 bits too. */
static bool floats_are_exact(struct term_bounds bounds)
{
    return bounds.size < bounds.unit * 0x1.fffp23 && bounds.unit >= 0x1p-126 &&
           bounds.size < 0x1p127;
}

/* Returns whether the block's sums are exact in f32. */
static bool bound_rows(struct conv_worker *worker, const struct block *block,
                       struct operands operands, bool fine)
{
    const struct conv_plan *plan = worker->plan;
    bool in_floats = true;
    survey_planes(worker, block, operands.planes, fine);
    for (int64_t row = 0; row < worker->tile.rows; row++) {
        const double *left = operands.left + row * plan->left_pitch;
        struct term_bounds more = plan->kernels->weigh(
            left, worker->largest, fine ? worker->units : NULL, block->left_cells);
        if (!isfinite(more.size)) {
            worker->wild_rows[operands.first_row + row] = true;
            more.size = 0;
            for (int cell = 0; cell < block->left_cells; cell++)
                more.size += isfinite(left[cell]) ? fabs(left[cell]) * worker->largest[cell] : 0;
        }
        if (plan->image->type->is_integer && plan->left->type->is_integer)
            more.unit = 1;
        in_floats &= floats_are_exact(more);
        struct term_bounds *bounds = &worker->bounds[operands.first_row + row];
        bounds->size += more.size;
        bounds->unit = more.unit < bounds->unit ? more.unit : bounds->unit;
    }
    return in_floats;
}

/* After bound_rows. */
static void bound_alignment(struct conv_worker *worker, const struct block *block,
                            struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    if (conv_alignment_bound(plan, 1, 1) == 0)
        return;
    const double x = plan->kernels->survey(worker->largest, block->left_cells, false).largest;
    const double w =
        plan->kernels->survey(operands.left, worker->tile.rows * plan->left_pitch, false).largest;
    worker->tile.alignment = fmax(worker->tile.alignment, conv_alignment_bound(plan, x, w));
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
    return !worker->plan->by_filter && (int64_t)worker->tile.rows * block->taps >= fewest_uses &&
           block->left_cells >= fewest_uses && block->pixels >= fewest_uses;
}

/* So many products of 16 bits and 9, or of 12 and 12 with their signs, fit an int32. */
static bool has_pairs(const struct block *block)
{
    return block->channels % 2 == 0 && block->left_cells <= 256;
}

static bool fits_pairs(const struct conv_plan *plan, const struct block *block)
{
    return fits_int16(plan->image) && fits_int16(plan->left) && plan->left->type->bytes == 1 &&
           has_pairs(block);
}

/* Pairs each of the block's first half of channels with one of the second. Returns whether all
 * fit. */
static bool pack_pairs(struct conv_worker *worker, const struct block *block,
                       struct operands operands, struct pairing x, struct pairing w)
{
    const struct conv_plan *plan = worker->plan;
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
    paired.channels /= 2;
    product.arithmetic = SUM_OF_PAIRS;
    number_terms(worker, &paired);
    add_products(worker, &paired, mapped(worker, first_row), sums, product);
    number_terms(worker, block);
}

/* A guess from some of the numbers. It leaves room for others four times as large. */
static struct pairing pairing_like(const struct kernels *kernels, const double *cells, int count)
{
    const double largest = kernels->survey(cells, count, false).largest;
    return (struct pairing){.scale = largest > 0 ? ldexp(256, -ilogb(largest)) : 1,
                            .largest = 2047};
}

/* The totals of 8-bit floats, and their sizes if `facts` has them. With so few bits, most of those
 * whose sums are exact in f32 are small multiples of one step. False if these are not; it has then
 * added nothing. After bound_rows. */
static bool add_fp8_pairs(struct conv_worker *worker, const struct block *block,
                          struct operands operands, unsigned facts)
{
    const struct conv_plan *plan = worker->plan;
    if (!dtype_is_fp8(plan->image->type) || !dtype_is_fp8(plan->left->type) ||
        !plan->kernels->pairs_are_quick || !packing_pays(worker, block) || !has_pairs(block))
        return false;
    struct pairing x = pairing_like(plan->kernels, worker->largest, block->left_cells);
    struct pairing w = pairing_like(plan->kernels, operands.left, block->left_cells);
    if (!pack_pairs(worker, block, operands, x, w))
        return false;
    const struct product sum = {.continues = block->continues, .unit = 1 / (x.scale * w.scale)};
    add_pairs(worker, block, operands.first_row, worker->sums.totals, sum);
    if (facts & FACT_SIZES) {
        x.drops_signs = w.drops_signs = true;
        pack_pairs(worker, block, operands, x, w);
        add_pairs(worker, block, operands.first_row, worker->sums.sizes, sum);
    }
    return true;
}

/* add_products, but in f32 or in pairs if that is exact and quicker. That overwrites the mapped
 * operands. */
static void add_quickly(struct conv_worker *worker, const struct block *block,
                        struct operands operands, double *sums, struct product product,
                        bool exact_in_floats)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    const bool pays = packing_pays(worker, block);
    if (pays && fits_pairs(plan, block) && (plan->kernels->pairs_are_quick || !exact_in_floats)) {
        const struct pairing whole = {.scale = 1, .largest = -INT16_MIN};
        pack_pairs(worker, block, operands, whole, whole);
        product.unit = 1;
        add_pairs(worker, block, operands.first_row, sums, product);
        return;
    }
    if (pays && exact_in_floats) {
        plan->kernels->pack_floats(operands.planes, block->channels * plan->plane_pitch,
                                   worker->mapped_planes);
        plan->kernels->pack_floats(operands.left, rows * plan->left_pitch, worker->mapped_left);
        operands = mapped(worker, operands.first_row);
        product.arithmetic = product.arithmetic == SUM_OF_DOUBLES ? SUM_OF_FLOATS : LEAST_OF_FLOATS;
    }
    add_products(worker, block, operands, sums, product);
}

/* They bound short sums poorly, and cost as much as the sizes of a few rows. */
static bool gauges_pay(const struct conv_plan *plan)
{
    const int64_t sharing = plan->by_filter ? 1 : plan->block_channels;
    return plan->terms >= (double)work_budget(plan->work, FEWEST_GAUGED_TERMS) &&
           plan->tile_rows * sharing >= work_budget(plan->work, FEWEST_GAUGE_USES);
}

/* Guesses from one plane and one row what else the tile will need, which is cheapest to learn
 * while the operands are at hand. A wrong guess costs only time. */
static unsigned guess_needs(struct conv_worker *worker, const struct block *block)
{
    const struct conv_plan *plan = worker->plan;
    if (conv_sums_integers(plan->conv))
        return 0;
    enum { SAMPLE = 64 };
    const int skip = (int)max64(plan->plane_pitch / 2 - SAMPLE, 0) / ROW_SLACK * ROW_SLACK;
    const int cells = (int)min64(plan->plane_pitch - skip, SAMPLE);
    const struct extremes sample = plan->kernels->survey(worker->planes + skip, cells, true);
    /* Zeros say nothing of the other pixels. */
    spread_survey(worker, block->left_cells,
                  sample.largest > 0 ? sample : (struct extremes){1, 1, 1});
    struct term_bounds bounds =
        plan->kernels->weigh(worker->left, worker->largest, worker->units, block->left_cells);
    bounds.size *= plan->terms / block->left_live;

    const bool may_be_exact = bounds.size < bounds.unit * 0x1p48;
    const bool may_collapse =
        bounds.size < bounds.unit * 4 / adder_of(&plan->conv->numerics, false).eps &&
        (!plan->conv->scales_sum ||
         conv_sum_scale(plan->conv, conv_row_coordinate(worker, 0)).loss == 0);
    if (plan->may_accept && !plan->wild_weights && !may_collapse)
        return FACT_NO_BOUNDS | (gauges_pay(plan) ? FACT_GAUGES : FACT_SIZES);
    return (may_be_exact ? FACT_UNIT_BOUNDS : 0U) |
           (plan->splits || (plan->intervals && !may_collapse) ? FACT_SIZES : 0U);
}

static int64_t tile_cells(const struct conv_worker *worker)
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
        memset(worker->sums.errors, 0, (size_t)tile_cells(worker) * sizeof(double));
    worker->tile.has_errors = true;
    add_products(worker, block, mapped(worker, first_row), worker->sums.errors,
                 (struct product){.continues = true});
}

static void add_errors(struct conv_worker *worker, const struct block *block,
                       struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    struct conv_tile *tile = &worker->tile;
    if (map_planes(worker, block, operands, MAP_UNCERTAINTY) != 0) {
        tile->fragile |= is_fragile(plan->kernels, &plan->image_reading, operands.planes,
                                    block->channels * plan->plane_pitch);
        map_left(worker, operands, MAP_WIDENED);
        add_error_products(worker, block, operands.first_row);
    }
    if (map_left(worker, operands, MAP_UNCERTAINTY) != 0) {
        tile->fragile |= is_fragile(plan->kernels, &plan->left_reading, operands.left,
                                    tile->rows * plan->left_pitch);
        map_planes(worker, block, operands, MAP_SIZE);
        add_error_products(worker, block, operands.first_row);
    }
}

/* While a tile's terms are being counted, a count is the sum of its group's and its row's own. */
static double *own_counts(struct conv_worker *worker)
{
    if (!worker->tile.counts_by_row)
        memset(worker->sums.counts, 0, (size_t)tile_cells(worker) * sizeof(double));
    worker->tile.counts_by_row = true;
    return worker->sums.counts;
}

static void join_counts(struct conv_worker *worker)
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
    add_quickly(worker, block, mapped(worker, first_row), own_counts(worker),
                (struct product){.continues = true}, true);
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

/* But for the zeros of the left matrix, a group's rows all have the same counts. */
static void add_counts(struct conv_worker *worker, const struct block *block,
                       struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const double cells = (double)tile->rows * block->left_live;
    map_planes(worker, block, operands, MAP_NONZERO);
    const double zeros = cells - map_left(worker, operands, MAP_NONZERO);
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
    add_products(worker, block, mapped(worker, operands.first_row / tile->rows),
                 worker->shared_counts, (struct product){.continues = true, .rows = 1});
}

/* allow_for_split (numeric/sum.c). A low part is one more term, lx lw joins D, and the sizes grow
 * on both sides together by 4 lx (|w| + lw) + (|x| + lx) 4 lw. That is a multiple of the product's
 * unit, as the test for a collapse needs. */
static void add_low_parts(struct conv_worker *worker, const struct block *block,
                          struct operands operands)
{
    const struct operands both = mapped(worker, operands.first_row);
    const struct product more = {.continues = true};
    const bool x_splits = map_planes(worker, block, operands, MAP_HAS_LOW) != 0;
    if (x_splits) {
        map_left(worker, operands, MAP_NONZERO);
        count_by_row(worker, block, operands.first_row);
        map_planes(worker, block, operands, MAP_FOUR_LOWS);
        map_left(worker, operands, MAP_SIZE_AND_LOW);
        add_products(worker, block, both, worker->sums.sizes, more);
    }
    const bool w_splits = map_left(worker, operands, MAP_HAS_LOW) != 0;
    if (w_splits) {
        map_planes(worker, block, operands, MAP_NONZERO);
        count_by_row(worker, block, operands.first_row);
        map_planes(worker, block, operands, MAP_SIZE_AND_LOW);
        map_left(worker, operands, MAP_FOUR_LOWS);
        add_products(worker, block, both, worker->sums.sizes, more);
    }
    if (x_splits && w_splits) {
        map_planes(worker, block, operands, MAP_LOW);
        map_left(worker, operands, MAP_LOW);
        add_error_products(worker, block, operands.first_row);
    }
}

/* Whether the product of two such types' units is always a normal f32 number. */
static bool has_float_units(const struct dtype *type)
{
    return type->highest < 0x1p63 && (type->is_integer || type->format->least_subnormal >= 0x1p-63);
}

static void add_gauges(struct conv_worker *worker, const struct block *block,
                       struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    const int rows = worker->tile.rows;
    double *out = worker->column_gauges + operands.first_row / rows * GAUGE_COUNT * plan->out_pitch;
    plan->kernels->gauge_rows(operands.left, plan->left_pitch, rows, block->left_cells,
                              block->continues, worker->row_gauges + operands.first_row);
    if (plan->by_filter)
        plan->kernels->gauge_terms(&(struct product){.right = operands.planes,
                                                     .cells = worker->term_cells,
                                                     .out = out,
                                                     .out_pitch = plan->out_pitch,
                                                     .terms = block->channels * block->taps,
                                                     .columns = block->pixels,
                                                     .continues = block->continues});
    else
        plan->kernels->gauge_columns(&(struct gauged_planes){operands.planes, worker->tap_cells,
                                                             block->channels, block->taps,
                                                             plan->plane_pitch, block->pixels, out,
                                                             plan->out_pitch, block->continues},
                                     worker->plane_gauges);
}

/* A single row reads each pixel for a few products only, so all its facts are found in one pass. */
static bool takes_one_pass(const struct conv_plan *plan, unsigned facts)
{
    return facts & FACT_TOTALS && facts & FACT_SIZES && plan->intervals && plan->tile_rows == 1 &&
           !plan->by_filter;
}

static void add_sized_row(struct conv_worker *worker, const struct block *block,
                          struct operands operands)
{
    const int64_t first = operands.first_row * worker->plan->out_pitch;
    const struct product product = {.left = operands.left,
                                    .right = operands.planes,
                                    .cells = worker->term_cells,
                                    .out = worker->sums.totals + first,
                                    .terms = block->channels * block->taps,
                                    .columns = block->pixels,
                                    .continues = block->continues};
    worker->tile.counts_by_row = true;
    worker->plan->kernels->multiply_sized(&product, worker->sums.sizes + first,
                                          worker->sums.counts + first);
}

static void add_group(struct conv_worker *worker, const struct block *block,
                      struct operands operands, unsigned facts)
{
    const struct product sum = {.continues = block->continues};
    if (worker->plan->in_order) {
        add_products(worker, block, operands, worker->sums.totals, sum);
        return;
    }
    bool exact_in_floats = false; /* the totals, and so the sizes */
    if (facts & FACT_GAUGES)
        add_gauges(worker, block, operands);
    if (facts & (FACT_TOTALS | FACT_LATE_BOUNDS) && !(facts & FACT_NO_BOUNDS)) {
        exact_in_floats = bound_rows(worker, block, operands, facts & FACT_UNIT_BOUNDS);
        bound_alignment(worker, block, operands);
    }
    const bool is_one_pass = takes_one_pass(worker->plan, facts);
    const bool in_pairs = facts & FACT_TOTALS && exact_in_floats && !is_one_pass &&
                          add_fp8_pairs(worker, block, operands, facts);
    if (is_one_pass)
        add_sized_row(worker, block, operands);
    else if (facts & FACT_TOTALS && !in_pairs)
        add_quickly(worker, block, operands, worker->sums.totals, sum, exact_in_floats);
    if (facts & FACT_TOTALS && worker->plan->needs_errors)
        add_errors(worker, block, operands);
    if (facts & FACT_SIZES && !is_one_pass && !in_pairs) {
        map_planes(worker, block, operands, MAP_SIZE);
        map_left(worker, operands, MAP_SIZE);
        add_quickly(worker, block, mapped(worker, operands.first_row), worker->sums.sizes, sum,
                    exact_in_floats);
    }
    if (facts & FACT_SIZES && !is_one_pass && worker->plan->intervals)
        add_counts(worker, block, operands);
    if (facts & FACT_SIZES && worker->plan->splits)
        add_low_parts(worker, block, operands);
    if (facts & FACT_UNITS) {
        map_planes(worker, block, operands, MAP_UNIT);
        map_left(worker, operands, MAP_UNIT);
        add_quickly(worker, block, mapped(worker, operands.first_row), worker->sums.units,
                    (struct product){.continues = block->continues, .arithmetic = LEAST_OF_DOUBLES},
                    has_float_units(worker->plan->image->type) &&
                        has_float_units(worker->plan->left->type));
    }
}

/* Returns `facts`, with what it chose to learn besides. */
static unsigned add_block(struct conv_worker *worker, struct block *block, unsigned facts)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    load_operands(worker, block);
    number_terms(worker, block);
    if (plan->in_order)
        order_terms(worker, block);
    else if (!block->continues && facts & FACT_TOTALS)
        facts |= guess_needs(worker, block);
    if (!block->continues && facts & FACT_SIZES && plan->intervals && !takes_one_pass(plan, facts))
        memset(worker->shared_counts, 0,
               (size_t)tile->groups * (size_t)plan->out_pitch * sizeof(double));

    for (int64_t group = 0; group < tile->groups; group++)
        add_group(worker, block,
                  (struct operands){worker->planes + group * block->channels * plan->plane_pitch,
                                    worker->left + group * tile->rows * plan->left_pitch,
                                    group * tile->rows},
                  facts);
    block->continues = true;
    return facts;
}

static unsigned sum_over_weights(struct conv_worker *worker, unsigned facts)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const int64_t chunks = tiling_count_chunks(&tile->tiling, &tile->sweeps);
    if (chunks == 0) /* a phase that no tap reaches */
        memset(worker->sums.totals, 0, (size_t)tile_cells(worker) * sizeof(double));
    struct sweeps chunk;
    struct block block = {.sweeps = &chunk, .pixels = tile->columns};
    for (int64_t number = 0; number < chunks; number++) {
        chunk = tiling_chunk(&tile->tiling, &tile->sweeps, number);
        block.taps = tiling_inputs(&tile->tiling, &chunk, plan->image, &worker->plane_runs,
                                   worker->tap_cells);
        for (int64_t first = 0; first < plan->channels_per_group; first += plan->block_channels) {
            block.first_channel = first;
            block.channels = (int)min64(plan->block_channels, plan->channels_per_group - first);
            block.left_cells = block.left_live = block.channels * block.taps;
            facts = add_block(worker, &block, facts);
        }
    }
    return chunks == 0 ? FACT_TOTALS : facts;
}

static unsigned sum_over_pixels(struct conv_worker *worker, unsigned facts)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    /* correlate leaves the cells past a row's end unwritten. */
    double *const rows[] = {worker->sums.totals, worker->sums.sizes, worker->sums.units};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (int64_t row = 0; row < (int64_t)tile->groups * tile->rows; row++)
            cells_fill(rows[i] + row * plan->out_pitch + tile->columns, ROW_SLACK - 1, 0);
    for (int64_t row = 0; plan->may_accept && row < (int64_t)tile->groups * GAUGE_COUNT; row++)
        cells_fill(worker->column_gauges + row * plan->out_pitch + tile->columns, ROW_SLACK - 1, 0);

    struct sweeps pixels;
    struct block block = {
        .sweeps = &pixels, .first_channel = tile->first_channel, .channels = tile->channels};
    for (int64_t number = 0; number < plan->pixel_tiles; number++) {
        pixels = tiling_tile(&plan->tiling, &tile->sweeps, number);
        const struct tiling tiling = tiling_fit(&plan->tiling, &pixels);
        block.taps =
            tiling_inputs(&tiling, &pixels, plan->image, &worker->plane_runs, worker->tap_cells);
        tiling_outputs(&tiling, &pixels, plan->left, &worker->left_runs);
        block.pixels = block.left_cells = tiling.columns;
        block.left_live = 1;
        for (int i = 0; i < BOX_RANK; i++)
            block.left_live *= tiling.outputs[i];
        facts = add_block(worker, &block, facts);
    }
    return facts;
}

void conv_learn(struct conv_worker *worker, unsigned facts)
{
    struct conv_tile *tile = &worker->tile;
    for (int row = 0; facts & FACT_TOTALS && row < tile->groups * tile->rows; row++) {
        worker->bounds[row] = (struct term_bounds){0, INFINITY};
        worker->wild_rows[row] = false;
    }
    const unsigned learnt =
        worker->plan->by_filter ? sum_over_pixels(worker, facts) : sum_over_weights(worker, facts);
    if (learnt & FACT_SIZES && tile->counts_by_row && !takes_one_pass(worker->plan, learnt))
        join_counts(worker);
    tile->facts |= learnt;
}
