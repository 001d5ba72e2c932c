#include "fast/tiling.h"

#include "core/integer.h"

#include <stdlib.h>

static struct sweep sweep_forward(int axis, const refops_axis *geometry, bool flip)
{
    const int64_t reach = (geometry->taps - 1) * geometry->dilation;
    return (struct sweep){.axis = axis,
                          .outputs = geometry->output,
                          .output_step = 1,
                          .taps = geometry->taps,
                          .tap_step = 1,
                          .origin = (flip ? reach : 0) - geometry->pad_begin,
                          .stride = geometry->stride,
                          .dilation = flip ? -geometry->dilation : geometry->dilation};
}

struct sweep sweep_without_taps(int axis, int64_t first, int64_t count)
{
    const refops_axis geometry = {.output = first + count, .taps = 1, .stride = 1, .dilation = 1};
    return sweep_some_outputs(sweep_forward(axis, &geometry, false), first, count);
}

/* Input phase + j * stride meets tap k in output j + (phase - origin - k * dilation) / stride, if
 * that is whole. It is for every period-th tap, or for none. */
static struct sweep sweep_backward(int axis, const refops_axis *geometry, bool flip, int64_t phase)
{
    const struct sweep forward = sweep_forward(axis, geometry, flip);
    const int64_t stride = forward.stride;
    const int64_t common = common_divisor(geometry->dilation, stride);
    const int64_t period = stride / common;
    struct sweep sweep = {.axis = axis,
                          .outputs = ceil_div(geometry->input - phase, stride),
                          .first_output = phase,
                          .output_step = stride,
                          .tap_step = period,
                          .stride = 1,
                          .dilation = -forward.dilation / common};
    const int64_t k = solve_modulo(forward.dilation, phase - forward.origin, stride);
    if (k >= 0 && k < forward.taps) {
        sweep.taps = ceil_div(forward.taps - k, period);
        sweep.first_tap = k;
        sweep.origin = (phase - forward.origin - k * forward.dilation) / stride;
    }
    return sweep;
}

static int64_t axis_phases(const struct window *window, int i)
{
    return window->backward ? min64(window->axes[i]->stride, window->axes[i]->input) : 1;
}

int64_t window_phases(const struct window *window)
{
    return axis_phases(window, 0) * axis_phases(window, 1) * axis_phases(window, 2);
}

static struct sweep axis_sweep(const struct window *window, int i, int64_t phase)
{
    const refops_axis *geometry = window->axes[i];
    if (!window->backward)
        return sweep_forward(AXIS_D + i, geometry, window->flip);
    struct sweep sweep = sweep_backward(AXIS_D + i, geometry, window->flip, max64(phase, 0));
    if (phase == LARGEST_PHASE)
        sweep.taps = ceil_div(geometry->taps, sweep.tap_step);
    return sweep;
}

struct sweeps window_sweeps(const struct window *window, int64_t phase)
{
    struct sweeps sweeps;
    struct sweep *spatial = &sweeps.of[window->other_is_innermost ? 0 : 1];
    sweeps.of[window->other_is_innermost ? BOX_RANK - 1 : 0] = window->other;
    int64_t rest = phase;
    for (int i = 2; i >= 0; i--) {
        const int64_t phases = axis_phases(window, i);
        spatial[i] = axis_sweep(window, i, phase == LARGEST_PHASE ? phase : rest % phases);
        rest /= phases;
    }
    return sweeps;
}

struct sweep window_sweep_at(const struct window *window, int axis, int64_t coordinate)
{
    const int i = axis - AXIS_D;
    const int64_t step = window->backward ? window->axes[i]->stride : 1;
    const int64_t output = floor_div(coordinate, step);
    return sweep_some_outputs(axis_sweep(window, i, coordinate - output * step), output, 1);
}

struct sweep sweep_some_outputs(struct sweep sweep, int64_t first, int64_t count)
{
    sweep.outputs = max64(min64(count, sweep.outputs - first), 0);
    sweep.first_output += first * sweep.output_step;
    sweep.origin += first * sweep.stride;
    return sweep;
}

struct sweep sweep_some_taps(struct sweep sweep, int64_t first, int64_t count)
{
    sweep.taps = min64(count, sweep.taps - first);
    sweep.first_tap += first * sweep.tap_step;
    sweep.origin += first * sweep.dilation;
    return sweep;
}

