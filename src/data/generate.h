/* Generated inputs. A value depends only on the case, the tensor's role and its logical position:
 * not on layout, machine, C library or the order of generation. */
#ifndef REFOPS_DATA_GENERATE_H
#define REFOPS_DATA_GENERATE_H

#include "data/recipe.h"
#include "op/problem.h"

extern const char *const DATA_NAMES[];

/* Fills `target`, which has the dtype and logical sizes of the problem's input target->role, in
 * any layout and with any strides. */
void generate_tensor(const struct problem *problem, const struct recipe *recipe,
                     const struct view *target);

/* For per_channel=1: from 0.5 to 1.5, or a power of two from 1/4 to 2. Neighbouring channels differ
 * widely. */
double generate_scale_factor(const struct recipe *recipe, int64_t channel, bool whole_powers);

#endif
