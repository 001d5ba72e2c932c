/* What one element knows for a vote: its error, and the error that each fault would give it. */
#ifndef REFOPS_VERDICT_BALLOT_H
#define REFOPS_VERDICT_BALLOT_H

#include "verdict/probe.h"

enum { MOST_CANDIDATES = 8 };

/* Both operands of each product cut to `bits` significant bits; or if that is 0, `term` dropped. */
struct candidate {
    int bits;
    bool truncated;
    int64_t term;
};

/* All in the units of the output, after any activation, pooling and clamp. */
struct ballot {
    double error;    /* e: the result less the unrounded reference */
    double rounding; /* r: what a right kernel's stores and activation may add to it */
    double noise;    /* what 4 eps M in each sum comes to */
    double scaling;  /* the error of sums that are all too large by a small part c, over c */
    double predicted[MOST_CANDIDATES]; /* h */
    bool may_vote[MOST_CANDIDATES];    /* h is large, and no right kernel's roundings imitate it */
};

/* False if the element has something that is not finite. */
bool ballot_fill(struct ballot *ballot, struct probe *probe, const int64_t *at, double got,
                 const struct candidate *candidates, int count);

/* How far the element's error is from `predicted`, beyond what rounding explains. */
double ballot_miss(const struct ballot *ballot, double predicted);

#endif
