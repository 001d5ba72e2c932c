#include "fast/conv_finish.h"

#include "core/integer.h"
#include "fast/conv_integer.h"
#include "fast/conv_products.h"
#include "fast/conv_resum.h"
#include "fast/conv_row.h"
#include "numeric/interval.h"

#include <math.h>

static bool has_unseen_wild_weights(const struct conv_plan *plan, const struct conv_row *row)
{
    return plan->wild_weights && plan->wild_weights[row->coordinate] > 0;
}

/* Partial sums of integers are doubles while they are this small. */
static bool integers_are_exact(const struct conv_worker *worker, const struct conv_row *row)
{
    return worker->bounds[row->number].size < 0x1p51 && fabs(row->bias) < 0x1p50;
}

static int next_doubt(const struct conv_worker *worker, const struct conv_row *row, int column)
{
    return worker->plan->kernels->find_doubt(&row->results, column);
}

/* False if nothing is in doubt. */
static bool finish_float_row(struct conv_worker *worker, const struct conv_row *row)
{
    const struct conv_plan *plan = worker->plan;
    const struct conv *conv = plan->conv;
    if (has_unseen_wild_weights(plan, row) ||
        (conv_sums_integers(conv) && !integers_are_exact(worker, row))) {
        results_doubt(&row->results);
        return true;
    }
    const struct sums sums = conv_row_sums(worker, row);
    const refops_fn act = conv->params.act;
    const struct narrowing how = {&conv->numerics, plan->output->type, plan->work->carry};
    const struct narrowing early = {how.numerics, how.type, how.carry || fn_is_inexact(act)};
    const bool doubts = plan->kernels->finish_sums(&sums, &early, &row->results);
    stage_activate(plan->kernels, conv_act(conv), &how, &row->results);
    return doubts || fn_is_inexact(act);
}

static void finish_integer_row(struct conv_worker *worker, const struct conv_row *row)
{
    if (!integers_are_exact(worker, row)) {
        results_doubt(&row->results);
        return;
    }
    const double *totals = row->totals;
    if (row->residuals) {
        double *joined = worker->sums.sizes; /* which integers never need */
        for (int column = 0; column < row->results.count + ROW_SLACK - 1; column++)
            joined[column] =
                column < row->results.count ? totals[column] + row->residuals[column] : 0;
        totals = joined;
    }
    conv_requantise(worker->plan, row->coordinate, totals, row->bias, &row->results);
}

/* Returns the first column that is in doubt, or the count. */
static int finish_row(struct conv_worker *worker, const struct conv_row *row)
{
    const struct conv_plan *plan = worker->plan;
    bool doubts = true;
    if (plan->output->type->is_integer)
        finish_integer_row(worker, row);
    else
        doubts = finish_float_row(worker, row);
    stage_clamp(plan->kernels, conv_clamp(plan->conv), &row->results);
    return doubts ? next_doubt(worker, row, 0) : row->results.count;
}

static double whole_total(const struct conv_row *row, int column)
{
    return row->totals[column] + conv_row_residual(row, column) + row->bias;
}

/* IEEE 754 sums give NaN and infinities by the reference's own rule, but for padding, which here
 * is a zero. So a total that is not finite is right unless padding met something that is not.
 * An infinity may also allow NaN; if it does not at the most that the finite terms can be, then it
 * does not at all. */
static bool settle_not_finite(const struct conv_worker *worker, const struct conv_row *row,
                              int column, const int64_t *at, struct memo *memo)
{
    const struct conv_plan *plan = worker->plan;
    const double total = whole_total(row, column);
    if (isfinite(total) || plan->by_filter || plan->conv->scales_sum ||
        has_unseen_wild_weights(plan, row) ||
        (worker->wild_rows[row->number] && conv_meets_padding(plan, at)))
        return false;
    if (memo->known && !row->residuals && !worker->transform_errors)
        return true;
    if (isinf(total) && (worker->tile.fragile || plan->splits))
        return false;

    const double residual = conv_row_residual(row, column);
    const double size =
        2 * (worker->bounds[row->number].size + (isfinite(row->bias) ? fabs(row->bias) : 0) +
             (isfinite(residual) ? fabs(residual) : 0));
    const double addend_errors = conv_addend_error(plan, &plan->conv->bias, row->bias) +
                                 conv_addend_error(plan, &plan->conv->residual, residual);
    const struct sum_facts most = {
        .has_nan = isnan(total),
        .has_plus_inf = total > 0,
        .has_minus_inf = total < 0,
        .bias = row->bias,
        .residual = residual,
        .alignment = worker->tile.alignment,
        .positive = size,
        .negative = size,
        /* dx <= |x| in a product, as nothing is fragile. */
        .operand_error = (plan->needs_errors ? 3 * size : 0) + addend_errors,
        .terms = (int64_t)plan->terms + 2,
        .transform_error = conv_transform_error(plan->conv, at, fabs(row->bias) + fabs(residual))};
    if (isinf(total) && plan->intervals &&
        sum_result(&plan->conv->numerics, plan->output->type, &most).stored.nan &&
        !isinf(most.transform_error))
        return false;
    *memo = (struct memo){true, conv_finish(plan->conv, at, &most, NULL)};
    return true;
}

static struct result settle_integer(struct conv_worker *worker, const struct conv_row *row,
                                    int column, const int64_t *at)
{
    const struct conv *conv = worker->plan->conv;
    worker->sink.record.counters.redone++;
    if (!integers_are_exact(worker, row)) {
        worker->sink.record.counters.plain++;
        return conv_result(conv, at, NULL);
    }
    if (conv->scales_sum) {
        struct sum sum;
        sum_start(&sum, &conv->numerics, NULL);
        sum_add(&sum, (struct operand){.value = row->totals[column]});
        conv_add_addends(conv, &sum, at);
        const struct sum_facts scaled = conv_sum_facts(conv, at, &sum);
        return conv_finish(conv, at, &scaled, NULL);
    }
    const struct sum_facts facts = {.total = whole_total(row, column),
                                    .total_without_bias =
                                        row->totals[column] + conv_row_residual(row, column),
                                    .bias = row->bias};
    return conv_finish(conv, at, &facts, NULL);
}

