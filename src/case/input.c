#include "case/input.h"

#include "core/access.h"
#include "core/error.h"
#include "io/convert.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static refops_status with_name(refops_status status, const char *name, refops_error *error)
{
    if (status != REFOPS_OK)
        error_prefix(error, "%s", name);
    return status;
}

static refops_status open_bound(struct case_input *input, const char *name,
                                const refops_tensor *bound, refops_error *error)
{
    const enum role role = role_named(name);
    struct view view;
    const refops_status status =
        view_of_array(&view, role < ROLE_COUNT ? role : ROLE_FILTER, bound, error);
    if (status != REFOPS_OK)
        return role < ROLE_COUNT ? status : with_name(status, name, error);
    input->origin = ORIGIN_CALLER;
    input->stored = view.type;
    input->tensor = input->caller = *bound;
    input->caller.layout = NULL;
    return REFOPS_OK;
}

refops_status input_open(struct case_input *input, const char *name, const struct source *source,
                         const refops_tensor *bound, refops_error *error)
{
    if (bound)
        return open_bound(input, name, bound, error);
    if (!source || source->kind == SOURCE_NONE)
        return REFOPS_OK;
    const bool is_file = source->kind == SOURCE_NPY || source->kind == SOURCE_RAW;
    input->origin = is_file ? ORIGIN_FILE : ORIGIN_GENERATED;
    if (source->kind == SOURCE_NUMBER && role_named(name) < ROLE_COUNT) {
        input->origin = ORIGIN_CONSTANT;
        input->constant = (float)source->number;
        input->tensor.data = &input->constant;
    }
    input->file = (struct tensor_file){.path = source->path, .shape = source->shape};
    if (source->kind == SOURCE_NPY) {
        const refops_status status = tensor_file_inspect_npy(&input->file, source->path, error);
        if (status != REFOPS_OK)
            return with_name(status, name, error);
        input->stored = input->file.type;
    }
    input->tensor.rank = input->file.shape.rank;
    memcpy(input->tensor.shape, input->file.shape.size, sizeof input->tensor.shape);
    return REFOPS_OK;
}

refops_status input_set_type(struct case_input *input, const char *name, const struct dtype *type,
                             refops_error *error)
{
    input->tensor.dtype = type->id;
    if (input->origin == ORIGIN_CALLER && !input_stays_put(input)) {
        input->tensor.data = NULL;
        memset(input->tensor.strides, 0, sizeof input->tensor.strides);
    }
    if (input->origin != ORIGIN_FILE || input->stored)
        return REFOPS_OK;
    const struct tensor_file raw = input->file;
    return with_name(tensor_file_inspect_raw(&input->file, raw.path, type, &raw.shape, error), name,
                     error);
}

bool input_stays_put(const struct case_input *input)
{
    const struct dtype *type = dtype_of(input->tensor.dtype);
    if (input->origin == ORIGIN_CALLER)
        return convert_is_copy(input->stored, type);
    return input->origin == ORIGIN_FILE && input->map && tensor_file_can_map(&input->file, type);
}

static refops_status convert_bound(struct case_input *input, const char *name, refops_error *error)
{
    const struct dtype *type = dtype_of(input->tensor.dtype);
    struct view from;
    const refops_status status = view_of_array(&from, ROLE_SRC, &input->caller, error);
    if (status != REFOPS_OK)
        return status;
    char *target = input->buffer.data =
        calloc((size_t)dtype_array_bytes(type, view_count(&from)), 1);
    if (!target)
        return no_memory(error, name);

    int64_t at[REFOPS_MAX_RANK] = {0};
    for (int64_t position = 0; position < view_count(&from); position++) {
        char unpacked, to_pack; /* an element of a packed type is converted in a byte of its own */
        if (dtype_is_packed(from.type))
            dtype_store(from.type, &unpacked, view_get(&from, at));
        const void *element = dtype_is_packed(from.type) ? &unpacked : view_address(&from, at);
        char *converted = dtype_is_packed(type) ? &to_pack : target + position * type->bytes;
        if (convert_exactly(from.type, element, type, converted, 1) != 1)
            return bad_input(error,
                             "%s: element %" PRId64 " is %s, which is not exactly a value of %s; "
                             "cast the array to the type that the kernel was given",
                             name, position, element_text(from.type, element).text, type->name);
        if (dtype_is_packed(type))
            dtype_store_at(type, target, position, dtype_load(type, converted));
        shape_next(&from.dims, at);
    }
    return REFOPS_OK;
}

/* Beside integer operands, floats are taken for an i32 addend that NumPy saved as floats. */
static refops_status with_advice(refops_status status, const struct case_input *input,
                                 const char *name, refops_error *error)
{
    const enum role role = role_named(name);
    if (status == REFOPS_BAD_INPUT && error && (role == ROLE_BIAS || role == ROLE_RESIDUAL) &&
        input->tensor.dtype == REFOPS_I32 && input->stored && !input->stored->is_integer)
        text_append(error->message, sizeof error->message,
                    ". If it holds real values, say %s_dtype=f32", name);
    return status;
}

refops_status input_read(struct case_input *input, const char *name, const char *path,
                         refops_error *error)
{
    buffer_free(&input->buffer);
    refops_status status;
    if (input->origin == ORIGIN_CALLER) {
        if (!input->caller.data)
            return bad_input(error, "%s: the data pointer is NULL", name);
        if (input_stays_put(input))
            return REFOPS_OK;
        status = convert_bound(input, name, error);
    } else {
        input->file.path = path;
        status = tensor_file_load(&input->file, dtype_of(input->tensor.dtype), input->map,
                                  &input->buffer, error);
        with_name(status, name, error);
    }
    input->tensor.data = input->buffer.data;
    return with_advice(status, input, name, error);
}
