/* The paths of a kernel: the combinations for which it is likely to have code of its own. */
#ifndef REFOPS_SUITE_PATHS_H
#define REFOPS_SUITE_PATHS_H

#include "accepts/pattern.h"
#include "generate/dimension.h"

/* The `kind` of a convolution. That of pooling is its mode, and that of elemwise its arity. */
enum grouping { DENSE, GROUPED, DEPTHWISE, GROUPING_COUNT };

struct path {
    const struct pattern *pattern; /* which gives the operator */
    int rank;                      /* an elemwise has SLOT_COUNT axes */
    refops_dtype dtype;
    char layout[LAYOUT_NAME_SIZE];
    int kind;
    bool takes[2]; /* cases without optional tensors, and cases with some */
};

/* Whether the sketch has a bias, a residual, an index or scales per channel. */
bool has_optional_tensors(const struct sketch *sketch);

/* Whether the sketch is a case of that path. */
bool path_holds(const struct path *path, const struct sketch *sketch);

/* Every size 1, or 2 where the kind needs it. */
struct sketch path_sketch(const struct path *path);

/* The greatest value that the path allows in the dimension; 0 if it has no such dimension. */
int64_t path_limit(const struct path *path, struct dimension dimension);

struct path_text {
    char text[96];
};

/* "nhwc f16 depthwise" */
struct path_text path_text(const struct path *path);

/* Steps through what the pattern's own conditions on rank, dtype, layout and mode leave. Start
 * from position 0. False after the last. `takes` is not set. */
bool path_next(const struct pattern *pattern, int64_t *position, struct path *path);

#endif
