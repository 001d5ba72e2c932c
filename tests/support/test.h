/* What every test program shares. */
#ifndef REFOPS_TESTS_TEST_H
#define REFOPS_TESTS_TEST_H

#include <check.h>
#include <stdbool.h>
#include <stdint.h>

/* Each test_*.c defines this, and adds its tests with tcase_add_test. */
void add_tests(TCase *tests);

/* Says that something could not be checked here. Call it from add_tests. */
void skip_test(const char *reason);

/* How many rounds a property test runs: `full`, or fewer if TEST_EFFORT gives a percentage, as
 * the Valgrind run does. */
int test_rounds(int full);

/* Whether to add a test that searches a space of fixed size. Below a tenth of the effort it is a
 * stated skip, since Valgrind would take half a minute over it. */
bool has_time_for(const char *search);

#endif
