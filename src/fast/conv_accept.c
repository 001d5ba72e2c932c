#include "fast/conv_accept.h"

#include "core/integer.h"
#include "fast/conv_products.h"
#include "fast/conv_resum.h"
#include "fast/conv_row.h"

#include <math.h>

/* A gauge is a sum of at most MOST_TERMS numbers of one sign, and so is within ROOM of itself. */
static const double MOST_TERMS = 0x1p30, ROOM = 0x1p-20;

enum { FREE_DOUBTS = 4, MOST_DOUBTS = 2048 };

static bool may_accept_near_sums(const struct conv_plan *plan)
{
    const struct numerics *numerics = &plan->conv->numerics;
    const bool has_f32_weights = plan->left->type->format == &FORMAT_F32 && !plan->conv->in_reals;
    if (plan->image->type->format != &FORMAT_F32 || plan->output->type->format != &FORMAT_F32 ||
        !(has_f32_weights || plan->left->type->is_integer))
        return false;
    return plan->work->judging->is_calm && !plan->work->carry && !plan->needs_errors &&
           plan->terms <= MOST_TERMS && numerics->acc == &FORMAT_F32 && !numerics->acc_bits &&
           !numerics->depth;
}

static bool may_accept_values(const struct conv_plan *plan)
{
    const struct conv *conv = plan->conv;
    const struct numerics *numerics = &conv->numerics;
    const struct format *format = plan->work->judging->dense.type->format;
    const bool may_add_late = plan->output->type->format != &FORMAT_F32 &&
                              (view_present(&conv->bias) || view_present(&conv->residual));
    return format && format != &FORMAT_F32 && !may_add_late && !conv_sums_integers(conv) &&
           !conv->params.clamp.has_min && !conv->params.clamp.has_max &&
           numerics->round == TIES_TO_EVEN && !numerics->any_tie && !numerics->ftz;
}

enum accepting conv_accepting(const struct conv_plan *plan)
{
    const struct conv *conv = plan->conv;
    if (!work_judges(plan->work) || plan->work->judging->bits || plan->in_order || plan->folds ||
        (conv->params.act != REFOPS_IDENTITY && conv->params.act != REFOPS_RELU) ||
        conv->numerics.transform != REFOPS_TRANSFORM_NONE)
        return ACCEPT_NOTHING;
    return may_accept_near_sums(plan) ? ACCEPT_NEAR_SUMS
           : may_accept_values(plan)  ? ACCEPT_VALUES
                                      : ACCEPT_NOTHING;
}

void conv_accept_init(struct conv_worker *worker, struct allocator *allocator)
{
    const struct conv_plan *plan = worker->plan;
    const int64_t groups = plan->tile_groups;
    worker->doubts = allocator_take(allocator, MOST_DOUBTS, sizeof *worker->doubts);
    if (plan->accepting != ACCEPT_NEAR_SUMS)
        return;
    worker->row_gauges =
        allocator_take(allocator, groups * plan->tile_rows, sizeof *worker->row_gauges);
    worker->column_gauges = allocator_cells(allocator, groups * GAUGE_COUNT * plan->out_pitch);
    worker->plane_gauges = allocator_cells(allocator, (int64_t)GAUGE_COUNT * plan->plane_pitch);
}

static double *column_gauge(const struct conv_worker *worker, int64_t group, int gauge)
{
    return worker->column_gauges + (group * GAUGE_COUNT + gauge) * worker->plan->out_pitch;
}

/* The squares become norms. */
static void take_roots(struct conv_worker *worker)
{
    for (int group = 0; group < worker->tile.groups; group++) {
        double *cells = column_gauge(worker, group, GAUGE_SQUARES);
        for (int column = 0; column < worker->tile.columns; column++)
            cells[column] = sqrt(cells[column]);
    }
}

