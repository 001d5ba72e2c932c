/* benchdnn's post-ops, as the stages of a chain. */
#ifndef REFOPS_EXCHANGE_POST_OPS_H
#define REFOPS_EXCHANGE_POST_OPS_H

#include "case/spec.h"

/* Appends the stages of "swish:1+mul:f32:per_oc". False if no chain expresses one of them. */
bool post_ops_append(struct case_spec *spec, const char *text);

#endif
