/* Reading and writing elements by logical coordinates. */
#ifndef REFOPS_CORE_ACCESS_H
#define REFOPS_CORE_ACCESS_H

#include "core/view.h"

/* A value that a plain loop has read, and where from. */
struct operand {
    double value;            /* less the zero point; 0 for padding */
    bool padding;            /* it lies outside the tensor */
    const struct view *view; /* NULL for a value that an earlier stage computed */
    int64_t at[LOGICAL_RANK];
    int64_t offset; /* in elements from view->data */
};

/* `at` has view->dims.rank coordinates. */
int64_t view_offset(const struct view *view, const int64_t *at);
void *view_address(const struct view *view, const int64_t *at); /* not of a packed type */
double view_get(const struct view *view, const int64_t *at);
void view_set(const struct view *view, const int64_t *at, double value);

/* For a filter, n and c are the output and the input channel. */
struct operand read_at(const struct view *view, int64_t n, int64_t c, int64_t d, int64_t h,
                       int64_t w);

/* The pixel that a cell holds, on an axis of `size` pixels that has this padding round it. A cell
 * of zeros holds none, and is given back as it is. */
int64_t pad_source(refops_pad_mode mode, int64_t cell, int64_t size);

/* As read_at, but d, h and w may lie outside the image, where view->pad_mode holds. */
struct operand read_padded(const struct view *view, int64_t n, int64_t c, int64_t d, int64_t h,
                           int64_t w);

/* From a bias. */
struct operand read_channel(const struct view *view, int64_t c);

/* From a tensor without a layout. It may have more axes than an operand has coordinates, so the
 * operand's at[0] is the element's row-major position. */
struct operand read_array(const struct view *view, const int64_t *at);

/* The element that NumPy's broadcasting pairs with `at` in an output of `rank` axes.
 * The operand's own `at` is not filled. */
struct operand read_broadcast(const struct view *view, int rank, const int64_t *at);

#endif
