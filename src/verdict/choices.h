/* The gradient of max pooling, where a window may have several legal maxima.
 *
 * A pixel's interval allows it any share of the windows that could choose it, so a kernel that
 * sends a gradient to two tied pixels, or to none, stays inside every interval. It is right only
 * if one choice for each window explains all the pixels together. */
#ifndef REFOPS_VERDICT_CHOICES_H
#define REFOPS_VERDICT_CHOICES_H

#include "verdict/outputs.h"

/* Whether the problem is such a gradient, with each window's choice left to the kernel. */
bool choices_apply(const struct problem *problem);

/* Finds nothing to do in any other problem. */
refops_status choices_judge(const struct problem *problem, const struct view *got,
                            struct choice_verdict *verdict, refops_error *error);

#endif
