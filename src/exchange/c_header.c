#include "exchange/c_header.h"

#include "case/stages.h"
#include "case/words.h"
#include "io/file.h"
#include "io/hex_file.h"
#include "support/hash.h"
#include "verdict/compare.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Headers of different releases may meet in one file: if this text changes, so must the 1. */
static const char COMPARATOR[] =
    "#ifndef REFOPS_COMPARATOR_1\n"
    "#define REFOPS_COMPARATOR_1\n"
    "\n"
    "/* `infinity` is the bits of +inf, or 0 for an integer type. */\n"
    "typedef struct { unsigned bytes, is_signed; uint32_t infinity; } refops_type_1;\n"
    "\n"
    "/* Element i as an integer that orders as the numbers do. NaN lies beyond +-infinity. */\n"
    "static inline int64_t refops_rank_1(const refops_type_1 *type, const void *array, size_t i)\n"
    "{\n"
    "    union { unsigned char bytes[8]; uint16_t u16; uint32_t u32; int64_t i64; } element;\n"
    "    uint32_t bits, sign;\n"
    "    unsigned k;\n"
    "    element.i64 = 0;\n"
    "    for (k = 0; k < type->bytes; k++)\n"
    "        element.bytes[k] = ((const unsigned char *)array)[i * type->bytes + k];\n"
    "    if (type->bytes == 8)\n"
    "        return element.i64;\n"
    "    bits = type->bytes == 4 ? element.u32 : type->bytes == 2 ? element.u16 : "
    "element.bytes[0];\n"
    "    sign = type->is_signed ? bits & (uint32_t)1 << (8 * type->bytes - 1) : 0;\n"
    "    if (type->infinity && sign)\n"
    "        return -(int64_t)(bits - sign);\n"
    "    return (int64_t)(bits - sign) - (int64_t)sign;\n"
    "}\n"
    "\n"
    "static inline int refops_is_nan_1(const refops_type_1 *type, int64_t rank)\n"
    "{\n"
    "    return type->infinity && (rank > (int64_t)type->infinity || rank < "
    "-(int64_t)type->infinity);\n"
    "}\n"
    "\n"
    "/* lo <= hi: those numbers.  Both NaN: only NaN.  lo NaN: hi or NaN.  lo > hi: hi to lo, or "
    "NaN. */\n"
    "static inline int refops_accepts_1(const refops_type_1 *type, int64_t got, int64_t lo, "
    "int64_t hi)\n"
    "{\n"
    "    if (refops_is_nan_1(type, got))\n"
    "        return refops_is_nan_1(type, lo) || lo > hi;\n"
    "    if (refops_is_nan_1(type, lo))\n"
    "        return got == hi;\n"
    "    return lo <= hi ? lo <= got && got <= hi : hi <= got && got <= lo;\n"
    "}\n"
    "\n"
    "/* `choices` is NULL, or pairs (element, legal index) in order, closed by -1. An element that "
    "is\n"
    " * listed there must be one of its choices. */\n"
    "static inline size_t refops_count_wrong_1(const refops_type_1 *type, const void *got,\n"
    "                                          const void *lo, const void *hi, size_t count,\n"
    "                                          const int64_t *choices, size_t *first_wrong)\n"
    "{\n"
    "    size_t wrong = 0, i;\n"
    "    for (i = 0; i < count; i++) {\n"
    "        const int64_t rank = refops_rank_1(type, got, i);\n"
    "        int right = refops_accepts_1(type, rank, refops_rank_1(type, lo, i),\n"
    "                                     refops_rank_1(type, hi, i));\n"
    "        if (choices && choices[0] == (int64_t)i)\n"
    "            for (right = 0; choices[0] == (int64_t)i; choices += 2)\n"
    "                right |= choices[1] == rank;\n"
    "        if (!right && wrong++ == 0 && first_wrong)\n"
    "            *first_wrong = i;\n"
    "    }\n"
    "    return wrong;\n"
    "}\n"
    "#endif\n";

