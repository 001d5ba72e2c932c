/* requantise() of numeric/requantise.c, for a row of sums. Faults are left in doubt. */
#ifndef REFOPS_FAST_CONV_INTEGER_H
#define REFOPS_FAST_CONV_INTEGER_H

#include "fast/conv_tile.h"

/* The totals are exact. */
void conv_requantise(const struct conv_plan *plan, int64_t channel, const double *totals,
                     double bias, const struct result_row *results);

#endif
