/* Arithmetic on sizes and coordinates. */
#ifndef REFOPS_CORE_INTEGER_H
#define REFOPS_CORE_INTEGER_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* floor(a / b) for b > 0; C's division truncates. */
static inline int64_t floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

/* For a, b >= 0. They stick at INT64_MAX, so a chain of them needs one test at its end. */
static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline bool is_power_of_two(int64_t a)
{
    return a > 0 && (a & (a - 1)) == 0;
}

static inline int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The least x >= 0 for which a x - b is a multiple of m, or -1. m is from 1 to 2^31. */
static inline int64_t solve_modulo(int64_t a, int64_t b, int64_t m)
{
    /* Euclid's algorithm, in which each remainder is `a` times its factor, modulo m. */
    int64_t common = m, rest = (a % m + m) % m, factor = 0, rest_factor = 1;
    while (rest != 0) {
        const int64_t times = common / rest, next = common % rest;
        const int64_t next_factor = factor - times * rest_factor;
        common = rest;
        rest = next;
        factor = rest_factor;
        rest_factor = next_factor;
    }
    if (b % common != 0)
        return -1;
    const int64_t period = m / common;
    return (b / common % period * factor % period + period) % period;
}

#endif