/* The fnuz types keep NaN in the place of -0. It gets the rank just beyond the largest number. */
static const char FNUZ_COMPARATOR[] =
    "#ifndef REFOPS_FNUZ_COMPARATOR_1\n"
    "#define REFOPS_FNUZ_COMPARATOR_1\n"
    "static inline int64_t refops_fnuz_rank_1(const refops_type_1 *type, const void *array, size_t "
    "i)\n"
    "{\n"
    "    return ((const unsigned char *)array)[i] == 0x80 ? 0x80 : refops_rank_1(type, array, i);\n"
    "}\n"
    "\n"
    "static inline size_t refops_count_wrong_fnuz_1(const refops_type_1 *type, const void *got,\n"
    "                                               const void *lo, const void *hi, size_t count,\n"
    "                                               size_t *first_wrong)\n"
    "{\n"
    "    size_t wrong = 0, i;\n"
    "    for (i = 0; i < count; i++)\n"
    "        if (!refops_accepts_1(type, refops_fnuz_rank_1(type, got, i),\n"
    "                              refops_fnuz_rank_1(type, lo, i), refops_fnuz_rank_1(type, hi, "
    "i)) &&\n"
    "            wrong++ == 0 && first_wrong)\n"
    "            *first_wrong = i;\n"
    "    return wrong;\n"
    "}\n"
    "#endif\n";

struct header {
    FILE *file;
    const char *name;
    const struct problem *problem;
};

struct macro_name c_header_macro(const char *name)
{
    struct macro_name macro = {""};
    for (size_t i = 0; name[i] && i < sizeof macro.text - 1; i++)
        macro.text[i] = (char)toupper((unsigned char)name[i]);
    return macro;
}

uint32_t c_header_case_hash(const struct case_data *data)
{
    struct case_spec resolved;
    case_resolved(data, false, &resolved);
    char *line = case_text(&resolved, CASE_FULL);
    const uint32_t hash = line ? hash_bytes(line, strlen(line)) : 0;
    free(line);
    return hash;
}

/* Starts "#define NAME_SUFFIX ". */
__attribute__((format(printf, 2, 3))) static FILE *define(const struct header *header,
                                                          const char *suffix, ...)
{
    char name[256];
    const int length = snprintf(name, sizeof name, "%s_", header->name);
    va_list arguments;
    va_start(arguments, suffix);
    vsnprintf(name + length, sizeof name - (size_t)length, suffix, arguments);
    va_end(arguments);
    fprintf(header->file, "#define %s ", c_header_macro(name).text);
    return header->file;
}

/* A '?' is escaped for the sake of trigraphs. */
static void print_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c > '~')
            fprintf(file, "\\%03o", *c);
        else
            fprintf(file, strchr("\"\\?", *c) ? "\\%c" : "%c", *c);
    fputs("\"\n", file);
}

static void print_integer(FILE *file, int64_t value)
{
    fprintf(file, value < 0 ? "(%" PRId64 ")\n" : "%" PRId64 "\n", value);
}

static void print_real(FILE *file, refops_dtype id, double value)
{
    const struct number_text number = real_text(id, value);
    if (isinf(value))
        fprintf(file, "(%d.0 / 0.0)\n", value < 0 ? -1 : 1);
    else
        fprintf(file, "(%s%s%s)\n", number.text, strpbrk(number.text, ".e") ? "" : ".0",
                id == REFOPS_F32 ? "f" : "");
}

/* As a string, and as a macro for #if. */
static void print_word(const struct header *header, const char *key, const char *word)
{
    print_string(define(header, "%s", key), word);
    print_integer(define(header, "%s_IS_%s", key, word), 1);
}

