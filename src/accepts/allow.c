/* Puts the keys of an algorithm's `allow` text on a case. */
#include "accepts/pattern.h"

#include "case/stages.h"
#include "case/values.h"

bool takes_allowance(const struct case_spec *spec, enum key key)
{
    if (key != KEY_REQUANT)
        return key_applies(key, spec->op);
    return key_applies(key, spec->op) && !fn_is_inexact((refops_fn)value_number(spec, KEY_FN)) &&
           (value_given(spec, KEY_DST_SCALE) || value_given(spec, KEY_MULTIPLIER));
}

static void add_key(const struct accepts *accepts, struct case_spec *spec, enum key key,
                    enum allow_rule rule)
{
    const bool is_open =
        rule == ALLOW_DEFAULTS ? value_real(spec, key) == 0 : !value_given(spec, key);
    if (is_open && takes_allowance(spec, key))
        spec->settings[key] = accepts->allowed.settings[key];
}

void accepts_add_allow(const struct accepts *accepts, struct case_spec *spec, enum allow_rule rule)
{
    for (int i = 0; i < accepts->allow_keys.count; i++) {
        const enum key key = accepts->allow_keys.keys[i];
        add_key(accepts, spec, key, rule);
        for (int index = 0; index < spec->stage_count && !key_is_chain_wide(key); index++) {
            struct case_spec stage;
            case_get_stage(spec, index, &stage);
            if (stage_takes(stage.op, key))
                add_key(accepts, &stage, key, rule);
            case_set_stage(spec, index, &stage);
        }
    }
}

refops_status apply_kernel_keys(struct case_spec *spec, const char *pairs, refops_error *error)
{
    const refops_status status = case_apply(spec, pairs, true, error);
    for (int index = 0; status == REFOPS_OK && index < spec->stage_count; index++) {
        struct case_spec stage;
        case_get_stage(spec, index, &stage);
        struct case_spec given = {.op = stage.op};
        if (case_apply(&given, pairs, true, NULL) != REFOPS_OK)
            continue;
        for (enum key key = 0; key < KEY_COUNT; key++)
            if (KEYS[key].class == CLASS_CONVENTION && value_given(&given, key) &&
                !key_is_chain_wide(key) && stage_takes(stage.op, key) &&
                takes_allowance(&stage, key))
                stage.settings[key] = given.settings[key];
        case_set_stage(spec, index, &stage);
    }
    return status;
}
