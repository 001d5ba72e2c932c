/* A chain as a call for each stage, with dense f32 tensors between them. It starts with conv or
 * pool, in a layout without blocks. */
#include "kernel.h"

#include <stdlib.h>

/* A stage, in a form that a fault can change. */
struct step {
    refops_op op;
    refops_elemwise_params elemwise;
    refops_pool_params pool;
    refops_geometry geometry;
    refops_tensor b; /* without data if there is none */
    float constant;  /* where a changed lone b lies */
};

struct plan {
    int count;
    struct step steps[REFOPS_MAX_STAGES];
};

static struct plan plan_of(const refops_call *call)
{
    struct plan plan = {0};
    for (const refops_call *stage = call->then; stage; stage = stage->then)
        plan.steps[plan.count++] = (struct step){.op = stage->op,
                                                 .elemwise = *stage->elemwise,
                                                 .pool = *stage->pool,
                                                 .geometry = *stage->geometry,
                                                 .b = stage->b ? *stage->b : (refops_tensor){0}};
    return plan;
}

static bool is_function(const struct step *step, refops_fn fn)
{
    return step->op == REFOPS_ELEMWISE && step->elemwise.fn == fn;
}

static bool is_activation(refops_fn fn)
{
    return (fn >= REFOPS_RELU && fn <= REFOPS_HSWISH) || (fn >= REFOPS_SILU && fn <= REFOPS_CLAMP);
}

static bool is_max_pooling(const struct step *step)
{
    return step->op == REFOPS_POOL && step->pool.mode == REFOPS_POOL_MAX;
}

static bool is_out_of_order(enum mutation mutation, const struct step *first,
                            const struct step *second)
{
    if (mutation == SCALE_BEFORE_SHIFT)
        return is_function(first, REFOPS_ADD) && is_function(second, REFOPS_MUL);
    return mutation == POOL_BEFORE_SILU && is_function(first, REFOPS_SILU) &&
           is_max_pooling(second);
}

static void misplan_pair(enum mutation mutation, struct step *first, struct step *second)
{
    if (mutation == B_SHARED && first->b.data && second->b.data &&
        memcmp(first->b.shape, second->b.shape, sizeof first->b.shape) == 0)
        second->b = first->b;
    if (is_out_of_order(mutation, first, second)) {
        const struct step earlier = *first;
        *first = *second;
        *second = earlier;
    }
}

static void misplan_window(enum mutation mutation, struct step *step)
{
    refops_axis *h = &step->geometry.pool[1], *w = &step->geometry.pool[2];
    if (mutation == STAGE_SQUARE_WINDOW && step->geometry.spatial_rank > 1 && h->taps < w->taps)
        w->taps = h->taps;
    if (mutation == STAGE_UNDILATED && w->pad_begin == 0)
        w->dilation = 1;
}

static void misplan(struct kernel *kernel, struct plan *plan)
{
    const enum mutation mutation = kernel->mutation;
    for (int i = 0; i < plan->count; i++) {
        struct step *step = &plan->steps[i];
        if (i + 1 < plan->count)
            misplan_pair(mutation, step, step + 1);
        if (step->op == REFOPS_POOL)
            misplan_window(mutation, step);
        if (mutation == THIRD_STAGE_MISSING && i == 2 && step->op == REFOPS_ELEMWISE)
            *step = (struct step){.op = REFOPS_ELEMWISE};
        if (mutation == CONSTANT_IN_F16 && step->b.data && element_count(&step->b) == 1 &&
            step->b.dtype == REFOPS_F32) {
            step->constant = half_to_float(float_to_half(load_float(&step->b, 0)));
            step->b.data = &step->constant;
        }
    }
}

/* `is_planned` if the weights are those of the call before. */
static void reuse_plan(struct kernel *kernel, struct step *step, int index, bool is_planned)
{
    const bool has_constant =
        step->b.data && step->b.dtype == REFOPS_F32 && element_count(&step->b) == 1;
    if (!is_planned) {
        kernel->stage_plans[index] = step->elemwise;
        kernel->constants[index] = has_constant ? load_float(&step->b, 0) : 0;
    }
    if (kernel->mutation == STALE_STAGE && is_function(step, kernel->stage_plans[index].fn))
        step->elemwise = kernel->stage_plans[index];
    if (kernel->mutation == STALE_FUNCTION && step->op == REFOPS_ELEMWISE && !step->b.data &&
        is_activation(kernel->stage_plans[index].fn))
        step->elemwise = kernel->stage_plans[index];
    if (kernel->mutation == STALE_B && has_constant && kernel->constants[index] != 0)
        step->b.data = &kernel->constants[index];
}

