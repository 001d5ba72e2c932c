#include "check/driver.h"

#include "check/report_text.h"
#include "core/error.h"
#include "run/interrupt.h"
#include "suite/cover.h"
#include "suite/fit.h"

#include <stdlib.h>
#include <string.h>

/* Per algorithm. */
enum { INVALID_PRINTED = 10 };

/* One algorithm's share of a suite. */
struct share {
    struct tally *tally;
    struct suite cases; /* each one's `place` is its index in the suite */
    const char *folder;
    size_t next;
};

/* An algorithm's failures are printed at the end, in groups. */
static void print_if_wanted(struct driver *driver, const struct record *record)
{
    const struct check_options *options = driver->options;
    const enum test_status status = record->status;
    const int64_t count = record->tally ? record->tally->counts[status] : 0;
    const bool has_warning = status == TEST_PASSED && record_has(record, FIELD_DETAILS);
    const bool shown = options->verbose || !record->tally || has_warning ||
                       (status == TEST_INVALID && count <= INVALID_PRINTED);
    const bool starts_failing = status == TEST_FAILED && count == 1 && options->suites.count;
    if (options->quiet || !(shown || starts_failing))
        return;
    meter_erase(&driver->meter);
    if (shown)
        print_record(stdout, &driver->results, record);
    else
        print_first_failure(stdout, &driver->results, record);
    if (status == TEST_FAILED || status == TEST_INVALID)
        putchar('\n');
    fflush(stdout);
}

refops_status driver_note(struct driver *driver, enum test_status status, const char *name,
                          const char *message, refops_error *error)
{
    const struct record record = {status,
                                  .fields = {[FIELD_CASE] = name, [FIELD_MESSAGE] = message}};
    print_if_wanted(driver, &record);
    return results_add(&driver->results, &record, error);
}

bool driver_is_over(const struct driver *driver)
{
    return driver->results.stopped || is_interrupted() ||
           (driver->deadline > 0 && seconds_now() > driver->deadline);
}

static refops_status fill_request(struct driver *driver, const struct share *share,
                                  struct request *request, refops_error *error)
{
    const struct tally *tally = share->tally;
    const struct suite_case *next = &share->cases.cases[share->next];
    const char *folder = share->folder;
    if (strlen(next->line) >= sizeof request->line || strlen(folder) >= sizeof request->folder)
        return error_set(error, REFOPS_TOO_LARGE,
                         "a case may have %d bytes and its folder's name %d: %.200s",
                         CASE_LINE_SIZE - 1, CASE_PATH_SIZE - 1, next->line);
    request->algorithm = tally->index;
    request->users_case = request->all_runs = next->freedom == KEEP_ALL;
    snprintf(request->line, sizeof request->line, "%s", next->line);
    snprintf(request->folder, sizeof request->folder, "%s", folder);
    triage_prepare(&driver->triage, tally, request);
    return REFOPS_OK;
}

/* A run that changes a key may reach a listed failure from a case that is not listed. */
static bool is_listed(struct driver *driver, const struct lane *lane)
{
    const struct algorithm *algorithm = lane->tally->algorithm;
    const struct outcome *outcome = &driver->outcome;
    if (known_failures_count(&driver->known, algorithm, &lane->request, outcome->kind))
        return true;
    if (!outcome_failed(outcome) || outcome->run != RUN_NEW_KEY || !*outcome->variant)
        return false;
    struct request changed = {.algorithm = lane->request.algorithm};
    memcpy(changed.line, outcome->variant, sizeof changed.line);
    return known_failures_count(&driver->known, algorithm, &changed, outcome->kind);
}

static enum test_status test_status_of(struct driver *driver, const struct lane *lane)
{
    const enum outcome_kind kind = driver->outcome.kind;
    if (kind == OUTCOME_SKIPPED || kind == OUTCOME_INVALID)
        return kind == OUTCOME_SKIPPED ? TEST_SKIPPED : TEST_INVALID;
    const bool listed = is_listed(driver, lane);
    if (kind == OUTCOME_PASSED)
        return TEST_PASSED;
    return listed ? TEST_EXPECTED : TEST_FAILED;
}

