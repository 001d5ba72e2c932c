/* Judging chosen elements by the plain loops. The choice is the same on every run. */
#ifndef REFOPS_VERDICT_SAMPLE_H
#define REFOPS_VERDICT_SAMPLE_H

#include "verdict/outputs.h"

/* Number `i` of `count` distinct positions below `total`: one from each of `count` equal stretches,
 * at a scrambled place in it so that the sample keeps step with no axis. */
int64_t sample_position(int64_t total, int64_t count, int64_t i);

/* The terms of one element of the problem's output, on average. */
int64_t sample_terms_per_element(const struct problem *problem);

/* Counts into verdict->outputs[output]. */
refops_status sample_output(const struct problem *problem, int output, const struct view *got,
                            int64_t count, const struct progress *progress, struct verdict *verdict,
                            refops_error *error);

#endif
