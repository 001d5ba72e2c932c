/* How long a case's sums are, and how large their operands may be if they are to stay exact. */
#ifndef REFOPS_DATA_SUMS_H
#define REFOPS_DATA_SUMS_H

#include "data/recipe.h"
#include "op/problem.h"

struct sums {
    const struct problem *problem;
    const struct recipe *recipe;
    const struct view *first, *second; /* `second` is NULL in pooling, and for one argument */
    int64_t products;                  /* K: terms of one sum, without bias and residual */
    int64_t addends;                   /* 1; 2 with both a bias and a residual */
    int64_t window;                    /* the taps of a pooling stage; else 1 */
    int64_t channels;                  /* of the output */
    int acc_bits;                      /* pa, less what a fused average needs */
};

/* The values that an integer operand may take, round its zero point. */
struct limits {
    double lowest, zero, highest;
    bool can_shrink;
};

/* `exact`: the operands are +-(1..a) * a_unit and +-(1..b) * b_unit. */
struct steps {
    int64_t sparsity, a, b;
    double a_unit, b_unit;
};

/* ceil(log2(count)) */
int bits_to_count(int64_t count);

/* Whether the output is one of the inputs, so that nothing is added. */
bool only_compares(const struct problem *problem);

struct sums sums_of(const struct problem *problem, const struct recipe *recipe);

double limits_reach(const struct limits *limits);

struct limits limits_of(const struct sums *sums, const struct view *view);

/* How far an operand can be from its zero point, which may differ by channel. */
double limits_worst_reach(const struct limits *limits, const struct view *view);

/* Halves them round the zero point. False if they cannot shrink. */
bool limits_shrink(struct limits *limits);

bool has_integer_weights(const struct sums *sums);

/* Of integer weights beside floats: their whole range, halved as far as `terms` of them need to add
 * up exactly. */
struct limits weight_limits(const struct sums *sums, int64_t terms);

struct steps exact_steps(const struct sums *sums);

#endif
