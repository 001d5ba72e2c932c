#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */
#include "run/process.h"

#include "core/error.h"
#include "run/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { TICK_MS = 20, WAKE = 'w', DISMISS = 'd' };

/* A signal handler takes no argument of ours. Only a child, which is all our own, sets this. */
static struct {
    bool (*explain)(void *user, uintptr_t address);
    void *user;
    struct sigaction on_segv, on_bus;
} faults;

static void send_byte(int channel, char byte)
{
    while (send(channel, &byte, 1, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

/* 0 if the other side has gone. */
static char receive_byte(int channel)
{
    char byte = 0;
    while (recv(channel, &byte, 1, 0) < 0 && errno == EINTR)
        continue;
    return byte;
}

static pid_t fork_if_built_in(void)
{
#if REFOPS_FORK
    return fork();
#else
    errno = ENOSYS;
    return -1;
#endif
}

static void die_with_parent(void)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a hung kernel must not outlive a killed run */
#endif
}

static void become_child(void)
{
    die_with_parent();
    interrupt_forget();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* shrinking a crash would dump hundreds */
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

refops_status process_start(struct process *process, void (*body)(void *user, int channel),
                            void *user, refops_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return error_set(error, REFOPS_IO_ERROR, "cannot start a process: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    fflush(NULL); /* or the child would write what is buffered a second time */
    *process = (struct process){.pid = fork_if_built_in(), .channel = ends[0]};
    const int fork_errno = errno;
    if (process->pid == 0) {
        close(ends[0]);
        become_child();
        body(user, ends[1]);
        fflush(NULL);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (process->pid > 0)
        return REFOPS_OK;
    close(ends[0]);
    return error_set(error, REFOPS_IO_ERROR, "cannot start a process: %s; try --no-fork",
                     strerror(fork_errno));
}

void process_wake(const struct process *process)
{
    send_byte(process->channel, WAKE);
}

void process_dismiss(const struct process *process)
{
    send_byte(process->channel, DISMISS);
}

/* False if the child lives on, which it can only under WNOHANG. */
static bool reap(struct process *process, int flags, enum process_state *state)
{
    int status = 0; /* stays so if the host ignores SIGCHLD, and there is nothing to wait for */
    pid_t reaped;
    do
        reaped = waitpid(process->pid, &status, flags);
    while (reaped < 0 && errno == EINTR);
    if (reaped == 0)
        return false;
    close(process->channel);
    if (WIFSIGNALED(status))
        snprintf(process->exit_reason, sizeof process->exit_reason, "was killed by signal %d (%s)",
                 WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(process->exit_reason, sizeof process->exit_reason, "exited with status %d",
                 WEXITSTATUS(status));
    *state = status == 0 ? PROCESS_FINISHED : PROCESS_DIED;
    return true;
}

enum process_state process_await(struct process *process, const atomic_uint *calls, double timeout)
{
    enum process_state state = PROCESS_DIED;
    unsigned last_call = 0;
    /* Counting ticks, and not reading the clock, leaves out the time that a job was stopped. */
    for (int64_t ticks = 0; (double)ticks * TICK_MS < timeout * 1000 && !is_interrupted();) {
        struct pollfd channel = {.fd = process->channel, .events = POLLIN};
        const int ready = poll(&channel, 1, TICK_MS);
        if (ready > 0 && receive_byte(process->channel))
            return PROCESS_ANSWERED;
        /* Its own children may keep the channel open after it has died. */
        if (reap(process, ready > 0 ? 0 : WNOHANG, &state))
            return state;
        const unsigned call = *calls;
        ticks = call % 2 && call == last_call ? ticks + (ready == 0) : 0;
        last_call = call;
    }
    kill(process->pid, SIGKILL);
    reap(process, 0, &state);
    snprintf(process->exit_reason, sizeof process->exit_reason, "did not return within %g s",
             timeout);
    return PROCESS_HUNG;
}

enum { NO_VERDICT = -1 };

static _Noreturn void exit_after(pid_t child, const int *verdict)
{
    int status = 0;
    interrupt_forward(child);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the child's core is the useful one */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        _exit(EXIT_FAILURE);
    }
    if (*verdict == NO_VERDICT) {
        fputs("refops: the backend ended the program, so there is no verdict\n", stderr);
        _exit(EXIT_FAILURE);
    }
    _exit(*verdict ? *verdict : WEXITSTATUS(status)); /* a leak checker may still object */
}

int *process_supervise(void)
{
    int *verdict =
        mmap(NULL, sizeof *verdict, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (verdict == MAP_FAILED)
        return NULL;
    *verdict = NO_VERDICT;
    fflush(NULL);
    const pid_t child = fork_if_built_in();
    if (child > 0)
        exit_after(child, verdict);
    if (child < 0) {
        munmap(verdict, sizeof *verdict);
        return NULL;
    }
    die_with_parent();
    return verdict;
}

bool child_answer_and_wait(int channel)
{
    fflush(stdout);
    send_byte(channel, WAKE);
    return receive_byte(channel) == WAKE;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    const bool is_access = info->si_code > 0;
    if (is_access && faults.explain(faults.user, (uintptr_t)info->si_addr))
        _exit(EXIT_FAILURE);
    /* On return the access is made again. */
    sigaction(number, number == SIGSEGV ? &faults.on_segv : &faults.on_bus, NULL);
    if (!is_access)
        raise(number);
}

void child_catch_faults(bool (*explain)(void *user, uintptr_t address), void *user)
{
    faults.explain = explain;
    faults.user = user;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigemptyset(&action.sa_mask);
    sigaction(SIGSEGV, &action, &faults.on_segv);
    sigaction(SIGBUS, &action, &faults.on_bus);
}
