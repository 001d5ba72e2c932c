/* Whether a pattern takes a case: its conditions hold, and nothing in the case is new to it. */
#include "accepts/pattern.h"

#include "case/data.h"
#include "case/fields.h"
#include "case/values.h"
#include "core/error.h"

static bool is_operand_dtype(unsigned id)
{
    return trait_of(id).kind == VALUE_DTYPE && id != KEY_INDEX_DTYPE;
}

bool pattern_takes_padded_blocks(const struct pattern *pattern)
{
    const struct condition *condition = pattern_condition(pattern, TRAIT_PADDED_BLOCKS);
    return condition && !condition->implied &&
           (condition->count == 0 || condition_names(condition, 1));
}

bool pattern_knows(const struct accepts *accepts, const struct pattern *pattern, enum key key,
                   double value)
{
    const int format = format_of_value(pattern->op, key, value);
    if (format <= pattern->format ||
        (value_given(&accepts->allowed, key) && value_real(&accepts->allowed, key) == value))
        return true;
    if (key == KEY_CHANNELS || key == KEY_OUT_CHANNELS)
        return pattern_takes_padded_blocks(pattern);
    /* Who names an operator knows the keys that give its shape. */
    if (KEYS[key].class == CLASS_SHAPE && format == format_of_key(key) &&
        format == format_of_op(pattern->op) && key_applies(key, pattern->op))
        return true;
    for (int i = 0; i < pattern->count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        if (condition->implied)
            continue;
        /* `key=*` names the values that came with the key. */
        if (condition->trait == key && condition->count == 0 && format <= format_of_key(key))
            return true;
        /* The other tensors' dtypes follow that of the first, so naming one once is enough. */
        if ((condition->trait == key ||
             (is_operand_dtype(key) && is_operand_dtype(condition->trait))) &&
            condition_names(condition, value))
            return true;
        /* Who names i16 knows what it is summed in. */
        if (is_operand_dtype(key) && value == REFOPS_I64 && condition->trait == KEY_DTYPE &&
            condition_names(condition, REFOPS_I16))
            return true;
    }
    return false;
}

/* A case has these only with a function that takes them, so naming that names them too. */
static bool comes_with_function(enum key key, refops_op op)
{
    return key == KEY_ALPHA ||
           (op == REFOPS_ELEMWISE && (key == KEY_CLAMP_MIN || key == KEY_CLAMP_MAX));
}

bool pattern_knows_mixes(const struct pattern *pattern)
{
    const struct condition *mixed = pattern_condition(pattern, TRAIT_MIXED);
    return pattern->format >= format_of_mixes() || (mixed && !mixed->implied);
}

static bool knows_case(const struct accepts *accepts, const struct pattern *pattern,
                       const struct case_spec *spec, refops_error *reason)
{
    if (format_of_types(spec) > pattern->format && !pattern_knows_mixes(pattern)) {
        error_format(reason, REFOPS_UNSUPPORTED,
                     "takes no mix of integers and floats (`accepts` does not name mixed)");
        return false;
    }
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!value_given(spec, key) || KEYS[key].class == CLASS_RECIPE ||
            comes_with_function(key, spec->op) || key_comes_with_a_scale(key, spec->op))
            continue;
        bool knows = pattern_knows(accepts, pattern, key, value_real(spec, key));
        for (int axis = 1; axis < spec->settings[key].count; axis++)
            knows &= pattern_knows(accepts, pattern, key, (double)spec->settings[key].number[axis]);
        if (!knows && key == KEY_CHANNELS) {
            error_format(reason, REFOPS_UNSUPPORTED,
                         "takes only whole blocks (`accepts` does not name padded_blocks)");
            return false;
        }
        if (!knows) {
            error_format(
                reason, REFOPS_UNSUPPORTED,
                "takes no %s=%s (it is later than format %d, and `accepts` does not name it)",
                KEYS[key].name, value_text(spec, key).text, pattern->format);
            return false;
        }
    }
    return true;
}

