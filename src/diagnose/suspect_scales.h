/* Faults with 8-bit floats, and with the scales that give real values. */
#ifndef REFOPS_DIAGNOSE_SUSPECT_SCALES_H
#define REFOPS_DIAGNOSE_SUSPECT_SCALES_H

#include "diagnose/hypothesis.h"

extern const struct suspect SCALE_SUSPECTS[];

/* Whether it is a convolution of two 8-bit floats, which an fp8 matrix unit could compute. */
bool multiplies_fp8(const struct problem *problem);

#endif
