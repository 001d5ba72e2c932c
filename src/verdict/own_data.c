#include "verdict/own_data.h"

#include "core/integer.h"
#include "verdict/compare.h"
#include "verdict/vote.h"

/* The plain loop reads this many terms in about a second. Of long sums, fewer are tried. */
enum { MOST_TERMS = 25000000, FEWEST_SUSPECTS = 4 };

bool own_data_applies(const struct problem *problem)
{
    const struct numerics *numerics = &problem->numerics;
    return probe_applies(problem) && !numerics->proven_only && numerics->acc == &FORMAT_F32 &&
           numerics->transform == REFOPS_TRANSFORM_NONE && !numerics->acc_bits &&
           !problem->conv.scales_sum && !problem_stores(problem);
}

bool own_data_bounds_elements(const struct problem *problem)
{
    /* Under `operands`, D is nearly all of E*. One element of a chain may hold every sum. */
    return own_data_applies(problem) && !problem->numerics.operands &&
           (!chain_pools(&problem->chain) || probe_terms(problem) <= MOST_TERMS);
}

int own_data_suspects(const struct problem *problem, const struct screen *screen)
{
    if (!own_data_bounds_elements(problem) || screen->likely_share >= 1)
        return 0;
    const int64_t affordable = max64(MOST_TERMS / probe_terms(problem), FEWEST_SUSPECTS);
    int count = 0;
    while (count < min64(screen->count, affordable) && screen->suspects[count].excess > 1)
        count++;
    return count;
}

static void try_suspects(struct probe *probe, const struct screen *screen, const struct view *got,
                         struct verdict *verdict)
{
    const struct view dense = view_dense_like(problem_output(probe->problem), NULL);
    const int suspects = own_data_suspects(probe->problem, screen);
    struct output_verdict *counts = &verdict->outputs[OUTPUT_MAIN];
    for (int i = 0; i < suspects && counts->wrong < WORST_KEPT; i++) {
        if (screen->suspects[i].is_cleared)
            continue;
        struct wrong_element element = {0};
        locate_offset(&dense, screen->suspects[i].offset, element.at);
        const struct result likely = probe_likely_result(probe, element.at);
        element.got = view_get(got, element.at);
        element.value = likely.value;
        element.accepted = likely.stored;
        if (!range_accepts(element.accepted, element.got))
            compare_count_wrong(&element, counts);
    }
    verdict->own_data.unlikely = counts->wrong;
}

refops_status own_data_judge(const struct problem *problem, const struct screen *screen,
                             bool is_calm, const struct view *got, struct verdict *verdict,
                             refops_error *error)
{
    struct own_data_verdict *found = &verdict->own_data;
    const bool has_suspects = own_data_suspects(problem, screen) > 0;
    found->open = screen->open;
    if (is_calm && !has_suspects)
        return REFOPS_OK;
    found->large = screen->large;
    found->inward = screen->inward;
    found->outward = screen->outward;
    if (!has_suspects && !vote_is_worthwhile(problem, screen))
        return REFOPS_OK;

    struct probe probe;
    refops_status status = probe_open(&probe, problem, error);
    if (status == REFOPS_OK && has_suspects)
        try_suspects(&probe, screen, got, verdict);
    if (status == REFOPS_OK && vote_is_worthwhile(problem, screen))
        status = vote_hold(&probe, screen, got, found, error);
    probe_close(&probe);

    struct output_verdict *counts = &verdict->outputs[OUTPUT_MAIN];
    counts->wrong = max64(counts->wrong, found->cut.yes);
    return status;
}
