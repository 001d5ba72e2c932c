/* 2-D pooling and its gradient. Build options:
 *
 *   HALF        1: tensors are f16. Arithmetic is f32 either way, so cl_khr_fp16 is not needed
 *   MAXIMUM     1: max pooling; 0: an average
 *   INDEX_TYPE  uchar, ushort, uint or ulong; undefined if there are no indices
 *   TILE_ROWS   outputs per work-item; defined for the forward kernel only */

#if HALF
typedef half element;
#define LOAD(data, at) vload_half(0, (data) + (at))
#define STORE(data, at, value) vstore_half_rte(value, 0, (data) + (at))
#else
typedef float element;
#define LOAD(data, at) ((data)[at])
#define STORE(data, at, value) ((data)[at] = (value))
#endif

#ifdef INDEX_TYPE
typedef INDEX_TYPE index_type;
#else
typedef uchar index_type;
#endif

/* The third axis of the grid counts planes: n * channels + c. */
static int locate(struct placement tensor, int channels, int h, int w)
{
    const int plane = get_global_id(2);
    return tensor.origin + plane / channels * tensor.stride_n + plane % channels * tensor.stride_c +
           h * tensor.stride_h + w * tensor.stride_w;
}

static int window_start(struct pool_axis axis, int o)
{
    return o * axis.stride - axis.pad_begin;
}

static int taps_counted(struct pool_axis axis, int o, int counts_padding)
{
    const int start = window_start(axis, o);
    return counts_padding ? min(axis.taps, axis.input + axis.pad_end - start)
                          : min(start + axis.taps, axis.input) - max(start, 0);
}

static float divisor(struct pool_shape shape, int oh, int ow)
{
    return taps_counted(shape.h, oh, shape.counts_padding) *
           taps_counted(shape.w, ow, shape.counts_padding);
}

/* The index that names pixel ih,iw as the maximum of window oh,ow. */
static int encode(struct pool_shape shape, int oh, int ow, int ih, int iw)
{
    if (shape.index_in_image)
        return ih * shape.w.input + iw;
    return (ih - window_start(shape.h, oh)) * shape.w.taps + iw - window_start(shape.w, ow);
}

#ifdef TILE_ROWS

/* A sum; or a maximum and where it is, with ih < 0 before the first pixel. */
struct partial {
    float value;
    int ih, iw;
};

/* Pixels must come in row-major order: the first of equal maxima stays. */
static struct partial merge(struct partial so_far, struct partial next)
{
#if MAXIMUM
    return so_far.ih < 0 || next.value > so_far.value ? next : so_far;
#else
    so_far.value += next.value;
    return so_far;
#endif
}

/* A work-item computes TILE_ROWS outputs of one column. It reduces each input row once, and gives
 * the result to every window of its tile that holds the row. */
kernel void pool(struct pool_shape shape, global const element *src, struct placement src_at,
                 global element *dst, struct placement dst_at, global index_type *index,
                 struct placement index_at)
{
    const int ow = get_global_id(0), first_oh = get_global_id(1) * TILE_ROWS;
    if (ow >= shape.w.output || first_oh >= shape.h.output)
        return;
    const int rows = min(TILE_ROWS, shape.h.output - first_oh);
    const int top = window_start(shape.h, first_oh), left = window_start(shape.w, ow);
    const int bottom = min(top + (rows - 1) * shape.h.stride + shape.h.taps, shape.h.input);
    const int right = min(left + shape.w.taps, shape.w.input);

    const struct partial nothing = {0, -1, -1};
    struct partial tile[TILE_ROWS];
    for (int t = 0; t < TILE_ROWS; t++)
        tile[t] = nothing;

    for (int ih = max(top, 0); ih < bottom; ih++) {
        if ((ih - top) % shape.h.stride >= shape.h.taps)
            continue; /* between two windows */
        const int row_start = locate(src_at, shape.channels, ih, 0);
        struct partial row = nothing;
        for (int iw = max(left, 0); iw < right; iw++) {
            const float x = LOAD(src, row_start + iw * src_at.stride_w);
            const struct partial pixel = {MAXIMUM && isnan(x) ? -INFINITY : x, ih, iw};
            row = merge(row, pixel);
        }
        for (int t = 0; t < TILE_ROWS; t++) {
            const int kh = ih - top - t * shape.h.stride;
            if (kh >= 0 && kh < shape.h.taps)
                tile[t] = merge(tile[t], row);
        }
    }

    for (int t = 0; t < rows; t++) {
        const int oh = first_oh + t;
        if (dst)
            STORE(dst, locate(dst_at, shape.channels, oh, ow),
                  MAXIMUM ? tile[t].value : tile[t].value / divisor(shape, oh, ow));
#ifdef INDEX_TYPE
        index[locate(index_at, shape.channels, oh, ow)] =
            encode(shape, oh, ow, tile[t].ih, tile[t].iw);
#endif
    }
}

#else

/* The windows that hold input i are those from .x to .y. */
static int2 windows_holding(struct pool_axis axis, int i)
{
    const int padded = i + axis.pad_begin;
    return (int2)(padded < axis.taps ? 0 : (padded - axis.taps) / axis.stride + 1,
                  min(padded / axis.stride, axis.output - 1));
}

/* A work-item gathers one pixel's gradient, so there are no atomics and every run is the same. */
kernel void pool(struct pool_shape shape, global element *src_grad, struct placement src_at,
                 global const element *dst_grad, struct placement dst_at,
                 global const index_type *index, struct placement index_at)
{
    const int iw = get_global_id(0), ih = get_global_id(1);
    if (iw >= shape.w.input || ih >= shape.h.input)
        return;
    const int2 rows = windows_holding(shape.h, ih), columns = windows_holding(shape.w, iw);
    float sum = 0;
    for (int oh = rows.x; oh <= rows.y; oh++) {
        for (int ow = columns.x; ow <= columns.y; ow++) {
            const float gradient = LOAD(dst_grad, locate(dst_at, shape.channels, oh, ow));
#if MAXIMUM
            if (index[locate(index_at, shape.channels, oh, ow)] == encode(shape, oh, ow, ih, iw))
                sum += gradient;
#else
            sum += gradient / divisor(shape, oh, ow);
#endif
        }
    }
    STORE(src_grad, locate(src_at, shape.channels, ih, iw), sum);
}

#endif
