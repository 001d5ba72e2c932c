/* The fast version of each operator, for the problems that gate.c lets through. One may still
 * decline a geometry that its error bounds do not cover. */
#ifndef REFOPS_FAST_OPERATORS_H
#define REFOPS_FAST_OPERATORS_H

#include "fast/work.h"

/* NULL if the problem uses anything that gate.c does not list. */
fast_operator *fast_operator_for(const struct problem *problem);

/* All three directions. The filter gradient takes no slab that is less than the whole. */
enum fast_status fast_conv(const struct work *work);
enum fast_status fast_pool(const struct work *work);
enum fast_status fast_pool_backward(const struct work *work);
/* The same from the plain loop's steps, but with one sum for the pixels that are alike. */
enum fast_status fast_pool_regions(const struct work *work);
enum fast_status fast_convpool(const struct work *work);
enum fast_status fast_elemwise(const struct work *work);
enum fast_status fast_chain(const struct work *work); /* that starts with a forward convolution */

/* Later stages, on a slab of earlier results (slabs.h). Those have their carried ends, except
 * before stages that only pick among their inputs, where they have the kind that the targets want.
 */
enum fast_status fast_pool_results(const struct work *work, const struct targets *convolved);
enum fast_status fast_functions(const struct work *work, const struct stage *stages, int count,
                                const struct targets *earlier);

/* Whether what goes into these stages must have its carried ends, if `carry` says that of what
 * comes out. */
bool stages_need_carried(const struct stage *stages, int count, bool carry);

/* Any operator: the plain element, on threads. It never declines. */
enum fast_status fast_elements(const struct work *work);

#endif
