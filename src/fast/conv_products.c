#include "fast/conv_products.h"

#include "core/integer.h"
#include "fast/conv_counts.h"
#include "fast/conv_narrow.h"
#include "fast/conv_row.h"

#include <math.h>
#include <string.h>

enum { FEWEST_GAUGED_TERMS = 16, FEWEST_GAUGE_USES = 4 };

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

/* Finds how large and how coarse the values are that each cell of a left row is multiplied by.
 * Returns the same of them all. */
static struct extremes survey_planes(struct conv_worker *worker, const struct block *block,
                                     const double *planes, bool fine)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->by_filter || !fine) {
        const int cells = block->channels * plan->plane_pitch;
        const struct extremes survey = plan->kernels->survey(planes, cells, fine);
        spread_survey(worker, block->left_cells, survey);
        return survey;
    }
    /* By channel, since data=wide pairs coarse channels with fine weights and the reverse. */
    spread_survey(worker, block->left_cells, (struct extremes){0});
    struct extremes all = {.unit = INFINITY};
    for (int channel = 0; channel < block->channels; channel++) {
        const struct extremes survey = survey_plane(worker, block->first_channel + channel,
                                                    planes + (int64_t)channel * plan->plane_pitch);
        for (int tap = 0; tap < block->taps; tap++) {
            worker->largest[block_term_number(plan, block, channel, tap)] = survey.largest;
            worker->units[block_term_number(plan, block, channel, tap)] = survey.unit;
        }
        all.largest = survey.largest > all.largest ? survey.largest : all.largest;
        all.unit = survey.unit < all.unit ? survey.unit : all.unit;
    }
    return all;
}

/* Every partial sum is a multiple of the unit and no larger than the size. Here that makes it a
 * normal f32 number; and each operand of a term that is not zero has at most 24 bits too. */
static bool floats_are_exact(struct term_bounds bounds)
{
    return bounds.size < bounds.unit * 0x1.fffp23 && bounds.unit >= 0x1p-126 &&
           bounds.size < 0x1p127;
}

static struct block_bounds bound_rows(struct conv_worker *worker, const struct block *block,
                                      struct operands operands, bool fine)
{
    const struct conv_plan *plan = worker->plan;
    struct block_bounds all = {survey_planes(worker, block, operands.planes, fine), 0, INFINITY,
                               true};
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
        all.fits_floats &= floats_are_exact(more);
        all.size = more.size > all.size ? more.size : all.size;
        all.unit = more.unit < all.unit ? more.unit : all.unit;
        struct term_bounds *bounds = &worker->bounds[operands.first_row + row];
        bounds->size += more.size;
        bounds->unit = more.unit < bounds->unit ? more.unit : bounds->unit;
    }
    return all;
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
    const bool is_coarse =
        bounds.size < bounds.unit * 4 / adder_of(&plan->conv->numerics, false).eps;
    const struct sum_scale scale = conv_row_scale(worker, 0);
    const bool may_collapse = is_coarse && scale.loss == 0;
    if (plan->accepting == ACCEPT_NEAR_SUMS && !plan->wild_weights && !may_collapse)
        return (is_coarse ? FACT_UNIT_BOUNDS : FACT_NO_BOUNDS) |
               (gauges_pay(plan) ? FACT_GAUGES : FACT_SIZES);
    const unsigned bounded = may_be_exact ? FACT_UNIT_BOUNDS : 0U;
    /* Operands that may be scaled in 16 bits give a D that is nearly all of E. */
    if (plan->accepting == ACCEPT_VALUES && !plan->wild_weights && !plan->splits &&
        scale.operand_loss > 0 && !scale.is_lossier_unscaled)
        return bounded | FACT_SIZES | FACT_NO_COUNTS;
    return bounded | (plan->splits || (plan->intervals && !may_collapse) ? FACT_SIZES : 0U);
}

/* Its values are f32 numbers, and their lowest bits are exponents (product.h). */
static bool has_byte_exponents(const struct dtype *type)
{
    return type->highest < 0x1p23 && (type->is_integer || type->format->least_subnormal >= 0x1p-31);
}

