/* Two passes with an intermediate image between them, of which only a slab exists at a time. */
#ifndef REFOPS_FAST_SLABS_H
#define REFOPS_FAST_SLABS_H

#include "fast/work.h"

struct slab_passes {
    const struct shape *dims; /* of the intermediate */
    const struct dtype *type;
    bool intervals;     /* it has a lo and a hi too */
    int64_t group_size; /* a slab holds whole groups of channels, or lies within one */
    /* The targets of `produce` are the intermediate, which `consume` is then given. */
    fast_operator *produce;
    enum fast_status (*consume)(const struct work *work, const struct targets *intermediate);
};

enum fast_status slabs_run(const struct work *work, const struct slab_passes *passes);

#endif
