/* Rounding. Every narrowing in the oracle happens here. */
#ifndef REFOPS_NUMERIC_ROUND_H
#define REFOPS_NUMERIC_ROUND_H

#include "core/dtype.h"

/* The first four are refops_round's. */
enum rounding { TIES_TO_EVEN, TIES_AWAY, TIES_UP, TOWARD_ZERO, DOWNWARD, UPWARD, TIES_DOWN };

double round_to_integer(double x, enum rounding rule);

/* The spacing of the format's numbers at a finite x. */
double format_ulp(const struct format *format, double x);

/* Keeps subnormals and the sign of a result that underflows; overflows as IEEE 754 does. */
double round_to_format(double x, const struct format *format, enum rounding rule);

/* a + b "rounded to odd": exact if it is a double, else the neighbour whose last bit is 1.
 * No format of 51 bits or fewer has a value or a tie between that and the true sum, so rounding
 * it again gives what rounding the true sum once would. Inexact reals all travel in this form. */
double add_to_odd(double a, double b);

/* The largest power of two that divides x, which is finite and not 0. */
double lowest_bit(double x);

#endif
