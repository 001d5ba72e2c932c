/* Why a floating-point sum's interval is as wide as it is. docs/numerics.md has the argument. */
#ifndef REFOPS_EXPLAIN_WIDTH_H
#define REFOPS_EXPLAIN_WIDTH_H

#include "explain/story.h"

void tell_width(const struct story *story, const struct dtype *type, const struct sum_facts *facts);

#endif
