#include "core/access.h"

#include "core/integer.h"

int64_t view_offset(const struct view *view, const int64_t *at)
{
    int64_t offset = 0;
    for (int axis = 0; axis < view->dims.rank; axis++)
        offset += at[axis] * view->stride[axis];
    for (int i = 0; i < view->part_count; i++)
        offset += view_part_offset(&view->parts[i], at[view->parts[i].axis]);
    return offset;
}

void *view_address(const struct view *view, const int64_t *at)
{
    return (char *)view->data + view_offset(view, at) * view->type->bytes;
}

double view_get(const struct view *view, const int64_t *at)
{
    return dtype_load_at(view->type, view->data, view_offset(view, at));
}

void view_set(const struct view *view, const int64_t *at, double value)
{
    dtype_store_at(view->type, view->data, view_offset(view, at), value);
}

struct operand read_at(const struct view *view, int64_t n, int64_t c, int64_t d, int64_t h,
                       int64_t w)
{
    const int64_t at[REFOPS_MAX_RANK] = {n, c, d, h, w};
    const int64_t offset = view_offset(view, at);
    const int64_t channel = view->group_rows ? n / view->group_rows * view->dims.size[1] + c : n;
    const double zero = view_zero(view, channel);
    const double value = dtype_load_at(view->type, view->data, offset) - zero;
    return (struct operand){.value = value, .view = view, .at = {n, c, d, h, w}, .offset = offset};
}

int64_t pad_source(refops_pad_mode mode, int64_t cell, int64_t size)
{
    if (mode == REFOPS_PAD_ZEROS)
        return cell;
    if (mode == REFOPS_PAD_REPLICATE || size == 1)
        return min64(max64(cell, 0), size - 1);
    const int64_t period = mode == REFOPS_PAD_REFLECT ? 2 * (size - 1) : size;
    const int64_t phase = cell - floor_div(cell, period) * period;
    return phase < size ? phase : period - phase;
}

struct operand read_padded(const struct view *view, int64_t n, int64_t c, int64_t d, int64_t h,
                           int64_t w)
{
    const int64_t *size = view->dims.size;
    const bool inside =
        d >= 0 && d < size[AXIS_D] && h >= 0 && h < size[AXIS_H] && w >= 0 && w < size[AXIS_W];
    if (inside)
        return read_at(view, n, c, d, h, w);
    if (view->pad_mode != REFOPS_PAD_ZEROS)
        return read_at(view, n, c, pad_source(view->pad_mode, d, size[AXIS_D]),
                       pad_source(view->pad_mode, h, size[AXIS_H]),
                       pad_source(view->pad_mode, w, size[AXIS_W]));
    return (struct operand){.padding = true, .view = view, .at = {n, c, d, h, w}};
}

struct operand read_channel(const struct view *view, int64_t c)
{
    return read_at(view, c, 0, 0, 0, 0);
}

struct operand read_array(const struct view *view, const int64_t *at)
{
    struct operand x = {.view = view, .offset = view_offset(view, at)};
    x.value = dtype_load_at(view->type, view->data, x.offset);
    for (int axis = 0; axis < view->dims.rank; axis++)
        x.at[0] = x.at[0] * view->dims.size[axis] + at[axis];
    return x;
}

struct operand read_broadcast(const struct view *view, int rank, const int64_t *at)
{
    /* The last axes line up, and an axis of size 1 has stride 0. */
    const int64_t offset = view_offset(view, at + (rank - view->dims.rank));
    const double value = dtype_load_at(view->type, view->data, offset);
    return (struct operand){.value = value, .view = view, .offset = offset};
}
