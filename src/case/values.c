#include "case/values.h"

#include <string.h>

bool value_given(const struct case_spec *spec, enum key key)
{
    if ((int)key < SOURCE_KEY_COUNT)
        return spec->sources[key].kind != SOURCE_NONE;
    if (KEYS[key].kind == VALUE_LAYOUT)
        return value_layout(spec, key) != NULL;
    return spec->settings[key].given;
}

void value_clear(struct case_spec *spec, enum key key)
{
    if ((int)key < SOURCE_KEY_COUNT)
        spec->sources[key] = (struct source){0};
    else if (KEYS[key].kind == VALUE_LAYOUT)
        memset(spec->layouts[key - KEY_LAYOUT], 0, LAYOUT_NAME_SIZE);
    else
        spec->settings[key] = (struct setting){0};
}

double value_real(const struct case_spec *spec, enum key key)
{
    if ((int)key < SOURCE_KEY_COUNT)
        return spec->sources[key].number;
    return key_is_real(key) ? spec->settings[key].real : (double)value_number(spec, key);
}

void value_set(struct case_spec *spec, enum key key, double value)
{
    if ((int)key < SOURCE_KEY_COUNT)
        spec->sources[key] = KEYS[key].kind == VALUE_TENSOR
                                 ? (struct source){.kind = SOURCE_AUTO}
                                 : (struct source){.kind = SOURCE_NUMBER, .number = value};
    else if (key_is_real(key))
        spec->settings[key] = (struct setting){.given = true, .real = value};
    else
        value_set_number(spec, key, KEYS[key].kind == VALUE_FLAG ? value != 0 : (int64_t)value);
}

void value_set_axes(struct case_spec *spec, enum key key, int count, const int64_t *values)
{
    struct setting *setting = &spec->settings[key];
    *setting = (struct setting){.given = true, .count = 1};
    for (int axis = 1; axis < count; axis++)
        if (values[axis] != values[0])
            setting->count = count;
    memcpy(setting->number, values, (size_t)setting->count * sizeof *values);
}

void value_set_clamp(struct case_spec *spec, const refops_clamp *clamp)
{
    if (clamp->has_min)
        value_set(spec, KEY_CLAMP_MIN, clamp->min);
    if (clamp->has_max)
        value_set(spec, KEY_CLAMP_MAX, clamp->max);
}

const char *value_layout(const struct case_spec *spec, enum key key)
{
    const char *name = spec->layouts[key - KEY_LAYOUT];
    return *name ? name : NULL;
}

void value_set_layout(struct case_spec *spec, enum key key, const struct layout *layout)
{
    memcpy(spec->layouts[key - KEY_LAYOUT], layout->name, LAYOUT_NAME_SIZE);
}

refops_status key_parse_layout(enum key key, const char *text, struct layout *layout,
                               refops_error *error)
{
    const enum layout_kind kind = key == KEY_FILTER_LAYOUT ? LAYOUT_FILTER : LAYOUT_IMAGE;
    return layout_parse(text, kind, KEYS[key].name, layout, error);
}

struct layout layout_or(enum key key, const char *text, struct layout otherwise)
{
    struct layout layout;
    return text && *text && key_parse_layout(key, text, &layout, NULL) == REFOPS_OK ? layout
                                                                                    : otherwise;
}

enum key layout_key_of(enum role role)
{
    return role_layout_key(role) ? key_named(role_layout_key(role)) : KEY_COUNT;
}

enum key dtype_key_of(enum role role)
{
    static const enum key DTYPE_KEYS[ROLE_COUNT] = {
        [ROLE_SRC] = KEY_DTYPE,
        [ROLE_DST_GRAD] = KEY_DST_DTYPE,
        [ROLE_FILTER] = KEY_FILTER_DTYPE,
        [ROLE_BIAS] = KEY_BIAS_DTYPE,
        [ROLE_RESIDUAL] = KEY_RESIDUAL_DTYPE,
        [ROLE_A] = KEY_DTYPE,
        [ROLE_B] = KEY_B_DTYPE,
        [ROLE_DST] = KEY_DST_DTYPE,
        [ROLE_INDEX] = KEY_INDEX_DTYPE,
        [ROLE_SRC_GRAD] = KEY_DTYPE,
        [ROLE_FILTER_GRAD] = KEY_FILTER_DTYPE,
    };
    return role_stage(role) < 0 ? DTYPE_KEYS[role] : KEY_B_DTYPE;
}
