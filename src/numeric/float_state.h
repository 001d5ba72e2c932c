/* The host may have set flush-to-zero, another rounding mode or traps. Every public function
 * that touches a floating-point number does its work between these two. */
#ifndef REFOPS_NUMERIC_FLOAT_STATE_H
#define REFOPS_NUMERIC_FLOAT_STATE_H

#include <fenv.h>
#include <float.h>

/* What cannot be reset at run time is refused here. Method 16 only adds _Float16 arithmetic. */
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16
#error "x87 arithmetic would change results: build with -msse2 -mfpmath=sse"
#endif
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "fast-math would change results: build with -fno-fast-math"
#endif
_Static_assert(sizeof(0.1) == sizeof(double), "-fsingle-precision-constant would change results");

static inline void float_state_reset(fenv_t *saved)
{
    fegetenv(saved);
    fesetenv(FE_DFL_ENV);
}

static inline void float_state_restore(const fenv_t *saved)
{
    fesetenv(saved);
}

#endif
