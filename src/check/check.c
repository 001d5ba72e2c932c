#include "check/check.h"

#include "check/command_cases.h"
#include "check/driver.h"
#include "check/never_ran.h"
#include "check/report_text.h"
#include "core/error.h"
#include "core/integer.h"
#include "run/interrupt.h"
#include "support/text.h"
#include "verify/golden.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Random cases drawn at a time in a timed run. */
enum { BATCH = 256 };

struct check {
    struct backend backend;
    struct suite own_cases, suites[OPTION_LIST_SIZE];
    struct report_targets *reports;
    struct driver driver;
};

/* Marks the algorithms of a list. A name may itself hold commas, so the whole is tried first. */
static refops_status mark_named(const struct backend *backend, const char *list, bool *marks,
                                refops_error *error)
{
    size_t index;
    if (backend_find(backend, list, &index, NULL) == REFOPS_OK) {
        marks[index] = true;
        return REFOPS_OK;
    }
    for (const char *next = list; next;) {
        char name[256];
        const size_t length = strcspn(next, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, next);
        const refops_status status = backend_find(backend, name, &index, error);
        if (status != REFOPS_OK)
            return status;
        marks[index] = true;
        next = next[length] ? next + length + 1 : NULL;
    }
    return REFOPS_OK;
}

static refops_status choose_algorithms(struct check *check, const struct option_list *lists,
                                       refops_error *error)
{
    struct results *results = &check->driver.results;
    bool named[MAX_ALGORITHMS] = {0};
    refops_status status = REFOPS_OK;
    for (int i = 0; i < lists->count && status == REFOPS_OK; i++)
        status = mark_named(&check->backend, lists->values[i], named, error);
    if (status != REFOPS_OK)
        return status;
    results->backend = &check->backend;
    results->tallies = calloc(check->backend.count, sizeof *results->tallies);
    if (!results->tallies)
        return no_memory(error, "the algorithms");
    for (size_t i = 0; i < check->backend.count; i++)
        if (lists->count == 0 || named[i])
            results->tallies[results->tally_count++] =
                (struct tally){.algorithm = &check->backend.algorithms[i], .index = i};
    return REFOPS_OK;
}

/* A timed run draws its random cases later. */
static refops_status load_suite(struct suite *suite, const char *name,
                                const struct check_options *options, refops_error *error)
{
    refops_status status = REFOPS_OK;
    if (strcmp(name, "random") != 0)
        status = suite_load(suite, name, error);
    else if (options->seconds == 0)
        status = suite_add_random(suite, options->seed, 0, options->count, error);
    return status == REFOPS_OK && options->shard ? suite_keep_shard(suite, options->shard, error)
                                                 : status;
}

static refops_status load_cases(struct check *check, const struct check_options *options,
                                refops_error *error)
{
    refops_status status =
        add_command_cases(&check->own_cases, options->word_count, options->words, error);
    if (status == REFOPS_OK && options->shard)
        status = suite_keep_shard(&check->own_cases, options->shard, error);
    for (int i = 0; i < options->suites.count && status == REFOPS_OK; i++)
        status = load_suite(&check->suites[i], options->suites.values[i], options, error);
    return status;
}

/* Fails if a report would overwrite any file that the run reads. */
static refops_status spare_inputs(const struct check *check, const struct check_options *options,
                                  refops_error *error)
{
    const struct report_targets *reports = check->reports;
    refops_status status = report_targets_spare_cases(reports, &check->own_cases, error);
    if (status == REFOPS_OK && options->backend)
        status = report_targets_spare(reports, options->backend, error);
    for (int i = 0; i < options->expect.count && status == REFOPS_OK; i++)
        status = report_targets_spare(reports, options->expect.values[i], error);
    for (int i = 0; i < options->word_count && status == REFOPS_OK; i++) {
        char path[CASE_PATH_SIZE];
        snprintf(path, sizeof path, "%s/" GOLDEN_CASE_FILE, options->words[i]);
        status = report_targets_spare(reports, path, error);
    }
    for (int i = 0; i < options->suites.count && status == REFOPS_OK; i++) {
        if (!suite_is_builtin(options->suites.values[i]))
            status = report_targets_spare(reports, options->suites.values[i], error);
        if (status == REFOPS_OK)
            status = report_targets_spare_cases(reports, &check->suites[i], error);
    }
    return status;
}

