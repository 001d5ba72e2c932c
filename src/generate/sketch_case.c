#include "generate/sketch_case.h"

#include "case/data.h"
#include "case/fields.h"
#include "case/values.h"
#include "core/error.h"
#include "generate/repair.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* A sketch has one value for all channels. */
static void take_channels(struct sketch *sketch, const refops_quant *quant, int64_t channels)
{
    refops_quant *own = &sketch->conv.quant;
    if (quant->filter_zeros)
        own->filter_zero = 0;
    for (int64_t c = 0; quant->filter_zeros && c < channels && !own->filter_zero; c++)
        own->filter_zero = quant->filter_zeros[c];
    if (quant->filter_scales)
        own->filter_scale = quant->filter_scales[0];
    if (quant->dst_scale == 0 && quant->multipliers)
        own->dst_scale = 1;
    sketch->per_channel = quant->filter_scales || quant->filter_zeros ||
                          varies(quant->multipliers, channels) || varies(quant->shifts, channels);
}

static void take_conv(struct sketch *sketch, const struct problem *problem,
                      const refops_geometry *geometry)
{
    const struct view *filter = either(problem, ROLE_FILTER, ROLE_FILTER_GRAD);
    const struct view *bias = problem_view(problem, ROLE_BIAS);
    memcpy(sketch->kernel.axis, geometry->conv, sizeof geometry->conv);
    memcpy(sketch->out_pad + first_slot(sketch), problem->conv.params.out_pad,
           (size_t)sketch->rank * sizeof *sketch->out_pad);
    memcpy(sketch->filter_layout, filter->layout.name, LAYOUT_NAME_SIZE);
    sketch->filter_dtype = filter->type->id;
    sketch->bias_dtype = bias ? bias->type->id : REFOPS_DTYPE_DEFAULT;
    sketch->bias = bias != NULL;
    sketch->residual = problem_view(problem, ROLE_RESIDUAL) != NULL;
    sketch->clamp = problem->conv.params.clamp;
    take_channels(sketch, &problem->conv.params.quant, geometry->dst_channels);

    /* A gradient of integers is summed in i32, and a case names only the operands' type. */
    if (problem->op->output == ROLE_SRC_GRAD &&
        dtype_of((refops_dtype)sketch->dst_dtype)->is_integer)
        sketch->dtype = sketch->dst_dtype;
    if (problem->op->output == ROLE_FILTER_GRAD && sketch_is_integer(sketch))
        sketch->filter_dtype = 0;
}

static void take_images(struct sketch *sketch, const struct problem *problem)
{
    const refops_geometry geometry = problem_geometry(problem);
    const struct view *src = either(problem, ROLE_SRC, ROLE_SRC_GRAD);
    const struct view *dst = either(problem, ROLE_DST, ROLE_DST_GRAD);
    sketch->rank = geometry.spatial_rank;
    sketch->batch = geometry.batch;
    sketch->groups = geometry.groups;
    sketch->group_channels = geometry.src_channels / sketch->groups;
    sketch->group_out_channels = geometry.dst_channels / sketch->groups;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        sketch->size[slot] = src->dims.size[AXIS_D + slot];
    memcpy(sketch->layout, src->layout.name, LAYOUT_NAME_SIZE);
    memcpy(sketch->dst_layout, dst->layout.name, LAYOUT_NAME_SIZE);
    sketch->may_pad = problem_is_padded(problem);
    sketch->dtype = src->type->id;
    sketch->dst_dtype = dst->type->id;
    if (problem->op->convolves)
        take_conv(sketch, problem, &geometry);
    if (problem->op->pools) {
        const struct view *index = problem_view(problem, ROLE_INDEX);
        memcpy(sketch->window.axis, geometry.pool, sizeof geometry.pool);
        for (int slot = 0; slot < SLOT_COUNT && problem->op->adapts; slot++)
            sketch->out[slot] = geometry.pool[slot].output;
        sketch->index_dtype = index ? index->type->id : REFOPS_DTYPE_DEFAULT;
        sketch->clamp = problem->pool.params.clamp;
    }
}

struct sketch sketch_of_problem(const struct problem *problem)
{
    struct sketch sketch = sketch_blank(problem->op->id, 2);
    const refops_call params = params_of_problem(problem);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const double value = field_get(&params, key);
        if (value != 0 && value != key_default(key))
            sketch_set(&sketch, key, KEYS[key].kind == VALUE_FLAG ? 1 : value);
    }
    sketch.clamp = problem->elemwise.params.clamp;
    if (sketch_slides(&sketch)) {
        take_images(&sketch, problem);
    } else {
        sketch.a = problem->elemwise.a.dims;
        sketch.b = problem->elemwise.b.dims;
        sketch.dtype = problem->elemwise.a.type->id;
        sketch.dst_dtype = problem_view(problem, ROLE_DST)->type->id;
    }
    const int64_t per_channel = sketch.per_channel; /* zero points can be so without scales */
    sketch_tidy(&sketch);
    sketch.per_channel = per_channel;
    return sketch;
}

