#include "case/input.h"
#include "case/values.h"
#include "core/error.h"

/* The keys of one sliding window. */
struct window_keys {
    enum key mode, window, stride, dilation, pad, pad_end, ceil;
};

static const struct window_keys PLAIN = {KEY_MODE, KEY_WINDOW,  KEY_STRIDE, KEY_DILATION,
                                         KEY_PAD,  KEY_PAD_END, KEY_CEIL};
static const struct window_keys PREFIXED = {KEY_POOL_MODE,     KEY_POOL_WINDOW, KEY_POOL_STRIDE,
                                            KEY_POOL_DILATION, KEY_POOL_PAD,    KEY_POOL_PAD_END,
                                            KEY_POOL_CEIL};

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
static void take_axes(const struct case_spec *spec, enum key key, int spatial_rank, int64_t *values)
{
    const struct setting *setting = &spec->settings[key];
    for (int axis = 0; axis < spatial_rank && setting->count > 0; axis++)
        values[axis] = setting->number[setting->count == 1 ? 0 : axis];
}

static refops_status take_padding(const struct case_spec *spec, const struct window_keys *keys,
                                  int spatial_rank, int64_t *begin, int64_t *end,
                                  refops_padding *padding, refops_error *error)
{
    const struct setting *pad = &spec->settings[keys->pad];
    const bool has_end = value_given(spec, keys->pad_end);
    *padding = pad->count == 0 ? (refops_padding)pad->number[0] : REFOPS_PAD_EXPLICIT;
    if (*padding != REFOPS_PAD_EXPLICIT && has_end)
        return bad_input(error, "%s: %s=%s works out both sides; drop one of the two keys",
                         KEYS[keys->pad_end].name, KEYS[keys->pad].name,
                         value_text(spec, keys->pad).text);
    take_axes(spec, keys->pad, spatial_rank, begin);
    take_axes(spec, has_end ? keys->pad_end : keys->pad, spatial_rank, end);
    return REFOPS_OK;
}

static refops_clamp clamp_of(const struct case_spec *spec)
{
    const struct setting *min = &spec->settings[KEY_CLAMP_MIN];
    const struct setting *max = &spec->settings[KEY_CLAMP_MAX];
    return (refops_clamp){min->given, max->given, min->real, max->real};
}

static refops_quant quant_of(const struct case_data *data)
{
    const struct case_spec *spec = &data->spec;
    refops_quant quant = {.src_scale = (float)spec->settings[KEY_SRC_SCALE].real,
                          .dst_scale = (float)spec->settings[KEY_DST_SCALE].real,
                          .src_zero = (int32_t)value_number(spec, KEY_SRC_ZERO),
                          .dst_zero = (int32_t)value_number(spec, KEY_DST_ZERO),
                          .requant = (refops_requant)value_number(spec, KEY_REQUANT),
                          .filter_scales = channel_input(data, KEY_FILTER_SCALE)->tensor.data,
                          .filter_zeros = channel_input(data, KEY_FILTER_ZERO)->tensor.data,
                          .multipliers = channel_input(data, KEY_MULTIPLIER)->tensor.data,
                          .shifts = channel_input(data, KEY_SHIFT)->tensor.data};
    if (!quant.filter_scales)
        quant.filter_scale = (float)spec->sources[KEY_FILTER_SCALE].number;
    if (!quant.filter_zeros)
        quant.filter_zero = (int32_t)spec->sources[KEY_FILTER_ZERO].number;
    if (quant.multipliers && !value_given(spec, KEY_REQUANT))
        quant.requant = REFOPS_REQUANT_FIXED_DOUBLE;
    return quant;
}

static refops_status conv_params(const struct case_data *data, int spatial_rank,
                                 refops_conv_params *conv, refops_error *error)
{
    const struct case_spec *spec = &data->spec;
    conv->flip = (int)value_number(spec, KEY_FLIP);
    conv->groups = value_number(spec, KEY_GROUPS);
    conv->act = (refops_fn)value_number(spec, KEY_ACT);
    conv->quant = quant_of(data);
    if (!OPS[spec->op].pools)
        conv->clamp = clamp_of(spec);
    take_axes(spec, KEY_STRIDE, spatial_rank, conv->stride);
    take_axes(spec, KEY_DILATION, spatial_rank, conv->dilation);
    return take_padding(spec, &PLAIN, spatial_rank, conv->pad_begin, conv->pad_end, &conv->padding,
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

static refops_status pool_params(const struct case_spec *spec, int spatial_rank,
                                 refops_pool_params *pool, refops_error *error)
{
    const bool fused = OPS[spec->op].convolves;
    const struct window_keys *keys = fused ? &PREFIXED : &PLAIN;
    if (!value_given(spec, keys->window))
        return bad_input(error, "%s is missing; give its size, as in %s=3", KEYS[keys->window].name,
                         KEYS[keys->window].name);
    refops_status status = REFOPS_OK;
    if (!fused)
        status = check_kept(spec, KEY_SRC_SCALE, KEY_DST_SCALE, error);
    if (!fused && status == REFOPS_OK)
        status = check_kept(spec, KEY_SRC_ZERO, KEY_DST_ZERO, error);
    if (status != REFOPS_OK)
        return status;

    const enum key zero = fused || value_given(spec, KEY_DST_ZERO) ? KEY_DST_ZERO : KEY_SRC_ZERO;
    pool->zero = (int32_t)value_number(spec, zero);
    pool->mode = (refops_pool_mode)value_number(spec, keys->mode);
    pool->ceil = (int)value_number(spec, keys->ceil);
    pool->index = (refops_index)value_number(spec, KEY_INDEX);
    pool->ties = (refops_ties)value_number(spec, KEY_TIES);
    pool->clamp = clamp_of(spec);
    take_axes(spec, keys->window, spatial_rank, pool->window);
    take_axes(spec, keys->stride, spatial_rank, pool->stride);
    take_axes(spec, keys->dilation, spatial_rank, pool->dilation);
    return take_padding(spec, keys, spatial_rank, pool->pad_begin, pool->pad_end, &pool->padding,
                        error);
}

refops_status plan_params(const struct case_data *data, const refops_options *run, int spatial_rank,
                          struct case_params *params, refops_error *error)
{
    const struct case_spec *spec = &data->spec;
    *params = (struct case_params){
        .elemwise = {.fn = (refops_fn)value_number(spec, KEY_FN)},
        .options = {.math = (refops_math)value_number(spec, KEY_MATH),
                    .round = (refops_round)value_number(spec, KEY_ROUND),
                    .nan = (refops_nan)value_number(spec, KEY_NAN),
                    .acc = (refops_acc)value_number(spec, KEY_ACC),
                    .operands = (refops_operands)value_number(spec, KEY_OPERANDS),
                    .ftz = (int)value_number(spec, KEY_FTZ),
                    .transform = (refops_transform)value_number(spec, KEY_TRANSFORM),
                    .plain = run->plain,
                    .threads = run->threads,
                    .max_bytes = run->max_bytes,
                    .max_terms = run->max_terms}};
    if (spec->op == REFOPS_ELEMWISE && !value_given(spec, KEY_FN))
        return bad_input(error, "fn is missing; it takes %s", key_values(KEY_FN).text);

    refops_status status = check_lists(spec, spatial_rank, error);
    if (status == REFOPS_OK && OPS[spec->op].convolves)
        status = conv_params(data, spatial_rank, &params->conv, error);
    if (status == REFOPS_OK && OPS[spec->op].pools)
        status = pool_params(spec, spatial_rank, &params->pool, error);
    return status;
}
