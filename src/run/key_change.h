/* Changing one key of a case, to find a plan that was cached without it. */
#ifndef REFOPS_RUN_KEY_CHANGE_H
#define REFOPS_RUN_KEY_CHANGE_H

#include "case/spec.h"

/* Gives the key a nearby value, under which most results differ. `problem` is that of the case.
 * False if the key is one that names data or types, or that says what the kernel may do. The new
 * case need not be valid. */
bool change_key(struct case_spec *spec, const struct problem *problem, enum key key);

/* The same for a stage: its constant b, alpha, bound, mode or reduction. False if it has none. */
bool change_stage(struct case_spec *spec, const struct problem *problem, int index);

#endif
