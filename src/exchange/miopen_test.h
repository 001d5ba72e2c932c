/* The command lines of MIOpen's test programs: test_conv2d, test_pooling3d and their kin. */
#ifndef REFOPS_EXCHANGE_MIOPEN_TEST_H
#define REFOPS_EXCHANGE_MIOPEN_TEST_H

#include "exchange/draft.h"

/* Whether words[i] is such a program, with options or the end of the line after it. */
bool miopen_test_starts_at(int count, char *const *words, int i);

/* Imports every such command among the words. */
void import_miopen_tests(struct import *import, int count, char **words);

#endif
