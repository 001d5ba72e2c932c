/* From a case's keys to the public parameter structs. */
#include "case/fields.h"
#include "case/input.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"

static refops_status check_lists(const struct case_spec *spec, int spatial_rank,
                                 refops_error *error)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const int count = spec->settings[key].count;
        if (KEYS[key].kind == VALUE_AXES && count > 1 && count != spatial_rank)
            return bad_input(error,
                             "%s: %s has %d values, but the data is %d-D; give one, or one per "
                             "spatial axis%s",
                             KEYS[key].name, value_text(spec, key).text, count, spatial_rank,
                             KEYS[key].words.list ? " (the trailing side goes in pad_end)" : "");
    }
    return REFOPS_OK;
}

/* Leaves zeros if the key is not given, or is a word. */
static void take_axes(const struct setting *setting, int spatial_rank, int64_t *values)
{
    for (int axis = 0; axis < spatial_rank && setting->count > 0; axis++)
        values[axis] = setting->number[setting->count == 1 ? 0 : axis];
}

static void take_fields(const struct case_spec *spec, int spatial_rank, const refops_call *call)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!value_given(spec, key))
            continue;
        if (KEYS[key].kind == VALUE_AXES)
            take_axes(&spec->settings[key], spatial_rank, field_axes(call, key));
        else
            field_set(call, key, value_real(spec, key));
    }
}

/* `pad` may be a word, and stands for both sides unless `pad_end` is given. */
static refops_status take_padding(const struct case_spec *spec, enum key pad, enum key pad_end,
                                  int spatial_rank, int64_t *end, refops_padding *padding,
                                  refops_error *error)
{
    *padding = value_padding(spec, pad);
    if (!value_given(spec, pad_end))
        take_axes(&spec->settings[pad], spatial_rank, end);
    else if (*padding != REFOPS_PAD_EXPLICIT)
        return bad_input(error, "%s: %s=%s works out both sides; drop one of the two keys",
                         KEYS[pad_end].name, KEYS[pad].name, value_text(spec, pad).text);
    return REFOPS_OK;
}

static refops_clamp clamp_of(const struct case_spec *spec)
{
    const struct setting *min = &spec->settings[KEY_CLAMP_MIN];
    const struct setting *max = &spec->settings[KEY_CLAMP_MAX];
    return (refops_clamp){min->given, max->given, min->real, max->real};
}

static refops_status finish_conv(const struct case_data *data, int spatial_rank,
                                 refops_conv_params *conv, refops_error *error)
{
    const struct case_spec *spec = &data->spec;
    refops_quant *quant = &conv->quant;
    quant->filter_scales = channel_input(data, KEY_FILTER_SCALE)->tensor.data;
    quant->filter_zeros = channel_input(data, KEY_FILTER_ZERO)->tensor.data;
    quant->multipliers = channel_input(data, KEY_MULTIPLIER)->tensor.data;
    quant->shifts = channel_input(data, KEY_SHIFT)->tensor.data;
    if (quant->filter_scales)
        quant->filter_scale = 0;
    if (quant->filter_zeros)
        quant->filter_zero = 0;
    if (quant->multipliers && !value_given(spec, KEY_REQUANT))
        quant->requant = REFOPS_REQUANT_FIXED_DOUBLE;
    conv->channels = value_number(spec, KEY_CHANNELS);
    conv->out_channels = value_number(spec, KEY_OUT_CHANNELS);
    if (!OPS[spec->op].pools)
        conv->clamp = clamp_of(spec);
    return take_padding(spec, KEY_PAD, KEY_PAD_END, spatial_rank, conv->pad_end, &conv->padding,
                        error);
}

static refops_status check_kept(const struct case_spec *spec, enum key of_src, enum key of_dst,
                                refops_error *error)
{
    const struct setting *src = &spec->settings[of_src], *dst = &spec->settings[of_dst];
    if (!src->given || !dst->given || (src->real == dst->real && src->number[0] == dst->number[0]))
        return REFOPS_OK;
    return bad_input(error,
                     "%s: pooling keeps its input's scale and zero point, but %s is not %s=%s",
                     KEYS[of_dst].name, value_text(spec, of_dst).text, KEYS[of_src].name,
                     value_text(spec, of_src).text);
}

