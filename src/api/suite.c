#include "refops/suite.h"

#include "api/host_state.h"
#include "case/data.h"
#include "core/error.h"
#include "core/reserved.h"
#include "suite/fit.h"
#include "suite/shrink_chain.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct refops_suite {
    struct accepts *accepts;
    struct suite cases;
    size_t refused;
};

/* The limits are those of whoever loads a case. */
static const struct case_setup UNLIMITED = {
    .run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};

static refops_status read_cases(struct suite *cases, const refops_suite_params *params,
                                refops_error *error)
{
    if (params->name && params->text)
        return bad_input(error, "a suite has a name or a text, but not both");
    if (params->name && strcmp(params->name, "random") == 0) {
        if (params->seed < 0 || params->count < 0 || params->count > SUITE_MAX_CASES)
            return bad_input(error, "seed and count cannot be negative, or count more than %d",
                             SUITE_MAX_CASES);
        return suite_add_random(cases, params->seed ? (uint64_t)params->seed : 1, 0,
                                params->count ? params->count : SUITE_RANDOM_COUNT, error);
    }
    if (params->seed || params->count)
        return bad_input(error, "seed and count are only for the suite 'random'");
    if (params->text)
        return suite_add_text(cases, params->text, NULL, KEEP_ALL, error);
    return suite_load(cases, params->name ? params->name : "default", error);
}

/* Follow with case_release, whatever the status. */
static refops_status plan_line(struct case_data *data, const char *line, const char *folder,
                               refops_error *error)
{
    memset(data, 0, sizeof *data);
    struct case_spec spec;
    const refops_status status = case_parse(&spec, line, folder, error);
    return status == REFOPS_OK ? case_plan(data, &spec, &UNLIMITED, error) : status;
}

/* Fitting passes a user's case on unseen, and with paths that start at its file. */
static refops_status add_own_case(refops_suite *suite, const struct suite *fitted,
                                  const struct suite_case *own, refops_error *error)
{
    struct case_data data;
    refops_status status = plan_line(&data, own->line, fitted->folder, error);
    if (status != REFOPS_OK && fitted->name) {
        error_prefix(error, "%s:%" PRId64, fitted->name, own->place);
    } else if (status != REFOPS_OK) {
        error_prefix(error, "%s", own->line);
    } else if (accepts_match(suite->accepts, &data.problem, NULL)) {
        char *line = case_text(&data.spec, CASE_SHORT);
        if (line)
            status = suite_add(&suite->cases, line, own->place, KEEP_ALL, error);
        else
            status = no_memory(error, "a suite");
        free(line);
    } else {
        suite->refused++;
    }
    case_release(&data);
    return status;
}

static refops_status fill(refops_suite *suite, const refops_suite_params *params,
                          refops_error *error)
{
    const struct accepts_texts texts = {.backend_accepts = params->accepts,
                                        .backend_allow = params->allow};
    struct suite written = {0}, fitted = {0};
    struct fit_counts counts;
    refops_status status = accepts_parse(&suite->accepts, &texts, error);
    if (status == REFOPS_OK)
        status = read_cases(&written, params, error);
    if (status == REFOPS_OK)
        status = fit_suite(&written, suite->accepts, &fitted, &counts, error);
    for (size_t i = 0; i < fitted.count && status == REFOPS_OK; i++) {
        const struct suite_case *next = &fitted.cases[i];
        status = next->freedom == KEEP_ALL
                     ? add_own_case(suite, &fitted, next, error)
                     : suite_add(&suite->cases, next->line, next->place, next->freedom, error);
    }
    suite_free(&written);
    suite_free(&fitted);
    return status == REFOPS_OK ? suite_drop_duplicates(&suite->cases, error) : status;
}

refops_status refops_suite_load(const refops_suite_params *params, refops_suite **suite,
                                refops_error *error)
{
    if (suite)
        *suite = NULL;
    if (!params || !suite)
        return bad_input(error, "refops_suite_load: `params` or `suite` is NULL");
    if (!reserved_is_zero(params->reserved, sizeof params->reserved))
        return reserved_error("params", error);
    refops_suite *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return no_memory(error, "a suite");
    struct host_state host;
    host_state_reset(&host);
    const refops_status status = fill(loaded, params, error);
    host_state_restore(&host);
    if (status == REFOPS_OK)
        *suite = loaded;
    else
        refops_suite_free(loaded);
    return status;
}

size_t refops_suite_count(const refops_suite *suite)
{
    return suite ? suite->cases.count : 0;
}

size_t refops_suite_refused(const refops_suite *suite)
{
    return suite ? suite->refused : 0;
}

const char *refops_suite_line(const refops_suite *suite, size_t index)
{
    return index < refops_suite_count(suite) ? suite->cases.cases[index].line : NULL;
}

struct trier {
    refops_try_fn *try_case;
    void *user;
    struct host_state host;
};

/* The kernel must run in the floating-point state in which it failed. */
static enum shrink_answer try_as_host(void *user, const char *line)
{
    struct trier *trier = user;
    host_state_restore(&trier->host);
    const int status = trier->try_case(trier->user, line);
    host_state_reset(&trier->host);
    if (status == REFOPS_MISMATCH)
        return SHRINK_FAILS;
    return status == REFOPS_OK || status == REFOPS_UNSUPPORTED ? SHRINK_PASSES : SHRINK_STOP;
}

refops_status refops_suite_shrink(const refops_suite *suite, size_t index, refops_try_fn *try_case,
                                  void *user, refops_error *error)
{
    const char *line = refops_suite_line(suite, index);
    if (!line || !try_case)
        return bad_input(error, "refops_suite_shrink: there is no such case, or no `try_case`");
    struct trier trier = {.try_case = try_case, .user = user};
    const struct shrinker shrinker = {try_as_host, &trier, suite->accepts};
    struct case_data data;
    struct shrunk shrunk;
    host_state_reset(&trier.host);
    const refops_status status = plan_line(&data, line, NULL, error);
    if (status == REFOPS_OK)
        shrink_chain(line, &data.problem, &shrinker, &shrunk);
    case_release(&data);
    host_state_restore(&trier.host);
    return status;
}

void refops_suite_free(refops_suite *suite)
{
    if (!suite)
        return;
    accepts_free(suite->accepts);
    suite_free(&suite->cases);
    free(suite);
}
