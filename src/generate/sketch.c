#include "generate/sketch.h"

#include "case/data.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct stage NO_STAGE = {
    .taps = {1, 1, 1}, .stride = {1, 1, 1}, .dilation = {1, 1, 1}};

struct sketch sketch_blank(refops_op op, int rank)
{
    return (struct sketch){.op = op,
                           .rank = rank,
                           .batch = 1,
                           .groups = 1,
                           .group_channels = 1,
                           .group_out_channels = 1,
                           .size = {1, 1, 1},
                           .conv = NO_STAGE,
                           .pool = NO_STAGE,
                           .dtype = REFOPS_F32,
                           .seed = 1};
}

static struct stage stage_of(const refops_axis *axes)
{
    struct stage stage = NO_STAGE;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        stage.taps[slot] = axes[slot].taps;
        stage.stride[slot] = axes[slot].stride;
        stage.dilation[slot] = axes[slot].dilation;
        stage.pad[slot] = axes[slot].pad_begin;
        stage.pad_end[slot] = axes[slot].pad_end;
    }
    return stage;
}

/* A tensor or its gradient, whichever the problem has. */
static const struct view *either(const struct problem *problem, enum role role, enum role gradient)
{
    const struct view *view = problem_view(problem, role);
    return view ? view : problem_view(problem, gradient);
}

static bool varies(const int32_t *values, int64_t count)
{
    for (int64_t i = 1; values && i < count; i++)
        if (values[i] != values[0])
            return true;
    return false;
}

static void take_quantisation(struct sketch *sketch, const refops_quant *quant, int64_t channels)
{
    sketch->src_zero = quant->src_zero;
    sketch->filter_zero = quant->filter_zeros ? quant->filter_zeros[0] : quant->filter_zero;
    for (int64_t c = 0; quant->filter_zeros && c < channels && !sketch->filter_zero; c++)
        sketch->filter_zero = quant->filter_zeros[c];
    sketch->dst_zero = quant->dst_zero;
    sketch->src_scale = quant->src_scale;
    sketch->filter_scale = quant->filter_scales ? quant->filter_scales[0] : quant->filter_scale;
    sketch->dst_scale = quant->dst_scale == 0 && quant->multipliers ? 1 : quant->dst_scale;
    sketch->requant = quant->requant;
    sketch->per_channel = quant->filter_scales || quant->filter_zeros ||
                          varies(quant->multipliers, channels) || varies(quant->shifts, channels);
}

static void take_conv(struct sketch *sketch, const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    const struct view *filter = either(problem, ROLE_FILTER, ROLE_FILTER_GRAD);
    const struct view *bias = problem_view(problem, ROLE_BIAS);
    memcpy(sketch->filter_layout, filter->layout.name, LAYOUT_NAME_SIZE);
    sketch->filter_dtype = filter->type->id;
    sketch->bias_dtype = bias ? bias->type->id : REFOPS_DTYPE_DEFAULT;
    sketch->bias = bias != NULL;
    sketch->residual = problem_view(problem, ROLE_RESIDUAL) != NULL;
    sketch->flip = conv->params.flip != 0;
    sketch->act = conv->params.act;
    sketch->clamp = conv->params.clamp;
    take_quantisation(sketch, &conv->params.quant, conv->groups * conv->oc_per_group);
}

static void take_pool(struct sketch *sketch, const struct problem *problem)
{
    const refops_pool_params *params = &problem->pool.params;
    const struct view *index = problem_view(problem, ROLE_INDEX);
    sketch->mode = params->mode;
    sketch->ceil = params->ceil != 0;
    sketch->index = params->index;
    sketch->index_dtype = index ? index->type->id : REFOPS_DTYPE_DEFAULT;
    sketch->ties = params->ties;
    sketch->clamp = params->clamp;
    if (!problem->op->convolves)
        sketch->src_zero = params->zero;
}

