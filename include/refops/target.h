/* Serving a backend to `refops check --exec` from a board or a simulator (docs/guides/boards.md).
 *
 * refops_serve is not in the library. Compile refops_target.c, which needs no heap and no C
 * library, into the program that holds the kernels. */
#ifndef REFOPS_TARGET_H
#define REFOPS_TARGET_H

#include "backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct refops_target {
    /* Waits for 1 to `count` bytes from the host, and returns their number; 0 if it has gone. */
    size_t (*read)(void *user, void *bytes, size_t count);
    /* Sends all the bytes unchanged, and holds none back in a buffer. */
    void (*write)(void *user, const void *bytes, size_t count);
    void *user;
    /* For each call's parameters, tensors, workspace and guards. A larger call is declined. */
    void *memory;
    size_t memory_bytes;
} refops_target;

/* Answers the host until it says goodbye or has gone. It may then be called again. */
void refops_serve(const refops_backend *backend, const refops_target *target);

#ifdef __cplusplus
}
#endif

#endif
