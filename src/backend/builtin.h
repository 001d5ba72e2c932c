/* The reference itself, as backends and as a registry's last resort. */
#ifndef REFOPS_BACKEND_BUILTIN_H
#define REFOPS_BACKEND_BUILTIN_H

#include "refops/backend.h"

struct builtin_backend {
    refops_backend backend;
    const char *summary;
};

/* Ends with a NULL summary. */
extern const struct builtin_backend BUILTIN_BACKENDS[];

extern const refops_algorithm FALLBACK_ALGORITHM;

#endif
