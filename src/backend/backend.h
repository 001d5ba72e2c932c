/* A backend's description, checked and brought to this release's form. */
#ifndef REFOPS_BACKEND_BACKEND_H
#define REFOPS_BACKEND_BACKEND_H

#include "accepts/accepts.h"
#include "refops/backend.h"

#include <stdio.h>

enum { MAX_ALGORITHMS = 1024, MAX_ALIGNMENT = 4096, MAX_READ_SLACK = 1 << 20 };

struct algorithm {
    refops_algorithm described; /* with what it inherits from its backend */
    struct accepts *accepts;
};

struct backend {
    refops_backend described;
    struct algorithm *algorithms; /* a backend of one function has one, named as it is */
    size_t count;
};

/* `last`, which may be NULL, is one more algorithm, and inherits nothing. This calls none of the
 * backend's functions. Free is safe after a failure. */
refops_status backend_read(struct backend *backend, const refops_backend *described,
                           const refops_algorithm *last, refops_error *error);
void backend_free(struct backend *backend);

refops_status backend_find(const struct backend *backend, const char *name, size_t *index,
                           refops_error *error);

/* Returns REFOPS_OK, REFOPS_UNSUPPORTED or REFOPS_BACKEND_ERROR. */
refops_status backend_open(const struct backend *backend, refops_error *error);
void backend_close(const struct backend *backend);

/* Its algorithms, with their attributes, patterns and allowances. */
void backend_print(FILE *out, const struct backend *backend);

/* As malloc's memory is, or as the algorithm's tensors are if that is more. */
static inline size_t workspace_alignment(const refops_algorithm *algorithm)
{
    return algorithm->alignment > _Alignof(max_align_t) ? algorithm->alignment
                                                        : _Alignof(max_align_t);
}

/* These take a resolved call that the algorithm's patterns accept. */

/* NULL if it is usable, strides included; else the reason. */
const char *algorithm_refusal(const struct algorithm *algorithm, const refops_call *call,
                              bool dense);
size_t algorithm_workspace(const struct algorithm *algorithm, const refops_call *call);

/* Returns REFOPS_OK, REFOPS_UNSUPPORTED or REFOPS_BACKEND_ERROR, with a message even if the
 * algorithm gave none. */
refops_status algorithm_run(const struct algorithm *algorithm, const refops_call *call,
                            refops_error *error);

#endif
