/* What can be said of a max-pool gradient's choices without a search, on a plane of any size. */
#ifndef REFOPS_VERDICT_CHOICE_SHORTCUTS_H
#define REFOPS_VERDICT_CHOICE_SHORTCUTS_H

#include "verdict/outputs.h"

bool windows_are_disjoint(const struct pool *pool);

/* Both add to the verdict, for the plane of image n and channel c. */

/* If no windows share a pixel, each is a group of its own, and the answer is complete. */
void judge_disjoint_windows(const struct pool *pool, const struct view *got, int64_t n, int64_t c,
                            struct choice_verdict *verdict);

/* Whatever the choices, the pixels together receive each window's gradient once. A plane with ties
 * counts as one group, which is undecided if its total is right. */
void judge_plane_total(const struct pool *pool, const struct view *got, int64_t n, int64_t c,
                       struct choice_verdict *verdict);

#endif
