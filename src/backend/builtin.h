/* The reference itself, as backends and as a registry's last resort. */
#ifndef REFOPS_BACKEND_BUILTIN_H
#define REFOPS_BACKEND_BUILTIN_H

#include "refops/backend.h"

#include <stdbool.h>

struct builtin_backend {
    refops_backend backend;
    const char *summary;
};

/* Ends with a NULL summary. */
extern const struct builtin_backend BUILTIN_BACKENDS[];

extern const refops_algorithm FALLBACK_ALGORITHM;

/* Whether it is one of these, which take every case of whatever format. */
bool algorithm_is_builtin(const refops_algorithm *algorithm);

#endif
