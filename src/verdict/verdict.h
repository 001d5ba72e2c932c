/* Whether a kernel's results are right. */
#ifndef REFOPS_VERDICT_VERDICT_H
#define REFOPS_VERDICT_VERDICT_H

#include "verdict/expected.h"

/* What a kernel wrote: views with the outputs' logical sizes, in any layout, strides and dtype.
 * One that is absent (all zero) is not judged. */
struct actual {
    struct view outputs[MAX_OUTPUTS];
};

/* The problem's own output views, for a kernel that wrote into them. */
struct actual actual_of(const struct problem *problem);

struct judge_options {
    bool bits;  /* demand the reference itself: the sign of a zero counts, all NaNs are alike */
    bool brief; /* only the verdict: no statistics, and no search for an `acc` that would pass */
};

struct wrong_element {
    int64_t at[REFOPS_MAX_RANK]; /* logical */
    double got, value;
    struct range accepted;
    double distance; /* from `accepted`; infinite where NaN is involved */
};

enum { WORST_KEPT = 8 };

struct output_verdict {
    const struct view *view; /* the problem's; NULL if this output was not judged */
    int64_t wrong;
    int64_t held_to_value, held_to_interval, unjudged; /* together, all that were looked at */
    int worst_count;
    struct wrong_element
        worst[WORST_KEPT]; /* farthest first; of equals, the first in logical order */
};

/* A max-pool gradient where windows have several legal maxima. Windows that share a candidate
 * pixel form a group, and each group needs one choice per window that explains its pixels. */
struct choice_verdict {
    int64_t groups, unexplained; /* an unexplained group counts as one wrong element */
    int64_t undecided;           /* the search gave up: their pixels were judged only one by one */
    int64_t at[LOGICAL_RANK];    /* a pixel of the first unexplained group */
};

/* Errors in units of what f32 summation should give (docs/numerics.md). */
struct statistics {
    int64_t elements; /* 0 if they do not apply */
    double rms, drift;
    bool warning;
};

struct verdict {
    /* REFOPS_OK, REFOPS_MISMATCH, or REFOPS_UNSUPPORTED if no element could be judged. */
    refops_status status;
    bool bits, sampled;
    struct output_verdict outputs[MAX_OUTPUTS];
    struct choice_verdict choices;
    struct statistics statistics;
    bool weak;                        /* it passed, but most intervals are wide enough to hold 0 */
    const struct format *passing_acc; /* NULL, or a narrower `acc` under which it would pass */
};

/* The counts of all outputs, added up. */
struct output_verdict verdict_totals(const struct verdict *verdict);

/* The problem is prepared, and outlives the verdict. These return REFOPS_OK if they reached a
 * verdict, whichever it is. */
refops_status judge(const struct problem *problem, const struct expected *expected,
                    const struct actual *got, const struct judge_options *options,
                    struct verdict *verdict, refops_error *error);

/* Judges about `count` elements of each output, by the plain loops: the corners, the last ones,
 * those round offsets 2^31 and 2^32, and the rest well spread. It checks max_terms itself. */
refops_status judge_sample(const struct problem *problem, const struct actual *got, int64_t count,
                           const struct judge_options *options, const struct progress *progress,
                           struct verdict *verdict, refops_error *error);

/* One element on its own, as judge() sees it. For maps of where the errors lie. */
bool judge_accepts(const struct problem *problem, const struct expected *expected,
                   const struct actual *got, int output, const int64_t *at, bool bits);

/* Checks the limits, then does expected_compute and judge. */
refops_status judge_afresh(const struct problem *problem, const struct actual *got,
                           const struct judge_options *options, const struct progress *progress,
                           struct verdict *verdict, refops_error *error);

#endif
