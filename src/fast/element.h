/* Single elements of a floating-point convolution, some ten times sooner than by the plain loop. */
#ifndef REFOPS_FAST_ELEMENT_H
#define REFOPS_FAST_ELEMENT_H

#include "verdict/probe.h"

/* Like probe_open. The terms and facts that it reads are the plain loop's, but for `running`. */
refops_status fast_probe_open(struct probe *probe, const struct problem *problem,
                              refops_error *error);

/* Finds the facts anew after the caller has changed the products. The probe has a shortcut. */
void fast_probe_add_again(struct probe *probe);

/* problem_element, for any problem. */
struct result fast_element(const struct problem *problem, enum role role, const int64_t *at);

#endif
