#include "convpool/convpool.h"

#include "core/error.h"

refops_status convpool_resolve(struct conv *conv, struct pool *pool, const refops_call *call,
                               const struct numerics *numerics, refops_error *error)
{
    refops_status status = conv_resolve(conv, CONV_FORWARD, call, numerics, error);
    if (status != REFOPS_OK)
        return status;
    if (conv->params.clamp.has_min || conv->params.clamp.has_max)
        return bad_input(error, "clamp: convpool clamps last, so set it in the pooling parameters");

    if (conv->dst.type->id == REFOPS_I64)
        return bad_input(error, "dst_scale is missing: sums in i64 cannot be pooled; scale them, "
                                "or give dst_dtype=i32");

    /* The output is laid out as the source is, unless it says otherwise. */
    struct view convolved = conv->dst;
    convolved.layout = conv->src.layout;
    status = pool_resolve(pool, call, &convolved, numerics, error);
    if (status != REFOPS_OK)
        return status;
    pool->src = conv->dst;
    if (conv->scales_output && (pool->params.clamp.has_min || pool->params.clamp.has_max))
        return bad_input(error, "clamp: with floats, convpool has none after dst_scale; write "
                                "`conv ... then pool ... then clamp`, with real bounds");
    if (pool->params.zero != 0 && pool->params.zero != conv->params.quant.dst_zero)
        return bad_input(error, "zero: the pooling stage keeps the convolution's dst_zero");
    pool->params.zero = conv->params.quant.dst_zero;
    return REFOPS_OK;
}

int64_t convpool_plane_bytes(const struct conv *conv)
{
    return conv->d.output * conv->h.output * conv->w.output * (int64_t)sizeof(struct result);
}
