/* A problem's outputs: what is expected, what a kernel gave, and what was found of that. */
#ifndef REFOPS_VERDICT_OUTPUTS_H
#define REFOPS_VERDICT_OUTPUTS_H

#include "core/block_padding.h"
#include "core/progress.h"
#include "op/problem.h"

/* Arrays of outputs hold the problem's own (dst, src_grad or filter_grad), then any index. */
enum { OUTPUT_MAIN, OUTPUT_INDEX, MAX_OUTPUTS };

/* NULL if the problem writes no such output. */
const struct view *output_view(const struct problem *problem, int output);

/* Dense, in the output's dtype and layout; absent (view_present) if there is no such output. */
struct expected_output {
    struct view value, lo, hi;
    /* Else NULL: all that a verdict by tiles keeps of them, for one result (marks.h). `value` then
     * has no data, and the ends are absent. */
    uint64_t *marks;
};

/* The reference values and intervals, kept to judge any number of results by. */
struct expected {
    struct expected_output outputs[MAX_OUTPUTS];
};

/* What a kernel wrote: views with the outputs' logical sizes, in any layout, strides and dtype.
 * One that is absent (all zero) is not judged. */
struct actual {
    struct view outputs[MAX_OUTPUTS];
};

/* The problem's own output views, for a kernel that wrote into them. */
struct actual actual_of(const struct problem *problem);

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
    struct dirty_padding dirty; /* not among those counts; any of it fails the result */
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

/* A fault that the errors voted for; yes is 0 if there is none. */
struct vote_winner {
    int64_t yes, no;
    int bits; /* that operands are cut to */
    bool truncated;
    int64_t term; /* that is dropped, in the order of the plain loop */
};

/* What the own-data rule found inside the proven intervals. */
struct own_data_verdict {
    int64_t unlikely; /* elements beyond their likely error; the search stops after a few */
    struct vote_winner cut;
    /* These fail nothing. */
    struct vote_winner dropped;
    int64_t open, large, inward, outward; /* as in struct screen */
};

/* Why a pass says little: what most elements would not notice. */
enum weakness { WEAK_NOT, WEAK_HIDES_TERM, WEAK_ACCEPTS_ZERO };

struct verdict {
    /* REFOPS_OK, REFOPS_MISMATCH, or REFOPS_UNSUPPORTED if no element could be judged. */
    refops_status status;
    bool bits, sampled;
    struct output_verdict outputs[MAX_OUTPUTS];
    struct choice_verdict choices;
    struct own_data_verdict own_data;

    /* Remarks, which never change the status. verify/judge.c adds them. */
    enum weakness weakness;
    bool errs_much;       /* far more than f32 sums usually do */
    bool leans_to_zero;   /* as if a 16-bit store truncated */
    bool lacks_precision; /* the inputs cannot show whether the kernel keeps all their bits */
    const struct format *passing_acc; /* NULL, or a narrower `acc` under which it would pass */
    int passing_acc_bits;             /* likewise, or 0 */
};

/* Whether it failed although the proven intervals accept it. */
static inline bool verdict_fails_inside(const struct verdict *verdict)
{
    return verdict->own_data.unlikely || verdict->own_data.cut.yes;
}

/* Whether it passed with a warning. */
static inline bool verdict_warns(const struct verdict *verdict)
{
    return verdict->status == REFOPS_OK &&
           (verdict->weakness != WEAK_NOT || verdict->errs_much || verdict->leans_to_zero ||
            verdict->own_data.dropped.yes || verdict->choices.undecided);
}

/* The counts of all outputs, added up. */
struct output_verdict verdict_totals(const struct verdict *verdict);

#endif
