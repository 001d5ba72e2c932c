#include "run/assess.h"

#include "core/error.h"
#include "diagnose/diagnose.h"
#include "io/convert.h"
#include "verify/golden.h"
#include "verify/report.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Stale state and misread strides spoil most of an output, so a sample of a large variant finds
 * them at a fraction of the cost. */
enum { LARGE_VARIANT = 256, VARIANT_SAMPLE = 64 }; /* outputs */

/* The output in which the two first differ, with the element's position; or -1. */
static int first_difference(const struct actual *a, const struct actual *b, int64_t *element)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *view = &a->outputs[output];
        const char *ours = view->data, *theirs = b->outputs[output].data;
        if (!view_present(view) || memcmp(ours, theirs, (size_t)view_dense_bytes(view)) == 0)
            continue;
        int64_t byte = 0;
        while (ours[byte] == theirs[byte])
            byte++;
        *element = byte / view->type->bytes;
        return output;
    }
    return -1;
}

static void keep_as_accepted(struct fixture *fixture)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *got = &fixture->got.outputs[output];
        if (view_present(got))
            memcpy(fixture->accepted.outputs[output].data, got->data,
                   (size_t)view_dense_bytes(got));
    }
    fixture->has_accepted = true;
}

static void report_unstable(const struct fixture *fixture, int output, int64_t element,
                            struct outcome *outcome)
{
    const struct view *got = &fixture->got.outputs[output];
    const int64_t offset = element * got->type->bytes;
    const char *first = fixture->accepted.outputs[output].data;
    outcome_set(outcome, OUTCOME_UNSTABLE,
                "it claims to be reproducible, but element %" PRId64
                " of %s was %s and is now %s, in other bits; both are legal",
                element, role_name(got->role), element_text(got->type, first + offset).text,
                element_text(got->type, (const char *)got->data + offset).text);
}

static void summarise(const struct problem *problem, const struct verdict *verdict, int output,
                      struct outcome *outcome)
{
    const struct output_verdict *judged = &verdict->outputs[output];
    const struct view *view = output_view(problem, output);
    if (verdict->own_data.cut.yes) {
        outcome_set(outcome, OUTCOME_WRONG, "the errors of %s are those of operands cut to %d bits",
                    role_name(view->role), verdict->own_data.cut.bits);
        return;
    }
    if (!judged->wrong) {
        outcome_set(outcome, OUTCOME_WRONG,
                    "the padding of %s's last block is not 0; the stored element %s is %s",
                    role_name(view->role), judged->dirty.stored.text,
                    number_text(view->type, judged->dirty.value).text);
        return;
    }
    if (judged->worst_count == 0) {
        outcome_set(outcome, OUTCOME_WRONG, "no choice among equal maxima explains %s",
                    role_name(view->role));
        return;
    }
    const struct wrong_element *worst = &judged->worst[0];
    outcome_set(outcome, OUTCOME_WRONG,
                "%s%" PRId64 " of %" PRId64 " wrong; %s[%s] is %s, and the reference is %s",
                verdict_fails_inside(verdict) ? "at least " : "", judged->wrong, view_count(view),
                role_name(view->role), problem_coordinates(problem, worst->at).text,
                number_text(view->type, worst->got).text,
                number_text(view->type, worst->value).text);
}

static bool is_extreme(const struct dtype *type, const struct wrong_element *element)
{
    const double larger = fmax(fabs(element->got), fabs(element->value));
    if (type->is_integer)
        return false;
    return isnan(element->got) || isnan(element->value) || larger >= type->highest ||
           larger < FLT_MIN;
}

static bool only_extremes(const struct output_verdict *judged)
{
    for (int i = 0; i < judged->worst_count; i++)
        if (!is_extreme(judged->view->type, &judged->worst[i]))
            return false;
    return judged->worst_count > 0;
}

/* The judge's report, without its heading. */
static void add_report(const struct problem *problem, const struct verdict *verdict,
                       struct outcome *outcome)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    report_print(out, NULL, problem, verdict);
    const char *heading_end = fclose(out) == 0 ? strchr(text, '\n') : NULL;
    if (heading_end)
        outcome_add(outcome, "%s", heading_end + 1);
    free(text);
}

static void add_diagnosis(const struct fixture *fixture, int output, struct outcome *outcome)
{
    /* A NaN that went through a sum looks just like one that was left alone. */
    const bool junk_tells = !RUNS[outcome->run].nan_junk;
    const struct evidence evidence = {.problem = &fixture->data.problem,
                                      .got = &fixture->got.outputs[output],
                                      .lo = &fixture->expected.outputs[output].lo,
                                      .hi = &fixture->expected.outputs[output].hi,
                                      .before =
                                          junk_tells ? &fixture->before.outputs[output] : NULL};
    struct diagnosis diagnosis;
    diagnose(&evidence, &diagnosis);
    char text[sizeof diagnosis + 512];
    diagnosis_print(&diagnosis, "  ", text, sizeof text);
    outcome_add(outcome, "%s", text);
    if (diagnosis.cause_id)
        snprintf(outcome->cause, sizeof outcome->cause, "%s", diagnosis.cause_id);
}

