/* What the commands share. A new command is one file that defines a struct command, and one row
 * in commands.c. */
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

/* commands.c. Ends with NULL. */
extern const struct command *const COMMANDS[];

/* main.c */

/* The program as it was called, for lines that the user may paste. */
const char *cli_program(void);

/* Prints "refops: MESSAGE" to stderr, and returns EXIT_BAD_INPUT. */
int cli_fail(const refops_error *error);

/* folders.c */

/* Whether the word is KEY=VALUE, and not a path that happens to hold a '='. */
bool cli_is_pair(const char *word);

/* Whether the words of a command line start with a folder (or its case.txt), not with a case. */
bool cli_starts_with_folder(int count, char *const *words);

/* Reads FOLDER/case.txt, or `folder` itself if it names that file. */
refops_status cli_read_folder(struct case_spec *spec, const char *folder, refops_error *error);

/* The path of a file in such a folder. */
refops_status cli_folder_path(char path[CASE_PATH_SIZE], const char *folder, const char *name,
                              refops_error *error);

#endif
