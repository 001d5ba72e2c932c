/* Faults that lose bits: flushing, cut operands, and narrow sums. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_PRECISION_H
#define REFOPS_DIAGNOSE_SUSPECT_PRECISION_H

#include "diagnose/hypothesis.h"

extern const struct suspect PRECISION_SUSPECTS[];

#endif
