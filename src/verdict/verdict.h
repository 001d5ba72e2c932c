/* Whether a kernel's results are right. */
#ifndef REFOPS_VERDICT_VERDICT_H
#define REFOPS_VERDICT_VERDICT_H

#include "verdict/screen.h"

/* The problem is prepared, and outlives the verdict. These return REFOPS_OK if they reached a
 * verdict, whichever it is. `bits` demands the reference itself: the sign of a zero counts, and all
 * NaNs are alike.
 *
 * The plain loops confirm the wrong elements that are kept (compare.h). If they disagree with
 * `expected`, there is no verdict, and the status is REFOPS_INTERNAL_ERROR. */
refops_status verdict_reach(const struct problem *problem, const struct expected *expected,
                            const struct actual *got, bool bits, struct verdict *verdict,
                            refops_error *error);

/* Its first and last steps, for a caller that counts the elements itself in between. `screen` has
 * seen them all if the own-data rule applies, and `is_calm` is as for own_data_judge. */
void verdict_start(struct verdict *verdict, const struct problem *problem, const struct actual *got,
                   bool bits);
refops_status verdict_finish(const struct problem *problem, const struct actual *got,
                             const struct screen *screen, bool is_calm, struct verdict *verdict,
                             refops_error *error);

/* Judges about `count` elements of each output, by the plain loops: the corners, the last ones,
 * those round offsets 2^31 and 2^32, and the rest well spread. It checks max_terms itself. */
refops_status verdict_sample(const struct problem *problem, const struct actual *got, int64_t count,
                             bool bits, const struct progress *progress, struct verdict *verdict,
                             refops_error *error);

#endif
