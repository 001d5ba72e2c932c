/* The backends that the program can check: its own, and plug-ins. */
#ifndef REFOPS_CLI_BACKENDS_H
#define REFOPS_CLI_BACKENDS_H

#include "refops/backend.h"

/* A built-in name, or else a plug-in's path. A plug-in stays loaded. */
refops_status backends_find(const char *name, const refops_backend **backend, refops_error *error);

/* For `refops list`. */
void backends_list(void);

#endif
