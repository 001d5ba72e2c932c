/* Checks an elementwise call or a reduction, and works out its output's shape. */
#include "elemwise/reduce.h"

#include "core/names.h"
#include "core/reserved.h"
#include "elemwise/quantised.h"

/* An axis that a shape lacks, counted from the last, has size 1. */
static int64_t size_from_end(const struct shape *shape, int from_end)
{
    return from_end <= shape->rank ? shape->size[shape->rank - from_end] : 1;
}

static refops_status broadcast(const struct shape *a, const struct shape *b, refops_tensor *dst,
                               refops_error *error)
{
    dst->rank = a->rank > b->rank ? a->rank : b->rank;
    for (int from_end = 1; from_end <= dst->rank; from_end++) {
        const int64_t a_size = size_from_end(a, from_end), b_size = size_from_end(b, from_end);
        if (a_size != b_size && a_size != 1 && b_size != 1)
            return bad_input(error,
                             "b: %s does not broadcast with a, %s; counted from the last axis, "
                             "their sizes must be equal or 1",
                             shape_text(b).text, shape_text(a).text);
        dst->shape[dst->rank - from_end] = a_size == 1 ? b_size : a_size;
    }
    return REFOPS_OK;
}

refops_status elemwise_resolve(struct elemwise *elemwise, const refops_call *call,
                               const struct numerics *numerics, refops_error *error)
{
    *elemwise = (struct elemwise){.numerics = *numerics};
    if (call->elemwise)
        elemwise->params = *call->elemwise;
    const refops_fn fn = elemwise->params.fn;
    if (!reserved_is_zero(elemwise->params.reserved, sizeof elemwise->params.reserved))
        return reserved_error("elemwise", error);
    if (check_named("fn", (int)fn, (struct names){.of_row = fn_name}, error))
        return REFOPS_BAD_INPUT;
    if (elemwise->params.axes || elemwise->params.reduction)
        return bad_input(error, "axes and reduction are for reduce, not for elemwise");
    if (alpha_resolve(fn, &elemwise->params.alpha, error))
        return REFOPS_BAD_INPUT;
    refops_clamp *clamp = &elemwise->params.clamp;
    if (fn != REFOPS_CLAMP && (clamp->has_min || clamp->has_max))
        return bad_input(error, "clamp_min and clamp_max are for fn=clamp, not fn=%s",
                         FUNCTIONS[fn].name);
    if (fn_is_binary(fn) != (call->b != NULL))
        return bad_input(error, "b: fn=%s takes %s", FUNCTIONS[fn].name,
                         call->b ? "only a" : "both a and b");

    refops_status status = view_of_array(&elemwise->a, ROLE_A, call->a, error);
    if (status == REFOPS_OK && call->b)
        status = view_of_array(&elemwise->b, ROLE_B, call->b, error);
    if (status != REFOPS_OK)
        return status;

    refops_tensor deduced = {.dtype = elemwise->a.type->id};
    struct view model;
    status = broadcast(&elemwise->a.dims, &elemwise->b.dims, &deduced, error);
    if (status == REFOPS_OK)
        status = view_of_array(&model, ROLE_DST, &deduced, error);
    if (status == REFOPS_OK)
        status = view_of_twin(&elemwise->dst, call->dst, &model, error);
    if (status != REFOPS_OK)
        return status;
    if (view_check_dtype(&elemwise->a, &elemwise->a, error) ||
        view_check_dtype(&elemwise->b, &elemwise->a, error) ||
        view_check_dtype(&elemwise->dst, &elemwise->a, error))
        return REFOPS_BAD_INPUT;
    if (fn == REFOPS_ROUND && elemwise->a.type->is_integer)
        return bad_input(error, "fn: round takes no integers");
    if (fn == REFOPS_DIV && elemwise->a.type->is_integer)
        return bad_input(error, "fn: div is for floating-point data, but a is %s",
                         elemwise->a.type->name);
    if (quantised_resolve(elemwise, call->quant, error))
        return REFOPS_BAD_INPUT;
    return clamp_resolve(clamp, elemwise->dst.type, error);
}

static refops_status check_reduction(const refops_elemwise_params *params, int rank,
                                     refops_error *error)
{
    if (!reserved_is_zero(params->reserved, sizeof params->reserved))
        return reserved_error("elemwise", error);
    if (params->fn != REFOPS_IDENTITY)
        return bad_input(error, "fn: reduce takes its function from the field `reduction`");
    if (params->alpha != 0 || params->clamp.has_min || params->clamp.has_max)
        return bad_input(error, "alpha and clamp are for elemwise, not for reduce");
    if (check_named("reduction", (int)params->reduction, (struct names){.of_row = reduction_name},
                    error))
        return REFOPS_BAD_INPUT;
    if (params->axes < 0 || params->axes >> rank)
        return bad_input(error, "axes: it names an axis that a lacks; a has %d, counted from 0",
                         rank);
    return REFOPS_OK;
}

refops_status reduce_resolve(struct elemwise *reduce, const refops_call *call,
                             const struct numerics *numerics, refops_error *error)
{
    *reduce = (struct elemwise){.numerics = *numerics};
    refops_elemwise_params *params = &reduce->params;
    if (call->elemwise)
        *params = *call->elemwise;
    const struct view *a = &reduce->a;
    refops_status status = view_of_array(&reduce->a, ROLE_A, call->a, error);
    if (status == REFOPS_OK)
        status = check_reduction(params, a->dims.rank, error);
    if (status != REFOPS_OK)
        return status;
    if (!params->axes)
        params->axes = ((int64_t)1 << a->dims.rank) - 1;

    const bool sums_integers = a->type->is_integer && params->reduction == REFOPS_REDUCE_SUM;
    refops_tensor deduced = {.dtype = sums_integers ? REFOPS_I32 : a->type->id,
                             .rank = a->dims.rank};
    for (int axis = 0; axis < deduced.rank; axis++)
        deduced.shape[axis] = params->axes >> axis & 1 ? 1 : a->dims.size[axis];
    struct view model;
    status = view_of_array(&model, ROLE_DST, &deduced, error);
    if (status == REFOPS_OK)
        status = view_of_twin(&reduce->dst, call->dst, &model, error);
    if (status != REFOPS_OK)
        return status;
    if (view_check_dtype(a, a, error) || view_check_dtype(&reduce->dst, a, error))
        return REFOPS_BAD_INPUT;
    if (reduce_window_terms(reduce) > INT32_MAX)
        return error_set(error, REFOPS_TOO_LARGE,
                         "axes: one output would gather more than the limit of 2^31 - 1 elements");
    return REFOPS_OK;
}
