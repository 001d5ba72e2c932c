/* From an integer convolution's sum to its output. */
#ifndef REFOPS_NUMERIC_REQUANTISE_H
#define REFOPS_NUMERIC_REQUANTISE_H

#include "numeric/activation.h"
#include "numeric/sum.h"

/* Checks the quantisation of a convolution and fills in its defaults. `sums` is i32 or i64. */
refops_status quant_resolve(refops_quant *quant, refops_fn act, const struct dtype *sums,
                            int64_t channels, refops_error *error);

/* A sum lies from -limit to limit - 1. In i64 it has 48 bits, as in TFLite, so that its product
 * with a 16-bit multiplier fits too. */
static inline double sum_limit(const struct dtype *sums)
{
    return sums->id == REFOPS_I64 ? 0x1p47 : 0x1p31;
}

/* 0 passes, since it stands for a default. */
refops_status check_scale(const char *key, float scale, refops_error *error);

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

/* The multiplier's leading 16 bits, to nearest, which is all that scales an i64 sum. */
int64_t short_multiplier(struct fixed_scale scale);

/* Scales the sum, applies `act`, rounds, adds the zero point and saturates to the dtype. */
struct result requantise(const struct numerics *numerics, const refops_quant *quant, struct act act,
                         const struct dtype *sums, const struct dtype *type, int64_t channel,
                         const struct sum_facts *facts, struct trace *trace);

/* The same for a real that is no scaled sum. A kernel's real / dst_scale may lie anywhere in
 * `near`, unless requant=exact. */
struct result quantise(const struct numerics *numerics, const refops_quant *quant, struct act act,
                       const struct dtype *type, struct pair real, struct range near);

#endif
