/* One benchdnn problem: a descriptor, and one value for each option that matters. */
#ifndef REFOPS_EXCHANGE_BENCHDNN_PROBLEM_H
#define REFOPS_EXCHANGE_BENCHDNN_PROBLEM_H

#include "exchange/draft.h"

enum benchdnn_driver { DRIVER_UNSTATED, DRIVER_CONV, DRIVER_DECONV, DRIVER_POOL, DRIVER_OTHER };

enum { BENCHDNN_VALUE_SIZE = 256 };

enum knob {
    KNOB_DIR,
    KNOB_DT,
    KNOB_BIA_DT,
    KNOB_ALG,
    KNOB_MB,
    KNOB_TAG,
    KNOB_STAG,
    KNOB_WTAG,
    KNOB_DTAG,
    KNOB_POST_OPS,
    KNOB_FPMATH,
    KNOB_SCALES,
    KNOB_ZERO_POINTS,
    KNOB_COUNT
};

/* The options' names without the leading dashes, in that order. Ends with NULL. */
extern const char *const KNOB_NAMES[KNOB_COUNT + 1];

struct benchdnn_problem {
    enum benchdnn_driver driver; /* conv, deconv or pool */
    refops_geometry geometry;    /* as the descriptor has it, also for a deconvolution */
    bool has_groups;             /* then the weights have a g axis, even of size 1 */
    char knobs[KNOB_COUNT][BENCHDNN_VALUE_SIZE];
};

/* Adds its case. The error is for a problem that has none. */
refops_status benchdnn_problem_add(struct import *import, const struct benchdnn_problem *problem,
                                   refops_error *error);

#endif
