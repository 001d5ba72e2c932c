/* Failures start out grouped by signature. Shrinking one of a group then corrects that both ways:
 * members that lack something which the shrunk case needs are another fault, and groups that
 * shrink to one case are the same. */
#include "check/triage.h"

#include "check/investigate.h"
#include "check/suggest.h"
#include "core/error.h"
#include "run/interrupt.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLEARED_RANK = 4, /* after every signature_rank */
    MOST_UNMASKED = 64,
    DETAILS_KEPT = 1000 /* failures of an algorithm; a timed run may have millions */
};

void triage_prepare(const struct triage *triage, const struct tally *tally, struct request *request)
{
    const struct check_options *options = triage->options;
    request->save[0] = '\0';
    /* The process that sees a failure explains it, since it may never happen again. */
    request->explain =
        !known_failures_cover(triage->known, tally->algorithm, request, OUTCOME_WRONG);
    if (options->save && options->investigations && tally->counts[TEST_FAILED] == 0 &&
        !known_failures_cover(triage->known, tally->algorithm, request, OUTCOME_PASSED))
        name_failure_folder(request, options->save, tally->algorithm);
}

refops_status triage_add(const struct triage *triage, struct record *record,
                         const struct request *request, const struct outcome *outcome,
                         refops_error *error)
{
    struct results *results = triage->results;
    struct failures *failures = &record->tally->failures;
    if (record->status == TEST_PASSED && !failures_add_pass(failures, request))
        return no_memory(error, "the results");
    if (!outcome_failed(outcome))
        return results_add(results, record, error);

    struct case_spec spec;
    refops_status status = parse_request(&spec, request, error);
    if (status != REFOPS_OK)
        return status;
    char *replay =
        check_options_replay(triage->options, results->backend, record->tally->algorithm, &spec);
    record->fields[FIELD_FAILURE] = OUTCOME_NAMES[outcome->kind];
    record->fields[FIELD_RUN] = RUNS[outcome->run].name;
    record->fields[FIELD_CAUSE] = outcome->cause;
    record->fields[FIELD_SAVED] = outcome->saved ? request->save : NULL;
    record->fields[FIELD_REPLAY] = replay;
    if (failures->count >= DETAILS_KEPT)
        record->fields[FIELD_DETAILS] = NULL;
    status = results_add(results, record, error);
    record->fields[FIELD_REPLAY] = NULL;
    free(replay);
    if (status == REFOPS_OK && record->status == TEST_FAILED &&
        !failures_add(failures, request, outcome, results->record_count - 1))
        return no_memory(error, "a failure");
    return status;
}

static int rank_of(const struct failure *failure)
{
    return failure->cleared_by ? CLEARED_RANK : signature_rank(&failure->signature);
}

static bool are_alike(const struct failure *a, const struct failure *b)
{
    return a->cleared_by == b->cleared_by &&
           (a->cleared_by || signatures_equal(&a->signature, &b->signature));
}

/* Lower is a better start for the next group. Within a rank, a failure that no key excuses comes
 * first, since others that only lack an allowance may hide it; then one with a cause. What was
 * split from a group waits for the next rank too, so that each kind of failure gets a shrink. */
static int urgency(const struct failure *failure)
{
    return 8 * rank_of(failure) + 12 * failure->was_split + 2 * (failure->excuses.set != 0) +
           !*failure->signature.detail;
}

/* NULL when all have a group. */
static struct failure *next_leader(const struct failures *failures)
{
    struct failure *best = NULL;
    for (struct failure *next = failures->all; next < failures->all + failures->count; next++)
        if (!next->group && (!best || urgency(next) < urgency(best)))
            best = next;
    return best;
}

static bool set_replay(const struct triage *triage, struct record *record,
                       const struct case_spec *spec)
{
    char *replay = check_options_replay(triage->options, triage->results->backend,
                                        record->tally->algorithm, spec);
    const char *original = record->fields[FIELD_REPLAY];
    const bool done = replay && (!original || strcmp(replay, original) == 0 ||
                                 (record_set(record, FIELD_ORIGINAL_REPLAY, original) &&
                                  record_set(record, FIELD_REPLAY, replay)));
    free(replay);
    return done;
}

static bool investigate_leader(const struct triage *triage, struct worker *worker,
                               struct tally *tally, const struct failure *leader,
                               struct investigation *found)
{
    struct record *record = &triage->results->records[leader->record];
    *found = (struct investigation){.options = triage->options,
                                    .known = triage->known,
                                    .tally = tally,
                                    .worker = worker,
                                    .failure = leader,
                                    .saved = record_has(record, FIELD_SAVED)};
    if (record_has(record, FIELD_DETAILS))
        snprintf(found->details, sizeof found->details, "%s", record->fields[FIELD_DETAILS]);
    if (!is_interrupted() && !investigate(found))
        return false;
    if (is_interrupted()) { /* a retry that was cut off looks like a pass */
        found->is_shrunk = false;
        return true;
    }
    record->shrunk_elements = found->shrunk.input_elements;
    return record_set(record, FIELD_DETAILS, found->details) &&
           record_set(record, FIELD_SHRUNK, found->is_shrunk ? found->shrunk.line : NULL) &&
           record_set(record, FIELD_SHRUNK_MESSAGE,
                      found->is_shrunk ? found->shrunk_message : NULL) &&
           record_set(record, FIELD_SAVED, found->saved ? found->folder : NULL) &&
           set_replay(triage, record, &found->spec);
}

