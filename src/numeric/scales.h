/* A sum that scales turn into a real value: m times the products, and then the float addends.
 * docs/reference/low-precision.md gives the argument for its interval. */
#ifndef REFOPS_NUMERIC_SCALES_H
#define REFOPS_NUMERIC_SCALES_H

#include "numeric/sum.h"

/* Between these, m times a product with an 8-bit factor is a term that `struct exact` takes. */
static const double LEAST_REAL_SCALE = 0x1p-40, LARGEST_REAL_SCALE = 0x1p40;

struct sum_scale {
    double factor; /* m, the product of the operands' scales */
    /* The part of a scaled term, and of any term or addend, that a kernel may lose by multiplying
     * with scales that are no powers of two. */
    double operand_loss, loss;
    bool of_integers;
    bool holds_bias, holds_residual; /* an integer addend is scaled with the products */
    bool is_lossier_unscaled;        /* by `acc_bits`, or because its products may underflow */
};

/* The facts of the scaled sum. Integers are summed exactly first, and so count as one term. */
struct sum_facts sum_scaled_facts(const struct sum *sum, const struct sum_scale *scale);

#endif
