#include "op/stored.h"

void problem_split_store(struct problem *problem, struct view *output)
{
    const struct conv *conv = &problem->conv;
    if (!dtype_is_fp8(output->type) && !conv->scales_output &&
        !(conv->in_reals && output->type->is_integer))
        return;
    problem->stored = *output;
    problem->pool.stored_type = output->type;
    output->type = dtype_of(REFOPS_F32);
    output->data = NULL;
    if (problem->op->convolves && problem->op->pools)
        problem->conv.dst.type = problem->pool.src.type = output->type;
}

struct store problem_store(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    struct store store = {.numerics = &problem->numerics, .type = problem->stored.type, .scale = 1};
    if (conv->scales_output) {
        store.scale = conv_scale_of(conv, conv_output(conv), 0);
        store.zero = conv->params.quant.dst_zero;
        store.clamp = conv->params.clamp;
    }
    return store;
}

struct result problem_stored(const struct problem *problem, struct result result)
{
    if (!problem_stores(problem))
        return result;
    const struct store store = problem_store(problem);
    return store_result(&store, result);
}
