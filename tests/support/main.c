#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

static int skipped;

void skip_test(const char *reason)
{
    printf("skipped: %s\n", reason);
    fflush(stdout);
    skipped++;
}

int test_rounds(int full)
{
    const char *effort = getenv("TEST_EFFORT");
    const long rounds = effort ? full * strtol(effort, NULL, 10) / 100 : full;
    return rounds > 1 ? (int)rounds : 1;
}

bool has_time_for(const char *search)
{
    char reason[200];
    snprintf(reason, sizeof reason, "%s, at so low a TEST_EFFORT", search);
    const bool has_time = test_rounds(100) >= 10;
    if (!has_time)
        skip_test(reason);
    return has_time;
}

int main(int argc, char **argv)
{
    (void)argc;
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 300);
    add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    printf("%d passed, %d failed, %d skipped\n", srunner_ntests_run(runner) - failed, failed,
           skipped);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
