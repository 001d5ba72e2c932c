/* Faults of arithmetic and convention: the right places, and something else done with them. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_VALUES_H
#define REFOPS_DIAGNOSE_SUSPECT_VALUES_H

#include "diagnose/hypothesis.h"

extern const struct suspect VALUE_SUSPECTS[];

#endif
