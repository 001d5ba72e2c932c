/* A key's value, from text and back. */
#include "case/format.h"
#include "case/values.h"
#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"
#include "io/archive.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *other, *ours;
} TYPE_SPELLINGS[] = {
    {"float32", "f32"},
    {"fp32", "f32"},
    {"float", "f32"},
    {"float16", "f16"},
    {"fp16", "f16"},
    {"half", "f16"},
    {"int8", "i8"},
    {"s8", "i8"},
    {"bfloat16", "bf16"},
    {"uint8", "u8"},
    {"int32", "i32"},
    {"s32", "i32"},
    {"int64", "i64"},
    {"uint16", "u16"},
    {"uint32", "u32"},
    {"uint64", "u64"},
    {"int16", "i16"},
    {"s16", "i16"},
    {"s64", "i64"},
    {"int4", "i4"},
    {"s4", "i4"},
    {"uint4", "u4"},
    {"float8_e4m3fn", "f8e4m3"},
    {"float8_e5m2", "f8e5m2"},
    {"float8_e4m3fnuz", "f8e4m3fnuz"},
    {"float8_e5m2fnuz", "f8e5m2fnuz"},
    {"f8_e4m3", "f8e4m3"},
    {"f8_e5m2", "f8e5m2"},
    {"f8e4m3fn", "f8e4m3"},
    {"e4m3", "f8e4m3"},
    {"e5m2", "f8e5m2"},
};

const char *our_type_name(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(TYPE_SPELLINGS); i++)
        if (word_equals(text, TYPE_SPELLINGS[i].other))
            return TYPE_SPELLINGS[i].ours;
    return text;
}

/* Other tools' words, where the nearest of ours in spelling would mean something else. */
static const struct {
    const char *other, *beside, *ours; /* `beside` is a word of the keys that it is meant for */
} FOREIGN_VALUES[] = {
    {"same_upper", "same", "same"},
    {"relu6", "relu", "clamp_min=0 clamp_max=6, in elemwise with fn=clamp"},
    {"swish", "silu", "silu"},
    {"hardswish", "hswish", "hswish"},
    {"prelu", "leaky_relu", "leaky_relu with alpha, or the stage `then prelu`"},
    {"sum", "add", "add, or the operator reduce"},
    {"average", "avg", "avg, which counts padding, or avg_exclude_pad"},
};

static const char *likely_word(const char *text, const char *const *words)
{
    for (size_t i = 0; i < COUNT_OF(FOREIGN_VALUES); i++)
        if (word_equals(text, FOREIGN_VALUES[i].other) &&
            word_find(FOREIGN_VALUES[i].beside, words) >= 0)
            return FOREIGN_VALUES[i].ours;
    return word_nearest(text, words);
}

static int64_t most_of(enum key key)
{
    return key == KEY_FORMAT ? format_newest() : KEYS[key].most;
}

struct key_text key_values(enum key key)
{
    const struct key_row *row = &KEYS[key];
    struct key_text values = {""};
    switch (row->kind) {
    case VALUE_DTYPE:
    case VALUE_WORD:
        if (key == KEY_INDEX_DTYPE)
            return (struct key_text){"i64, i32, u8, u16, u32 or u64"};
        words_join(values.text, sizeof values.text, names_list(key_names(key)).words);
        return values;
    case VALUE_INTEGER:
        snprintf(values.text, sizeof values.text, "an integer from %" PRId64 " to %" PRId64,
                 row->least, most_of(key));
        return values;
    case VALUE_AXES:
        snprintf(values.text, sizeof values.text,
                 "an integer from %" PRId64 ", or one per spatial axis (2x1)%s", row->least,
                 row->words.list ? "; same or same_lower" : "");
        return values;
    case VALUE_TENSOR: return (struct key_text){"a shape (1x3x8x8), FILE.npy or FILE.bin:SHAPE"};
    case VALUE_CHANNELS:
        if (key == KEY_FILTER_SCALE)
            return (struct key_text){"a positive f32 number, or a file of one per channel"};
        return (struct key_text){"an i32 number, or a file of one per channel"};
    case VALUE_LAYOUT:
        if (key == KEY_FILTER_LAYOUT)
            return (struct key_text){"oihw, ohwi, hwio, goihw, oihw4i4o, ..."};
        return (struct key_text){"nchw, nhwc, ncdhw, nchw4c, ..."};
    case VALUE_AXIS_SET: return (struct key_text){"different axes, counted from 0 (0,2,3)"};
    case VALUE_FLAG: return (struct key_text){"0 or 1"};
    case VALUE_SCALE: return (struct key_text){"a positive f32 number"};
    case VALUE_REAL: return (struct key_text){"a number"};
    }
    return values;
}

