/* refops inside a Check test program: a suite, a single case, and dispatch through a registry.
 *
 *     cc with_check.c plugin.c my_kernels.c -lrefops $(pkg-config --libs check) -o with_check */
#include "my_kernels.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>

START_TEST(every_algorithm_passes_a_suite)
{
    /* Replay lines should name a program that takes refops's options, as this one does not. */
    char *arguments[] = {"with_check",
                         "--suite",
                         "smoke",
                         "--min-cases",
                         "10",
                         "--replay-as",
                         "refops check --backend ./mine.so"};
    const int count = sizeof arguments / sizeof *arguments;
    ck_assert_int_eq(refops_main(refops_plugin_v1(), count, arguments), 0);
}
END_TEST

static const refops_call *load(const char *line, refops_case **layer)
{
    const refops_call *call = NULL;
    refops_error error;
    if (refops_case_parse(line, NULL, layer, &error) != REFOPS_OK ||
        refops_case_load(*layer, NULL, &call, &error) != REFOPS_OK)
        ck_abort_msg("%s", error.message);
    return call;
}

START_TEST(one_layer_is_right)
{
    refops_case *layer;
    const refops_call *call = load("conv src=1x9x9x3 filter=8x3x3x3 layout=nhwc pad=1", &layer);
    my_conv(call->src->data, call->filter->data, call->dst->data, call->geometry);

    refops_verdict verdict;
    ck_assert_msg(refops_verify(call, 0, &verdict, NULL) == REFOPS_OK, "%s", verdict.report);
    refops_case_free(layer);
}
END_TEST

START_TEST(the_registry_runs_the_best_algorithm)
{
    refops_case *layer;
    const refops_call *call = load("conv src=2x5x5x16 filter=8x1x1x16 layout=nhwc", &layer);
    refops_registry *registry;
    ck_assert_int_eq(refops_registry_create(refops_plugin_v1(), 0, &registry, NULL), REFOPS_OK);

    refops_choice choice;
    ck_assert_int_eq(refops_registry_choose(registry, call, NULL, &choice, NULL), REFOPS_OK);
    ck_assert_str_eq(choice.algorithm->name, "pointwise");
    ck_assert_int_eq(refops_registry_run(registry, call, NULL, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_verify(call, 0, NULL, NULL), REFOPS_OK);

    refops_registry_destroy(registry);
    refops_case_free(layer);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("conv");
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, every_algorithm_passes_a_suite);
    tcase_add_test(tests, one_layer_is_right);
    tcase_add_test(tests, the_registry_runs_the_best_algorithm);
    Suite *suite = suite_create("mine");
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    printf("%d passed, %d failed, 0 skipped\n", run - failed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
