/* What is known of an output that was judged wrong. */
#ifndef REFOPS_DIAGNOSE_EVIDENCE_H
#define REFOPS_DIAGNOSE_EVIDENCE_H

#include "verdict/marks.h"
#include "verdict/outputs.h"

struct evidence {
    const struct problem *problem; /* prepared, with its inputs */
    const struct view *got;        /* its role says which output it is */
    const struct view *lo, *hi;    /* the interval if it is at hand, else NULL */
    /* What the output held before the run, as a view like `got`; NULL if that is not known. */
    const struct view *before;
    bool is_only_result; /* the kernel cannot be run on other data */
    /* Without the interval, the marks of a verdict and the view that they lie like; else NULL. */
    const uint64_t *marks;
    const struct view *dense;
};

/* `expected` may be NULL. */
struct evidence evidence_of(const struct problem *problem, const struct expected *expected,
                            const struct actual *got, int output);

/* Whether an element's mark can be had without computing it. */
bool evidence_is_at_hand(const struct evidence *evidence);
enum mark evidence_mark(const struct evidence *evidence, const int64_t *at);

/* What a correct kernel may store. */
struct range evidence_range(const struct evidence *evidence, const int64_t *at);
bool evidence_is_right(const struct evidence *evidence, const int64_t *at);
bool evidence_is_unwritten(const struct evidence *evidence, const int64_t *at);

#endif
