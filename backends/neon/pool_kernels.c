/* All kernels are pool_row() with a constant `struct variant`, which the compiler folds away.
 * Vectors travel as bytes, so that one loop serves every type and no load needs alignment. */
#include "pool_kernels.h"

#include "common/element.h"
#include "geometry.h"

#include <arm_neon.h>

#define INLINE static inline __attribute__((always_inline))

struct variant {
    refops_dtype dtype;
    int block;
    refops_pool_mode mode;
    int window, stride;
};

/* A running maximum or sum. f16 widens to f32, and the sums of bytes to i16: those fill `high`. */
struct partial {
    uint8x16_t low, high;
};

INLINE int64_t pixel_bytes(struct variant v)
{
    return v.block * (int64_t)element_bytes(v.dtype);
}

/* The even or the odd pixels of two vectors. */
INLINE uint8x16_t alternate_pixels(struct variant v, uint8x16_t a, uint8x16_t b, bool odd)
{
    if (pixel_bytes(v) == 1)
        return odd ? vuzp2q_u8(a, b) : vuzp1q_u8(a, b);
    if (pixel_bytes(v) == 2) {
        const uint16x8_t x = vreinterpretq_u16_u8(a), y = vreinterpretq_u16_u8(b);
        return vreinterpretq_u8_u16(odd ? vuzp2q_u16(x, y) : vuzp1q_u16(x, y));
    }
    const uint32x4_t x = vreinterpretq_u32_u8(a), y = vreinterpretq_u32_u8(b);
    return vreinterpretq_u8_u32(odd ? vuzp2q_u32(x, y) : vuzp1q_u32(x, y));
}

/* Tap `column` of each window in a vector of outputs. */
INLINE uint8x16_t load_tap(struct variant v, const uint8_t *row, int column)
{
    if (v.stride == 1 || pixel_bytes(v) == VECTOR_BYTES)
        return vld1q_u8(row + column * pixel_bytes(v));
    /* Columns 2j and 2j + 1 share their loads. The last of an odd window pairs with the column
     * before it, since the one after it may lie outside the tensor. */
    const bool odd = column % 2 == 1 || column == v.window - 1;
    const uint8_t *pair = row + (column - odd) * pixel_bytes(v);
    return alternate_pixels(v, vld1q_u8(pair), vld1q_u8(pair + VECTOR_BYTES), odd);
}

INLINE struct partial widen(struct variant v, uint8x16_t x)
{
    if (v.dtype == REFOPS_F16) {
        const float16x8_t halves = vreinterpretq_f16_u8(x);
        return (struct partial){vreinterpretq_u8_f32(vcvt_f32_f16(vget_low_f16(halves))),
                                vreinterpretq_u8_f32(vcvt_high_f32_f16(halves))};
    }
    if (v.dtype == REFOPS_F32 || v.mode == REFOPS_POOL_MAX)
        return (struct partial){x, x};
    if (v.dtype == REFOPS_U8)
        return (struct partial){vreinterpretq_u8_u16(vmovl_u8(vget_low_u8(x))),
                                vreinterpretq_u8_u16(vmovl_high_u8(x))};
    const int8x16_t bytes = vreinterpretq_s8_u8(x);
    return (struct partial){vreinterpretq_u8_s16(vmovl_s8(vget_low_s8(bytes))),
                            vreinterpretq_u8_s16(vmovl_high_s8(bytes))};
}

/* FMAX gives NaN if either operand is one, which is nan=propagate. */
INLINE uint8x16_t combine_half(struct variant v, uint8x16_t a, uint8x16_t b)
{
    if (is_float(v.dtype)) {
        const float32x4_t x = vreinterpretq_f32_u8(a), y = vreinterpretq_f32_u8(b);
        return vreinterpretq_u8_f32(v.mode == REFOPS_POOL_MAX ? vmaxq_f32(x, y) : vaddq_f32(x, y));
    }
    if (v.mode != REFOPS_POOL_MAX)
        return vreinterpretq_u8_s16(vaddq_s16(vreinterpretq_s16_u8(a), vreinterpretq_s16_u8(b)));
    if (v.dtype == REFOPS_U8)
        return vmaxq_u8(a, b);
    return vreinterpretq_u8_s8(vmaxq_s8(vreinterpretq_s8_u8(a), vreinterpretq_s8_u8(b)));
}

