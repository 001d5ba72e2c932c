/* Faults of indexing: the right numbers, read from the wrong places. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_GEOMETRY_H
#define REFOPS_DIAGNOSE_SUSPECT_GEOMETRY_H

#include "diagnose/hypothesis.h"

extern const struct suspect GEOMETRY_SUSPECTS[];

#endif
