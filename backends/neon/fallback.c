#include "fallback.h"

#include "common/element.h"
#include "geometry.h"
#include "scalar.h"
#include "work.h"

#include <math.h>

enum { COORDINATES = 5 };

/* In any layout an element's offset is a sum of one term per coordinate. Tables of those terms
 * keep divisions out of the loops, which makes them a fair baseline for the benchmark. */
struct addresses {
    const int64_t *n, *c, *d, *h, *w;
};

struct fallback {
    const refops_call *call;
    struct addresses src, filter, dst;
};

/* Builds tables from `next` on, or only counts their entries if that is NULL. */
struct table_builder {
    int64_t *next;
    int64_t entries;
};

static struct addresses tabulate(struct table_builder *builder, const refops_tensor *tensor,
                                 int64_t n, int64_t c, int64_t d, int64_t h, int64_t w)
{
    const int64_t sizes[COORDINATES] = {n, c, d, h, w};
    const int64_t *tables[COORDINATES];
    for (int axis = 0; axis < COORDINATES; axis++) {
        tables[axis] = builder->next;
        builder->entries += sizes[axis];
        for (int64_t at[COORDINATES] = {0}; builder->next && at[axis] < sizes[axis]; at[axis]++)
            *builder->next++ = element_offset(tensor, at[0], at[1], at[2], at[3], at[4]);
    }
    return (struct addresses){tables[0], tables[1], tables[2], tables[3], tables[4]};
}

static const refops_axis *output_axes(const refops_call *call)
{
    return call->op == REFOPS_CONV ? call->geometry->conv : call->geometry->pool;
}

static struct fallback fallback_plan(const refops_call *call, struct table_builder *builder)
{
    const refops_geometry *geometry = call->geometry;
    const refops_axis *in = call->op == REFOPS_POOL ? geometry->pool : geometry->conv;
    const refops_axis *out = output_axes(call);
    struct fallback plan = {.call = call};
    plan.src = tabulate(builder, call->src, geometry->batch, geometry->src_channels,
                        in[AXIS_D].input, in[AXIS_H].input, in[AXIS_W].input);
    plan.dst = tabulate(builder, call->dst, geometry->batch, geometry->dst_channels,
                        out[AXIS_D].output, out[AXIS_H].output, out[AXIS_W].output);
    if (call->filter)
        plan.filter = tabulate(builder, call->filter, geometry->dst_channels,
                               geometry->src_channels / geometry->groups, in[AXIS_D].taps,
                               in[AXIS_H].taps, in[AXIS_W].taps);
    return plan;
}

/* The input that output o's tap k reads. */
static int64_t input_at(const refops_axis *axis, int64_t o, int64_t k, int flip)
{
    return o * axis->stride - axis->pad_begin + tap_distance(axis, k, flip);
}

static bool in_image(const refops_axis *axes, int64_t id, int64_t ih, int64_t iw)
{
    return id >= 0 && id < axes[AXIS_D].input && ih >= 0 && ih < axes[AXIS_H].input && iw >= 0 &&
           iw < axes[AXIS_W].input;
}

/* A sum of floats or of integers: the other stays 0. */
struct total {
    float real;
    int64_t integer;
};

/* Adds one tap's products, over the channels of oc's group. */
static void add_tap(const struct fallback *plan, int64_t oc, int64_t pixel, int64_t tap,
                    struct total *total)
{
    const refops_call *call = plan->call;
    const refops_geometry *geometry = call->geometry;
    const int64_t count = geometry->src_channels / geometry->groups;
    const int64_t *src_c = plan->src.c + oc / (geometry->dst_channels / geometry->groups) * count;
    if (is_float(call->src->dtype)) {
        for (int64_t ic = 0; ic < count; ic++)
            total->real = fmaf(load_float(call->src, pixel + src_c[ic]),
                               load_float(call->filter, tap + plan->filter.c[ic]), total->real);
        return;
    }
    const refops_quant *quant = &call->conv->quant;
    const int64_t filter_zero = quant->filter_zeros ? quant->filter_zeros[oc] : quant->filter_zero;
    for (int64_t ic = 0; ic < count; ic++)
        total->integer += (load_integer(call->src, pixel + src_c[ic]) - quant->src_zero) *
                          (load_integer(call->filter, tap + plan->filter.c[ic]) - filter_zero);
}

static void add_element(const refops_tensor *tensor, int64_t offset, struct total *total)
{
    if (is_float(tensor->dtype))
        total->real += load_float(tensor, offset);
    else
        total->integer += load_integer(tensor, offset);
}

static double convolve(const struct fallback *plan, int64_t n, int64_t oc, int64_t od, int64_t oh,
                       int64_t ow)
{
    const refops_call *call = plan->call;
    const refops_axis *axes = call->geometry->conv;
    const struct addresses *src = &plan->src, *filter = &plan->filter;
    struct total total = {0};
    for (int64_t kd = 0; kd < axes[AXIS_D].taps; kd++)
        for (int64_t kh = 0; kh < axes[AXIS_H].taps; kh++)
            for (int64_t kw = 0; kw < axes[AXIS_W].taps; kw++) {
                const int64_t id = input_at(&axes[AXIS_D], od, kd, call->conv->flip);
                const int64_t ih = input_at(&axes[AXIS_H], oh, kh, call->conv->flip);
                const int64_t iw = input_at(&axes[AXIS_W], ow, kw, call->conv->flip);
                if (in_image(axes, id, ih, iw))
                    add_tap(plan, oc, src->n[n] + src->d[id] + src->h[ih] + src->w[iw],
                            filter->n[oc] + filter->d[kd] + filter->h[kh] + filter->w[kw], &total);
            }
    if (call->bias)
        add_element(call->bias, position_offset(call->bias, oc), &total);
    if (call->residual)
        add_element(call->residual, element_offset(call->residual, n, oc, od, oh, ow), &total);
    return is_float(call->src->dtype) ? scalar_activate(call, total.real)
                                      : scalar_requantise(call, oc, total.integer);
}

