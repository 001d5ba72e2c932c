/* Case lines from other tools' descriptions of a problem. docs/reference/import.md is the
 * reference. */
#ifndef REFOPS_EXCHANGE_IMPORT_H
#define REFOPS_EXCHANGE_IMPORT_H

#include "exchange/benchdnn.h"

#include <stdio.h>

/* Reads a log, and passes over what describes no problem. `name` is for messages. */
refops_status import_log(struct import *import, struct benchdnn_state *benchdnn, FILE *file,
                         const char *name, refops_error *error);

#endif
