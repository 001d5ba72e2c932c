#include "exchange/post_ops.h"

#include "case/stages.h"
#include "case/values.h"
#include "case/words.h"
#include "core/integer.h"
#include "suite/staged.h"

#include <string.h>

/* ALG[:ALPHA[:BETA]], or ALG:DT[:POLICY]. A part that is left out is "". */
struct post_op {
    char name[32], first[32], second[32];
};

/* Those that are one function for just this alpha. */
static const struct {
    const char *name;
    float alpha;
    refops_fn fn;
} ACTIVATIONS[] = {{"relu", 0, REFOPS_RELU},           {"tanh", 0, REFOPS_TANH},
                   {"logistic", 0, REFOPS_SIGMOID},    {"gelu_erf", 0, REFOPS_GELU},
                   {"gelu_tanh", 0, REFOPS_GELU_TANH}, {"mish", 0, REFOPS_MISH},
                   {"swish", 1, REFOPS_SILU},          {"soft_relu", 1, REFOPS_SOFTPLUS}};

/* `key` is NULL if the stage has none. */
static bool append(struct case_spec *spec, const char *word, const char *key, const char *value)
{
    struct case_spec stage;
    if (spec->stage_count == REFOPS_MAX_STAGES || stage_start(&stage, word, NULL) ||
        (key && stage_parse_value(&stage, key_named(key), value, NULL, NULL)))
        return false;
    case_set_stage(spec, spec->stage_count, &stage);
    return true;
}

static bool set_in_last(struct case_spec *spec, const char *key, const char *value)
{
    struct case_spec stage;
    case_get_stage(spec, spec->stage_count - 1, &stage);
    if (case_set(&stage, key, value, NULL) != REFOPS_OK)
        return false;
    case_set_stage(spec, spec->stage_count - 1, &stage);
    return true;
}

static bool append_with_tensor(struct case_spec *spec, const char *word, const char *dtype,
                               const char *policy)
{
    static const char *const POLICIES[] = {"", "common", "per_oc", "per_tensor", NULL};
    static const unsigned AXES[] = {0, 0, 1 << AXIS_C, ~0U};
    const int found = word_find(policy, POLICIES);
    struct view result;
    if (found < 0 || !staged_try(spec, NULL, &result) || !append(spec, word, NULL, NULL))
        return false;
    spec->stages[spec->stage_count - 1].b = staged_b(&result, AXES[found]);
    return set_in_last(spec, "b_dtype", dtype);
}

static bool append_post_op(struct case_spec *spec, const struct post_op *op)
{
    static const char *const BINARY[] = {"add", "sub", "mul", "div", "max", "min", NULL};
    const char *name = op->name;
    name +=
        word_starts(name, "eltwise_") || word_starts(name, "binary_") ? strcspn(name, "_") + 1 : 0;
    if (word_find(name, BINARY) >= 0)
        return append_with_tensor(spec, name, op->first, op->second);
    if (word_equals(name, "prelu"))
        return !*op->second && append_with_tensor(spec, name, "f32", op->first);

    double alpha = 0, beta = 0;
    if ((*op->first && !read_real(op->first, &alpha)) ||
        (*op->second && !read_real(op->second, &beta)))
        return false;
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++)
        if (word_equals(name, ACTIVATIONS[i].name) && alpha == ACTIVATIONS[i].alpha)
            return append(spec, fn_name((int)ACTIVATIONS[i].fn), NULL, NULL);
    if (word_equals(name, "relu") || word_equals(name, "elu"))
        return append(spec, word_equals(name, "elu") ? "elu" : "leaky_relu", "alpha", op->first);
    if (word_equals(name, "linear"))
        return append(spec, "mul", "b", op->first) &&
               (beta == 0 || append(spec, "add", "b", op->second));
    return word_equals(name, "clip") && append(spec, "clamp", "clamp_min", op->first) &&
           set_in_last(spec, "clamp_max", op->second);
}

bool post_ops_append(struct case_spec *spec, const char *text)
{
    while (*text) {
        struct post_op op = {0};
        char *const parts[] = {op.name, op.first, op.second};
        for (size_t i = 0; i == 0 || *text == ':'; i++) {
            text += i > 0;
            const size_t length = strcspn(text, ":+");
            if (i == COUNT_OF(parts) || length >= sizeof op.name)
                return false;
            memcpy(parts[i], text, length);
            text += length;
        }
        if (!append_post_op(spec, &op))
            return false;
        text += *text == '+';
    }
    return true;
}
