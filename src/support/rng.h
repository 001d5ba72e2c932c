/* Seeded choices for making cases, the same on every machine. C leaves the order of arguments and
 * initialisers open, so draw once per statement. */
#ifndef REFOPS_SUPPORT_RNG_H
#define REFOPS_SUPPORT_RNG_H

#include "core/integer.h"
#include "fast/draws.h"

#include <stddef.h>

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

/* FNV-1a. */
static inline uint64_t text_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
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
