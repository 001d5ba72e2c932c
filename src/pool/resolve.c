/* Checks a pooling's tensors and parameters against each other, once, before any loop. */
#include "pool/pool.h"

#include "core/integer.h"
#include "core/names.h"
#include "core/reserved.h"

#include <inttypes.h>

static bool is_backward(refops_op op)
{
    return op == REFOPS_POOL_BACKWARD || op == REFOPS_ADAPTIVE_POOL_BACKWARD;
}

static bool is_adaptive(refops_op op)
{
    return op == REFOPS_ADAPTIVE_POOL || op == REFOPS_ADAPTIVE_POOL_BACKWARD;
}

static refops_status check_params(const refops_pool_params *params, refops_op op,
                                  refops_error *error)
{
    if (!reserved_is_zero(params->reserved, sizeof params->reserved))
        return reserved_error("pool", error);
    if (check_named("mode", (int)params->mode, (struct names){.list = MODE_NAMES}, error) ||
        check_named("index", (int)params->index, (struct names){.list = INDEX_NAMES}, error) ||
        check_named("ties", (int)params->ties, (struct names){.list = TIES_NAMES}, error) ||
        check_named("max_init", (int)params->max_init, (struct names){.list = MAX_INIT_NAMES},
                    error))
        return REFOPS_BAD_INPUT;
    if (params->divisor < 0)
        return bad_input(error, "divisor: %d; it must be at least 1, or 0 for the mode's own",
                         params->divisor);
    if (params->divisor && params->mode == REFOPS_POOL_MAX)
        return bad_input(error, "divisor: only an average has one; add %smode=avg",
                         op == REFOPS_CONVPOOL ? "pool_" : "");
    if (!is_adaptive(op) && (params->out[0] || params->out[1] || params->out[2]))
        return bad_input(error, "out: only adaptive_pool takes its output's size");
    if (!is_adaptive(op) && params->window[0] == 0)
        return bad_input(error, "%s is missing; give the window's size, such as 3 or 2x3",
                         op == REFOPS_CONVPOOL ? "pool_window" : "window");
    if (params->index != REFOPS_INDEX_NONE && params->mode != REFOPS_POOL_MAX)
        return bad_input(error, "index: only mode=max has one, not mode=%s",
                         MODE_NAMES[params->mode]);
    if (params->index != REFOPS_INDEX_NONE && op == REFOPS_CONVPOOL)
        return bad_input(error, "index: convpool gives none; use conv and then pool");
    if (is_backward(op) && (params->clamp.has_min || params->clamp.has_max))
        return bad_input(error, "clamp_min and clamp_max are not for %spool_backward",
                         is_adaptive(op) ? "adaptive_" : "");
    return REFOPS_OK;
}

static refops_status resolve_axes(struct pool *pool, const struct view *image, const char *prefix,
                                  refops_error *error)
{
    refops_pool_params *params = &pool->params;
    for (int i = pool->spatial_rank; i < 3; i++) {
        if (params->window[i] > 1)
            return bad_input(error, "%swindow: %d values, but the data is %d-D", prefix, i + 1,
                             pool->spatial_rank);
        params->window[i] = 1;
    }
    const struct window_request request = {
        .key_prefix = prefix,
        .taps_key = "window",
        .spatial_rank = pool->spatial_rank,
        .input = image->dims.size + LOGICAL_RANK - pool->spatial_rank,
        .taps = params->window,
        .stride = params->stride,
        .dilation = params->dilation,
        .pad_begin = params->pad_begin,
        .pad_end = params->pad_end,
        .stride_defaults_to_taps = true,
        .padding = params->padding,
        .ceil = params->ceil,
    };
    const refops_status status = window_resolve(&request, &pool->d, &pool->h, &pool->w, error);
    if (status != REFOPS_OK)
        return status;
    params->padding = REFOPS_PAD_EXPLICIT;
    window_write_back(&pool->d, &pool->h, &pool->w, pool->spatial_rank, params->stride,
                      params->dilation, params->pad_begin, params->pad_end);

    if (saturating_mul(pool->d.taps * pool->h.taps, pool->w.taps) > MAX_WINDOW_NUMBER)
        return error_set(error, REFOPS_TOO_LARGE, "%swindow: it is past the limit of 2^31 - 1 taps",
                         prefix);
    const refops_axis *const axes[] = {&pool->d, &pool->h, &pool->w};
    for (int i = 0; i < 3 && params->mode != REFOPS_POOL_AVG; i++) {
        if (axis_suspect_windows(axes[i]) > 1 << 24)
            return error_set(error, REFOPS_TOO_LARGE,
                             "%sdilation: it exceeds the image on axis %c, which limits that axis "
                             "to 2^24 pixels",
                             prefix, "dhw"[i]);
        const int64_t empty = axis_find_empty_window(axes[i]);
        if (empty != NO_OUTPUT)
            return bad_input(error,
                             "%spad: window %" PRId64 " on axis %c has no tap in the image, so it "
                             "has no %s; pad less than the window spans",
                             prefix, empty, "dhw"[i],
                             params -> mode == REFOPS_POOL_MAX ? "maximum" : "average");
    }
    return REFOPS_OK;
}

