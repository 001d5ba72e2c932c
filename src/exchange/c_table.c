#include "exchange/c_table.h"

#include "case/words.h"
#include "core/integer.h"
#include "exchange/c_header.h"
#include "exchange/members.h"
#include "io/file.h"
#include "io/hex_file.h"
#include "op/resolved_call.h"
#include "verdict/outputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUTPUT_ALIGNMENT = 16 };

static const char HEADING[] = "/* A table written by `refops golden --suite --format c`. */\n";

/* Tables of different releases may meet in one file: if this text changes, so must the 1. */
static const char ROW_TYPE[] =
    "#ifndef REFOPS_TABLE_1\n"
    "#define REFOPS_TABLE_1\n"
    "typedef struct {\n"
    "    const char *folder, *line;\n"
    "    const refops_call *call;     /* resolved, and without a workspace */\n"
    "    size_t (*count_wrong)(void); /* of the elements that are now in the call's outputs */\n"
    "} refops_table_row_1;\n"
    "#endif\n";

/* The case that is being added. */
struct entry {
    FILE *out;
    const char *table, *prefix;
    const struct case_data *data;
    int64_t offsets[ROLE_COUNT]; /* of its outputs, in the table's one array */
};

static void print_list(FILE *out, const int64_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "{", numbers[i]);
    fputs(count ? "}" : "{0}", out);
}

static void print_member(FILE *out, const struct member *member)
{
    fprintf(out, "        .%s = ", member->name);
    if (member->real_type && isinf(member->real))
        fprintf(out, "%d.0 / 0.0", member->real < 0 ? -1 : 1);
    else if (member->real_type)
        fprintf(out, "%a%s /* %s */", member->real, member->real_type == REFOPS_F32 ? "f" : "",
                real_text(member->real_type, member->real).text);
    else if (member->count > 1)
        print_list(out, member->values, member->count);
    else
        fprintf(out, "%" PRId64, member->values[0]);
    if (member->word)
        fprintf(out, " /* %s */", member->word);
    fputs(",\n", out);
}

static void print_parameters(const struct entry *entry, const refops_call *stage)
{
    const struct {
        const char *part, *type;
        const void *address;
    } parts[] = {{"conv", "conv_params", stage->conv},
                 {"pool", "pool_params", stage->pool},
                 {"elemwise", "elemwise_params", stage->elemwise},
                 {"quant", "elemwise_quant", stage->quant},
                 {"options", "options", stage->options},
                 {"geometry", "geometry", stage->geometry}};
    struct members members;
    struct channel_array arrays[CHANNEL_KEY_COUNT];
    list_members(stage, &members);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].address)
            continue;
        fprintf(entry->out, "    .%s = &(const refops_%s){\n", parts[i].part, parts[i].type);
        for (int k = 0; k < members.count; k++)
            if (strcmp(members.all[k].part, parts[i].part) == 0)
                print_member(entry->out, &members.all[k]);
        const int count = parts[i].address == stage->conv ? list_channel_arrays(stage, arrays) : 0;
        for (int k = 0; k < count; k++)
            fprintf(entry->out, "        .quant.%s = %s_%s,\n", arrays[k].member, entry->prefix,
                    KEYS[arrays[k].key].name);
        fputs("        .reserved = {0}},\n", entry->out);
    }
}

/* The header gives a constant b as a macro, and has no array of it. */
static bool header_has_array(const struct case_data *data, enum role role)
{
    struct case_file files[MOST_CASE_FILES];
    const int count = case_files(data, files);
    for (int i = 0; i < count; i++)
        if (strcmp(files[i].name, role_name(role)) == 0)
            return true;
    return false;
}

static void print_tensor(const struct entry *entry, const char *member, enum role role)
{
    FILE *out = entry->out;
    const struct view *view = problem_view(&entry->data->problem, role);
    if (!view)
        return;
    fprintf(out, "    .%s = &(const refops_tensor){\n        .data = ", member);
    if (problem_writes(&entry->data->problem, role))
        fprintf(out, "%s_outputs + %" PRId64, entry->table, entry->offsets[role]);
    else if (header_has_array(entry->data, role))
        fprintf(out, "(void *)%s_%s", entry->prefix, role_name(role));
    else
        fprintf(out, "(void *)(const uint%d_t[]){0x%" PRIx64 "}", 8 * view->type->bytes,
                element_bits(view, 0));
    const struct view dense = view_dense_like(view, NULL);
    const refops_tensor tensor = view_tensor(&dense);
    fprintf(out, ", .dtype = %d /* %s */, .rank = %d,", (int)tensor.dtype, view->type->name,
            tensor.rank);
    if (tensor.layout)
        fprintf(out, " .layout = \"%s\",", tensor.layout);
    fputs("\n        .shape = ", out);
    print_list(out, tensor.shape, tensor.rank);
    fputs(", .strides = ", out);
    print_list(out, tensor.strides, tensor.rank);
    fputs("},\n", out);
}

