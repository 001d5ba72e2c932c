/* From an integer convolution's sum to its output. */
#ifndef REFOPS_NUMERIC_REQUANTISE_H
#define REFOPS_NUMERIC_REQUANTISE_H

#include "numeric/activation.h"
#include "numeric/sum.h"

/* Checks the quantisation of a convolution and fills in its defaults. */
refops_status quant_resolve(refops_quant *quant, refops_fn act, int64_t channels,
                            refops_error *error);

bool quant_is_fixed_point(const refops_quant *quant);

/* False if the output is the sum itself. */
bool quant_is_scaled(const refops_quant *quant);

/* src_scale * filter_scale. It is exact, since both are f32 numbers. */
double quant_input_scale(const refops_quant *quant, int64_t channel);

/* multiplier * 2^(shift - 31) */
struct fixed_scale {
    int32_t multiplier, shift;
};

/* The channel's own, or the nearest to its scales. */
struct fixed_scale quant_fixed_scale(const refops_quant *quant, int64_t channel);

/* Scales the sum, applies `act`, rounds, adds the zero point and saturates to the dtype. */
struct result requantise(const struct numerics *numerics, const refops_quant *quant, struct act act,
                         const struct dtype *type, int64_t channel, const struct sum_facts *facts,
                         struct trace *trace);

#endif
