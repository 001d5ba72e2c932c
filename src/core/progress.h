/* Reports from long work. */
#ifndef REFOPS_CORE_PROGRESS_H
#define REFOPS_CORE_PROGRESS_H

/* Told, on the calling thread and now and then, what part of the work is done (0 to 1). */
struct progress {
    void (*report)(void *user, double done);
    void *user;
};

#endif
