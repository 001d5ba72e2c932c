/* Cases for tests. Each of these fails the test, with the message, if the case is refused. */
#ifndef REFOPS_TESTS_CASES_H
#define REFOPS_TESTS_CASES_H

#include "case/data.h"
#include "verify/expected.h"

#include <check.h>

static inline void parse_case(struct case_spec *spec, const char *text)
{
    refops_error error;
    const refops_status status = case_parse(spec, text, NULL, &error);
    ck_assert_msg(status == REFOPS_OK, "%s: %s", text, error.message);
}

/* Follow with case_release. */
static inline void load_case(struct case_data *data, const char *text)
{
    struct case_spec spec;
    refops_error error;
    parse_case(&spec, text);
    refops_status status = case_plan(data, &spec, NULL, &error);
    if (status == REFOPS_OK)
        status = case_load(data, &error);
    ck_assert_msg(status == REFOPS_OK, "%s: %s", text, error.message);
}

/* Follow with expected_free. */
static inline void compute_plainly(const struct problem *problem, struct expected *plain)
{
    struct problem copy = *problem;
    copy.options.plain = 1;
    ck_assert_int_eq(expected_compute(plain, &copy, NULL, NULL), REFOPS_OK);
}

#endif
