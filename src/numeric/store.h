/* The last step of an operator that works in f32 and stores something else: an 8-bit float, an
 * integer, or a float with a scale. */
#ifndef REFOPS_NUMERIC_STORE_H
#define REFOPS_NUMERIC_STORE_H

#include "numeric/numerics.h"

/* stored = clamp(R(y / scale) + zero) */
struct store {
    const struct numerics *numerics;
    const struct dtype *type;
    double scale, zero;
    refops_clamp clamp; /* in stored units */
};

/* How far a kernel's y / scale may be off, as a part of its size and the zero point's. */
double store_scaling_error(const struct store *store);

struct result store_result(const struct store *store, struct result y);

/* range_encode and range_decode for lo and hi tensors of the type. Where that has no infinity, its
 * ends stand in for those of an element that is unjudged. */
void stored_range_encode(const struct dtype *type, struct range range, double *lo, double *hi);
struct range stored_range_decode(const struct dtype *type, double lo, double hi);

#endif
