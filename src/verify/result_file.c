#include "verify/result_file.h"

#include "case/spec.h"
#include "core/error.h"
#include "io/hex_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where the ".bin" or ".raw" of a raw file's name ends; NULL for any other name. */
static const char *raw_path_end(const char *name)
{
    const char *colon = strrchr(name, ':');
    const char *end = colon && !strpbrk(colon, "./") ? colon : name + strlen(name);
    const bool is_raw = end - name >= 4 && (strncasecmp(end - 4, ".bin", 4) == 0 ||
                                            strncasecmp(end - 4, ".raw", 4) == 0);
    return is_raw ? end : NULL;
}

static refops_status wrong_shape(const char *path, const char *shape, const struct view *model,
                                 refops_error *error)
{
    return bad_input(error, "%s: the shape is %s, but this case's %s is %s%s%s", path, shape,
                     role_name(model->role), shape_text(&model->stored).text,
                     model->layout.rank ? " in layout " : "", model->layout.name);
}

static refops_status inspect(struct tensor_file *file, char path[CASE_PATH_SIZE], const char *name,
                             const struct view *model, refops_error *error)
{
    const char *end = raw_path_end(name);
    if (!end) {
        const refops_status status = tensor_file_inspect_npy(file, name, error);
        if (status == REFOPS_OK && !shape_equal(&file->shape, &model->stored))
            return wrong_shape(name, shape_text(&file->shape).text, model, error);
        return status;
    }

    if (snprintf(path, CASE_PATH_SIZE, "%.*s", (int)(end - name), name) >= CASE_PATH_SIZE)
        return bad_input(error, "%.60s...: the path is too long", name);
    if (*end) {
        /* The case parser knows every way to spell a shape. */
        struct case_spec spec = {.op = REFOPS_ELEMWISE};
        if (case_set(&spec, "a", end + 1, NULL) != REFOPS_OK ||
            !shape_equal(&spec.sources[KEY_A].shape, &model->stored))
            return wrong_shape(path, end + 1, model, error);
    }
    return tensor_file_inspect_raw(file, path, model->type, &model->stored, error);
}

static refops_status load_hex(struct result_file *result, const struct problem *problem,
                              const struct view *model, const char *path, refops_error *error)
{
    const int64_t bytes = view_dense_bytes(model);
    if (bytes > problem->options.max_bytes)
        return error_set(error, REFOPS_TOO_LARGE,
                         "%s: reading it takes %" PRId64 " bytes; raise --max-memory", path, bytes);
    result->buffer.data = malloc((size_t)bytes + 1);
    if (!result->buffer.data)
        return no_memory(error, path);
    const struct view view = view_dense_like(model, result->buffer.data);
    const refops_status status = hex_file_read(path, &view, error);
    if (status == REFOPS_OK)
        result->view = view;
    return status;
}

refops_status result_file_load(struct result_file *result, const struct problem *problem,
                               int output, const char *name, refops_error *error)
{
    const struct view *model = output_view(problem, output);
    char path[CASE_PATH_SIZE];
    struct tensor_file file;
    *result = (struct result_file){0};
    if (is_hex_file_name(name))
        return load_hex(result, problem, model, name, error);
    refops_status status = inspect(&file, path, name, model, error);
    if (status != REFOPS_OK)
        return status;

    /* An index that does not fit its dtype is a wrong answer, not a bad file. */
    const struct dtype *type =
        output == OUTPUT_INDEX && file.type->is_integer ? file.type : model->type;
    const int64_t bytes = view_stored_count(model) * type->bytes;
    if (!tensor_file_can_map(&file, type) && bytes > problem->options.max_bytes)
        return error_set(
            error, REFOPS_TOO_LARGE,
            "%s: converting it takes %" PRId64 " bytes, and the limit is %" PRId64
            ". Save it as uncompressed row-major little-endian %s, or raise --max-memory",
            file.path, bytes, problem->options.max_bytes, type->name);
    status = tensor_file_load(&file, type, true, &result->buffer, error);
    if (status == REFOPS_OK) {
        result->view = view_dense_like(model, result->buffer.data);
        result->view.type = type;
    }
    return status;
}
