/* One row of a tile, and what is known of its sums. */
#ifndef REFOPS_FAST_CONV_ROW_H
#define REFOPS_FAST_CONV_ROW_H

#include "fast/conv_tile.h"

struct conv_row {
    int number;
    int64_t coordinate;
    double bias;
    const double *totals;
    const double *residuals; /* may be NULL */
    struct result_row results;
};

/* Rows are taken up to the plan's sink_rows at a time. This loads the residuals of such a batch. */
void conv_rows_start(struct conv_worker *worker, int first, int count);

/* Row `offset` of the batch that starts at `first`. */
struct conv_row conv_row_at(const struct conv_worker *worker, int first, int offset);

static inline double conv_row_residual(const struct conv_row *row, int column)
{
    return row->residuals ? row->residuals[column] : 0;
}

/* dx of a bias or a residual, if intervals are wanted. */
double conv_addend_error(const struct conv_plan *plan, const struct view *addend, double x);

/* For a float output; after the scales, if there are any. It holds until the next call. */
struct sums conv_row_sums(struct conv_worker *worker, const struct conv_row *row);

/* Sums that are not scaled have a factor of 1, and no loss. */
struct sum_scale conv_row_scale(const struct conv_worker *worker, int row);

#endif
