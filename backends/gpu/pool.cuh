/* One pooling window, whose pixels come from global memory, shared memory or a convolution. */
#ifndef REFOPS_GPU_POOL_CUH
#define REFOPS_GPU_POOL_CUH

#include "common.cuh"

enum reduction { MAXIMUM, INDEXED_MAXIMUM, AVERAGE };

/* How many taps of output o read a cell before `end`. */
DEVICE int taps_before(const axis &along, int o, int end)
{
    const int room = end - input_of(along, o, 0);
    return room <= 0 ? 0 : least(quotient(room - 1, along.dilation) + 1, along.taps);
}

DEVICE int counted_taps(const axis &along, int o, refops_pool_mode mode)
{
    return mode == REFOPS_POOL_AVG ? taps_before(along, o, along.input + along.pad_end)
                                   : taps_before(along, o, along.input) - taps_before(along, o, 0);
}

DEVICE float average_scale(const pool_problem &pool, const point &at)
{
    const int count = counted_taps(pool.d, at.d, pool.mode) *
                      counted_taps(pool.h, at.h, pool.mode) * counted_taps(pool.w, at.w, pool.mode);
    return 1.0f / (float)count;
}

/* A pixel's name in the problem's encoding; (kd, kh, kw) is the tap that reads it. */
DEVICE int index_of(const pool_problem &pool, const point &pixel, int kd, int kh, int kw)
{
    return pool.encoding == REFOPS_INDEX_IMAGE
               ? (pixel.d * pool.h.input + pixel.h) * pool.w.input + pixel.w
               : (kd * pool.h.taps + kh) * pool.w.taps + kw;
}

DEVICE float as_compared(const pool_problem &pool, float x)
{
    return pool.ignores_nan && x != x ? -INFINITY : x;
}

/* The state of LANES windows, in neighbouring channels. */
template <reduction REDUCTION, int LANES> struct reducer {
    pack<float, LANES> value;
    int index[LANES];

    DEVICE_METHOD reducer()
    {
        UNROLL
        for (int i = 0; i < LANES; i++) {
            value.lane[i] = REDUCTION == AVERAGE ? 0.0f : -INFINITY;
            index[i] = -1;
        }
    }

    DEVICE_METHOD void add(const pool_problem &pool, const pack<float, LANES> &pixels, int name)
    {
        UNROLL
        for (int i = 0; i < LANES; i++) {
            float &best = value.lane[i];
            const float x = pixels.lane[i];
            if (REDUCTION == AVERAGE) {
                best += x;
            } else if (REDUCTION == MAXIMUM) {
                best = x > best || (x != x && !pool.ignores_nan) ? x : best;
            } else {
                /* NaN is the greatest value, and equal to itself. */
                const float rival = as_compared(pool, x);
                const bool wins = pool.ties == REFOPS_TIES_LAST ? rival >= best || rival != rival
                                                                : !(rival <= best) && best == best;
                if (wins || index[i] < 0) {
                    best = rival;
                    index[i] = name;
                }
            }
        }
    }
};

/* Reduces the window of the output `at`, and clamps the result; read(point) gives a pixel.
 * SIDE is 0, or promises a window of 1 x SIDE x SIDE so that its loads can all start at once. */
template <reduction REDUCTION, int LANES, int SIDE, class Read>
DEVICE reducer<REDUCTION, LANES> reduce_window(const pool_problem &pool, const point &at, Read read)
{
    reducer<REDUCTION, LANES> result;
    const auto visit = [&](int kd, int kh, int kw) {
        const point pixel = {at.n, at.c, input_of(pool.d, at.d, kd), input_of(pool.h, at.h, kh),
                             input_of(pool.w, at.w, kw)};
        if (in_image(pool.d, pixel.d) && in_image(pool.h, pixel.h) && in_image(pool.w, pixel.w))
            result.add(pool, read(pixel), index_of(pool, pixel, kd, kh, kw));
    };
    if constexpr (SIDE != 0) {
        UNROLL
        for (int tap = 0; tap < SIDE * SIDE; tap++)
            visit(0, tap / SIDE, tap % SIDE);
    } else {
        for (int kd = 0; kd < pool.d.taps; kd++)
            for (int kh = 0; kh < pool.h.taps; kh++)
                for (int kw = 0; kw < pool.w.taps; kw++)
                    visit(kd, kh, kw);
    }
    const float scale = REDUCTION == AVERAGE ? average_scale(pool, at) : 1.0f;
    UNROLL
    for (int i = 0; i < LANES; i++) {
        result.value.lane[i] = clamped(result.value.lane[i] * scale, pool.clamp);
    }
    return result;
}

#endif
