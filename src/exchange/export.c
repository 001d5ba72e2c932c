#include "exchange/export.h"

#include "case/words.h"
#include "core/error.h"
#include "exchange/c_header.h"
#include "io/hex_file.h"
#include "io/tensor_file.h"
#include "op/resolved_call.h"

#include <stdio.h>
#include <string.h>

refops_status export_parse_formats(const char *text, unsigned *formats, refops_error *error)
{
    static const char *const NAMES[] = {"npy", "c", "hex", "bin", NULL};
    static const unsigned FORMATS[] = {0, EXPORT_C, EXPORT_HEX, EXPORT_BIN};
    *formats = 0;
    do {
        char name[32];
        const size_t length = strcspn(text, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        const int found = word_find(name, NAMES);
        if (found < 0)
            return bad_input(error, "--format: '%s' is not npy, c, hex or bin", name);
        *formats |= FORMATS[found];
        text += length;
    } while (*text++);
    return REFOPS_OK;
}

static refops_status write_hex(const char *path, const void *view, refops_error *error)
{
    return hex_file_write(path, view, error);
}

static refops_status write_raw(const char *path, const void *view, refops_error *error)
{
    return tensor_file_write_raw(path, view, error);
}

static refops_status add_tensor(struct folder *folder, unsigned formats, const char *name,
                                const char *suffix, const struct view *view, refops_error *error)
{
    char file[64];
    refops_status status = REFOPS_OK;
    snprintf(file, sizeof file, "%s%s.hex", name, suffix);
    if (formats & EXPORT_HEX)
        status = folder_add(folder, file, write_hex, view, error);
    snprintf(file, sizeof file, "%s%s.bin", name, suffix);
    if (status == REFOPS_OK && (formats & EXPORT_BIN))
        status = folder_add(folder, file, write_raw, view, error);
    return status;
}

static refops_status add_files(struct folder *folder, unsigned formats,
                               const struct exported_case *exported, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < exported->input_count; i++)
        status = add_tensor(folder, formats, exported->inputs[i].name, "",
                            &exported->inputs[i].view, error);
    for (int i = 0; status == REFOPS_OK && i < MAX_OUTPUTS; i++) {
        const struct expected_output *output = &exported->expected->outputs[i];
        if (!view_present(&output->value))
            continue;
        const char *name = role_name(output->value.role);
        status = add_tensor(folder, formats, name, "", &output->value, error);
        if (status == REFOPS_OK)
            status = add_tensor(folder, formats, name, ".lo", &output->lo, error);
        if (status == REFOPS_OK)
            status = add_tensor(folder, formats, name, ".hi", &output->hi, error);
    }
    if (status != REFOPS_OK || !(formats & EXPORT_C))
        return status;
    char file[EXPORT_NAME_SIZE + 2];
    snprintf(file, sizeof file, "%s.h", exported->name);
    return folder_add(folder, file, c_header_write, exported, error);
}

/* A target without floating point could not derive its multipliers and shifts from the scales. */
static refops_status list_derived_scales(struct exported_case *exported,
                                         const struct resolved_call *resolved, refops_error *error)
{
    const int64_t channels = resolved->geometry.dst_channels;
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && resolved->derived_scales && i < 2; i++) {
        const refops_tensor array = {.data = resolved->derived_scales + i * channels,
                                     .dtype = REFOPS_I32,
                                     .rank = 1,
                                     .shape = {channels}};
        struct case_file *file = &exported->inputs[exported->input_count++];
        file->name = KEYS[i == 0 ? KEY_MULTIPLIER : KEY_SHIFT].name;
        status = view_of_array(&file->view, ROLE_FILTER, &array, error);
    }
    return status;
}

refops_status export_add(struct folder *folder, unsigned formats, const char *name,
                         const struct case_data *data, const struct expected *expected,
                         refops_error *error)
{
    struct exported_case exported = {.name = name, .data = data, .expected = expected};
    exported.input_count = case_files(data, exported.inputs);
    struct resolved_call resolved;
    refops_status status = resolved_call_make(&resolved, &data->problem, error);
    if (status != REFOPS_OK)
        return status;
    status = list_derived_scales(&exported, &resolved, error);
    if (status == REFOPS_OK)
        status = add_files(folder, formats, &exported, error);
    resolved_call_free(&resolved);
    return status;
}