static bool has_stages(const struct pattern *pattern, const struct chain *chain,
                       refops_error *reason)
{
    bool has = pattern->stage_count == chain->count;
    for (int i = 0; has && i < chain->count; i++) {
        const struct stage *stage = &chain->stages[i];
        const refops_fn fn = stage->op == REFOPS_ELEMWISE ? stage->elemwise.params.fn : 0;
        has = (pattern->stages[i] & stage_bit(stage->op, fn)) != 0;
    }
    if (!has)
        error_format(reason, REFOPS_UNSUPPORTED,
                     "takes only the chains that `accepts` spells out with `then`");
    return has;
}

static bool stage_keys_hold(const struct pattern *pattern, const struct chain *chain,
                            refops_error *reason)
{
    for (int i = 0; i < chain->count; i++) {
        if (pattern->stage_keys[i].count == 0)
            continue;
        const struct sketch stage = sketch_of_stage(&chain->stages[i]);
        const struct condition *broken = stage_first_broken(&pattern->stage_keys[i], &stage);
        if (broken) {
            error_format(reason, REFOPS_UNSUPPORTED, "takes only %s=%s in stage %d",
                         trait_of(broken->trait).name, broken->text, i + 1);
            return false;
        }
    }
    return true;
}

/* A chain that has been resolved has room for its windows. */
static const struct condition *first_broken(const struct pattern *pattern,
                                            const struct sketch *sketch, bool is_resolved)
{
    for (int i = 0; i < pattern->count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        if (!(is_resolved && condition->makes_room) && !condition_holds(condition, sketch))
            return condition;
    }
    return NULL;
}

static void explain_broken(const struct condition *broken, const struct sketch *sketch,
                           refops_error *reason)
{
    if (broken->trait != TRAIT_SCALED || !broken->implied)
        error_format(reason, REFOPS_UNSUPPORTED, "takes only %s=%s%s", trait_of(broken->trait).name,
                     broken->text, broken->implied ? " (`accepts` does not name that key)" : "");
    else if (sketch_is_scaled(sketch))
        error_format(reason, REFOPS_UNSUPPORTED,
                     "takes no scales, such as dst_scale or multiplier, with these dtypes "
                     "(`accepts` does not say scaled=*)");
    else
        error_format(
            reason, REFOPS_UNSUPPORTED,
            "needs the case to give %s with these dtypes (`accepts` does not say scaled=*)",
            sketch_is_in_reals(sketch) ? "a scale" : "dst_scale or multiplier");
}

/* `chain` is NULL to ask only about the first operator. */
static bool match(const struct accepts *accepts, const struct sketch *sketch,
                  const struct case_spec *spec, const struct chain *chain, refops_error *reason)
{
    const struct condition *latest = NULL; /* in the pattern that held longest */
    bool has_reason = false;               /* from one whose first operator matched */
    for (size_t i = 0; i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        if (pattern->op != sketch->op)
            continue;
        const struct condition *broken = first_broken(pattern, sketch, chain != NULL);
        /* Only the reference takes stages that it has not named. */
        const bool takes_any_stages =
            !chain || (accepts->least_format == UNLISTED_FORMAT && !pattern->stage_count);
        if (!broken &&
            (takes_any_stages || (has_stages(pattern, chain, has_reason ? NULL : reason) &&
                                  stage_keys_hold(pattern, chain, reason))) &&
            knows_case(accepts, pattern, spec, reason))
            return true;
        has_reason |= !broken;
        if (broken && (!latest || broken->place > latest->place))
            latest = broken;
    }
    if (!has_reason && !latest)
        error_format(reason, REFOPS_UNSUPPORTED, "takes no %s", OPS[sketch->op].name);
    else if (!has_reason)
        explain_broken(latest, sketch, reason);
    return false;
}

bool accepts_sketch(const struct accepts *accepts, const struct sketch *sketch)
{
    struct case_spec spec;
    return sketch_to_spec(sketch, &spec) && match(accepts, sketch, &spec, NULL, NULL);
}

bool accepts_match(const struct accepts *accepts, const struct problem *problem,
                   refops_error *reason)
{
    const struct sketch sketch = sketch_of_problem(problem);
    struct case_spec spec;
    case_describe(&spec, problem);
    /* A call can set a field whose key its operator does not take, and the backend would see it. */
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (sketch_get(&sketch, key) != 0 && field_is_keyless(key, spec.op))
            value_set(&spec, key, sketch_get(&sketch, key));
    return match(accepts, &sketch, &spec, &problem->chain, reason);
}
