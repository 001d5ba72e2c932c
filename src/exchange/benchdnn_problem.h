/* One benchdnn problem: a descriptor, and one value for each option that matters. */
#ifndef REFOPS_EXCHANGE_BENCHDNN_PROBLEM_H
#define REFOPS_EXCHANGE_BENCHDNN_PROBLEM_H

#include "exchange/import.h"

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
    KNOB_FPMATH
};

/* The options' names without their dashes, in that order. Ends with NULL. */
extern const char *const KNOB_NAMES[BENCHDNN_KNOBS + 1];

struct benchdnn_problem {
    enum benchdnn_driver driver; /* conv, deconv or pool */
    struct layer layer;          /* as the descriptor has it, also for a deconvolution */
    bool has_groups;             /* then the weights have a g axis, even of size 1 */
    char knobs[BENCHDNN_KNOBS][BENCHDNN_VALUE_SIZE];
};

/* Adds its case. The error is for a problem that has none. */
refops_status benchdnn_problem_add(struct import *import, const struct benchdnn_problem *problem,
                                   refops_error *error);

#endif
