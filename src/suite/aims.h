/* What the covering design aims at: the places where kernels change their code, or overflow. */
#ifndef REFOPS_SUITE_AIMS_H
#define REFOPS_SUITE_AIMS_H

#include "data/generate.h"
#include "generate/dimension.h"

/* The shapes of window for which kernels keep special code. */
enum window_form {
    WINDOW_ANY,
    WINDOW_POINTWISE,  /* 1x1, without stride or padding; in pooling, 2x2 with stride 2 */
    WINDOW_3X3,        /* with stride 1 or 2, and padding 0 or 1 */
    WINDOW_ALMOST_1X1, /* with a stride or padding, which the shortcut for 1x1 must not take */
    WINDOW_PATCHES,    /* the stride equals the window */
    WINDOW_SPARSE,     /* the stride is greater, so some inputs are never read */
    WINDOW_ATROUS,     /* dilated, and padded by as much */
    WINDOW_GLOBAL,     /* the window is the whole image */
    WINDOW_RANDOM,     /* as in the random suite */
    WINDOW_COUNT
};

enum options { OPTIONS_NONE, OPTIONS_SOME, OPTIONS_ANY }; /* optional tensors, and features */

/* A dimension, and the multiples of `step` above `least` that it may take, up to `most`. */
struct target {
    struct dimension dimension;
    int64_t least, most, step;
};

enum { MAX_TARGETS = 3, EVERY_PATH = 0, ANY_DATA = DATA_KIND_COUNT };

struct aim {
    int count; /* of targets; the other dimensions stay small */
    struct target targets[MAX_TARGETS];
    enum window_form form;
    enum options options;
    int data;       /* an enum data_kind, or ANY_DATA */
    bool has_shift; /* it is for scaled integers, whose scale is about 2^shift */
    int shift;
    int cases; /* how many it is worth, or EVERY_PATH */
};

/* The size that every path must reach in the dimension; 0 if some paths are enough. */
int64_t extreme_of(struct dimension dimension);

/* Writes up to `capacity` of the operator's aims, and returns how many it has. */
size_t aims_of(refops_op op, struct aim *aims, size_t capacity);

#endif
