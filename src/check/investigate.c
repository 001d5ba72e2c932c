#include "check/investigate.h"

#include "run/assess.h"
#include "support/hash.h"
#include "support/meter.h"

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
    const uint32_t hash = hash_bytes(request->line, strlen(request->line)) ^
                          hash_bytes(algorithm->described.name, strlen(algorithm->described.name));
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
    const struct case_setup setup = {.run = investigation->options->worker.runner.limits};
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
    struct fixture *fixture = calloc(1, sizeof *fixture);
    if (!fixture)
        return;
    const refops_options *limits = &investigation->options->worker.runner.limits;
    if (fixture_plan(fixture, &investigation->spec, limits, NULL) == REFOPS_OK &&
        fixture_load(fixture, NULL) == REFOPS_OK)
        save_failure(fixture, NULL, folder, failure);
    fixture_release(fixture);
    free(fixture);
}

static void describe(char *text, size_t size, const struct outcome *outcome)
{
    snprintf(text, size, "%s (%s run): %s", OUTCOME_NAMES[outcome->kind], RUNS[outcome->run].name,
             outcome->summary);
}

/* Leaves in investigation->spec the smallest case that fails by itself. */
static void narrow_down(struct investigation *investigation, const char *line, const char *save,
                        struct outcome *failure)
{
    const bool no_fork = investigation->options->worker.no_fork;
    if (!fails_afresh(investigation, line, save)) {
        outcome_add(failure,
                    "  note: it passed when it was tried again%s, so the failure depends on "
                    "earlier calls or on chance, and a replay may pass\n",
                    no_fork ? "" : " in a new process");
        return;
    }
    const struct outcome *again = &investigation->outcome;
    char *message = investigation->shrunk_message;
    failure->saved = again->saved;
    describe(message, sizeof investigation->shrunk_message, again);
    if (again->kind != failure->kind || again->run != failure->run)
        outcome_add(failure, "  by itself: %s\n", message);
    investigation->needs_state = run_tests_state(again->run);
    if (!shrink(investigation, line) ||
        !fails_afresh(investigation, investigation->shrunk.line, save))
        return;
    investigation->is_shrunk =
        case_parse(&investigation->spec, investigation->shrunk.line, NULL, NULL) == REFOPS_OK;
    failure->saved = again->saved;
    describe(message, sizeof investigation->shrunk_message, again);
}

void investigate(struct investigation *investigation, const struct request *request,
                 struct outcome *failure)
{
    investigation->request = (struct request){.algorithm = request->algorithm, .all_runs = true};
    if (failure->run != RUN_GUARDED)
        outcome_add(failure, "  that run: %s; the runs before it passed\n",
                    RUNS[failure->run].summary);
    if (*failure->variant) {
        const struct outcome *again = &investigation->outcome;
        const bool alone =
            fails_afresh(investigation, failure->variant, "") && !run_tests_state(again->run);
        outcome_add(failure, "  its case: %s\n", failure->variant);
        if (again->made & 1U << RUN_GUARDED && !alone && !investigation->options->worker.no_fork)
            outcome_add(failure, "  state: that case is right when it is a process's first call\n");
        if (alone)
            case_parse(&investigation->spec, failure->variant, NULL, NULL);
    }

    char *line = case_text(&investigation->spec, CASE_SHORT);
    const bool is_slow_hang = failure->kind == OUTCOME_HANG &&
                              investigation->options->worker.timeout > SHRINK_SECONDS / 2;
    if (is_slow_hang)
        outcome_add(failure, "  note: a hang is shrunk only with a --timeout of %g or less\n",
                    SHRINK_SECONDS / 2);
    else if (line)
        narrow_down(investigation, line, request->save, failure);
    free(line);
    if (*request->save && !failure->saved && !strstr(failure->details, NOT_SAVED))
        save_without_result(investigation, request->save, failure);
}
