/* Convolution in all three directions, as products of matrices in double.
 *
 *     direction        planes     left matrix   a tile's rows     its columns      summed over
 *     forward          src        filter        output channels   pixels           channels, taps
 *     backward data    dst_grad   filter        input channels    pixels           channels, taps
 *     backward filter  src        dst_grad      output channels   channels, taps   pixels
 *
 * A tile's sums are made a block of terms at a time (conv_products.c), and finished in vectors
 * (conv_finish.c). Where too many stay in doubt the tile learns more of its facts; the last few
 * are summed again, exactly (conv_resum.c). */
#ifndef REFOPS_FAST_CONV_TILE_H
#define REFOPS_FAST_CONV_TILE_H

#include "fast/sink.h"
#include "fast/tiling.h"

/* What a pass that judges tries first (conv_accept.h). */
enum accepting {
    ACCEPT_NOTHING,
    ACCEPT_NEAR_SUMS, /* f32 results that are within a lower bound on E */
    ACCEPT_VALUES     /* narrower ones that are the value itself */
};

struct conv_plan {
    const struct work *work;
    const struct kernels *kernels;
    const struct conv *conv;
    const struct view *image, *left, *output;
    bool by_filter; /* backward filter */
    bool in_order;  /* math=sequential on floats: the totals are running ones, and the only fact */
    bool intervals;
    bool folds; /* backward data, where the padding repeats pixels; the tiles know only zeros */
    enum accepting accepting;
    bool keeps_planes; /* see struct kept_planes */
    int64_t rows_per_group, channels_per_group;
    int64_t first_group, groups, first_row, rows; /* of the slab; rows count within a group */
    struct window window;

    /* A tile has several groups only if it has all their rows, and a block all their channels. */
    struct tiling tiling;
    int tile_groups, tile_rows, block_channels;
    int64_t pixel_tiles; /* in each phase */
    int plane_pitch, left_pitch, out_pitch;
    int sink_rows;
    bool has_spare_channel;  /* a fourth of zeros may join an image's three, to make a quad */
    bool channels_innermost; /* in the filter, and so in a row of terms */

    double terms; /* the most products in one sum */
    double depth; /* as in struct sums */
    struct reading image_reading, left_reading;
    bool needs_errors; /* D may be other than 0, and is wanted */
    bool splits;       /* tf32x3, with intervals: a product counts as up to three terms */

    /* Backward with a stride, for each output channel: how many weights a kernel may read as not
     * finite. A phase does not see them all, but any may meet a zero. NULL if there are none. */
    int64_t *wild_weights;
};

/* What can be learnt of a tile's sums. */
enum {
    FACT_TOTALS = 1,      /* with bounds on the sizes, and D if it is needed */
    FACT_UNIT_BOUNDS = 2, /* only together with the totals */
    FACT_SIZES = 4,       /* with the counts if intervals are wanted */
    FACT_UNITS = 8,
    /* For conv_accept.h. The totals come with gauges or sizes, and their bounds only if needed. */
    FACT_NO_BOUNDS = 16,
    FACT_GAUGES = 32,
    FACT_LATE_BOUNDS = 64,
    /* Likewise, sizes may come with counts that are all 0 until they are needed. */
    FACT_NO_COUNTS = 128,
    FACT_LATE_COUNTS = 256
};

struct conv_tile {
    int64_t first_group, first_row, first_channel;
    int groups, rows;
    int channels;         /* backward filter: those of the columns */
    struct sweeps sweeps; /* its pixels; for a backward filter, its taps */
    struct tiling tiling;
    int columns;
    unsigned facts;
    double alignment;   /* at least the A of each sum, if intervals are wanted */
    bool has_errors;    /* D is not 0 everywhere */
    bool counts_by_row; /* otherwise the rows of a group share theirs */
    bool fragile;       /* a kernel may read some operand as zero or infinite that is neither */
};

struct tile_cell {
    int row, column;
};

/* Where windows do not overlap, as in a patch embedding, every phase of a backward tile reads the
 * same pixels. With few rows, loading those costs more than multiplying them. So the planes of all
 * the channels are kept from one tile to the next. */
struct kept_planes {
    double *cells;
    struct extremes *surveys;
    int64_t loaded, surveyed; /* the channels before these are known */
    struct sweeps sweeps;
};

struct conv_worker {
    struct sink sink;
    const struct conv_plan *plan;
    struct conv_tile tile;

    /* Of a block. */
    double *planes, *mapped_planes, *left, *mapped_left;
    double *largest, *units; /* of what each cell of a left row is multiplied by */
    double *row_sums;        /* of the left matrix, for quads */
    int *tap_cells, *term_cells, *term_order, *zero_cells;
    struct runs plane_runs, left_runs;

    struct kept_planes kept;

    /* Of the tile. */
    struct sum_rows sums;
    struct sum_rows scaled; /* one row, if the sums are scaled */
    double *shared_counts;
    int *repeated; /* the columns whose pixels the padding repeats; only if the plan folds */
    struct term_bounds *bounds;
    bool *wild_rows; /* their part of the left matrix is not all finite */
    double *residuals, *transform_errors;
    struct runs residual_runs;

    /* If the plan may accept. A group has GAUGE_COUNT rows of column gauges. */
    struct row_gauge *row_gauges;
    double *column_gauges, *plane_gauges;
    struct tile_cell *doubts;

    /* Of one element. */
    double *resum_cells;
    struct runs resum_runs;
};

/* The filter's axis that the sums go along. */
static inline int conv_summed_axis(const struct conv_plan *plan)
{
    return plan->window.backward ? AXIS_O : AXIS_I;
}

/* The runs along a row of a filter, over `channels` from `first` on and the taps of `sweeps`. */
void conv_filter_runs(const struct conv_plan *plan, const struct view *filter, int64_t first,
                      int channels, const struct sweeps *sweeps, struct runs *runs);

/* The coordinates of a tile's element, whose rows count through its groups. False if the column is
 * no output. */
bool conv_locate(const struct conv_worker *worker, int row, int column, int64_t *at);

/* At least the A of products whose factors are no larger than x and w. It is 0 for all of them if
 * no A is wanted, or the types have none. */
double conv_alignment_bound(const struct conv_plan *plan, double x, double w);

/* The coordinate of a tile's row in the output. */
int64_t conv_row_coordinate(const struct conv_worker *worker, int row);

#endif