static void print_axes(const struct header *header, const char *stage, int spatial_rank,
                       const refops_axis axes[3])
{
    static const char *const FIELDS[] = {"input",    "output",    "taps",   "stride",
                                         "dilation", "pad_begin", "pad_end"};
    for (int i = 3 - spatial_rank; i < 3; i++) {
        const refops_axis axis = axes[i];
        const int64_t values[] = {axis.input,    axis.output,    axis.taps,   axis.stride,
                                  axis.dilation, axis.pad_begin, axis.pad_end};
        for (size_t field = 0; field < sizeof values / sizeof *values; field++)
            print_integer(define(header, "%s_%s_%c", stage, FIELDS[field], "dhw"[i]),
                          values[field]);
    }
}

static void print_geometry(const struct header *header)
{
    const refops_geometry geometry = problem_geometry(header->problem);
    print_integer(define(header, "spatial_rank"), geometry.spatial_rank);
    print_integer(define(header, "batch"), geometry.batch);
    print_integer(define(header, "src_channels"), geometry.src_channels);
    print_integer(define(header, "dst_channels"), geometry.dst_channels);
    if (header->problem->op->convolves)
        print_axes(header, "conv", geometry.spatial_rank, geometry.conv);
    for (int i = 0; i < geometry.spatial_rank && header->problem->conv.transposed; i++)
        print_integer(define(header, "conv_out_pad_%c", "dhw"[3 - geometry.spatial_rank + i]),
                      header->problem->conv.params.out_pad[i]);
    if (header->problem->op->pools)
        print_axes(header, "pool", geometry.spatial_rank, geometry.pool);
}

/* Tensors, their dtypes and layouts, and the per-axis keys are described elsewhere. */
static void print_key(const struct header *header, const struct case_spec *spec, enum key key)
{
    const char *name = KEYS[key].name;
    if ((int)key < SOURCE_KEY_COUNT) {
        const struct source *source = &spec->sources[key];
        const bool is_real =
            key == KEY_FILTER_SCALE || key == KEY_B || source->number != floor(source->number);
        if (source->kind == SOURCE_NUMBER && is_real)
            print_real(define(header, "%s", name), REFOPS_F32, (float)source->number);
        else if (source->kind == SOURCE_NUMBER)
            print_integer(define(header, "%s", name), (int64_t)source->number);
        return;
    }
    const struct setting *setting = &spec->settings[key];
    if (!setting->given)
        return;
    switch (KEYS[key].kind) {
    case VALUE_WORD: print_word(header, name, case_get(spec, name).text); break;
    case VALUE_FLAG:
    case VALUE_AXIS_SET:
    case VALUE_INTEGER: print_integer(define(header, "%s", name), setting->number[0]); break;
    case VALUE_SCALE:
        print_real(define(header, "%s", name), REFOPS_F32, (float)setting->real);
        break;
    case VALUE_REAL: print_real(define(header, "%s", name), REFOPS_F64, setting->real); break;
    case VALUE_TENSOR:
    case VALUE_CHANNELS:
    case VALUE_LAYOUT:
    case VALUE_AXES:
    case VALUE_DTYPE: break;
    }
}

/* NAME_stage1_op, and so on for each of its keys. Its b is the array NAME_b1, or a number. */
static void print_stage(const struct header *outer, const struct case_spec *spec, int index)
{
    char name[128];
    snprintf(name, sizeof name, "%s_stage%d", outer->name, index + 1);
    const struct header header = {outer->file, name, outer->problem};
    const struct stage *stage = &outer->problem->chain.stages[index];
    struct case_spec keys;
    case_get_stage(spec, index, &keys);
    fputc('\n', header.file);
    print_word(&header, "op", OPS[stage->op].name);
    if (OPS[stage->op].pools)
        print_axes(&header, "pool", stage->pool.spatial_rank, pool_geometry(&stage->pool).pool);
    for (enum key key = 0; key < KEY_COUNT; key++)
        print_key(&header, &keys, key);
}

