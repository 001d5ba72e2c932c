/* The end of a story: the reference, and where the kernel's result lies. */
#ifndef REFOPS_EXPLAIN_OUTCOME_H
#define REFOPS_EXPLAIN_OUTCOME_H

#include "explain/story.h"

void tell_outcome(const struct story *story, struct result result);

#endif
