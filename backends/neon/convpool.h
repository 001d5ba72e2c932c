/* Fused f32 convolution and pooling: a thread convolves four planes into its scratch and pools
 * them at once, so the whole intermediate tensor never exists. */
#ifndef REFOPS_NEON_CONVPOOL_H
#define REFOPS_NEON_CONVPOOL_H

#include <refops/backend.h>

size_t convpool_workspace_size(void *user, const refops_call *call);
refops_run_fn convpool_run;

#endif
