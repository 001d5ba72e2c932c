/* The accumulator that the plain loops feed. It keeps the exact total, the total that
 * math=sequential wants, and what the interval needs (interval.h). */
#ifndef REFOPS_NUMERIC_SUM_H
#define REFOPS_NUMERIC_SUM_H

#include "numeric/exact.h"
#include "numeric/numerics.h"
#include "numeric/trace.h"

/* All that a sum's value and interval depend on. But for `running`, and for rounding errors in
 * the fields marked so, none of it depends on the order of the terms. Totals cover finite terms. */
struct sum_facts {
    double total;              /* S, rounded to odd */
    double total_without_bias; /* S0, likewise */
    double total_without_residual, total_without_addends;
    double bias;
    double bias_error, residual_error; /* their dx, which D includes */
    double positive, negative;         /* the sizes of the terms of each sign, added up */
    double operand_error;              /* D, with rounding errors */
    /* A: the largest |x w| with a subnormal factor, which counts as the least normal number. */
    double alignment;
    int64_t terms;  /* n: those that are not zero */
    double unit;    /* q: the largest power of two that divides them all */
    double running; /* added one at a time in `acc`, without bias and residual */
    double residual;

    bool has_stored_parts; /* D also holds what storing parts of the sum may lose */
    bool has_nan, has_plus_inf, has_minus_inf;
    bool may_be_nan; /* a legal kernel may multiply something non-finite by zero */

    /* Averages. */
    int64_t largest_divisor; /* 0 in any other sum */
    bool inexact_divisor;    /* one of them is no power of two */
    double undivided;        /* M before the division or scaling, which is where overflow happens */

    /* A sum that was scaled (scales.h): m, or 0 in any other; and what it was before. */
    double scale, unscaled;

    /* How far a legal choice among equal maxima may move S. Infinite if beyond judging. */
    double may_lose, may_gain;

    /* The E of a Winograd or FFT kernel; 0 if none is allowed, infinite if beyond judging. */
    double transform_error;
};

struct sum {
    const struct numerics *numerics;
    struct trace *trace; /* NULL, or where to record the terms */
    struct sum_facts facts;
    struct exact exact;
    struct fraction rest;
    double untaken_positive, untaken_negative; /* what a kernel may add beyond the reference */
    double undivided_positive, undivided_negative;
};

void sum_start(struct sum *sum, const struct numerics *numerics, struct trace *trace);

/* Padding adds nothing. */
void sum_add(struct sum *sum, struct operand x);
void sum_add_product(struct sum *sum, struct operand x, struct operand w);
void sum_add_quotient(struct sum *sum, struct operand x, int64_t divisor);

/* A term that a legal kernel may include or leave out. `taken` is what the reference does. */
void sum_add_optional(struct sum *sum, struct operand x, bool taken);

/* x / divisor, or nothing if that is 0, where a legal kernel may add any part of x instead. */
void sum_add_optional_share(struct sum *sum, struct operand x, int64_t divisor);

/* A value that was looked at and is no term. Only the trace hears of it. */
void sum_leave_out(const struct sum *sum, struct operand x);

/* At most one of each. math=sequential adds them after the sum is stored. */
void sum_add_bias(struct sum *sum, struct operand bias);
void sum_add_residual(struct sum *sum, struct operand residual);

/* The facts so far; the sum can go on. */
struct sum_facts sum_facts(const struct sum *sum);

/* The facts of the sum divided by `divisor`, which is at most 2^31. */
struct sum_facts sum_average_facts(const struct sum *sum, int64_t divisor);

#endif
