/* The command lines, batch files and logs of oneDNN's benchdnn. */
#ifndef REFOPS_EXCHANGE_BENCHDNN_H
#define REFOPS_EXCHANGE_BENCHDNN_H

#include "exchange/benchdnn_problem.h"

/* In a batch file an option holds for the lines after it. Start from {0}. */
struct benchdnn_state {
    enum benchdnn_driver driver;
    char knobs[KNOB_COUNT][BENCHDNN_VALUE_SIZE]; /* lists; empty is the default */
    char unmapped[BENCHDNN_VALUE_SIZE];          /* an option that no case can express */
    char garbled[BENCHDNN_VALUE_SIZE];           /* a word that may have been meant as an option */
    bool in_command;     /* the options are one command's, and no batch file's */
    bool follows_option; /* the last word was an option that awaits a problem */
    bool is_open;        /* the last word was a descriptor */
};

/* Whether the words hold a driver or a descriptor, or start with an option. */
bool is_benchdnn_line(int count, char *const *words);

/* Whether the last word of a line and the first of the next are the halves of one descriptor. */
bool is_cut_descriptor(const char *start, const char *rest);

void import_benchdnn(struct import *import, struct benchdnn_state *state, int count, char **words);

#endif
