#include "cli/suite_fit.h"

#include "core/error.h"
#include "suite/fit.h"

#include <stdio.h>

/* An invalid case is kept, to be refused with its line's number. */
static bool is_kept(const struct accepts *accepts, const char *line, const char *folder,
                    const struct case_setup *setup)
{
    struct case_spec spec;
    struct case_data data;
    if (case_parse(&spec, line, folder, NULL) != REFOPS_OK)
        return true;
    const bool kept = case_plan(&data, &spec, setup, NULL) != REFOPS_OK ||
                      accepts_match(accepts, &data.problem, NULL);
    case_release(&data);
    return kept;
}

refops_status suite_keep_accepted(struct suite *suite, const char *patterns, const char *allow,
                                  const struct case_setup *setup, refops_error *error)
{
    struct accepts *accepts = NULL;
    const struct accepts_texts texts = {.backend_accepts = patterns, .backend_allow = allow};
    refops_status status = accepts_parse(&accepts, &texts, error);
    if (status != REFOPS_OK)
        return status;
    struct suite fitted = {0};
    struct fit_counts counts;
    status = fit_suite(suite, accepts, &fitted, &counts, error);
    suite_free(suite);
    *suite = (struct suite){.name = fitted.name, .folder = fitted.folder};
    fitted.name = fitted.folder = NULL;
    for (size_t i = 0; i < fitted.count && status == REFOPS_OK; i++) {
        const struct suite_case *one = &fitted.cases[i];
        if (one->freedom != KEEP_ALL || is_kept(accepts, one->line, suite->folder, setup))
            status = suite_add(suite, one->line, one->place, one->freedom, error);
    }
    const size_t left_out = fitted.count - suite->count;
    suite_free(&fitted);
    accepts_free(accepts);
    if (status == REFOPS_OK && suite->count == 0)
        return bad_input(error, "--accepts takes no case of this suite");
    if (status == REFOPS_OK && left_out)
        printf("left out %zu case%s that --accepts does not take\n", left_out,
               left_out == 1 ? "" : "s");
    return status;
}
