/* Whole outputs by the plain loops. */
#ifndef REFOPS_OP_PLAIN_H
#define REFOPS_OP_PLAIN_H

#include "op/problem.h"

/* Where one output's reference goes: views with its dtype and logical sizes, in any layout.
 * `value` may be NULL; so may `lo` and `hi` together. */
struct targets {
    enum role role;
    const struct view *value, *lo, *hi;
};

void targets_store(const struct targets *targets, const int64_t *at, struct result result);
void targets_store_padding(const struct targets *targets, const struct problem *problem);

/* The problem is prepared. Of several faults, the first in logical order is reported. */
refops_status plain_compute(const struct problem *problem, const struct targets *targets,
                            refops_error *error);

#endif
