/* A walk over a wrong output's elements at bounded cost, and where its errors lie. */
#ifndef REFOPS_DIAGNOSE_SURVEY_H
#define REFOPS_DIAGNOSE_SURVEY_H

#include "diagnose/evidence.h"

enum { WITNESS_COUNT = 64 };

/* Of the wrong elements' coordinates on one axis. */
struct extent {
    int64_t least, most;
    int64_t step; /* the greatest common divisor of their differences */
};

struct survey {
    int64_t elements, looked_at, wrong;
    int64_t unwritten, zeros, nans, near; /* of the wrong ones; `near`: one step off */
    int64_t border, wrong_border;         /* of those looked at: their windows leave the image */
    struct extent extents[REFOPS_MAX_RANK];
    int witness_count;
    int64_t witnesses[WITNESS_COUNT]; /* positions of wrong elements, well spread */
};

/* Position number `i` of `count`, spread over the elements; all of them in turn if they fit. */
int64_t spread_position(int64_t elements, int64_t count, int64_t i);

/* How many elements can be recomputed within the budget of one pass. */
int64_t affordable_elements(const struct problem *problem);

/* Whether `value` is the neighbour, in its dtype, of one in the range. */
bool is_one_step_off(const struct dtype *type, struct range range, double value);

/* Whether a window of this element of a forward operator's output leaves the image. */
bool is_at_border(const struct problem *problem, const int64_t *at);

void survey_take(const struct evidence *evidence, struct survey *survey);

#endif