static refops_status bad_value(enum key key, const char *text, refops_error *error)
{
    const struct key_row *row = &KEYS[key];
    const char *nearest = likely_word(text, names_list(row->words).words);
    char hint[96] = "";
    if (nearest)
        snprintf(hint, sizeof hint, ". Did you mean %s?", nearest);
    else if (key_is_real(key) && strchr(text, ','))
        snprintf(hint, sizeof hint, ", with a decimal point and no comma");
    else if (*text == '{')
        snprintf(hint, sizeof hint, ". Sweeps belong in suite files");
    return bad_input(error, "%s: '%.200s' does not fit; it takes %s%s", row->name, text,
                     key_values(key).text, hint);
}

static bool in_range(enum key key, int64_t number)
{
    return number >= KEYS[key].least && number <= most_of(key);
}

static bool read_scale(const char *text, double *scale)
{
    if (!read_real(text, scale))
        return false;
    *scale = (float)*scale;
    return *scale > 0 && isfinite(*scale);
}

static bool read_axes(enum key key, const char *text, struct setting *setting)
{
    const int word = name_find(text, KEYS[key].words);
    if (word >= 0) {
        setting->number[0] = word + 1; /* a refops_padding */
        return true;
    }
    struct shape list;
    if (!read_list(KEYS[key].words.list && word_equals(text, "valid") ? "0" : text, &list) ||
        list.rank < 1 || list.rank > 3)
        return false;
    setting->count = list.rank;
    for (int axis = 0; axis < list.rank; axis++) {
        if (!in_range(key, list.size[axis]))
            return false;
        setting->number[axis] = list.size[axis];
    }
    return true;
}

static bool read_axis_set(const char *text, int64_t *bits)
{
    struct shape list;
    if (!read_list(text, &list))
        return false;
    for (const int64_t *axis = list.size; axis < list.size + list.rank; axis++) {
        if (*axis < 0 || *axis >= REFOPS_MAX_RANK || *bits >> *axis & 1)
            return false;
        *bits |= (int64_t)1 << *axis;
    }
    return list.rank > 0;
}

static bool read_setting(enum key key, const char *text, struct setting *setting)
{
    static const char *const FLAGS[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    int64_t *number = &setting->number[0];
    switch (KEYS[key].kind) {
    case VALUE_DTYPE:
    case VALUE_WORD:
        *number = name_find(text, key_names(key));
        if (*number < 0)
            *number = name_find(our_type_name(text), key_names(key));
        return *number >= 0;
    case VALUE_FLAG: *number = word_find(text, FLAGS) % 2; return *number >= 0;
    case VALUE_INTEGER: return read_integer(text, number) && in_range(key, *number);
    case VALUE_AXES: return read_axes(key, text, setting);
    case VALUE_AXIS_SET: return read_axis_set(text, number);
    case VALUE_SCALE: return read_scale(text, &setting->real);
    default: return read_real(text, &setting->real);
    }
}

static bool read_shape(const char *text, struct shape *shape)
{
    if (word_equals(text, "scalar"))
        text = "()";
    if (!read_list(text, shape))
        return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->size[axis] < 0)
            return false;
    return true;
}

static refops_status take_path(enum key key, const char *text, size_t length, const char *folder,
                               struct source *source, refops_error *error)
{
    if (!folder || text[0] == '/')
        folder = "";
    const char *slash = *folder && !word_ends(folder, "/") ? "/" : "";
    if (strlen(folder) + 1 + length >= sizeof source->path)
        return bad_input(error, "%s: the path is longer than %d bytes", KEYS[key].name,
                         CASE_PATH_SIZE - 2);
    snprintf(source->path, sizeof source->path, "%s%s%.*s", folder, slash, (int)length, text);
    if (strpbrk(source->path, "\r\n"))
        return bad_input(error, "%s: a path cannot hold a line break", KEYS[key].name);
    return REFOPS_OK;
}

static refops_status read_source(enum key key, const char *text, const char *folder,
                                 struct source *source, refops_error *error)
{
    const char *name = KEYS[key].name;
    const char *colon = strrchr(text, ':');
    if (word_ends(text, ".npy") || archive_name_of(text).format != ARCHIVE_NONE) {
        source->kind = SOURCE_NPY;
        return take_path(key, text, strlen(text), folder, source, error);
    }
    if (colon && colon > text && read_shape(colon + 1, &source->shape)) {
        source->kind = SOURCE_RAW;
        return take_path(key, text, (size_t)(colon - text), folder, source, error);
    }
    if (word_ends(text, ".bin") || word_ends(text, ".raw"))
        return bad_input(error, "%s: a raw file needs its shape, as in %.200s:%s", name, text,
                         KEYS[key].kind == VALUE_TENSOR && key != KEY_BIAS ? "1x3x8x8" : "16");

    if (word_ends(text, ".pt"))
        return bad_input(error, "%s: %.200s is a pickle; save it with numpy.save or safetensors",
                         name, text);

