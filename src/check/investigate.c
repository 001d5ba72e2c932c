#include "check/investigate.h"

#include "run/assess.h"
#include "suite/shrink_chain.h"
#include "support/hash.h"
#include "support/meter.h"
#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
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

__attribute__((format(printf, 2, 3))) static void add_note(struct investigation *investigation,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_append_list(investigation->details, sizeof investigation->details, format, arguments);
    va_end(arguments);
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
           !known_failures_cover(investigation->known, investigation->tally->algorithm, request,
                                 outcome->kind);
}

/* The same as a replay would see it: without what earlier calls have left in the backend. */
static bool fails_afresh(struct investigation *investigation, const char *line, const char *save)
{
    if (!investigation->options->worker.no_fork)
        worker_stop(investigation->worker, NULL);
    return fails(investigation, line, save);
}

static bool is_known_signature(const struct failures *failures, const struct signature *signature)
{
    for (size_t i = 0; i < failures->count; i++)
        if (signatures_equal(&failures->all[i].signature, signature))
            return true;
    return false;
}

/* Whether the last outcome, a failure, is the one that is being shrunk. */
static bool is_the_same(const struct investigation *investigation)
{
    const struct outcome *outcome = &investigation->outcome;
    const struct signature *wanted = &investigation->signature;
    const uint64_t cleared_by = investigation->failure->cleared_by;
    /* These runs may put back the very key that a smaller case has dropped. */
    const bool changes_a_key = outcome->run == RUN_NEW_ACT || outcome->run == RUN_NEW_KEY;
    if (changes_a_key && outcome->run != investigation->run)
        return false;
    if (cleared_by ? !(outcome->excuses.set & cleared_by)
                   : outcome->excuses.set & investigation->tally->suggested)
        return false;
    struct signature found = signature_of(wanted->op, outcome);
    /* A cause may show only on a small case. But if other failures have it, it may be theirs. */
    if (found.kind == OUTCOME_WRONG && !*wanted->detail &&
        !is_known_signature(&investigation->tally->failures, &found))
        found.detail[0] = '\0';
    return signatures_equal(&found, wanted);
}

static enum shrink_answer try_case(void *user, const char *line)
{
    struct investigation *investigation = user;
    if (seconds_now() > investigation->deadline)
        return SHRINK_STOP;
    return fails(investigation, line, "") && is_the_same(investigation) ? SHRINK_FAILS
                                                                        : SHRINK_PASSES;
}

static bool shrink(struct investigation *investigation, const char *line)
{
    const struct case_setup setup = {.run = investigation->options->worker.runner.limits};
    const struct shrinker shrinker = {try_case, investigation,
                                      investigation->tally->algorithm->accepts};
    struct case_data data;
    investigation->deadline = seconds_now() + SHRINK_SECONDS;
    const bool shrunk = case_plan(&data, &investigation->spec, &setup, NULL) == REFOPS_OK &&
                        shrink_chain(line, &data.problem, &shrinker, &investigation->shrunk);
    case_release(&data);
    return shrunk;
}

/* Takes over whether the last outcome's folder was saved, and if not, why. */
static void note_saving(struct investigation *investigation)
{
    const char *complaint = strstr(investigation->outcome.details, NOT_SAVED);
    investigation->saved = investigation->outcome.saved;
    if (complaint && !strstr(investigation->details, NOT_SAVED))
        add_note(investigation, "%s", complaint);
}

/* A process that died saved nothing. */
static void save_without_result(struct investigation *investigation)
{
    struct fixture *fixture = calloc(1, sizeof *fixture);
    if (!fixture)
        return;
    const refops_options *limits = &investigation->options->worker.runner.limits;
    outcome_clear(&investigation->outcome);
    if (fixture_plan(fixture, &investigation->spec, limits, NULL) == REFOPS_OK &&
        fixture_load(fixture, NULL) == REFOPS_OK)
        save_failure(fixture, NULL, investigation->folder, &investigation->outcome);
    note_saving(investigation);
    fixture_release(fixture);
    free(fixture);
}

