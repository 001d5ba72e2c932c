/* Random numbers by counter: number i of a stream needs none before it. They are the same on every
 * machine, and stored checksums and case lines depend on each. */
#ifndef REFOPS_SUPPORT_RNG_H
#define REFOPS_SUPPORT_RNG_H

#include "core/integer.h"

#include <stdbool.h>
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

/* A stream that is read in order. C leaves the order of arguments and initialisers open, so draw
 * once per statement. */
struct rng {
    uint64_t stream;
    int64_t counter;
};

static inline uint64_t rng_bits(struct rng *rng)
{
    return draw_bits(rng->stream, rng->counter++);
}

static inline struct rng rng_for(uint64_t seed, int64_t index)
{
    return (struct rng){draw_bits(draw_bits(seed, 0), index), 0};
}

/* Both ends included. */
static inline int64_t rng_between(struct rng *rng, int64_t least, int64_t most)
{
    return least + (int64_t)(rng_bits(rng) % (uint64_t)(most - least + 1));
}

static inline bool rng_percent(struct rng *rng, int chance)
{
    return rng_between(rng, 0, 99) < chance;
}

/* One element of an array. */
#define RNG_PICK(rng, array) ((array)[rng_between(rng, 0, (int64_t)COUNT_OF(array) - 1)])

#endif