/* What the pooling stage reads. A convpool convolves a pixel again for each window. */
static double pool_input(const struct fallback *plan, int64_t n, int64_t c, int64_t id, int64_t ih,
                         int64_t iw)
{
    if (plan->call->op == REFOPS_CONVPOOL)
        return convolve(plan, n, c, id, ih, iw);
    const refops_tensor *tensor = plan->call->src;
    const struct addresses *src = &plan->src;
    const int64_t offset = src->n[n] + src->c[c] + src->d[id] + src->h[ih] + src->w[iw];
    return is_float(tensor->dtype) ? load_float(tensor, offset)
                                   : (double)load_integer(tensor, offset);
}

struct window {
    double value;           /* the maximum or the sum */
    int64_t index;          /* of the maximum */
    int64_t pixels, padded; /* taps in the image, and in its stated padding */
};

static bool replaces(const refops_call *call, const struct window *window, double x)
{
    if (window->pixels == 0 || isnan(x))
        return window->pixels == 0 || !isnan(window->value) || call->pool->ties == REFOPS_TIES_LAST;
    return call->pool->ties == REFOPS_TIES_LAST ? x >= window->value : x > window->value;
}

static struct window read_window(const struct fallback *plan, int64_t n, int64_t c, int64_t od,
                                 int64_t oh, int64_t ow)
{
    const refops_call *call = plan->call;
    const refops_axis *d = call->geometry->pool, *h = d + 1, *w = d + 2;
    struct window window = {0};
    for (int64_t kd = 0; kd < d->taps; kd++)
        for (int64_t kh = 0; kh < h->taps; kh++)
            for (int64_t kw = 0; kw < w->taps; kw++) {
                const int64_t id = input_at(d, od, kd, 0), ih = input_at(h, oh, kh, 0);
                const int64_t iw = input_at(w, ow, kw, 0);
                if (!in_image(d, id, ih, iw)) {
                    window.padded += id < d->input + d->pad_end && ih < h->input + h->pad_end &&
                                     iw < w->input + w->pad_end;
                    continue;
                }
                const double x = pool_input(plan, n, c, id, ih, iw);
                if (call->pool->mode != REFOPS_POOL_MAX) {
                    window.value += x;
                } else if (replaces(call, &window, scalar_comparable(call, x))) {
                    window.value = scalar_comparable(call, x);
                    window.index = call->pool->index == REFOPS_INDEX_WINDOW
                                       ? (kd * h->taps + kh) * w->taps + kw
                                       : (id * h->input + ih) * w->input + iw;
                }
                window.pixels++;
            }
    return window;
}

static void write_output(const struct fallback *plan, int64_t n, int64_t c, int64_t od, int64_t oh,
                         int64_t ow)
{
    const refops_call *call = plan->call;
    const struct addresses *dst = &plan->dst;
    const int64_t offset = dst->n[n] + dst->c[c] + dst->d[od] + dst->h[oh] + dst->w[ow];
    if (call->op == REFOPS_CONV) {
        scalar_store(call, &call->conv->clamp, offset, convolve(plan, n, c, od, oh, ow));
        return;
    }
    const struct window window = read_window(plan, n, c, od, oh, ow);
    double value = window.value;
    if (call->pool->mode == REFOPS_POOL_AVG)
        value = (value + (double)(window.padded * call->pool->zero)) /
                (double)(window.pixels + window.padded);
    else if (call->pool->mode == REFOPS_POOL_AVG_EXCLUDE_PAD)
        value /= (double)window.pixels;
    scalar_store(call, &call->pool->clamp, offset, value);
    if (call->index)
        store_integer(call->index, element_offset(call->index, n, c, od, oh, ow), window.index);
}

static void write_planes(const void *argument, int64_t first, int64_t end, void *scratch)
{
    (void)scratch;
    const struct fallback *plan = argument;
    const int64_t channels = plan->call->geometry->dst_channels;
    const refops_axis *axes = output_axes(plan->call);
    for (int64_t plane = first; plane < end; plane++)
        for (int64_t od = 0; od < axes[AXIS_D].output; od++)
            for (int64_t oh = 0; oh < axes[AXIS_H].output; oh++)
                for (int64_t ow = 0; ow < axes[AXIS_W].output; ow++)
                    write_output(plan, plane / channels, plane % channels, od, oh, ow);
}

static struct work fallback_work(const refops_call *call)
{
    const refops_geometry *geometry = call->geometry;
    struct table_builder counter = {0};
    fallback_plan(call, &counter);
    const double terms = call->op == REFOPS_POOL ? pool_taps(geometry) : conv_products(geometry);
    return work_plan(call, geometry->batch * geometry->dst_channels, terms,
                     counter.entries * (int64_t)sizeof(int64_t), 0);
}

size_t fallback_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct work work = fallback_work(call);
    return work_bytes(&work);
}

int fallback_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    const struct work work = fallback_work(call);
    const int status = work_check(&work, call, error);
    if (status != REFOPS_OK)
        return status;
    struct table_builder builder = {.next = work_shared(call)};
    const struct fallback plan = fallback_plan(call, &builder);
    work_run(&work, call, work.tasks, write_planes, &plan);
    return REFOPS_OK;
}
