#include "core/names.h"

#include "core/error.h"

const char *const ACT_NAMES[] = {"identity", "relu", "sigmoid", "tanh", "hswish", NULL};
const char *const FN_NAMES[] = {"identity", "relu",        "sigmoid", "tanh", "hswish",
                                "add",      "sub",         "mul",     "max",  "min",
                                "add_relu", "add_sigmoid", NULL};
const char *const MODE_NAMES[] = {"max", "avg", "avg_exclude_pad", NULL};
const char *const INDEX_NAMES[] = {"none", "image", "window", NULL};
const char *const TIES_NAMES[] = {"first", "last", "all", "any", NULL};
const char *const NAN_NAMES[] = {"propagate", "ignore", "any", NULL};
const char *const REQUANT_NAMES[] = {"float",        "fixed",        "exact",
                                     "fixed_single", "fixed_double", NULL};
const char *const ROUND_NAMES[] = {"even", "away", "up", "zero", NULL};
const char *const MATH_NAMES[] = {"exact", "sequential", NULL};
const char *const ACC_NAMES[] = {"f32", "f16", "bf16", NULL};
const char *const OPERANDS_NAMES[] = {"full", "tf32", "bf16", "f16", NULL};
const char *const TRANSFORM_NAMES[] = {"none", "winograd2", "winograd4", "any", NULL};

refops_status check_named(const char *key, int value, const char *const *names, refops_error *error)
{
    int count = 0;
    while (names[count])
        count++;
    if (value >= 0 && value < count)
        return REFOPS_OK;
    return bad_input(error, "%s: %d is not among its values, 0 (%s) to %d (%s)", key, value,
                     names[0], count - 1, names[count - 1]);
}
