/* Runs a call on a device: every tensor is mirrored in a device buffer between guard bytes.
 *
 * Outputs go to the device as well as back, so the junk that `refops check` puts in them, and in
 * the gaps of a strided view, is what the kernel finds. Workspace and scratch start as junk too.
 * A changed guard or input is a REFOPS_BACKEND_ERROR that names the tensor.
 *
 * Guards hide a stray read from tools that know only where an allocation ends (ASan,
 * compute-sanitizer). REFOPS_DEVICE_GUARDS=0 in the environment leaves them out. */
#ifndef REFOPS_BACKENDS_STAGING_H
#define REFOPS_BACKENDS_STAGING_H

#include "refops/types.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each function returns 0, or a status with a message in `error`. Copies are finished on return. */
struct device {
    void *context;
    int (*allocate)(void *context, size_t bytes, void **buffer, refops_error *error);
    int (*release)(void *context, void *buffer, refops_error *error);
    int (*upload)(void *context, void *buffer, const void *host, size_t bytes, refops_error *error);
    int (*download)(void *context, void *host, const void *buffer, size_t offset, size_t bytes,
                    refops_error *error);
    /* Optional: waits for all that was launched, and reports its faults. */
    int (*wait)(void *context, refops_error *error);
    /* Optional, for benchmarks: starts a copy between two buffers. */
    int (*copy)(void *context, void *to, const void *from, size_t bytes, refops_error *error);
    /* True: tensors keep their host address modulo 16. False: they are aligned as buffers are. */
    bool keeps_misalignment;
};

enum staged_use { STAGED_INPUT, STAGED_OUTPUT, STAGED_SCRATCH };

struct staged_buffer {
    const char *name;
    enum staged_use use;
    void *buffer;        /* from `allocate` */
    size_t lead, bytes;  /* the contents are bytes [lead, lead + bytes) of it */
    unsigned char *host; /* where they come from; NULL for scratch */
    refops_tensor tensor;
};

enum { MAX_STAGED_BUFFERS = 16 };

/* `call` points into this struct, so do not copy or move it. */
struct staging {
    refops_call call; /* the host's call, with device addresses for tensors and workspace */
    const struct device *device;
    size_t guard_bytes;
    int count;
    struct staged_buffer buffers[MAX_STAGED_BUFFERS];
};

/* False under REFOPS_DEVICE_GUARDS=0. */
bool staging_has_guards(void);

/* Takes a resolved call. Whatever it returns, end with staging_finish. */
int staging_begin(struct staging *staging, const struct device *device, const refops_call *call,
                  refops_error *error);

/* One more guarded buffer of junk, which lasts until staging_finish. NULL for 0 bytes. */
int staging_scratch(struct staging *staging, const char *name, size_t bytes, void **address,
                    refops_error *error);

/* If `status` is 0: waits, checks guards and inputs, and fetches the outputs. If it is
 * REFOPS_UNSUPPORTED, only waits. Frees every buffer in any case, and returns the first failure. */
int staging_finish(struct staging *staging, int status, refops_error *error);

/* An algorithm whose `launch` takes device addresses. Make this, or a struct that starts with it,
 * the `user` of a refops_algorithm whose `run` is staged_run; `launch` gets the same `user`. */
struct staged_algorithm {
    const struct device *device;
    int (*launch)(void *user, const refops_call *call, refops_error *error);
};

int staged_run(void *user, const refops_call *call, refops_error *error);

/* Fills `error`, which may be NULL, and returns `status`. */
int device_error(refops_error *error, refops_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
