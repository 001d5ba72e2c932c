#include "pool/pool.h"

/* dst[n,c,od,oh,ow] is the greatest src[n, c, id, ih, iw] over the taps kd,kh,kw, where, on each
 * axis, input = output * stride - pad + tap * dilation. Padding never wins. */
void pool_max_element(const struct pool *pool, struct maximum *maximum, int64_t n, int64_t c,
                      int64_t od, int64_t oh, int64_t ow)
{
    const refops_axis d = axis_window(&pool->d, od), h = axis_window(&pool->h, oh),
                      w = axis_window(&pool->w, ow);

    for (int64_t kd = 0; kd < d.taps; kd++) {
        int64_t id = od * d.stride - d.pad_begin + kd * d.dilation;
        for (int64_t kh = 0; kh < h.taps; kh++) {
            int64_t ih = oh * h.stride - h.pad_begin + kh * h.dilation;
            for (int64_t kw = 0; kw < w.taps; kw++) {
                int64_t iw = ow * w.stride - w.pad_begin + kw * w.dilation;
                struct operand pixel = read_padded(&pool->src, n, c, id, ih, iw);
                maximum_add(maximum, pixel);
            }
        }
    }
}

/* dst[n,c,od,oh,ow] is the sum of the same pixels, divided by pool_divisor. */
void pool_avg_element(const struct pool *pool, struct sum *sum, int64_t n, int64_t c, int64_t od,
                      int64_t oh, int64_t ow)
{
    const refops_axis d = axis_window(&pool->d, od), h = axis_window(&pool->h, oh),
                      w = axis_window(&pool->w, ow);

    for (int64_t kd = 0; kd < d.taps; kd++) {
        int64_t id = od * d.stride - d.pad_begin + kd * d.dilation;
        for (int64_t kh = 0; kh < h.taps; kh++) {
            int64_t ih = oh * h.stride - h.pad_begin + kh * h.dilation;
            for (int64_t kw = 0; kw < w.taps; kw++) {
                int64_t iw = ow * w.stride - w.pad_begin + kw * w.dilation;
                struct operand pixel = read_padded(&pool->src, n, c, id, ih, iw);
                sum_add(sum, pixel);
            }
        }
    }
}

int64_t pool_pixels(const struct pool *pool, int64_t od, int64_t oh, int64_t ow)
{
    return axis_taps_in_image(&pool->d, od) * axis_taps_in_image(&pool->h, oh) *
           axis_taps_in_image(&pool->w, ow);
}

/* `avg` counts padding, but not what a ceil window overhangs beyond it. */
int64_t pool_divisor(const struct pool *pool, int64_t od, int64_t oh, int64_t ow)
{
    if (pool->params.divisor)
        return pool->params.divisor;
    if (pool->params.mode == REFOPS_POOL_AVG_EXCLUDE_PAD)
        return pool_pixels(pool, od, oh, ow);
    return axis_taps_in_padded_image(&pool->d, od) * axis_taps_in_padded_image(&pool->h, oh) *
           axis_taps_in_padded_image(&pool->w, ow);
}
