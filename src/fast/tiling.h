/* Cuts a sliding window's outputs into tiles, and lays a tile's input out so that every tap reads
 * it with unit stride:
 *
 *     what tap t reads for column c  =  plane[tap_cells[t] + c]
 *
 * On each axis the plane holds a few strided copies of the input. Taps that differ by a multiple
 * of the stride may share a copy, at a shift; the cells that the shift needs then become columns
 * that are no output, which are computed and thrown away. */
#ifndef REFOPS_FAST_TILING_H
#define REFOPS_FAST_TILING_H

#include "fast/runs.h"

/* Some outputs and taps of one axis. The o-th output's k-th tap reads the input coordinate
 * origin + o * stride + k * dilation. The dilation may be negative. */
struct sweep {
    int axis;
    int64_t outputs, first_output, output_step;
    int64_t taps, first_tap, tap_step;
    int64_t origin, stride, dilation;
};

/* The three spatial axes and one more without taps, from the outermost of a plane inward. */
struct sweeps {
    struct sweep of[BOX_RANK];
};

struct sweep sweep_without_taps(int axis, int64_t first, int64_t count);

/* A sliding window. Backward it goes from dst_grad to src_grad, one phase at a time: pixels whose
 * coordinates leave the same remainders by the strides meet the same taps. */
struct window {
    const refops_axis *axes[3];
    bool flip, backward;
    struct sweep other; /* the axis without taps */
    bool other_is_innermost;
};

enum { LARGEST_PHASE = -1 }; /* as many outputs and taps as any phase has */

int64_t window_phases(const struct window *window);
struct sweeps window_sweeps(const struct window *window, int64_t phase);

/* The sweep of one output on a spatial axis. */
struct sweep window_sweep_at(const struct window *window, int axis, int64_t coordinate);

/* At most `count` outputs, or taps, from the `first` on. */
struct sweep sweep_some_outputs(struct sweep sweep, int64_t first, int64_t count);
struct sweep sweep_some_taps(struct sweep sweep, int64_t first, int64_t count);

/* Without the taps at either end that read nothing from 0 to size - 1, for any of the outputs. */
struct sweep sweep_useful_taps(struct sweep sweep, int64_t size);

/* No row of cells is read further than this past its end: the most lanes in a vector. */
enum { ROW_SLACK = 8 };

/* A pitch for rows of `cells`: an odd number of cache lines, so that rows spread over the sets. */
int row_pitch(int cells);

struct tiling {
    int outputs[BOX_RANK], taps[BOX_RANK]; /* the most in a tile, and in one chunk of its taps */
    int period[BOX_RANK];                  /* tap k uses copy k % period... */
    int shift[BOX_RANK];                   /* ...moved by k / period * shift */
    int extent[BOX_RANK], pitch[BOX_RANK]; /* of a copy */
    int copy_cells, plane_cells;
    int columns, chunk_taps;
};

/* `column_cost` is what one column costs, in units of what it costs to fill one cell. */
struct tiling tiling_choose(const struct sweeps *whole, int columns, int chunk_taps,
                            double column_cost);

/* The same tiling packed for one of its tiles, which may be smaller than the rest. */
struct tiling tiling_fit(const struct tiling *tiling, const struct sweeps *tile);

int64_t tiling_count_tiles(const struct tiling *tiling, const struct sweeps *whole);
struct sweeps tiling_tile(const struct tiling *tiling, const struct sweeps *whole, int64_t number);
int64_t tiling_count_chunks(const struct tiling *tiling, const struct sweeps *tile);
struct sweeps tiling_chunk(const struct tiling *tiling, const struct sweeps *tile, int64_t number);

/* Fills the runs of a plane and the taps' cells, in row-major order. Returns how many taps. */
int tiling_inputs(const struct tiling *tiling, const struct sweeps *chunk, const struct view *view,
                  struct runs *runs, int *tap_cells);

/* Fills the runs of a row of columns. */
void tiling_outputs(const struct tiling *tiling, const struct sweeps *tile, const struct view *view,
                    struct runs *runs);

/* Sets the four coordinates of a column's output. False if it is no output. */
bool tiling_locate(const struct tiling *tiling, const struct sweeps *tile, int column, int64_t *at);

/* The size of each of the fewest equal pieces of `size` that are at most `most`. */
int64_t even_piece(int64_t size, int64_t most);

#endif