struct sketch sketch_of_stage(const struct stage *stage)
{
    if (!stage_params(stage).pool) {
        struct sketch sketch = sketch_blank(stage->op, 2);
        sketch.elemwise = stage->elemwise.params;
        sketch.clamp = stage->elemwise.params.clamp;
        sketch.a = stage->input;
        if (stage_b(stage))
            sketch.b = view_aligned(stage_b(stage), &stage->spread_b).dims;
        return sketch;
    }
    const refops_geometry geometry = pool_geometry(&stage->pool);
    struct sketch sketch = sketch_blank(stage->op, geometry.spatial_rank);
    sketch.pool = stage->pool.params;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        sketch.window.axis[slot] = geometry.pool[slot];
        sketch.size[slot] = geometry.pool[slot].input;
        sketch.out[slot] = geometry.pool[slot].output;
    }
    return sketch;
}

struct window_keys {
    enum key taps, stride, dilation, pad, pad_end;
};

static const struct window_keys PLAIN = {KEY_WINDOW, KEY_STRIDE, KEY_DILATION, KEY_PAD,
                                         KEY_PAD_END};
static const struct window_keys PREFIXED = {KEY_POOL_WINDOW, KEY_POOL_STRIDE, KEY_POOL_DILATION,
                                            KEY_POOL_PAD, KEY_POOL_PAD_END};

static const struct window_keys *pooling_keys(const struct sketch *sketch)
{
    return sketch_convolves(sketch) ? &PREFIXED : &PLAIN;
}

void sketch_take_recipe(struct sketch *sketch, const struct case_spec *spec)
{
    sketch->data = value_number(spec, KEY_DATA);
    sketch->seed = value_given(spec, KEY_SEED) ? value_number(spec, KEY_SEED) : 1;
    sketch->filter_bits = value_number(spec, KEY_FILTER_BITS);
    sketch->index_dtype = value_number(spec, KEY_INDEX_DTYPE);
    sketch->saved_index = value_given(spec, KEY_SAVED_INDEX);
    if (sketch_convolves(sketch))
        sketch->kernel.padding = value_padding(spec, KEY_PAD);
    if (sketch_pools(sketch))
        sketch->window.padding = value_padding(spec, pooling_keys(sketch)->pad);
    /* A problem has only the per-channel values that were spread round these. */
    const enum source_kind scale = spec->sources[KEY_FILTER_SCALE].kind;
    if (scale == SOURCE_NUMBER || scale == SOURCE_NONE)
        sketch_set(sketch, KEY_FILTER_SCALE, value_real(spec, KEY_FILTER_SCALE));
    if (spec->sources[KEY_FILTER_ZERO].kind == SOURCE_NUMBER)
        sketch_set(sketch, KEY_FILTER_ZERO, value_real(spec, KEY_FILTER_ZERO));
    sketch_tidy(sketch);
}

static refops_status sketch_of_spec(struct sketch *sketch, const struct case_spec *spec,
                                    refops_error *error)
{
    struct case_data data;
    const refops_status status = case_plan(&data, spec, NULL, error);
    if (status == REFOPS_OK) {
        *sketch = sketch_of_problem(&data.problem);
        sketch_take_recipe(sketch, spec);
    }
    case_release(&data);
    return status;
}

refops_status sketch_parse(struct sketch *sketch, const char *line, refops_error *error)
{
    struct case_spec spec;
    const refops_status status = case_parse(&spec, line, NULL, error);
    if (status == REFOPS_OK && spec.stage_count)
        return bad_input(error, "then: a chain is not fitted; its stages come from `accepts`");
    return status == REFOPS_OK ? sketch_of_spec(sketch, &spec, error) : status;
}

static void put_axes(struct case_spec *spec, enum key key, int rank, const int64_t *values,
                     const int64_t *preset)
{
    if (memcmp(values, preset, (size_t)rank * sizeof *values) != 0)
        value_set_axes(spec, key, rank, values);
}

static void put_window(struct case_spec *spec, const struct window_keys *keys, int rank,
                       const struct sketch_window *window, bool pools)
{
    static const int64_t ZEROS[SLOT_COUNT] = {0}, ONES[SLOT_COUNT] = {1, 1, 1};
    const refops_axis *axes = window->axis;
    int64_t taps[SLOT_COUNT] = {0}, stride[SLOT_COUNT], dilation[SLOT_COUNT];
    int64_t pad[SLOT_COUNT], pad_end[SLOT_COUNT];
    window_write_back(&axes[0], &axes[1], &axes[2], rank, stride, dilation, pad, pad_end);
    for (int i = 0; i < rank; i++)
        taps[i] = axes[SLOT_COUNT - rank + i].taps;
    if (pools)
        value_set_axes(spec, keys->taps, rank, taps);
    put_axes(spec, keys->stride, rank, stride, pools ? taps : ONES);
    put_axes(spec, keys->dilation, rank, dilation, ONES);
    if (window->padding != REFOPS_PAD_EXPLICIT) {
        value_set_number(spec, keys->pad, window->padding);
        return;
    }
    put_axes(spec, keys->pad, rank, pad, ZEROS);
    put_axes(spec, keys->pad_end, rank, pad_end, pad);
}

