/* A key's value in the public parameter structs. Of a call, only `op` and those structs count. */
#ifndef REFOPS_CASE_FIELDS_H
#define REFOPS_CASE_FIELDS_H

#include "case/keys.h"
#include "op/problem.h"

/* Points into the problem. */
refops_call params_of_problem(const struct problem *problem);

/* Whether one of the operator's structs has a field for the key. */
bool key_has_field(enum key key, refops_op op);

/* Whether it has, but takes neither this key nor another for that field. */
bool field_is_keyless(enum key key, refops_op op);

/* Without a field, the first gives 0 and the second does nothing. */
double field_get(const refops_call *call, enum key key);
void field_set(const refops_call *call, enum key key, double value);

/* Of a per-axis key that has a field. */
int64_t *field_axes(const refops_call *call, enum key key);

#endif
