/* The verdict of verdict_reach on one result, with no copy of the output. */
#ifndef REFOPS_VERIFY_TILES_H
#define REFOPS_VERIFY_TILES_H

#include "verify/expected.h"

struct route; /* fast/route.h */

/* What verdict_by_tiles allocates, for problem_check_limits. */
int64_t verdict_bytes(const struct problem *problem);

/* The problem is prepared, and its limits checked. `kept` gets what a diagnosis needs: marks, or
 * the whole reference where the fast path cannot judge. Free it with expected_free. */
refops_status verdict_by_tiles(const struct route *route, const struct problem *problem,
                               const struct actual *got, bool bits, struct expected *kept,
                               struct verdict *verdict, refops_error *error);

/* The same under other keys, while the first verdict's memory is still held. It checks the limits.
 */
refops_status verdict_again(const struct problem *problem, const struct actual *got,
                            struct verdict *verdict);

#endif
