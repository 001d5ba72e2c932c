#include "kernel.h"

#include <float.h>
#include <math.h>

struct pooling {
    const struct job *job;
    const refops_pool_params *params;
    const refops_axis *axes;
    refops_dtype dtype;
    int64_t taps[3];
    struct array src, dst;
};

/* One output element. */
struct window {
    int64_t n, c, at[3];
};

/* A maximum, and its position in both encodings. */
struct winner {
    double value;
    int64_t in_image, in_window;
};

static struct array new_planes(struct job *job, bool pooled)
{
    const refops_axis *axes = job->geometry->pool;
    return array_new(job, job->geometry->batch, job->geometry->dst_channels,
                     pooled ? axes[0].output : axes[0].input,
                     pooled ? axes[1].output : axes[1].input,
                     pooled ? axes[2].output : axes[2].input);
}

static struct pooling start(struct job *job, struct array src, refops_dtype dtype)
{
    const refops_axis *axes = job->geometry->pool;
    return (struct pooling){
        job, job->call->pool,      axes, dtype, {axes[0].taps, axes[1].taps, axes[2].taps},
        src, new_planes(job, true)};
}

static bool next_window(const struct pooling *pool, struct window *window)
{
    if (next_position(window->at, pool->dst.size + 2))
        return true;
    window->c = (window->c + 1) % pool->dst.size[1];
    window->n += window->c == 0;
    return window->n < pool->dst.size[0];
}

/* The pooling as one window sees it. An adaptive one has axes of its own, which go in `own`. */
static struct pooling seen_from(struct pooling pool, const struct window *window, refops_axis *own)
{
    if (!pool.params->out[0])
        return pool;
    const enum mutation mutation = pool.job->mutation;
    bool shrinks = true;
    for (int i = 0; i < 3; i++)
        shrinks = shrinks && pool.axes[i].input >= pool.axes[i].output;
    for (int i = 0; i < 3; i++) {
        const int64_t input = pool.axes[i].input, output = pool.axes[i].output, o = window->at[i];
        int64_t first = o * input / output, end = ((o + 1) * input + output - 1) / output;
        if (mutation == WINDOWS_ALIKE && shrinks) {
            first = o * (input / output);
            end = input - (output - 1 - o) * (input / output);
        }
        if (mutation == WINDOW_END_FLOORED && shrinks && pool.job->geometry->spatial_rank == 3)
            end = (o + 1) * input / output;
        pool.taps[i] = end - first;
        own[i] = (refops_axis){input, output, end - first, 0, 1, -first, 0};
    }
    pool.axes = own;
    return pool;
}

static int64_t image_position(const struct pooling *pool, const int64_t *at)
{
    return (at[0] * pool->axes[1].input + at[1]) * pool->axes[2].input + at[2];
}

static bool touches_padding(const struct pooling *pool, const struct window *window)
{
    int64_t at[3];
    const int64_t first[3] = {0},
                  last[] = {pool->taps[0] - 1, pool->taps[1] - 1, pool->taps[2] - 1};
    return !find_input(pool->axes, window->at, first, at) ||
           !find_input(pool->axes, window->at, last, at);
}

/* A pixel as the maximum compares it. */
static double compared(const struct pooling *pool, const struct window *window, const int64_t *at)
{
    const struct job *job = pool->job;
    const double x = *array_at(pool->src, window->n, window->c, at);
    const int64_t channels = pool->src.size[1];
    const bool in_tail = channels > 4 && window->c >= channels / 4 * 4;
    if (isnan(x) &&
        (job->call->options->nan == REFOPS_NAN_IGNORE || (job->mutation == NAN_LANES && in_tail)))
        return -INFINITY;
    if (job->mutation == U8_AS_SIGNED && pool->dtype == REFOPS_U8 && x > INT8_MAX &&
        strpbrk(job->call->src->layout, "123456789"))
        return x - 256;
    return x;
}

