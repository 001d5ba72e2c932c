/* A shell command, with pipes to its standard input and output. Whatever it starts dies with it,
 * and it dies with this process, even if that is killed. */
#ifndef REFOPS_LINK_COMMAND_H
#define REFOPS_LINK_COMMAND_H

#include "refops/types.h"

#include <stdbool.h>
#include <sys/types.h>

struct shell_command {
    pid_t pid, keeper;    /* `pid` is 0 once it has ended; the keeper leads its process group */
    int input, output;    /* our ends */
    int reader, lifeline; /* of its input, so that no write raises SIGPIPE; and the keeper's pipe */
    int status;           /* from waitpid */
    char exit_reason[96]; /* "exited with status 1" */
};

enum transfer { TRANSFER_MOVED, TRANSFER_SILENT, TRANSFER_ENDED };

refops_status command_start(struct shell_command *command, const char *line, refops_error *error);

/* Each moves some of the bytes, and sets *count to their number, unless nothing moves for that
 * many seconds or the command ends. */
enum transfer command_write(struct shell_command *command, const void *bytes, size_t *count,
                            double seconds);
enum transfer command_read(struct shell_command *command, void *bytes, size_t *count,
                           double seconds);

/* Closes its input, and kills it unless it ends within that time. False if it ended by itself with
 * a status other than 0. */
bool command_stop(struct shell_command *command, double seconds);

#endif
