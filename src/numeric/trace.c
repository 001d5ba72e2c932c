#include "numeric/trace.h"

void trace_step(struct trace *trace, const char *formula, double value)
{
    if (trace)
        trace->record(trace,
                      &(struct event){.kind = EVENT_STEP, .name = formula, .x.value = value});
}

void trace_sum(struct trace *trace, const struct sum_facts *facts)
{
    if (trace)
        trace->record(trace, &(struct event){.kind = EVENT_SUM, .facts = facts});
}

void trace_arguments(struct trace *trace, struct operand a, struct operand b)
{
    if (trace)
        trace->record(trace, &(struct event){.kind = EVENT_ARGUMENTS, .x = a, .w = b});
}

void trace_candidate(struct trace *trace, struct operand x, bool wins)
{
    if (trace)
        trace->record(trace, &(struct event){.kind = EVENT_CANDIDATE, .x = x, .taken = wins});
}

void trace_convolve(struct trace *trace, struct operand pixel)
{
    if (trace)
        trace->record(trace, &(struct event){.kind = EVENT_CONVOLVE, .x = pixel});
}

struct result trace_stage(struct trace *trace, const char *name, struct result result)
{
    if (trace)
        trace->record(trace, &(struct event){.kind = EVENT_STAGE, .name = name, .result = result});
    return result;
}

struct result trace_clamp(struct trace *trace, const struct numerics *numerics,
                          struct result result, const refops_clamp *clamp)
{
    if (!clamp->has_min && !clamp->has_max)
        return result;
    return trace_stage(trace, "clamp", result_clamp(numerics, result, clamp));
}
