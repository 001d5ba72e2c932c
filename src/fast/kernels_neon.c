/* The kernels for 64-bit Arm, which always has NEON. */
#include "fast/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define KERNELS_NAME "neon"
enum { LANES = 2, REGISTERS = 32, PAIRS_ARE_QUICK = false };
#include "fast/simd/generic.h"

INLINE doubles multiply_add(doubles a, doubles b, doubles c)
{
    return (doubles)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

INLINE wide_floats multiply_add_floats(wide_floats a, wide_floats b, wide_floats c)
{
    return (wide_floats)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

#include "fast/simd/table.h"
#endif

const struct kernels *kernels_neon(void)
{
#ifdef __aarch64__
    return &KERNELS;
#else
    return NULL;
#endif
}
