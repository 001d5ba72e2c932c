#include "epilogue.h"

#include <arm_neon.h>
#include <string.h>

enum { LANES = 4 };

/* e^x = 2^n * e^r with n = round(x / ln 2), so |r| < 0.35 and Taylor's series to r^7 is within
 * 2^-27. It takes x <= 0, and gives 0 below -87, where 2^n is not normal. NaN passes through. */
static inline float32x4_t exponential(float32x4_t x)
{
    const float ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F, log2_e = 0x1.715476p0F;
    const uint32x4_t underflows = vcltq_f32(x, vdupq_n_f32(-87));
    const float32x4_t n = vrndnq_f32(vmulq_n_f32(x, log2_e));
    const float32x4_t r = vfmaq_n_f32(vfmaq_n_f32(x, n, -ln2_high), n, -ln2_low);

    float32x4_t series = vfmaq_n_f32(vdupq_n_f32(1.0F / 720), r, 1.0F / 5040);
    series = vfmaq_f32(vdupq_n_f32(1.0F / 120), r, series);
    series = vfmaq_f32(vdupq_n_f32(1.0F / 24), r, series);
    series = vfmaq_f32(vdupq_n_f32(1.0F / 6), r, series);
    series = vfmaq_f32(vdupq_n_f32(0.5F), r, series);
    series = vfmaq_f32(vdupq_n_f32(1), r, series);
    series = vfmaq_f32(vdupq_n_f32(1), r, series);

    const int32x4_t power = vshlq_n_s32(vaddq_s32(vcvtq_s32_f32(n), vdupq_n_s32(127)), 23);
    return vbslq_f32(underflows, vdupq_n_f32(0), vmulq_f32(series, vreinterpretq_f32_s32(power)));
}

/* With e = e^-|x|, it is e / (1 + e) below 0, and 1 / (1 + e) from there. */
static inline float32x4_t sigmoid(float32x4_t x)
{
    const float32x4_t one = vdupq_n_f32(1), e = exponential(vnegq_f32(vabsq_f32(x)));
    return vdivq_f32(vbslq_f32(vcltzq_f32(x), e, one), vaddq_f32(one, e));
}

/* (1 + erf(x / sqrt 2)) / 2, by formula 26.2.17 of Abramowitz and Stegun: the tail beyond |x| is
 * the normal density times a polynomial in t = 1 / (1 + 0.2316419 |x|), to within 7.5e-8. */
static inline float32x4_t normal_cdf(float32x4_t x)
{
    const float density_at_0 = 0.39894228F;
    const float32x4_t one = vdupq_n_f32(1);
    const float32x4_t t = vdivq_f32(one, vfmaq_n_f32(one, vabsq_f32(x), 0.2316419F));

    float32x4_t series = vfmaq_n_f32(vdupq_n_f32(-1.821255978F), t, 1.330274429F);
    series = vfmaq_f32(vdupq_n_f32(1.781477937F), t, series);
    series = vfmaq_f32(vdupq_n_f32(-0.356563782F), t, series);
    series = vfmaq_f32(vdupq_n_f32(0.319381530F), t, series);

    const float32x4_t bell = exponential(vmulq_f32(vmulq_n_f32(x, -0.5F), x));
    const float32x4_t tail = vmulq_f32(vmulq_n_f32(bell, density_at_0), vmulq_f32(series, t));
    return vbslq_f32(vcltzq_f32(x), tail, vsubq_f32(one, tail));
}

/* With e = e^(-2|x|), tanh |x| is (1 - e) / (1 + e). */
static inline float32x4_t hyperbolic_tangent(float32x4_t x)
{
    const float32x4_t one = vdupq_n_f32(1), e = exponential(vmulq_n_f32(vabsq_f32(x), -2));
    const uint32x4_t sign_bit = vdupq_n_u32(UINT32_C(1) << 31);
    return vbslq_f32(sign_bit, x, vdivq_f32(vsubq_f32(one, e), vaddq_f32(one, e)));
}

static inline float32x4_t activate(refops_fn act, float alpha, float32x4_t x)
{
    const float32x4_t zero = vdupq_n_f32(0), one = vdupq_n_f32(1);
    switch (act) {
    case REFOPS_RELU: return vmaxq_f32(x, zero);
    case REFOPS_SIGMOID: return sigmoid(x);
    case REFOPS_TANH: return hyperbolic_tangent(x);
    case REFOPS_HSWISH: {
        const float32x4_t gate = vmulq_n_f32(vaddq_f32(x, vdupq_n_f32(3)), 1.0F / 6);
        return vmulq_f32(x, vminq_f32(vmaxq_f32(gate, zero), one));
    }
    case REFOPS_SILU: return vmulq_f32(x, sigmoid(x));
    case REFOPS_GELU: return vmulq_f32(x, normal_cdf(x));
    case REFOPS_LEAKY_RELU: return vbslq_f32(vcgtzq_f32(x), x, vmulq_n_f32(x, alpha));
    default: return x;
    }
}

/* `count` is a whole number of vectors. */
__attribute__((noinline, flatten)) static void kernel_epilogue_f32(struct epilogue epilogue,
                                                                   const float *sums, float bias,
                                                                   const float *residual,
                                                                   float *dst, int64_t count)
{
    for (int64_t at = 0; at < count; at += LANES) {
        float32x4_t x = vaddq_f32(vld1q_f32(sums + at), vdupq_n_f32(bias));
        if (residual)
            x = vaddq_f32(x, vld1q_f32(residual + at));
        x = vmaxq_f32(activate(epilogue.act, epilogue.alpha, x), vdupq_n_f32(epilogue.min));
        vst1q_f32(dst + at, vminq_f32(x, vdupq_n_f32(epilogue.max)));
    }
}

void epilogue_row(const struct epilogue *epilogue, const float *sums, float bias,
                  const float *residual, float *dst, int64_t count)
{
    const int64_t body = count - count % LANES;
    kernel_epilogue_f32(*epilogue, sums, bias, residual, dst, body);
    if (body == count)
        return;

    const size_t tail_bytes = (size_t)(count - body) * sizeof(float);
    float tail[LANES] = {0};
    if (residual)
        memcpy(tail, residual + body, tail_bytes);
    kernel_epilogue_f32(*epilogue, sums + body, bias, residual ? tail : NULL, tail, LANES);
    memcpy(dst + body, tail, tail_bytes);
}