static refops_status resolve_adaptive_axes(struct pool *pool, const struct view *image,
                                           refops_error *error)
{
    refops_pool_params *params = &pool->params;
    refops_axis *const axes[] = {&pool->d, &pool->h, &pool->w};
    if (params->mode == REFOPS_POOL_AVG_EXCLUDE_PAD)
        return bad_input(error, "mode: adaptive windows have no padding to exclude; say mode=avg");
    pool->d = pool->h = pool->w = UNUSED_AXIS;
    for (int i = 0; i < 3; i++) {
        if (params->window[i] || params->stride[i] || params->dilation[i] || params->pad_begin[i] ||
            params->pad_end[i] || params->padding || params->ceil)
            return bad_input(error, "window, stride, dilation, pad and ceil are not for "
                                    "adaptive_pool, whose windows follow from out");
        if (i >= pool->spatial_rank) {
            if (params->out[i] > 1)
                return bad_input(error, "out: %d values, but the data is %d-D", i + 1,
                                 pool->spatial_rank);
            params->out[i] = 1;
            continue;
        }
        const int slot = 3 - pool->spatial_rank + i;
        const int64_t input = image->dims.size[AXIS_D + slot];
        if (params->out[i] < 1 || params->out[i] > MAX_WINDOW_NUMBER)
            return bad_input(error, "out: %" PRId64 " on axis %c; it must be 1 to 2^31 - 1",
                             params->out[i], "dhw"[slot]);
        if (input > MAX_WINDOW_NUMBER)
            return error_set(error, REFOPS_TOO_LARGE,
                             "src: axis %c is past adaptive_pool's limit of 2^31 - 1 pixels",
                             "dhw"[slot]);
        *axes[slot] = axis_adaptive(input, params->out[i]);
    }
    if (pool_window_taps(pool) > MAX_WINDOW_NUMBER) /* at most the plane, so it cannot overflow */
        return error_set(error, REFOPS_TOO_LARGE,
                         "out: it makes a window past the limit of 2^31 - 1 taps");
    return REFOPS_OK;
}

/* At most how many bits the least common multiple of an axis's tap counts has. */
static int64_t divisor_bits(const refops_axis *axis)
{
    const int64_t most = min64(axis->taps, axis->pad_begin + axis->input + axis->pad_end);
    const int64_t border_windows = ceil_div(axis->pad_begin, axis->stride) +
                                   ceil_div(max64(axis->pad_end, 0), axis->stride) + 2;
    /* lcm(1..k) < 3^k, and each distinct count has 31 bits at most. */
    return min64(most * 8 / 5 + 1, 31 * min64(border_windows, axis->output));
}

/* At most how many windows hold one pixel. */
static int64_t windows_on_pixel(const refops_axis *axis)
{
    if (axis_is_uneven(axis)) /* adaptive windows are their own inverse */
        return axis_adaptive(axis->output, axis->input).taps;
    const int64_t span = (axis->taps - 1) * axis->dilation + 1;
    return min64(min64(axis->taps, axis->output), ceil_div(span, axis->stride));
}

int64_t pool_windows_on_pixel(const struct pool *pool)
{
    return windows_on_pixel(&pool->d) * windows_on_pixel(&pool->h) * windows_on_pixel(&pool->w);
}

static refops_status check_divisors(const struct pool *pool, refops_error *error)
{
    /* A window may have any number of maxima, up to its taps. */
    const int64_t windows = pool_windows_on_pixel(pool);
    if (pool->params.mode == REFOPS_POOL_MAX && pool->params.ties == REFOPS_TIES_SPLIT &&
        min64(pool_window_taps(pool) * 8 / 5 + 1, 31 * windows) > FRACTION_BITS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "window: under ties=split its shares have too many different divisors for "
                         "an exact gradient; the limit is 5000 taps, or 260 windows on one pixel");

    /* Under `avg` only an overhanging window's divisor differs. */
    if (pool->params.mode != REFOPS_POOL_AVG_EXCLUDE_PAD || pool->params.divisor ||
        divisor_bits(&pool->d) + divisor_bits(&pool->h) + divisor_bits(&pool->w) <= FRACTION_BITS)
        return REFOPS_OK;
    return error_set(error, REFOPS_TOO_LARGE,
                     "window: its averages have too many different divisors for an exact "
                     "gradient; the limit is padded windows whose sides add up to 5000");
}

