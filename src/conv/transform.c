/* The error of Winograd and FFT kernels, which comes from a whole tile and not from one window:
 *
 *     E = c * eps_t * X * sqrt(sum w^2) + (C + 1) * eps * (X * sum |w| + |bias|)
 *
 * X is the largest of the data that can share a tile with the element, w are the weights that the
 * element is made with, and C is the number of planes that are summed. c is empirical.
 *
 * Among subnormals a rounding loses up to tiny_t, however small the number is. In each plane that
 * can befall a transformed weight, which then meets X; a transformed pixel, which meets w; and
 * their product. These errors add up as the others do, so E is at least
 *
 *     U = c * tiny_t * ((X + 1) * sqrt(C) + sqrt(sum w^2))
 *
 * tests/packaging/examples.sh runs a real Winograd kernel on subnormals, and fails without U.
 *
 *     direction        data, by                   weights, by                C
 *     forward          src, image and group       filter, output channel     input channels
 *     backward data    dst_grad, image and group  filter, input channel      output channels
 *     backward filter  src, input channel         dst_grad, output channel   images */
#include "conv/conv.h"

#include "core/error.h"
#include "core/integer.h"

#include <math.h>
#include <stdlib.h>

static const double FACTORS[] = {[REFOPS_TRANSFORM_WINOGRAD2] = 32,
                                 [REFOPS_TRANSFORM_WINOGRAD4] = 128,
                                 [REFOPS_TRANSFORM_ANY] = 512};

static const struct view *weights_of(const struct conv *conv)
{
    return conv->direction == CONV_BACKWARD_FILTER ? &conv->dst_grad : &conv->filter;
}

/* The slot of `largest` for an element of the data. */
static int64_t data_slot(const struct conv *conv, const int64_t *at)
{
    if (conv->direction == CONV_BACKWARD_FILTER)
        return at[AXIS_C];
    const int64_t per_group = conv_image(conv)->dims.size[AXIS_C] / conv->groups;
    return at[AXIS_N] * conv->groups + at[AXIS_C] / per_group;
}

/* The input channel that a filter's element reads. */
static int64_t input_channel(const struct conv *conv, const int64_t *at)
{
    return at[AXIS_O] / conv->oc_per_group * conv->ic_per_group + at[AXIS_I];
}

/* The slot of the sums for an element of the weights. */
static int64_t weight_slot(const struct conv *conv, const int64_t *at)
{
    switch (conv->direction) {
    case CONV_BACKWARD_DATA: return input_channel(conv, at);
    case CONV_BACKWARD_FILTER: return at[AXIS_C];
    case CONV_FORWARD: break;
    }
    return at[AXIS_O];
}

static double size_of(double x)
{
    return isnan(x) ? INFINITY : fabs(x);
}

refops_status conv_prepare(struct conv *conv, refops_error *error)
{
    conv_release(conv);
    const struct view *data = conv_image(conv), *weights = weights_of(conv);
    if (conv->numerics.transform == REFOPS_TRANSFORM_NONE || data->type->is_integer)
        return REFOPS_OK;

    const bool by_filter = conv->direction == CONV_BACKWARD_FILTER;
    const int64_t data_slots = conv->groups * (by_filter ? conv->ic_per_group : conv->batch);
    const int64_t weight_slots = conv_output(conv)->dims.size[by_filter ? AXIS_O : AXIS_C];
    struct transform_norms *norms = &conv->norms;
    norms->largest = calloc((size_t)(data_slots + 2 * weight_slots), sizeof(double));
    if (!norms->largest)
        return no_memory(error, "the norms of a transform");
    norms->sum_abs = norms->largest + data_slots;
    norms->sum_squares = norms->sum_abs + weight_slots;

    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        double *largest = &norms->largest[data_slot(conv, at)];
        *largest = fmax(*largest, size_of(view_get(data, at)));
    } while (shape_next(&data->dims, at));
    do {
        const double size = size_of(view_get(weights, at));
        norms->sum_abs[weight_slot(conv, at)] += size;
        norms->sum_squares[weight_slot(conv, at)] += size * size;
    } while (shape_next(&weights->dims, at));
    return REFOPS_OK;
}

void conv_release(struct conv *conv)
{
    free(conv->norms.largest);
    conv->norms = (struct transform_norms){0};
}

double conv_transform_error(const struct conv *conv, const int64_t *at, double addends)
{
    const struct transform_norms *norms = &conv->norms;
    if (!norms->largest)
        return 0;

    int64_t data = input_channel(conv, at), channel = at[AXIS_O], planes = conv->batch;
    if (conv->direction != CONV_BACKWARD_FILTER) {
        const int64_t per_group = conv_output(conv)->dims.size[AXIS_C] / conv->groups;
        data = at[AXIS_N] * conv->groups + at[AXIS_C] / per_group;
        channel = at[AXIS_C];
        planes = conv_image(conv)->dims.size[AXIS_C] / conv->groups;
    }
    const double x = norms->largest[data], sum_abs = norms->sum_abs[channel];
    if (isinf(x) || isinf(sum_abs))
        return INFINITY;

    const struct numerics *numerics = &conv->numerics;
    const struct format *const formats[] = {
        numerics->acc, numerics->operands ? numerics->operands : numerics->acc,
        conv_image(conv)->type->format, weights_of(conv)->type->format};
    double eps_t = 0, tiny_t = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct format *format = formats[i];
        eps_t = fmax(eps_t, format->eps);
        tiny_t = fmax(tiny_t, numerics->ftz ? format->least_normal : format->least_subnormal);
    }
    const double c = FACTORS[numerics->transform], eps = numerics->acc->eps;
    const double norm = sqrt(norms->sum_squares[channel]);
    const double error =
        c * eps_t * x * norm +
        (double)(planes + 1) * eps * (x * sum_abs + (isfinite(addends) ? addends : 0));
    if (x == 0 || sum_abs == 0) /* every product is 0, in any basis */
        return error;
    return fmax(error, c * tiny_t * ((x + 1) * sqrt((double)planes) + norm));
}
