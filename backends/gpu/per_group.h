/* A grouped convolution as one dense convolution per group, on strided views of the same memory.
 * A registry of dense algorithms decides whether it is usable, its workspace and its kernel. */
#ifndef REFOPS_GPU_PER_GROUP_H
#define REFOPS_GPU_PER_GROUP_H

#include "common/staging.h"
#include "refops/backend.h"

/* The `user` of the three functions below. */
struct per_group {
    struct staged_algorithm staged;
    refops_registry *dense; /* its algorithms take device addresses; NULL until it is open */
};

const char *per_group_usable(void *user, const refops_call *call);
size_t per_group_workspace(void *user, const refops_call *call);
int per_group_launch(void *user, const refops_call *call, refops_error *error);

#endif
