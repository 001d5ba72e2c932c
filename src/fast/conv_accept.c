#include "fast/conv_accept.h"

#include "core/integer.h"
#include "fast/conv_products.h"
#include "fast/conv_resum.h"

#include <math.h>

/* A gauge is a sum of at most MOST_TERMS numbers of one sign, and so is within ROOM of itself. */
static const double MOST_TERMS = 0x1p30, ROOM = 0x1p-20;

enum { FREE_DOUBTS = 4, MOST_DOUBTS = 2048 };

bool conv_may_accept(const struct conv_plan *plan)
{
    const struct work *work = plan->work;
    const struct conv *conv = plan->conv;
    const struct numerics *numerics = &conv->numerics;
    const struct view *const views[] = {plan->image, plan->left, plan->output};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (views[i]->type->format != &FORMAT_F32)
            return false;
    return work_judges(work) && work->judging->is_calm && !work->judging->bits && !work->carry &&
           !plan->in_order && !plan->folds && !plan->needs_errors && !conv->in_reals &&
           plan->terms <= MOST_TERMS &&
           (conv->params.act == REFOPS_IDENTITY || conv->params.act == REFOPS_RELU) &&
           numerics->acc == &FORMAT_F32 && !numerics->acc_bits && !numerics->depth &&
           numerics->transform == REFOPS_TRANSFORM_NONE;
}

void conv_accept_init(struct conv_worker *worker, struct allocator *allocator)
{
    const struct conv_plan *plan = worker->plan;
    const int64_t groups = plan->tile_groups;
    worker->row_gauges =
        allocator_take(allocator, groups * plan->tile_rows, sizeof *worker->row_gauges);
    worker->column_gauges = allocator_cells(allocator, groups * GAUGE_COUNT * plan->out_pitch);
    worker->plane_gauges = allocator_cells(allocator, (int64_t)GAUGE_COUNT * plan->plane_pitch);
    worker->doubts = allocator_take(allocator, MOST_DOUBTS, sizeof *worker->doubts);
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

/* What all the rows share. */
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

static void bound_row(const struct conv_worker *worker, int row, struct bounded_sums *sums)
{
    const struct conv_tile *tile = &worker->tile;
    const int64_t pitch = worker->plan->out_pitch, group = row / tile->rows;
    const int64_t coordinate = conv_row_coordinate(worker, row);
    const struct view *bias = &worker->plan->conv->bias;
    sums->bias = view_present(bias) ? view_get(bias, &coordinate) : 0;
    sums->totals = worker->sums.totals + row * pitch;
    if (tile->facts & FACT_SIZES) {
        sums->sizes = sums->norms = worker->sums.sizes + row * pitch;
        sums->counts = tile->counts_by_row ? worker->sums.counts + row * pitch
                                           : worker->shared_counts + group * pitch;
        sums->floor = 1 - ROOM;
        sums->norm = 1 + ROOM;
        return;
    }
    const struct row_gauge *gauge = &worker->row_gauges[row];
    sums->sizes = column_gauge(worker, group, GAUGE_SIZES);
    sums->norms = column_gauge(worker, group, GAUGE_SQUARES);
    sums->counts = column_gauge(worker, group, GAUGE_COUNTS);
    sums->floor = gauge->floor * (1 - ROOM);
    sums->shortfall = sqrt(gauge->shortfalls) * (1 + ROOM);
    sums->norm = sqrt(gauge->squares) * (1 + ROOM);
    sums->zeros = gauge->zeros;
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
        tally_result(&record->tally, judging, at, conv_resum(worker, at));
    }
}

static bool accept_rows(struct conv_worker *worker)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    struct sink *sink = &worker->sink;
    const int rows = tile->groups * tile->rows;
    const int64_t pitch = plan->out_pitch;
    const double affordable = FREE_DOUBTS + (double)rows * tile->columns * conv_resum_share(plan);
    struct bounded_sums sums = common_bounds(worker);
    struct acceptance all = {0};
    for (int first = 0; first < rows; first += plan->sink_rows) {
        const int count = (int)min64(plan->sink_rows, rows - first);
        const int64_t coordinate = conv_row_coordinate(worker, first);
        sink_load_got(sink, plan->by_filter ? AXIS_O : AXIS_C, coordinate, count);
        if (worker->residuals)
            plan->kernels->load_rows(&(struct rows){&plan->conv->residual, &worker->residual_runs,
                                                    AXIS_C, coordinate, count, plan->out_pitch},
                                     worker->residuals, 0);
        for (int i = 0; i < count; i++) {
            bound_row(worker, first + i, &sums);
            sums.residuals = worker->residuals ? worker->residuals + i * pitch : NULL;
            const struct acceptance row =
                plan->kernels->accept_sums(&sums, sink->got + i * pitch, sink->columns);
            if (all.doubts + row.doubts > affordable || all.doubts + row.doubts > MOST_DOUBTS)
                return false;
            all.single += row.single;
            all.open += row.open;
            for (int k = 0; k < row.doubts; k++)
                worker->doubts[all.doubts++] = (struct tile_cell){first + i, sink->columns[k]};
        }
    }
    settle_doubts(worker, all);
    return true;
}

bool conv_accept_tile(struct conv_worker *worker)
{
    const unsigned facts = worker->tile.facts;
    if (!(facts & FACT_NO_BOUNDS))
        return false;
    if (facts & FACT_GAUGES)
        take_roots(worker);
    if (accept_rows(worker))
        return true;
    conv_learn(worker, FACT_LATE_BOUNDS | (FACT_SIZES & ~facts));
    return facts & FACT_GAUGES && accept_rows(worker);
}
