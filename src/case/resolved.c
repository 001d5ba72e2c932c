/* From a problem back to a case. */
#include "case/input.h"
#include "case/values.h"
#include "core/integer.h"

#include <stdio.h>
#include <string.h>

static void set_number(struct case_spec *spec, enum key key, int64_t number)
{
    if (key_applies(key, spec->op))
        value_set_number(spec, key, number);
}

static void set_real(struct case_spec *spec, enum key key, double real)
{
    spec->settings[key] = (struct setting){.given = true, .real = real};
}

static void set_axes(struct case_spec *spec, enum key key, int spatial_rank, const int64_t *values)
{
    struct setting *setting = &spec->settings[key];
    *setting = (struct setting){.given = true, .count = 1, .number = {values[0]}};
    for (int axis = 1; axis < spatial_rank; axis++)
        if (values[axis] != values[0])
            setting->count = spatial_rank;
    memcpy(setting->number, values, (size_t)setting->count * sizeof *values);
}

/* `stride` is followed by the keys for dilation, pad and pad_end. */
static void set_window(struct case_spec *spec, enum key stride, int spatial_rank,
                       const refops_axis axes[3])
{
    int64_t values[4][3] = {{0}};
    for (int i = 0; i < spatial_rank; i++) {
        const refops_axis *axis = &axes[3 - spatial_rank + i];
        values[0][i] = axis->stride;
        values[1][i] = axis->dilation;
        values[2][i] = axis->pad_begin;
        values[3][i] = axis->pad_end;
    }
    for (unsigned i = 0; i < 4; i++)
        set_axes(spec, stride + i, spatial_rank, values[i]);
}

static void set_clamp(struct case_spec *spec, const refops_clamp *clamp)
{
    if (clamp->has_min)
        set_real(spec, KEY_CLAMP_MIN, clamp->min);
    if (clamp->has_max)
        set_real(spec, KEY_CLAMP_MAX, clamp->max);
}

static void set_file(struct case_spec *spec, enum key key)
{
    spec->sources[key] = (struct source){.kind = SOURCE_NPY};
    snprintf(spec->sources[key].path, CASE_PATH_SIZE, "%s.npy", KEYS[key].name);
}

static void set_channels(struct case_spec *spec, enum key key, const void *array, double number)
{
    if (array)
        set_file(spec, key);
    else
        spec->sources[key] = (struct source){.kind = SOURCE_NUMBER, .number = number};
}

static void describe_quant(struct case_spec *spec, const refops_quant *quant)
{
    set_number(spec, KEY_SRC_ZERO, quant->src_zero);
    set_number(spec, KEY_DST_ZERO, quant->dst_zero);
    set_number(spec, KEY_REQUANT, quant->requant);
    set_channels(spec, KEY_FILTER_ZERO, quant->filter_zeros, quant->filter_zero);
    if (quant->multipliers) {
        set_file(spec, KEY_MULTIPLIER);
        set_file(spec, KEY_SHIFT);
    }
    /* A scale of 0 stands for the default. */
    const bool scaled = quant->dst_scale != 0;
    if (scaled)
        set_real(spec, KEY_DST_SCALE, quant->dst_scale);
    if (quant->src_scale != 0 && (scaled || quant->src_scale != 1))
        set_real(spec, KEY_SRC_SCALE, quant->src_scale);
    if (quant->filter_scales || (quant->filter_scale != 0 && (scaled || quant->filter_scale != 1)))
        set_channels(spec, KEY_FILTER_SCALE, quant->filter_scales, quant->filter_scale);
}

static void describe_conv(struct case_spec *spec, const struct conv *conv,
                          const refops_geometry *geometry)
{
    set_window(spec, KEY_STRIDE, conv->spatial_rank, geometry->conv);
    set_number(spec, KEY_GROUPS, conv->groups);
    set_number(spec, KEY_FLIP, conv->params.flip != 0);
    set_number(spec, KEY_ACT, conv->params.act);
    set_clamp(spec, &conv->params.clamp);
    if (conv->direction == CONV_FORWARD && conv->src.type->is_integer)
        describe_quant(spec, &conv->params.quant);
}

