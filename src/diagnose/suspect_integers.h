/* Faults of kernels for 64-bit sums, 4-bit weights and quantised functions. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_INTEGERS_H
#define REFOPS_DIAGNOSE_SUSPECT_INTEGERS_H

#include "diagnose/hypothesis.h"

extern const struct suspect INTEGER_SUSPECTS[];

#endif