static refops_status resolve_index(struct pool *pool, const refops_call *call,
                                   const struct view *output, refops_error *error)
{
    const refops_index kind = pool->params.index;
    if (kind == REFOPS_INDEX_NONE && call->index)
        return bad_input(error, "index: there is a tensor, but its encoding is not given; "
                                "set index to image or window");
    if (kind == REFOPS_INDEX_NONE || (is_backward(call->op) && !call->index))
        return REFOPS_OK;

    const refops_status status = view_of_deduced(&pool->index, ROLE_INDEX, call->index,
                                                 &output->dims, REFOPS_I64, &output->layout, error);
    if (status != REFOPS_OK)
        return status;
    const struct dtype *type = pool->index.type;
    if (!type->is_index)
        return bad_input(error, "index_dtype: %s; it must be i64, i32, u8, u16, u32 or u64",
                         type->name);
    const int64_t positions = kind == REFOPS_INDEX_WINDOW
                                  ? pool_window_taps(pool)
                                  : pool->d.input * pool->h.input * pool->w.input;
    if ((double)(positions - 1) > type->highest)
        return bad_input(error,
                         "index_dtype: %s holds %.0f at most, but index=%s reaches %" PRId64
                         "; choose a wider one",
                         type->name, type->highest, INDEX_NAMES[kind], positions - 1);
    return REFOPS_OK;
}

/* The tensor that gives the image's shape: src, or else its gradient. */
static refops_status resolve_image(struct pool *pool, const refops_call *call,
                                   const struct view *convolved, refops_error *error)
{
    if (convolved) {
        pool->src = *convolved;
        return REFOPS_OK;
    }
    const bool needs_src = !is_backward(call->op) || !call->src_grad ||
                           (pool->params.mode == REFOPS_POOL_MAX && !call->index);
    if (call->src || needs_src)
        return view_of_image(&pool->src, ROLE_SRC, call->src, error);
    const refops_status status =
        view_of_image(&pool->src_grad, ROLE_SRC_GRAD, call->src_grad, error);
    if (status == REFOPS_OK && !call->src_grad->dtype && call->dst_grad &&
        dtype_of(call->dst_grad->dtype))
        pool->src_grad.type = dtype_of(call->dst_grad->dtype);
    return status;
}

refops_status pool_resolve(struct pool *pool, const refops_call *call, const struct view *convolved,
                           const struct numerics *numerics, refops_error *error)
{
    *pool = (struct pool){.adapts = is_adaptive(call->op), .numerics = *numerics};
    if (call->pool)
        pool->params = *call->pool;
    pool->params.ceil = pool->params.ceil != 0;
    refops_status status = check_params(&pool->params, call->op, error);
    if (status == REFOPS_OK)
        status = resolve_image(pool, call, convolved, error);
    if (status != REFOPS_OK)
        return status;

    struct view *image = view_present(&pool->src) ? &pool->src : &pool->src_grad;
    if (convolved && pool->params.channels)
        return bad_input(error, "channels: set it in the convolution's parameters");
    if (view_fill(image, 'c', pool->params.channels, "channels", error))
        return REFOPS_BAD_INPUT;
    pool->params.channels = 0; /* the views hold it now */
    pool->spatial_rank = image->layout.spatial_rank;
    pool->batch = image->dims.size[AXIS_N];
    pool->channels = image->dims.size[AXIS_C];
    status = pool->adapts ? resolve_adaptive_axes(pool, image, error)
                          : resolve_axes(pool, image, convolved ? "pool_" : "", error);
    if (status != REFOPS_OK)
        return status;

    const bool backward = is_backward(call->op);
    const enum role role = backward ? ROLE_DST_GRAD : ROLE_DST;
    struct view *pooled = backward ? &pool->dst_grad : &pool->dst;
    const struct shape dims = {
        LOGICAL_RANK,
        {pool->batch, pool->channels, pool->d.output, pool->h.output, pool->w.output}};
    status = view_of_deduced(pooled, role, call_tensor(call, role), &dims, image->type->id,
                             &image->layout, error);
    if (status == REFOPS_OK && backward && image == &pool->src)
        status = view_of_deduced(&pool->src_grad, ROLE_SRC_GRAD, call->src_grad, &image->dims,
                                 image->type->id, &image->layout, error);
    if (status == REFOPS_OK && backward)
        status = check_divisors(pool, error);
    if (status == REFOPS_OK)
        status = resolve_index(pool, call, pooled, error);
    if (status != REFOPS_OK)
        return status;

    if (view_check_dtype(image, image, error) || view_check_dtype(pooled, image, error) ||
        view_check_dtype(&pool->src_grad, image, error) ||
        view_check_zero(image, "src_zero", pool->params.zero, error))
        return REFOPS_BAD_INPUT;
    return clamp_resolve(&pool->params.clamp, pooled->type, error);
}
