/* Generated inputs. A value depends only on the case, the tensor's role and its logical position:
 * not on layout, machine, C library or the order of generation. */
#ifndef REFOPS_DATA_GENERATE_H
#define REFOPS_DATA_GENERATE_H

#include "op/problem.h"

enum data_kind {
    DATA_EXACT,     /* small values, whose sums every correct kernel gets exactly */
    DATA_WIDE,      /* full-precision values and three taps, likewise exact */
    DATA_NORMAL,    /* N(0, 1) */
    DATA_UNIFORM,   /* [0, 1) */
    DATA_SPECIAL,   /* exact, with a few NaN, infinities and -0 */
    DATA_RAMP,      /* 1, 2, 3, ... */
    DATA_POSITIVE,  /* exact, every term positive */
    DATA_NEGATIVE,  /* exact, every term negative */
    DATA_TIES,      /* few distinct values */
    DATA_LOWEST,    /* mostly -inf or the lowest integer */
    DATA_LARGE,     /* activation arguments beyond +-90; the integers' extremes */
    DATA_SUBNORMAL, /* subnormal operands and results */
    DATA_EXTREME,   /* sums that overflow f16, or subnormal weights */
    DATA_KIND_COUNT
};

extern const char *const DATA_NAMES[];

struct recipe {
    enum data_kind kind;
    uint64_t seed;
    int filter_bits;
};

/* Fills `target`, which has the dtype and logical sizes of the problem's input target->role, in
 * any layout and with any strides. */
void generate_tensor(const struct problem *problem, const struct recipe *recipe,
                     const struct view *target);

/* For per_channel=1: from 0.5 to 1.5, and far apart in neighbouring channels. */
double generate_scale_factor(const struct recipe *recipe, int64_t channel);

#endif