/* The group that has the same smallest case and fails on it in the same way, or 0. */
static size_t find_twin(const struct results *results, const struct record *record)
{
    for (size_t i = 0; i < results->group_count; i++) {
        const struct record *other = &results->records[results->groups[i].record];
        if (other->tally == record->tally &&
            strcmp(other->fields[FIELD_FAILURE], record->fields[FIELD_FAILURE]) == 0 &&
            strcmp(record_smallest_case(other), record_smallest_case(record)) == 0)
            return i + 1;
    }
    return 0;
}

/* Whether shrinking could have led from the failure to a case with those features. */
static bool has_features(const struct failure *failure, const struct features *needed,
                         struct request *scratch)
{
    struct case_spec spec;
    struct features own;
    request_again(scratch, 0, &failure->tried);
    if (*failure->variant)
        snprintf(scratch->line, sizeof scratch->line, "%s", failure->variant);
    return parse_request(&spec, scratch, NULL) != REFOPS_OK || !features_of_case(&spec, &own) ||
           features_include(&own, needed);
}

static bool group_failures(const struct triage *triage, struct worker *worker, struct tally *tally,
                           struct investigation *found)
{
    struct results *results = triage->results;
    const struct failures *failures = &tally->failures;
    int64_t investigations = triage->options->investigations;
    for (struct failure *leader; (leader = next_leader(failures));) {
        const bool investigates = investigations-- > 0;
        if (investigates && !investigate_leader(triage, worker, tally, leader, found))
            return false;
        struct features needed;
        const bool splits = investigates && found->is_shrunk && !leader->cleared_by &&
                            features_of_case(&found->spec, &needed);
        size_t number =
            leader->cleared_by ? 0 : find_twin(results, &results->records[leader->record]);
        if (!number) {
            const struct group group = {.record = leader->record,
                                        .signature = leader->signature,
                                        .rank = rank_of(leader),
                                        .is_investigated = investigates};
            if (!results_add_group(results, &group))
                return false;
            number = results->group_count;
        }
        for (size_t i = 0; i < failures->count; i++) {
            struct failure *failure = &failures->all[i];
            if (failure->group || !are_alike(failure, leader))
                continue;
            failure->was_split =
                splits && failure != leader && !has_features(failure, &needed, &found->request);
            failure->group = failure->was_split ? 0 : number;
        }
    }
    return true;
}

/* A fault that a case's own data hides shows in a run that changes the data, as if it were stale
 * state. If that run's case also fails in a new process, it belongs with the plain failures. */
static void unmask_variants(struct tally *tally, struct worker *worker, struct request *request,
                            struct outcome *outcome)
{
    int tries = 0;
    for (size_t i = 0; i < tally->failures.count && tries < MOST_UNMASKED; i++) {
        struct failure *failure = &tally->failures.all[i];
        if (!*failure->variant || failure->cleared_by || !run_tests_state(failure->signature.run))
            continue;
        tries++;
        *request = (struct request){.algorithm = tally->index, .explain = true};
        snprintf(request->line, sizeof request->line, "%s", failure->variant);
        worker_stop(worker, NULL);
        if (worker_try(worker, request, outcome, NULL) != REFOPS_OK ||
            outcome->kind != OUTCOME_WRONG || outcome->run != RUN_GUARDED)
            return; /* it is state, and a new process may be dear */
        failure->signature = signature_of(failure->tried.op, outcome);
    }
}

/* Only the failure that stands for a group keeps its details, unless it was investigated. */
static bool label_records(struct results *results, const struct tally *tally)
{
    bool done = true;
    for (size_t i = 0; i < tally->failures.count; i++) {
        const struct failure *failure = &tally->failures.all[i];
        struct record *record = &results->records[failure->record];
        struct group *group = &results->groups[failure->group - 1];
        record->group = failure->group;
        group->count++;
        if (group->record != failure->record && !record_has(record, FIELD_SHRUNK))
            record_set(record, FIELD_DETAILS, NULL);
        done = done &&
               record_set(record, FIELD_CLEARED_BY, leniencies_text(failure->cleared_by, " ").text);
    }
    return done;
}

refops_status triage_finish(const struct triage *triage, struct worker *worker, refops_error *error)
{
    struct results *results = triage->results;
    struct investigation *found = malloc(sizeof *found);
    bool done = found != NULL;
    for (size_t i = 0; done && i < results->tally_count; i++) {
        struct tally *tally = &results->tallies[i];
        if (tally->failures.count == 0)
            continue;
        suggest_allow(tally, worker);
        if (triage->options->investigations && !triage->options->worker.no_fork)
            unmask_variants(tally, worker, &found->request, &found->outcome);
        done = group_failures(triage, worker, tally, found) && label_records(results, tally);
    }
    free(found);
    return done && results_sort_groups(results) ? REFOPS_OK : no_memory(error, "the failures");
}
