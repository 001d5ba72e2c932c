#include "core/view.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/names.h"
#include "core/reserved.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void set_dense_strides(struct view *view)
{
    int64_t stride = 1;
    for (int axis = view->stored.rank - 1; axis >= 0; axis--) {
        view->stored_stride[axis] = stride;
        stride *= view->stored.size[axis];
    }
}

static refops_status take_strides(struct view *view, const refops_tensor *tensor,
                                  refops_error *error)
{
    bool dense = true;
    int64_t reach = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = tensor->strides[axis];
        const int64_t size = stride == INT64_MIN ? INT64_MAX : max64(stride, -stride);
        reach = saturating_add(reach, saturating_mul(size, tensor->shape[axis]));
        view->stored_stride[axis] = stride;
        dense = dense && stride == 0;
    }
    if (reach > MAX_ELEMENTS * REFOPS_MAX_RANK)
        return bad_input(error, "%s: the strides reach further than any memory",
                         role_name(view->role));
    if (dense)
        set_dense_strides(view);
    return REFOPS_OK;
}

static refops_status take_storage(struct view *view, enum role role, const refops_tensor *tensor,
                                  refops_error *error)
{
    const char *name = role_name(role);
    if (!tensor)
        return bad_input(error, "%s is missing", name);
    if (!reserved_is_zero(tensor->reserved, sizeof tensor->reserved))
        return reserved_error(name, error);
    if (!dtype_of(tensor->dtype))
        return bad_input(error, "%s: %d is no dtype", name, (int)tensor->dtype);
    if (tensor->rank < 0 || tensor->rank > REFOPS_MAX_RANK)
        return bad_input(error, "%s: the rank is %d; it must be 0 to %d", name, tensor->rank,
                         REFOPS_MAX_RANK);

    *view = (struct view){.role = role, .type = dtype_of(tensor->dtype), .data = tensor->data};
    view->stored.rank = tensor->rank;
    memcpy(view->stored.size, tensor->shape, (size_t)tensor->rank * sizeof *tensor->shape);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] < 1)
            return bad_input(error, "%s: the shape is %s; every size must be at least 1", name,
                             shape_text(&view->stored).text);
    if (shape_count(&view->stored) > MAX_ELEMENTS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "%s: %s is past the limit of 2^48 elements in a tensor", name,
                         shape_text(&view->stored).text);
    return take_strides(view, tensor, error);
}

static int logical_axis(const struct view *view, int stored_axis)
{
    if (view->layout.rank)
        return layout_logical_axis(view->layout.letter[stored_axis]);
    return view->dims.rank == view->stored.rank ? stored_axis : 0;
}

bool view_pads_axis(const struct view *view, int stored_axis)
{
    const enum channel_letter letter = channel_letter_of(view->layout.letter[stored_axis]);
    return letter != CHANNEL_LETTERS && view->filled[letter];
}

/* With any padding. */
static int64_t stored_size(const struct view *view, enum channel_letter letter)
{
    int64_t size = 1;
    for (int axis = 0; axis < view->layout.rank; axis++)
        if (channel_letter_of(view->layout.letter[axis]) == letter)
            size *= view->stored.size[axis];
    return size;
}

/* Stored axes that share a logical one are its digits, the innermost counting fastest. */
static void add_digit(struct view *view, int stored_axis)
{
    const int axis = logical_axis(view, stored_axis);
    const int64_t size = view->stored.size[stored_axis];
    const int64_t period = view->layout.letter[stored_axis] == 'o' ? view->filled[LETTER_O] : 0;
    if (size > 1)
        view->parts[view->part_count++] = (struct view_part){
            axis, view->dims.size[axis], size, view->stored_stride[stored_axis], period};
    view->dims.size[axis] *= size;
}

static void map_logical_axes(struct view *view, int logical_rank)
{
    const int64_t *filled = view->filled;
    int64_t *size = view->dims.size;
    view->dims = (struct shape){.rank = logical_rank};
    view->part_count = 0;
    for (int axis = 0; axis < logical_rank; axis++) {
        size[axis] = 1;
        view->stride[axis] = 0;
    }
    for (int axis = view->stored.rank - 1; axis >= 0; axis--)
        if (view->layout.letter[axis] != 'g')
            add_digit(view, axis);
    if (filled[LETTER_C])
        size[AXIS_C] = filled[LETTER_C];
    if (filled[LETTER_O])
        size[AXIS_O] = filled[LETTER_O];

    /* Output channel = g * (channels per group) + o, wherever g is stored. */
    const int64_t per_group = size[AXIS_O];
    for (int axis = view->stored.rank - 1; axis >= 0; axis--)
        if (view->layout.letter[axis] == 'g')
            add_digit(view, axis);
    if (filled[LETTER_G])
        size[AXIS_O] = per_group * filled[LETTER_G];

    /* An axis of one digit, without padding, needs only a stride. */
    int kept = 0;
    for (int i = 0; i < view->part_count; i++) {
        const struct view_part part = view->parts[i];
        const bool is_padded = part.axis == AXIS_C
                                   ? filled[LETTER_C] != 0
                                   : part.axis == AXIS_O && (filled[LETTER_O] || filled[LETTER_G]);
        if (part.size == size[part.axis] && !is_padded)
            view->stride[part.axis] = part.stride;
        else
            view->parts[kept++] = part;
    }
    view->part_count = kept;
}

