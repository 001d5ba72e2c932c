/* Case lines from other tools' descriptions of a problem. docs/import.md is the reference. */
#ifndef REFOPS_EXCHANGE_IMPORT_H
#define REFOPS_EXCHANGE_IMPORT_H

#include "core/error.h"
#include "core/layout.h"
#include "suite/suite.h"

/* Sizes stay below this, so that the arithmetic on them cannot overflow. */
enum { IMPORT_LARGEST = 1000000000 };

enum benchdnn_driver { DRIVER_UNSTATED, DRIVER_CONV, DRIVER_DECONV, DRIVER_POOL, DRIVER_OTHER };

enum { BENCHDNN_KNOBS = 11, BENCHDNN_VALUE_SIZE = 256 };

/* In a batch file an option holds for the lines after it. */
struct benchdnn_state {
    enum benchdnn_driver driver;
    char knobs[BENCHDNN_KNOBS][BENCHDNN_VALUE_SIZE]; /* lists; empty is the default */
    char unmapped[BENCHDNN_VALUE_SIZE];              /* an option that no case can express */
};

/* Start from {0}, and free both suites. */
struct import {
    struct suite cases;
    struct suite refusals; /* each line is a reason */
    int64_t place;         /* the number of the line that is being read */
    bool out_of_memory;
    struct benchdnn_state benchdnn;
};

/* import.c */

/* Takes one line of a log, and cuts it up. A line that describes no problem is passed over. */
void import_line(struct import *import, char *line);

__attribute__((format(printf, 2, 3))) void import_refuse(struct import *import, const char *format,
                                                         ...);

/* A problem as its forward convolution or pooling. */
struct layer {
    int spatial_rank;
    int64_t batch, src_channels, dst_channels, groups;
    refops_axis axes[3]; /* the first spatial_rank of them; pad_end follows from the output */
    char layout[LAYOUT_NAME_SIZE], dst_layout[LAYOUT_NAME_SIZE]; /* empty is the default */
    char filter_layout[LAYOUT_NAME_SIZE];
};

/* The span of a window's taps. */
static inline int64_t axis_extent(const refops_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

/* A transposed convolution is the backward pass of the layer that has its two ends exchanged.
 * These give that layer, and the pass of it that a pass of the transposed one is. */
void layer_exchange_ends(struct layer *layer);
refops_op transposed_pass(refops_op op);

/* Adds the case, with further `keys`, or else the reason why there is none. */
void import_add(struct import *import, refops_op op, const struct layer *layer, const char *keys);

/* miopen.c. Returns whether the words were a command of that tool. */
bool import_miopen(struct import *import, int count, char **words);

/* benchdnn.c */
void import_benchdnn(struct import *import, int count, char **words);

#endif