static void describe_tensor(const struct header *header, const char *name, const struct view *view)
{
    fputc('\n', header->file);
    print_string(define(header, "%s_dtype", name), view->type->name);
    if (view->layout.rank)
        print_string(define(header, "%s_layout", name), view->layout.name);
    print_integer(define(header, "%s_count", name), view_stored_count(view));
    print_integer(define(header, "%s_rank", name), view->stored.rank);
    fputc('{', define(header, "%s_shape", name));
    for (int axis = 0; axis < view->stored.rank; axis++)
        fprintf(header->file, "%s%" PRId64, axis ? ", " : "", view->stored.size[axis]);
    fputs(view->stored.rank ? "}\n" : "1}\n", header->file);
}

static void print_elements(FILE *file, const struct view *view)
{
    const struct dtype *type = view->type;
    const int64_t count = view_stored_count(view), per_line = type->bytes <= 2 ? 12 : 8;
    for (int64_t i = 0; i < count && !ferror(file); i++) {
        const uint64_t bits = element_bits(view, i);
        const uint64_t sign = type->lowest < 0 ? (uint64_t)1 << (8 * type->bytes - 1) : 0;
        fputs(i % per_line ? " " : "\n    ", file);
        if (type->is_integer)
            fprintf(file, "%" PRId64 ",", (int64_t)((bits ^ sign) - sign));
        else
            fprintf(file, "0x%0*" PRIx64 ",", 2 * type->bytes, bits);
    }
}

/* Freestanding C has no constant for NaN, so floats are given as bits: f32 through a union. */
static void print_array(const struct header *header, const char *tensor, const char *suffix,
                        const struct view *view)
{
    char name[128];
    snprintf(name, sizeof name, "%s_%s%s", header->name, tensor, suffix);
    const int64_t count = view_stored_count(view);
    if (view->type->storage == STORED_FLOAT) {
        fprintf(header->file,
                "#define %s (%s_union.values)\n"
                "static const union { uint32_t bits[%" PRId64 "]; float values[%" PRId64
                "]; } %s_union = {{",
                name, name, count, count, name);
    } else {
        fprintf(header->file, "static const %sint%d_t %s[%" PRId64 "] = {",
                view->type->storage == STORED_SIGNED ? "" : "u", 8 * view->type->bytes, name,
                count);
    }
    print_elements(header->file, view);
    fputs(view->type->storage == STORED_FLOAT ? "\n}};\n" : "\n};\n", header->file);
}

/* Not every index between two legal ones is legal, so the legal ones are listed. */
static void print_choices(const struct header *header, const struct expected_output *index)
{
    fprintf(header->file, "static const int64_t %s_index_choices[] = {\n", header->name);
    for (int64_t i = 0; i < view_stored_count(&index->value); i++) {
        if (block_padding_holds(&index->value, i))
            continue;
        int64_t at[REFOPS_MAX_RANK] = {0};
        locate_offset(&index->value, i, at);
        struct wrong_element element = compare_fetch(index, &index->value, at);
        if (range_is_single(element.accepted))
            continue;
        fputs("   ", header->file);
        for (int64_t choice = (int64_t)element.accepted.lo; choice <= (int64_t)element.accepted.hi;
             choice++) {
            element.got = (double)choice;
            if (compare_accepts(header->problem, OUTPUT_INDEX, false, &element))
                fprintf(header->file, " %" PRId64 ", %" PRId64 ",", i, choice);
        }
        fputc('\n', header->file);
    }
    fputs("    -1\n};\n", header->file);
}

static int64_t count_unjudged(const struct expected_output *output)
{
    const struct dtype *type = output->value.type;
    const char *lo = output->lo.data, *hi = output->hi.data;
    int64_t unjudged = 0;
    for (int64_t offset = 0; offset < view_dense_bytes(&output->value); offset += type->bytes)
        unjudged += range_is_unjudged(stored_range_decode(type, dtype_load(type, lo + offset),
                                                          dtype_load(type, hi + offset)));
    return unjudged;
}

