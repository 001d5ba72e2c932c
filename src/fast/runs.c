#include "fast/runs.h"

#include "core/access.h"
#include "core/integer.h"

#include <stdlib.h>

void runs_add(struct runs *runs, struct run next)
{
    if (runs->count > 0) {
        struct run *last = &runs->run[runs->count - 1];
        const int64_t step = last->count > 1 ? last->step : next.offset - last->offset;
        if (next.cell == last->cell + last->count &&
            next.offset == last->offset + last->count * step &&
            (next.count == 1 || next.step == step)) {
            last->step = step;
            last->count += next.count;
            return;
        }
    }
    runs->run[runs->count++] = next;
}

static bool is_blocked(const struct view *view, int axis)
{
    for (int i = 0; i < view->part_count; i++)
        if (view->parts[i].axis == axis)
            return true;
    return false;
}

static bool is_inside(const struct slice *slice, int64_t size)
{
    return slice->first >= 0 && slice->first + (slice->count - 1) * slice->step < size;
}

/* Drops the coordinates that are outside the tensor, and returns how many cells that skips. */
static int clip(struct slice *slice, int64_t size)
{
    if (is_inside(slice, size))
        return 0;
    const int64_t begin = min64(max64(ceil_div(-slice->first, slice->step), 0), slice->count);
    const int64_t end = min64(ceil_div(size - slice->first, slice->step), slice->count);
    slice->first += begin * slice->step;
    slice->count = (int)max64(end - begin, 0);
    return (int)begin * slice->pitch;
}

static int64_t slice_offset(const struct view *view, const struct slice *slice, int i)
{
    int64_t coordinate = slice->first + i * slice->step;
    if (view->pad_mode != REFOPS_PAD_ZEROS)
        coordinate = pad_source(view->pad_mode, coordinate, view->dims.size[slice->axis]);
    return axis_offset(view, slice->axis, coordinate);
}

static void add_line(struct runs *runs, const struct view *view, const struct slice *line,
                     int64_t offset, int cell)
{
    if (line->count > 1 && !is_blocked(view, line->axis) &&
        (view->pad_mode == REFOPS_PAD_ZEROS || is_inside(line, view->dims.size[line->axis]))) {
        const int64_t step = line->step * view->stride[line->axis];
        runs_add(runs, (struct run){offset + slice_offset(view, line, 0), step, cell, line->count});
        return;
    }
    for (int i = 0; i < line->count; i++)
        runs_add(runs, (struct run){offset + slice_offset(view, line, i), 1, cell + i, 1});
}

void runs_add_box(struct runs *runs, const struct view *view, const struct slice *box, int cell)
{
    /* Slices of one coordinate go outside, so that the line is as long as it can be. */
    struct slice slices[BOX_RANK];
    int singles = 0;
    int others = BOX_RANK;
    for (int i = BOX_RANK - 1; i >= 0; i--) {
        struct slice slice = box[i];
        if (view->pad_mode == REFOPS_PAD_ZEROS || slice.axis < AXIS_D)
            cell += clip(&slice, view->dims.size[slice.axis]);
        const bool goes_outside =
            slice.count == 1 && i > 0 && (others < BOX_RANK || box[i - 1].pitch == 1);
        slices[goes_outside ? singles++ : --others] = slice;
    }
    for (int i = 0; i < slices[0].count; i++) {
        for (int j = 0; j < slices[1].count; j++) {
            const int64_t plane =
                slice_offset(view, &slices[0], i) + slice_offset(view, &slices[1], j);
            for (int k = 0; k < slices[2].count; k++)
                add_line(runs, view, &slices[3], plane + slice_offset(view, &slices[2], k),
                         cell + i * slices[0].pitch + j * slices[1].pitch + k * slices[2].pitch);
        }
    }
}

int64_t axis_distance(const struct view *view, int axis)
{
    return view->dims.size[axis] > 1 ? llabs(axis_offset(view, axis, 1)) : INT64_MAX;
}
