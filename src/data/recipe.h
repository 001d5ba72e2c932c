/* The keys that say how inputs are generated. */
#ifndef REFOPS_DATA_RECIPE_H
#define REFOPS_DATA_RECIPE_H

#include <stdint.h>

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

struct recipe {
    enum data_kind kind;
    uint64_t seed;
    int filter_bits;
};

#endif
