#include "core/role.h"

#include <string.h>

static const struct {
    const char *name, *layout_key;
    size_t field;
} ROLES[ROLE_STAGE_B] = {
    [ROLE_SRC] = {"src", "layout", offsetof(refops_call, src)},
    [ROLE_DST_GRAD] = {"dst_grad", "dst_layout", offsetof(refops_call, dst_grad)},
    [ROLE_FILTER] = {"filter", "filter_layout", offsetof(refops_call, filter)},
    [ROLE_BIAS] = {"bias", NULL, offsetof(refops_call, bias)},
    [ROLE_RESIDUAL] = {"residual", "dst_layout", offsetof(refops_call, residual)},
    [ROLE_A] = {"a", NULL, offsetof(refops_call, a)},
    [ROLE_B] = {"b", NULL, offsetof(refops_call, b)},
    [ROLE_DST] = {"dst", "dst_layout", offsetof(refops_call, dst)},
    [ROLE_INDEX] = {"index", "dst_layout", offsetof(refops_call, index)},
    [ROLE_SRC_GRAD] = {"src_grad", "layout", offsetof(refops_call, src_grad)},
    [ROLE_FILTER_GRAD] = {"filter_grad", "filter_layout", offsetof(refops_call, filter_grad)},
};

static const char *const STAGE_NAMES[] = {"b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8"};
_Static_assert(sizeof STAGE_NAMES == REFOPS_MAX_STAGES * sizeof(char *), "name each stage's b");

const char *role_name(enum role role)
{
    return role_stage(role) < 0 ? ROLES[role].name : STAGE_NAMES[role_stage(role)];
}

enum role role_named(const char *name)
{
    enum role role = 0;
    while (role < ROLE_COUNT && strcmp(name, role_name(role)) != 0)
        role++;
    return role;
}

const char *role_layout_key(enum role role)
{
    return role_stage(role) < 0 ? ROLES[role].layout_key : NULL;
}

static const refops_tensor **field_of(const refops_call *call, enum role role)
{
    for (int stage = 0; call && stage <= role_stage(role); stage++)
        call = call->then;
    const size_t field = ROLES[role_stage(role) < 0 ? role : ROLE_B].field;
    return call ? (const refops_tensor **)((char *)call + field) : NULL;
}

const refops_tensor *call_tensor(const refops_call *call, enum role role)
{
    const refops_tensor **field = field_of(call, role);
    return field ? *field : NULL;
}

void call_set_tensor(refops_call *call, enum role role, const refops_tensor *tensor)
{
    const refops_tensor **field = field_of(call, role);
    if (field)
        *field = tensor;
}
