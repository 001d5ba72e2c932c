/* What values a generated tensor gets, worked out once from the case.
 * docs/maintainers/data-recipes.md gives the rules and why sums of such values are exact. */
#ifndef REFOPS_DATA_DISTRIBUTION_H
#define REFOPS_DATA_DISTRIBUTION_H

#include "data/recipe.h"
#include "op/problem.h"

enum form {
    FORM_STEPS,    /* +-(1..count) * unit */
    FORM_WIDE,     /* +-k / count, with k odd and count < k < 2 count */
    FORM_INTEGERS, /* lowest..highest */
    FORM_EXTREMES, /* lowest or highest */
    FORM_NORMAL,
    FORM_UNIFORM,
    FORM_RAMP /* 1..count, over and over */
};

/* Which elements of FORM_WIDE are +-1 instead. */
enum ones { ONES_NONE, ONES_BY_OUTPUT_CHANNEL, ONES_BY_SHARED_AXIS };

/* The place of one element of an operand in a convolution's sums. */
struct place {
    int64_t channel; /* the output channel (second operand only) */
    int64_t tap;     /* which of that channel's products (likewise) */
    int64_t shared;  /* its index on the axis that the two operands have in common */
};

struct distribution {
    enum form form;
    const struct dtype *type;
    int64_t count;
    double unit;
    int sign;               /* 1 or -1; 0 for random signs */
    double lowest, highest; /* of integers */
    int octaves;            /* values are spread over this many further powers of two */

    /* For the operands of a convolution. */
    const struct conv *conv;
    bool is_second;
    int64_t products; /* K */
    int64_t sparsity; /* m: tap k of channel o is 0 unless m divides k + o */
    bool three_taps;  /* all others are 0, or the zero point */
    enum ones ones;
    int ones_parity;

    /* Replacements. A chance is out of 2^32, for each element. */
    int64_t lowest_chance, special_chance;
    bool highest_loses; /* in a minimum, which gets the highest value in place of the lowest */
    int64_t special_slot_chance[2]; /* for each of two random places in the tensor */
};

struct distribution distribution_make(const struct problem *problem, const struct recipe *recipe,
                                      enum role role);

/* `position` counts the operand's elements in logical order. */
struct place distribution_place(const struct distribution *distribution, const struct shape *dims,
                                int64_t position);

#endif
