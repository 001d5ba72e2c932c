/* MIOpenDriver's conv and pool commands. */
#ifndef REFOPS_EXCHANGE_MIOPEN_H
#define REFOPS_EXCHANGE_MIOPEN_H

#include "exchange/draft.h"

/* Whether words[i] is the driver's first argument, such as `convfp16`. */
bool miopen_starts_at(int count, char *const *words, int i);

bool is_miopen_flag(const char *word);

/* Imports every command among the words. */
void import_miopen(struct import *import, int count, char **words);

#endif
