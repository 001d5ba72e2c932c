/* One block of a matrix product, as the kernels take it. */
#ifndef REFOPS_FAST_PRODUCT_H
#define REFOPS_FAST_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

/* Floats are the type of the operands, and of a result until it goes to `out`. A pair is two int16
 * in the place of a float, whose products are summed in int32. For correlate they are two
 * neighbouring cells, and all places and counts are those of int16.
 *
 * A quad is a pair whose int16 each hold two bytes: unsigned in `right`, and in `left` signed and
 * negated, so that 128 fits. The sum of two products must fit an int16. Short quads are summed in
 * int16 throughout, and then get their row's addend.
 *
 * Marks and exponents are bytes. A mark is 1 or 0, and no lane may add more than MOST_MARKS. An
 * exponent is that of a power of two from 2^-31 to 2^31, plus EXPONENT_BIAS. So NO_EXPONENT, which
 * stands for infinity, is above the sum of any two. */
enum arithmetic {
    SUM_OF_DOUBLES,
    SUM_OF_FLOATS,
    SUM_OF_PAIRS,
    SUM_OF_QUADS,
    SUM_OF_SHORT_QUADS,
    SUM_OF_MARKS,
    LEAST_OF_DOUBLES,
    LEAST_OF_EXPONENTS
};
enum { MOST_MARKS = UINT8_MAX, EXPONENT_BIAS = 32, NO_EXPONENT = 127 };

/* multiply:   out[r][c] = the sum over k of left[r][k] * right[cells[k] + c]
 * correlate:  out[r][k] = the sum over c of left[r][c] * right[cells[k] + c]
 * Each sum starts from zero, and is then added to `out` if it `continues`. */
struct product {
    const void *left, *right;
    const int *cells;
    int cell_step; /* if not 0, cells[k] is k times this */
    double *out;
    int left_pitch, out_pitch;
    int rows, terms, columns;
    bool continues;
    enum arithmetic arithmetic;
    double unit;           /* what a sum of pairs, quads or marks counts in */
    const double *addends; /* may be NULL */
};

/* How numbers become the int16 of pairs. They fit if, times `scale`, they are whole and no larger
 * than `largest`. */
struct pairing {
    double scale, largest;
};

/* How pairs become quads. A row has `segments` of 2 * distance int16. In each, int16 number i goes
 * with number distance + i, for i below `count`. They fit if they are multiples of 2^shift, and no
 * larger than `largest` of those. A byte is that multiple or its size, negated or plus `offset`. */
struct folding {
    int rows, pitch, segments, distance, count;
    int shift, largest, offset;
    bool keeps_signs, negates;
    double *row_sums; /* gets the sum of each row's multiples; may be NULL */
};

#endif
