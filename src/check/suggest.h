/* Choosing the keys of `allow` that would clear an algorithm's failures. docs/reference/check.md
 * has the rules. */
#ifndef REFOPS_CHECK_SUGGEST_H
#define REFOPS_CHECK_SUGGEST_H

#include "check/results.h"
#include "run/worker.h"

/* Sets each failure's `cleared_by`, and the tally's `suggested` and `allow`. */
void suggest_allow(struct tally *tally, struct worker *worker);

#endif
