/* Judging results as they are made, in place of storing them. The counts, the worst elements and
 * the screen are those that verdict/compare.c and screen.c get from whole tensors. */
#ifndef REFOPS_FAST_TALLY_H
#define REFOPS_FAST_TALLY_H

#include "fast/kernels.h"
#include "verdict/screen.h"

/* What a pass holds its results against. */
struct judging {
    const struct problem *problem;
    int output;
    bool bits;
    struct view dense, got; /* `dense` has no data; offsets are counted in it */
    uint64_t *marks;        /* zeroed (verdict/marks.h); may be NULL */
    /* Started, or NULL if the own-data rule does not apply. */
    const struct screen *screen;
    /* Of the screen, only `open` and the suspects with an excess above 1 need be right. */
    bool is_calm;
};

struct tally {
    struct output_verdict counts;
    struct screen screen;
};

struct judging judging_of(const struct problem *problem, int output, const struct view *got,
                          bool bits);

void tally_start(struct tally *tally, const struct judging *judging);
void tally_merge(struct tally *tally, const struct tally *more);

void tally_result(struct tally *tally, const struct judging *judging, const int64_t *at,
                  struct result result);

/* A row of results as a sink holds them, beside the kernel's. `runs` are in the dense output, from
 * `offset` on. `columns` is scratch memory, one for each result. */
struct judged_row {
    struct result_row results;
    const double *got;
    const struct runs *runs;
    int64_t offset;
    int *columns;
};

void tally_row(struct tally *tally, const struct judging *judging, const struct kernels *kernels,
               const struct judged_row *row);

#endif
