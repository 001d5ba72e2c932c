#include "refops.h"
#include "support/test.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>

static refops_suite *load(refops_suite_params params)
{
    refops_suite *suite;
    refops_error error;
    ck_assert_msg(refops_suite_load(&params, &suite, &error) == REFOPS_OK, "%s", error.message);
    return suite;
}

START_TEST(built_in_cases_are_fitted)
{
    refops_suite *suite = load((refops_suite_params){
        .name = "smoke", .accepts = "conv layout=nhwc dtype=f16", .allow = "ftz=1"});
    const size_t count = refops_suite_count(suite);
    ck_assert_uint_gt(count, 3);
    for (size_t i = 0; i < count; i++) {
        const char *line = refops_suite_line(suite, i);
        ck_assert_msg(strstr(line, "=nhwc") && strstr(line, "=f16") && strstr(line, "ftz=1"), "%s",
                      line);
    }
    ck_assert_ptr_null(refops_suite_line(suite, count));
    refops_suite_free(suite);
}
END_TEST

START_TEST(allow_reaches_every_stage_that_it_concerns)
{
    refops_suite *suite =
        load((refops_suite_params){.text = "conv src=1x1x4 filter=1x1x1 dtype=i8 dst_scale=9 then "
                                           "add b=1x4 dst_scale=9 then pool window=2",
                                   .accepts = "conv rank=1 dtype=i8 scaled=1 then add then pool",
                                   .allow = "requant=fixed"});
    const char *line = refops_suite_line(suite, 0);
    const char *add = strstr(line, "then add"), *pool = strstr(line, "then pool");
    ck_assert_msg(strstr(line, "requant=fixed") < add && strstr(add, "requant=fixed") &&
                      !strstr(pool, "requant"),
                  "%s", line);
    refops_suite_free(suite);

    suite = load((refops_suite_params){
        .name = "smoke", .accepts = "conv dtype=f32 then pool", .allow = "max_init=lowest"});
    ck_assert_uint_gt(refops_suite_count(suite), 3);
    for (size_t i = 0; i < refops_suite_count(suite); i++) {
        line = refops_suite_line(suite, i);
        ck_assert_msg(strstr(line, "max_init=lowest") || strstr(line, "mode=avg"), "%s", line);
    }
    refops_suite_free(suite);
}
END_TEST

START_TEST(own_cases_are_kept_or_counted)
{
    refops_suite *suite = load((refops_suite_params){.text = "elemwise a=3 fn={relu,tanh,sigmoid}",
                                                     .accepts = "elemwise fn=tanh"});
    ck_assert_uint_eq(refops_suite_count(suite), 1);
    ck_assert_uint_eq(refops_suite_refused(suite), 2);
    ck_assert_str_eq(refops_suite_line(suite, 0), "elemwise a=3 fn=tanh");
    refops_suite_free(suite);
}
END_TEST

START_TEST(bad_params_are_refused)
{
    const refops_suite_params bad[] = {
        {.name = "smoke", .text = ""},      {.name = "smoke", .count = 3},
        {.name = "random", .seed = -1},     {.name = "smoke", .allow = "stride=2"},
        {.name = "smoke", .reserved = {1}}, {.text = "conv src=1x1x2 filter=1x1x3"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        refops_suite *suite;
        ck_assert_int_eq(refops_suite_load(&bad[i], &suite, NULL), REFOPS_BAD_INPUT);
        ck_assert_ptr_null(suite);
    }
}
END_TEST

struct search {
    char smallest[256];
    int tries, most_tries;
};

static int fails_from_five_elements(void *user, const char *line)
{
    struct search *search = user;
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    if (++search->tries == search->most_tries)
        return REFOPS_BACKEND_ERROR;
    refops_case *layer;
    const refops_call *call;
    ck_assert_int_eq(refops_case_parse(line, NULL, &layer, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_case_load(layer, NULL, &call, NULL), REFOPS_OK);
    const int64_t length = call->a->rank ? call->a->shape[call->a->rank - 1] : 1;
    refops_case_free(layer);
    if (length < 5)
        return REFOPS_OK;
    snprintf(search->smallest, sizeof search->smallest, "%s", line);
    return REFOPS_MISMATCH;
}

START_TEST(shrinking_runs_in_the_callers_state_and_can_be_stopped)
{
    refops_suite *suite = load((refops_suite_params){.text = "elemwise a=99 fn=identity"});
    struct search whole = {0}, stopped = {.most_tries = 2};
    fesetround(FE_UPWARD);
    refops_suite_shrink(suite, 0, fails_from_five_elements, &whole, NULL);
    refops_suite_shrink(suite, 0, fails_from_five_elements, &stopped, NULL);
    fesetround(FE_TONEAREST);
    ck_assert_str_eq(whole.smallest, "elemwise a=5 fn=identity");
    ck_assert_int_eq(stopped.tries, 2);
    ck_assert_int_eq(refops_suite_shrink(suite, 1, fails_from_five_elements, &whole, NULL),
                     REFOPS_BAD_INPUT);
    refops_suite_free(suite);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, built_in_cases_are_fitted);
    tcase_add_test(tests, allow_reaches_every_stage_that_it_concerns);
    tcase_add_test(tests, own_cases_are_kept_or_counted);
    tcase_add_test(tests, bad_params_are_refused);
    tcase_add_test(tests, shrinking_runs_in_the_callers_state_and_can_be_stopped);
}
