/* What is known of an output that was judged wrong. */
#ifndef REFOPS_DIAGNOSE_EVIDENCE_H
#define REFOPS_DIAGNOSE_EVIDENCE_H

#include "op/problem.h"

struct evidence {
    const struct problem *problem; /* prepared, with its inputs */
    const struct view *got;        /* its role says which output it is */
    const struct view *lo, *hi;    /* the interval if it is at hand, else NULL */
    /* What the output held before the run, as a view like `got`; NULL if that is not known. */
    const struct view *before;
    bool is_only_result; /* the kernel cannot be run on other data */
};

bool evidence_has_interval(const struct evidence *evidence);

/* What a correct kernel may store. */
struct range evidence_range(const struct evidence *evidence, const int64_t *at);
bool evidence_is_right(const struct evidence *evidence, const int64_t *at);
bool evidence_is_unwritten(const struct evidence *evidence, const int64_t *at);

#endif
