/* Computing the reference values and intervals of a problem, by the fast path. */
#ifndef REFOPS_VERIFY_EXPECTED_H
#define REFOPS_VERIFY_EXPECTED_H

#include "verdict/verdict.h"

enum { EXPECTED_COPIES = 3 }; /* of each output, for case_setup */

/* What expected_compute allocates, for problem_check_limits. */
int64_t expected_bytes(const struct problem *problem);

/* The problem is prepared, and its limits checked. `progress` may be NULL. Free is safe after a
 * failure, and on a zeroed struct. */
refops_status expected_compute(struct expected *expected, const struct problem *problem,
                               const struct progress *progress, refops_error *error);
void expected_free(struct expected *expected);

#endif
