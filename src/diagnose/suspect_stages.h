/* Faults in the order of a chain's stages. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_STAGES_H
#define REFOPS_DIAGNOSE_SUSPECT_STAGES_H

#include "diagnose/hypothesis.h"

extern const struct suspect STAGE_SUSPECTS[];

#endif
