/* Keeping a sketch valid as it changes. */
#ifndef REFOPS_GENERATE_REPAIR_H
#define REFOPS_GENERATE_REPAIR_H

#include "generate/sketch.h"

/* Adds axes of size 1 or drops the outermost ones, in the layouts too. */
void sketch_set_rank(struct sketch *sketch, int rank);

/* Resets what does not apply or only repeats a default, and works out `same` padding. */
void sketch_tidy(struct sketch *sketch);

/* Also grows sizes to whole blocks and to hold the windows, and trims pooling's empty windows. */
void sketch_repair(struct sketch *sketch);

#endif
