#include "conv_i8_row.h"

/* Products widen to 32 bits before any two are added: twice -128 * -128 does not fit 16. The last
 * addition is unsigned because it may wrap, until the zero point's share is taken off. */
static inline int32x4_t dot_product(int32x4_t sums, int8x16_t a, int8x16_t b)
{
    const int32x4_t low_pairs = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    const int32x4_t high_pairs = vpaddlq_s16(vmull_high_s8(a, b));
    const uint32x4_t dots = vreinterpretq_u32_s32(vpaddq_s32(low_pairs, high_pairs));
    return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(sums), dots));
}

void kernel_conv_i8_widening(const struct conv_i8_row *row)
{
    conv_i8_row(*row, dot_product);
}
