/* The options that decide values and intervals, and the result of one stage of an operator. */
#ifndef REFOPS_NUMERIC_NUMERICS_H
#define REFOPS_NUMERIC_NUMERICS_H

#include "core/access.h"
#include "numeric/range.h"
#include "numeric/round.h"

struct numerics {
    bool sequential;
    enum rounding round;
    bool any_tie; /* round=nearest: the reference's ties go to even, and a kernel's either way */
    refops_nan nan;
    const struct format *acc;
    int acc_bits;                  /* of a sum, if that is fewer than acc has; else 0 */
    bool saturates;                /* the store of an 8-bit float */
    const struct format *operands; /* NULL: full */
    bool ftz;
    refops_transform transform;
    int64_t depth;    /* the most additions that a term passes through; 0: any number */
    bool proven_only; /* no own-data rule */
    double error_cap; /* 0; but that rule puts an element's E* here, in a copy of the problem */
};

/* Why an element has no value. */
enum fault {
    FAULT_NONE,
    FAULT_SUM_OVERFLOW,   /* an integer sum does not fit i32 */
    FAULT_SHIFT_OVERFLOW, /* nor does it after fixed_double's left shift */
    FAULT_WIDE_OVERFLOW,  /* an i64 sum passes 48 bits, or its scaled value i32 */
    FAULT_BAD_INDEX,      /* a saved index names no pixel of its window */
    FAULT_NO_MEMORY       /* for the results that one element of a chain is made of */
};

struct result {
    double value;        /* the reference: a value of the output's dtype */
    struct range stored; /* what a correct kernel may store */
    /* What it may hand to a fused next stage, which need not narrow: `stored`, and the unrounded
     * interval with its ends moved out to f32 numbers. */
    struct range carried;
    enum fault fault;
};

refops_status numerics_resolve(struct numerics *numerics, const refops_options *options,
                               refops_error *error);

/* R(): rounds to the dtype. `round` applies to integers, which saturate, and to short floats. */
double narrow(const struct numerics *numerics, const struct dtype *type, double x);

/* How the low end of an interval rounds, or the high end. */
enum rounding end_rounding(const struct numerics *numerics, bool upper);

/* What one addition may lose, and what a matrix unit may cut from a term that it aligns, as parts
 * of the largest number involved. `acc_bits` does not reach a sum that has been scaled. */
struct adder {
    double eps, alignment_eps;
};
struct adder adder_of(const struct numerics *numerics, bool is_scaled);

/* N(): one step of math=sequential, which rounds to f32 and then to `acc`. */
double narrow_to_acc(const struct numerics *numerics, double x);

/* What a kernel may store when the real result lies in `real`: it may narrow to 16 bits directly
 * or through f32, and may flush under ftz. */
struct range narrow_range(const struct numerics *numerics, const struct dtype *type,
                          struct range real);

/* What a kernel may read instead of the operand, under `operands` and `ftz`. */
struct range operand_range(const struct numerics *numerics, struct operand operand);

/* dx: how far from its value a kernel may read a finite operand. */
double operand_error(const struct numerics *numerics, const struct operand *x);

/* The least normal number of the format in which a matrix unit would get the tensor's values.
 * 0 for f32 and integers, which none multiplies. */
double matrix_least_normal(const struct numerics *numerics, const struct dtype *type);

/* A value that every correct kernel gives. */
struct result result_single(double value);

/* Rounds a stage's exact result, and the interval of reals round it, to the dtype. */
struct result result_narrow(const struct numerics *numerics, const struct dtype *type, double exact,
                            struct range real);

/* What `nan` makes of the argument of a maximum: -inf under ignore, unjudged under any. */
struct range range_under_nan_rule(const struct numerics *numerics, struct range range);

/* Applies clamp bounds that are values of the dtype. It treats NaN as relu does. */
struct result result_clamp(const struct numerics *numerics, struct result result,
                           const refops_clamp *clamp);

/* Checks the bounds and rounds them to the dtype. */
refops_status clamp_resolve(refops_clamp *clamp, const struct dtype *type, refops_error *error);

#endif
