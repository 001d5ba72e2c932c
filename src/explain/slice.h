/* Slices of an axis: parsing them, and leaving out the middle of long ones. */
#ifndef REFOPS_EXPLAIN_SLICE_H
#define REFOPS_EXPLAIN_SLICE_H

#include "explain/text.h"

/* first <= i < end. If there are more than `most`, and that is not 0, only `most` of them are
 * shown: a quarter at the end, and the rest at the start. */
struct slice {
    int64_t first, end, most;
};

/* Which of the shown coordinates `i` is, from 0; -1 if it is not shown. */
int64_t slice_slot(struct slice slice, int64_t i);

/* The next shown coordinate after the shown `i`, or slice.end. */
int64_t slice_next(struct slice slice, int64_t i);

/* Reads "0,3,2:5,:" into one slice per logical axis of the view; the axes that it does not reach
 * are taken whole. Brackets, and a tensor's name before them, are allowed. */
refops_status slices_parse(const char *text, const struct view *view, struct slice *slices,
                           refops_error *error);

/* The same for text that must name one element. */
refops_status coordinates_parse(const char *text, const struct view *view, int64_t *at,
                                refops_error *error);

#endif
