/* Where a tile's rows and columns lie in the tensors. */
#include "fast/conv_tile.h"

#include <math.h>

void conv_filter_runs(const struct conv_plan *plan, const struct view *filter, int64_t first,
                      int channels, const struct sweeps *sweeps, struct runs *runs)
{
    struct slice box[BOX_RANK];
    struct slice *taps = &box[plan->channels_innermost ? 0 : 1];
    box[plan->channels_innermost ? BOX_RANK - 1 : 0] =
        (struct slice){conv_summed_axis(plan), first, 1, channels, 0};
    for (int i = 0; i < 3; i++) {
        const struct sweep *sweep = &sweeps->of[1 + i];
        taps[i] =
            (struct slice){sweep->axis, sweep->first_tap, sweep->tap_step, (int)sweep->taps, 0};
    }
    for (int i = BOX_RANK - 1, pitch = 1; i >= 0; pitch *= box[i--].count)
        box[i].pitch = pitch;
    runs->count = 0;
    runs_add_box(runs, filter, box, 0);
}

int64_t conv_row_coordinate(const struct conv_worker *worker, int row)
{
    return worker->tile.first_group * worker->plan->rows_per_group + worker->tile.first_row + row;
}

bool conv_locate(const struct conv_worker *worker, int row, int column, int64_t *at)
{
    const struct conv_tile *tile = &worker->tile;
    if (!worker->plan->by_filter) {
        at[AXIS_C] = conv_row_coordinate(worker, row);
        return tiling_locate(&tile->tiling, &tile->sweeps, column, at);
    }
    const int taps = tile->columns / tile->channels;
    const bool innermost = worker->plan->channels_innermost;
    at[AXIS_O] = conv_row_coordinate(worker, row);
    at[AXIS_I] = tile->first_channel + (innermost ? column % tile->channels : column / taps);
    int64_t tap = innermost ? column / tile->channels : column % taps;
    for (int i = BOX_RANK - 1; i > 0; i--) {
        const struct sweep *sweep = &tile->sweeps.of[i];
        at[sweep->axis] = sweep->first_tap + tap % sweep->taps;
        tap /= sweep->taps;
    }
    return true;
}

/* Any operand might be subnormal, and none is read as more than twice its size or the least normal
 * number. */
double conv_alignment_bound(const struct conv_plan *plan, double x, double w)
{
    const double x_normal = matrix_least_normal(&plan->conv->numerics, plan->image->type);
    const double w_normal = matrix_least_normal(&plan->conv->numerics, plan->left->type);
    return plan->intervals ? 4 * fmax(x_normal * fmax(w, w_normal), fmax(x, x_normal) * w_normal)
                           : 0;
}