refops_status view_fill(struct view *view, char letter, int64_t size, const char *key,
                        refops_error *error)
{
    const enum channel_letter which = channel_letter_of(letter);
    if (size == 0 || which == CHANNEL_LETTERS)
        return REFOPS_OK;
    const int64_t most = stored_size(view, which);
    const int64_t least = most - layout_block_size(&view->layout, letter) + 1;
    if (size < least || size > most) {
        char from[32] = "";
        if (least < most)
            snprintf(from, sizeof from, "%" PRId64 " to ", least);
        return bad_input(error, "%s: it makes %c %" PRId64 ", but %s %s (%s) holds %s%" PRId64, key,
                         layout_spelling(&view->layout, letter), size, role_name(view->role),
                         shape_text(&view->stored).text, view->layout.name, from, most);
    }
    view->filled[which] = size < most ? size : 0;
    map_logical_axes(view, LOGICAL_RANK);
    return REFOPS_OK;
}

static refops_status apply_layout(struct view *view, const struct layout *layout,
                                  refops_error *error)
{
    const char *name = role_name(view->role);
    if (layout->rank != view->stored.rank)
        return bad_input(error, "%s: the shape %s has %d axes, but %s=%s needs %d", name,
                         shape_text(&view->stored).text, view->stored.rank,
                         role_layout_key(view->role), layout->name, layout->rank);
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->block[axis] && layout->block[axis] != view->stored.size[axis])
            return bad_input(error,
                             "%s: %s=%s needs %" PRId64 " on axis %d, but the stored shape is %s",
                             name, role_layout_key(view->role), layout->name, layout->block[axis],
                             axis, shape_text(&view->stored).text);
    view->layout = *layout;
    map_logical_axes(view, LOGICAL_RANK);
    return REFOPS_OK;
}

/* Replaces the default in *layout if the tensor names one. */
static refops_status take_layout(enum role role, const refops_tensor *tensor, struct layout *layout,
                                 refops_error *error)
{
    if (!tensor->layout || !*tensor->layout)
        return REFOPS_OK;
    const bool is_filter = role == ROLE_FILTER || role == ROLE_FILTER_GRAD;
    return layout_parse(tensor->layout, is_filter ? LAYOUT_FILTER : LAYOUT_IMAGE,
                        role_layout_key(role), layout, error);
}

refops_status view_of_array(struct view *view, enum role role, const refops_tensor *tensor,
                            refops_error *error)
{
    const refops_status status = take_storage(view, role, tensor, error);
    if (status == REFOPS_OK)
        map_logical_axes(view, view->stored.rank);
    return status;
}

refops_status view_of_vector(struct view *view, enum role role, const refops_tensor *tensor,
                             int64_t count, refops_error *error)
{
    const refops_status status = take_storage(view, role, tensor, error);
    if (status != REFOPS_OK)
        return status;
    if (shape_count(&view->stored) != count)
        return bad_input(error,
                         "%s: the shape is %s; it needs %" PRId64 " values, one per output channel",
                         role_name(role), shape_text(&view->stored).text, count);
    map_logical_axes(view, 1);
    return REFOPS_OK;
}

refops_status view_of_image(struct view *view, enum role role, const refops_tensor *tensor,
                            refops_error *error)
{
    struct layout layout = {0};
    refops_status status = take_storage(view, role, tensor, error);
    if (status == REFOPS_OK)
        status = take_layout(role, tensor, &layout, error);
    if (status != REFOPS_OK)
        return status;
    if (!layout.rank) {
        if (tensor->rank < 3 || tensor->rank > LOGICAL_RANK)
            return bad_input(error,
                             "%s: the shape is %s; it must be NxCxW, NxCxHxW or NxCxDxHxW, "
                             "or be described by layout=",
                             role_name(role), shape_text(&view->stored).text);
        layout = layout_default_image(tensor->rank - 2);
    }
    return apply_layout(view, &layout, error);
}

