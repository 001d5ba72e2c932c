/* A stream of support/rng.h, a batch at a time, for generated tensors. Only integer arithmetic,
 * IEEE's four operations and sqrt are used, so every machine draws the same numbers. */
#ifndef REFOPS_FAST_DRAWS_H
#define REFOPS_FAST_DRAWS_H

#include "numeric/round.h"
#include "support/rng.h"

enum { MOST_DRAWS = 512 };

/* Numbers that follow one another in a stream. Kernels also overwrite the values past the count. */
struct batch {
    int64_t first;
    int count;
    double values[MOST_DRAWS];
};

/* base + k * steps[bits & 1], where k = (least + draw_below(bits, count)) | set_bits. */
struct ladder {
    int64_t least, count, set_bits;
    double base, steps[2];
};

struct draw_kernels {
    void (*rungs)(uint64_t stream, const struct ladder *ladder, struct batch *batch);
    /* Strictly between 0 and 1: the upper 52 bits, and a half. */
    void (*fractions)(uint64_t stream, struct batch *batch);
    /* Replaces each p by the x at which the standard normal distribution reaches it, to about nine
     * digits. */
    void (*normal_quantiles)(struct batch *batch);
    /* To nearest, for values far below the format's largest. */
    void (*round)(const struct format *format, struct batch *batch);
};

#endif
