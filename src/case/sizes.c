#include "case/values.h"
#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>

static struct layout layout_for(const struct case_spec *spec, enum role role, int spatial_rank)
{
    const struct layout image =
        layout_or(KEY_LAYOUT, value_layout(spec, KEY_LAYOUT), layout_default_image(spatial_rank));
    const enum key key = layout_key_of(role);
    const bool transposed = role == ROLE_FILTER && op_is(spec->op, OP_TRANSPOSES);
    const struct layout layout =
        layout_or(key, value_layout(spec, key),
                  role == ROLE_FILTER ? layout_default_filter(&image, transposed) : image);
    return transposed ? layout_transposed(layout) : layout;
}

static refops_status stored_shape(const struct case_spec *spec, enum role role,
                                  const struct shape *sizes, struct shape *stored,
                                  refops_error *error)
{
    const int spatial_rank = sizes->rank - 2;
    if (spatial_rank < 1 || spatial_rank > 3)
        return bad_input(error, "%s: %s needs 3 to 5 sizes", role_name(role),
                         shape_text(sizes).text);
    const struct layout layout = layout_for(spec, role, spatial_rank);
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

void case_set_channels(struct case_spec *spec, int64_t channels, int64_t out_channels)
{
    value_set_number(spec, KEY_CHANNELS, channels);
    if (key_applies(KEY_OUT_CHANNELS, spec->op))
        value_set_number(spec, KEY_OUT_CHANNELS, out_channels);
}