    bool fits;
    if (key == KEY_FILTER_SCALE) {
        source->kind = SOURCE_NUMBER;
        fits = read_scale(text, &source->number);
    } else if (KEYS[key].kind == VALUE_CHANNELS) {
        int64_t number = 0;
        fits = read_integer(text, &number) && in_range(key, number);
        source->kind = SOURCE_NUMBER;
        source->number = (double)number;
    } else if (word_equals(text, "auto")) {
        source->kind = SOURCE_AUTO;
        fits =
            key == KEY_BIAS || key == KEY_RESIDUAL || key == KEY_DST_GRAD || key == KEY_SAVED_INDEX;
    } else {
        source->kind = SOURCE_SHAPE;
        fits = read_shape(text, &source->shape);
    }
    return fits ? REFOPS_OK : bad_value(key, text, error);
}

refops_status value_parse(struct case_spec *spec, enum key key, const char *text,
                          const char *folder, refops_error *error)
{
    if (!*text)
        return bad_input(error, "%s: the value is missing; it takes %s", KEYS[key].name,
                         key_values(key).text);
    if ((int)key < SOURCE_KEY_COUNT) {
        struct source source = {0};
        const refops_status status = read_source(key, text, folder, &source, error);
        if (status == REFOPS_OK)
            spec->sources[key] = source;
        return status;
    }
    if (KEYS[key].kind == VALUE_LAYOUT) {
        struct layout layout;
        const refops_status status = key_parse_layout(key, text, &layout, error);
        if (status == REFOPS_OK)
            value_set_layout(spec, key, &layout);
        return status;
    }
    struct setting setting = {.given = true};
    if (!read_setting(key, text, &setting))
        return bad_value(key, text, error);
    spec->settings[key] = setting;
    return REFOPS_OK;
}

static struct case_value value_of(const char *text)
{
    struct case_value value;
    snprintf(value.text, sizeof value.text, "%s", text);
    return value;
}

static struct case_value source_text(enum key key, const struct source *source)
{
    struct case_value value;
    switch (source->kind) {
    case SOURCE_SHAPE: return value_of(shape_text(&source->shape).text);
    case SOURCE_NPY: return value_of(source->path);
    case SOURCE_NUMBER:
        return value_of(
            real_text(key_is_real(key) || key == KEY_B ? REFOPS_F32 : REFOPS_I32, source->number)
                .text);
    case SOURCE_RAW:
        snprintf(value.text, sizeof value.text, "%s:%s", source->path,
                 shape_text(&source->shape).text);
        return value;
    default: return value_of("auto");
    }
}

static struct case_value axis_set_text(int64_t bits)
{
    struct case_value value = {""};
    for (int axis = 0; axis < REFOPS_MAX_RANK; axis++)
        if (bits >> axis & 1)
            text_append(value.text, sizeof value.text, "%s%d", *value.text ? "," : "", axis);
    return value;
}

struct case_value value_text(const struct case_spec *spec, enum key key)
{
    const struct setting *setting = &spec->settings[key];
    struct shape list = {.rank = 1};
    memcpy(list.size, setting->number, sizeof setting->number);
    switch (KEYS[key].kind) {
    case VALUE_TENSOR:
    case VALUE_CHANNELS: return source_text(key, &spec->sources[key]);
    case VALUE_LAYOUT: return value_of(spec->layouts[key - KEY_LAYOUT]);
    case VALUE_WORD: return value_of(name_of(KEYS[key].words, (int)setting->number[0]));
    case VALUE_DTYPE: return value_of(dtype_of((refops_dtype)setting->number[0])->name);
    case VALUE_AXIS_SET: return axis_set_text(setting->number[0]);
    case VALUE_SCALE: return value_of(real_text(REFOPS_F32, setting->real).text);
    case VALUE_REAL: return value_of(real_text(REFOPS_F64, setting->real).text);
    case VALUE_AXES:
        if (setting->count == 0)
            return value_of(KEYS[key].words.list[setting->number[0] - 1]);
        list.rank = setting->count;
        break;
    default: break;
    }
    return value_of(shape_text(&list).text);
}

refops_status case_set(struct case_spec *spec, const char *key, const char *value,
                       refops_error *error)
{
    enum key found;
    const refops_status status = key_find(key, spec->op, &found, error);
    return status == REFOPS_OK ? value_parse(spec, found, value, NULL, error) : status;
}

bool case_has(const struct case_spec *spec, const char *key)
{
    const enum key found = key_named_for(key, spec->op);
    return found < KEY_COUNT && value_given(spec, found);
}

struct case_value case_get(const struct case_spec *spec, const char *key)
{
    const enum key found = key_named_for(key, spec->op);
    if (found == KEY_COUNT || !key_applies(found, spec->op))
        return value_of("");
    if (value_given(spec, found))
        return value_text(spec, found);
    return value_of(KEYS[found].preset ? KEYS[found].preset : "");
}
