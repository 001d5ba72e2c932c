#include "verify/tiles.h"

#include "core/error.h"
#include "core/integer.h"
#include "fast/compute.h"
#include "fast/element.h"
#include "numeric/interval.h"
#include "verdict/compare.h"
#include "verdict/glance.h"
#include "verdict/marks.h"
#include "verdict/own_data.h"

#include <stdlib.h>

static int64_t mark_words(const struct view *output)
{
    return ceil_div(view_stored_count(output), MARKS_PER_WORD);
}

int64_t verdict_bytes(const struct problem *problem)
{
    if (!fast_can_judge(problem))
        return expected_bytes(problem);
    int64_t words = 0;
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (output_view(problem, output))
            words += mark_words(output_view(problem, output));
    return words * (int64_t)sizeof(uint64_t);
}

/* The glance comes first here, since it says how much the pass must find out. */
static refops_status take_glance(const struct problem *problem, const struct screen *screen,
                                 const struct view *got, bool *is_calm, refops_error *error)
{
    struct glance glance = {0};
    struct probe probe = {0};
    refops_status status = REFOPS_OK;
    for (int64_t at[REFOPS_MAX_RANK] = {0}; glance_next(&glance, problem, got, at);) {
        if (!probe.problem && (status = fast_probe_open(&probe, problem, error)) != REFOPS_OK)
            break;
        probe_read(&probe, at, 0);
        const struct result result = conv_finish(&problem->conv, at, &probe.facts, NULL);
        glance_add(&glance, screen, view_get(got, at), result.value, result.stored);
    }
    probe_close(&probe);
    *is_calm = glance_is_calm(&glance);
    return status;
}

/* E* is at least the lesser of E and 4 eps sqrt(n + 2) M, and a smaller error gives an interval
 * inside the other. That clears nearly every suspect of a right 16-bit result, whose error is the
 * store's. The plain loops try the rest. */
static void clear_suspects(const struct judging *judging, struct screen *screen)
{
    const struct problem *problem = judging->problem;
    const int suspects = own_data_suspects(problem, screen);
    if (!suspects || problem->op->pools || problem->chain.count)
        return;
    struct probe probe;
    struct conv sharp = problem->conv;
    const bool is_open = fast_probe_open(&probe, problem, NULL) == REFOPS_OK;
    for (int i = 0, left = 0; is_open && i < suspects && left < WORST_KEPT; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        locate_offset(&judging->dense, screen->suspects[i].offset, at);
        probe_read(&probe, at, 0);
        const struct error_bound proven = sum_error_bound(&problem->numerics, &probe.facts);
        sharp.numerics.error_cap =
            likely_steps(proven.terms) * problem->numerics.acc->eps * proven.magnitude;
        screen->suspects[i].is_cleared = range_accepts(
            conv_finish(&sharp, at, &probe.facts, NULL).stored, view_get(&judging->got, at));
        left += !screen->suspects[i].is_cleared;
    }
    probe_close(&probe);
}

/* `is_calm` is left true only if the rule needs nothing that a calm pass does not find. */
static refops_status tally_own_data(const struct route *route, struct judging judging,
                                    struct tally *tally, bool *is_calm, refops_error *error)
{
    struct screen screen;
    screen_start(&screen, judging.problem);
    judging.screen = &screen;
    refops_status status =
        take_glance(judging.problem, &screen, &judging.got, &judging.is_calm, error);
    if (status == REFOPS_OK)
        status = route_judge(route, &judging, tally, error);
    if (status == REFOPS_OK && judging.is_calm && !tally->counts.wrong &&
        own_data_suspects(judging.problem, &tally->screen) > 0) {
        judging.is_calm = false;
        status = route_judge(route, &judging, tally, error);
    }
    if (status == REFOPS_OK && !tally->counts.wrong)
        clear_suspects(&judging, &tally->screen);
    *is_calm = judging.is_calm;
    return status;
}

refops_status verdict_by_tiles(const struct route *route, const struct problem *problem,
                               const struct actual *got, bool bits, struct expected *kept,
                               struct verdict *verdict, refops_error *error)
{
    *kept = (struct expected){0};
    if (!fast_can_judge(problem)) {
        const refops_status status = expected_compute(kept, problem, route->progress, error);
        return status == REFOPS_OK ? verdict_reach(problem, kept, got, bits, verdict, error)
                                   : status;
    }

    verdict_start(verdict, problem, got, bits);
    struct tally tallies[MAX_OUTPUTS];
    bool is_calm = false;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (!verdict->outputs[output].view)
            continue;
        struct judging judging = judging_of(problem, output, &got->outputs[output], bits);
        judging.marks = calloc((size_t)mark_words(&judging.dense), sizeof *judging.marks);
        if (!judging.marks)
            return no_memory(error, "the marks of wrong elements");
        kept->outputs[output] =
            (struct expected_output){.value = judging.dense, .marks = judging.marks};

        judging.is_calm = output != OUTPUT_MAIN || bits || !own_data_applies(problem);
        const refops_status status =
            judging.is_calm ? route_judge(route, &judging, &tallies[output], error)
                            : tally_own_data(route, judging, &tallies[output], &is_calm, error);
        if (status != REFOPS_OK)
            return status;
        compare_merge(&verdict->outputs[output], &tallies[output].counts);
    }
    return verdict_finish(problem, got, &tallies[OUTPUT_MAIN].screen, is_calm, verdict, error);
}

refops_status verdict_again(const struct problem *problem, const struct actual *got,
                            struct verdict *verdict)
{
    const struct route route = {.kernels = kernels_best()};
    struct expected kept = {0};
    refops_status status = problem_check_limits(problem, 2 * verdict_bytes(problem), NULL);
    if (status == REFOPS_OK)
        status = verdict_by_tiles(&route, problem, got, false, &kept, verdict, NULL);
    expected_free(&kept);
    return status;
}
