/* Runs of coordinates: parsing them, and leaving out the middle of long ones. */
#ifndef REFOPS_EXPLAIN_SPAN_H
#define REFOPS_EXPLAIN_SPAN_H

#include "explain/text.h"

/* first <= i < end. If there are more than `most`, and that is not 0, only `most` of them are
 * shown: a quarter at the end, and the rest at the start. */
struct span {
    int64_t first, end, most;
};

/* Which of the shown coordinates `i` is, from 0; -1 if it is not shown. */
int64_t span_slot(struct span span, int64_t i);

/* The next shown coordinate after the shown `i`, or span.end. */
int64_t span_next(struct span span, int64_t i);

/* Reads "0,3,2:5,:" into one span per logical axis of the view; the axes that it does not reach
 * are taken whole. Brackets, and a tensor's name before them, are allowed. */
refops_status spans_parse(const char *text, const struct view *view, struct span *spans,
                          refops_error *error);

/* The same for text that must name one element. */
refops_status coordinates_parse(const char *text, const struct view *view, int64_t *at,
                                refops_error *error);

#endif
