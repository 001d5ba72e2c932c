/* The kernels for any processor. Where it has no vectors, the compiler makes scalar code. */
#include "fast/kernels.h"

#define KERNELS_NAME "portable"
enum { LANES = 2, REGISTERS = 16, PAIRS_ARE_QUICK = false };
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

const struct kernels *kernels_portable(void)
{
    return &KERNELS;
}