static struct bounded_sums common_bounds(const struct conv_worker *worker)
{
    const struct conv_plan *plan = worker->plan;
    const struct judging *judging = plan->work->judging;
    const refops_clamp *clamp = conv_clamp(plan->conv);
    const double most = clamp->has_max ? clamp->max : INFINITY;
    const double least = fmax(plan->conv->params.act == REFOPS_RELU ? 0 : -INFINITY,
                              clamp->has_min ? clamp->min : -INFINITY);
    /* From a share of 1 on, the rule has no suspects. */
    return (struct bounded_sums){.depth = plan->depth,
                                 .most_terms = plan->terms + 2,
                                 .least = fmin(least, most),
                                 .most = most,
                                 .share =
                                     judging->screen ? fmin(judging->screen->likely_share, 1) : 1,
                                 .count = worker->tile.columns};
}

static void bound_row(const struct conv_worker *worker, const struct conv_row *of,
                      struct bounded_sums *sums)
{
    const struct conv_tile *tile = &worker->tile;
    const int64_t row = of->number, pitch = worker->plan->out_pitch, group = row / tile->rows;
    const struct sum_scale scale = conv_row_scale(worker, of->number);
    const double least = scale.factor * (1 - ROOM), most = scale.factor * (1 + ROOM);
    sums->scale = scale.factor;
    sums->loss = scale.loss;
    sums->bias = of->bias;
    sums->totals = of->totals;
    sums->residuals = of->residuals;
    if (tile->facts & FACT_SIZES) {
        sums->sizes = sums->norms = worker->sums.sizes + row * pitch;
        sums->counts = tile->counts_by_row ? worker->sums.counts + row * pitch
                                           : worker->shared_counts + group * pitch;
        sums->floor = least;
        sums->norm = most;
        return;
    }
    const struct row_gauge *gauge = &worker->row_gauges[row];
    sums->sizes = column_gauge(worker, group, GAUGE_SIZES);
    sums->norms = column_gauge(worker, group, GAUGE_SQUARES);
    sums->counts = column_gauge(worker, group, GAUGE_COUNTS);
    sums->floor = gauge->floor * least;
    sums->shortfall = sqrt(gauge->shortfalls) * most;
    sums->norm = sqrt(gauge->squares) * most;
    sums->zeros = gauge->zeros;
}

static struct narrow_output narrow_output_of(const struct conv_worker *worker)
{
    const struct conv_plan *plan = worker->plan;
    const struct store *store = &worker->sink.store;
    const double rounding = FORMAT_F32.eps / 2;
    /* A store takes ends that were rounded outward. */
    return (struct narrow_output){
        .format = *plan->work->judging->dense.type->format,
        .factor = store->type ? 1 / store->scale : 1,
        .slack = 1.01 * (store->type ? 2 * rounding + store_scaling_error(store) : rounding),
        .has_relu = plan->conv->params.act == REFOPS_RELU,
        .lacks_counts = worker->tile.facts & FACT_NO_COUNTS,
        .is_screened = plan->work->judging->screen != NULL};
}

/* `near` and `output` hold what all the rows share. */
static struct acceptance accept_row(struct conv_worker *worker, const struct conv_row *row,
                                    const double *got, struct bounded_sums *near,
                                    const struct narrow_output *output)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->accepting == ACCEPT_NEAR_SUMS) {
        bound_row(worker, row, near);
        return plan->kernels->accept_sums(near, got, worker->sink.columns);
    }
    const struct sums sums = conv_row_sums(worker, row);
    return plan->kernels->accept_values(&sums, &plan->conv->numerics, output, got,
                                        worker->tile.columns, worker->sink.columns);
}

static void settle_doubts(struct conv_worker *worker, struct acceptance found)
{
    struct work_record *record = &worker->sink.record;
    const struct judging *judging = worker->plan->work->judging;
    record->counters.elements += found.single + found.open + found.doubts;
    record->tally.counts.held_to_value += found.single;
    record->tally.counts.held_to_interval += found.open;
    record->tally.screen.open += judging->screen ? found.open : 0;
    for (const struct tile_cell *cell = worker->doubts; cell < worker->doubts + found.doubts;
         cell++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        conv_locate(worker, cell->row, cell->column, at);
        tally_result(&record->tally, judging, at,
                     problem_stored(judging->problem, conv_resum(worker, at)));
    }
}

