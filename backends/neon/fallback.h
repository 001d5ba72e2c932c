/* Scalar loops for every forward call that no vector algorithm takes, in any layout. */
#ifndef REFOPS_NEON_FALLBACK_H
#define REFOPS_NEON_FALLBACK_H

#include <refops/backend.h>

size_t fallback_workspace_size(void *user, const refops_call *call);
refops_run_fn fallback_run;

#endif