static void take_images(struct sketch *sketch, const struct problem *problem)
{
    const refops_geometry geometry = problem_geometry(problem);
    const struct view *src = either(problem, ROLE_SRC, ROLE_SRC_GRAD);
    const struct view *dst = either(problem, ROLE_DST, ROLE_DST_GRAD);
    sketch->rank = geometry.spatial_rank;
    sketch->batch = geometry.batch;
    sketch->groups = problem->op->convolves ? geometry.groups : 1;
    sketch->group_channels = geometry.src_channels / sketch->groups;
    sketch->group_out_channels = geometry.dst_channels / sketch->groups;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        sketch->size[slot] = src->dims.size[AXIS_D + slot];
    memcpy(sketch->layout, src->layout.name, LAYOUT_NAME_SIZE);
    memcpy(sketch->dst_layout, dst->layout.name, LAYOUT_NAME_SIZE);
    sketch->dtype = src->type->id;
    sketch->dst_dtype = dst->type->id;
    if (problem->op->convolves) {
        sketch->conv = stage_of(geometry.conv);
        take_conv(sketch, problem);
    }
    /* A gradient of integers is summed in i32, and a case names only the operands' type. */
    if (sketch->op == REFOPS_CONV_BACKWARD_DATA && dst->type->is_integer)
        sketch->dtype = dst->type->id;
    if (sketch->op == REFOPS_CONV_BACKWARD_FILTER && src->type->is_integer)
        sketch->filter_dtype = 0;
    if (problem->op->pools) {
        sketch->pool = stage_of(geometry.pool);
        take_pool(sketch, problem);
    }
}

struct sketch sketch_of_problem(const struct problem *problem)
{
    struct sketch sketch = sketch_blank(problem->op->id, 2);
    if (sketch.op == REFOPS_ELEMWISE) {
        sketch.a = problem->elemwise.a.dims;
        sketch.b = problem->elemwise.b.dims;
        sketch.fn = problem->elemwise.params.fn;
        sketch.dtype = problem->elemwise.a.type->id;
        sketch.dst_dtype = problem->elemwise.dst.type->id;
    } else {
        take_images(&sketch, problem);
    }
    const refops_options *options = &problem->options;
    sketch.nan = options->nan;
    sketch.round = options->round;
    sketch.math = options->math;
    sketch.acc = options->acc;
    sketch.operands = options->operands;
    sketch.ftz = options->ftz != 0;
    sketch.transform = options->transform;
    const int64_t per_channel = sketch.per_channel; /* zero points can be so without scales */
    sketch_tidy(&sketch);
    sketch.per_channel = per_channel;
    return sketch;
}

static refops_padding padding_of(const struct case_spec *spec, const char *key)
{
    const struct case_value value = case_get(spec, key);
    if (strcmp(value.text, "same") == 0)
        return REFOPS_PAD_SAME;
    return strcmp(value.text, "same_lower") == 0 ? REFOPS_PAD_SAME_LOWER : REFOPS_PAD_EXPLICIT;
}

static int64_t number_of(const struct case_spec *spec, enum key key, int64_t otherwise)
{
    return spec->settings[key].given ? spec->settings[key].number[0] : otherwise;
}

void sketch_take_recipe(struct sketch *sketch, const struct case_spec *spec)
{
    sketch->data = number_of(spec, KEY_DATA, DATA_EXACT);
    sketch->seed = number_of(spec, KEY_SEED, 1);
    sketch->filter_bits = number_of(spec, KEY_FILTER_BITS, 0);
    sketch->index_dtype = number_of(spec, KEY_INDEX_DTYPE, 0);
    if (sketch_convolves(sketch))
        sketch->conv.padding = padding_of(spec, "pad");
    if (sketch_pools(sketch))
        sketch->pool.padding = padding_of(spec, sketch_convolves(sketch) ? "pool_pad" : "pad");
    /* A problem has only the per-channel values that were spread round these. */
    if (spec->sources[KEY_FILTER_SCALE].kind == SOURCE_NUMBER)
        sketch->filter_scale = (float)spec->sources[KEY_FILTER_SCALE].number;
    else if (spec->sources[KEY_FILTER_SCALE].kind == SOURCE_NONE)
        sketch->filter_scale = 0;
    if (spec->sources[KEY_FILTER_ZERO].kind == SOURCE_NUMBER)
        sketch->filter_zero = (int64_t)spec->sources[KEY_FILTER_ZERO].number;
    sketch_tidy(sketch);
}

