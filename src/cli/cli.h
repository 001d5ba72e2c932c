/* What the commands share. A new command is one file that defines a struct command, and one row
 * in main.c. */
#ifndef REFOPS_CLI_CLI_H
#define REFOPS_CLI_CLI_H

#include "case/data.h"
#include "core/error.h"
#include "support/meter.h"
#include "support/options.h"

enum { EXIT_ACCEPTED = 0, EXIT_MISMATCH = 1, EXIT_BAD_INPUT = 2, EXIT_NOT_JUDGED = 77 };

struct command {
    const char *name, *summary;
    /* Usage, options and examples. main prints it for --help; NULL if `run` does that itself. */
    const char *help;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
};

/* The program as it was called, for lines that the user may paste. */
extern const char *cli_program;

/* Prints "refops: MESSAGE" to stderr, and returns EXIT_BAD_INPUT. */
int cli_fail(const refops_error *error);

#endif
