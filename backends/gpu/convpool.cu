/* Convolution, bias, activation and pooling in one launch. The convolution's output stays in f32
 * and never reaches global memory. */
#include "conv.cuh"
#include "pool.cuh"

namespace
{

template <class T> DEVICE float convolved(const conv_problem &conv, const point &at)
{
    return conv_finish<T>(conv, at, conv_sum<T>(conv, at));
}

/* read(point) gives the convolution's output there. */
template <class T, class Read>
DEVICE void pool_and_store(const pool_problem &pool, const point &at, Read read)
{
    const auto read_lane = [&](const point &pixel) { return pack<float, 1>{{read(pixel)}}; };
    store_lanes<T>(pool.dst.data, offset_of(pool.dst, at),
                   pool.mode == REFOPS_POOL_MAX
                       ? reduce_window<MAXIMUM, 1, 0>(pool, at, read_lane).value
                       : reduce_window<AVERAGE, 1, 0>(pool, at, read_lane).value);
}

/* One thread for each output. Where windows overlap, it convolves the same cell again. */
template <class T> KERNEL simple_kernel(conv_problem conv, pool_problem pool, numbering outputs)
{
    if (thread_in_grid() < outputs.count)
        pool_and_store<T>(pool, point_numbered(outputs, thread_in_grid()),
                          [&](const point &pixel) { return convolved<T>(conv, pixel); });
}

/* Tiled: a block convolves, once, the region that a tile of outputs reads, then pools from it. */

constexpr int TILE_HEIGHT = 8, TILE_WIDTH = 16, TILE_THREADS = TILE_HEIGHT * TILE_WIDTH;
constexpr size_t MAX_SHARED_BYTES = 48 << 10;

int region_extent(const axis &along, int tile_extent)
{
    const int outputs = along.output < tile_extent ? along.output : tile_extent;
    return (outputs - 1) * along.stride.value + (along.taps - 1) * along.dilation.value + 1;
}

template <class T>
BLOCK_KERNEL tiled_kernel(conv_problem conv, pool_problem pool, numbering tiles, numbering region)
{
    float *const shared = shared_memory<float>();
    point first = point_numbered(tiles, block_in_grid());
    first.h *= TILE_HEIGHT;
    first.w *= TILE_WIDTH;
    const point corner = {first.n, first.c, input_of(pool.d, first.d, 0),
                          input_of(pool.h, first.h, 0), input_of(pool.w, first.w, 0)};

    for (int cell = thread_in_block(); cell < region.count; cell += TILE_THREADS) {
        const point step = point_numbered(region, cell);
        const point pixel = {corner.n, corner.c, corner.d + step.d, corner.h + step.h,
                             corner.w + step.w};
        if (in_image(pool.d, pixel.d) && in_image(pool.h, pixel.h) && in_image(pool.w, pixel.w))
            shared[cell] = convolved<T>(conv, pixel);
    }
    BARRIER();

    point at = first;
    at.h += thread_in_block() / TILE_WIDTH;
    at.w += thread_in_block() % TILE_WIDTH;
    if (at.h < pool.h.output && at.w < pool.w.output)
        pool_and_store<T>(pool, at, [&](const point &pixel) {
            const int row = (pixel.d - corner.d) * region.h.value + (pixel.h - corner.h);
            return shared[row * region.w.value + (pixel.w - corner.w)];
        });
}

} // namespace

int convpool_simple_launch(void *, const refops_call *call, refops_error *error)
{
    const conv_problem conv = conv_problem_of(call);
    const pool_problem pool = pool_problem_of(call);
    const numbering outputs = numbering_of(pool.batch, pool.channels, pool.d.output, pool.h.output,
                                           pool.w.output, image_is_channels_last(&pool.dst));
    return with_element_type(conv.dtype, [&](auto tag) {
        return launch(simple_kernel<typename decltype(tag)::type>, ceil_div(outputs.count, THREADS),
                      THREADS, 0, error, conv, pool, outputs);
    });
}

bool convpool_tile_fits(const refops_call *call)
{
    const pool_problem pool = pool_problem_of(call);
    const double cells = (double)region_extent(pool.d, 1) * region_extent(pool.h, TILE_HEIGHT) *
                         region_extent(pool.w, TILE_WIDTH);
    return cells * sizeof(float) <= MAX_SHARED_BYTES;
}

int convpool_tiled_launch(void *, const refops_call *call, refops_error *error)
{
    const conv_problem conv = conv_problem_of(call);
    const pool_problem pool = pool_problem_of(call);
    const numbering tiles =
        numbering_of(pool.batch, pool.channels, pool.d.output, ceil_div(pool.h.output, TILE_HEIGHT),
                     ceil_div(pool.w.output, TILE_WIDTH), true);
    const numbering region =
        numbering_of(1, 1, region_extent(pool.d, 1), region_extent(pool.h, TILE_HEIGHT),
                     region_extent(pool.w, TILE_WIDTH), false);
    return with_element_type(conv.dtype, [&](auto tag) {
        return launch(tiled_kernel<typename decltype(tag)::type>, tiles.count, TILE_THREADS,
                      (size_t)region.count * sizeof(float), error, conv, pool, tiles, region);
    });
}
