/* The table of a sum's terms, or of a maximum's candidates. */
#ifndef REFOPS_EXPLAIN_TERMS_H
#define REFOPS_EXPLAIN_TERMS_H

#include "explain/slice.h"
#include "explain/story.h"

struct term_table {
    const struct story *story;
    bool is_convolution; /* and not a pooling or its gradient */
    struct slice rows;   /* their numbers, from 0 */
    int64_t told;
    struct range last_stage; /* in a convpool: of the pixel that is pooled next */
    struct operand winner;   /* of a maximum */
};

void terms_begin(struct term_table *table);

/* `event` is one that event_is_tap. */
void terms_add(struct term_table *table, const struct event *event);

void tell_arguments(const struct story *story, const struct event *event);

#endif