static struct winner find_maximum(const struct pooling *pool, const struct window *window)
{
    const enum mutation mutation = pool->job->mutation;
    const bool later_wins = pool->params->ties == REFOPS_TIES_LAST || mutation == TIE_RULE;
    struct winner best = {0, -1, -1};
    if (mutation == MAX_FROM_ZERO && pool->dtype == REFOPS_F32 && touches_padding(pool, window))
        best = (struct winner){0, 0, 0};
    if (mutation == MAX_FROM_LOWEST)
        best = (struct winner){pool->dtype == REFOPS_F16 ? -65504 : saturate(pool->dtype, -FLT_MAX),
                               0, 0};
    int64_t tap[3] = {0}, at[3], position = 0;
    do {
        if (find_input(pool->axes, window->at, tap, at)) {
            const double x = compared(pool, window, at);
            if (best.in_image < 0 || x > best.value || (later_wins && x == best.value) ||
                (isnan(x) && !isnan(best.value)))
                best = (struct winner){x, image_position(pool, at), position};
        }
        position++;
    } while (next_position(tap, pool->taps));
    if (mutation == U8_AS_SIGNED && pool->dtype == REFOPS_U8 && best.value < 0)
        best.value += 256;
    return best;
}

static int64_t divisor_of(const struct pooling *pool, const struct window *window)
{
    const enum mutation mutation = pool->job->mutation;
    const bool counts_padding = pool->params->mode == REFOPS_POOL_AVG;
    int64_t divisor = 1;
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = &pool->axes[i];
        const int64_t begin = counts_padding ? -axis->pad_begin : 0;
        int64_t end = axis->input + (counts_padding ? axis->pad_end : 0), count = 0;
        if ((mutation == OVERHANG_COUNTED || mutation == STAGE_OVERHANG) && counts_padding)
            end = INT64_MAX;
        if (mutation == PADDING_COUNTED && !counts_padding && axis->pad_end > axis->pad_begin)
            end += axis->pad_end - axis->pad_begin;
        for (int64_t tap = 0; tap < axis->taps; tap++) {
            const int64_t at =
                window->at[i] * axis->stride + tap * axis->dilation - axis->pad_begin;
            count += at >= begin && at < end;
        }
        divisor *= count;
    }
    return divisor;
}

static double average(const struct pooling *pool, const struct window *window)
{
    const struct job *job = pool->job;
    const int64_t divisor = divisor_of(pool, window);
    float sum = 0;
    int64_t tap[3] = {0}, at[3], total = divisor * pool->params->zero;
    do {
        if (!find_input(pool->axes, window->at, tap, at))
            continue;
        const double x = *array_at(pool->src, window->n, window->c, at);
        sum += (float)x;
        total += is_float(pool->dtype) ? 0 : (int64_t)x - pool->params->zero;
    } while (next_position(tap, pool->taps));
    if (is_float(pool->dtype))
        return sum / (float)divisor;
    if (job->mutation == SUM_IN_I16 && pool->dtype != REFOPS_I32)
        total = (int16_t)total;
    return round_whole(job->mutation == AVERAGE_TRUNCATES ? REFOPS_ROUND_ZERO
                                                          : job->call->options->round,
                       (double)total / (double)divisor);
}

/* A kernel that counts one window too many in each row writes its rows at that pitch. */
static void skew_rows(struct job *job, const struct pooling *pool)
{
    const refops_axis *w = &pool->axes[2];
    const int64_t room = w->pad_begin + w->input + w->pad_end - (w->taps - 1) * w->dilation - 1;
    if (!pool->params->ceil || (room + w->stride - 1) / w->stride + 1 == w->output)
        return;
    const struct array right = new_planes(job, true);
    memcpy(right.values, pool->dst.values, (size_t)right.count * sizeof(double));
    for (int64_t i = 0; i < right.count; i++) {
        const int64_t row = i / (w->output + 1), column = i % (w->output + 1);
        pool->dst.values[i] = column < w->output ? right.values[row * w->output + column] : 0;
    }
}