struct sweep sweep_useful_taps(struct sweep sweep, int64_t size)
{
    /* Tap k reads within [origin, origin + reach] + k * dilation. */
    const int64_t reach = (sweep.outputs - 1) * sweep.stride, step = llabs(sweep.dilation);
    const int64_t up = size - 1 - sweep.origin, down = sweep.origin + reach;
    const int64_t first = max64(ceil_div(sweep.dilation > 0 ? -down : -up, step), 0);
    const int64_t end = min64(floor_div(sweep.dilation > 0 ? up : down, step) + 1, sweep.taps);
    return first < end ? sweep_some_taps(sweep, first, end - first) : sweep_some_taps(sweep, 0, 0);
}

int row_pitch(int cells)
{
    enum { CELLS_PER_LINE = 8 };
    return ((int)ceil_div(cells + ROW_SLACK - 1, CELLS_PER_LINE) | 1) * CELLS_PER_LINE;
}

int64_t even_piece(int64_t size, int64_t most)
{
    return size > 0 ? ceil_div(size, ceil_div(size, max64(most, 1))) : 1;
}

static void lay_out(struct tiling *tiling)
{
    int copies = 1;
    tiling->copy_cells = tiling->columns = tiling->chunk_taps = 1;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const int shifts = (tiling->taps[i] - 1) / tiling->period[i];
        tiling->extent[i] = tiling->outputs[i] + shifts * tiling->shift[i];
        tiling->pitch[i] = tiling->copy_cells;
        tiling->copy_cells *= tiling->extent[i];
        tiling->columns += (tiling->outputs[i] - 1) * tiling->pitch[i];
        tiling->chunk_taps *= tiling->taps[i];
        copies *= tiling->period[i];
    }
    tiling->plane_cells = copies * tiling->copy_cells;
}

/* False if sharing copies on this axis would save no cells. */
static bool share_copies(struct tiling *tiling, int i, const struct sweep *sweep)
{
    const int64_t common = common_divisor(llabs(sweep->dilation), sweep->stride);
    const int64_t period = sweep->stride / common;
    const int64_t shift = llabs(sweep->dilation) / common;
    if (period >= tiling->taps[i])
        return false;
    const int64_t extent = tiling->outputs[i] + (tiling->taps[i] - 1) / period * shift;
    if (period * extent >= (int64_t)tiling->taps[i] * tiling->outputs[i])
        return false;
    tiling->period[i] = (int)period;
    tiling->shift[i] = (int)shift;
    return true;
}

static double tiling_cost(const struct tiling *tiling, double column_cost)
{
    enum { CELLS_PER_RUN = 12 }; /* starting a run costs as much as this many cells */
    const double line = tiling->extent[BOX_RANK - 1];
    return tiling->columns * column_cost + tiling->plane_cells * (1 + CELLS_PER_RUN / line);
}

struct tiling tiling_choose(const struct sweeps *whole, int columns, int chunk_taps,
                            double column_cost)
{
    struct tiling unshared = {0};
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        unshared.outputs[i] = (int)even_piece(whole->of[i].outputs, columns);
        unshared.taps[i] = unshared.period[i] = (int)even_piece(whole->of[i].taps, chunk_taps);
        columns /= unshared.outputs[i];
        chunk_taps /= unshared.taps[i];
    }
    lay_out(&unshared);

    struct tiling best = unshared;
    for (unsigned sharing = 1; sharing < 1U << BOX_RANK; sharing++) {
        struct tiling tiling = unshared;
        bool possible = true;
        for (int i = 0; i < BOX_RANK && possible; i++)
            possible = !(sharing >> i & 1) || share_copies(&tiling, i, &whole->of[i]);
        if (!possible)
            continue;
        lay_out(&tiling);
        if (tiling_cost(&tiling, column_cost) < tiling_cost(&best, column_cost))
            best = tiling;
    }
    return best;
}

struct tiling tiling_fit(const struct tiling *tiling, const struct sweeps *tile)
{
    struct tiling fitted = *tiling;
    for (int i = 0; i < BOX_RANK; i++) {
        fitted.outputs[i] = (int)tile->of[i].outputs;
        fitted.taps[i] = (int)max64(min64(tile->of[i].taps, tiling->taps[i]), 1);
        fitted.period[i] = (int)min64(tiling->period[i], fitted.taps[i]);
    }
    lay_out(&fitted);
    return fitted;
}

