/* Fitting one random stage to the keys that a pattern names for it. */
#ifndef REFOPS_SUITE_STAGE_FIT_H
#define REFOPS_SUITE_STAGE_FIT_H

#include "accepts/pattern.h"

/* Changes the stage as little as it can, but for its `b`. `image` is what a window slides over, and
 * `result` is the result so far. It may fail to meet the keys, so match the chain afterwards. */
void stage_fit(struct case_spec *stage, const struct pattern *keys, const struct view *result,
               const struct shape *image, struct rng *rng);

#endif
