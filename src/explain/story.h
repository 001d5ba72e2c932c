/* How one output element comes about, told from the trace of its plain loop. */
#ifndef REFOPS_EXPLAIN_STORY_H
#define REFOPS_EXPLAIN_STORY_H

#include "explain/writer.h"
#include "verdict/verdict.h"

struct story {
    const struct problem *problem; /* prepared */
    const struct actual *got;      /* its outputs may be absent */
    const int64_t *at;
    bool all; /* long sums in full */
    struct writer *writer;
};

/* Fails, having told what led there, if the element has a fault. */
refops_status story_tell(const struct story *story, refops_error *error);

/* How many taps the loops visit for one element. Saturates at INT64_MAX. */
int64_t story_taps(const struct problem *problem);

/* What a convpool's intermediate image is called. */
#define CONVOLVED_NAME "conv"

/* The parts of a story, each in the file of its name. */

void tell_formula(const struct story *story);
void tell_window(const struct story *story);
void tell_outcome(const struct story *story, struct result result);

#endif
