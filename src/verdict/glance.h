/* A look at a few spread elements of a large f32 result. If it finds them calm, and no element is a
 * suspect, the own-data rule does not count the rough errors of the whole. That count needs every
 * element's M, which is a second convolution. */
#ifndef REFOPS_VERDICT_GLANCE_H
#define REFOPS_VERDICT_GLANCE_H

#include "verdict/screen.h"

/* Start from {0}, and add the element at `at` while glance_next gives one. */
struct glance {
    int turn;
    int64_t open, rough; /* as in struct screen */
};

bool glance_next(struct glance *glance, const struct problem *problem, const struct view *got,
                 int64_t *at);

/* `screen` has been started, and is not changed. */
void glance_add(struct glance *glance, const struct screen *screen, double got, double value,
                struct range accepted);

bool glance_is_calm(const struct glance *glance);

#endif
