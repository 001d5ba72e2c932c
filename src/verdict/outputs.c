#include "verdict/outputs.h"

const struct view *output_view(const struct problem *problem, int output)
{
    if (output == OUTPUT_MAIN)
        return problem_output(problem);
    return problem_writes(problem, ROLE_INDEX) ? problem_view(problem, ROLE_INDEX) : NULL;
}

struct actual actual_of(const struct problem *problem)
{
    struct actual results = {0};
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (output_view(problem, output))
            results.outputs[output] = *output_view(problem, output);
    return results;
}

struct output_verdict verdict_totals(const struct verdict *verdict)
{
    struct output_verdict totals = {0};
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        totals.wrong += verdict->outputs[output].wrong;
        totals.dirty.count += verdict->outputs[output].dirty.count;
        totals.held_to_value += verdict->outputs[output].held_to_value;
        totals.held_to_interval += verdict->outputs[output].held_to_interval;
        totals.unjudged += verdict->outputs[output].unjudged;
    }
    return totals;
}
