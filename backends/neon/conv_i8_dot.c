/* The only file that is compiled for the dot-product extension. */
#include "conv_i8_row.h"

static inline int32x4_t dot_product(int32x4_t sums, int8x16_t a, int8x16_t b)
{
    return vdotq_s32(sums, a, b);
}

void kernel_conv_i8_dot(const struct conv_i8_row *row)
{
    conv_i8_row(*row, dot_product);
}
