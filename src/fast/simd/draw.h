/* The kernels of fast/draws.h. None may use multiply_add, whose rounding depends on the machine. */
#ifndef REFOPS_FAST_SIMD_DRAW_H
#define REFOPS_FAST_SIMD_DRAW_H

#include "fast/simd/round.h"

/* SplitMix64's states for the numbers from `first` on. */
INLINE words first_states(uint64_t stream, int64_t first)
{
    words states = {0};
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        states[lane] = stream + ((uint64_t)(first + lane) + 1) * DRAW_STEP;
    return states;
}

INLINE words mixed(words z)
{
    z = (z ^ (z >> 30)) * DRAW_MIXERS[0];
    z = (z ^ (z >> 27)) * DRAW_MIXERS[1];
    return z ^ (z >> 31);
}

/* For whole numbers below 2^52. */
INLINE doubles from_words(words x)
{
    return (doubles)(x | (words)splat(0x1p52)) - 0x1p52;
}

static void draw_rungs(uint64_t stream, const struct ladder *given, struct batch *batch)
{
    const struct ladder ladder = *given;
    words states = first_states(stream, batch->first);
    for (int i = 0, count = batch->count; i < count; i += LANES, states += LANES * DRAW_STEP) {
        const words bits = mixed(states);
        const words below = ((bits >> 32) * (uint64_t)ladder.count) >> 32;
        const words k = (below + (uint64_t)ladder.least) | (uint64_t)ladder.set_bits;
        const doubles step =
            choose((masks)(-(bits & 1)), splat(ladder.steps[1]), splat(ladder.steps[0]));
        store(batch->values + i, ladder.base + from_words(k) * step);
    }
}

static void draw_fractions(uint64_t stream, struct batch *batch)
{
    words states = first_states(stream, batch->first);
    for (int i = 0, count = batch->count; i < count; i += LANES, states += LANES * DRAW_STEP)
        store(batch->values + i, (from_words(mixed(states) >> 12) + 0.5) * 0x1p-52);
}

/* Highest power first. */
INLINE doubles quintic(const double c[6], doubles x)
{
    return ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5];
}

/* Of a normal number. C libraries differ in log's last bit. With x = f * 2^e, f from 1/2 to 1, and
 * z = (f-1)/(f+1), ln x = e ln 2 + 2 z (1 + z^2/3 + z^4/5 + ...). Twelve terms give 13 digits. */
INLINE doubles portable_log(doubles x)
{
    static const double EARLY[] = {1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1};
    static const double LATE[] = {1.0 / 23, 1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13};
    const doubles exponent = from_words((words)x >> 52) - 1022;
    const doubles fraction = (doubles)((bits_of(x) & ~EXPONENT_BITS) | bits_of(splat(0.5)));
    const doubles z = (fraction - 1) / (fraction + 1), z2 = z * z, z6 = z2 * z2 * z2;
    return exponent * 0x1.62e42fefa39efp-1 +
           2 * z * (quintic(EARLY, z2) + z6 * z6 * quintic(LATE, z2));
}

/* Peter Acklam's rational approximations, whose relative error is 1.2e-9. */
static const double QUANTILE_TAIL = 0.02425;

INLINE doubles middle_quantile(doubles p)
{
    static const double ABOVE[] = {-3.969683028665376e1, 2.209460984245205e2,  -2.759285104469687e2,
                                   1.383577518672690e2,  -3.066479806614716e1, 2.506628277459239};
    static const double BELOW[] = {-5.447609879822406e1, 1.615858368580409e2,  -1.556989798598866e2,
                                   6.680131188771972e1,  -1.328068155288572e1, 1};
    const doubles offset = p - 0.5;
    return offset * quintic(ABOVE, offset * offset) / quintic(BELOW, offset * offset);
}

/* In two loops, since each is a long chain and the processor overlaps only short ones. */
static void tail_quantiles(double *values, int count)
{
    static const double ABOVE[] = {-7.784894002430293e-3, -3.223964580411365e-1, -2.400758277161838,
                                   -2.549732539343734,    4.374664141464968,     2.938163982698783};
    static const double BELOW[] = {
        0, 7.784695709041462e-3, 3.224671290700398e-1, 2.445134137142996, 3.754408661907416, 1};
    double depths[MOST_DRAWS + LANES];
    for (int i = 0; i < count; i += LANES) {
        const doubles p = load(values + i);
        store(depths + i, -2 * portable_log(choose(p < splat(0.5), p, 1 - p)));
    }
    for (int i = 0; i < count; i += LANES) {
        doubles depth = {0};
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            depth[lane] = sqrt(depths[i + lane]);
        store(values + i, with_sign(magnitude(quintic(ABOVE, depth) / quintic(BELOW, depth)),
                                    load(values + i) - 0.5));
    }
}

/* The middle formula goes over all values. The few in the tails are then done again. */
static void normal_quantiles(struct batch *batch)
{
    const int count = batch->count;
    double *values = batch->values, tails[MOST_DRAWS + LANES];
    uint64_t in_tail[MOST_DRAWS / 64] = {0};
    for (int i = count; i % LANES != 0; i++)
        values[i] = 0.5;
    for (int first = 0; first < count; first += 64) {
        uint64_t found = 0;
        for (int i = 0; i < 64 && first + i < count; i += LANES) {
            const doubles offset = load(values + first + i) - 0.5;
            found |= (uint64_t)lane_bits(magnitude(offset) > splat(0.5 - QUANTILE_TAIL)) << i;
        }
        in_tail[first / 64] = found;
    }
    int places[MOST_DRAWS], tail_count = 0;
    for (int first = 0; first < count; first += 64) {
        for (uint64_t left = in_tail[first / 64]; left != 0; left &= left - 1) {
            places[tail_count] = first + __builtin_ctzll(left);
            tails[tail_count] = values[places[tail_count]];
            tail_count++;
        }
    }
    store(tails + tail_count, splat(QUANTILE_TAIL));

    for (int i = 0; i < count; i += LANES)
        store(values + i, middle_quantile(load(values + i)));
    tail_quantiles(tails, tail_count);
    for (int i = 0; i < tail_count; i++)
        values[places[i]] = tails[i];
}

/* Veltkamp's splitting, which fails only on what the format has as a subnormal. */
static void round_draws(const struct format *format, struct batch *batch)
{
    const double splitter = 0x1p52 * format->eps + 1, least_normal = format->least_normal;
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        const doubles x = load(batch->values + i), scaled = x * splitter;
        const masks small = magnitude(x) < splat(least_normal);
        doubles rounded = scaled - (scaled - x);
        if (any(small))
            rounded = choose(small, to_format(x, format, TIES_TO_EVEN), rounded);
        store(batch->values + i, rounded);
    }
}

static const struct draw_kernels DRAW_KERNELS = {draw_rungs, draw_fractions, normal_quantiles,
                                                 round_draws};

#endif
