/* The reference values and intervals of a problem, kept to judge any number of results by. */
#ifndef REFOPS_VERDICT_EXPECTED_H
#define REFOPS_VERDICT_EXPECTED_H

#include "fast/compute.h"

/* Arrays of outputs hold the problem's own (dst, src_grad or filter_grad), then any index. */
enum { OUTPUT_MAIN, OUTPUT_INDEX, MAX_OUTPUTS };

/* NULL if the problem writes no such output. */
const struct view *output_view(const struct problem *problem, int output);

/* Dense, in the output's dtype and layout; absent (view_present) if there is no such output. */
struct expected_output {
    struct view value, lo, hi;
};

enum { EXPECTED_COPIES = 3 }; /* of each output, for case_setup */

struct expected {
    struct expected_output outputs[MAX_OUTPUTS];
};

/* What expected_compute allocates, for problem_check_limits. */
int64_t expected_bytes(const struct problem *problem);

/* The problem is prepared, and its limits checked. `progress` may be NULL. Free is safe after a
 * failure, and on a zeroed struct. */
refops_status expected_compute(struct expected *expected, const struct problem *problem,
                               const struct progress *progress, refops_error *error);
void expected_free(struct expected *expected);

#endif
