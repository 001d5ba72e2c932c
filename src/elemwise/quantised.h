/* Elementwise functions of integers that stand for reals, scale * (stored - zero). */
#ifndef REFOPS_ELEMWISE_QUANTISED_H
#define REFOPS_ELEMWISE_QUANTISED_H

#include "elemwise/resolved.h"
#include "numeric/requantise.h"

bool elemwise_quant_is_set(const refops_elemwise_quant *quant);

/* Fills in elemwise->quant, after the tensors. `given` may be NULL. */
refops_status quantised_resolve(struct elemwise *elemwise, const refops_elemwise_quant *given,
                                refops_error *error);

/* Whether the function can be computed with these scales. It passes without any. */
refops_status quantised_check(const struct elemwise *elemwise, refops_error *error);

/* Of the stored values a and b. */
struct result quantised_result(const struct elemwise *elemwise, double a, double b,
                               struct trace *trace);

/* Most functions requantise an integer as a convolution does its sum. These are their scalings. */
enum rescaled {
    RESCALED_A, /* a - a_zero, to dst */
    RESCALED_B,
    RESCALED_PRODUCT, /* of those two, to dst */
    /* TFLite's addition: each term, times 2^addition_bits, to a common unit; their sum to dst. */
    RESCALED_A_TERM,
    RESCALED_B_TERM,
    RESCALED_SUM,
    RESCALED_COUNT
};

refops_quant rescaling(const struct elemwise *elemwise, enum rescaled what);
int addition_bits(const struct elemwise *elemwise);

/* 1 for a function that starts with a + b, -1 for a - b, and else 0. */
int addition_sign(refops_fn fn);

/* With x = a - a_zero and y = b - b_zero, a real addition is v = x ma + y mb in steps of dst, and a
 * kernel's v may be off by d = |x| da + |y| db + d0. */
struct addition_steps {
    double ma, mb, da, db, d0;
};

struct addition_steps addition_steps(const struct elemwise *elemwise);

#endif