refops_status sketch_parse(struct sketch *sketch, const char *line, refops_error *error)
{
    struct case_spec spec;
    refops_status status = case_parse(&spec, line, NULL, error);
    if (status != REFOPS_OK)
        return status;
    struct case_data data;
    const struct case_setup setup = {0};
    status = case_plan(&data, &spec, &setup, error);
    if (status == REFOPS_OK) {
        *sketch = sketch_of_problem(&data.problem);
        sketch_take_recipe(sketch, &spec);
    }
    case_release(&data);
    return status;
}

__attribute__((format(printf, 2, 3))) static void put(struct sketch_line *line, const char *format,
                                                      ...)
{
    const size_t length = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text + length, sizeof line->text - length, format, arguments);
    va_end(arguments);
}

static bool put_tensor(struct sketch_line *line, const char *key, const struct layout *layout,
                       int64_t outer, int64_t channels, const int64_t *size, int64_t groups)
{
    const struct shape logical = {LOGICAL_RANK, {outer, channels, size[0], size[1], size[2]}};
    struct shape stored;
    if (layout_stored_shape(layout, &logical, groups, key, &stored, NULL) != REFOPS_OK)
        return false;
    put(line, " %s=%s", key, shape_text(&stored).text);
    return true;
}

/* Nothing if the values equal `preset`, which may be NULL. */
static void put_axes(struct sketch_line *line, const char *prefix, const char *key, int first,
                     const int64_t *values, const int64_t *preset)
{
    bool differs = preset == NULL, uniform = true;
    struct shape list = {0};
    for (int slot = first; slot < SLOT_COUNT; slot++) {
        differs = differs || values[slot] != preset[slot];
        uniform = uniform && values[slot] == values[first];
        list.size[list.rank++] = values[slot];
    }
    if (uniform)
        list.rank = 1;
    if (differs)
        put(line, " %s%s=%s", prefix, key, shape_text(&list).text);
}

static void put_stage(struct sketch_line *line, const char *prefix, int first,
                      const struct stage *stage, const int64_t *preset_stride)
{
    put_axes(line, prefix, "stride", first, stage->stride, preset_stride);
    put_axes(line, prefix, "dilation", first, stage->dilation, NO_STAGE.dilation);
    if (stage->padding != REFOPS_PAD_EXPLICIT) {
        put(line, " %spad=%s", prefix, stage->padding == REFOPS_PAD_SAME ? "same" : "same_lower");
        return;
    }
    put_axes(line, prefix, "pad", first, stage->pad, NO_STAGE.pad);
    put_axes(line, prefix, "pad_end", first, stage->pad_end, stage->pad);
}

static void put_word(struct sketch_line *line, const char *key, const char *const *names,
                     int64_t value)
{
    if (value)
        put(line, " %s=%s", key, names[value]);
}

static void put_number(struct sketch_line *line, const char *key, int64_t value, int64_t preset)
{
    if (value != preset)
        put(line, " %s=%" PRId64, key, value);
}

static void put_text(struct sketch_line *line, const char *key, const char *text)
{
    if (*text)
        put(line, " %s=%s", key, text);
}

static void put_dtype(struct sketch_line *line, const char *key, int64_t dtype)
{
    if (dtype)
        put(line, " %s=%s", key, dtype_of((refops_dtype)dtype)->name);
}

/* The fewest digits that read back as the same f32. */
static void put_real(struct sketch_line *line, const char *key, double value, bool present)
{
    struct case_spec spec = {.op = REFOPS_CONV};
    const enum key id = key_named(key);
    if (!present)
        return;
    if (id == KEY_FILTER_SCALE)
        spec.sources[id] = (struct source){.kind = SOURCE_NUMBER, .number = value};
    else
        spec.settings[id] = (struct setting){.given = true, .real = value};
    put(line, " %s=%s", key, case_get(&spec, key).text);
}

