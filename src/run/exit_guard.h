/* A backend that ends the program must not choose its exit status: exit(0) would read as a pass. */
#ifndef REFOPS_RUN_EXIT_GUARD_H
#define REFOPS_RUN_EXIT_GUARD_H

/* Between these two, a call of exit() prints a message and gives status 1. */
void exit_guard_begin(void);
void exit_guard_end(void);

#endif