refops_status view_of_filter(struct view *view, enum role role, const refops_tensor *tensor,
                             const struct layout *image_layout, bool transposed,
                             refops_error *error)
{
    struct layout layout = layout_default_filter(image_layout, transposed);
    refops_status status = take_storage(view, role, tensor, error);
    if (status == REFOPS_OK)
        status = take_layout(role, tensor, &layout, error);
    if (status != REFOPS_OK)
        return status;
    if (layout.spatial_rank != image_layout->spatial_rank)
        return bad_input(error, "filter_layout: %s is %d-D, but the data is %d-D; %s would fit",
                         layout.name, layout.spatial_rank, image_layout->spatial_rank,
                         layout_default_filter(image_layout, transposed).name);
    if (tensor->rank == layout.rank + 1)
        layout_add_groups(&layout);
    if (transposed)
        layout = layout_transposed(layout);
    return apply_layout(view, &layout, error);
}

static refops_status view_with_dims(struct view *view, enum role role, const refops_tensor *tensor,
                                    const struct shape *dims, int64_t groups, refops_dtype dtype,
                                    const struct layout *default_layout, refops_error *error)
{
    refops_tensor filled = tensor ? *tensor : (refops_tensor){0};
    struct layout layout = *default_layout;
    refops_status status = take_layout(role, &filled, &layout, error);
    if (status != REFOPS_OK)
        return status;
    if (default_layout->transposed && !layout.transposed)
        layout = layout_transposed(layout);
    if (layout.spatial_rank != default_layout->spatial_rank)
        return bad_input(error, "%s: %s is %d-D, but the data is %d-D", role_layout_key(role),
                         layout.name, layout.spatial_rank, default_layout->spatial_rank);

    struct shape stored;
    status = layout_stored_shape(&layout, dims, groups, role_layout_key(role), &stored, error);
    if (status != REFOPS_OK)
        return status;
    if (filled.dtype == REFOPS_DTYPE_DEFAULT)
        filled.dtype = dtype;
    if (filled.rank == 0) {
        filled.rank = stored.rank;
        memcpy(filled.shape, stored.size, sizeof stored.size);
    }
    status = take_storage(view, role, &filled, error);
    if (status != REFOPS_OK)
        return status;
    if (!shape_equal(&view->stored, &stored))
        return bad_input(error, "%s: the shape is %s, but this case needs %s (%s)", role_name(role),
                         shape_text(&view->stored).text, shape_text(&stored).text, layout.name);
    status = apply_layout(view, &layout, error);
    for (int axis = 0; status == REFOPS_OK && axis < layout.rank; axis++) {
        const char letter = layout.letter[axis];
        if (layout.block[axis])
            status = view_fill(view, letter, layout_letter_size(&layout, letter, dims, groups),
                               role_name(role), error);
    }
    return status;
}

refops_status view_of_deduced(struct view *view, enum role role, const refops_tensor *tensor,
                              const struct shape *dims, refops_dtype dtype,
                              const struct layout *layout, refops_error *error)
{
    return view_with_dims(view, role, tensor, dims, 1, dtype, layout, error);
}

refops_status view_of_twin(struct view *view, const refops_tensor *tensor, const struct view *model,
                           refops_error *error)
{
    if (model->layout.rank)
        return view_with_dims(view, model->role, tensor, &model->dims, max64(view_groups(model), 1),
                              model->type->id, &model->layout, error);

    refops_tensor filled = tensor ? *tensor : (refops_tensor){0};
    if (filled.dtype == REFOPS_DTYPE_DEFAULT)
        filled.dtype = model->type->id;
    if (filled.rank == 0) {
        filled.rank = model->stored.rank;
        memcpy(filled.shape, model->stored.size, sizeof filled.shape);
    }
    const refops_status status = take_storage(view, model->role, &filled, error);
    if (status != REFOPS_OK)
        return status;
    if (!shape_equal(&view->stored, &model->stored))
        return bad_input(error, "%s: the shape is %s, but this case needs %s",
                         role_name(model->role), shape_text(&view->stored).text,
                         shape_text(&model->stored).text);
    map_logical_axes(view, model->dims.rank);
    return REFOPS_OK;
}