static refops_status run_for_a_time(struct driver *driver, refops_error *error)
{
    const struct check_options *options = driver->options;
    const int64_t count = options->count ? options->count : INT64_MAX;
    const double started = seconds_now();
    driver->deadline = started + options->seconds;
    meter_start(&driver->meter, "checking", 1);
    refops_status status = REFOPS_OK;
    for (int64_t first = 0; first < count && status == REFOPS_OK && !driver_is_over(driver);
         first += BATCH) {
        struct suite batch = {0};
        driver->meter.progress.report(&driver->meter, (seconds_now() - started) / options->seconds);
        status = suite_add_random(&batch, options->seed, first, min64(BATCH, count - first), error);
        if (status == REFOPS_OK && options->shard)
            status = suite_keep_shard(&batch, options->shard, error);
        if (status == REFOPS_OK)
            status = driver_run(driver, &batch, error);
        suite_free(&batch);
    }
    meter_erase(&driver->meter);
    return status;
}

static refops_status note_too_few(struct driver *driver, const struct tally *tally,
                                  refops_error *error)
{
    const int64_t least = driver->options->min_cases;
    if (tally_judged(tally) >= least)
        return REFOPS_OK;
    char name[320], message[128];
    snprintf(name, sizeof name, "enough cases for %s", tally->algorithm->described.name);
    snprintf(message, sizeof message, "it was judged on %" PRId64 ", and --min-cases is %" PRId64,
             tally_judged(tally), least);
    return driver_note(driver, TEST_FAILED, name, message, error);
}

static refops_status note_unexpected_pass(struct driver *driver, const struct known_failure *entry,
                                          refops_error *error)
{
    if (entry->failed || !entry->passed)
        return REFOPS_OK;
    const struct check_options *options = driver->options;
    char message[CASE_PATH_SIZE + 128];
    snprintf(message, sizeof message,
             "%s:%" PRId64 " expects a failure, but %" PRId64 " case%s passed and none failed",
             entry->path, entry->line, entry->passed, entry->passed == 1 ? "" : "s");
    return driver_note(driver, options->strict ? TEST_FAILED : TEST_UNEXPECTED_PASS, entry->text,
                       message, error);
}

/* Only a warning, even with --strict: the entry may be for another suite or shard. */
static refops_status warn_of_idle_entry(struct driver *driver, const struct known_failure *entry,
                                        refops_error *error)
{
    bool is_under_test = !entry->algorithm;
    for (size_t i = 0; i < driver->results.tally_count; i++)
        is_under_test = is_under_test || driver->results.tallies[i].algorithm == entry->algorithm;
    char warning[CASE_PATH_SIZE + 512];
    snprintf(warning, sizeof warning, "%s:%" PRId64 " covers no case that ran: %.300s%s",
             entry->path, entry->line, entry->text,
             entry->has_bias_of_one ? " (here bias=1 is a shape; bias=1.. is any bias)" : "");
    return !is_under_test || results_warn(&driver->results, warning)
               ? REFOPS_OK
               : no_memory(error, "a warning");
}

static refops_status warn_of_declined_runs(struct results *results, const struct tally *tally,
                                           refops_error *error)
{
    const int64_t cases = tally->declined_later.cases;
    if (cases == 0)
        return REFOPS_OK;
    char runs[160] = "", warning[768];
    for (int run = 0; run < RUN_COUNT; run++)
        if (tally->declined_later.runs >> run & 1)
            text_append(runs, sizeof runs, "%s%s", *runs ? ", " : "", RUNS[run].name);
    snprintf(warning, sizeof warning,
             "%.256s took %" PRId64 " case%s and then declined later runs (%s), first with: %s",
             tally->algorithm->described.name, cases, cases == 1 ? "" : "s", runs,
             tally->declined_later.reason);
    return results_warn(results, warning) ? REFOPS_OK : no_memory(error, "a warning");
}

/* What can be said only of a whole run. */
static refops_status review(struct driver *driver, refops_error *error)
{
    refops_error cause;
    refops_status status = REFOPS_OK;
    for (int64_t i = 0; i < driver->options->jobs && status == REFOPS_OK; i++)
        if (worker_stop(driver->lanes[i].worker, &cause) != REFOPS_OK)
            status = driver_note(driver, TEST_FAILED, "close", cause.message, error);
    if (status == REFOPS_OK)
        status = triage_finish(&driver->triage, driver->lanes[0].worker, error);
    worker_stop(driver->lanes[0].worker, NULL);
    for (size_t i = 0; i < driver->results.tally_count && status == REFOPS_OK; i++)
        status = warn_of_declined_runs(&driver->results, &driver->results.tallies[i], error);
    if (driver->results.stopped || is_interrupted())
        return status;
    for (size_t i = 0; i < driver->results.tally_count && status == REFOPS_OK; i++)
        status = note_too_few(driver, &driver->results.tallies[i], error);
    for (size_t i = 0; i < driver->known.count && status == REFOPS_OK; i++)
        status = driver->known.entries[i].met
                     ? note_unexpected_pass(driver, &driver->known.entries[i], error)
                     : warn_of_idle_entry(driver, &driver->known.entries[i], error);
    return status;
}

