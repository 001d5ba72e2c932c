#include "op/ops.h"

#include "core/integer.h"

static refops_status resolve_conv(struct problem *problem, const refops_call *call,
                                  refops_error *error)
{
    return conv_resolve(&problem->conv, problem->op->direction, call, &problem->numerics, error);
}

static refops_status resolve_pool(struct problem *problem, const refops_call *call,
                                  refops_error *error)
{
    return pool_resolve(&problem->pool, call, NULL, &problem->numerics, error);
}

static refops_status resolve_convpool(struct problem *problem, const refops_call *call,
                                      refops_error *error)
{
    return convpool_resolve(&problem->conv, &problem->pool, call, &problem->numerics, error);
}

static refops_status resolve_elemwise(struct problem *problem, const refops_call *call,
                                      refops_error *error)
{
    return elemwise_resolve(&problem->elemwise, call, &problem->numerics, error);
}

static refops_status resolve_reduce(struct problem *problem, const refops_call *call,
                                    refops_error *error)
{
    return reduce_resolve(&problem->elemwise, call, &problem->numerics, error);
}

static struct result of_conv(const struct problem *problem, const int64_t *at, struct trace *trace)
{
    return conv_result(&problem->conv, at, trace);
}

static struct result of_pool(const struct problem *problem, const int64_t *at, struct trace *trace)
{
    return pool_result(&problem->pool, at, trace);
}

static struct result of_pool_backward(const struct problem *problem, const int64_t *at,
                                      struct trace *trace)
{
    return pool_backward_result(&problem->pool, at, trace);
}

static struct result of_convpool(const struct problem *problem, const int64_t *at,
                                 struct trace *trace)
{
    return convpool_element(&problem->conv, &problem->pool, NULL, at, trace);
}

static struct result of_elemwise(const struct problem *problem, const int64_t *at,
                                 struct trace *trace)
{
    return elemwise_element(&problem->elemwise, at, trace);
}

static struct result of_reduce(const struct problem *problem, const int64_t *at,
                               struct trace *trace)
{
    return reduce_element(&problem->elemwise, at, trace);
}

static int64_t conv_terms(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    int64_t cells = view_count(conv_output(conv));
    if (conv_most_passes(conv) > 1) { /* each cell of the padded image goes through the loop */
        const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
        for (int i = 0; i < 3; i++)
            cells = saturating_mul(cells / axes[i]->input, axes[i]->pad_begin + axes[i]->input +
                                                               max64(axes[i]->pad_end, 0));
    }
    return saturating_mul(cells, conv_element_products(conv));
}

/* Each cell of the smaller image meets each weight of its channel once, whatever the stride. */
static int64_t scattered_terms(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    const int64_t weights = conv->ic_per_group * conv->d.taps * conv->h.taps * conv->w.taps;
    const int64_t products = saturating_mul(shape_count(&conv_image(conv)->dims), weights);
    return min64(max64(products, shape_count(&conv_output(conv)->dims)), conv_terms(problem));
}

static int64_t pool_terms(const struct problem *problem)
{
    return saturating_mul(view_count(&problem->pool.dst), pool_window_taps(&problem->pool));
}

static int64_t pool_backward_terms(const struct problem *problem)
{
    const struct pool *pool = &problem->pool;
    return max64(saturating_mul(view_count(&pool->dst_grad), pool_window_taps(pool)),
                 view_count(&pool->src_grad));
}

/* Without a saved index, each pixel of a window looks for that window's maximum. */
static int64_t searching_terms(const struct problem *problem)
{
    const struct pool *pool = &problem->pool;
    const int64_t taps = pool_window_taps(pool);
    const int64_t searches =
        pool_searches(pool) ? saturating_mul(view_count(&pool->dst_grad), taps) : 0;
    return saturating_add(pool_backward_terms(problem), saturating_mul(searches, taps));
}

static int64_t convpool_terms(const struct problem *problem)
{
    return saturating_add(conv_terms(problem), pool_terms(problem));
}

static int64_t elemwise_terms(const struct problem *problem)
{
    return view_count(&problem->elemwise.dst);
}

static int64_t reduce_terms(const struct problem *problem)
{
    return view_count(&problem->elemwise.a);
}

