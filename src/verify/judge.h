/* A verdict as users get it: the oracle's, and remarks on it. */
#ifndef REFOPS_VERIFY_JUDGE_H
#define REFOPS_VERIFY_JUDGE_H

#include "verify/tiles.h"

struct judge_options {
    bool bits;  /* as in verdict_reach */
    bool brief; /* only the verdict: no remarks */
};

/* verdict_reach, verdict_by_tiles and verdict_sample, with the remarks. */
refops_status judge(const struct problem *problem, const struct expected *expected,
                    const struct actual *got, const struct judge_options *options,
                    struct verdict *verdict, refops_error *error);
refops_status judge_once(const struct problem *problem, const struct actual *got,
                         const struct judge_options *options, const struct progress *progress,
                         struct expected *kept, struct verdict *verdict, refops_error *error);
refops_status judge_sample(const struct problem *problem, const struct actual *got, int64_t count,
                           const struct judge_options *options, const struct progress *progress,
                           struct verdict *verdict, refops_error *error);

#endif
