/* SIGINT and SIGTERM, put off until a run has reported what it has found. A signal that the host
 * program handles or ignores is left to it. */
#ifndef REFOPS_RUN_INTERRUPT_H
#define REFOPS_RUN_INTERRUPT_H

#include <stdbool.h>
#include <sys/types.h>

/* From now on the signals only make is_interrupted true. If interrupt_deliver has not followed
 * within 10 s, as when a kernel hangs under --no-fork, the signal ends the process after all. */
void interrupt_defer(void);

bool is_interrupted(void);

/* Gives the signals back. If one came, the process dies of it now. */
void interrupt_deliver(void);

/* For a new child, which is to die of them at once. */
void interrupt_forget(void);

/* For a parent that only waits: they go to its child. */
void interrupt_forward(pid_t child);

#endif
