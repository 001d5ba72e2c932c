/* Random numbers by counter: number i of a stream needs none before it. Only integer arithmetic,
 * IEEE's four operations and sqrt are used, so every machine draws the same ones. Stored checksums
 * depend on each. */
#ifndef REFOPS_FAST_DRAWS_H
#define REFOPS_FAST_DRAWS_H

#include "numeric/round.h"

#include <stdint.h>

/* SplitMix64's constants. */
static const uint64_t DRAW_STEP = 0x9e3779b97f4a7c15U;
static const uint64_t DRAW_MIXERS[] = {0xbf58476d1ce4e5b9U, 0x94d049bb133111ebU};

/* Its output number `counter`. Any result can serve as another stream. */
static inline uint64_t draw_bits(uint64_t stream, int64_t counter)
{
    uint64_t z = stream + ((uint64_t)counter + 1) * DRAW_STEP;
    z = (z ^ (z >> 30)) * DRAW_MIXERS[0];
    z = (z ^ (z >> 27)) * DRAW_MIXERS[1];
    return z ^ (z >> 31);
}

static inline uint64_t draw_stream(uint64_t seed, const char *name)
{
    uint64_t stream = draw_bits(seed, 0);
    for (; *name; name++)
        stream = draw_bits(stream, (unsigned char)*name);
    return stream;
}

/* From 0 to count - 1, for a count up to 2^32. It uses the upper 32 bits. */
static inline int64_t draw_below(uint64_t bits, int64_t count)
{
    return (int64_t)(((bits >> 32) * (uint64_t)count) >> 32);
}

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
