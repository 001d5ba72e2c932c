/* Sets of acceptable results. */
#ifndef REFOPS_NUMERIC_RANGE_H
#define REFOPS_NUMERIC_RANGE_H

#include <stdbool.h>

/* The numbers from lo to hi (none if lo > hi), and NaN too if `nan`. */
struct range {
    double lo, hi;
    bool nan;
};

struct range range_empty(void);
struct range range_unjudged(void); /* every number, and NaN */
struct range range_of(double value);
struct range range_between(double lo, double hi);

struct range range_join(struct range a, struct range b);
struct range range_with(struct range range, double value);
struct range range_times_sign(struct range range, double sign);

bool range_has_numbers(struct range range);
bool range_is_unjudged(struct range range);
bool range_is_single(struct range range); /* one number, or only NaN */
bool range_accepts(struct range range, double value);

/* As stored in lo and hi tensors:
 *     lo <= hi        those numbers          lo and hi NaN   only NaN
 *     lo NaN, hi = v  v or NaN               lo > hi         hi to lo, or NaN
 * A zero is stored as +0. */
void range_encode(struct range range, double *lo, double *hi);
struct range range_decode(double lo, double hi);

#endif
