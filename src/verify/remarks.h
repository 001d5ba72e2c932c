/* The end of a report: what the own-data rule found, and any hint, warning or note. */
#ifndef REFOPS_VERIFY_REMARKS_H
#define REFOPS_VERIFY_REMARKS_H

#include "verdict/outputs.h"

#include <stdio.h>

void remarks_print(FILE *out, const struct problem *problem, const struct verdict *verdict);

#endif
