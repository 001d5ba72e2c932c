/* The backend that a command of `check --exec` says it has. */
#ifndef REFOPS_LINK_DESCRIPTION_H
#define REFOPS_LINK_DESCRIPTION_H

#include "refops/backend.h"

struct description {
    refops_backend backend; /* its functions are never called */
    char *text;             /* as it came */
    /* What `backend` points to. The first entry holds the lines that precede any algorithm. */
    refops_algorithm *entries;
    size_t count;
};

/* Starts the command, asks it and stops it. The status is that of link_open, or
 * REFOPS_BACKEND_ERROR for a text that makes no sense. Free is safe after a failure. */
refops_status description_fetch(struct description *description, const char *command,
                                double timeout, refops_error *error);
void description_free(struct description *description);

#endif
