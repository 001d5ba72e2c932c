/* Several .npy files at once, written and fingerprinted on threads. */
#ifndef REFOPS_IO_NPY_BATCH_H
#define REFOPS_IO_NPY_BATCH_H

#include "core/view.h"
#include "io/file.h"

struct npy_order {
    const char *path;
    const struct view *view;
    struct fingerprint *fingerprint; /* to be filled */

    /* Private. */
    bool foreseen; /* its fingerprint came from memory */
    refops_status status;
    refops_error error;
};

/* It reorders `orders`. `threads` is the most that it may use, or 0 for one per processor. */
refops_status npy_write_batch(struct npy_order *orders, int count, int threads,
                              refops_error *error);

#endif
