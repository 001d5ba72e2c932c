/* Where a wrong output's errors lie. If its elements must be computed, it takes a sample. */
#ifndef REFOPS_DIAGNOSE_SURVEY_H
#define REFOPS_DIAGNOSE_SURVEY_H

#include "diagnose/evidence.h"
#include "diagnose/region.h"

enum { WITNESS_COUNT = 64 };

/* Of some elements' coordinates on one axis. */
struct extent {
    int64_t least, most;
    int64_t step; /* the greatest common divisor of their differences */
};

struct survey {
    int64_t elements, looked_at, wrong;
    /* Those looked at, less the ones that no term reaches unless one of them is wrong. */
    int64_t counted, wrong_unreached;
    int64_t unwritten, zeros, nans, near; /* of the wrong ones; `near`: one step off */
    int64_t lost_nans;                    /* of the wrong ones: NaN would be right */
    int64_t border, wrong_border;         /* of those counted: their windows leave the image */
    struct extent extents[REFOPS_MAX_RANK], counted_extents[REFOPS_MAX_RANK];
    struct edges edges;
    int witness_count;
    int64_t witnesses[WITNESS_COUNT]; /* positions of wrong elements, well spread */
};

/* Position number `i` of `count`, spread over the elements; all of them in turn if they fit. */
int64_t spread_position(int64_t elements, int64_t count, int64_t i);

/* How many elements can be recomputed within the budget of one pass. */
int64_t affordable_elements(const struct problem *problem);

void survey_take(const struct evidence *evidence, struct survey *survey);

/* Whether the element lies in every region that holds all the errors. */
bool survey_encloses(const struct evidence *evidence, const struct survey *survey,
                     const int64_t *at);

#endif
