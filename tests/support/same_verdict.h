/* Compares a verdict by tiles with that of the plain loops. Needs no Check. */
#ifndef REFOPS_TESTS_SAME_VERDICT_H
#define REFOPS_TESTS_SAME_VERDICT_H

#include "support/same_bytes.h"
#include "verdict/outputs.h"

/* What a made-up kernel does to the reference. */
enum result_kind {
    RESULT_EXACT,
    RESULT_NOISY,      /* errors like those of f32 sums */
    RESULT_ON_ENDS,    /* a few elements lie on an end of their interval */
    RESULT_PAST_ENDS,  /* or one step past it */
    RESULT_SUSPECT,    /* or near the error that makes a suspect of them */
    RESULT_ROUGH,      /* all have errors of some eps M */
    RESULT_SOME_WRONG, /* NaN, zero or another element's value */
    RESULT_ALL_WRONG,
    RESULT_KINDS
};

/* Judges one made-up result for a prepared problem, on every instruction set. `seed` chooses the
 * threads, the tiles and the strides. Returns whether each found just what the plain loops did. */
bool same_verdict_on(const struct problem *problem, const struct expected *plain,
                     enum result_kind kind, uint64_t seed, struct comparison *comparison);

/* The same on two random kinds, for `agrees`. */
bool same_verdict(const struct problem *problem, uint64_t seed, struct comparison *comparison);

#endif
