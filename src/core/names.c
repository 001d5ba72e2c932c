#include "core/names.h"

#include "core/error.h"

#include <stdio.h>

const char *const PAD_MODE_NAMES[] = {"zeros", "reflect", "replicate", "circular", NULL};
const char *const MODE_NAMES[] = {"max", "avg", "avg_exclude_pad", NULL};
const char *const INDEX_NAMES[] = {"none", "image", "window", NULL};
const char *const TIES_NAMES[] = {"first", "last", "all", "any", "split", NULL};
const char *const MAX_INIT_NAMES[] = {"infinity", "lowest", NULL};
const char *const NAN_NAMES[] = {"propagate", "ignore", "any", NULL};
const char *const REQUANT_NAMES[] = {"float",        "fixed",        "exact",
                                     "fixed_single", "fixed_double", NULL};
const char *const ROUND_NAMES[] = {"even", "away", "up", "zero", "nearest", NULL};
const char *const MATH_NAMES[] = {"exact", "sequential", NULL};
const char *const ACC_NAMES[] = {"f32", "f16", "bf16", NULL};
const char *const OPERANDS_NAMES[] = {"full", "tf32", "bf16", "f16", "tf32x3", NULL};
const char *const TRANSFORM_NAMES[] = {"none", "winograd2", "winograd4", "any", NULL};
const char *const BOUND_NAMES[] = {"likely", "proven", NULL};

const char *name_of(struct names names, int value)
{
    if (names.of_row)
        return names.of_row(value);
    for (int i = 0; names.list && names.list[i]; i++)
        if (i == value)
            return names.list[i];
    return NULL;
}

struct name_list names_list(struct names names)
{
    struct name_list list = {{NULL}};
    for (int value = 0, count = 0; value < MAX_NAMES; value++)
        if (name_of(names, value))
            list.words[count++] = name_of(names, value);
    return list;
}

void words_join(char *text, size_t size, const char *const *words)
{
    size_t length = 0;
    text[0] = '\0';
    for (int i = 0; words[i] && length < size; i++) {
        const char *joint = words[i + 1] ? ", " : " or ";
        length += (size_t)snprintf(text + length, size - length, "%s%s", i ? joint : "", words[i]);
    }
}

refops_status check_named(const char *key, int value, struct names names, refops_error *error)
{
    if (name_of(names, value))
        return REFOPS_OK;
    int last = MAX_NAMES - 1;
    while (!name_of(names, last))
        last--;
    if (value > 0 && value < last)
        return bad_input(error, "%s: %d is not among its values", key, value);
    return bad_input(error, "%s: %d is not among its values, 0 (%s) to %d (%s)", key, value,
                     name_of(names, 0), last, name_of(names, last));
}
