/* Seeded choices for making cases, the same on every machine. C leaves the order of arguments and
 * initialisers open, so throw once per statement. */
#ifndef REFOPS_CASE_DICE_H
#define REFOPS_CASE_DICE_H

#include "core/integer.h"

#include <stddef.h>

/* SplitMix64. */
struct dice {
    uint64_t state;
};

static inline uint64_t dice_bits(struct dice *dice)
{
    uint64_t z = dice->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline struct dice dice_for(uint64_t seed, uint64_t index)
{
    struct dice dice = {seed};
    dice.state = dice_bits(&dice) ^ index;
    dice.state = dice_bits(&dice);
    return dice;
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
