/* The command lines, batch files and logs of oneDNN's benchdnn. */
#ifndef REFOPS_EXCHANGE_BENCHDNN_H
#define REFOPS_EXCHANGE_BENCHDNN_H

#include "exchange/benchdnn_problem.h"

/* In a batch file an option holds for the lines after it. Start from {0}. */
struct benchdnn_state {
    enum benchdnn_driver driver;
    char knobs[KNOB_COUNT][BENCHDNN_VALUE_SIZE]; /* lists; empty is the default */
    char unmapped[BENCHDNN_VALUE_SIZE];          /* an option that no case can express */
};

void import_benchdnn(struct import *import, struct benchdnn_state *state, int count, char **words);

#endif
