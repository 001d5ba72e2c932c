/* Suites, for a test framework that runs the cases itself (docs/reference/suites.md).
 *
 *     const refops_suite_params params = {.name = "default", .accepts = "conv layout=nhwc"};
 *     refops_suite *suite;
 *     if (refops_suite_load(&params, &suite, &error) == REFOPS_OK)
 *         for (size_t i = 0; i < refops_suite_count(suite); i++)
 *             my_test(refops_suite_line(suite, i)); // see case.h
 *     refops_suite_free(suite);
 *
 * A loaded suite never changes, so threads may share it. */
#ifndef REFOPS_SUITE_H
#define REFOPS_SUITE_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct refops_suite refops_suite;

typedef struct refops_suite_params {
    const char *name;            /* a built-in suite or a file; NULL is "default" */
    const char *text;            /* instead of `name`: what a suite file would hold */
    const char *accepts, *allow; /* as in refops_backend */
    int64_t seed, count;         /* of "random"; 0 means seed 1, and 1000 cases */
    int64_t reserved[8];
} refops_suite_params;

/* Built-in cases are rewritten to fit `accepts`; your own are kept or left out, and one that is
 * invalid is an error. No case may be left. *suite is NULL on failure. */
REFOPS_API refops_status refops_suite_load(const refops_suite_params *params, refops_suite **suite,
                                           refops_error *error);

REFOPS_API size_t refops_suite_count(const refops_suite *suite);

/* How many of your own cases `accepts` does not take. */
REFOPS_API size_t refops_suite_refused(const refops_suite *suite);

/* A line that stands alone: it holds the keys of `allow`, and its paths start at the working
 * directory. It lasts as long as the suite. NULL if there is no such case. */
REFOPS_API const char *refops_suite_line(const refops_suite *suite, size_t index);

/* Runs a case. Returns REFOPS_MISMATCH if it fails, and REFOPS_OK or REFOPS_UNSUPPORTED if it does
 * not. Any other status ends the search. */
typedef int refops_try_fn(void *user, const char *line);

/* Given that case `index` fails, tries ever smaller ones that `accepts` takes. The last for which
 * `try_case` returned REFOPS_MISMATCH is the result; there may be none. */
REFOPS_API refops_status refops_suite_shrink(const refops_suite *suite, size_t index,
                                             refops_try_fn *try_case, void *user,
                                             refops_error *error);

/* Takes NULL too. */
REFOPS_API void refops_suite_free(refops_suite *suite);

#ifdef __cplusplus
}
#endif

#endif
