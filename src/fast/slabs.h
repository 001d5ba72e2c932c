/* Two passes with an intermediate image between them, of which only a slab exists at a time. */
#ifndef REFOPS_FAST_SLABS_H
#define REFOPS_FAST_SLABS_H

#include "fast/work.h"

struct slab_passes {
    const struct shape *dims; /* of the intermediate */
    const struct dtype *type;
    bool intervals;       /* it has a lo and a hi too */
    int64_t group_size;   /* a slab holds whole groups of channels, or lies within one */
    int64_t least_planes; /* that a slab holds: 0, or those of one image or of all */
    /* The targets of `produce` are the intermediate, which `consume` is then given. */
    fast_operator *produce;
    enum fast_status (*consume)(const struct work *work, const struct targets *intermediate);
};

enum fast_status slabs_run(const struct work *work, const struct slab_passes *passes);

/* A slab of an image, in memory. `targets` points into it, so do not move it. Free `memory`. */
struct slab_image {
    struct view views[3];
    struct targets targets;
    void *memory;
};

/* It holds any slab of `most`'s size. False if there is no memory. */
bool slab_image_make(struct slab_image *image, const struct shape *dims, const struct dtype *type,
                     bool intervals, struct slab most);

/* One result of such an image. Its ends are those of result.carried, or else of result.stored, and
 * only what depends on those alone may be made of it. */
struct result slab_read(const struct targets *image, bool carried, const int64_t *at);

#endif