static refops_status record_outcome(struct driver *driver, const struct lane *lane,
                                    refops_error *error)
{
    const struct check_options *options = driver->options;
    const struct outcome *outcome = &driver->outcome;
    const struct request *request = &lane->request;
    struct tally *tally = lane->tally;
    tally->runs += __builtin_popcount(outcome->made) + outcome_failed(outcome);
    tally->runs_made |= outcome->made;
    if (outcome->kind == OUTCOME_PASSED && outcome->declined) {
        if (tally->declined_later.cases++ == 0)
            snprintf(tally->declined_later.reason, sizeof tally->declined_later.reason, "%s",
                     outcome->refusal);
        tally->declined_later.runs |= outcome->declined;
    }

    struct record record = {.status = test_status_of(driver, lane),
                            .tally = tally,
                            .fields = {[FIELD_CASE] = request->line,
                                       [FIELD_MESSAGE] = outcome->summary,
                                       [FIELD_DETAILS] = outcome->details},
                            .seconds = seconds_now() - lane->started};
    if (record.status == TEST_SKIPPED) {
        tally_decline(tally, outcome->summary);
        /* A case counts as skipped only if no algorithm takes it. */
        if (lane->place != DESIGNED_PLACE && --driver->takers[lane->place] > 0) {
            print_if_wanted(driver, &record);
            return REFOPS_OK;
        }
    }
    if (driver->coverages && record.status != TEST_SKIPPED && record.status != TEST_INVALID)
        coverage_add(driver->coverages[tally - driver->results.tallies], request->line,
                     *request->folder ? request->folder : NULL);
    const refops_status status = triage_add(&driver->triage, &record, request, outcome, error);
    print_if_wanted(driver, &record);
    if (options->max_failures && driver->results.counts[TEST_FAILED] >= options->max_failures)
        driver->results.stopped = "as many cases have failed as were allowed";
    return status;
}

/* Waits for the lane whose turn it is. Outcomes are thus recorded in the order of the cases,
 * however many workers there are. */
static refops_status free_lane(struct driver *driver, bool records, refops_error *error)
{
    struct lane *lane = &driver->lanes[driver->turn];
    if (!lane->tally)
        return REFOPS_OK;
    worker_receive(lane->worker, &driver->outcome);
    const bool counts = records && !driver->results.stopped && !is_interrupted();
    const refops_status status = counts ? record_outcome(driver, lane, error) : REFOPS_OK;
    lane->tally = NULL;
    return status;
}

static void pass_turn(struct driver *driver)
{
    driver->turn = (driver->turn + 1) % driver->options->jobs;
}

static refops_status run_next(struct driver *driver, struct share *share, refops_error *error)
{
    struct lane *lane = &driver->lanes[driver->turn];
    refops_status status = fill_request(driver, share, &lane->request, error);
    lane->place = share->cases.cases[share->next++].place;
    if (status != REFOPS_OK)
        return status;
    lane->started = seconds_now();
    refops_error cause;
    if (worker_send(lane->worker, &lane->request, &cause) != REFOPS_OK) {
        if (is_interrupted())
            return REFOPS_OK;
        driver->results.stopped = "the backend did not open again";
        return driver_note(driver, TEST_FAILED, "open", cause.message, error);
    }
    lane->tally = share->tally;
    pass_turn(driver);
    return free_lane(driver, true, error);
}

static const char *next_line(const struct share *share, size_t round)
{
    return share->next == round && round < share->cases.count ? share->cases.cases[round].line
                                                              : NULL;
}

/* The algorithms take turns, so that a run that stops early has been fair to all. Those that get
 * the same case follow one another, and share its reference. */
static refops_status run_round(struct driver *driver, struct share *shares, size_t round,
                               refops_error *error)
{
    const size_t count = driver->results.tally_count;
    refops_status status = REFOPS_OK;
    for (size_t first = 0; first < count; first++) {
        const char *line = next_line(&shares[first], round);
        for (size_t i = first; line && i < count; i++) {
            const char *its_line = next_line(&shares[i], round);
            if (status != REFOPS_OK || driver_is_over(driver))
                return status;
            if (!its_line || strcmp(its_line, line) != 0)
                continue;
            if (driver->deadline == 0)
                meter_set_step(&driver->meter, driver->meter.step);
            status = run_next(driver, &shares[i], error);
            driver->meter.step += driver->deadline == 0;
        }
    }
    return status;
}

