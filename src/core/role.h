/* The parts that tensors play in a call. */
#ifndef REFOPS_CORE_ROLE_H
#define REFOPS_CORE_ROLE_H

#include "refops/types.h"

enum role {
    ROLE_SRC,
    ROLE_DST_GRAD,
    ROLE_FILTER,
    ROLE_BIAS,
    ROLE_RESIDUAL,
    ROLE_A,
    ROLE_B,
    ROLE_DST,
    ROLE_INDEX,
    ROLE_SRC_GRAD,
    ROLE_FILTER_GRAD,
    ROLE_STAGE_B, /* b1, b2, ...: the `b` of each stage of a chain */
    ROLE_COUNT = ROLE_STAGE_B + REFOPS_MAX_STAGES
};

/* Stages count from 0 here, and from 1 for users. */
static inline enum role role_of_stage(int stage)
{
    return (enum role)(ROLE_STAGE_B + stage);
}

/* Negative for a tensor of the first operator. */
static inline int role_stage(enum role role)
{
    return (int)role - ROLE_STAGE_B;
}

/* "src", "dst_grad", ...: the case key, the file's name and the field of refops_call. */
const char *role_name(enum role role);

/* ROLE_COUNT if no role has that name. */
enum role role_named(const char *name);

/* The case key that sets the role's layout. */
const char *role_layout_key(enum role role);

/* NULL if there is no such tensor, or stage. To set a stage's, that stage must be writable. */
const refops_tensor *call_tensor(const refops_call *call, enum role role);
void call_set_tensor(refops_call *call, enum role role, const refops_tensor *tensor);

#endif