INLINE struct partial combine(struct variant v, struct partial a, struct partial b)
{
    return (struct partial){combine_half(v, a.low, b.low), combine_half(v, a.high, b.high)};
}

INLINE struct partial reduce_row(struct variant v, const uint8_t *row)
{
    struct partial total = widen(v, load_tap(v, row, 0));
#pragma GCC unroll 13
    for (int column = 1; column < v.window; column++)
        total = combine(v, total, widen(v, load_tap(v, row, column)));
    return total;
}

/* `struct pool_finish` in lanes. */
struct finish_lanes {
    uint8x16_t min, max;
    int16x8_t ties_to_even; /* all ones or all zeros */
};

INLINE uint8x16_t bound_lanes(struct variant v, float bound)
{
    return is_float(v.dtype) ? vreinterpretq_u8_f32(vdupq_n_f32(bound))
                             : vdupq_n_u8((uint8_t)(int32_t)bound);
}

INLINE float32x4_t finish_floats(struct variant v, uint8x16_t total, struct finish_lanes finish)
{
    float32x4_t x = vreinterpretq_f32_u8(total);
    if (v.mode != REFOPS_POOL_MAX)
        x = vmulq_n_f32(x, 1.0F / (float)(v.window * v.window));
    return vminq_f32(vmaxq_f32(x, vreinterpretq_f32_u8(finish.min)),
                     vreinterpretq_f32_u8(finish.max));
}

/* sum / area to nearest, as sign(sum) * floor((|sum| + area / 2) / area).
 *
 * floor(x / area) is (x * ceil(2^16 / area)) >> 16 while x times the ceiling's excess stays under
 * 2^16 / area. That holds for any sum of up to 16 bytes, and of 25 signed ones. */
INLINE int8x8_t divide_sums(struct variant v, uint8x16_t total, struct finish_lanes finish)
{
    const int16_t area = (int16_t)(v.window * v.window);
    const int16x8_t sum = vreinterpretq_s16_u8(total);
    const int16x8_t size = vabsq_s16(sum);
    int16x8_t moved = vaddq_s16(size, vdupq_n_s16((int16_t)(area / 2)));
    if (area % 2 == 0) {
        /* An area of 4 or 16 is the bit that makes the quotient odd. Adding one less where it is
         * clear keeps a tie on the even side. */
        const int16x8_t odd = vreinterpretq_s16_u16(vtstq_s16(size, vdupq_n_s16(area)));
        moved = vaddq_s16(moved, vbicq_s16(finish.ties_to_even, odd));
    }
    const int16x8_t mean = vshrq_n_s16(vqdmulhq_n_s16(moved, (int16_t)blocks_of(1 << 16, area)), 1);
    return vmovn_s16(vbslq_s16(vcltzq_s16(sum), vnegq_s16(mean), mean));
}

INLINE uint8x16_t finish_vector(struct variant v, struct partial total, struct finish_lanes finish)
{
    if (v.dtype == REFOPS_F32)
        return vreinterpretq_u8_f32(finish_floats(v, total.low, finish));
    if (v.dtype == REFOPS_F16)
        return vreinterpretq_u8_f16(
            vcvt_high_f16_f32(vcvt_f16_f32(finish_floats(v, total.low, finish)),
                              finish_floats(v, total.high, finish)));
    const int8x16_t x = v.mode == REFOPS_POOL_MAX ? vreinterpretq_s8_u8(total.low)
                                                  : vcombine_s8(divide_sums(v, total.low, finish),
                                                                divide_sums(v, total.high, finish));
    if (v.dtype == REFOPS_U8)
        return vminq_u8(vmaxq_u8(vreinterpretq_u8_s8(x), finish.min), finish.max);
    return vreinterpretq_u8_s8(
        vminq_s8(vmaxq_s8(x, vreinterpretq_s8_u8(finish.min)), vreinterpretq_s8_u8(finish.max)));
}

