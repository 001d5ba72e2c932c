#include "case/input.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"
#include "core/integer.h"

#include <stdlib.h>
#include <string.h>

/* The key of a backward convolution that gives only its output's shape; else ROLE_COUNT. */
static enum role shape_only_role(refops_op op)
{
    if (OPS[op].convolves && OPS[op].output == ROLE_SRC_GRAD)
        return ROLE_SRC;
    return OPS[op].output == ROLE_FILTER_GRAD ? ROLE_FILTER : ROLE_COUNT;
}

static bool takes_tensor(const struct case_spec *spec, enum role role)
{
    const refops_op op = spec->op;
    if (role_stage(role) >= 0)
        return role_stage(role) < spec->stage_count;
    if ((int)role < TENSOR_KEY_COUNT)
        return key_applies((enum key)role, op);
    return role == OPS[op].output || (role == ROLE_INDEX && key_applies(KEY_INDEX, op));
}

/* A bound tensor may bring its layout, but not against the case. */
static refops_status take_layout(struct case_data *data, enum role role, refops_error *error)
{
    const enum key key = layout_key_of(role);
    refops_tensor *tensor = &data->inputs[role].tensor;
    const char *stated = key < KEY_COUNT ? value_layout(&data->spec, key) : NULL;
    if (!stated)
        return REFOPS_OK;
    if (!tensor->layout || !*tensor->layout) {
        tensor->layout = stated;
        return REFOPS_OK;
    }
    struct layout own;
    const refops_status status = key_parse_layout(key, tensor->layout, &own, error);
    if (status != REFOPS_OK ||
        strcmp(own.name + (*own.name == 'g'), stated + (*stated == 'g')) == 0)
        return status;
    return bad_input(error, "%s: the tensor's layout is %s, but the case says %s=%s",
                     role_name(role), own.name, KEYS[key].name, stated);
}

static refops_status open_tensors(struct case_data *data, const struct case_setup *setup,
                                  refops_error *error)
{
    static const struct source AUTO = {.kind = SOURCE_AUTO};
    const refops_op op = data->spec.op;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const refops_tensor *bound = setup->tensors[role];
        if (!takes_tensor(&data->spec, role)) {
            const bool means_stage = role == ROLE_B && data->spec.stage_count;
            if (bound)
                return bad_input(error, "%s has no tensor called %s%s", OPS[op].name,
                                 role_name(role),
                                 means_stage ? "; that of stage 1 is b1, and so on" : "");
            continue;
        }
        const struct source *source = case_source(&data->spec, role);
        if (role == ROLE_DST_GRAD && source->kind == SOURCE_NONE)
            source = &AUTO;
        struct case_input *input = &data->inputs[role];
        refops_status status = input_open(input, role_name(role), source, bound, error);
        if (status == REFOPS_OK)
            status = take_layout(data, role, error);
        if (status != REFOPS_OK)
            return status;
        input->map = setup->map_files;
    }
    return REFOPS_OK;
}

/* In a backward convolution, src= or filter= only says what shape the output has. */
static refops_status shape_output(struct case_data *data, refops_error *error)
{
    const struct op *op = &OPS[data->spec.op];
    const enum role role = shape_only_role(op->id);
    if (role == ROLE_COUNT)
        return REFOPS_OK;
    struct case_input *model = &data->inputs[role], *output = &data->inputs[op->output];
    const size_t shape_bytes = (size_t)model->tensor.rank * sizeof *model->tensor.shape;
    if (output->origin == ORIGIN_NONE) {
        if (model->origin == ORIGIN_NONE)
            return bad_input(error, "%s is missing; %s needs the shape of its output, as %s=SHAPE",
                             role_name(role), op->name, role_name(role));
        output->tensor.rank = model->tensor.rank;
        output->tensor.layout = model->tensor.layout;
        memcpy(output->tensor.shape, model->tensor.shape, shape_bytes);
    } else if (model->origin != ORIGIN_NONE &&
               (model->tensor.rank != output->tensor.rank ||
                memcmp(model->tensor.shape, output->tensor.shape, shape_bytes) != 0)) {
        return bad_input(error, "%s: its shape is not that of %s", role_name(op->output),
                         role_name(role));
    }
    *model = (struct case_input){0};
    return REFOPS_OK;
}

/* What must be known before the parameter structs can be filled. */
struct outline {
    int spatial_rank;
    int64_t filter_channels; /* that it gives, in all groups */
    int64_t bias_channels;
};

static refops_status missing(enum role role, refops_error *error)
{
    return bad_input(error, "%s is missing; it takes %s", role_name(role),
                     key_values((enum key)role).text);
}

