/* Judging chosen elements by the plain loops. The choice is the same on every run. */
#ifndef REFOPS_VERDICT_SAMPLE_H
#define REFOPS_VERDICT_SAMPLE_H

#include "verdict/screen.h"

/* Counts into verdict->outputs[output], and into `screen` unless that is NULL. */
refops_status sample_output(const struct problem *problem, int output, const struct view *got,
                            int64_t count, const struct progress *progress, struct verdict *verdict,
                            struct screen *screen, refops_error *error);

#endif
