/* Each operator's formula, with one element's numbers put in. */
#ifndef REFOPS_EXPLAIN_FORMULA_H
#define REFOPS_EXPLAIN_FORMULA_H

#include "explain/story.h"

/* False for an operator that has no formula here. It gets its summary, and its window and terms
 * must not be told as another operator's. */
bool tell_formula(const struct story *story);

#endif
