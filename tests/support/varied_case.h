/* Seeded random cases of every operator, and hostile values for their inputs. Needs no Check. */
#ifndef REFOPS_TESTS_VARIED_CASE_H
#define REFOPS_TESTS_VARIED_CASE_H

#include "core/view.h"

struct case_line {
    char text[768];
};

/* Small enough for the plain loops. Words and dtypes come from their tables, so some cases are
 * refused, as are windows that hold only padding. */
struct case_line varied_case(uint64_t *state, refops_op op);

/* Overwrites some or all of an input with ties, zeros, extremes, NaN and the like. */
void spoil_values(uint64_t *state, const struct view *view);

#endif
