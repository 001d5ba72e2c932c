/* What a case asks of a kernel, apart from its sizes and data: the things that choose a path. */
#ifndef REFOPS_SUITE_FEATURES_H
#define REFOPS_SUITE_FEATURES_H

#include "generate/sketch.h"

struct features {
    bool keys[MAX_KEYS];     /* those that are not at their plainest */
    unsigned kernel, window; /* a bit for each form of stride, dilation and padding */
    bool broadcasts;
};

struct features features_of(const struct sketch *sketch);

/* False if the case is invalid. */
bool features_of_case(const struct case_spec *spec, struct features *features);

bool features_include(const struct features *all, const struct features *some);

#endif
