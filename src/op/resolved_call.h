/* A problem as backends see it. */
#ifndef REFOPS_OP_RESOLVED_CALL_H
#define REFOPS_OP_RESOLVED_CALL_H

#include "op/problem.h"

struct resolved_stage {
    refops_call call;
    refops_pool_params pool;
    refops_elemwise_params elemwise;
    refops_elemwise_quant quant;
    refops_geometry geometry;
};

/* `call` points into this struct, so do not copy or move it. `tensors` may be changed. */
struct resolved_call {
    refops_call call;
    refops_conv_params conv;
    refops_pool_params pool;
    refops_elemwise_params elemwise;
    refops_elemwise_quant quant;
    refops_options options;
    refops_geometry geometry;
    struct resolved_stage stages[REFOPS_MAX_STAGES];
    refops_tensor tensors[ROLE_COUNT];
    char layouts[ROLE_COUNT][LAYOUT_NAME_SIZE];
    int32_t *derived_scales; /* multipliers, then shifts */
};

refops_status resolved_call_make(struct resolved_call *resolved, const struct problem *problem,
                                 refops_error *error);
void resolved_call_free(struct resolved_call *resolved);

#endif