int64_t tiling_count_tiles(const struct tiling *tiling, const struct sweeps *whole)
{
    int64_t tiles = 1;
    for (int i = 0; i < BOX_RANK; i++)
        tiles *= ceil_div(whole->of[i].outputs, tiling->outputs[i]);
    return tiles;
}

struct sweeps tiling_tile(const struct tiling *tiling, const struct sweeps *whole, int64_t number)
{
    struct sweeps tile;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const int size = tiling->outputs[i];
        const int64_t pieces = ceil_div(whole->of[i].outputs, size);
        tile.of[i] = sweep_some_outputs(whole->of[i], number % pieces * size, size);
        number /= pieces;
    }
    return tile;
}

int64_t tiling_count_chunks(const struct tiling *tiling, const struct sweeps *tile)
{
    int64_t chunks = 1;
    for (int i = 0; i < BOX_RANK; i++)
        chunks *= ceil_div(tile->of[i].taps, tiling->taps[i]);
    return chunks;
}

struct sweeps tiling_chunk(const struct tiling *tiling, const struct sweeps *tile, int64_t number)
{
    struct sweeps chunk;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const int size = tiling->taps[i];
        const int64_t pieces = ceil_div(tile->of[i].taps, size);
        chunk.of[i] = sweep_some_taps(tile->of[i], number % pieces * size, size);
        number /= pieces;
    }
    return chunk;
}

/* Taps are ranked by the coordinate that they read, and the r-th uses copy r % period. */
static void add_copy(const struct tiling *tiling, const struct sweeps *chunk,
                     const struct view *view, struct runs *runs, int copy)
{
    struct slice box[BOX_RANK];
    for (int i = BOX_RANK - 1, rest = copy; i >= 0; i--) {
        const struct sweep *sweep = &chunk->of[i];
        const int rank = rest % tiling->period[i];
        rest /= tiling->period[i];
        if (rank >= sweep->taps)
            return;
        const int64_t tap = sweep->dilation > 0 ? rank : sweep->taps - 1 - rank;
        box[i] = (struct slice){sweep->axis, sweep->origin + tap * sweep->dilation, sweep->stride,
                                tiling->extent[i], tiling->pitch[i]};
    }
    runs_add_box(runs, view, box, copy * tiling->copy_cells);
}

int tiling_inputs(const struct tiling *tiling, const struct sweeps *chunk, const struct view *view,
                  struct runs *runs, int *tap_cells)
{
    runs->count = 0;
    for (int copy = 0; copy * tiling->copy_cells < tiling->plane_cells; copy++)
        add_copy(tiling, chunk, view, runs, copy);

    int taps = 1;
    int copy_pitch = tiling->copy_cells;
    tap_cells[0] = 0;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        const int count = (int)chunk->of[i].taps;
        for (int tap = count - 1; tap >= 0; tap--) {
            const int rank = chunk->of[i].dilation > 0 ? tap : count - 1 - tap;
            const int cell = rank % tiling->period[i] * copy_pitch +
                             rank / tiling->period[i] * tiling->shift[i] * tiling->pitch[i];
            for (int inner = 0; inner < taps; inner++)
                tap_cells[tap * taps + inner] = cell + tap_cells[inner];
        }
        taps *= count;
        copy_pitch *= tiling->period[i];
    }
    return taps;
}

void tiling_outputs(const struct tiling *tiling, const struct sweeps *tile, const struct view *view,
                    struct runs *runs)
{
    struct slice box[BOX_RANK];
    for (int i = 0; i < BOX_RANK; i++) {
        const struct sweep *sweep = &tile->of[i];
        box[i] = (struct slice){sweep->axis, sweep->first_output, sweep->output_step,
                                (int)sweep->outputs, tiling->pitch[i]};
    }
    runs->count = 0;
    runs_add_box(runs, view, box, 0);
}

bool tiling_locate(const struct tiling *tiling, const struct sweeps *tile, int column, int64_t *at)
{
    for (int i = 0; i < BOX_RANK; i++) {
        const struct sweep *sweep = &tile->of[i];
        const int output = column / tiling->pitch[i];
        column %= tiling->pitch[i];
        if (output >= sweep->outputs)
            return false;
        at[sweep->axis] = sweep->first_output + output * sweep->output_step;
    }
    return true;
}
