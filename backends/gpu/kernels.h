/* The kernels' launchers. Each takes a resolved call whose addresses are the device's, and returns
 * without waiting. */
#ifndef REFOPS_GPU_KERNELS_H
#define REFOPS_GPU_KERNELS_H

#include "problem.h"

#ifdef __cplusplus
extern "C" {
#endif

/* conv.cu. All three take any number of groups. */
int conv_simple_launch(void *user, const refops_call *call, refops_error *error);
int conv_tiled_launch(void *user, const refops_call *call, refops_error *error);
int conv_direct_launch(void *user, const refops_call *call, refops_error *error);
size_t conv_tiled_workspace(void *user, const refops_call *call);
size_t conv_direct_workspace(void *user, const refops_call *call);

/* pool.cu, for both directions. With `vectors`, which needs pool_has_vectors, a thread takes 16
 * bytes of channels at a time. */
bool pool_has_vectors(const refops_call *call);
int pool_launch(const refops_call *call, bool vectors, refops_error *error);
size_t pool_backward_workspace(void *user, const refops_call *call);

/* convpool.cu. */
int convpool_simple_launch(void *user, const refops_call *call, refops_error *error);
int convpool_tiled_launch(void *user, const refops_call *call, refops_error *error);
bool convpool_tile_fits(const refops_call *call);

#ifdef __cplusplus
}
#endif

#endif
