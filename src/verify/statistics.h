/* A long sum's interval is wide enough to hide TF32 or a truncating store. The size and the sign
 * of the errors, over many elements, do not hide them. */
#ifndef REFOPS_VERIFY_STATISTICS_H
#define REFOPS_VERIFY_STATISTICS_H

#include "verdict/outputs.h"

/* From a sample of at most `most` elements of the problem's output. */
struct statistics statistics_measure(const struct problem *problem, const struct view *got,
                                     int64_t most);

/* Whether, in a sample of at most `most` outputs, most of those that should not be 0 may be. */
bool statistics_intervals_are_weak(const struct problem *problem, int64_t most);

#endif