static void pool_forward(struct job *job, struct array src, refops_fn late_act)
{
    const struct pooling pool = start(job, src, job->call->dst->dtype);
    const struct array index = new_planes(job, true);
    const int64_t plane = src.size[2] * src.size[3] * src.size[4];
    struct window window = {0};
    int64_t i = 0;
    do {
        const bool is_max = pool.params->mode == REFOPS_POOL_MAX;
        refops_axis own[3];
        const struct pooling seen = seen_from(pool, &window, own);
        struct winner best = is_max ? find_maximum(&seen, &window)
                                    : (struct winner){.value = average(&seen, &window)};
        best.in_image += job->mutation == INDEX_ORIGIN ? window.c * plane : 0;
        index.values[i] =
            (double)(pool.params->index == REFOPS_INDEX_IMAGE ? best.in_image : best.in_window);
        pool.dst.values[i] =
            apply_clamp(job, &pool.params->clamp, activate(job, late_act, best.value));
        if (job->mutation == COUNT_16_BITS && window.at[2] >= (uint16_t)pool.dst.size[4])
            pool.dst.values[i] = UNWRITTEN;
        i++;
    } while (next_window(&pool, &window));
    if (job->mutation == CEIL_EXTRA_WINDOW)
        skew_rows(job, &pool);
    array_store(job, pool.dst, job->call->dst);
    if (job->call->index)
        array_store(job, index, job->call->index);
}

void run_pool(struct job *job)
{
    const refops_tensor *src = job->call->src;
    if (job->mutation == TAIL_LOAD) {
        const size_t bytes =
            (size_t)(position_offset(src, element_count(src) - 1) + 1) * element_bytes(src->dtype);
        (void)((const volatile char *)src->data)[(bytes + 15) / 16 * 16 - 1];
    }
    pool_forward(job, array_load(job, src, new_planes(job, false)), REFOPS_IDENTITY);
}

void run_convpool(struct job *job)
{
    const bool is_late = job->mutation == POOL_BEFORE_ACT && is_float(job->call->src->dtype) &&
                         job->call->pool->mode == REFOPS_POOL_MAX;
    pool_forward(job, convolve(job, is_late), is_late ? job->call->conv->act : REFOPS_IDENTITY);
}

/* `index` is the saved one, or negative if there is none. */
static void send_back(const struct pooling *pool, const struct window *window, int64_t index,
                      struct array src_grad)
{
    const refops_pool_params *params = pool->params;
    const bool is_max = params->mode == REFOPS_POOL_MAX;
    const struct winner best =
        is_max && index < 0 ? find_maximum(pool, window) : (struct winner){0};
    float divisor = is_max ? 1 : (float)divisor_of(pool, window);
    if (pool->job->mutation == F16_DIVISOR && pool->job->call->src_grad->dtype == REFOPS_F16 &&
        divisor > 65504)
        divisor = INFINITY;
    const float share = (float)*array_at(pool->dst, window->n, window->c, window->at) / divisor;
    int64_t tap[3] = {0}, at[3], position = -1;
    do {
        position++;
        if (!find_input(pool->axes, window->at, tap, at))
            continue;
        bool reaches = !is_max || position == best.in_window;
        if (index >= 0)
            reaches = index ==
                      (params->index == REFOPS_INDEX_IMAGE ? image_position(pool, at) : position);
        else if (is_max && params->ties == REFOPS_TIES_ALL)
            reaches = compared(pool, window, at) == best.value;
        double *sum = array_at(src_grad, window->n, window->c, at);
        if (reaches)
            *sum =
                is_max && pool->job->mutation == OVERLAP_OVERWRITES ? share : (float)*sum + share;
    } while (next_position(tap, pool->taps));
}

void run_pool_backward(struct job *job)
{
    const refops_call *call = job->call;
    const struct pooling pool = start(job, new_planes(job, false), call->src_grad->dtype);
    const struct array src_grad = new_planes(job, false), index = new_planes(job, true);
    array_load(job, call->dst_grad, pool.dst);
    if (call->src)
        array_load(job, call->src, pool.src);
    if (call->index)
        array_load(job, call->index, index);
    struct window window = {0};
    int64_t i = 0;
    do {
        refops_axis own[3];
        const struct pooling seen = seen_from(pool, &window, own);
        if (window.n == 0 || job->mutation != FIRST_IMAGE || job->geometry->spatial_rank < 3)
            send_back(&seen, &window, call->index ? (int64_t)index.values[i] : -1, src_grad);
        i++;
    } while (next_window(&pool, &window));
    array_store(job, src_grad, call->src_grad);
}