/* Of +inf; or, where a float has none, of the largest number. The comparator finds NaN beyond. */
static uint32_t top_bits(const struct dtype *type)
{
    return type->is_integer || type->infinity_bits ? type->infinity_bits : type->nan_bits - 1;
}

static void print_output(const struct header *header, const struct expected_output *output)
{
    const struct dtype *type = output->value.type;
    const char *name = header->name, *tensor = role_name(output->value.role);
    const bool is_index = output->value.role == ROLE_INDEX;
    describe_tensor(header, tensor, &output->value);
    print_integer(define(header, "%s_unjudged", tensor), count_unjudged(output));
    print_array(header, tensor, "", &output->value);
    print_array(header, tensor, "_lo", &output->lo);
    print_array(header, tensor, "_hi", &output->hi);
    if (is_index)
        print_choices(header, output);

    fprintf(header->file,
            "\n/* Counts the wrong elements of a result, which is an array of %s. If there is one\n"
            " * and first_wrong is not NULL, that gets its position. */\n"
            "static inline size_t %s_check_%s(const void *got, size_t *first_wrong)\n{\n"
            "    static const refops_type_1 type = {%d, %d, 0x%" PRIx32 "};\n",
            type->name, name, tensor, type->bytes, type->lowest < 0, top_bits(type));
    if (dtype_is_fnuz(type)) {
        fprintf(header->file,
                "    return refops_count_wrong_fnuz_1(&type, got, %s_%s_lo, %s_%s_hi, %" PRId64
                ", first_wrong);\n}\n",
                name, tensor, name, tensor, view_count(&output->value));
        return;
    }
    fprintf(header->file,
            "    return refops_count_wrong_1(&type, got, %s_%s_lo, %s_%s_hi, %" PRId64
            ",\n                                %s%s, first_wrong);\n}\n",
            name, tensor, name, tensor, view_stored_count(&output->value), is_index ? name : "NULL",
            is_index ? "_index_choices" : "");
}

static void print_header(FILE *file, const struct exported_case *exported, const char *case_line)
{
    const struct header header = {file, exported->name, &exported->data->problem};
    fputs("/* Written by `refops golden --format c`. Arrays are in stored order. */\n"
          "#pragma once\n\n#include <stddef.h>\n#include <stdint.h>\n\n",
          file);
    fputs(COMPARATOR, file);
    if (dtype_is_fnuz(problem_output(header.problem)->type))
        fputs(FNUZ_COMPARATOR, file);
    fputc('\n', file);
    print_string(define(&header, "case"), case_line);
    fprintf(define(&header, "case_hash"), "%" PRIu32 "u\n", c_header_case_hash(exported->data));
    print_word(&header, "op", header.problem->op->name);
    if (header.problem->op->convolves || header.problem->op->pools)
        print_geometry(&header);
    struct case_spec resolved;
    case_resolved(exported->data, true, &resolved);
    for (enum key key = 0; key < KEY_COUNT; key++)
        print_key(&header, &resolved, key);
    if (resolved.stage_count)
        print_integer(define(&header, "stages"), resolved.stage_count);
    for (int i = 0; i < resolved.stage_count; i++)
        print_stage(&header, &resolved, i);

    for (const struct case_file *input = exported->inputs;
         input < exported->inputs + exported->input_count; input++) {
        describe_tensor(&header, input->name, &input->view);
        const struct view words = view_addressable(&input->view);
        print_array(&header, input->name, "", &words);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (view_present(&exported->expected->outputs[i].value))
            print_output(&header, &exported->expected->outputs[i]);
}

refops_status c_header_write(const char *path, const void *contents, refops_error *error)
{
    const struct exported_case *exported = contents;
    char *case_line = case_text(&exported->data->spec, CASE_SHORT);
    if (!case_line)
        return no_memory(error, "the case's text");
    FILE *file = fopen(path, "w");
    if (file)
        print_header(file, exported, case_line);
    const refops_status status =
        file ? file_close_written(file, path, error) : file_error(path, error);
    free(case_line);
    return status;
}
