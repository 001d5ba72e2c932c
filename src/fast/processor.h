/* Choosing the kernels that this processor runs. */
#ifndef REFOPS_FAST_PROCESSOR_H
#define REFOPS_FAST_PROCESSOR_H

#include "fast/kernels.h"

enum { MOST_INSTRUCTION_SETS = 3 };

/* Those that this processor runs, quickest first. Returns how many. */
int kernels_list(const struct kernels *list[MOST_INSTRUCTION_SETS]);
const struct kernels *kernels_best(void);

#endif
