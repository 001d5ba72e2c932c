/* A child process that takes turns with its parent. All of refops's use of fork is here. */
#ifndef REFOPS_RUN_PROCESS_H
#define REFOPS_RUN_PROCESS_H

#include "refops/types.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    int channel;
    char exit_reason[96]; /* once it has ended: "was killed by signal 11 (Segmentation fault)" */
};

enum process_state { PROCESS_ANSWERED, PROCESS_FINISHED, PROCESS_DIED, PROCESS_HUNG };

/* The child runs `body` and ends, without the host's exit handlers. What it prints to the standard
 * output goes to the standard error, which keeps reports clean. */
refops_status process_start(struct process *process, void (*body)(void *user, int channel),
                            void *user, refops_error *error);

/* The child's child_answer_and_wait returns true for the first, and false for the second. */
void process_wake(const struct process *process);
void process_dismiss(const struct process *process);

/* Waits for the child's answer. If `calls` keeps one odd value for `timeout` seconds, or the run is
 * interrupted, the child is killed. In any state but PROCESS_ANSWERED, it is gone. */
enum process_state process_await(struct process *process, const atomic_uint *calls, double timeout);

/* Goes on as a child, which stores its exit status at the address returned before it ends. The
 * parent only waits, and exits with that status: with 1 if there is none, as after a plug-in's
 * _exit(0). NULL if no child can be made. */
int *process_supervise(void);

/* For the child. */

bool child_answer_and_wait(int channel);

/* On a bad access, `explain` is asked. If it knows the address, the child ends quietly; otherwise
 * the handler that was there before, such as a sanitizer's, has its turn. */
void child_catch_faults(bool (*explain)(void *user, uintptr_t address), void *user);

#endif
