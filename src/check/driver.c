#include "check/driver.h"

#include "check/report_text.h"
#include "core/error.h"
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
    return driver->results.stopped || (driver->deadline > 0 && seconds_now() > driver->deadline);
}

static refops_status fill_request(struct driver *driver, const struct share *share,
                                  refops_error *error)
{
    const struct tally *tally = share->tally;
    const struct suite_case *next = &share->cases.cases[share->next];
    const char *folder = share->folder;
    struct request *request = &driver->request;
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

static enum test_status test_status_of(struct driver *driver, const struct tally *tally)
{
    const enum outcome_kind kind = driver->outcome.kind;
    if (kind == OUTCOME_SKIPPED || kind == OUTCOME_INVALID)
        return kind == OUTCOME_SKIPPED ? TEST_SKIPPED : TEST_INVALID;
    const bool listed =
        known_failures_count(&driver->known, tally->algorithm, &driver->request, kind);
    if (kind == OUTCOME_PASSED)
        return TEST_PASSED;
    return listed ? TEST_EXPECTED : TEST_FAILED;
}

static refops_status run_next(struct driver *driver, struct share *share, refops_error *error)
{
    const struct check_options *options = driver->options;
    const struct outcome *outcome = &driver->outcome;
    struct tally *tally = share->tally;
    refops_status status = fill_request(driver, share, error);
    share->next++;
    if (status != REFOPS_OK)
        return status;
    const double started = seconds_now();
    refops_error cause;
    if (worker_try(driver->worker, &driver->request, &driver->outcome, &cause) != REFOPS_OK) {
        driver->results.stopped = "the backend did not open again";
        return driver_note(driver, TEST_FAILED, "open", cause.message, error);
    }
    tally->runs += __builtin_popcount(outcome->made) + outcome_failed(outcome);
    tally->runs_made |= outcome->made;

    struct record record = {.status = test_status_of(driver, tally),
                            .tally = tally,
                            .fields = {[FIELD_CASE] = driver->request.line,
                                       [FIELD_MESSAGE] = outcome->summary,
                                       [FIELD_DETAILS] = outcome->details},
                            .seconds = seconds_now() - started};
    if (record.status == TEST_SKIPPED) {
        tally_decline(tally, outcome->summary);
        /* A case counts as skipped only if no algorithm takes it. */
        const int64_t place = share->cases.cases[share->next - 1].place;
        if (place != DESIGNED_PLACE && --driver->takers[place] > 0) {
            print_if_wanted(driver, &record);
            return REFOPS_OK;
        }
    }
    status = triage_add(&driver->triage, &record, &driver->request, outcome, error);
    print_if_wanted(driver, &record);
    if (options->max_failures && driver->results.counts[TEST_FAILED] >= options->max_failures)
        driver->results.stopped = "as many cases have failed as were allowed";
    return status;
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
            if (status != REFOPS_OK || driver->results.stopped)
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
                               refops_error *error)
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
        share->tally->unfitted += fitted.count == 0;
        suite_free(&fitted);
    }
    if (status == REFOPS_OK && suite->has_design)
        status = cover_add(&share->cases, share->tally->algorithm->accepts, suite->shard, error);
    return status == REFOPS_OK ? suite_drop_duplicates(&share->cases, error) : status;
}

static refops_status run_shares(struct driver *driver, struct share *shares,
                                const struct suite *suite, refops_error *error)
{
    refops_status status = REFOPS_OK;
    size_t rounds = 0, total = 0;
    for (size_t i = 0; i < driver->results.tally_count && status == REFOPS_OK; i++) {
        struct share *share = &shares[i];
        share->tally = &driver->results.tallies[i];
        share->folder = suite->folder ? suite->folder : "";
        status = fit_share(share, suite, driver->takers, error);
        total += share->cases.count;
        rounds = share->cases.count > rounds ? share->cases.count : rounds;
    }
    for (size_t i = 0; i < suite->count; i++)
        driver->results.unfitted += driver->takers[i] == 0;
    if (driver->deadline == 0)
        meter_start(&driver->meter, "checking", (int64_t)total);
    for (size_t round = 0; round < rounds && status == REFOPS_OK && !driver_is_over(driver);
         round++)
        status = run_round(driver, shares, round, error);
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