static bool put_tensor(struct case_spec *spec, enum key key, struct layout layout,
                       struct shape logical, int64_t groups)
{
    spec->sources[key].kind = SOURCE_SHAPE;
    return layout_stored_shape(&layout, &logical, groups, KEYS[key].name, &spec->sources[key].shape,
                               NULL) == REFOPS_OK;
}

static bool put_images(const struct sketch *sketch, struct case_spec *spec)
{
    const char *const layouts[] = {sketch->layout, sketch->dst_layout, sketch->filter_layout};
    for (int i = 0; i < LAYOUT_KEY_COUNT; i++)
        memcpy(spec->layouts[i], layouts[i], LAYOUT_NAME_SIZE);
    if (sketch_convolves(sketch))
        put_window(spec, &PLAIN, (int)sketch->rank, &sketch->kernel, false);
    if (sketch_is_transposed(sketch) && sketch->kernel.padding == REFOPS_PAD_EXPLICIT)
        put_axes(spec, KEY_OUT_PAD, (int)sketch->rank, sketch->out_pad + first_slot(sketch),
                 (int64_t[SLOT_COUNT]){0});
    if (OPS[sketch->op].adapts)
        value_set_axes(spec, KEY_OUT, (int)sketch->rank, sketch->out + first_slot(sketch));
    else if (sketch_pools(sketch))
        put_window(spec, pooling_keys(sketch), (int)sketch->rank, &sketch->window, true);

    const struct shape src = sketch_src_dims(sketch), filter = sketch_filter_dims(sketch);
    const bool is_padded = sketch_is_padded(sketch);
    if (is_padded)
        case_set_channels(spec, src.size[AXIS_C], sketch->groups * sketch->group_out_channels);
    return (sketch->may_pad || !is_padded) &&
           put_tensor(spec, KEY_SRC, sketch_layout(sketch), src, 1) &&
           (!sketch_convolves(sketch) ||
            put_tensor(spec, KEY_FILTER, sketch_filter_layout(sketch), filter, sketch->groups));
}

static bool goes_without_saying(enum key key, double value)
{
    if (key == KEY_FN || key == KEY_MODE || key == KEY_POOL_MODE)
        return false;
    return value == 0 || (key == KEY_DTYPE && value == REFOPS_F32) ||
           (key == KEY_GROUPS && value == 1);
}

/* Left out, they would follow dst_dtype. */
static void put_gradient_dtypes(const struct sketch *sketch, struct case_spec *spec)
{
    value_set_number(spec, KEY_DTYPE, sketch->dtype);
    if (sketch_convolves(sketch) && OPS[sketch->op].output == ROLE_SRC_GRAD)
        value_set_number(spec, KEY_FILTER_DTYPE, sketch_filter_dtype(sketch));
}

bool sketch_to_spec(const struct sketch *sketch, struct case_spec *spec)
{
    memset(spec, 0, sizeof *spec);
    spec->op = sketch->op;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const double value = sketch_get(sketch, key);
        if (!goes_without_saying(key, value) && key_applies(key, sketch->op))
            value_set(spec, key, value);
    }
    if (sketch->dst_dtype && !op_is(sketch->op, OP_FORWARD))
        put_gradient_dtypes(sketch, spec);
    value_set_clamp(spec, &sketch->clamp);
    if (sketch->seed != 1) /* which a double may not hold */
        value_set_number(spec, KEY_SEED, sketch->seed);
    if (sketch_slides(sketch))
        return put_images(sketch, spec);
    spec->sources[KEY_A] = (struct source){.kind = SOURCE_SHAPE, .shape = sketch->a};
    if (OPS[sketch->op].takes_fn ? fn_is_binary(sketch->elemwise.fn)
                                 : key_applies(KEY_B, sketch->op))
        spec->sources[KEY_B] = (struct source){.kind = SOURCE_SHAPE, .shape = sketch->b};
    return true;
}

static bool print(const struct case_spec *spec, struct sketch_line *line)
{
    char *text = case_text(spec, CASE_SUITE);
    const bool fits =
        text && snprintf(line->text, sizeof line->text, "%s", text) < (int)sizeof line->text;
    free(text);
    return fits;
}

bool sketch_to_line(const struct sketch *sketch, struct sketch_line *line)
{
    struct case_spec spec;
    return sketch_to_spec(sketch, &spec) && print(&spec, line);
}

bool sketch_realise(struct sketch *sketch, struct sketch_line *line)
{
    struct case_spec spec;
    sketch_tidy(sketch);
    return sketch_to_spec(sketch, &spec) && sketch_of_spec(sketch, &spec, NULL) == REFOPS_OK &&
           print(&spec, line);
}
