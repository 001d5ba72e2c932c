#include "refops/ops.h"

#include "api/host_state.h"
#include "core/error.h"
#include "verify/leniency.h"
#include "verify/overlap.h"
#include "verify/report.h"

#include <string.h>

static refops_status publish(const struct problem *problem, const struct expected *expected,
                             const struct actual *got, const struct verdict *verdict,
                             refops_verdict *published, refops_error *error)
{
    const struct output_verdict totals = verdict_totals(verdict);
    published->wrong = totals.wrong + totals.dirty.count;
    published->held_to_value = totals.held_to_value;
    published->held_to_interval = totals.held_to_interval;
    published->unjudged = totals.unjudged;
    published->warning = verdict_warns(verdict);

    FILE *out = fmemopen(published->report, sizeof published->report - 1, "w");
    if (!out)
        return no_memory(error, "the report");
    report_print(out, NULL, problem, verdict);
    if (verdict->status == REFOPS_MISMATCH) {
        report_print_diagnosis(out, problem, expected, got, verdict);
        print_excuses(out, problem, got, verdict);
        report_print_case(out, problem);
    }
    fclose(out);

    /* So that a caller who prints only the error learns what is wrong. */
    if (verdict->status != REFOPS_OK)
        error_format(error, verdict->status, "%s", published->report);
    return verdict->status;
}

static refops_status verify_problem(struct problem *problem, unsigned flags,
                                    refops_verdict *published, refops_error *error)
{
    const struct actual got = actual_of(problem);
    for (const struct view *view = got.outputs; view < got.outputs + MAX_OUTPUTS; view++)
        if (view_present(view) && !view->data)
            return bad_input(error, "%s has no data; it must hold the kernel's result",
                             role_name(view->role));

    const struct judge_options options = {.bits = flags & REFOPS_VERIFY_BITS};
    struct expected expected = {0};
    struct verdict verdict;
    refops_status status = problem_check_limits(problem, verdict_bytes(problem), error);
    if (status == REFOPS_OK)
        status = overlap_check(problem, error);
    if (status == REFOPS_OK)
        status = problem_prepare(problem, error);
    if (status == REFOPS_OK)
        status = judge_once(problem, &got, &options, NULL, &expected, &verdict, error);
    if (status == REFOPS_OK)
        status = publish(problem, &expected, &got, &verdict, published, error);
    expected_free(&expected);
    return status;
}

refops_status refops_verify(const refops_call *call, unsigned flags, refops_verdict *verdict,
                            refops_error *error)
{
    refops_verdict unwanted;
    refops_verdict *published = verdict ? verdict : &unwanted;
    memset(published, 0, sizeof *published);
    if (!call)
        return bad_input(error, "call is NULL");
    if (flags & ~(unsigned)REFOPS_VERIFY_BITS)
        return bad_input(error, "flags: %#x has a bit that this refops does not know", flags);

    /* Any workspace is the kernel's, and sized for it. */
    refops_call own = *call;
    own.workspace = NULL;
    own.workspace_bytes = 0;

    struct host_state saved;
    host_state_reset(&saved);
    struct problem problem;
    refops_status status = problem_resolve(&problem, &own, error);
    if (status == REFOPS_OK) {
        status = verify_problem(&problem, flags, published, error);
        problem_release(&problem);
    }
    host_state_restore(&saved);
    return status;
}