static void describe_pool(struct case_spec *spec, const struct pool *pool,
                          const refops_geometry *geometry)
{
    const bool fused = OPS[spec->op].convolves;
    set_number(spec, fused ? KEY_POOL_MODE : KEY_MODE, pool->params.mode);
    set_number(spec, fused ? KEY_POOL_CEIL : KEY_CEIL, pool->params.ceil != 0);
    set_axes(spec, fused ? KEY_POOL_WINDOW : KEY_WINDOW, pool->spatial_rank, pool->params.window);
    set_window(spec, fused ? KEY_POOL_STRIDE : KEY_STRIDE, pool->spatial_rank, geometry->pool);
    set_clamp(spec, &pool->params.clamp);
    if (pool->params.mode == REFOPS_POOL_MAX) {
        set_number(spec, KEY_INDEX, pool->params.index);
        set_number(spec, KEY_TIES, pool->params.ties);
    }
    if (!fused && pool->params.zero != 0)
        set_number(spec, KEY_SRC_ZERO, pool->params.zero);
}

static void describe_tensor(struct case_spec *spec, enum role role, const struct view *view)
{
    const enum key dtype = dtype_key_of(role);
    if (!value_given(spec, dtype))
        set_number(spec, dtype, view->type->id);
    if (view->layout.rank && role != ROLE_RESIDUAL && role != ROLE_INDEX)
        value_set_layout(spec, layout_key_of(role), &view->layout);

    if (role == ROLE_SRC_GRAD)
        role = ROLE_SRC;
    else if (role == ROLE_FILTER_GRAD)
        role = ROLE_FILTER;
    if ((int)role < TENSOR_KEY_COUNT)
        spec->sources[role] = (struct source){.kind = SOURCE_SHAPE, .shape = view->stored};
}

static void describe(struct case_spec *spec, const struct problem *problem)
{
    memset(spec, 0, sizeof *spec);
    spec->op = problem->op->id;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (problem_view(problem, role))
            describe_tensor(spec, role, problem_view(problem, role));
    if (spec->op == REFOPS_ELEMWISE) {
        set_number(spec, KEY_FN, problem->elemwise.params.fn);
    } else {
        const refops_geometry geometry = problem_geometry(problem);
        if (problem->op->convolves)
            describe_conv(spec, &problem->conv, &geometry);
        if (problem->op->pools)
            describe_pool(spec, &problem->pool, &geometry);
    }
    const refops_options *options = &problem->options;
    set_number(spec, KEY_NAN, options->nan);
    set_number(spec, KEY_ROUND, options->round);
    set_number(spec, KEY_MATH, options->math);
    set_number(spec, KEY_ACC, options->acc);
    set_number(spec, KEY_OPERANDS, options->operands);
    set_number(spec, KEY_FTZ, options->ftz != 0);
    set_number(spec, KEY_TRANSFORM, options->transform);
}

/* Keeps what the problem does not know, or knows only after rounding. */
static void keep_from(struct case_spec *resolved, const struct case_spec *given, enum key first,
                      enum key last)
{
    for (enum key key = first; key <= last; key++)
        if (given->settings[key].given)
            resolved->settings[key] = given->settings[key];
}

