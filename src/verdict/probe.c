#include "verdict/probe.h"

#include "core/error.h"
#include "core/integer.h"
#include "numeric/activation.h"
#include "numeric/interval.h"
#include "op/chained.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool probe_applies(const struct problem *problem)
{
    return problem->op->convolves && !conv_sums_integers(&problem->conv) &&
           !problem->numerics.sequential;
}

static void record(struct trace *trace, const struct event *event)
{
    struct probe *probe = (struct probe *)trace;
    struct factors *next = &probe->products[probe->terms.count];
    if (event->kind == EVENT_PRODUCT && (event->x.padding || event->w.padding))
        *next = (struct factors){0, 0};
    else if (event->kind == EVENT_PRODUCT)
        *next = (struct factors){(float)event->x.value, (float)event->w.value};
    else if (event->kind == EVENT_BIAS || event->kind == EVENT_RESIDUAL)
        *next = (struct factors){(float)event->x.value, 1};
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
        .products = calloc((size_t)(in_grid * conv_most_passes(&problem->conv) + ADDENDS),
                           sizeof *probe->products),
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

/* The one stage that has a window, if there is just one and the first operator has none. */
static const struct stage *sole_window(const struct problem *problem)
{
    const struct stage *found = NULL;
    int windows = problem->op->pools;
    for (int i = 0; i < problem->chain.count; i++)
        if (problem->chain.stages[i].op != REFOPS_ELEMWISE) {
            found = &problem->chain.stages[i];
            windows++;
        }
    return windows == 1 ? found : NULL;
}

bool probe_reaches_output(const struct problem *problem)
{
    return !chain_pools(&problem->chain) || sole_window(problem);
}

int64_t probe_sums(const struct problem *problem)
{
    const struct stage *stage = sole_window(problem);
    if (stage)
        return stage->op == REFOPS_REDUCE ? reduce_window_terms(&stage->elemwise)
                                          : pool_window_taps(&stage->pool);
    return problem->op->pools ? pool_window_taps(&problem->pool) : 1;
}

int64_t probe_terms(const struct problem *problem)
{
    const int64_t reach = probe_reaches_output(problem) ? 1 : chained_reach(&problem->chain);
    return saturating_mul(conv_element_products(&problem->conv),
                          saturating_mul(probe_sums(problem), reach));
}

/* False if the element has no such sum. */
static bool locate_sum(const struct problem *problem, const int64_t *at, int64_t sum,
                       int64_t pixel[REFOPS_MAX_RANK])
{
    const struct stage *stage = sole_window(problem);
    memcpy(pixel, at, LOGICAL_RANK * sizeof *at);
    if (problem->op->pools)
        memcpy(pixel, pool_locate_tap(&problem->pool, at, sum).at, LOGICAL_RANK * sizeof *at);
    if (stage) {
        const struct box window = stage_window(stage, at);
        int64_t tap[REFOPS_MAX_RANK];
        if (sum >= shape_count(&window.count))
            return false;
        shape_unravel(&window.count, sum, tap);
        box_locate(&window, tap, pixel);
    }
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        if (pixel[axis] < 0 || pixel[axis] >= conv_output(&problem->conv)->dims.size[axis])
            return false;
    return true;
}

bool probe_read(struct probe *probe, const int64_t *at, int64_t sum)
{
    const struct problem *problem = probe->problem;
    if (!locate_sum(problem, at, sum, probe->at))
        return false;
    if (probe->shortcut && probe->shortcut(probe))
        return true;
    probe->terms.count = 0;
    probe->facts = conv_facts(&problem->conv, probe->at, &probe->trace);
    return true;
}

bool probe_is_finite(const struct probe *probe)
{
    const struct sum_facts *facts = &probe->facts;
    return !facts->has_nan && !facts->has_plus_inf && !facts->has_minus_inf &&
           !sum_error_bound(&probe->problem->numerics, facts).overflows;
}

/* The largest E* among the sums that probe_read finds at `at`, if that is above `cap`. */
static double raise_cap(struct probe *probe, const int64_t *at, double cap)
{
    for (int64_t sum = 0; sum < probe_sums(probe->problem); sum++)
        if (probe_read(probe, at, sum))
            cap = probe_is_finite(probe)
                      ? fmax(cap, likely_error(&probe->problem->numerics, &probe->facts,
                                               &probe->terms, probe->bins))
                      : INFINITY;
    return cap;
}

struct result probe_capped_result(const struct problem *problem, const int64_t *at, double cap)
{
    struct problem sharp = *problem;
    sharp.conv.numerics.error_cap = cap;
    return problem_element(&sharp, sharp.op->output, at, NULL);
}

struct result probe_likely_result(struct probe *probe, const int64_t *at)
{
    const struct problem *problem = probe->problem;
    const struct box element = box_of_element(LOGICAL_RANK, at);
    struct box boxes[REFOPS_MAX_STAGES + 1];
    chained_boxes(&problem->chain, &element, boxes);
    if (probe_reaches_output(problem))
        boxes[0] = element;
    double cap = 0;
    int64_t i[REFOPS_MAX_RANK] = {0}, first_at[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(&boxes[0], i, first_at);
        cap = raise_cap(probe, first_at, cap);
    } while (shape_next(&boxes[0].count, i));

    if (problem->op->pools || problem->chain.count)
        return probe_capped_result(problem, at, cap);
    struct conv sharp = problem->conv; /* its one sum is at hand */
    sharp.numerics.error_cap = cap;
    return conv_finish(&sharp, at, &probe->facts, NULL);
}

static double unrounded_stage(const struct stage *stage, const int64_t *at, double x)
{
    const struct elemwise *elemwise = &stage->elemwise;
    const struct function *function = &FUNCTIONS[elemwise->params.fn];
    const double b = stage_read_b(stage, at).value;
    if (function->then != REFOPS_IDENTITY)
        function = &FUNCTIONS[function->first];
    if (function->arithmetic)
        x = function->arithmetic(x, b);
    else if (function->extreme)
        x = function->extreme > 0 ? fmax(x, b) : fmin(x, b);
    x = activation_exact(elemwise_act(elemwise), x);
    return result_clamp(&elemwise->numerics, result_single(x), &elemwise->params.clamp).value;
}

/* An element of one sum has no pooling, and no divisor. */
static struct pooling pooling_behind(const struct problem *problem, const int64_t *at)
{
    if (problem->op->pools)
        return pooling_of(&problem->pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]);
    return sole_window(problem) ? stage_pooling(sole_window(problem), at) : (struct pooling){0};
}

