/* Rows of results on their way to the targets, and the stages that all operators share. */
#ifndef REFOPS_FAST_SINK_H
#define REFOPS_FAST_SINK_H

#include "fast/work.h"

enum { TARGET_COUNT = 3 }; /* value, lo, hi */

struct sink {
    struct work_record record; /* first, so that a worker may start with its sink */
    const struct kernels *kernels;
    const struct view *views[TARGET_COUNT]; /* NULL where not wanted */
    struct runs runs[TARGET_COUNT];         /* for the owner to fill */
    double *cells[TARGET_COUNT];
    int pitch;
    bool carry;
    struct store store; /* without a type if there is none */

    /* If the pass judges. `got` has rows like those of the cells. */
    const struct judging *judging;
    double *got;
    int *columns; /* scratch, for one row */
};

/* The view whose runs are number `target`; NULL if there is none. Those of a pass that judges are
 * the dense output and the kernel's result. */
const struct view *sink_view(const struct work *work, int target);

void sink_init(struct sink *sink, const struct work *work, int rows, int pitch,
               struct allocator *allocator);

struct result_row sink_row(const struct sink *sink, int row, int columns);

/* Settles a result that was in doubt. `at` has REFOPS_MAX_RANK coordinates. */
void sink_put(struct sink *sink, const struct result_row *row, int column, const int64_t *at,
              struct result result);

/* Loads the kernel's results for the rows that sink_flush would take. */
void sink_load_got(struct sink *sink, int axis, int64_t first, int count);

/* Stores or judges `count` rows, whose coordinates on `axis` start at `first`. */
void sink_flush(struct sink *sink, int axis, int64_t first, int count);

struct memo {
    bool known;
    struct result result;
};

/* The results that NaN and the infinities have led to. */
struct memos {
    struct memo nan, plus_inf, minus_inf;
    struct memo finite; /* forgotten by each memo_for, since finite numbers are not alike */
};

struct memo *memo_for(struct memos *memos, double x);

/* Puts every result of the row in doubt. */
void results_doubt(const struct result_row *row);

void cells_fill(double *cells, int64_t count, double value);

struct reading reading_of(const struct numerics *numerics, const struct view *view);

/* result_activate, for results that are already values of the dtype. */
void stage_activate(const struct kernels *kernels, struct act act, const struct narrowing *how,
                    const struct result_row *row);
void stage_clamp(const struct kernels *kernels, const refops_clamp *clamp,
                 const struct result_row *row);

#endif
