/* MIOpenDriver's conv and pool commands. */
#ifndef REFOPS_EXCHANGE_MIOPEN_H
#define REFOPS_EXCHANGE_MIOPEN_H

#include "exchange/draft.h"

/* Returns whether the words were a command of that tool. */
bool import_miopen(struct import *import, int count, char **words);

#endif