static refops_status find_outline(const struct case_data *data, struct outline *outline,
                                  refops_error *error)
{
    const refops_op op = data->spec.op;
    const struct case_input *inputs = data->inputs;
    if (!op_is(op, OP_SLIDES)) { /* a stage may pool the array, as one with channels first */
        const int64_t rank = max64(inputs[ROLE_A].tensor.rank, inputs[ROLE_B].tensor.rank);
        outline->spatial_rank = (int)min64(max64(rank - 2, 1), 3);
        return inputs[ROLE_A].origin ? REFOPS_OK : missing(ROLE_A, error);
    }

    const bool src_is_output = !inputs[ROLE_SRC].origin;
    if (src_is_output && shape_only_role(op) != ROLE_SRC && !inputs[ROLE_SRC_GRAD].origin)
        return missing(ROLE_SRC, error);
    const refops_tensor *tensor = &inputs[src_is_output ? ROLE_SRC_GRAD : ROLE_SRC].tensor;
    struct view image, filter;
    refops_status status = view_of_image(&image, ROLE_SRC, tensor, error);
    if (status != REFOPS_OK)
        return status;
    outline->spatial_rank = image.layout.spatial_rank;
    if (!OPS[op].convolves)
        return REFOPS_OK;

    const bool filter_is_output = shape_only_role(op) == ROLE_FILTER;
    if (!filter_is_output && !inputs[ROLE_FILTER].origin)
        return missing(ROLE_FILTER, error);
    tensor = &inputs[filter_is_output ? ROLE_FILTER_GRAD : ROLE_FILTER].tensor;
    status = view_of_filter(&filter, ROLE_FILTER, tensor, &image.layout, op_is_transposed(&OPS[op]),
                            error);
    const refops_conv_params sizes = {.groups = value_number(&data->spec, KEY_GROUPS),
                                      .channels = value_number(&data->spec, KEY_CHANNELS),
                                      .out_channels = value_number(&data->spec, KEY_OUT_CHANNELS)};
    if (status == REFOPS_OK)
        status = conv_fill_blocks(&image, &filter, &sizes, error);
    if (status != REFOPS_OK)
        return status;
    const int64_t groups =
        max64(max64(value_number(&data->spec, KEY_GROUPS), view_groups(&filter)), 1);
    outline->filter_channels = filter.layout.transposed ? min64(groups, filter.dims.size[AXIS_O]) *
                                                              filter.dims.size[AXIS_I]
                                                        : filter.dims.size[AXIS_O];
    outline->bias_channels = src_is_output ? image.dims.size[AXIS_C] : outline->filter_channels;
    return REFOPS_OK;
}

/* The problem deduces the shape of a tensor of rank 0, which must not happen to a real scalar. */
static refops_status check_scalars(const struct case_data *data, refops_error *error)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct case_input *input = &data->inputs[role];
        const struct view *view = problem_view(&data->problem, role);
        const bool is_deduced =
            input->origin == ORIGIN_NONE || (input->origin == ORIGIN_GENERATED &&
                                             case_source(&data->spec, role)->kind != SOURCE_SHAPE);
        if (view && !is_deduced && input->tensor.rank != view->stored.rank)
            return bad_input(error, "%s: it is a scalar, but this case needs %s", role_name(role),
                             shape_text(&view->stored).text);
    }
    return REFOPS_OK;
}

static int64_t bytes_to_allocate(const struct case_data *data, int output_copies)
{
    int64_t bytes = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(&data->problem, role);
        if (!view)
            continue;
        const int64_t copies =
            problem_writes(&data->problem, role)
                ? output_copies
                : case_source(&data->spec, role) && !input_stays_put(&data->inputs[role]);
        bytes = saturating_add(bytes, saturating_mul(copies, view_dense_bytes(view)));
    }
    return bytes;
}

static struct recipe recipe_of(const struct case_spec *spec)
{
    struct recipe recipe = {(enum data_kind)value_number(spec, KEY_DATA), 1, 8};
    if (value_given(spec, KEY_SEED))
        recipe.seed = (uint64_t)value_number(spec, KEY_SEED);
    if (value_given(spec, KEY_FILTER_BITS))
        recipe.filter_bits = (int)value_number(spec, KEY_FILTER_BITS);
    return recipe;
}

refops_status case_plan(struct case_data *data, const struct case_spec *spec,
                        const struct case_setup *setup, refops_error *error)
{
    static const struct case_setup DEFAULTS;
    setup = setup ? setup : &DEFAULTS;
    memmove(&data->spec, spec, sizeof *spec);
    memset(&data->problem, 0, sizeof data->problem);
    data->recipe = recipe_of(spec);
    data->inputs = calloc(INPUT_COUNT, sizeof *data->inputs);
    if (!data->inputs)
        return no_memory(error, "the case");

    struct outline outline = {0};
    refops_status status = open_tensors(data, setup, error);
    if (status == REFOPS_OK)
        status = shape_output(data, error);
    if (status == REFOPS_OK)
        status = find_outline(data, &outline, error);
    if (status == REFOPS_OK)
        status = plan_types(data, error);
    for (enum key key = KEY_FILTER_SCALE; status == REFOPS_OK && key <= KEY_SHIFT; key++)
        if (OPS[spec->op].convolves)
            status = plan_channel_array(data, key, setup->channels[key - KEY_FILTER_SCALE],
                                        outline.filter_channels, error);
    if (status != REFOPS_OK)
        return status;

    struct case_input *bias = &data->inputs[ROLE_BIAS];
    if (bias->origin == ORIGIN_GENERATED && spec->sources[ROLE_BIAS].kind == SOURCE_AUTO) {
        bias->tensor.rank = 1;
        bias->tensor.shape[0] = outline.bias_channels;
    }
    status = plan_problem(data, &setup->run, outline.spatial_rank, error);
    if (status == REFOPS_OK)
        status = check_scalars(data, error);
    if (status != REFOPS_OK)
        return status;
    return problem_check_limits(&data->problem, bytes_to_allocate(data, setup->output_copies),
                                error);
}
