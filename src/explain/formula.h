/* Each operator's formula, with one element's numbers put in. */
#ifndef REFOPS_EXPLAIN_FORMULA_H
#define REFOPS_EXPLAIN_FORMULA_H

#include "explain/story.h"

void tell_formula(const struct story *story);

#endif
