/* Decides which problems the vector code gets. */
#ifndef REFOPS_FAST_GATE_H
#define REFOPS_FAST_GATE_H

#include "fast/work.h"

/* NULL if the problem uses anything that gate.c does not list. */
fast_operator *fast_operator_for(const struct problem *problem);

#endif
