#include "harness/investigate.h"

#include "harness/assess.h"
#include "harness/hash.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const double SHRINK_SECONDS = 10;

void name_failure_folder(struct request *request, const char *parent,
                         const struct algorithm *algorithm)
{
    char name[64];
    snprintf(name, sizeof name, "%s", algorithm->described.name);
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && (*c != '-' || c == name))
            *c = '_';
    const uint32_t hash = hash_bytes(request->line, strlen(request->line)) + (uint32_t)request->algorithm;
    snprintf(request->save, sizeof request->save, "%s/%s-%08" PRIx32, parent, name, hash);
}

/* Whether the case fails, and not in a way that is expected. */
static bool fails(struct investigation *investigation, const char *line, const char *save)
{
    struct request *request = &investigation->request;
    struct outcome *outcome = &investigation->outcome;
    snprintf(request->line, sizeof request->line, "%s", line);
    snprintf(request->save, sizeof request->save, "%s", save);
    return worker_try(investigation->worker, request, outcome, NULL) == REFOPS_OK &&
           outcome_failed(outcome) &&
           !known_failures_cover(investigation->known, investigation->algorithm, request,
                                 outcome->kind);
}

/* The same as a replay would see it: without what earlier calls have left in the backend. */
static bool fails_afresh(struct investigation *investigation, const char *line, const char *save)
{
    if (!investigation->options->worker.no_fork)
        worker_stop(investigation->worker, NULL);
    return fails(investigation, line, save);
}

static enum shrink_answer try_case(void *user, const char *line)
{
    struct investigation *investigation = user;
    if (seconds_now() > investigation->deadline)
        return SHRINK_STOP;
    /* Without its faulty activation a case would still fail, in the run that puts it back. */
    const bool failed = fails(investigation, line, "");
    return failed && (investigation->needs_state || !run_tests_state(investigation->outcome.run))
               ? SHRINK_FAILS
               : SHRINK_PASSES;
}

static bool shrink(struct investigation *investigation, const char *line)
{
    const struct case_setup setup = {.run = investigation->options->worker.trials.limits};
    const struct shrinker shrinker = {try_case, investigation, investigation->algorithm->accepts};
    struct case_data data;
    investigation->deadline = seconds_now() + SHRINK_SECONDS;
    const bool shrunk = case_plan(&data, &investigation->spec, &setup, NULL) == REFOPS_OK &&
                        shrink_case(line, &data.problem, &shrinker, &investigation->shrunk);
    case_release(&data);
    return shrunk;
}

/* A process that died saved nothing. */
static void save_without_result(struct investigation *investigation, const char *folder,
                                struct outcome *failure)
{
    struct subject *subject = calloc(1, sizeof *subject);
    if (!subject)
        return;
    const refops_options *limits = &investigation->options->worker.trials.limits;
    if (subject_plan(subject, &investigation->spec, limits, NULL) == REFOPS_OK &&
        subject_load(subject, NULL) == REFOPS_OK)
        save_failure(subject, NULL, folder, failure);
    subject_release(subject);
    free(subject);
}

static void note_recurrence(const struct investigation *investigation, const char *subject,
                            struct outcome *failure)
{
    const struct outcome *again = &investigation->outcome;
    if (again->kind != failure->kind || again->run != failure->run || investigation->is_shrunk)
        outcome_add(failure, "  %s: %s (%s run): %s\n", subject, OUTCOME_NAMES[again->kind],
                    RUNS[again->run].name, again->summary);
    failure->saved = again->saved;
}

/* Leaves in investigation->spec the smallest case that fails by itself. */
static void narrow_down(struct investigation *investigation, const char *line, const char *save,
                        struct outcome *failure)
{
    const bool no_fork = investigation->options->worker.no_fork;
    if (!fails_afresh(investigation, line, save)) {
        outcome_add(failure, "  It passed when it was tried again%s, so the failure depends on "
                             "earlier calls or on chance, and a replay may pass.\n",
                    no_fork ? "" : " in a new process");
        return;
    }
    note_recurrence(investigation, "when tried again", failure);
    investigation->needs_state = run_tests_state(investigation->outcome.run);
    if (!shrink(investigation, line) ||
        !fails_afresh(investigation, investigation->shrunk.line, save))
        return;
    investigation->is_shrunk =
        case_parse(&investigation->spec, investigation->shrunk.line, NULL, NULL) == REFOPS_OK;
    note_recurrence(investigation, "when shrunk", failure);
}

void investigate(struct investigation *investigation, const struct request *request,
                 struct outcome *failure)
{
    investigation->request = (struct request){.algorithm = request->algorithm};
    if (*failure->variant) {
        const bool alone = fails_afresh(investigation, failure->variant, "") &&
                           !run_tests_state(investigation->outcome.run);
        outcome_add(failure, "  That run's case is %s, which %s when it comes first.\n",
                    failure->variant, alone ? "also fails" : "gets past its first run");
        if (alone)
            case_parse(&investigation->spec, failure->variant, NULL, NULL);
    }

    char *line = case_text(&investigation->spec, CASE_SHORT);
    const bool is_slow_hang =
        failure->kind == OUTCOME_HANG && investigation->options->worker.timeout > SHRINK_SECONDS / 2;
    if (is_slow_hang)
        outcome_add(failure, "  A hang is shrunk only with a --timeout of %g or less.\n",
                    SHRINK_SECONDS / 2);
    else if (line)
        narrow_down(investigation, line, request->save, failure);
    free(line);
    if (*request->save && !failure->saved && !strstr(failure->details, NOT_SAVED))
        save_without_result(investigation, request->save, failure);
}
