#include "exchange/post_ops.h"

#include "case/stages.h"
#include "case/values.h"
#include "case/words.h"
#include "core/integer.h"
#include "numeric/round.h"
#include "suite/staged.h"

#include <math.h>
#include <string.h>

bool attr_entry_take(const char **text, struct attr_entry *entry)
{
    const char *at = *text;
    *entry = (struct attr_entry){0};
    for (size_t i = 0; i == 0 || *at == ':'; i++) {
        at += i > 0;
        const size_t length = strcspn(at, ":+");
        if (i == COUNT_OF(entry->parts) || length >= sizeof entry->parts[i])
            return false;
        memcpy(entry->parts[i], at, length);
        at += length;
    }
    *text = at + (*at == '+');
    return true;
}

/* ALG[:ALPHA[:BETA]], where both are 0 by default. */
struct eltwise {
    const char *name, *alpha_text, *beta_text;
    double alpha, beta;
};

static const char *name_of_entry(const struct attr_entry *entry)
{
    const char *name = entry->parts[0];
    const bool has_prefix = word_starts(name, "eltwise_") || word_starts(name, "binary_");
    return has_prefix ? name + strcspn(name, "_") + 1 : name;
}

static bool read_eltwise(const struct attr_entry *entry, struct eltwise *op)
{
    *op = (struct eltwise){.name = name_of_entry(entry),
                           .alpha_text = *entry->parts[1] ? entry->parts[1] : "0",
                           .beta_text = *entry->parts[2] ? entry->parts[2] : "0"};
    return !*entry->parts[3] && read_real(op->alpha_text, &op->alpha) &&
           read_real(op->beta_text, &op->beta);
}

/* Those that are one function for just this alpha. */
static const struct {
    const char *name;
    float alpha;
    refops_fn fn;
} ACTIVATIONS[] = {{"relu", 0, REFOPS_RELU},           {"tanh", 0, REFOPS_TANH},
                   {"logistic", 0, REFOPS_SIGMOID},    {"gelu_erf", 0, REFOPS_GELU},
                   {"gelu_tanh", 0, REFOPS_GELU_TANH}, {"mish", 0, REFOPS_MISH},
                   {"swish", 1, REFOPS_SILU},          {"soft_relu", 1, REFOPS_SOFTPLUS},
                   {"round", 0, REFOPS_ROUND}};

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

/* False if it is none. `alpha` is NULL for a function that has none. */
static bool find_activation(const struct eltwise *op, refops_fn *fn, const char **alpha)
{
    *alpha = NULL;
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++) {
        *fn = ACTIVATIONS[i].fn;
        if (word_equals(op->name, ACTIVATIONS[i].name) && op->alpha == ACTIVATIONS[i].alpha)
            return true;
    }
    if (word_equals(op->name, "hardswish")) { /* x clamp(alpha x + beta, 0, 1) */
        *fn = REFOPS_HSWISH;
        return fabs(op->alpha - 1.0 / 6) < 1e-6 && op->beta == 0.5;
    }
    *fn = word_equals(op->name, "elu") ? REFOPS_ELU : REFOPS_LEAKY_RELU;
    *alpha = op->alpha_text;
    return *fn == REFOPS_ELU || word_equals(op->name, "relu");
}

void post_ops_take_activation(struct case_spec *spec, const char **text)
{
    const char *rest = *text, *alpha = NULL;
    struct attr_entry entry;
    struct eltwise op;
    refops_fn fn = REFOPS_IDENTITY;
    if (!attr_entry_take(&rest, &entry) || !read_eltwise(&entry, &op) ||
        !find_activation(&op, &fn, &alpha) || fn == REFOPS_ROUND ||
        (alpha && case_set(spec, "alpha", alpha, NULL) != REFOPS_OK))
        return;
    value_set_number(spec, KEY_ACT, fn);
    *text = rest;
}

static bool append_linear(struct case_spec *spec, const struct eltwise *op)
{
    return append(spec, "mul", "b", op->alpha_text) &&
           (op->beta == 0 || append(spec, "add", "b", op->beta_text));
}

static bool append_clamp(struct case_spec *spec, const char *least, const char *most)
{
    return append(spec, "clamp", "clamp_min", least) && set_in_last(spec, "clamp_max", most);
}

