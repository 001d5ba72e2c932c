/* benchdnn's --attr-post-ops, as the stages of a chain. */
#ifndef REFOPS_EXCHANGE_POST_OPS_H
#define REFOPS_EXCHANGE_POST_OPS_H

#include "case/spec.h"

/* One of the entries that `+` joins in an attribute. `:` parts it, and a part that is left out is
 * "". */
struct attr_entry {
    char parts[4][32];
};

/* Moves past the entry and its `+`. False if it has too many parts, or too long a one. */
bool attr_entry_take(const char **text, struct attr_entry *entry);

/* If the text starts with an activation, makes that the case's `act` and moves past it. */
void post_ops_take_activation(struct case_spec *spec, const char **text);

/* `text` is such as "relu:0.1+add:f32:per_oc". `dst_dtype` is that of a `sum` that names none.
 * False if no chain expresses it. */
bool post_ops_append(struct case_spec *spec, const char *text, const char *dst_dtype);

/* Post-ops work on real values, and a chain of integers does so only if it holds a float. So one
 * that has none is multiplied by 1. False if there is no room for that. */
bool post_ops_ensure_float(struct case_spec *spec);

#endif
