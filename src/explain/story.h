/* A story says how one output element comes about. This is what its parts share. */
#ifndef REFOPS_EXPLAIN_STORY_H
#define REFOPS_EXPLAIN_STORY_H

#include "explain/writer.h"
#include "verify/judge.h"

struct story {
    const struct problem *problem; /* prepared */
    const struct actual *got;      /* its outputs may be absent */
    const int64_t *at;
    bool all; /* long sums in full */
    struct writer *writer;
};

/* How many taps the loops visit for one element. Saturates at INT64_MAX. */
int64_t story_taps(const struct problem *problem);

/* What a convpool's intermediate image is called. */
#define CONVOLVED_NAME "conv"

/* A chain's result after so many stages: "conv", "mul1", "pool2", and at last "dst". */
struct text result_name(const struct problem *problem, int stages);

/* The tensor of an operand of any stage, and its name: "src[0,1,2,3]". */
const struct view *operand_view(const struct problem *problem, const struct operand *x);
struct text operand_name(const struct problem *problem, const struct operand *x);

/* S with its infinite and NaN terms. */
double sum_total(const struct sum_facts *facts);

/* "maximum" or "minimum" */
const char *extreme_noun(const struct problem *problem);

#endif