/* One case at a time, to learn which are left out. */
static refops_status fit_share(struct share *share, const struct suite *suite, int *takers,
                               bool *is_known, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (size_t i = 0; i < suite->count && status == REFOPS_OK; i++) {
        const struct suite one = {.cases = &suite->cases[i], .count = 1, .folder = suite->folder};
        struct suite fitted = {0};
        struct fit_counts counts;
        status = fit_suite(&one, share->tally->algorithm->accepts, &fitted, &counts, error);
        if (status == REFOPS_OK && fitted.count)
            status =
                suite_add(&share->cases, fitted.cases->line, (int64_t)i, one.cases->freedom, error);
        takers[i] += fitted.count > 0;
        is_known[i] |= !counts.unknown;
        share->tally->unfitted += fitted.count == 0 && !counts.unknown;
        suite_free(&fitted);
    }
    if (status == REFOPS_OK && suite->has_design)
        status = cover_add(&share->cases, share->tally->algorithm->accepts, suite->shard, error);
    return status == REFOPS_OK ? suite_drop_duplicates(&share->cases, error) : status;
}

static refops_status run_shares(struct driver *driver, struct share *shares,
                                const struct suite *suite, refops_error *error)
{
    bool *is_known = calloc(suite->count + 1, sizeof *is_known); /* to any algorithm */
    if (!is_known)
        return no_memory(error, "a suite");
    refops_status status = REFOPS_OK;
    size_t rounds = 0, total = 0;
    for (size_t i = 0; i < driver->results.tally_count && status == REFOPS_OK; i++) {
        if (driver_is_over(driver)) {
            free(is_known);
            return REFOPS_OK;
        }
        struct share *share = &shares[i];
        share->tally = &driver->results.tallies[i];
        share->folder = suite->folder ? suite->folder : "";
        status = fit_share(share, suite, driver->takers, is_known, error);
        total += share->cases.count;
        rounds = share->cases.count > rounds ? share->cases.count : rounds;
    }
    for (size_t i = 0; i < suite->count; i++)
        driver->results.unfitted += driver->takers[i] == 0 && is_known[i];
    free(is_known);
    if (driver->deadline == 0)
        meter_start(&driver->meter, "checking", (int64_t)total);
    for (size_t round = 0; round < rounds && status == REFOPS_OK && !driver_is_over(driver);
         round++)
        status = run_round(driver, shares, round, error);
    for (int64_t i = 0; i < driver->options->jobs; i++, pass_turn(driver)) {
        const refops_status last = free_lane(driver, status == REFOPS_OK, error);
        status = status == REFOPS_OK ? last : status;
    }
    if (driver->deadline == 0)
        meter_erase(&driver->meter);
    return status;
}

refops_status driver_run(struct driver *driver, const struct suite *suite, refops_error *error)
{
    const size_t count = driver->results.tally_count;
    struct share *shares = calloc(count, sizeof *shares);
    driver->takers = calloc(suite->count + 1, sizeof *driver->takers);
    refops_status status;
    if (shares && driver->takers)
        status = run_shares(driver, shares, suite, error);
    else
        status = no_memory(error, "a suite");
    free(driver->takers);
    driver->takers = NULL;
    for (size_t i = 0; shares && i < count; i++)
        suite_free(&shares[i].cases);
    free(shares);
    return status;
}

refops_status driver_prepare(struct driver *driver, refops_error *error)
{
    const struct check_options *options = driver->options;
    const struct results *results = &driver->results;
    driver->lanes = calloc((size_t)options->jobs, sizeof *driver->lanes);
    bool done = driver->lanes != NULL;
    for (int64_t i = 0; done && i < options->jobs; i++) {
        driver->lanes[i].worker = worker_new(results->backend, &options->worker);
        done = driver->lanes[i].worker != NULL;
    }
    if (done && options->coverage) { /* the list ends with a NULL */
        driver->coverages =
            (struct coverage **)calloc(results->tally_count + 1, sizeof(struct coverage *));
        done = driver->coverages != NULL;
    }
    for (size_t i = 0; done && options->coverage && i < results->tally_count; i++) {
        driver->coverages[i] = coverage_new(results->tallies[i].algorithm->accepts);
        done = driver->coverages[i] != NULL;
    }
    return done ? REFOPS_OK : no_memory(error, "the workers");
}

void driver_free(struct driver *driver)
{
    for (int64_t i = 0; driver->lanes && i < driver->options->jobs; i++)
        worker_free(driver->lanes[i].worker);
    for (size_t i = 0; driver->coverages && driver->coverages[i]; i++)
        coverage_free(driver->coverages[i]);
    free((void *)driver->coverages);
    free(driver->lanes);
}
