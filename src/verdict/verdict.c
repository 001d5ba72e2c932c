#include "verdict/verdict.h"

#include "verdict/choices.h"
#include "verdict/compare.h"
#include "verdict/glance.h"
#include "verdict/own_data.h"
#include "verdict/sample.h"

/* The inputs are read only if they might excuse it. */
static struct dirty_padding judge_padding(const struct problem *problem, const struct view *got)
{
    const struct dirty_padding dirty = block_padding_inspect(got, false);
    return dirty.count && problem_padding_range(problem).nan ? block_padding_inspect(got, true)
                                                             : dirty;
}

void verdict_start(struct verdict *verdict, const struct problem *problem, const struct actual *got,
                   bool bits)
{
    *verdict = (struct verdict){.bits = bits};
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (view_present(&got->outputs[output])) {
            verdict->outputs[output].view = output_view(problem, output);
            verdict->outputs[output].dirty = judge_padding(problem, &got->outputs[output]);
        }
}

static void conclude(struct verdict *verdict)
{
    const struct output_verdict totals = verdict_totals(verdict);
    if (totals.wrong || totals.dirty.count)
        verdict->status = REFOPS_MISMATCH;
    else
        verdict->status =
            totals.held_to_value + totals.held_to_interval ? REFOPS_OK : REFOPS_UNSUPPORTED;
}

static bool needs_own_data_rule(const struct problem *problem, const struct verdict *verdict)
{
    const struct output_verdict *counts = &verdict->outputs[OUTPUT_MAIN];
    return own_data_applies(problem) && !counts->wrong && counts->held_to_interval > 0;
}

refops_status verdict_finish(const struct problem *problem, const struct actual *got,
                             const struct screen *screen, bool is_calm, struct verdict *verdict,
                             refops_error *error)
{
    const struct view *result = &got->outputs[OUTPUT_MAIN];
    refops_status status = REFOPS_OK;
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++)
        status = compare_confirm(problem, &verdict->outputs[output], verdict->bits, error);
    struct output_verdict *gradient = &verdict->outputs[OUTPUT_MAIN];
    if (status == REFOPS_OK && !gradient->wrong &&
        gradient->held_to_interval + gradient->unjudged > 0) {
        status = choices_judge(problem, result, &verdict->choices, error);
        gradient->wrong = verdict->choices.unexplained;
    }
    if (status == REFOPS_OK && needs_own_data_rule(problem, verdict))
        status = own_data_judge(problem, screen, is_calm, result, verdict, error);
    conclude(verdict);
    return status;
}

static bool looks_calm(const struct problem *problem, const struct screen *screen,
                       const struct expected_output *expected, const struct view *got)
{
    struct glance glance = {0};
    for (int64_t at[REFOPS_MAX_RANK] = {0}; glance_next(&glance, problem, got, at);) {
        const struct wrong_element element = compare_fetch(expected, got, at);
        glance_add(&glance, screen, element.got, element.value, element.accepted);
    }
    return glance_is_calm(&glance);
}

refops_status verdict_reach(const struct problem *problem, const struct expected *expected,
                            const struct actual *got, bool bits, struct verdict *verdict,
                            refops_error *error)
{
    verdict_start(verdict, problem, got, bits);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (verdict->outputs[output].view)
            compare_output(problem, output, &expected->outputs[output], &got->outputs[output],
                           verdict);
    if (!needs_own_data_rule(problem, verdict))
        return verdict_finish(problem, got, NULL, false, verdict, error);

    const struct expected_output *reference = &expected->outputs[OUTPUT_MAIN];
    const struct view *result = &got->outputs[OUTPUT_MAIN];
    struct screen screen;
    screen_start(&screen, problem);
    screen_output(&screen, reference, result);
    return verdict_finish(problem, got, &screen, looks_calm(problem, &screen, reference, result),
                          verdict, error);
}

refops_status verdict_sample(const struct problem *problem, const struct actual *got, int64_t count,
                             bool bits, const struct progress *progress, struct verdict *verdict,
                             refops_error *error)
{
    verdict_start(verdict, problem, got, bits);
    verdict->sampled = true;
    struct screen memory, *screen = own_data_applies(problem) ? &memory : NULL;
    if (screen)
        screen_start(screen, problem);
    refops_status status = REFOPS_OK;
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++)
        if (verdict->outputs[output].view)
            status = sample_output(problem, output, &got->outputs[output], count, progress, verdict,
                                   screen, error);
    if (status == REFOPS_OK && screen && needs_own_data_rule(problem, verdict))
        status = own_data_judge(problem, screen, false, &got->outputs[OUTPUT_MAIN], verdict, error);
    conclude(verdict);
    return status;
}
