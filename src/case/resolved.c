/* From a problem back to a case. */
#include "case/fields.h"
#include "case/format.h"
#include "case/input.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/integer.h"

#include <stdio.h>
#include <string.h>

/* A key that is later than format 1 is left out at its default, so that it changes no folder. */
static void describe_field(struct case_spec *spec, enum key key, const refops_call *params,
                           int spatial_rank)
{
    const double value = field_get(params, key);
    const bool is_default = value == 0 || value == key_default(key);
    if (KEYS[key].kind == VALUE_AXES)
        value_set_axes(spec, key, spatial_rank, field_axes(params, key));
    else if (!is_default || (!key_is_real(key) && format_of_value(spec->op, key, value) == 1))
        value_set(spec, key, value);
}

static struct source file_named(const char *name)
{
    struct source source = {.kind = SOURCE_NPY};
    snprintf(source.path, CASE_PATH_SIZE, "%s.npy", name);
    return source;
}

static void set_file(struct case_spec *spec, enum key key)
{
    spec->sources[key] = file_named(KEYS[key].name);
}

static void describe_quant(struct case_spec *spec, const struct conv *conv)
{
    static const enum key OF_INTEGERS[] = {KEY_SRC_ZERO, KEY_FILTER_ZERO, KEY_DST_ZERO,
                                           KEY_REQUANT};
    const refops_quant *quant = &conv->params.quant;
    if (!conv_is_forward(conv) || !conv->src.type->is_integer)
        for (size_t i = 0; i < COUNT_OF(OF_INTEGERS); i++)
            if (!conv->in_reals || value_real(spec, OF_INTEGERS[i]) == 0)
                value_clear(spec, OF_INTEGERS[i]);
    if (quant->dst_scale == 0 && quant->src_scale == 1)
        value_clear(spec, KEY_SRC_SCALE);
    if (quant->dst_scale == 0 && quant->filter_scale == 1)
        value_clear(spec, KEY_FILTER_SCALE);
    if (quant->filter_scales)
        set_file(spec, KEY_FILTER_SCALE);
    if (quant->filter_zeros)
        set_file(spec, KEY_FILTER_ZERO);
    if (quant->multipliers) {
        set_file(spec, KEY_MULTIPLIER);
        set_file(spec, KEY_SHIFT);
    }
}

static void describe_pool(struct case_spec *spec, const refops_pool_params *pool)
{
    value_set_clamp(spec, &pool->clamp);
    if (pool->mode != REFOPS_POOL_MAX) {
        value_clear(spec, KEY_INDEX);
        value_clear(spec, KEY_TIES);
    }
    if (!OPS[spec->op].convolves && pool->zero == 0)
        value_clear(spec, KEY_SRC_ZERO);
}

static void describe_tensor(struct case_spec *spec, enum role role, const struct view *view)
{
    const enum key dtype = dtype_key_of(role);
    if (!value_given(spec, dtype) && key_applies(dtype, spec->op))
        value_set_number(spec, dtype, view->type->id);
    if (view->layout.rank && role != ROLE_RESIDUAL && role != ROLE_INDEX)
        value_set_layout(spec, layout_key_of(role), &view->layout);

    if (role == ROLE_SRC_GRAD)
        role = ROLE_SRC;
    else if (role == ROLE_FILTER_GRAD)
        role = ROLE_FILTER;
    if ((int)role < TENSOR_KEY_COUNT)
        spec->sources[role] = (struct source){.kind = SOURCE_SHAPE, .shape = view->stored};
}

static void describe_fields(struct case_spec *spec, const refops_call *params, int spatial_rank)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_has_field(key, spec->op) && key_applies(key, spec->op))
            describe_field(spec, key, params, spatial_rank);
}

static void describe_stage(struct case_spec *spec, const struct problem *problem, int index)
{
    const struct stage *stage = &problem->chain.stages[index];
    const struct view *b = stage_b(stage);
    refops_call params = stage_params(stage);
    params.options = &problem->options;
    struct case_spec described = {.op = stage->op};
    describe_fields(&described, &params, params.pool ? stage->pool.spatial_rank : 0);
    if (params.pool)
        describe_pool(&described, params.pool);
    else
        value_set_clamp(&described, &params.elemwise->clamp);
    if (b)
        describe_tensor(&described, ROLE_B, b);
    if (b && b->data && b->stored.rank == 0 && b->type->id == REFOPS_F32)
        described.sources[KEY_B] =
            (struct source){.kind = SOURCE_NUMBER, .number = dtype_load(b->type, b->data)};
    case_set_stage(spec, index, &described);
}

void case_describe(struct case_spec *spec, const struct problem *problem)
{
    memset(spec, 0, sizeof *spec);
    spec->op = problem->op->id;
    for (enum role role = 0; role < ROLE_STAGE_B; role++)
        if (problem_view(problem, role))
            describe_tensor(spec, role, problem_view(problem, role));
    const refops_call params = params_of_problem(problem);
    describe_fields(spec, &params, problem_geometry(problem).spatial_rank);
    if (problem_is_padded(problem))
        case_set_channels(spec, problem_geometry(problem).src_channels,
                          problem_geometry(problem).dst_channels);
    for (int i = 0; i < problem->chain.count; i++)
        describe_stage(spec, problem, i);
    if (problem->op->convolves) {
        value_set_clamp(spec, &problem->conv.params.clamp);
        describe_quant(spec, &problem->conv);
    }
    if (problem->op->id == REFOPS_ELEMWISE)
        value_set_clamp(spec, &problem->elemwise.params.clamp);
    if (problem->op->pools)
        describe_pool(spec, &problem->pool.params);
}

