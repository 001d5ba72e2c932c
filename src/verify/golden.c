#include "verify/golden.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static refops_status add_tensor(struct folder *folder, const char *prefix, const char *name,
                                const char *suffix, const struct view *view, refops_error *error)
{
    char file[64];
    snprintf(file, sizeof file, "%s%s%s.npy", prefix, name, suffix);
    return folder_add_npy(folder, file, view, error);
}

static refops_status add_case_line(struct folder *folder, const struct case_data *data,
                                   refops_error *error)
{
    struct case_spec resolved;
    case_resolved(data, true, &resolved);
    char *text = case_text(&resolved, CASE_FULL);
    const size_t length = text ? strlen(text) : 0;
    char *line = text ? realloc(text, length + 2) : NULL;
    if (!line) {
        free(text);
        return no_memory(error, "the case's text");
    }
    memcpy(line + length, "\n", 2);
    const refops_status status = folder_add_text(folder, GOLDEN_CASE_FILE, line, error);
    free(line);
    return status;
}

refops_status golden_add_case(struct folder *folder, const struct case_data *data,
                              refops_error *error)
{
    struct case_file files[MOST_CASE_FILES];
    const int count = case_files(data, files);
    refops_status status = add_case_line(folder, data, error);
    for (int i = 0; status == REFOPS_OK && i < count; i++)
        status = add_tensor(folder, "", files[i].name, "", &files[i].view, error);
    return status;
}

refops_status golden_add_expected(struct folder *folder, const struct expected *expected,
                                  refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < MAX_OUTPUTS; i++) {
        const struct expected_output *output = &expected->outputs[i];
        if (!view_present(&output->value))
            continue;
        const char *name = role_name(output->value.role);
        status = add_tensor(folder, "", name, "", &output->value, error);
        if (status == REFOPS_OK)
            status = add_tensor(folder, "", name, ".lo", &output->lo, error);
        if (status == REFOPS_OK)
            status = add_tensor(folder, "", name, ".hi", &output->hi, error);
    }
    return status;
}

refops_status golden_write(const char *path, const struct case_data *data,
                           const struct expected *expected, const struct actual *got,
                           refops_error *error)
{
    struct folder *folder = NULL;
    refops_status status = folder_open(&folder, path, error);
    if (status == REFOPS_OK)
        status = golden_add_case(folder, data, error);
    if (status == REFOPS_OK)
        status = golden_add_expected(folder, expected, error);
    for (int i = 0; got && status == REFOPS_OK && i < MAX_OUTPUTS; i++)
        if (view_present(&got->outputs[i]))
            status = add_tensor(folder, "got.", role_name(expected->outputs[i].value.role), "",
                                &got->outputs[i], error);
    if (status == REFOPS_OK)
        status = folder_commit(folder, data->problem.options.threads, error);
    folder_close(folder);
    return status;
}
