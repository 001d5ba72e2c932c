/* The fast version of each operator, for the problems that gate.c lets through. One may still
 * decline a geometry that its error bounds do not cover. */
#ifndef REFOPS_FAST_OPERATORS_H
#define REFOPS_FAST_OPERATORS_H

#include "fast/work.h"

/* NULL if the problem uses anything that gate.c does not list. */
fast_operator *fast_operator_for(const struct problem *problem);

/* All three directions. Only the forward one takes a slab that is less than the whole. */
enum fast_status fast_conv(const struct work *work);
enum fast_status fast_pool(const struct work *work);
enum fast_status fast_pool_backward(const struct work *work);
enum fast_status fast_convpool(const struct work *work);
enum fast_status fast_elemwise(const struct work *work);

/* Any operator: the plain element, on threads. It never declines. */
enum fast_status fast_elements(const struct work *work);

#endif
