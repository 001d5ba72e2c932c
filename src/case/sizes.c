#include "case/values.h"
#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>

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
