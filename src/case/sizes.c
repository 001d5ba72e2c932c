#include "case/values.h"
#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>
#include <string.h>

static bool has_shape(const struct case_spec *spec, enum role role)
{
    return (int)role < TENSOR_KEY_COUNT && spec->sources[role].kind == SOURCE_SHAPE;
}

static const char *layout_text(const struct case_spec *spec, enum role role)
{
    const char *text = value_layout(spec, layout_key_of(role));
    return text || role == ROLE_FILTER ? text : value_layout(spec, KEY_LAYOUT);
}

static refops_status image_layout(const char *text, int spatial_rank, struct layout *layout,
                                  refops_error *error)
{
    *layout = layout_default_image(spatial_rank);
    return text ? layout_parse(text, LAYOUT_IMAGE, "layout", layout, error) : REFOPS_OK;
}

/* A view without data of a tensor that has a shape and a layout. */
static refops_status shaped_view(const struct case_spec *spec, enum role role, struct view *view,
                                 refops_error *error)
{
    const struct shape *shape = &spec->sources[role].shape;
    refops_tensor tensor = {.rank = shape->rank, .layout = layout_text(spec, role)};
    memcpy(tensor.shape, shape->size, sizeof tensor.shape);
    if (role != ROLE_FILTER)
        return view_of_image(view, role, &tensor, error);

    const int rank = has_shape(spec, ROLE_SRC) ? spec->sources[ROLE_SRC].shape.rank : shape->rank;
    struct layout image;
    const refops_status status = image_layout(value_layout(spec, KEY_LAYOUT),
                                              (int)min64(max64(rank - 2, 1), 3), &image, error);
    return status == REFOPS_OK ? view_of_filter(view, role, &tensor, &image, error) : status;
}

refops_status case_get_sizes(const struct case_spec *spec, enum role role, struct shape *sizes,
                             refops_error *error)
{
    if (!has_shape(spec, role))
        return bad_input(error, "%s is not given as a shape", role_name(role));
    *sizes = spec->sources[role].shape;
    if (!role_layout_key(role))
        return REFOPS_OK;
    struct view view;
    const refops_status status = shaped_view(spec, role, &view, error);
    if (status != REFOPS_OK)
        return status;
    const int spatial_rank = view.layout.spatial_rank;
    *sizes = (struct shape){2 + spatial_rank, {view.dims.size[AXIS_N], view.dims.size[AXIS_C]}};
    for (int axis = 0; axis < spatial_rank; axis++)
        sizes->size[2 + axis] = view.dims.size[LOGICAL_RANK - spatial_rank + axis];
    return REFOPS_OK;
}

static refops_status layout_for(const struct case_spec *spec, enum role role, int spatial_rank,
                                struct layout *layout, refops_error *error)
{
    const char *text = layout_text(spec, role);
    if (role != ROLE_FILTER)
        return image_layout(text, spatial_rank, layout, error);
    if (text)
        return layout_parse(text, LAYOUT_FILTER, "filter_layout", layout, error);
    struct layout image;
    const refops_status status =
        image_layout(value_layout(spec, KEY_LAYOUT), spatial_rank, &image, error);
    if (status == REFOPS_OK)
        *layout = layout_default_filter(&image);
    return status;
}

static refops_status stored_shape(const struct case_spec *spec, enum role role,
                                  const struct shape *sizes, struct shape *stored,
                                  refops_error *error)
{
    const int spatial_rank = sizes->rank - 2;
    if (spatial_rank < 1 || spatial_rank > 3)
        return bad_input(error, "%s: %s needs 3 to 5 sizes", role_name(role),
                         shape_text(sizes).text);
    struct layout layout;
    const refops_status status = layout_for(spec, role, spatial_rank, &layout, error);
    if (status != REFOPS_OK)
        return status;
    if (layout.spatial_rank != spatial_rank)
        return bad_input(error, "%s: %s is %d-D, but the data is %d-D", role_layout_key(role),
                         layout.name, layout.spatial_rank, spatial_rank);

    const int64_t groups = max64(value_number(spec, KEY_GROUPS), 1);
    if (role == ROLE_FILTER && sizes->size[AXIS_O] % groups != 0)
        return bad_input(error, "groups: %" PRId64 " does not divide %" PRId64 " output channels",
                         groups, sizes->size[AXIS_O]);
    struct shape dims = {LOGICAL_RANK, {sizes->size[0], sizes->size[1], 1, 1, 1}};
    for (int axis = 0; axis < spatial_rank; axis++)
        dims.size[LOGICAL_RANK - spatial_rank + axis] = sizes->size[2 + axis];
    return layout_stored_shape(&layout, &dims, groups, role_layout_key(role), stored, error);
}

refops_status case_set_sizes(struct case_spec *spec, enum role role, const struct shape *sizes,
                             refops_error *error)
{
    if ((int)role >= TENSOR_KEY_COUNT || !key_applies((enum key)role, spec->op))
        return bad_input(error, "%s is no input of %s", role_name(role), OPS[spec->op].name);
    struct shape stored = *sizes;
    const refops_status status =
        role_layout_key(role) ? stored_shape(spec, role, sizes, &stored, error) : REFOPS_OK;
    if (status == REFOPS_OK)
        spec->sources[role] = (struct source){.kind = SOURCE_SHAPE, .shape = stored};
    return status;
}

/* If the filter has a g axis, says so in `groups`, and returns its whole layout. */
static bool spell_groups(struct case_spec *spec, struct layout *layout)
{
    struct view filter;
    if (!has_shape(spec, ROLE_FILTER) ||
        shaped_view(spec, ROLE_FILTER, &filter, NULL) != REFOPS_OK || !view_groups(&filter))
        return false;
    if (!value_given(spec, KEY_GROUPS))
        value_set_number(spec, KEY_GROUPS, view_groups(&filter));
    *layout = filter.layout;
    return true;
}

refops_status case_set_layout(struct case_spec *spec, const char *key, const char *layout,
                              refops_error *error)
{
    struct case_spec changed = *spec;
    struct layout grouped;
    spell_groups(&changed, &grouped);
    case_unset(&changed, key);
    refops_status status = layout ? case_set(&changed, key, layout, error) : REFOPS_OK;
    for (enum role role = 0; status == REFOPS_OK && (int)role < TENSOR_KEY_COUNT; role++) {
        struct shape sizes;
        if (!has_shape(spec, role))
            continue;
        status = case_get_sizes(spec, role, &sizes, error);
        if (status == REFOPS_OK)
            status = case_set_sizes(&changed, role, &sizes, error);
    }
    if (status == REFOPS_OK)
        *spec = changed;
    return status;
}

void case_loosen(struct case_spec *spec)
{
    static const enum role DEDUCED[] = {ROLE_BIAS, ROLE_RESIDUAL, ROLE_DST_GRAD};
    for (size_t i = 0; i < COUNT_OF(DEDUCED); i++)
        if (has_shape(spec, DEDUCED[i]))
            spec->sources[DEDUCED[i]] = (struct source){.kind = SOURCE_AUTO};
    struct layout grouped;
    if (spell_groups(spec, &grouped))
        value_set_layout(spec, KEY_FILTER_LAYOUT, &grouped);
}
