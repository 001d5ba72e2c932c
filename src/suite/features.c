#include "suite/features.h"

#include "case/data.h"
#include "generate/sketch_case.h"

enum {
    STRIDED = 1,
    DILATED = 2,
    PADDED_BEFORE = 4,
    PADDED_AFTER = 8,
    MORE_BEFORE = 16,
    MORE_AFTER = 32,
    ONLY_PADDING = 64, /* a window can lie wholly in it */
    LENGTHENED = 128   /* by out_pad */
};

static unsigned forms_of(const struct sketch *sketch, const struct sketch_window *window)
{
    unsigned forms = 0;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        const refops_axis *axis = &window->axis[slot];
        const int64_t before = axis->pad_begin, after = axis->pad_end;
        forms |= (axis->stride > 1 ? STRIDED : 0) | (axis->dilation > 1 ? DILATED : 0) |
                 (before > 0 ? PADDED_BEFORE : 0) | (after > 0 ? PADDED_AFTER : 0) |
                 (before > after ? MORE_BEFORE : 0) | (after > before ? MORE_AFTER : 0) |
                 (sketch->out_pad[slot] ? LENGTHENED : 0) |
                 (before >= axis_extent(axis) || after >= axis_extent(axis) ? ONLY_PADDING : 0);
    }
    return forms;
}

struct features features_of(const struct sketch *sketch)
{
    struct features features = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (KEYS[key].class == CLASS_FEATURE || KEYS[key].kind == VALUE_FLAG)
            features.keys[key] = sketch_get(sketch, key) != 0;
    features.keys[KEY_DTYPE] = sketch->dtype != REFOPS_F32;
    features.keys[KEY_GROUPS] = sketch->groups > 1;
    features.keys[KEY_LAYOUT] = *sketch->layout != '\0';
    features.keys[KEY_DST_LAYOUT] = *sketch->dst_layout != '\0';
    features.keys[KEY_FILTER_LAYOUT] = *sketch->filter_layout != '\0';
    features.keys[KEY_CLAMP_MIN] = sketch->clamp.has_min;
    features.keys[KEY_CLAMP_MAX] = sketch->clamp.has_max;
    features.keys[KEY_DST_SCALE] = sketch_is_scaled(sketch);
    features.kernel = sketch_convolves(sketch) ? forms_of(sketch, &sketch->kernel) : 0;
    features.window = sketch_pools(sketch) ? forms_of(sketch, &sketch->window) : 0;
    features.broadcasts = sketch->b.rank > 0 && !shape_equal(&sketch->a, &sketch->b);
    return features;
}

bool features_of_case(const struct case_spec *spec, struct features *features)
{
    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    struct case_data data;
    const bool planned = case_plan(&data, spec, &setup, NULL) == REFOPS_OK;
    if (planned) {
        struct sketch sketch = sketch_of_problem(&data.problem);
        sketch_take_recipe(&sketch, spec);
        *features = features_of(&sketch);
    }
    case_release(&data);
    return planned;
}

bool features_include(const struct features *all, const struct features *some)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (some->keys[key] && !all->keys[key])
            return false;
    return !(some->kernel & ~all->kernel) && !(some->window & ~all->window) &&
           (all->broadcasts || !some->broadcasts);
}
