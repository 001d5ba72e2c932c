/* The host may have set flush-to-zero, another rounding mode or traps. Every public function
 * that touches a floating-point number does its work between these two. */
#ifndef REFOPS_NUMERIC_FLOAT_STATE_H
#define REFOPS_NUMERIC_FLOAT_STATE_H

#include <fenv.h>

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
