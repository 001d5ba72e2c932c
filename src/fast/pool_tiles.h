/* The tiles that all pooling passes share. A pass says what to do with a row's taps. */
#ifndef REFOPS_FAST_POOL_TILES_H
#define REFOPS_FAST_POOL_TILES_H

#include "fast/sink.h"
#include "fast/tiling.h"

enum { POOL_PLANES = 4, POOL_TABLES = 3, POOL_ROWS = 24 };

struct pool_worker;

struct pool_pass {
    /* Fills the tables of a new tile. May be NULL. */
    void (*begin)(struct pool_worker *worker);
    /* Takes in one chunk of a row's taps. */
    void (*add)(struct pool_worker *worker, struct taps taps);
    void (*finish)(struct pool_worker *worker, const struct result_row *results);
    /* One element that is in doubt. */
    struct result (*settle)(const struct pool_worker *worker, const int64_t *at);
    /* A number that decides a column's whole result if it is NaN or infinite. May be NULL. */
    double (*decider)(const struct pool_worker *worker, int column);
};

struct pool_plan {
    /* The caller sets these. */
    const struct work *work;
    const struct pool_pass *pass;
    const struct view *inputs[2]; /* what the windows slide over, in its layouts; may be NULL */
    bool backward;
    bool labels_in_image; /* as index=image counts; otherwise a tap's label is its position */
    const void *context;
    bool takes_lines; /* the pass knows taps.line_pitch; pool_run clears it if there is no gain */

    const struct kernels *kernels;
    const struct pool *pool;
    struct window window;
    struct tiling tiling;
    int row_axis; /* the images or the channels, whichever the columns do not hold */
    int64_t first_row, rows, task_rows;
    int64_t tiles;
    int plane_pitch, out_pitch;
};

struct pool_worker {
    struct sink sink;
    const struct pool_plan *plan;
    struct sweeps tile;
    struct tiling tiling;
    int64_t row;
    bool doubts_row; /* for the pass's own use; false at the start of each row */
    struct runs input_runs[2], spare_runs;
    bool runs_are_new; /* the input runs are not those of the last `add` */
    int *tap_cells;
    double *labels;
    double *planes[POOL_PLANES], *tables[POOL_TABLES], *rows[POOL_ROWS];
    struct memos memos; /* by the decider */
};

static inline bool pool_averages(const struct pool *pool)
{
    return pool->params.mode == REFOPS_POOL_AVG || pool->params.mode == REFOPS_POOL_AVG_EXCLUDE_PAD;
}

bool pool_is_within_limits(const struct pool *pool);
enum fast_status pool_run(struct pool_plan *plan);

/* Fills a plane from `view`, which has the layout of inputs[input]. */
void pool_load_plane(struct pool_worker *worker, int input, const struct view *view, int plane,
                     double absent);

/* Fills a row with the columns' own elements of `view`. */
void pool_load_row(struct pool_worker *worker, const struct view *view, double *row);

/* Fills a table with the product, or the sum, of one term for each spatial axis of a column. */
typedef double axis_term(const struct pool_plan *plan, int axis, int64_t coordinate);
void pool_fill_table(struct pool_worker *worker, int table, axis_term *term, bool multiply);

const refops_axis *pool_axis(const struct pool *pool, int axis);

/* Terms: the taps in the image, the divisor, and the index of the window's first tap. */
axis_term pool_pixels_term, pool_divisor_term, pool_first_index_term;

/* The worker's rows from `first` on, as the rows of sums: four, and a fifth for errors. */
struct sum_rows pool_sum_rows(const struct pool_worker *worker, int first, bool errors);

#endif