static refops_status finish_pool(const struct case_spec *spec, int spatial_rank,
                                 refops_pool_params *pool, refops_error *error)
{
    const bool fused = OPS[spec->op].convolves;
    const enum key window = OPS[spec->op].adapts ? KEY_OUT : fused ? KEY_POOL_WINDOW : KEY_WINDOW;
    if (!value_given(spec, window))
        return bad_input(error, "%s is missing; give its size, as in %s=3", KEYS[window].name,
                         KEYS[window].name);
    if (value_given(spec, KEY_SAVED_INDEX) && pool->index == REFOPS_INDEX_NONE)
        return bad_input(error, "saved_index: say how it counts, with index=image or index=window");
    if (!fused && (check_kept(spec, KEY_SRC_SCALE, KEY_DST_SCALE, error) ||
                   check_kept(spec, KEY_SRC_ZERO, KEY_DST_ZERO, error)))
        return REFOPS_BAD_INPUT;
    if (value_given(spec, KEY_DST_ZERO))
        pool->zero = (int32_t)value_number(spec, KEY_DST_ZERO);
    pool->channels = fused ? 0 : value_number(spec, KEY_CHANNELS);
    pool->clamp = clamp_of(spec);
    return take_padding(spec, fused ? KEY_POOL_PAD : KEY_PAD,
                        fused ? KEY_POOL_PAD_END : KEY_PAD_END, spatial_rank, pool->pad_end,
                        &pool->padding, error);
}

/* A call, and the structs that it points to. */
struct call_parts {
    refops_call call;
    refops_conv_params conv;
    refops_pool_params pool;
    refops_elemwise_params elemwise;
    refops_elemwise_quant quant;
    refops_options options;
};

/* `spec` is the case's own, or one of its stages. */
static refops_status take_params(const struct case_data *data, const struct case_spec *spec,
                                 int spatial_rank, struct call_parts *parts, refops_error *error)
{
    const struct op *op = &OPS[spec->op];
    *parts = (struct call_parts){.call = {.op = op->id,
                                          .conv = &parts->conv,
                                          .pool = &parts->pool,
                                          .elemwise = &parts->elemwise,
                                          .quant = &parts->quant,
                                          .options = &parts->options}};
    const enum key fn = op->reduces ? KEY_REDUCTION : KEY_FN;
    if (key_applies(fn, op->id) && !value_given(spec, fn))
        return bad_input(error, "fn is missing; it takes %s", key_values(fn).text);
    if (check_lists(spec, spatial_rank, error))
        return REFOPS_BAD_INPUT;
    if (op->takes_fn && value_given(spec, KEY_DST_ZERO) && !value_given(spec, KEY_DST_SCALE))
        return bad_input(error, "dst_scale is missing; dst_zero needs it");
    take_fields(spec, spatial_rank, &parts->call);
    parts->elemwise.clamp = clamp_of(spec);
    if ((op->convolves && finish_conv(data, spatial_rank, &parts->conv, error)) ||
        (op->pools && finish_pool(spec, spatial_rank, &parts->pool, error)))
        return REFOPS_BAD_INPUT;
    return REFOPS_OK;
}

/* A pooling's parameters have no scale, so the first function after it gets that from the case. */
static void pass_on_scale(const struct case_spec *spec, struct call_parts *parts)
{
    const enum key key = value_given(spec, KEY_SRC_SCALE) ? KEY_SRC_SCALE : KEY_DST_SCALE;
    int i = 1;
    while (i <= spec->stage_count && parts[i].call.op != REFOPS_ELEMWISE)
        i++;
    if (op_is(spec->op, OP_ONLY_POOLS) && i <= spec->stage_count && parts[i].quant.a_scale == 0)
        parts[i].quant.a_scale = (float)value_real(spec, key);
}

refops_status plan_problem(struct case_data *data, const refops_options *run, int spatial_rank,
                           refops_error *error)
{
    const struct op *op = &OPS[data->spec.op];
    struct call_parts parts[1 + REFOPS_MAX_STAGES];
    if (take_params(data, &data->spec, spatial_rank, &parts[0], error))
        return REFOPS_BAD_INPUT;
    refops_options *options = &parts[0].options;
    options->plain = run->plain;
    options->threads = run->threads;
    options->max_bytes = run->max_bytes;
    options->max_terms = run->max_terms;
    for (int i = 1; i <= data->spec.stage_count; i++) {
        struct case_spec stage;
        case_get_stage(&data->spec, i - 1, &stage);
        if (take_params(data, &stage, spatial_rank, &parts[i], error)) {
            error_prefix(error, "stage %d", i);
            return REFOPS_BAD_INPUT;
        }
        parts[i].call.options = NULL;
        parts[i - 1].call.then = &parts[i].call;
    }

    if (dtype_of(data->inputs[ROLE_SRC].tensor.dtype)->is_integer)
        pass_on_scale(&data->spec, parts);
    refops_call call = parts[0].call;
    const bool writes_index = op->output == ROLE_DST && call.pool->index != REFOPS_INDEX_NONE;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (data->inputs[role].origin != ORIGIN_NONE || role == op->output ||
            (role == ROLE_INDEX && writes_index))
            call_set_tensor(&call, role, &data->inputs[role].tensor);
    const refops_status status = problem_resolve(&data->problem, &call, error);
    if (status != REFOPS_OK)
        data->problem = (struct problem){0};
    return status;
}
