/* Stands in for src/fast/kernels_avx512.c at link time: the same kernels, with its lanes and
 * blocks, on any processor. Only that file's intrinsics go untested. */
#include "fast/kernels.h"

#define KERNELS_NAME "eight-lane stand-in"
enum { LANES = 8, REGISTERS = 32, PAIRS_ARE_QUICK = true };
#include "fast/simd/generic.h"

INLINE doubles multiply_add(doubles a, doubles b, doubles c)
{
    return a * b + c;
}

INLINE wide_floats multiply_add_floats(wide_floats a, wide_floats b, wide_floats c)
{
    return a * b + c;
}

#include "fast/simd/table.h"

const struct kernels *kernels_avx512(void)
{
    return &KERNELS;
}