static bool append_eltwise(struct case_spec *spec, const struct eltwise *op)
{
    const char *alpha = NULL;
    refops_fn fn = REFOPS_IDENTITY;
    if (find_activation(op, &fn, &alpha))
        return (fn == REFOPS_LEAKY_RELU && op->alpha == 1) || /* which changes nothing */
               append(spec, fn_name((int)fn), alpha ? "alpha" : NULL, alpha);
    if (word_equals(op->name, "linear"))
        return append_linear(spec, op);
    if (word_equals(op->name, "hardsigmoid"))
        return append_linear(spec, op) && append_clamp(spec, "0", "1");
    if (word_equals(op->name, "hardswish")) /* whose gate is then a constant */
        return op->alpha == 0 && op->beta >= 0 && op->beta <= 1 &&
               append(spec, "mul", "b", op->beta_text);
    return (word_equals(op->name, "clip") || word_equals(op->name, "clip_v2")) &&
           append_clamp(spec, op->alpha_text, op->beta_text);
}

/* The logical axes along which b varies. A number has a bit for each of n, c and the spatial ones.
 */
static bool read_policy(const char *policy, const struct view *result, unsigned *axes)
{
    static const char *const NAMES[] = {"",          "common",     "per_oc",     "per_dim_1",
                                        "per_dim_0", "per_dim_01", "per_tensor", NULL};
    static const int64_t MASKS[] = {0, 0, 2, 2, 1, 3, 31};
    const int found = word_find(policy, NAMES);
    int64_t mask = found < 0 ? 0 : MASKS[found];
    if (found < 0 && (!read_integer(policy, &mask) || mask < 0 || mask > 31))
        return false;
    *axes = (unsigned)((mask & 3) | mask >> 2 << (LOGICAL_RANK - result->layout.spatial_rank));
    return true;
}

static bool append_with_tensor(struct case_spec *spec, const struct view *result, const char *word,
                               const char *dtype, const char *policy)
{
    unsigned axes = 0;
    if (!read_policy(policy, result, &axes) || !append(spec, word, NULL, NULL))
        return false;
    spec->stages[spec->stage_count - 1].b = staged_b(result, axes);
    return set_in_last(spec, "b_dtype", dtype);
}

/* sum[:SCALE[:ZERO[:DT]]] adds what dst held. */
static bool append_sum(struct case_spec *spec, const struct view *result,
                       const struct attr_entry *entry, const char *dst_dtype)
{
    double scale = 1, zero = 0;
    if ((*entry->parts[1] && !read_real(entry->parts[1], &scale)) ||
        (*entry->parts[2] && !read_real(entry->parts[2], &zero)) || zero != 0 ||
        !(scale >= 0x1p-10 && scale <= 0x1p10) || lowest_bit(scale) != scale)
        return false;
    /* y + s b is (y / s + b) s, and a power of two rounds nothing. */
    const char *dtype = *entry->parts[3] ? entry->parts[3] : dst_dtype;
    return (scale == 1 || append(spec, "div", "b", entry->parts[1])) &&
           append_with_tensor(spec, result, "add", dtype, "per_tensor") &&
           (scale == 1 || append(spec, "mul", "b", entry->parts[1]));
}

static bool append_post_op(struct case_spec *spec, const struct view *result,
                           const struct attr_entry *entry, const char *dst_dtype)
{
    static const char *const BINARY[] = {"add", "sub", "mul", "div", "max", "min", NULL};
    const char *name = name_of_entry(entry);
    if (word_equals(name, "sum"))
        return append_sum(spec, result, entry, dst_dtype);
    if (word_find(name, BINARY) >= 0) /* a last part would give b a layout of its own */
        return !*entry->parts[3] &&
               append_with_tensor(spec, result, name, entry->parts[1], entry->parts[2]);
    if (word_equals(name, "prelu"))
        return !*entry->parts[2] && append_with_tensor(spec, result, name, "f32", entry->parts[1]);
    struct eltwise op;
    return read_eltwise(entry, &op) && append_eltwise(spec, &op);
}

bool post_ops_append(struct case_spec *spec, const char *text, const char *dst_dtype)
{
    struct view result;
    if (!staged_try(spec, NULL, &result))
        return true; /* the case has a fault of its own, which import_add names */
    for (struct attr_entry entry; *text;)
        if (!attr_entry_take(&text, &entry) || !append_post_op(spec, &result, &entry, dst_dtype))
            return false;
    return true;
}

bool post_ops_ensure_float(struct case_spec *spec)
{
    for (int i = 0; i < spec->stage_count; i++) {
        struct case_spec stage;
        case_get_stage(spec, i, &stage);
        if (stage.sources[KEY_B].kind == SOURCE_NUMBER ||
            (value_given(&stage, KEY_B_DTYPE) &&
             !dtype_of((refops_dtype)value_number(&stage, KEY_B_DTYPE))->is_integer))
            return true;
    }
    return spec->stage_count == 0 || append(spec, "mul", "b", "1");
}
