/* What follows a convolution's sum: rounding or requantisation, activation, clamp. */
#include "conv/conv.h"

#include "core/names.h"
#include "numeric/activation.h"
#include "numeric/interval.h"
#include "numeric/requantise.h"

#include <math.h>

struct conv_loops conv_loops(const struct conv *conv)
{
    const int64_t taps = conv->d.taps * conv->h.taps * conv->w.taps;
    switch (conv->direction) {
    case CONV_BACKWARD_DATA: return (struct conv_loops){conv->oc_per_group, taps};
    case CONV_BACKWARD_FILTER:
        return (struct conv_loops){conv->batch, conv->d.output * conv->h.output * conv->w.output};
    case CONV_FORWARD: break;
    }
    return (struct conv_loops){taps, conv->ic_per_group};
}

struct sum_facts conv_sum_facts(const struct conv *conv, const int64_t *at, const struct sum *sum)
{
    if (!conv->scales_sum)
        return sum_facts(sum);
    const struct sum_scale scale = conv_sum_scale(conv, at[AXIS_C]);
    return sum_scaled_facts(sum, &scale);
}

struct sum_facts conv_whole_facts(const struct conv *conv, const int64_t *at, const struct sum *sum,
                                  struct parts parts)
{
    struct sum_facts facts = conv_sum_facts(conv, at, sum);
    facts.transform_error = (double)parts.passes *
                            conv_transform_error(conv, at, fabs(facts.bias) + fabs(facts.residual));
    const double parts_error = conv_stored_parts_error(conv, parts, &facts);
    facts.operand_error += parts_error;
    facts.has_stored_parts = parts_error != 0;
    return facts;
}

struct sum_facts conv_facts(const struct conv *conv, const int64_t *at, struct trace *trace)
{
    struct sum sum;
    struct parts parts = {.passes = 1};
    sum_start(&sum, &conv->numerics, trace);
    if (conv->direction == CONV_BACKWARD_DATA)
        parts = conv_fold_element(conv, &sum, at[0], at[1], at[2], at[3], at[4]);
    else if (conv->direction == CONV_BACKWARD_FILTER)
        conv_backward_filter_element(conv, &sum, at[0], at[1], at[2], at[3], at[4]);
    else
        conv_element(conv, &sum, at[0], at[1], at[2], at[3], at[4]);

    const struct sum_facts facts = conv_whole_facts(conv, at, &sum, parts);
    trace_sum(trace, &facts);
    return facts;
}

struct result conv_finish(const struct conv *conv, const int64_t *at, const struct sum_facts *facts,
                          struct trace *trace)
{
    const struct numerics *numerics = &conv->numerics;
    const refops_conv_params *params = &conv->params;
    const struct dtype *type = conv_output(conv)->type;
    if (conv->scales_sum && conv_sums_integers(conv) &&
        (facts->unscaled < INT32_MIN || facts->unscaled > INT32_MAX))
        return (struct result){.fault = FAULT_SUM_OVERFLOW};

    struct result result;
    if (type->is_integer) {
        result = requantise(numerics, &params->quant, conv_act(conv), conv->sums, type, at[AXIS_C],
                            facts, trace);
        trace_stage(trace, "requantise", result);
    } else {
        result = trace_stage(trace, "sum", sum_result(numerics, type, facts));
        if (params->act != REFOPS_IDENTITY)
            result = trace_stage(trace, FUNCTIONS[params->act].name,
                                 result_activate(numerics, type, conv_act(conv), result));
    }
    return trace_clamp(trace, numerics, result, conv_clamp(conv));
}

struct result conv_result(const struct conv *conv, const int64_t *at, struct trace *trace)
{
    const struct sum_facts facts = conv_facts(conv, at, trace);
    return conv_finish(conv, at, &facts, trace);
}