void case_resolved(const struct case_data *data, bool as_folder, struct case_spec *resolved)
{
    const struct case_spec *given = &data->spec;
    describe(resolved, &data->problem);
    keep_from(resolved, given, KEY_CLAMP_MIN, KEY_CLAMP_MAX);
    keep_from(resolved, given, KEY_SRC_SCALE, KEY_DST_ZERO);

    bool generates = value_number(given, KEY_PER_CHANNEL);
    for (enum role role = 0; (int)role < TENSOR_KEY_COUNT; role++) {
        generates |= case_generates(data, role);
        if (as_folder && problem_view(&data->problem, role))
            set_file(resolved, (enum key)role);
        else if (data->inputs[role].origin == ORIGIN_FILE)
            resolved->sources[role] = given->sources[role];
    }
    if (generates) { /* in a folder, these record where the files came from */
        set_number(resolved, KEY_DATA, data->recipe.kind);
        set_number(resolved, KEY_SEED, (int64_t)data->recipe.seed);
        keep_from(resolved, given, KEY_FILTER_BITS, as_folder ? KEY_FILTER_BITS : KEY_PER_CHANNEL);
    }
    for (enum key key = KEY_FILTER_SCALE; (int)key < SOURCE_KEY_COUNT && !as_folder; key++) {
        const struct case_input *array = channel_input(data, key);
        if (array->tensor.data && array->origin != ORIGIN_CALLER)
            resolved->sources[key] = given->sources[key];
    }
}

static bool is_same(const struct case_spec *spec, enum key key, enum key other)
{
    return value_given(spec, key) && value_given(spec, other) &&
           strcmp(value_text(spec, key).text, value_text(spec, other).text) == 0;
}

static bool has_text(const struct case_spec *spec, enum key key, const char *text)
{
    return value_given(spec, key) && strcmp(value_text(spec, key).text, text) == 0;
}

/* Drops keys whose defaults follow from the others, as far as that is plain to see. */
static void drop_implied(struct case_spec *spec)
{
    const bool by_data = spec->op == REFOPS_CONV_BACKWARD_DATA;
    const enum key followers[][2] = {
        {KEY_PAD_END, KEY_PAD},
        {KEY_POOL_PAD_END, KEY_POOL_PAD},
        {KEY_DST_LAYOUT, KEY_LAYOUT},
        {KEY_BIAS_DTYPE, by_data ? KEY_DTYPE : KEY_DST_DTYPE},
        {KEY_RESIDUAL_DTYPE, KEY_DST_DTYPE},
        {KEY_FILTER_DTYPE, by_data ? KEY_DST_DTYPE : KEY_DTYPE},
        {KEY_B_DTYPE, KEY_DTYPE},
        {KEY_DST_DTYPE, KEY_DTYPE},
    };
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        const enum key key = followers[i][0];
        const bool may_be_i32 =
            OPS[spec->op].convolves && (has_text(spec, key, "i8") || has_text(spec, key, "u8"));
        if (is_same(spec, key, followers[i][1]) && !may_be_i32)
            value_clear(spec, key);
    }
    struct layout image;
    const char *layout = value_layout(spec, KEY_LAYOUT);
    if (layout && layout_parse(layout, LAYOUT_IMAGE, "", &image, NULL) == REFOPS_OK) {
        if (has_text(spec, KEY_FILTER_LAYOUT, layout_default_filter(&image).name))
            value_clear(spec, KEY_FILTER_LAYOUT);
        if (has_text(spec, KEY_LAYOUT, layout_default_image(image.spatial_rank).name))
            value_clear(spec, KEY_LAYOUT);
    }
    if (has_text(spec, KEY_GROUPS, "1"))
        value_clear(spec, KEY_GROUPS);
    if (has_text(spec, KEY_DTYPE, "f32") && !value_given(spec, KEY_DST_DTYPE))
        value_clear(spec, KEY_DTYPE);
}

void case_of_problem(struct case_spec *spec, const struct problem *problem)
{
    describe(spec, problem);
    drop_implied(spec);
}

refops_status case_of_call(struct case_spec *spec, const refops_call *call, refops_error *error)
{
    struct problem problem;
    const refops_status status = problem_resolve(&problem, call, error);
    if (status == REFOPS_OK)
        case_of_problem(spec, &problem);
    return status;
}