INLINE void pool_row(struct variant v, const uint8_t *const *restrict rows, uint8_t *restrict dst,
                     int64_t bytes, const struct pool_finish *finish)
{
    const struct finish_lanes lanes = {bound_lanes(v, finish->min), bound_lanes(v, finish->max),
                                       vdupq_n_s16(finish->ties_to_even ? -1 : 0)};
    for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
        /* The tail is a whole vector that ends with the row, and repeats some outputs. */
        const int64_t at = least(next, bytes - VECTOR_BYTES);
        struct partial total = reduce_row(v, rows[0] + at * v.stride);
#pragma GCC unroll 4
        for (int row = 1; row < v.window; row++)
            total = combine(v, total, reduce_row(v, rows[row] + at * v.stride));
        vst1q_u8(dst + at, finish_vector(v, total, lanes));
    }
}

/* clang-format off */
/* X(dtype, block, mode, window, stride) */
#define BOTH_MODES(X, dtype, block, window, stride) \
    X(dtype, block, MAX, window, stride) X(dtype, block, AVG, window, stride)

#define NCHW_KERNELS(X, dtype) \
    BOTH_MODES(X, dtype, 1, 2, 1) BOTH_MODES(X, dtype, 1, 3, 1) BOTH_MODES(X, dtype, 1, 2, 2) \
    X(dtype, 1, MAX, 3, 2) X(dtype, 1, MAX, 4, 2) X(dtype, 1, MAX, 5, 2)

#define NCHW44_KERNELS(X, dtype, stride) \
    BOTH_MODES(X, dtype, 4, 2, stride) BOTH_MODES(X, dtype, 4, 3, stride) \
    BOTH_MODES(X, dtype, 4, 4, stride) BOTH_MODES(X, dtype, 4, 5, stride)

#define ALL_KERNELS(X) \
    NCHW_KERNELS(X, F32) NCHW_KERNELS(X, F16) NCHW_KERNELS(X, I8) NCHW_KERNELS(X, U8) \
    X(F32, 1, AVG, 3, 2) X(F16, 1, AVG, 3, 2) \
    NCHW44_KERNELS(X, I8, 1) NCHW44_KERNELS(X, I8, 2) \
    NCHW44_KERNELS(X, F32, 1) NCHW44_KERNELS(X, F32, 2) \
    BOTH_MODES(X, F32, 4, 9, 1) BOTH_MODES(X, F32, 4, 13, 1)
/* clang-format on */

#define NAME(dtype, block, mode, window, stride)                                                   \
    kernel_pool_##mode##_##dtype##_c##block##_w##window##_s##stride

#define DEFINE(dtype, block, mode, window, stride)                                                 \
    static void NAME(dtype, block, mode, window, stride)(                                          \
        const uint8_t *const *rows, uint8_t *dst, int64_t bytes, const struct pool_finish *finish) \
    {                                                                                              \
        const struct variant v = {REFOPS_##dtype, block, REFOPS_POOL_##mode, window, stride};      \
        pool_row(v, rows, dst, bytes, finish);                                                     \
    }

#define ENTRY(dtype, block, mode, window, stride)                                                  \
    {{REFOPS_##dtype, block, REFOPS_POOL_##mode, window, stride},                                  \
     NAME(dtype, block, mode, window, stride)},

ALL_KERNELS(DEFINE)

static const struct {
    struct variant variant;
    pool_row_fn *kernel;
} KERNELS[] = {ALL_KERNELS(ENTRY)};

pool_row_fn *pool_find_kernel(refops_dtype dtype, int block, refops_pool_mode mode, int64_t window,
                              int64_t stride)
{
    for (size_t i = 0; i < sizeof KERNELS / sizeof KERNELS[0]; i++) {
        const struct variant *v = &KERNELS[i].variant;
        if (v->dtype == dtype && v->block == block && v->mode == mode && v->window == window &&
            v->stride == stride)
            return KERNELS[i].kernel;
    }
    return NULL;
}
