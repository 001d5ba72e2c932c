/* Requantisation and the quantised functions, for a row. Faults are left in doubt. */
#ifndef REFOPS_FAST_QUANTISED_H
#define REFOPS_FAST_QUANTISED_H

#include "fast/sink.h"

/* The arguments of requantise() that are the same for many rows. */
struct requantising {
    const struct kernels *kernels;
    const struct numerics *numerics;
    const refops_quant *quant;
    struct act act;
    const struct dtype *sums, *type;
};

/* requantise() of each total plus the bias. The totals may be the results' values. */
void requantise_row(const struct requantising *how, int64_t channel, const double *totals,
                    double bias, const struct result_row *results);

/* quantised_result(). The values of `a` and `b` are the stored ones; `a` becomes the results, and
 * `b`, which has ends if `a` has, is overwritten. */
void quantised_row(const struct kernels *kernels, const struct elemwise *elemwise,
                   const struct result_row *a, const struct result_row *b);

#endif