static void describe(char *text, size_t size, const struct outcome *outcome)
{
    snprintf(text, size, "%s (%s run): %s", OUTCOME_NAMES[outcome->kind], RUNS[outcome->run].name,
             outcome->summary);
}

/* Leaves in investigation->spec the smallest case that fails by itself, in the same way. */
static void narrow_down(struct investigation *investigation, const char *line)
{
    const struct failure *failure = investigation->failure;
    const bool no_fork = investigation->options->worker.no_fork;
    if (!fails_afresh(investigation, line, investigation->folder)) {
        add_note(investigation,
                 "  note: it passed when it was tried again%s, so the failure depends on "
                 "earlier calls or on chance, and a replay may pass\n",
                 no_fork ? "" : " in a new process");
        return;
    }
    const struct outcome *again = &investigation->outcome;
    char *message = investigation->shrunk_message;
    note_saving(investigation);
    describe(message, sizeof investigation->shrunk_message, again);
    if (again->kind != failure->signature.kind || again->run != failure->run)
        add_note(investigation, "  by itself: %s\n", message);
    investigation->signature = signature_of(failure->signature.op, again);
    investigation->run = again->run;
    if (!shrink(investigation, line) ||
        !fails_afresh(investigation, investigation->shrunk.line, "") || !is_the_same(investigation))
        return;
    investigation->is_shrunk =
        case_parse(&investigation->spec, investigation->shrunk.line, NULL, NULL) == REFOPS_OK;
    describe(message, sizeof investigation->shrunk_message, again);
    if (*investigation->folder &&
        fails_afresh(investigation, investigation->shrunk.line, investigation->folder))
        note_saving(investigation);
}

/* A run with another case may have failed because of that case alone. */
static void try_variant(struct investigation *investigation, const char *variant)
{
    const struct outcome *again = &investigation->outcome;
    const bool alone = fails_afresh(investigation, variant, "") && !run_tests_state(again->run);
    add_note(investigation, "  its case: %s\n", variant);
    if (again->made & 1U << RUN_GUARDED && !alone && !investigation->options->worker.no_fork)
        add_note(investigation, "  state: that case is right when it is a process's first call\n");
    if (alone)
        case_parse(&investigation->spec, variant, NULL, NULL);
}

/* They are kept only for an algorithm's first failures. */
static void recover_details(struct investigation *investigation)
{
    char *line = case_text(&investigation->spec, CASE_SHORT);
    if (line && fails(investigation, line, "") && investigation->outcome.kind == OUTCOME_WRONG)
        add_note(investigation, "%s", investigation->outcome.details);
    free(line);
}

bool investigate(struct investigation *investigation)
{
    const struct check_options *options = investigation->options;
    const struct failure *failure = investigation->failure;
    struct request *request = &investigation->request;
    request_again(request, investigation->tally->index, &failure->tried);
    if (parse_request(&investigation->spec, request, NULL) != REFOPS_OK)
        return false;
    if (options->save)
        name_failure_folder(request, options->save, investigation->tally->algorithm);
    memcpy(investigation->folder, request->save, sizeof investigation->folder);
    *request = (struct request){.algorithm = request->algorithm, .all_runs = true, .explain = true};

    if (!*investigation->details && failure->signature.kind == OUTCOME_WRONG)
        recover_details(investigation);
    if (failure->run != RUN_GUARDED)
        add_note(investigation, "  that run: %s\n", RUNS[failure->run].summary);
    if (*failure->variant)
        try_variant(investigation, failure->variant);
    char *line = case_text(&investigation->spec, CASE_SHORT);
    if (!line)
        return false;
    if (failure->signature.kind == OUTCOME_HANG && options->worker.timeout > SHRINK_SECONDS / 2)
        add_note(investigation, "  note: a hang is shrunk only with a --timeout of %g or less\n",
                 SHRINK_SECONDS / 2);
    else
        narrow_down(investigation, line);
    free(line);
    if (options->save && !investigation->saved && !strstr(investigation->details, NOT_SAVED))
        save_without_result(investigation);
    return true;
}
