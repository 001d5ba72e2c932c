/* The own-data rule. On long sums of ordinary data the proven interval is wide enough to hide a
 * dropped term or TF32. A result inside it still fails if an element passes its likely error
 * (numeric/likely.h), or if the errors are those of cut operands (vote.h). */
#ifndef REFOPS_VERDICT_OWN_DATA_H
#define REFOPS_VERDICT_OWN_DATA_H

#include "verdict/screen.h"

/* Whether the rule judges this problem at all, and whether also by each element's likely error. */
bool own_data_applies(const struct problem *problem);
bool own_data_bounds_elements(const struct problem *problem);

/* How many of the screen's suspects, from the first, are to be held to their likely errors. */
int own_data_suspects(const struct problem *problem, const struct screen *screen);

/* For a result that the proven intervals accept, and that has been screened. `is_calm` is what a
 * glance (glance.h) found. */
refops_status own_data_judge(const struct problem *problem, const struct screen *screen,
                             bool is_calm, const struct view *got, struct verdict *verdict,
                             refops_error *error);

#endif
