#include "core/role.h"

#include <string.h>

static const struct {
    const char *name, *layout_key;
    size_t field;
} ROLES[ROLE_COUNT] = {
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

const char *role_name(enum role role)
{
    return ROLES[role].name;
}

enum role role_named(const char *name)
{
    enum role role = 0;
    while (role < ROLE_COUNT && strcmp(name, ROLES[role].name) != 0)
        role++;
    return role;
}

const char *role_layout_key(enum role role)
{
    return ROLES[role].layout_key;
}

const refops_tensor *call_tensor(const refops_call *call, enum role role)
{
    return *(const refops_tensor *const *)((const char *)call + ROLES[role].field);
}

void call_set_tensor(refops_call *call, enum role role, const refops_tensor *tensor)
{
    *(const refops_tensor **)((char *)call + ROLES[role].field) = tensor;
}
