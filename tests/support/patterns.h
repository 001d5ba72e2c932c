/* Parses the `accepts` of a backend and of its algorithm, or fails the test. */
#ifndef REFOPS_TESTS_PATTERNS_H
#define REFOPS_TESTS_PATTERNS_H

#include "accepts/accepts.h"
#include "support/test.h"

static inline struct accepts *accepts_of(const char *backend, const char *algorithm)
{
    struct accepts *accepts;
    refops_error error;
    const struct accepts_texts texts = {backend, algorithm, NULL, NULL, false};
    ck_assert_msg(accepts_parse(&accepts, &texts, &error) == REFOPS_OK, "%s", error.message);
    return accepts;
}

#endif
