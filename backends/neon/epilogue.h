/* From an f32 convolution's sums to its outputs: bias, residual, activation and clamp. */
#ifndef REFOPS_NEON_EPILOGUE_H
#define REFOPS_NEON_EPILOGUE_H

#include <refops/types.h>

struct epilogue {
    refops_fn act;
    float alpha; /* of leaky_relu */
    float min, max;
};

/* `sums` is readable up to a whole number of vectors. `residual` may be NULL. */
void epilogue_row(const struct epilogue *epilogue, const float *sums, float bias,
                  const float *residual, float *dst, int64_t count);

#endif