static refops_status run_cases(struct check *check, refops_error *error)
{
    struct driver *driver = &check->driver;
    refops_status status = driver_prepare(driver, error);
    if (status != REFOPS_OK)
        return status;
    refops_error cause;
    status = worker_start(driver->lanes[0].worker, &cause);
    if (is_interrupted())
        return REFOPS_OK;
    if (status == REFOPS_UNSUPPORTED || status == REFOPS_BACKEND_ERROR) {
        driver->results.tally_count = 0;
        return driver_note(driver, status == REFOPS_UNSUPPORTED ? TEST_SKIPPED : TEST_FAILED,
                           "open", cause.message, error);
    }
    if (status != REFOPS_OK)
        return error_set(error, status, "%s", cause.message);

    status = driver_run(driver, &check->own_cases, error);
    for (int i = 0; i < driver->options->suites.count; i++)
        if (status == REFOPS_OK && !driver_is_over(driver))
            status = driver_run(driver, &check->suites[i], error);
    if (status == REFOPS_OK && !driver_is_over(driver) && driver->options->seconds > 0)
        status = run_for_a_time(driver, error);
    for (size_t i = 0; i < driver->results.tally_count; i++)
        explain_never_ran(&driver->results.tallies[i], &driver->results, &check->suites[0]);
    return status == REFOPS_OK ? review(driver, error) : status;
}

/* A failure, so that no report of a cancelled job reads as a pass. */
static refops_status note_interruption(struct driver *driver, refops_error *error)
{
    driver->results.stopped = "it was interrupted";
    return driver_note(driver, TEST_FAILED, "the whole run",
                       "a signal ended it, so cases may be left and failures not shrunk", error);
}

static void print_coverage(const struct driver *driver)
{
    for (size_t i = 0; i < driver->results.tally_count; i++) {
        fputs("Coverage of ", stdout);
        print_escaped(stdout, ESCAPE_LINE, driver->results.tallies[i].algorithm->described.name);
        puts(":");
        coverage_print(stdout, driver->coverages[i], driver->options->verbose);
        putchar('\n');
    }
}

static refops_status run_check(struct check *check, const struct check_options *options,
                               int *exit_status, refops_error *error)
{
    struct driver *driver = &check->driver;
    const double started = seconds_now();
    driver->options = options;
    driver->triage = (struct triage){options, &driver->known, &driver->results};
    driver->results.keeps_records = check->reports->count > 0;
    refops_status status = choose_algorithms(check, &options->algorithms, error);
    for (int i = 0; i < options->expect.count && status == REFOPS_OK; i++)
        status =
            known_failures_read(&driver->known, options->expect.values[i], &check->backend, error);
    if (status == REFOPS_OK)
        status = load_cases(check, options, error);
    if (status == REFOPS_OK)
        status = spare_inputs(check, options, error);
    if (status == REFOPS_OK)
        status = report_targets_open(check->reports, error);
    interrupt_defer();
    if (status == REFOPS_OK)
        status = run_cases(check, error);
    if (status == REFOPS_OK && is_interrupted())
        status = note_interruption(driver, error);
    if (status != REFOPS_OK)
        return status;
    driver->results.seconds = seconds_now() - started;
    *exit_status = results_exit_status(&driver->results);
    if (!options->quiet && options->coverage)
        print_coverage(driver);
    if (!options->quiet)
        print_summary(stdout, &driver->results, options->verbose);
    fflush(stdout);
    return report_targets_write(check->reports, &driver->results, error);
}

refops_status check_backend(const refops_backend *described, const struct check_options *options,
                            struct report_targets *reports, int *exit_status, refops_error *error)
{
    struct check *check = calloc(1, sizeof *check);
    if (!check)
        return no_memory(error, "the run");
    check->reports = reports;
    *exit_status = REFOPS_OK;
    refops_status status = backend_read(&check->backend, described, NULL, error);
    if (status == REFOPS_OK && options->list)
        backend_print(stdout, &check->backend);
    else if (status == REFOPS_OK)
        status = run_check(check, options, exit_status, error);
    interrupt_deliver();

    driver_free(&check->driver);
    known_failures_free(&check->driver.known);
    results_free(&check->driver.results);
    suite_free(&check->own_cases);
    for (int i = 0; i < options->suites.count; i++)
        suite_free(&check->suites[i]);
    backend_free(&check->backend);
    free(check);
    return status;
}
