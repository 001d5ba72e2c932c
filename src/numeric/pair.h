/* Double-double arithmetic: a real held as high + low, good to about 104 bits. It uses only
 * operations that IEEE 754 defines exactly, so every machine gets the same bits. */
#ifndef REFOPS_NUMERIC_PAIR_H
#define REFOPS_NUMERIC_PAIR_H

#include <math.h>

struct pair {
    double high, low;
};

static inline struct pair pair_of(double x)
{
    return (struct pair){x, 0};
}

/* a + b, exactly (Knuth's two-sum). */
static inline struct pair pair_sum(double a, double b)
{
    const double high = a + b;
    const double b_part = high - a;
    return (struct pair){high, (a - (high - b_part)) + (b - b_part)};
}

/* a * b, exactly. */
static inline struct pair pair_product(double a, double b)
{
    const double high = a * b;
    return (struct pair){high, fma(a, b, -high)};
}

/* Exact if the factor is plus or minus a power of two. */
static inline struct pair pair_scale(struct pair a, double factor)
{
    return (struct pair){a.high * factor, a.low * factor};
}

static inline struct pair pair_add(struct pair a, struct pair b)
{
    const struct pair highs = pair_sum(a.high, b.high);
    const struct pair lows = pair_sum(a.low, b.low);
    const struct pair partial = pair_sum(highs.high, highs.low + lows.high);
    return pair_sum(partial.high, partial.low + lows.low);
}

static inline struct pair pair_multiply(struct pair a, struct pair b)
{
    const struct pair highs = pair_product(a.high, b.high);
    return pair_sum(highs.high, highs.low + (a.high * b.low + a.low * b.high));
}

static inline struct pair pair_divide(struct pair a, struct pair b)
{
    const double first = a.high / b.high;
    const struct pair rest = pair_add(a, pair_multiply(b, pair_of(-first)));
    return pair_sum(first, rest.high / b.high);
}

#endif
