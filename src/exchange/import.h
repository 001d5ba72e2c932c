/* Case lines from other tools' descriptions of a problem. docs/import.md is the reference. */
#ifndef REFOPS_EXCHANGE_IMPORT_H
#define REFOPS_EXCHANGE_IMPORT_H

#include "exchange/benchdnn.h"

/* Takes one line of a log, and cuts it up. A line that describes no problem is passed over. */
void import_line(struct import *import, struct benchdnn_state *benchdnn, char *line);

#endif
