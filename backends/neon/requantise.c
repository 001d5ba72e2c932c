#include "requantise.h"

#include "output.h"

enum { LANES = 4 };

static enum scaling scaling_of(const refops_quant *quant)
{
    if (quant->requant == REFOPS_REQUANT_FIXED_SINGLE)
        return SCALE_FIXED_SINGLE;
    if (quant->requant == REFOPS_REQUANT_FIXED_DOUBLE)
        return SCALE_FIXED_DOUBLE;
    return quant->dst_scale != 0 ? SCALE_FLOAT : SCALE_NONE;
}

struct requantiser requantiser_for(const refops_call *call, int64_t first_oc, int64_t count)
{
    const refops_quant *quant = &call->conv->quant;
    struct bounds bounds = clamp_bounds(call->dst->dtype, &call->conv->clamp);
    if (call->conv->act == REFOPS_RELU)
        bounds.min = fmax(bounds.min, quant->dst_zero);
    struct requantiser result = {.call = call,
                                 .first_oc = first_oc,
                                 .count = count,
                                 .scaling = scaling_of(quant),
                                 .zero = quant->dst_zero,
                                 .min = (int32_t)bounds.min,
                                 .max = (int32_t)bounds.max};
    for (int64_t c = 0; c < count; c++) {
        const int64_t oc = first_oc + c;
        if (call->bias)
            result.bias[c] = (uint32_t)((const int32_t *)call->bias->data)[oc];
        if (result.scaling == SCALE_FLOAT) {
            result.scale[c] = (float)real_scale(quant, oc);
        } else if (result.scaling != SCALE_NONE) {
            result.multiplier[c] = quant->multipliers[oc];
            result.shift[c] = quant->shifts[oc];
        }
    }
    return result;
}

/* SQRDMULH is the first rounding. SRSHL sends ties up, so the second, which sends them away from
 * zero, first takes 1 from a negative value: `right` has its sign bit set where it shifts. */
static inline int32x4_t round_twice(int32x4_t x, int32x4_t multiplier, int32x4_t shift)
{
    const int32x4_t left = vmaxq_s32(shift, vdupq_n_s32(0));
    const int32x4_t right = vminq_s32(shift, vdupq_n_s32(0));
    const int32x4_t high = vqrdmulhq_s32(vshlq_s32(x, left), multiplier);
    const int32x4_t nudge = vshrq_n_s32(vandq_s32(high, right), 31);
    return vrshlq_s32(vqaddq_s32(high, nudge), right);
}

static inline int32x4_t round_once(int32x4_t x, int32x4_t multiplier, int32x4_t shift)
{
    const int32x4_t right = vsubq_s32(shift, vdupq_n_s32(31));
    const int64x2_t low = vrshlq_s64(vmull_s32(vget_low_s32(x), vget_low_s32(multiplier)),
                                     vmovl_s32(vget_low_s32(right)));
    const int64x2_t high = vrshlq_s64(vmull_high_s32(x, multiplier), vmovl_high_s32(right));
    return vqmovn_high_s64(vqmovn_s64(low), high);
}

/* In place, for the four channels from `first`. */
__attribute__((noinline)) static void kernel_requantise(const struct requantiser *requantiser,
                                                        int64_t first, int32_t *restrict sums,
                                                        int64_t width)
{
    const uint32x4_t bias = vld1q_u32(requantiser->bias + first);
    const int32x4_t multiplier = vld1q_s32(requantiser->multiplier + first);
    const int32x4_t shift = vld1q_s32(requantiser->shift + first);
    const float32x4_t scale = vld1q_f32(requantiser->scale + first);
    for (int64_t pixel = 0; pixel < width; pixel++) {
        int32_t *lanes = sums + pixel * CONV_I8_CHANNELS + first;
        int32x4_t x =
            vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(vld1q_s32(lanes)), bias));
        switch (requantiser->scaling) {
        case SCALE_FIXED_DOUBLE: x = round_twice(x, multiplier, shift); break;
        case SCALE_FIXED_SINGLE: x = round_once(x, multiplier, shift); break;
        case SCALE_FLOAT: x = vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(x), scale)); break;
        case SCALE_NONE: break;
        }
        x = vqaddq_s32(x, vdupq_n_s32(requantiser->zero));
        x = vmaxq_s32(x, vdupq_n_s32(requantiser->min));
        vst1q_s32(lanes, vminq_s32(x, vdupq_n_s32(requantiser->max)));
    }
}

void requantise_row(const struct requantiser *requantiser, int32_t *sums, int64_t first_pixel,
                    int64_t width)
{
    const refops_tensor *dst = requantiser->call->dst;
    const int64_t channels = requantiser->call->geometry->dst_channels;
    const size_t count = (size_t)requantiser->count;
    for (int64_t first = 0; first < requantiser->count; first += LANES)
        kernel_requantise(requantiser, first, sums, width);

    for (int64_t pixel = 0; pixel < width; pixel++) {
        const int32_t *values = sums + pixel * CONV_I8_CHANNELS;
        const int64_t at = (first_pixel + pixel) * channels + requantiser->first_oc;
        if (dst->dtype == REFOPS_I32) {
            memcpy((int32_t *)dst->data + at, values, count * sizeof *values);
            continue;
        }
        const int8x8_t bytes =
            vmovn_s16(vmovn_high_s32(vmovn_s32(vld1q_s32(values)), vld1q_s32(values + LANES)));
        if (count == CONV_I8_CHANNELS)
            vst1_s8((int8_t *)dst->data + at, bytes);
        else
            memcpy((int8_t *)dst->data + at, &bytes, count);
    }
}
