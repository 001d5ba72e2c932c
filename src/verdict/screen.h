/* The first step of the own-data rule: from values and proven intervals alone, which elements are
 * worth a look at their terms. It fails nothing, so a rough estimate costs only time or power. */
#ifndef REFOPS_VERDICT_SCREEN_H
#define REFOPS_VERDICT_SCREEN_H

#include "verdict/outputs.h"

enum { SUSPECTS_KEPT = 256 };

struct outlier {
    int64_t offset;  /* in the dense output */
    double excess;   /* its error over the least that E* can be; above 1 it may lie outside */
    bool is_cleared; /* it has been shown to lie inside */
};

struct screen {
    /* Set by screen_start. */
    double likely_share; /* of E: E1 is no less */
    double step_share;   /* of E: eps M is no less */
    double result_share; /* of the result: E2 is no less */
    double usual_share;  /* of the result: what rounding to nearest usually loses */
    double allowance[2]; /* of the activation: a constant, and a part of the result */
    bool counts_leaning; /* inward and outward, which tell nothing of an f32 result */

    int64_t open;   /* elements whose interval holds more than one number */
    int64_t rough;  /* of those, the ones whose error may pass 2 eps M, as a vote needs */
    int64_t large;  /* or is many times the usual one */
    int64_t inward; /* or that are nearer to zero than the reference */
    int64_t outward;
    int count;
    struct outlier suspects[SUSPECTS_KEPT]; /* by falling excess, and then by rising offset */
};

void screen_start(struct screen *screen, const struct problem *problem);

/* From the value to the farther end; 0 unless the interval is open and finite. */
double screen_width(double value, double lo, double hi);
bool screen_is_rough(const struct screen *screen, double got, double value, double width);

/* No element with less is kept as a suspect. */
double screen_least_excess(const struct screen *screen);

/* Adds what another screen found in other elements. */
void screen_merge(struct screen *screen, const struct screen *more);

/* These take elements that their proven intervals accept. */
void screen_element(struct screen *screen, int64_t offset, double got, double value, double lo,
                    double hi);
void screen_output(struct screen *screen, const struct expected_output *expected,
                   const struct view *got);

#endif