static refops_status judge_whole(struct fixture *fixture, bool brief, struct verdict *verdict,
                                 refops_error *error)
{
    const refops_status status = fixture_expect(fixture, error);
    if (status != REFOPS_OK)
        return status;
    return judge(&fixture->data.problem, &fixture->expected, &fixture->got,
                 &(struct judge_options){.brief = brief}, verdict, error);
}

static bool sample_passes(const struct fixture *fixture)
{
    const struct problem *problem = &fixture->data.problem;
    struct verdict verdict;
    return !fixture->has_expected && view_count(problem_output(problem)) > LARGE_VARIANT &&
           judge_sample(problem, &fixture->got, VARIANT_SAMPLE,
                        &(struct judge_options){.brief = true}, NULL, &verdict,
                        NULL) == REFOPS_OK &&
           verdict.status == REFOPS_OK;
}

refops_status assess(struct fixture *fixture, const struct request *request, bool reproducible,
                     struct outcome *outcome, refops_error *error)
{
    int64_t element = 0;
    const int differing =
        fixture->has_accepted ? first_difference(&fixture->got, &fixture->accepted, &element) : -1;
    if (fixture->has_accepted && differing < 0)
        return REFOPS_OK;
    if (request->judged_with) {
        if (!passes_with(&fixture->data.problem, &fixture->got, request->judged_with))
            outcome_set(outcome, OUTCOME_WRONG, "it is wrong with those keys");
        else if (outcome->run == RUN_GUARDED)
            keep_as_accepted(fixture);
        return REFOPS_OK;
    }
    if (RUNS[outcome->run].variant != VARIANT_NONE && sample_passes(fixture))
        return REFOPS_OK;

    const struct problem *problem = &fixture->data.problem;
    const bool may_warn = request->users_case && outcome->run == RUN_GUARDED;
    struct verdict verdict;
    refops_status status = judge_whole(fixture, !may_warn, &verdict, error);
    if (status == REFOPS_OK && verdict.status == REFOPS_MISMATCH && request->explain && !may_warn)
        status = judge_whole(fixture, false, &verdict, error);
    if (status != REFOPS_OK)
        return status;

    if (verdict.status == REFOPS_MISMATCH) {
        const struct output_verdict *primary = &verdict.outputs[OUTPUT_MAIN];
        const bool only_index =
            !primary->wrong && (verdict.outputs[OUTPUT_INDEX].wrong || !primary->dirty.count);
        const int output = only_index ? OUTPUT_INDEX : OUTPUT_MAIN;
        summarise(problem, &verdict, output, outcome);
        outcome->details[0] = '\0';
        if (request->explain) {
            add_report(problem, &verdict, outcome);
            if (!verdict_fails_inside(&verdict) && verdict.outputs[output].wrong)
                add_diagnosis(fixture, output, outcome);
            /* Later runs have ordinary data, or inputs on which the kernel was right once. */
            outcome->is_extreme =
                outcome->run == RUN_GUARDED && only_extremes(&verdict.outputs[output]);
            outcome->excuses = find_excuses(problem, &fixture->got, &verdict, false);
        }
        /* Later runs that give the same bytes have nothing to add. */
        if (outcome->run == RUN_GUARDED)
            keep_as_accepted(fixture);
    } else if (verdict.status == REFOPS_UNSUPPORTED) {
        return error_set(error, REFOPS_UNSUPPORTED, "no element can be judged");
    } else if (reproducible && outcome->run == RUN_REPEAT && differing >= 0) {
        report_unstable(fixture, differing, element, outcome);
    } else if (outcome->run == RUN_GUARDED) {
        keep_as_accepted(fixture);
        if (verdict_warns(&verdict))
            add_report(problem, &verdict, outcome);
    }
    return REFOPS_OK;
}

void save_failure(struct fixture *fixture, const struct actual *got, const char *folder,
                  struct outcome *outcome)
{
    refops_error error;
    outcome->saved =
        fixture_expect(fixture, &error) == REFOPS_OK &&
        golden_write(folder, &fixture->data, &fixture->expected, got, &error) == REFOPS_OK;
    if (!outcome->saved)
        outcome_add(outcome, NOT_SAVED "%s\n", error.message);
}
