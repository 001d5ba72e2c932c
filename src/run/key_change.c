#include "run/key_change.h"

#include "case/stages.h"
#include "case/values.h"
#include "core/integer.h"
#include "generate/random_case.h"
#include "generate/random_scales.h"

#include <math.h>

static bool change_word(struct case_spec *spec, enum key key)
{
    const struct names names = key_names(key);
    int word = (int)value_number(spec, key);
    do
        word = (word + 1) % MAX_NAMES;
    while (!name_of(names, word));
    value_set_number(spec, key, word);
    return true;
}

static bool change_axes(struct case_spec *spec, enum key key)
{
    struct setting *setting = &spec->settings[key];
    if (!setting->given)
        value_set_axes(spec, key, 1, (int64_t[]){max64(KEYS[key].least, 0) + 1});
    else if (setting->count > 0) /* and not a word, such as `same` */
        setting->number[setting->count - 1]++;
    return setting->count > 0;
}

/* A bound near the middle of the results cuts off nearly half of them. */
static bool change_bound(struct case_spec *spec, const struct problem *problem, enum key key)
{
    const struct dtype *type = problem_output(problem)->type;
    const double step = (key == KEY_CLAMP_MIN ? -0.25 : 0.25) * (type->is_integer ? 40 : 1);
    const double bound = middle_of(type->id) + step;
    value_set(spec, key, value_real(spec, key) == bound ? bound + step : bound);
    return true;
}

/* A scale, a zero point or a shift. A multiplier stays, since kernels expect it to be normalised.
 */
static bool change_number(struct case_spec *spec, const struct problem *problem, enum key key)
{
    const bool is_given = value_given(spec, key);
    const bool is_list =
        KEYS[key].kind == VALUE_CHANNELS && is_given && spec->sources[key].kind != SOURCE_NUMBER;
    if (is_list || key == KEY_MULTIPLIER || key == KEY_GROUPS || key == KEY_FORMAT)
        return false;
    const double value = value_real(spec, key);
    if (key_is_real(key)) {
        value_set(spec, key, is_given ? 2 * value : 2);
        if (problem->conv.in_reals)
            return is_given && key != KEY_ALPHA;
        return value_given(spec, KEY_DST_SCALE) && (is_given || key != KEY_DST_SCALE);
    }
    value_set(spec, key, fabs(value) > 3 ? trunc(value * 0.75) : value + 1);
    const struct view *src = problem_view(problem, ROLE_SRC);
    const bool has_zero_points = src && is_narrow_integer(src->type->id) &&
                                 op_is(spec->op, OP_FORWARD) &&
                                 (key != KEY_DST_ZERO || value_given(spec, KEY_DST_SCALE));
    return is_given || (KEYS[key].class == CLASS_FEATURE && has_zero_points);
}

static bool change_alpha(struct case_spec *spec)
{
    const enum key key = key_applies(KEY_FN, spec->op) ? KEY_FN : KEY_ACT;
    const bool has_alpha = FUNCTIONS[value_number(spec, key)].activation.alpha != 0;
    value_set(spec, KEY_ALPHA, value_real(spec, KEY_ALPHA) == 0.5 ? 0.25 : 0.5);
    return has_alpha;
}

bool change_key(struct case_spec *spec, const struct problem *problem, enum key key)
{
    const enum key_class class = KEYS[key].class;
    if (!key_applies(key, spec->op) ||
        (class != CLASS_FEATURE && class != CLASS_SHAPE && class != CLASS_DETAIL))
        return false;
    if (key == KEY_ACT || key == KEY_FN) /* they have a run of their own */
        return false;
    if (key == KEY_PER_CHANNEL && !value_given(spec, KEY_DST_SCALE))
        return false;
    if (key == KEY_ALPHA)
        return change_alpha(spec);
    switch (KEYS[key].kind) {
    case VALUE_WORD: return change_word(spec, key);
    case VALUE_FLAG: value_set_number(spec, key, !value_number(spec, key)); return true;
    case VALUE_AXES: return change_axes(spec, key);
    case VALUE_REAL: return change_bound(spec, problem, key);
    case VALUE_INTEGER:
    case VALUE_SCALE:
    case VALUE_CHANNELS: return change_number(spec, problem, key);
    default: return false;
    }
}

bool change_stage(struct case_spec *spec, const struct problem *problem, int index)
{
    struct case_spec stage;
    case_get_stage(spec, index, &stage);
    struct source *b = &stage.sources[KEY_B];
    bool changed = true;
    if (b->kind == SOURCE_NUMBER)
        b->number = -b->number;
    else if (stage.op != REFOPS_ELEMWISE)
        changed = change_key(&stage, problem, stage.op == REFOPS_REDUCE ? KEY_REDUCTION : KEY_MODE);
    else if (value_number(&stage, KEY_FN) == REFOPS_CLAMP)
        changed = change_key(&stage, problem,
                             value_given(&stage, KEY_CLAMP_MAX) ? KEY_CLAMP_MAX : KEY_CLAMP_MIN);
    else
        changed = change_key(&stage, problem, KEY_ALPHA);
    if (changed)
        case_set_stage(spec, index, &stage);
    return changed;
}
