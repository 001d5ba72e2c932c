/* Votes on faults that move every output a little. Each fault predicts an element's error, and the
 * element says whether its own is that one. docs/maintainers/error-bounds.md gives the rule. */
#ifndef REFOPS_VERDICT_VOTE_H
#define REFOPS_VERDICT_VOTE_H

#include "verdict/probe.h"
#include "verdict/screen.h"

/* False if too few errors are large enough to carry a vote. */
bool vote_is_worthwhile(const struct problem *problem, const struct screen *screen);

/* Fills in the cut and the dropped term, if they win. */
refops_status vote_hold(struct probe *probe, const struct screen *screen, const struct view *got,
                        struct own_data_verdict *found, refops_error *error);

#endif