refops_status view_check_dtype(const struct view *view, const struct view *model,
                               refops_error *error)
{
    if (!view_present(view))
        return REFOPS_OK;
    if (dtype_is_packed(view->type) && view->role != ROLE_FILTER)
        return bad_input(error, "%s: its dtype is %s, which is only for a filter that is read",
                         role_name(view->role), view->type->name);
    if (!view->type->is_operand && !dtype_is_packed(view->type)) {
        char operands[160];
        words_join(operands, sizeof operands,
                   names_list((struct names){.of_row = operand_dtype_name}).words);
        return bad_input(error, "%s: its dtype is %s; it must be %s", role_name(view->role),
                         view->type->name, operands);
    }
    if (view->type->is_integer != model->type->is_integer)
        return bad_input(error, "%s: its dtype is %s, but %s is %s; both must be %s",
                         role_name(view->role), view->type->name, role_name(model->role),
                         model->type->name, "floating-point, or both integers");
    return REFOPS_OK;
}

refops_status view_check_zero(const struct view *view, const char *key, int32_t zero,
                              refops_error *error)
{
    if (zero != 0 && !view->type->is_integer)
        return bad_input(error, "%s: zero points are for integers, but %s is %s", key,
                         role_name(view->role), view->type->name);
    if (zero < view->type->lowest || zero > view->type->highest)
        return bad_input(error, "%s: %" PRId32 " is no %s value; it must be %.0f to %.0f", key,
                         zero, view->type->name, view->type->lowest, view->type->highest);
    return REFOPS_OK;
}

struct view view_dense_like(const struct view *model, void *data)
{
    struct view view = *model;
    view.data = data;
    set_dense_strides(&view);
    map_logical_axes(&view, model->dims.rank);
    return view;
}

struct view view_addressable(const struct view *dense)
{
    if (!dtype_is_packed(dense->type))
        return *dense;
    struct view view = {.role = dense->role,
                        .type = dtype_of(REFOPS_U8),
                        .data = dense->data,
                        .stored = {1, {view_dense_bytes(dense)}}};
    set_dense_strides(&view);
    map_logical_axes(&view, 1);
    return view;
}

struct view view_aligned(const struct view *array, const struct view *model)
{
    struct view view = {.role = array->role,
                        .type = array->type,
                        .data = array->data,
                        .layout = model->layout,
                        .stored.rank = model->stored.rank};
    for (int axis = 0; axis < view.stored.rank; axis++) {
        const int own = axis - (view.stored.rank - array->stored.rank);
        view.stored.size[axis] = own < 0 ? 1 : array->stored.size[own];
        view.stored_stride[axis] = view.stored.size[axis] == 1 ? 0 : array->stored_stride[own];
    }
    if (stored_size(&view, LETTER_C) == stored_size(model, LETTER_C))
        view.filled[LETTER_C] = model->filled[LETTER_C];
    map_logical_axes(&view, model->dims.rank);
    return view;
}

struct view view_broadcast(const struct view *array, const struct view *model)
{
    struct view view = view_aligned(array, model);
    view.stored = model->stored;
    view.filled[LETTER_C] = model->filled[LETTER_C];
    map_logical_axes(&view, model->dims.rank);
    return view;
}

refops_tensor view_tensor(const struct view *view)
{
    refops_tensor tensor = {.data = view->data, .dtype = view->type->id, .rank = view->stored.rank};
    tensor.layout = view->layout.rank ? view->layout.name : NULL;
    memcpy(tensor.shape, view->stored.size, sizeof tensor.shape);
    memcpy(tensor.strides, view->stored_stride, sizeof tensor.strides);
    return tensor;
}

int64_t view_groups(const struct view *view)
{
    if (view->filled[LETTER_G])
        return view->filled[LETTER_G];
    return layout_has_groups(&view->layout) ? stored_size(view, LETTER_G) : 0;
}

int64_t view_count(const struct view *view)
{
    return shape_count(&view->dims);
}

int64_t view_stored_count(const struct view *view)
{
    return shape_count(&view->stored);
}

int64_t view_dense_bytes(const struct view *view)
{
    return view_present(view) ? dtype_array_bytes(view->type, view_stored_count(view)) : 0;
}

bool view_is_dense(const struct view *view)
{
    int64_t stride = 1;
    for (int axis = view->stored.rank - 1; axis >= 0; axis--) {
        if (view->stored.size[axis] > 1 && view->stored_stride[axis] != stride)
            return false;
        stride *= view->stored.size[axis];
    }
    return true;
}

bool view_is_laid_like(const struct view *view, const struct view *dense)
{
    return view_is_dense(view) && shape_equal(&view->stored, &dense->stored) &&
           strcmp(view->layout.name, dense->layout.name) == 0;
}

bool view_same_elements(const struct view *a, const struct view *b)
{
    return a->data == b->data && a->type->bytes == b->type->bytes &&
           shape_equal(&a->stored, &b->stored) &&
           memcmp(a->stored_stride, b->stored_stride, sizeof a->stored_stride) == 0;
}
