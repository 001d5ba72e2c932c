/* What tells one fault from another, before any shrinking. */
#ifndef REFOPS_CHECK_SIGNATURE_H
#define REFOPS_CHECK_SIGNATURE_H

#include "run/outcome.h"

struct signature {
    refops_op op;
    enum outcome_kind kind;
    enum run_kind run; /* of a wrong result; one run stands for all that have strides */
    bool is_extreme;   /* as in the outcome */
    char detail[96];   /* the cause; the buffer and its side; or the message without its numbers */
};

struct signature signature_of(refops_op op, const struct outcome *failure);
bool signatures_equal(const struct signature *a, const struct signature *b);

/* Lower is more urgent: memory faults, wrong finite values, crashes and the like, and then wrong
 * extremes, which are often a convention. */
int signature_rank(const struct signature *signature);

#endif
