/* What the commands share. A new command is one file that defines a struct command, and one row
 * in commands.c. */
#ifndef REFOPS_CLI_CLI_H
#define REFOPS_CLI_CLI_H

#include "case/data.h"
#include "fast/reference.h"

enum { EXIT_ACCEPTED = 0, EXIT_MISMATCH = 1, EXIT_BAD_INPUT = 2, EXIT_NOT_JUDGED = 77 };

struct command {
    const char *name, *summary;
    /* Usage, options and examples. main prints it for --help; NULL if `run` does that itself. */
    const char *help;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
};

/* commands.c. Ends with NULL. */
extern const struct command *const COMMANDS[];

/* options.c */

/* `--name VALUE`, `--name=VALUE` or a flag. Exactly one of the last three is set. */
struct option {
    const char *name;  /* "--suite" */
    const char *alias; /* "-o", or NULL */
    bool *flag;
    const char **text;
    int64_t *count; /* 1 or more; "1e12", "64M" and "8GiB" are understood */
};

/* Options may stand anywhere before a `--`. `options` ends with a zeroed row. If `run` is not
 * NULL, the command also takes the options of RUN_OPTIONS_HELP. The other words are moved to the
 * front of argv, from argv[0] on, and *argc becomes their number. */
refops_status options_parse(int *argc, char **argv, const struct option *options,
                            refops_options *run, refops_error *error);

#define RUN_OPTIONS_HELP                                                                           \
    "  --threads N        how many to use (default: one per processor)\n"                          \
    "  --plain            only the plain loops; the results are the same\n"                        \
    "  --max-memory SIZE  refuse a case whose tensors need more (default 8G)\n"                    \
    "  --max-terms N      refuse a case with more products or taps (default 1e12)\n"

/* Prints "refops: MESSAGE" to stderr, and returns EXIT_BAD_INPUT. */
int cli_fail(const refops_error *error);

/* folders.c */

/* Whether the words of a command line start with a folder (or its case.txt), not with a case. */
bool cli_starts_with_folder(int count, char *const *words);

/* Reads FOLDER/case.txt, or `folder` itself if it names that file. */
refops_status cli_read_folder(struct case_spec *spec, const char *folder, refops_error *error);

/* The path of a file in such a folder. */
refops_status cli_folder_path(char path[CASE_PATH_SIZE], const char *folder, const char *name,
                              refops_error *error);

/* meter.c: a progress line on stderr, if that is a terminal and the work lasts. */
struct meter {
    struct progress progress; /* hand this to the work */
    const char *label;
    int64_t step, steps; /* progress is reported within step `step` of `steps`, from 0 */
    double next_draw;    /* seconds */
    bool on_terminal, drawn;
};

void meter_start(struct meter *meter, const char *label, int64_t steps);
void meter_set_step(struct meter *meter, int64_t step);

/* Call it before printing anything else. The meter can go on. */
void meter_erase(struct meter *meter);

#endif
