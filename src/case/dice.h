/* Seeded choices for making cases, the same on every machine. C leaves the order of arguments and
 * initialisers open, so throw once per statement. */
#ifndef REFOPS_CASE_DICE_H
#define REFOPS_CASE_DICE_H

#include "core/integer.h"
#include "fast/draws.h"

#include <stddef.h>

struct dice {
    uint64_t stream;
    int64_t throws;
};

static inline uint64_t dice_bits(struct dice *dice)
{
    return draw_bits(dice->stream, dice->throws++);
}

static inline struct dice dice_for(uint64_t seed, int64_t index)
{
    return (struct dice){draw_bits(draw_bits(seed, 0), index), 0};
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
static inline int64_t dice_between(struct dice *dice, int64_t least, int64_t most)
{
    return least + (int64_t)(dice_bits(dice) % (uint64_t)(most - least + 1));
}

static inline bool dice_percent(struct dice *dice, int chance)
{
    return dice_between(dice, 0, 99) < chance;
}

/* One element of an array. */
#define DICE_PICK(dice, array) ((array)[dice_between(dice, 0, (int64_t)COUNT_OF(array) - 1)])

#endif