/* The axis of `b` that meets the letter's axis of `x`; negative if it has none. */
static int axis_of_b(const refops_tensor *b, const refops_tensor *x, char letter)
{
    return (int)(strchr(x->layout, letter) - x->layout) - (x->rank - b->rank);
}

/* The step's b, as the kernel reads it against the result so far. */
static refops_tensor read_b(enum mutation mutation, refops_tensor b, const refops_tensor *x)
{
    const int n = axis_of_b(&b, x, 'n'), c = axis_of_b(&b, x, 'c'), w = axis_of_b(&b, x, 'w');
    const int64_t count = element_count(&b);
    if (mutation == B_FIRST_IMAGE && n >= 0)
        b.strides[n] = 0;
    if (mutation == B_WRONG_AXIS && c >= 0 && w >= 0 && count == b.shape[c] &&
        count == x->shape[w + x->rank - b.rank]) {
        b.shape[c] = 1;
        b.shape[w] = count;
        b.strides[w] = b.strides[c];
    }
    if (mutation == B_ROW_REPEATED && w >= 0 && count == b.shape[w])
        b.strides[w] = 0;
    if (mutation == B_TABLE_FULL && c >= 0 && count == b.shape[c] && count > 256)
        b.strides[c] = 0;
    return b;
}

static void set_image_size(refops_tensor *tensor, const refops_geometry *geometry,
                           const refops_axis *axes)
{
    static const char LETTERS[] = "ncdhw";
    const int64_t sizes[] = {geometry->batch, geometry->dst_channels, axes[0].output,
                             axes[1].output, axes[2].output};
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->shape[axis] = sizes[strchr(LETTERS, tensor->layout[axis]) - LETTERS];
}

/* The result of a call that is not the last. `like` has the shape of its input, if it is a stage.
 */
static refops_tensor new_result(const refops_call *call, refops_tensor like, refops_dtype dtype)
{
    if (call->op == REFOPS_REDUCE)
        for (int axis = 0; axis < like.rank; axis++)
            like.shape[axis] = call->elemwise->axes >> axis & 1 ? 1 : like.shape[axis];
    else if (call->op != REFOPS_ELEMWISE)
        set_image_size(&like, call->geometry,
                       call->op == REFOPS_CONV ? call->geometry->conv : call->geometry->pool);
    for (int64_t axis = like.rank - 1, stride = 1; axis >= 0; stride *= like.shape[axis--])
        like.strides[axis] = stride;
    like.dtype = dtype;
    like.data = calloc((size_t)element_count(&like), element_bytes(dtype));
    if (!like.data)
        abort();
    return like;
}

static refops_dtype dtype_before(enum mutation mutation, const refops_call *call,
                                 const struct step *step)
{
    if (!is_float(call->dst->dtype))
        return call->dst->dtype;
    return mutation == TILE_IN_F16 && step->op == REFOPS_POOL ? REFOPS_F16 : REFOPS_F32;
}

void run_chain(struct kernel *kernel, const refops_call *call)
{
    struct plan plan = plan_of(call);
    misplan(kernel, &plan);
    refops_call next = *call;
    refops_tensor input = {0}, b;
    const double last_weights = kernel->planned_for;
    for (int i = 0; i < plan.count; i++) {
        struct step *step = &plan.steps[i];
        const refops_tensor result = new_result(&next, input.data ? input : *call->dst,
                                                dtype_before(kernel->mutation, call, step));
        next.dst = &result;
        run_operator(kernel, &next);
        free(input.data);
        input = result;
        reuse_plan(kernel, step, i, kernel->planned_for == last_weights);
        b = step->b.data ? read_b(kernel->mutation, step->b, &input) : step->b;
        next = (refops_call){.op = step->op,
                             .conv = call->conv,
                             .pool = &step->pool,
                             .elemwise = &step->elemwise,
                             .options = call->options,
                             .geometry = &step->geometry,
                             .src = &input,
                             .a = &input,
                             .b = b.data ? &b : NULL,
                             .dst = call->dst};
    }
    run_operator(kernel, &next);
    free(input.data);
}
