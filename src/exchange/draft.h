/* What every importer does: it drafts a case key by key, and adds it or the reason for refusing. */
#ifndef REFOPS_EXCHANGE_DRAFT_H
#define REFOPS_EXCHANGE_DRAFT_H

#include "case/spec.h"
#include "core/error.h"
#include "suite/suite.h"

/* Sizes stay below this, so that the arithmetic on them cannot overflow. */
enum { IMPORT_LARGEST = 1000000000 };

/* Start from {0}, and free both suites. */
struct import {
    struct suite cases;
    struct suite refusals; /* each line is a reason */
    int64_t place;         /* the number of the line that is being read */
    bool out_of_memory;
};

__attribute__((format(printf, 2, 3))) void import_refuse(struct import *import, const char *format,
                                                         ...);

/* After the first error, the functions that set keys do nothing. */
struct draft {
    struct case_spec spec;
    refops_error error;
};

/* Starts a case with the keys of its window. In `geometry` that is `conv`, for a pooling too, and
 * each axis's pad_end follows from its output. A conv_transpose comes with its ends exchanged. */
void draft_start(struct draft *draft, refops_op op, const refops_geometry *geometry);

/* Starts a reduce that sums over these axes. */
void draft_start_sum(struct draft *draft, const struct shape *stored, const struct shape *axes);

/* An empty value leaves the default. */
void draft_set(struct draft *draft, const char *key, const char *value);

/* Sets src and any filter. Their layouts must be set first. */
void draft_set_sizes(struct draft *draft, const refops_geometry *geometry);

/* Adds the case, or else the reason why there is none. */
void import_add(struct import *import, struct draft *draft);

/* Adds the reduce that gives the bias's gradient beside a conv_backward_filter, if that is a case.
 * `gradient` is dst_grad, or src if the ends were exchanged. An empty `dtype` is the gradient's. */
void import_add_bias_gradient(struct import *import, const struct draft *by_filter,
                              enum role gradient, const char *dtype);

/* Whether the list of strides is that of a dense image. It and the sizes are in the order n, c, and
 * then the spatial axes. */
bool strides_are_dense(const char *list, const struct shape *sizes, bool is_channels_last);

/* A transposed convolution is the backward pass of the one that has its two ends exchanged.
 * This gives the pass of that one which a pass of the transposed one is. */
refops_op transposed_pass(refops_op op);

#endif
