#include "cli/cli.h"

extern const struct command GOLDEN_COMMAND;
extern const struct command VERIFY_COMMAND;
extern const struct command CHECK_COMMAND;
extern const struct command EXPLAIN_COMMAND;
extern const struct command SHOW_COMMAND;
extern const struct command IMPORT_COMMAND;
extern const struct command LIST_COMMAND;

/* In the order of `refops --help`. */
const struct command *const COMMANDS[] = {
    &GOLDEN_COMMAND, &VERIFY_COMMAND, &CHECK_COMMAND, &EXPLAIN_COMMAND,
    &SHOW_COMMAND,   &IMPORT_COMMAND, &LIST_COMMAND,  NULL,
};