/* Whether the column is an output that the tile's sum is the whole of. */
static bool locate_whole(const struct conv_worker *worker, const struct conv_row *row, int column,
                         int64_t *at)
{
    return conv_locate(worker, row->number, column, at) &&
           !(worker->plan->folds && conv_pixel_is_repeated(worker->plan->conv, at));
}

/* Returns how many. */
static int list_repeated(struct conv_worker *worker)
{
    int count = 0;
    for (int column = 0; worker->plan->folds && column < worker->tile.columns; column++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        if (conv_locate(worker, 0, column, at) && conv_pixel_is_repeated(worker->plan->conv, at))
            worker->repeated[count++] = column;
    }
    return count;
}

static void settle_repeated(struct conv_worker *worker, const struct conv_row *row, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        conv_locate(worker, row->number, worker->repeated[i], at);
        sink_put(&worker->sink, &row->results, worker->repeated[i], at, conv_resum(worker, at));
    }
}

static void settle_row(struct conv_worker *worker, const struct conv_row *row)
{
    struct memos memos = {0};
    for (int column = -1; (column = next_doubt(worker, row, column + 1)) < row->results.count;) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        if (!locate_whole(worker, row, column, at))
            continue;
        struct memo *memo = memo_for(&memos, whole_total(row, column));
        const struct result result =
            conv_sums_integers(worker->plan->conv) ? settle_integer(worker, row, column, at)
            : settle_not_finite(worker, row, column, at, memo) ? memo->result
                                                               : conv_resum(worker, at);
        sink_put(&worker->sink, &row->results, column, at, result);
    }
}

/* The plain loop skips padding, which here is a zero. That shows only where it meets a weight that
 * is not finite, and in the sign of a running total that a narrow `acc` has taken to -0. */
static void finish_in_order(struct conv_worker *worker, const struct conv_row *row)
{
    const struct conv *conv = worker->plan->conv;
    results_doubt(&row->results);
    for (int column = 0; column < row->results.count; column++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        if (!locate_whole(worker, row, column, at))
            continue;
        const double running = row->totals[column];
        const bool suspect = isnan(running) || (running == 0 && conv->numerics.acc != &FORMAT_F32);
        const bool redo = suspect && conv_meets_padding(worker->plan, at);
        const struct sum_facts facts = {.running = running,
                                        .bias = view_present(&conv->bias) ? row->bias : -0.0,
                                        .residual = row->residuals ? row->residuals[column] : -0.0};
        counters_add(&worker->sink.record.counters, (struct counters){0, redo, redo});
        sink_put(&worker->sink, &row->results, column, at,
                 redo ? conv_result(conv, at, NULL) : conv_finish(conv, at, &facts, NULL));
    }
}

/* What is left to learn that could settle more; 0 if nothing. */
static unsigned next_facts(const struct conv_worker *worker)
{
    const struct conv_tile *tile = &worker->tile;
    const bool has_terms =
        worker->plan->by_filter || tiling_count_chunks(&tile->tiling, &tile->sweeps) > 0;
    if (conv_sums_integers(worker->plan->conv) || !has_terms)
        return 0;
    return !(tile->facts & FACT_SIZES) ? FACT_SIZES : FACT_UNITS & ~tile->facts;
}

/* `credit` is how many more elements are cheaper to sum again than the tile is to learn of.
 * Returns false when it runs out. */
static bool afford_doubts(const struct conv_worker *worker, const struct conv_row *row, int column,
                          double *credit)
{
    if (has_unseen_wild_weights(worker->plan, row))
        return true;
    for (; column < row->results.count; column = next_doubt(worker, row, column + 1)) {
        int64_t at[REFOPS_MAX_RANK];
        if (isfinite(whole_total(row, column)) && conv_locate(worker, row->number, column, at))
            *credit -= 1;
        if (*credit < 0)
            return false;
    }
    return true;
}

void conv_finish_tile(struct conv_worker *worker)
{
    enum { FREE_DOUBTS = 4 };
    const struct conv_plan *plan = worker->plan;
    const struct conv_tile *tile = &worker->tile;
    const double credit_per_row = tile->columns * conv_resum_share(plan, true);
    double credit = FREE_DOUBTS;
    const int repeated = list_repeated(worker);
    for (int first = 0; first < tile->groups * tile->rows; first += plan->sink_rows) {
        const int count = (int)min64(plan->sink_rows, tile->groups * tile->rows - first);
        const int64_t coordinate = conv_row_coordinate(worker, first);
        conv_rows_start(worker, first, count);
        for (int offset = 0; offset < count; offset++) {
            const struct conv_row row = conv_row_at(worker, first, offset);
            if (plan->in_order) {
                finish_in_order(worker, &row);
                settle_repeated(worker, &row, repeated);
                continue;
            }
            credit += credit_per_row;
            int column = finish_row(worker, &row);
            while (column < row.results.count && next_facts(worker) &&
                   !afford_doubts(worker, &row, column, &credit)) {
                conv_learn(worker, next_facts(worker));
                credit = FREE_DOUBTS + credit_per_row;
                column = finish_row(worker, &row);
            }
            if (column < row.results.count)
                settle_row(worker, &row);
            settle_repeated(worker, &row, repeated);
        }
        sink_flush(&worker->sink, plan->by_filter ? AXIS_O : AXIS_C, coordinate, count);
    }
}
