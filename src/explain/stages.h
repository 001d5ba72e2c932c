/* What follows a loop, in words: each stage's value, its interval, and why that is so wide. */
#ifndef REFOPS_EXPLAIN_STAGES_H
#define REFOPS_EXPLAIN_STAGES_H

#include "explain/story.h"

/* What the trace has told of one element, or of one convolution in a convpool. */
struct stages {
    const struct story *story;
    bool is_nested; /* under one heading, with none of their own */
    const struct dtype *type;
    struct sum_facts facts;
    struct operand x, w; /* the winner of a maximum, or the arguments of a function */
    int steps;           /* of requantisation */
    int told;
    struct result last;
};

void tell_step(struct stages *stages, const struct event *event);
void tell_stage(struct stages *stages, const struct event *event);

#endif