static bool put_images(const struct sketch *sketch, struct sketch_line *line)
{
    const int first = first_slot(sketch);
    const struct layout layout = sketch_layout(sketch), filter = sketch_filter_layout(sketch);
    if (!put_tensor(line, "src", &layout, sketch->batch, sketch->groups * sketch->group_channels,
                    sketch->size, 1))
        return false;
    if (sketch_convolves(sketch) &&
        !put_tensor(line, "filter", &filter, sketch->groups * sketch->group_out_channels,
                    sketch->group_channels, sketch->conv.taps, sketch->groups))
        return false;
    put_text(line, "bias", sketch->bias ? "auto" : "");
    put_text(line, "residual", sketch->residual ? "auto" : "");
    put_text(line, "layout", sketch->layout);
    put_text(line, "dst_layout", sketch->dst_layout);
    put_text(line, "filter_layout", sketch->filter_layout);
    if (sketch_convolves(sketch)) {
        put_stage(line, "", first, &sketch->conv, NO_STAGE.stride);
        put_number(line, "groups", sketch->groups, 1);
        put_number(line, "flip", sketch->flip, 0);
        put(line, sketch->act ? " act=%s" : "", act_name((int)sketch->act));
    }
    if (sketch_pools(sketch)) {
        const char *prefix = sketch_convolves(sketch) ? "pool_" : "";
        put(line, " %smode=%s", prefix, MODE_NAMES[sketch->mode]);
        put_axes(line, prefix, "window", first, sketch->pool.taps, NULL);
        put_stage(line, prefix, first, &sketch->pool, sketch->pool.taps);
        if (sketch->ceil)
            put(line, " %sceil=1", prefix);
    }
    return true;
}

bool sketch_print(const struct sketch *sketch, struct sketch_line *line)
{
    line->text[0] = '\0';
    put(line, "%s", OPS[sketch->op].name);
    if (sketch->op == REFOPS_ELEMWISE) {
        put(line, " a=%s", shape_text(&sketch->a).text);
        if (fn_is_binary((refops_fn)sketch->fn))
            put(line, " b=%s", shape_text(&sketch->b).text);
        put(line, " fn=%s", fn_name((int)sketch->fn));
    } else if (!put_images(sketch, line)) {
        return false;
    }
    put_real(line, "clamp_min", sketch->clamp.min, sketch->clamp.has_min);
    put_real(line, "clamp_max", sketch->clamp.max, sketch->clamp.has_max);
    put_word(line, "index", INDEX_NAMES, sketch->index);
    put_dtype(line, "index_dtype", sketch->index_dtype);
    put_word(line, "ties", TIES_NAMES, sketch->ties);
    put_word(line, "nan", NAN_NAMES, sketch->nan);
    put_dtype(line, "dtype", sketch->dtype == REFOPS_F32 ? 0 : sketch->dtype);
    put_dtype(line, "filter_dtype", sketch->filter_dtype);
    put_dtype(line, "bias_dtype", sketch->bias_dtype);
    put_dtype(line, "dst_dtype", sketch->dst_dtype);
    put_real(line, "src_scale", sketch->src_scale, sketch->src_scale != 0);
    put_real(line, "filter_scale", sketch->filter_scale, sketch->filter_scale != 0);
    put_real(line, "dst_scale", sketch->dst_scale, sketch->dst_scale != 0);
    put_number(line, "src_zero", sketch->src_zero, 0);
    put_number(line, "filter_zero", sketch->filter_zero, 0);
    put_number(line, "dst_zero", sketch->dst_zero, 0);
    put_number(line, "per_channel", sketch->per_channel, 0);
    put_word(line, "requant", REQUANT_NAMES, sketch->requant);
    put_word(line, "round", ROUND_NAMES, sketch->round);
    put_word(line, "math", MATH_NAMES, sketch->math);
    put_word(line, "data", DATA_NAMES, sketch->data);
    put_number(line, "seed", sketch->seed, 1);
    put_number(line, "filter_bits", sketch->filter_bits, 0);
    put_word(line, "acc", ACC_NAMES, sketch->acc);
    put_word(line, "operands", OPERANDS_NAMES, sketch->operands);
    put_number(line, "ftz", sketch->ftz, 0);
    put_word(line, "transform", TRANSFORM_NAMES, sketch->transform);
    return strlen(line->text) + 1 < sizeof line->text;
}

bool sketch_realise(struct sketch *sketch, struct sketch_line *line)
{
    sketch_tidy(sketch);
    return sketch_print(sketch, line) && sketch_parse(sketch, line->text, NULL) == REFOPS_OK;
}