static void print_call(const struct entry *entry, const refops_call *call)
{
    FILE *out = entry->out;
    fprintf(out, "static const refops_call %s_call = {\n", entry->prefix);
    for (enum role role = 0; role < ROLE_STAGE_B; role++)
        print_tensor(entry, role_name(role), role);
    int stages = 0;
    for (const refops_call *stage = call; stage; stage = stage->then) {
        if (stage != call) {
            fputs("    .then = &(const refops_call){\n", out);
            print_tensor(entry, "b", role_of_stage(stages++));
        }
        fprintf(out, "    .op = %d /* %s */,\n", (int)stage->op, OPS[stage->op].name);
        print_parameters(entry, stage);
    }
    while (stages--)
        fputc('}', out);
    fputs("};\n", out);
}

static void print_comparison(const struct entry *entry)
{
    fprintf(entry->out, "static size_t %s_count_wrong(void)\n{\n    return", entry->prefix);
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *view = output_view(&entry->data->problem, output);
        if (view)
            fprintf(entry->out, "%s %s_check_%s(%s_outputs + %" PRId64 ", NULL)",
                    output ? " +" : "", entry->prefix, role_name(view->role), entry->table,
                    entry->offsets[view->role]);
    }
    fputs(";\n}\n", entry->out);
}

static int64_t place_outputs(struct entry *entry)
{
    int64_t bytes = 0;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *view = output_view(&entry->data->problem, output);
        if (!view)
            continue;
        entry->offsets[view->role] = bytes;
        bytes += (view_dense_bytes(view) + OUTPUT_ALIGNMENT - 1) & -(int64_t)OUTPUT_ALIGNMENT;
    }
    return bytes;
}

refops_status c_table_add(struct c_table *table, const char *folder, const char *prefix,
                          const struct case_data *data, refops_error *error)
{
    if (!table->calls)
        table->calls = open_memstream(&table->calls_text, &table->calls_length);
    if (!table->rows)
        table->rows = open_memstream(&table->rows_text, &table->rows_length);
    if (!table->calls || !table->rows)
        return no_memory(error, "the table");
    struct resolved_call resolved;
    const refops_status status = resolved_call_make(&resolved, &data->problem, error);
    if (status != REFOPS_OK)
        return status;

    struct entry entry = {table->calls, table->name, prefix, .data = data};
    const struct macro_name macro = c_header_macro(prefix);
    table->output_bytes = max64(table->output_bytes, place_outputs(&entry));
    table->count++;
    fprintf(table->calls,
            "\n#include \"%s/%s.h\"\n#if %s_CASE_HASH != %" PRIu32 "u\n"
            "#error \"%s now holds another case: write this table again\"\n#endif\n",
            folder, prefix, macro.text, c_header_case_hash(data), folder);
    print_call(&entry, &resolved.call);
    print_comparison(&entry);
    fprintf(table->rows, "    {\"%s\", %s_CASE, &%s_call, %s_count_wrong},\n", folder, macro.text,
            prefix, prefix);
    resolved_call_free(&resolved);
    return REFOPS_OK;
}

static bool is_table(const char *path)
{
    char start[sizeof HEADING - 1];
    int descriptor;
    int64_t size;
    if (!word_ends(path, ".h") || file_open(path, &descriptor, &size, NULL) != REFOPS_OK)
        return false;
    const bool found = file_read_at(descriptor, start, sizeof start, 0) &&
                       memcmp(start, HEADING, sizeof start) == 0;
    close(descriptor);
    return found;
}

refops_status c_table_write(struct c_table *table, const char *path, refops_error *error)
{
    if (access(path, F_OK) == 0 && !is_table(path))
        return bad_input(error, "%s is in the way: refops did not write it. Move it", path);
    if (fflush(table->calls) != 0 || fflush(table->rows) != 0)
        return no_memory(error, "the table");
    FILE *file = fopen(path, "w");
    if (!file)
        return file_error(path, error);
    fprintf(file,
            "%s#pragma once\n\n#include <refops/types.h>\n\n%s\n"
            "#define %s_CASE_COUNT %" PRId64 "\n\n"
            "/* Every call writes here. */\n"
            "static _Alignas(%d) unsigned char %s_outputs[%" PRId64 "];\n"
            "%s\nstatic const refops_table_row_1 %s_cases[] = {\n%s};\n",
            HEADING, ROW_TYPE, c_header_macro(table->name).text, table->count, OUTPUT_ALIGNMENT,
            table->name, table->output_bytes, table->calls_text, table->name, table->rows_text);
    return file_close_written(file, path, error);
}

void c_table_free(struct c_table *table)
{
    if (table->calls)
        fclose(table->calls);
    if (table->rows)
        fclose(table->rows);
    free(table->calls_text);
    free(table->rows_text);
}

void c_table_drop_words(int *count, char **words)
{
    int kept = 0;
    for (int i = 0; i < *count; i++)
        if (!is_table(words[i]))
            words[kept++] = words[i];
    *count = kept ? kept : *count; /* tables alone are a mistake, which the command reports */
}