static void add_units(struct conv_worker *worker, const struct block *block,
                      struct operands operands)
{
    const struct conv_plan *plan = worker->plan;
    struct product least = {.continues = block->continues, .arithmetic = LEAST_OF_DOUBLES};
    if (!has_byte_exponents(plan->image->type) || !has_byte_exponents(plan->left->type)) {
        block_map_planes(worker, block, operands, MAP_UNIT);
        block_map_left(worker, operands, MAP_UNIT);
        block_add_products(worker, block, block_mapped(worker, operands.first_row),
                           worker->sums.units, least);
        return;
    }
    plan->kernels->pack_exponents(operands.planes, block->channels * plan->plane_pitch,
                                  worker->mapped_planes);
    for (int64_t row = 0; row < worker->tile.rows; row++)
        plan->kernels->pack_exponents(operands.left + row * plan->left_pitch, plan->left_pitch,
                                      worker->mapped_left + row * plan->left_pitch);
    least.arithmetic = LEAST_OF_EXPONENTS;
    block_add_bytes(worker, block, operands.first_row, worker->sums.units, least);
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

static bool counts_terms(const struct conv_plan *plan, unsigned facts)
{
    return facts & FACT_LATE_COUNTS || (facts & FACT_SIZES && !(facts & FACT_NO_COUNTS) &&
                                        plan->intervals && !takes_one_pass(plan, facts));
}

static void add_sized_row(struct conv_worker *worker, const struct block *block,
                          struct operands operands, bool counts)
{
    const int64_t first = operands.first_row * worker->plan->out_pitch;
    const struct product product = {.left = operands.left,
                                    .right = operands.planes,
                                    .cells = worker->term_cells,
                                    .out = worker->sums.totals + first,
                                    .terms = block->channels * block->taps,
                                    .columns = block->pixels,
                                    .continues = block->continues};
    worker->tile.counts_by_row = counts;
    worker->plan->kernels->multiply_sized(&product, worker->sums.sizes + first,
                                          counts ? worker->sums.counts + first : NULL);
}

static void add_group(struct conv_worker *worker, const struct block *block,
                      struct operands operands, unsigned facts)
{
    if (worker->plan->in_order) {
        block_add_products(worker, block, operands, worker->sums.totals,
                           (struct product){.continues = block->continues});
        return;
    }
    struct block_bounds bounds = {0};
    if (facts & FACT_GAUGES)
        add_gauges(worker, block, operands);
    if (facts & (FACT_TOTALS | FACT_LATE_BOUNDS) && !(facts & FACT_NO_BOUNDS)) {
        bounds = bound_rows(worker, block, operands, facts & FACT_UNIT_BOUNDS);
        bound_alignment(worker, block, operands);
    }
    const bool is_one_pass = takes_one_pass(worker->plan, facts);
    const bool in_pairs = facts & FACT_TOTALS && !is_one_pass &&
                          block_add_float_pairs(worker, block, operands, facts, bounds);
    if (is_one_pass)
        add_sized_row(worker, block, operands, !(facts & FACT_NO_COUNTS));
    else if (facts & FACT_TOTALS && !in_pairs)
        block_add_quickly(worker, block, operands, worker->sums.totals, bounds.fits_floats);
    if (facts & FACT_TOTALS && worker->plan->needs_errors)
        block_add_errors(worker, block, operands);
    if (facts & FACT_SIZES && !is_one_pass && !in_pairs) {
        block_map_planes(worker, block, operands, MAP_SIZE);
        block_map_left(worker, operands, MAP_SIZE);
        block_add_quickly(worker, block, block_mapped(worker, operands.first_row),
                          worker->sums.sizes, bounds.fits_floats);
    }
    if (counts_terms(worker->plan, facts))
        block_add_counts(worker, block, operands);
    if (facts & FACT_SIZES && worker->plan->splits)
        block_add_low_parts(worker, block, operands);
    if (facts & FACT_UNITS)
        add_units(worker, block, operands);
}

/* Returns `facts`, with what it chose to learn besides. */
static unsigned add_block(struct conv_worker *worker, struct block *block, unsigned facts)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    block_load_operands(worker, block);
    block_number_terms(worker, block);
    if (plan->in_order)
        block_order_terms(worker, block);
    else if (!block->continues && facts & FACT_TOTALS)
        facts |= guess_needs(worker, block);
    if (!block->continues && (facts & FACT_NO_COUNTS || counts_terms(plan, facts)))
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
        memset(worker->sums.totals, 0, (size_t)conv_tile_cells(worker) * sizeof(double));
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
    for (int64_t row = 0;
         plan->accepting == ACCEPT_NEAR_SUMS && row < (int64_t)tile->groups * GAUGE_COUNT; row++)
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
    if (counts_terms(worker->plan, learnt) && tile->counts_by_row)
        conv_join_counts(worker);
    tile->facts |= learnt;
}
