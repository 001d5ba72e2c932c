/* Pooling and its gradient. A thread owns LANES neighbouring channels of one output cell, forward,
 * or of one input cell, backward: it gathers the gradient, so nothing is added atomically. */
#include "common/element.h"
#include "pool.cuh"

#include <type_traits>

namespace
{

constexpr int VECTOR_BYTES = 16;

template <class Index, int LANES> DEVICE void store_as(void *data, int offset, const int *indices)
{
    pack<Index, LANES> stored;
    UNROLL
    for (int i = 0; i < LANES; i++)
        stored.lane[i] = (Index)indices[i];
    pack_at<Index, LANES>(data, offset) = stored;
}

template <int LANES>
DEVICE void store_indices(const pool_problem &pool, const point &at, const int *indices)
{
    const int offset = offset_of(pool.index, at);
    switch (pool.index_bytes) {
    case 1: store_as<uint8_t, LANES>(pool.index.data, offset, indices); break;
    case 2: store_as<uint16_t, LANES>(pool.index.data, offset, indices); break;
    case 4: store_as<uint32_t, LANES>(pool.index.data, offset, indices); break;
    default: store_as<uint64_t, LANES>(pool.index.data, offset, indices); break;
    }
}

template <class Index, int LANES> DEVICE void load_as(const void *data, int offset, int *indices)
{
    const pack<Index, LANES> stored = pack_at<Index, LANES>(data, offset);
    UNROLL
    for (int i = 0; i < LANES; i++)
        indices[i] = (int)stored.lane[i];
}

template <int LANES>
DEVICE void load_indices(const pool_problem &pool, const point &at, int *indices)
{
    const int offset = offset_of(pool.index, at);
    switch (pool.index_bytes) {
    case 1: load_as<uint8_t, LANES>(pool.index.data, offset, indices); break;
    case 2: load_as<uint16_t, LANES>(pool.index.data, offset, indices); break;
    case 4: load_as<uint32_t, LANES>(pool.index.data, offset, indices); break;
    default: load_as<uint64_t, LANES>(pool.index.data, offset, indices); break;
    }
}

/* pool.dst may be absent, if only the indices are wanted. */
template <class T, int LANES, reduction REDUCTION, int SIDE>
KERNEL forward_kernel(pool_problem pool, numbering outputs)
{
    if (thread_in_grid() >= outputs.count)
        return;
    point at = point_numbered(outputs, thread_in_grid());
    at.c *= LANES;
    const auto result = reduce_window<REDUCTION, LANES, SIDE>(pool, at, [&](const point &pixel) {
        return load_lanes<T, LANES>(pool.src.data, offset_of(pool.src, pixel));
    });
    if (pool.dst.data)
        store_lanes<T>(pool.dst.data, offset_of(pool.dst, at), result.value);
    if (REDUCTION == INDEXED_MAXIMUM)
        store_indices<LANES>(pool, at, result.index);
}

template <class T, int LANES, reduction REDUCTION>
int launch_forward(const pool_problem &pool, refops_error *error)
{
    const numbering outputs =
        numbering_of(pool.batch, pool.channels / LANES, pool.d.output, pool.h.output, pool.w.output,
                     image_is_channels_last(&pool.src));
    const int side = pool.d.taps == 1 && pool.h.taps == pool.w.taps ? pool.w.taps : 0;
    const auto kernel = side == 2   ? forward_kernel<T, LANES, REDUCTION, 2>
                        : side == 3 ? forward_kernel<T, LANES, REDUCTION, 3>
                                    : forward_kernel<T, LANES, REDUCTION, 0>;
    return launch(kernel, ceil_div(outputs.count, THREADS), THREADS, 0, error, pool, outputs);
}

template <class T, int LANES> int forward(const pool_problem &pool, refops_error *error)
{
    if (pool.mode != REFOPS_POOL_MAX)
        return launch_forward<T, LANES, AVERAGE>(pool, error);
    return pool.index.data ? launch_forward<T, LANES, INDEXED_MAXIMUM>(pool, error)
                           : launch_forward<T, LANES, MAXIMUM>(pool, error);
}

/* The outputs first..last have windows that span input i; with dilation, some step over it. */
struct span {
    int first, last;
};

DEVICE span outputs_over(const axis &along, int i)
{
    const int past_last_tap = i - input_of(along, 0, along.taps - 1);
    return {past_last_tap <= 0 ? 0 : quotient(past_last_tap - 1, along.stride) + 1,
            least(quotient(i + along.pad, along.stride), along.output - 1)};
}

/* The tap of output o that reads input i, or -1. */
DEVICE int tap_over(const axis &along, int o, int i)
{
    int tap = i - input_of(along, o, 0);
    return take_digit(tap, along.dilation) == 0 ? tap : -1;
}

/* Adds what the window `at` sends to `pixel`, whose index in it is `name`. Under MAXIMUM, which
 * serves ties=all, pool.index holds each window's maximum and not its place. */
template <class T, int LANES, reduction REDUCTION>
DEVICE void add_gradient(const pool_problem &pool, const point &at, const point &pixel, int name,
                         pack<float, LANES> &sums)
{
    const auto gradient = load_lanes<T, LANES>(pool.dst.data, offset_of(pool.dst, at));
    if constexpr (REDUCTION == AVERAGE) {
        const float scale = average_scale(pool, at);
        UNROLL
        for (int i = 0; i < LANES; i++)
            sums.lane[i] += gradient.lane[i] * scale;
    } else if constexpr (REDUCTION == INDEXED_MAXIMUM) {
        int indices[LANES];
        load_indices<LANES>(pool, at, indices);
        UNROLL
        for (int i = 0; i < LANES; i++) {
            sums.lane[i] += indices[i] == name ? gradient.lane[i] : 0.0f;
        }
    } else {
        const auto maxima = load_lanes<T, LANES>(pool.index.data, offset_of(pool.index, at));
        const auto values = load_lanes<T, LANES>(pool.src.data, offset_of(pool.src, pixel));
        UNROLL
        for (int i = 0; i < LANES; i++) {
            const float x = as_compared(pool, values.lane[i]);
            sums.lane[i] += x == maxima.lane[i] ? gradient.lane[i] : 0.0f;
        }
    }
}

template <class T, int LANES, reduction REDUCTION>
KERNEL backward_kernel(pool_problem pool, numbering inputs)
{
    if (thread_in_grid() >= inputs.count)
        return;
    point pixel = point_numbered(inputs, thread_in_grid());
    pixel.c *= LANES;
    const span d = outputs_over(pool.d, pixel.d), h = outputs_over(pool.h, pixel.h),
               w = outputs_over(pool.w, pixel.w);
    pack<float, LANES> sums = {};
    for (int od = d.first; od <= d.last; od++) {
        const int kd = tap_over(pool.d, od, pixel.d);
        for (int oh = h.first; oh <= h.last; oh++) {
            const int kh = tap_over(pool.h, oh, pixel.h);
            for (int ow = w.first; ow <= w.last; ow++) {
                const int kw = tap_over(pool.w, ow, pixel.w);
                if (kd >= 0 && kh >= 0 && kw >= 0)
                    add_gradient<T, LANES, REDUCTION>(pool, {pixel.n, pixel.c, od, oh, ow}, pixel,
                                                      index_of(pool, pixel, kd, kh, kw), sums);
            }
        }
    }
    store_lanes<T>(pool.src_grad.data, offset_of(pool.src_grad, pixel), sums);
}

/* Max pooling with no saved index first runs forward into the workspace. These are the bytes that
 * it keeps of each window, 0 if there is no such pass. */
int saved_bytes(const pool_problem &pool)
{
    if (pool.mode != REFOPS_POOL_MAX || pool.index_bytes != 0)
        return 0;
    if (pool.ties == REFOPS_TIES_ALL)
        return (int)element_bytes(pool.dtype);
    return pool.d.taps * pool.h.taps * pool.w.taps <= 256 ? 1 : 4;
}

image dense_outputs(const pool_problem &pool, void *data)
{
    const int row = pool.w.output, slice = row * pool.h.output, plane = slice * pool.d.output;
    const int c = pool.channels;
    return image_is_channels_last(&pool.src) ? image{data, plane * c, 1, slice * c, row * c, c}
                                             : image{data, plane * c, plane, slice, row, 1};
}

template <class T, int LANES> int backward(pool_problem pool, void *workspace, refops_error *error)
{
    auto kernel = pool.mode == REFOPS_POOL_MAX ? backward_kernel<T, LANES, INDEXED_MAXIMUM>
                                               : backward_kernel<T, LANES, AVERAGE>;
    if (const int bytes = saved_bytes(pool)) {
        pool.index = dense_outputs(pool, workspace);
        pool.index_bytes = bytes;
        pool.encoding = REFOPS_INDEX_WINDOW;
        pool_problem search = pool;
        search.dst = {};
        search.clamp = {-INFINITY, INFINITY, NAN};
        if (pool.ties == REFOPS_TIES_ALL) {
            search.dst = pool.index;
            search.index = {};
            kernel = backward_kernel<T, LANES, MAXIMUM>;
        }
        if (const int status = forward<T, LANES>(search, error))
            return status;
    }
    const numbering inputs =
        numbering_of(pool.batch, pool.channels / LANES, pool.d.input, pool.h.input, pool.w.input,
                     image_is_channels_last(&pool.src_grad));
    return launch(kernel, ceil_div(inputs.count, THREADS), THREADS, 0, error, pool, inputs);
}

bool holds_vectors(const refops_tensor *tensor, int lanes)
{
    const image view = image_of(tensor);
    return !tensor || (view.c == 1 && image_is_channels_last(&view) &&
                       (view.n | view.d | view.h | view.w) % lanes == 0);
}

bool is_aligned(const image &view)
{
    return (uintptr_t)view.data % VECTOR_BYTES == 0;
}

/* Calls function(type tag, lanes tag). Misaligned tensors get one lane. */
template <class Function> int with_lanes(const pool_problem &pool, bool vectors, Function function)
{
    vectors = vectors && is_aligned(pool.src) && is_aligned(pool.dst) && is_aligned(pool.index) &&
              is_aligned(pool.src_grad);
    return with_element_type(pool.dtype, [&](auto tag) {
        constexpr int lanes = VECTOR_BYTES / sizeof(typename decltype(tag)::type);
        return vectors ? function(tag, std::integral_constant<int, lanes>())
                       : function(tag, std::integral_constant<int, 1>());
    });
}

} // namespace

bool pool_has_vectors(const refops_call *call)
{
    const pool_problem pool = pool_problem_of(call);
    const int lanes = VECTOR_BYTES / (int)element_bytes(pool.dtype);
    return pool.channels % lanes == 0 && holds_vectors(call->src, lanes) &&
           holds_vectors(call->dst, lanes) && holds_vectors(call->index, lanes) &&
           holds_vectors(call->dst_grad, lanes) && holds_vectors(call->src_grad, lanes);
}

size_t pool_backward_workspace(void *, const refops_call *call)
{
    const pool_problem pool = pool_problem_of(call);
    return (size_t)saved_bytes(pool) * pool.batch * pool.channels * pool.d.output * pool.h.output *
           pool.w.output;
}

int pool_launch(const refops_call *call, bool vectors, refops_error *error)
{
    const pool_problem pool = pool_problem_of(call);
    return with_lanes(pool, vectors, [&](auto tag, auto lanes) {
        using T = typename decltype(tag)::type;
        constexpr int LANES = decltype(lanes)::value;
        return call->op == REFOPS_POOL ? forward<T, LANES>(pool, error)
                                       : backward<T, LANES>(pool, call->workspace, error);
    });
}
