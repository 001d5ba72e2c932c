/* Convolution, bias, activation and pooling in one operator. */
#ifndef REFOPS_CONVPOOL_CONVPOOL_H
#define REFOPS_CONVPOOL_CONVPOOL_H

#include "chain/pooled.h"
#include "conv/conv.h"

/* Reads no tensor data. conv->dst and pool->src describe the intermediate, and have no data. */
refops_status convpool_resolve(struct conv *conv, struct pool *pool, const refops_call *call,
                               const struct numerics *numerics, refops_error *error);

/* The workspace: one channel of one image after the activation, in row-major order. It saves
 * convolving a pixel again for each window that holds it. */
int64_t convpool_plane_bytes(const struct conv *conv);
void convpool_fill_plane(const struct conv *conv, int64_t n, int64_t oc, struct result *plane);

/* One output element. `plane` is that of its image and channel, or NULL to convolve as needed. */
struct result convpool_element(const struct conv *conv, const struct pool *pool,
                               const struct result *plane, const int64_t *at, struct trace *trace);

/* Its last step, once `pooled` has every pixel of the window. */
struct result convpool_finish(const struct pool *pool, struct pooled *pooled, struct trace *trace);

#endif
