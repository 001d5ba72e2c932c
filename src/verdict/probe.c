#include "verdict/probe.h"

#include "core/error.h"
#include "core/integer.h"
#include "numeric/activation.h"
#include "numeric/interval.h"

#include <math.h>
#include <stdlib.h>

bool probe_applies(const struct problem *problem)
{
    return problem->op->convolves && !problem_output(problem)->type->is_integer &&
           !problem->numerics.sequential;
}

static void record(struct trace *trace, const struct event *event)
{
    struct probe *probe = (struct probe *)trace;
    struct product *next = &probe->products[probe->terms.count];
    if (event->kind == EVENT_PRODUCT && (event->x.padding || event->w.padding))
        *next = (struct product){0, 0};
    else if (event->kind == EVENT_PRODUCT)
        *next = (struct product){(float)event->x.value, (float)event->w.value};
    else if (event->kind == EVENT_BIAS || event->kind == EVENT_RESIDUAL)
        *next = (struct product){(float)event->x.value, 1};
    else
        return;
    probe->terms.count++;
}

static struct terms grid_of(const struct conv *conv)
{
    const refops_axis d = conv->d, h = conv->h, w = conv->w;
    switch (conv->direction) {
    case CONV_BACKWARD_DATA:
        return (struct terms){.size = {w.taps, h.taps, d.taps, conv->oc_per_group}};
    case CONV_BACKWARD_FILTER:
        return (struct terms){.size = {w.output, h.output, d.output, conv->batch}};
    case CONV_FORWARD: break;
    }
    return (struct terms){.size = {conv->ic_per_group, w.taps, h.taps, d.taps}};
}

refops_status probe_open(struct probe *probe, const struct problem *problem, refops_error *error)
{
    enum { ADDENDS = 2 };
    const int64_t in_grid = conv_element_products(&problem->conv);
    *probe = (struct probe){
        .trace = {record},
        .problem = problem,
        .products = calloc((size_t)(in_grid + ADDENDS), sizeof *probe->products),
        .bins = malloc(sizeof *probe->bins),
        .terms = grid_of(&problem->conv),
    };
    probe->terms.products = probe->products;
    probe->terms.in_grid = in_grid;
    return probe->products && probe->bins ? REFOPS_OK : no_memory(error, "the terms of a sum");
}

void probe_close(struct probe *probe)
{
    free(probe->products);
    free(probe->bins);
}

int64_t probe_sums(const struct problem *problem)
{
    return problem->op->pools ? pool_window_taps(&problem->pool) : 1;
}

int64_t probe_terms(const struct problem *problem)
{
    return saturating_mul(conv_element_products(&problem->conv), probe_sums(problem));
}

bool probe_read(struct probe *probe, const int64_t *at, int64_t sum)
{
    const struct problem *problem = probe->problem;
    struct operand pixel;
    if (problem->op->pools) {
        pixel = pool_locate_tap(&problem->pool, at, sum);
        at = pixel.at;
        for (int axis = AXIS_D; axis <= AXIS_W; axis++)
            if (at[axis] < 0 || at[axis] >= problem->conv.dst.dims.size[axis])
                return false;
    }
    probe->terms.count = 0;
    probe->facts = conv_facts(&problem->conv, at, &probe->trace);
    return true;
}

bool probe_is_finite(const struct probe *probe)
{
    const struct sum_facts *facts = &probe->facts;
    return !facts->has_nan && !facts->has_plus_inf && !facts->has_minus_inf &&
           !sum_error_bound(&probe->problem->numerics, facts).overflows;
}

struct result probe_likely_result(struct probe *probe, const int64_t *at)
{
    struct problem sharp = *probe->problem;
    double *cap = &sharp.conv.numerics.error_cap;
    for (int64_t sum = 0; sum < probe_sums(&sharp); sum++)
        if (probe_read(probe, at, sum))
            *cap = probe_is_finite(probe) ? fmax(*cap, likely_error(&sharp.numerics, &probe->facts,
                                                                    &probe->terms, probe->bins))
                                          : INFINITY;
    if (!sharp.op->pools) /* its one sum is at hand */
        return conv_finish(&sharp.conv, at, &probe->facts, NULL);
    return problem_element(&sharp, sharp.op->output, at, NULL);
}

void unrounded_add(struct unrounded *output, const struct problem *problem, double sum)
{
    const double y = activation_exact(conv_act(&problem->conv), sum);
    if (!output->started)
        *output = (struct unrounded){y, true};
    else if (problem->pool.params.mode == REFOPS_POOL_MAX)
        output->value = fmax(output->value, y);
    else
        output->value += y;
}

double unrounded_finish(const struct unrounded *output, const struct problem *problem,
                        const int64_t *at)
{
    const struct pool *pool = &problem->pool;
    double y = output->value;
    if (problem->op->pools && pool->params.mode != REFOPS_POOL_MAX)
        y /= (double)pool_divisor(pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]);
    const refops_clamp *clamp =
        problem->op->pools ? &pool->params.clamp : &problem->conv.params.clamp;
    return result_clamp(&problem->numerics, result_single(y), clamp).value;
}