/* If it fails, `all` has what it found in the rows that it tried. */
static bool accept_rows(struct conv_worker *worker, struct acceptance *all)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    struct sink *sink = &worker->sink;
    const int rows = tile->groups * tile->rows;
    const double share = conv_resum_share(plan, plan->accepting == ACCEPT_NEAR_SUMS);
    const double affordable = fmin(FREE_DOUBTS + share * rows * tile->columns, MOST_DOUBTS);
    struct bounded_sums near = common_bounds(worker);
    const struct narrow_output output = narrow_output_of(worker);
    *all = (struct acceptance){0};
    for (int first = 0; first < rows; first += plan->sink_rows) {
        const int count = (int)min64(plan->sink_rows, rows - first);
        sink_load_got(sink, plan->by_filter ? AXIS_O : AXIS_C, conv_row_coordinate(worker, first),
                      count);
        conv_rows_start(worker, first, count);
        for (int i = 0; i < count; i++) {
            const struct conv_row row = conv_row_at(worker, first, i);
            const struct acceptance found =
                accept_row(worker, &row, sink->got + (int64_t)i * plan->out_pitch, &near, &output);
            const int listed = all->doubts;
            all->single += found.single;
            all->open += found.open;
            all->doubts += found.doubts;
            all->for_units += found.for_units;
            if (all->doubts > affordable)
                return false;
            for (int k = 0; k < found.doubts; k++)
                worker->doubts[listed + k] = (struct tile_cell){row.number, sink->columns[k]};
        }
    }
    settle_doubts(worker, *all);
    return true;
}

static bool accept_near_sums(struct conv_worker *worker)
{
    const unsigned facts = worker->tile.facts;
    struct acceptance found;
    if (facts & FACT_GAUGES)
        take_roots(worker);
    if (accept_rows(worker, &found))
        return true;
    const unsigned more = (facts & FACT_NO_BOUNDS ? FACT_LATE_BOUNDS : 0U) | (FACT_SIZES & ~facts);
    if (more)
        conv_learn(worker, more);
    return facts & FACT_GAUGES && accept_rows(worker, &found);
}

/* Whether the bounds leave it open that some row collapses, so that finishing would need sizes. */
static bool needs_sizes(const struct conv_worker *worker)
{
    const double most_units = 2 / adder_of(&worker->plan->conv->numerics, false).eps;
    for (int row = 0; row < worker->tile.groups * worker->tile.rows; row++)
        if (worker->bounds[row].size > worker->bounds[row].unit * most_units)
            return true;
    return false;
}

static bool accept_values(struct conv_worker *worker)
{
    struct acceptance found;
    if (!(worker->tile.facts & FACT_SIZES)) {
        if (!needs_sizes(worker))
            return false;
        conv_learn(worker, FACT_SIZES);
    }
    if (accept_rows(worker, &found))
        return true;
    if (worker->tile.facts & FACT_NO_COUNTS) {
        conv_learn(worker, FACT_LATE_COUNTS);
        worker->tile.facts &= ~(unsigned)FACT_NO_COUNTS;
        if (accept_rows(worker, &found))
            return true;
    }
    if (2 * found.for_units < found.doubts)
        return false;
    conv_learn(worker, FACT_UNITS);
    return accept_rows(worker, &found);
}

bool conv_accept_tile(struct conv_worker *worker)
{
    const struct conv_plan *plan = worker->plan;
    if (plan->accepting == ACCEPT_NOTHING || plan->wild_weights)
        return false;
    if (plan->accepting == ACCEPT_VALUES)
        return accept_values(worker);
    return worker->tile.facts & (FACT_GAUGES | FACT_SIZES) && accept_near_sums(worker);
}
