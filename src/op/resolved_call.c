#include "op/resolved_call.h"

#include "core/error.h"
#include "elemwise/quantised.h"
#include "numeric/requantise.h"

#include <stdlib.h>
#include <string.h>

static refops_status derive_fixed_scales(struct resolved_call *resolved, refops_error *error)
{
    refops_quant *quant = &resolved->conv.quant;
    if (!quant_is_fixed_point(quant) || quant->multipliers)
        return REFOPS_OK;
    const int64_t channels = resolved->geometry.dst_channels;
    int32_t *derived = calloc((size_t)channels, 2 * sizeof *derived);
    if (!derived)
        return no_memory(error, "multipliers");
    for (int64_t oc = 0; oc < channels; oc++) {
        const struct fixed_scale scale = quant_fixed_scale(quant, oc);
        derived[oc] = scale.multiplier;
        derived[channels + oc] = scale.shift;
    }
    quant->multipliers = resolved->derived_scales = derived;
    quant->shifts = derived + channels;
    return REFOPS_OK;
}

static void resolve_stages(struct resolved_call *resolved, const struct chain *chain)
{
    refops_call *before = &resolved->call;
    for (int i = 0; i < chain->count; i++) {
        struct resolved_stage *stage = &resolved->stages[i];
        const refops_call params = stage_params(&chain->stages[i]);
        if (params.pool)
            stage->pool = *params.pool;
        if (params.elemwise)
            stage->elemwise = *params.elemwise;
        if (params.quant)
            stage->quant = *params.quant;
        stage->geometry = pool_geometry(params.pool ? &chain->stages[i].pool : NULL);
        stage->call =
            (refops_call){.op = params.op,
                          .pool = &stage->pool,
                          .elemwise = &stage->elemwise,
                          .quant = elemwise_quant_is_set(params.quant) ? &stage->quant : NULL,
                          .geometry = &stage->geometry};
        before->then = &stage->call;
        before = &stage->call;
    }
}

refops_status resolved_call_make(struct resolved_call *resolved, const struct problem *problem,
                                 refops_error *error)
{
    *resolved = (struct resolved_call){
        .call = {.op = problem->op->id,
                 .conv = &resolved->conv,
                 .pool = &resolved->pool,
                 .elemwise = &resolved->elemwise,
                 .options = &resolved->options,
                 .geometry = &resolved->geometry,
                 .workspace = problem->workspace,
                 .workspace_bytes = problem->workspace_bytes},
        .conv = problem->conv.params,
        .pool = problem->pool.params,
        .elemwise = problem->elemwise.params,
        .quant = problem->elemwise.quant,
        .options = problem->options,
        .geometry = problem_geometry(problem),
    };
    if (elemwise_quant_is_set(&resolved->quant)) /* to format 1 the field is reserved, and 0 */
        resolved->call.quant = &resolved->quant;
    if (problem_is_padded(problem) && problem->op->convolves) {
        resolved->conv.channels = resolved->geometry.src_channels;
        resolved->conv.out_channels = resolved->geometry.dst_channels;
    } else if (problem_is_padded(problem)) {
        resolved->pool.channels = resolved->geometry.src_channels;
    }
    resolve_stages(resolved, &problem->chain);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view)
            continue;
        refops_tensor *tensor = &resolved->tensors[role];
        *tensor = view_tensor(view);
        if (tensor->layout)
            tensor->layout = memcpy(resolved->layouts[role], view->layout.name, LAYOUT_NAME_SIZE);
        call_set_tensor(&resolved->call, role, tensor);
    }
    return derive_fixed_scales(resolved, error);
}

void resolved_call_free(struct resolved_call *resolved)
{
    free(resolved->derived_scales);
    resolved->derived_scales = NULL;
}
