/* One block of a matrix product, as the kernels take it. */
#ifndef REFOPS_FAST_PRODUCT_H
#define REFOPS_FAST_PRODUCT_H

#include <stdbool.h>

/* Floats are the type of the operands, and of a result until it goes to `out`. A pair is two int16
 * in the place of a float, whose products are summed in int32. For correlate they are two
 * neighbouring cells, and all places and counts are those of int16. */
enum arithmetic { SUM_OF_DOUBLES, SUM_OF_FLOATS, SUM_OF_PAIRS, LEAST_OF_DOUBLES, LEAST_OF_FLOATS };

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
    double unit; /* what a sum of pairs counts in */
};

/* How numbers become the int16 of pairs. They fit if, times `scale`, they are whole and no larger
 * than `largest`. */
struct pairing {
    double scale, largest;
};

#endif
