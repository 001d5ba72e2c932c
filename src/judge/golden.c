#include "judge/golden.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct named_tensor named(const char *prefix, const char *name, const char *suffix,
                                 const struct view *view)
{
    struct named_tensor tensor = {.view = view};
    snprintf(tensor.name, sizeof tensor.name, "%s%s%s.npy", prefix, name, suffix);
    return tensor;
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
    struct case_file files[SOURCE_KEY_COUNT];
    const int count = case_files(data, files);
    struct named_tensor tensors[SOURCE_KEY_COUNT];
    for (int i = 0; i < count; i++)
        tensors[i] = named("", files[i].name, "", &files[i].view);
    const refops_status status = add_case_line(folder, data, error);
    if (status != REFOPS_OK)
        return status;
    return folder_add_npys(folder, tensors, count, data->problem.options.threads, error);
}

refops_status golden_add_expected(struct folder *folder, const struct expected *expected,
                                  int threads, refops_error *error)
{
    struct named_tensor tensors[MAX_OUTPUTS * EXPECTED_COPIES];
    int count = 0;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        const struct expected_output *output = &expected->outputs[i];
        if (!view_present(&output->value))
            continue;
        const char *name = role_name(output->value.role);
        tensors[count++] = named("", name, "", &output->value);
        tensors[count++] = named("", name, ".lo", &output->lo);
        tensors[count++] = named("", name, ".hi", &output->hi);
    }
    return folder_add_npys(folder, tensors, count, threads, error);
}

refops_status golden_write(const char *path, const struct case_data *data,
                           const struct expected *expected, const struct results *got,
                           refops_error *error)
{
    struct folder *folder = NULL;
    refops_status status = folder_open(&folder, path, error);
    if (status == REFOPS_OK)
        status = golden_add_case(folder, data, error);
    if (status == REFOPS_OK)
        status = golden_add_expected(folder, expected, data->problem.options.threads, error);
    for (int i = 0; got && status == REFOPS_OK && i < MAX_OUTPUTS; i++) {
        if (!view_present(&got->outputs[i]))
            continue;
        const struct named_tensor tensor =
            named("got.", role_name(expected->outputs[i].value.role), "", &got->outputs[i]);
        status = folder_add_npys(folder, &tensor, 1, data->problem.options.threads, error);
    }
    if (status == REFOPS_OK)
        status = folder_commit(folder, error);
    folder_close(folder);
    return status;
}