const struct op OPS[OP_COUNT] = {
    {
        .id = REFOPS_CONV,
        .name = "conv",
        .summary = "1-D to 3-D convolution, with groups, bias, residual, activation and clamp",
        .convolves = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, conv.src)},
                    {ROLE_FILTER, USE_INPUT, offsetof(struct problem, conv.filter)},
                    {ROLE_BIAS, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.bias)},
                    {ROLE_RESIDUAL, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.residual)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, conv.dst)}},
        .output = ROLE_DST,
        .resolve = resolve_conv,
        .element = of_conv,
        .terms = conv_terms,
    },
    {
        .id = REFOPS_CONV_BACKWARD_DATA,
        .name = "conv_backward_data",
        .summary = "a convolution's gradient by its source",
        .convolves = true,
        .direction = CONV_BACKWARD_DATA,
        .tensors = {{ROLE_DST_GRAD, USE_INPUT, offsetof(struct problem, conv.dst_grad)},
                    {ROLE_FILTER, USE_INPUT, offsetof(struct problem, conv.filter)},
                    {ROLE_BIAS, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.bias)},
                    {ROLE_SRC_GRAD, USE_OUTPUT, offsetof(struct problem, conv.src_grad)}},
        .output = ROLE_SRC_GRAD,
        .resolve = resolve_conv,
        .element = of_conv,
        .terms = scattered_terms,
        .plain_steps = conv_terms,
    },
    {
        .id = REFOPS_CONV_BACKWARD_FILTER,
        .name = "conv_backward_filter",
        .summary = "a convolution's gradient by its filter",
        .convolves = true,
        .direction = CONV_BACKWARD_FILTER,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, conv.src)},
                    {ROLE_DST_GRAD, USE_INPUT, offsetof(struct problem, conv.dst_grad)},
                    {ROLE_FILTER_GRAD, USE_OUTPUT, offsetof(struct problem, conv.filter_grad)}},
        .output = ROLE_FILTER_GRAD,
        .resolve = resolve_conv,
        .element = of_conv,
        .terms = conv_terms,
    },
    {
        .id = REFOPS_POOL,
        .name = "pool",
        .summary = "1-D to 3-D max and average pooling, with indices",
        .pools = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, pool.src)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, pool.dst)},
                    {ROLE_INDEX, USE_OUTPUT, offsetof(struct problem, pool.index)}},
        .output = ROLE_DST,
        .resolve = resolve_pool,
        .element = of_pool,
        .terms = pool_terms,
    },
    {
        .id = REFOPS_POOL_BACKWARD,
        .name = "pool_backward",
        .summary = "a pooling's gradient by its source",
        .pools = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, pool.src)},
                    {ROLE_DST_GRAD, USE_INPUT, offsetof(struct problem, pool.dst_grad)},
                    {ROLE_INDEX, USE_OPTIONAL_INPUT, offsetof(struct problem, pool.index)},
                    {ROLE_SRC_GRAD, USE_OUTPUT, offsetof(struct problem, pool.src_grad)}},
        .output = ROLE_SRC_GRAD,
        .resolve = resolve_pool,
        .element = of_pool_backward,
        .terms = pool_backward_terms,
        .plain_steps = searching_terms,
    },
    {
        .id = REFOPS_CONVPOOL,
        .name = "convpool",
        .summary = "convolution, bias, activation and pooling, fused",
        .convolves = true,
        .pools = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, conv.src)},
                    {ROLE_FILTER, USE_INPUT, offsetof(struct problem, conv.filter)},
                    {ROLE_BIAS, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.bias)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, pool.dst)}},
        .output = ROLE_DST,
        .resolve = resolve_convpool,
        .element = of_convpool,
        .terms = convpool_terms,
    },
    {
        .id = REFOPS_ELEMWISE,
        .name = "elemwise",
        .summary = "an activation or arithmetic on each element, with broadcasting",
        .takes_fn = true,
        .tensors = {{ROLE_A, USE_INPUT, offsetof(struct problem, elemwise.a)},
                    {ROLE_B, USE_OPTIONAL_INPUT, offsetof(struct problem, elemwise.b)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, elemwise.dst)}},
        .output = ROLE_DST,
        .resolve = resolve_elemwise,
        .element = of_elemwise,
        .terms = elemwise_terms,
    },
    {
        .id = REFOPS_REDUCE,
        .name = "reduce",
        .summary = "the sum, mean, maximum or minimum over some axes; also a bias's gradient",
        .reduces = true,
        .tensors = {{ROLE_A, USE_INPUT, offsetof(struct problem, elemwise.a)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, elemwise.dst)}},
        .output = ROLE_DST,
        .resolve = resolve_reduce,
        .element = of_reduce,
        .terms = reduce_terms,
    },
    {
        .id = REFOPS_ADAPTIVE_POOL,
        .name = "adaptive_pool",
        .summary = "max and average pooling to a given output size, with indices",
        .pools = true,
        .adapts = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, pool.src)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, pool.dst)},
                    {ROLE_INDEX, USE_OUTPUT, offsetof(struct problem, pool.index)}},
        .output = ROLE_DST,
        .resolve = resolve_pool,
        .element = of_pool,
        .terms = pool_terms,
    },
    {
        .id = REFOPS_ADAPTIVE_POOL_BACKWARD,
        .name = "adaptive_pool_backward",
        .summary = "an adaptive pooling's gradient by its source",
        .pools = true,
        .adapts = true,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, pool.src)},
                    {ROLE_DST_GRAD, USE_INPUT, offsetof(struct problem, pool.dst_grad)},
                    {ROLE_INDEX, USE_OPTIONAL_INPUT, offsetof(struct problem, pool.index)},
                    {ROLE_SRC_GRAD, USE_OUTPUT, offsetof(struct problem, pool.src_grad)}},
        .output = ROLE_SRC_GRAD,
        .resolve = resolve_pool,
        .element = of_pool_backward,
        .terms = pool_backward_terms,
        .plain_steps = searching_terms,
    },
    {
        .id = REFOPS_CONV_TRANSPOSE,
        .name = "conv_transpose",
        .summary = "transposed convolution, with all that conv has",
        .convolves = true,
        .direction = CONV_BACKWARD_DATA,
        .tensors = {{ROLE_SRC, USE_INPUT, offsetof(struct problem, conv.src)},
                    {ROLE_FILTER, USE_INPUT, offsetof(struct problem, conv.filter)},
                    {ROLE_BIAS, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.bias)},
                    {ROLE_RESIDUAL, USE_OPTIONAL_INPUT, offsetof(struct problem, conv.residual)},
                    {ROLE_DST, USE_OUTPUT, offsetof(struct problem, conv.dst)}},
        .output = ROLE_DST,
        .resolve = resolve_conv,
        .element = of_conv,
        .terms = scattered_terms,
        .plain_steps = conv_terms,
    },
};
