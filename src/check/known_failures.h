/* The failures that a user expects, from a file. docs/reference/check.md has its format. */
#ifndef REFOPS_CHECK_KNOWN_FAILURES_H
#define REFOPS_CHECK_KNOWN_FAILURES_H

#include "accepts/pattern.h"
#include "backend/backend.h"
#include "run/outcome.h"

/* One choice of a line's sweeps: an operator and the keys that it gives. */
struct case_pattern {
    refops_op op;
    char *values[MAX_KEYS];       /* as in a case line; NULL: any */
    struct condition *conditions; /* as in `accepts` */
    int condition_count;
};

/* One line of the file. */
struct known_failure {
    const char *path;
    int64_t line;
    char *text;
    const struct algorithm *algorithm; /* NULL: any */
    enum outcome_kind kind;            /* OUTCOME_PASSED: any failure */
    struct case_pattern *patterns;
    size_t pattern_count;
    int64_t passed, failed; /* of the cases that it covers */
    bool met;               /* some case had its keys, whatever came of it */
    bool has_bias_of_one;   /* it says bias=1, which `accepts` would read otherwise */
};

/* Start from {0}. Free is always safe. */
struct known_failures {
    struct known_failure *entries;
    size_t count;
};

/* Adds a file's entries. `path` must outlive them. */
refops_status known_failures_read(struct known_failures *known, const char *path,
                                  const struct backend *backend, refops_error *error);
void known_failures_free(struct known_failures *known);

/* Whether an entry expects that algorithm to fail in that way on the request's case;
 * for OUTCOME_PASSED, in any way. */
bool known_failures_cover(const struct known_failures *known, const struct algorithm *algorithm,
                          const struct request *request, enum outcome_kind kind);

/* The same for a case that got a verdict, which is also counted in each entry that covers it. */
bool known_failures_count(struct known_failures *known, const struct algorithm *algorithm,
                          const struct request *request, enum outcome_kind kind);

#endif
