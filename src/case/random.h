/* Random numbers by counter: number i of a stream needs none before it. Only integer arithmetic,
 * IEEE's four operations and sqrt are used, so every machine draws the same ones. */
#ifndef REFOPS_CASE_RANDOM_H
#define REFOPS_CASE_RANDOM_H

#include <stdint.h>

/* SplitMix64's output number `counter`. Any result can serve as another stream. */
static inline uint64_t draw_bits(uint64_t stream, int64_t counter)
{
    uint64_t z = stream + ((uint64_t)counter + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* From 0 to count - 1, for a count up to 2^32. It uses the upper 32 bits. */
static inline int64_t draw_below(uint64_t bits, int64_t count)
{
    return (int64_t)(((bits >> 32) * (uint64_t)count) >> 32);
}

/* Strictly between 0 and 1. */
static inline double draw_unit(uint64_t bits)
{
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

uint64_t draw_stream(uint64_t seed, const char *name);

/* Replaces each p by the x at which the standard normal distribution reaches it, to about nine
 * digits. */
void normal_quantiles(double *values, int count);

#endif
