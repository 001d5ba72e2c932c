#include "link/command.h"

#include "core/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { TICK_MS = 20, READ_END = 0, WRITE_END = 1 };

/* Its input ends when this process does, however that comes about. */
static const char KEEPER[] = "read -r line; kill -s KILL 0";

static int open_pipe(int ends[2])
{
    if (pipe(ends) != 0)
        return errno;
    fcntl(ends[READ_END], F_SETFD, FD_CLOEXEC);
    fcntl(ends[WRITE_END], F_SETFD, FD_CLOEXEC);
    return 0;
}

/* Returns 0 or an errno. A `group` of 0 makes a new one. */
static int spawn(pid_t *pid, const char *line, pid_t group, int input, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setpgroup(&attributes, group);
    char *const words[] = {"sh", "-c", (char *)line, NULL};
    const int failure = posix_spawn(pid, "/bin/sh", &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

refops_status command_start(struct shell_command *command, const char *line, refops_error *error)
{
    int input[2] = {-1, -1}, output[2] = {-1, -1}, lifeline[2] = {-1, -1};
    *command = (struct shell_command){0};
    int failure = open_pipe(input);
    if (!failure)
        failure = open_pipe(output);
    if (!failure)
        failure = open_pipe(lifeline);
    if (!failure)
        failure = spawn(&command->keeper, KEEPER, 0, lifeline[READ_END], STDERR_FILENO);
    if (!failure)
        failure = spawn(&command->pid, line, command->keeper, input[READ_END], output[WRITE_END]);
    close(output[WRITE_END]);
    close(lifeline[READ_END]);
    command->input = input[WRITE_END];
    command->reader = input[READ_END];
    command->output = output[READ_END];
    command->lifeline = lifeline[WRITE_END];
    if (failure) {
        command_stop(command, 0);
        return error_set(error, REFOPS_IO_ERROR, "cannot start the command: %s", strerror(failure));
    }
    fcntl(command->input, F_SETFL, O_NONBLOCK);
    return REFOPS_OK;
}

static bool has_ended(struct shell_command *command)
{
    if (command->pid && waitpid(command->pid, &command->status, WNOHANG) != 0)
        command->pid = 0;
    return !command->pid;
}

/* Counting ticks, and not reading the clock, leaves out the time that a job was stopped. */
static enum transfer await(struct shell_command *command, struct pollfd end, double seconds)
{
    for (int64_t ticks = 0; (double)ticks * TICK_MS < seconds * 1000; ticks++) {
        if (poll(&end, 1, TICK_MS) > 0)
            return TRANSFER_MOVED;
        if (has_ended(command)) /* its children may keep the pipes open */
            return poll(&end, 1, 0) > 0 ? TRANSFER_MOVED : TRANSFER_ENDED;
    }
    return TRANSFER_SILENT;
}

enum transfer command_write(struct shell_command *command, const void *bytes, size_t *count,
                            double seconds)
{
    for (;;) {
        const ssize_t moved = write(command->input, bytes, *count);
        if (moved >= 0) {
            *count = (size_t)moved;
            return TRANSFER_MOVED;
        }
        if (errno != EAGAIN && errno != EINTR)
            return TRANSFER_ENDED;
        const enum transfer state =
            await(command, (struct pollfd){command->input, POLLOUT, 0}, seconds);
        if (state != TRANSFER_MOVED)
            return state;
    }
}

enum transfer command_read(struct shell_command *command, void *bytes, size_t *count,
                           double seconds)
{
    const enum transfer state =
        await(command, (struct pollfd){command->output, POLLIN, 0}, seconds);
    if (state != TRANSFER_MOVED)
        return state;
    const ssize_t moved = read(command->output, bytes, *count);
    *count = moved > 0 ? (size_t)moved : 0;
    return moved > 0 ? TRANSFER_MOVED : TRANSFER_ENDED;
}

static void reap(pid_t pid)
{
    while (pid && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

bool command_stop(struct shell_command *command, double seconds)
{
    close(command->input);
    for (int64_t ms = 0; !has_ended(command) && (double)ms < seconds * 1000; ms++)
        poll(NULL, 0, 1);
    const int status = command->status;
    if (command->pid)
        snprintf(command->exit_reason, sizeof command->exit_reason, "closed its standard output");
    else if (WIFSIGNALED(status))
        snprintf(command->exit_reason, sizeof command->exit_reason, "was killed by signal %d (%s)",
                 WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(command->exit_reason, sizeof command->exit_reason, "exited with status %d",
                 WEXITSTATUS(status));
    if (command->keeper)
        kill(-command->keeper, SIGKILL);
    if (command->pid) /* it may have left the group */
        kill(command->pid, SIGKILL);
    reap(command->keeper);
    reap(command->pid);
    close(command->reader);
    close(command->output);
    close(command->lifeline);
    return status == 0;
}
