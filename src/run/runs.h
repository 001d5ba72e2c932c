/* The runs that every case is put through, one row each. docs/reference/check.md says what each
 * finds. */
#ifndef REFOPS_RUN_RUNS_H
#define REFOPS_RUN_RUNS_H

#include "refops/types.h"

#include <stdbool.h>

/* In the order in which they are made. */
enum run_kind {
    RUN_GUARDED,
    RUN_REPEAT,
    RUN_NEW_DATA,
    RUN_NEW_ACT,
    RUN_MISALIGNED,
    RUN_PAGE_AFTER,
    RUN_PAGE_BEFORE,
    RUN_PITCHED,
    RUN_SLICED,
    RUN_TRANSPOSED,
    RUN_BROADCAST,
    RUN_NEW_KEY,
    RUN_COUNT
};

enum { ALL_RUNS = (1 << RUN_COUNT) - 1 };

/* Where a buffer lies in its block of memory. */
enum position { AT_ALIGNED, AT_MISALIGNED, AT_END, AT_START };

enum striding { STRIDES_DENSE, STRIDES_PITCHED, STRIDES_SLICED, STRIDES_REVERSED, STRIDES_ZERO };

/* Which case is run: the one that was asked for, or one made from it (fixture.h). */
enum variant {
    VARIANT_NONE,
    VARIANT_NEW_DATA,
    VARIANT_NEW_ACT,
    VARIANT_BROADCAST,
    VARIANT_NEW_KEY,
    VARIANT_COUNT
};

enum case_size { SIZE_SMALL, SIZE_LARGE, SIZE_HUGE };

struct run {
    const char *name, *summary;
    enum position position;
    enum striding striding;
    enum variant variant;
    unsigned needs;       /* attributes of the algorithm */
    bool nan_junk;        /* outputs and workspace start with every bit set, and not with numbers */
    enum case_size up_to; /* a larger built-in case gets it only by lot */
};

extern const struct run RUNS[RUN_COUNT];

/* "guarded,page-after" or "all", as a set of bits. */
refops_status runs_parse(const char *names, unsigned *runs, refops_error *error);

/* Whether the run is there to find state that an earlier call left. */
static inline bool run_tests_state(enum run_kind run)
{
    return run == RUN_NEW_DATA || run == RUN_NEW_ACT || run == RUN_NEW_KEY;
}

#endif