void unrounded_add(struct unrounded *output, const struct probe *probe, double sum)
{
    const struct problem *problem = probe->problem;
    const struct stage *window = sole_window(problem);
    double y = activation_exact(conv_act(&problem->conv), sum);
    for (const struct stage *stage = problem->chain.stages; window && stage < window; stage++)
        y = unrounded_stage(stage, probe->at, y);

    const int extreme = pooling_behind(problem, probe->at).extreme;
    if (!output->started)
        *output = (struct unrounded){y, true};
    else if (extreme)
        output->value = extreme > 0 ? fmax(output->value, y) : fmin(output->value, y);
    else
        output->value += y;
}

double unrounded_finish(const struct unrounded *output, const struct problem *problem,
                        const int64_t *at)
{
    const struct pooling how = pooling_behind(problem, at);
    const int64_t divisor =
        how.pool ? pool_divisor(how.pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]) : how.divisor;
    double y = how.extreme || !divisor ? output->value : output->value / (double)divisor;
    const refops_clamp *clamp =
        problem->op->pools ? &problem->pool.params.clamp : conv_clamp(&problem->conv);
    y = result_clamp(&problem->numerics, result_single(y), clamp).value;

    const struct chain *chain = &problem->chain;
    const struct stage *window = sole_window(problem);
    for (const struct stage *stage = window ? window + 1 : chain->stages;
         stage < chain->stages + chain->count; stage++)
        y = unrounded_stage(stage, at, y);
    return y;
}
