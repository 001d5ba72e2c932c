/* Positions that are spread over a tensor, the same on every run. */
#ifndef REFOPS_VERDICT_SPREAD_H
#define REFOPS_VERDICT_SPREAD_H

#include "core/integer.h"

/* Number `i` of `count` distinct positions below `total`: one from each of `count` equal stretches,
 * at a scrambled place in it so that the sample keeps step with no axis. */
static inline int64_t spread_position(int64_t total, int64_t count, int64_t i)
{
    const int64_t length = total / count, longer = total % count;
    uint64_t scrambled = ((uint64_t)i + 1) * 0x9e3779b97f4a7c15U;
    scrambled = (scrambled ^ (scrambled >> 32)) * 0xd6e8feb86659fd93U;
    scrambled ^= scrambled >> 32;
    return i * length + min64(i, longer) + (int64_t)(scrambled % (uint64_t)(length + (i < longer)));
}

/* The numbers below a small `count` in an order whose every beginning is spread too. */
static inline int64_t spread_turn(int64_t count, int64_t turn)
{
    int64_t step = count * 618 / 1000; /* the golden section */
    while (common_divisor(step, count) != 1)
        step++;
    return turn * step % count;
}

#endif
