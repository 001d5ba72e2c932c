#include "run/exit_guard.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* An exit handler takes no argument, and cannot be removed. */
static atomic_int guards;
static _Atomic pid_t guarded_process;
static atomic_bool is_installed;

static void refuse_exit(void)
{
    if (guards == 0 || guarded_process != getpid()) /* a worker's parent reports its exit */
        return;
    fputs("refops: the backend called exit() before the check was over\n", stderr);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

void exit_guard_begin(void)
{
    if (!atomic_exchange(&is_installed, true))
        atexit(refuse_exit);
    guarded_process = getpid();
    guards++;
}

void exit_guard_end(void)
{
    guards--;
}