static void keep(struct case_spec *resolved, const struct case_spec *given, enum key key)
{
    if (given->settings[key].given)
        resolved->settings[key] = given->settings[key];
}

void case_resolved(const struct case_data *data, bool as_folder, struct case_spec *resolved)
{
    /* What the problem does not know, or knows only after rounding. */
    static const enum key KEPT[] = {KEY_CLAMP_MIN, KEY_CLAMP_MAX, KEY_SRC_SCALE,
                                    KEY_DST_SCALE, KEY_SRC_ZERO,  KEY_DST_ZERO};
    const struct case_spec *given = &data->spec;
    case_describe(resolved, &data->problem);
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        keep(resolved, given, KEPT[i]);

    bool generates = value_number(given, KEY_PER_CHANNEL);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct source *source = case_source(resolved, role);
        const enum origin origin = data->inputs[role].origin;
        generates |= case_generates(data, role);
        if (source && as_folder && origin != ORIGIN_CONSTANT && problem_view(&data->problem, role))
            *source = file_named(role_name(role));
        else if (source && (origin == ORIGIN_FILE || origin == ORIGIN_CONSTANT))
            *source = *case_source(given, role);
        else if (source && origin == ORIGIN_GENERATED && source->kind == SOURCE_NUMBER)
            *source = (struct source){.kind = SOURCE_SHAPE}; /* b=scalar */
    }
    resolved->sources[KEY_SAVED_INDEX] = given->sources[KEY_SAVED_INDEX];
    if (as_folder && value_given(given, KEY_SAVED_INDEX))
        resolved->sources[KEY_SAVED_INDEX] = (struct source){SOURCE_NPY, .path = "index.npy"};
    if (generates) { /* in a folder, these record where the files came from */
        value_set_number(resolved, KEY_DATA, data->recipe.kind);
        value_set_number(resolved, KEY_SEED, (int64_t)data->recipe.seed);
        keep(resolved, given, KEY_FILTER_BITS);
        if (!as_folder)
            keep(resolved, given, KEY_PER_CHANNEL);
    }
    for (enum key key = KEY_FILTER_SCALE; key <= KEY_SHIFT && !as_folder; key++) {
        const struct case_input *array = channel_input(data, key);
        if (array->tensor.data && array->origin != ORIGIN_CALLER)
            resolved->sources[key] = given->sources[key];
    }
}

static void drop_if(struct case_spec *spec, enum key key, const char *text)
{
    if (value_given(spec, key) && strcmp(value_text(spec, key).text, text) == 0)
        value_clear(spec, key);
}

/* Drops keys whose defaults follow from the others, as far as that is plain to see. */
static void drop_implied(struct case_spec *spec)
{
    const bool by_data = OPS[spec->op].convolves && OPS[spec->op].output == ROLE_SRC_GRAD;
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
        const bool may_be_i32 = (OPS[spec->op].convolves || OPS[spec->op].reduces) &&
                                KEYS[key].kind == VALUE_DTYPE &&
                                (is_narrow_integer((refops_dtype)value_number(spec, key)) ||
                                 value_number(spec, KEY_DTYPE) == REFOPS_I16);
        const bool may_be_f32 =
            key == KEY_BIAS_DTYPE && dtype_is_fp8(dtype_of((refops_dtype)value_number(spec, key)));
        if (value_given(spec, followers[i][1]) && !may_be_i32 && !may_be_f32)
            drop_if(spec, key, value_text(spec, followers[i][1]).text);
    }
    struct layout image;
    const char *layout = value_layout(spec, KEY_LAYOUT);
    if (layout && key_parse_layout(KEY_LAYOUT, layout, &image, NULL) == REFOPS_OK) {
        drop_if(spec, KEY_FILTER_LAYOUT,
                layout_default_filter(&image, op_is(spec->op, OP_TRANSPOSES)).name);
        drop_if(spec, KEY_LAYOUT, layout_default_image(image.spatial_rank).name);
    }
    drop_if(spec, KEY_GROUPS, "1");
    if (!value_given(spec, KEY_DST_DTYPE))
        drop_if(spec, KEY_DTYPE, "f32");
}

void case_of_problem(struct case_spec *spec, const struct problem *problem)
{
    case_describe(spec, problem);
    for (int i = 0; i < spec->stage_count; i++) {
        struct case_spec stage;
        case_get_stage(spec, i, &stage);
        const bool is_constant = stage.sources[KEY_B].kind == SOURCE_NUMBER;
        if (is_constant || !problem_stores(problem))
            drop_if(&stage, KEY_B_DTYPE,
                    is_constant ? "f32" : value_text(spec, KEY_DST_DTYPE).text);
        drop_implied(&stage);
        case_set_stage(spec, i, &stage);
    }
    drop_implied(spec);
}
