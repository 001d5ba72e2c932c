/* Kernels under test: how to describe them, check them and dispatch to them.
 *
 * A backend gets every call resolved: its parameter structs, options and geometry are never NULL,
 * padding is explicit, no stride, dilation or group count is 0, and every tensor has a dtype,
 * explicit strides and (but for bias and elemwise tensors) a layout spelt in full, such as
 * "nchw4c" or "goihw". Under fixed_single and fixed_double, multipliers and shifts are present. */
#ifndef REFOPS_BACKEND_H
#define REFOPS_BACKEND_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    REFOPS_REPRODUCIBLE = 1, /* the same bits on every run */
    REFOPS_NAIVE = 2,        /* written to be simple, not fast */
    REFOPS_STRIDED = 4       /* takes strided views; otherwise it gets dense tensors only */
};

/* Returns 0, or any other status with a message in `error`. REFOPS_UNSUPPORTED declines the call,
 * which is counted and is no failure. */
typedef int refops_run_fn(void *user, const refops_call *call, refops_error *error);

typedef struct refops_algorithm {
    size_t size; /* sizeof(refops_algorithm) */
    const char *name;
    unsigned attributes;
    const char *accepts; /* as in refops_backend, and narrowing it */
    const char *allow;   /* as in refops_backend, and overriding it key by key */
    /* Optional. Returns NULL if the algorithm can run the call, or else the reason, in a string
     * that outlives the call. It and workspace_size must not look at tensor data, or at
     * its address. */
    const char *(*usable)(void *user, const refops_call *call);
    /* Optional; in bytes. The workspace is aligned as malloc's memory is, or to `alignment`. */
    size_t (*workspace_size)(void *user, const refops_call *call);
    refops_run_fn *run;
    void *user;
    size_t read_slack; /* bytes that it may read past the end of a tensor */
    size_t alignment;  /* bytes; 0: tensors are only sure to be aligned to one element */
} refops_algorithm;

typedef struct refops_backend {
    size_t size; /* sizeof(refops_backend) */
    const char *name;
    /* The cases that it takes, one pattern a line: "conv layout=nhwc dtype={f16,f32}".
     * NULL takes all of case format 1. docs/reference/suites.md has the grammar. */
    const char *accepts;
    const char *allow; /* its allowances and conventions: "operands=tf32 nan=ignore" */
    /* Either one function, with its attributes ... */
    refops_run_fn *run;
    void *user;
    unsigned attributes;
    /* ... or algorithms, best first. */
    const refops_algorithm *algorithms;
    size_t algorithm_count;
    /* Optional. `open` is called once in each process, before any algorithm; it returns
     * REFOPS_UNSUPPORTED and the reason if there is no device. */
    int (*open)(void *user, refops_error *error);
    void (*close)(void *user);
    size_t read_slack, alignment; /* as in refops_algorithm, for those that leave theirs 0 */
} refops_backend;

/* The one function that a plug-in defines. It needs no symbol from the program that loads it. */
REFOPS_API const refops_backend *refops_plugin_v1(void);

/* The whole of `refops check` for one linked backend. Returns the exit status. */
REFOPS_API int refops_main(const refops_backend *backend, int argc, char **argv);

/* A registry chooses among one backend's algorithms and dispatches to them. Its calls need not be
 * resolved, and only refops_registry_run needs tensor data. It is safe from several threads, and
 * an algorithm may use it from inside `usable`, `workspace_size` or `run`. */
typedef struct refops_registry refops_registry;

enum {
    /* End the list with the reference itself, as the algorithm "fallback". */
    REFOPS_REGISTRY_FALLBACK = 1,
    /* The backend is open already: call neither `open` nor `close`. */
    REFOPS_REGISTRY_OPENED = 2
};

/* Which algorithms may be chosen. NULL, like all zeros, takes the first usable one. */
typedef struct refops_preference {
    unsigned wanted, unwanted; /* attributes: all of the first, and none of the second */
    int has_workspace_limit;
    size_t workspace_limit; /* bytes */
    const char *pin;        /* this algorithm or none; it too must be usable and fit the rest */
    int64_t reserved[8];
} refops_preference;

/* What a registry says of one algorithm for one call. */
typedef struct refops_choice {
    const refops_algorithm *algorithm; /* the registry's own copy */
    int usable;
    int cached;             /* 1: the choice came from the cache, and no algorithm was asked */
    size_t workspace_bytes; /* if usable */
    char reason[256];       /* if not */
    int64_t reserved[8];
} refops_choice;

/* Copies the description, but not its strings, and opens the backend. If that declines, it
 * returns REFOPS_UNSUPPORTED with the reason. */
REFOPS_API refops_status refops_registry_create(const refops_backend *backend, unsigned flags,
                                                refops_registry **registry, refops_error *error);

/* Closes the backend. NULL is fine. */
REFOPS_API void refops_registry_destroy(refops_registry *registry);

/* How many algorithms there are, the fallback included. */
REFOPS_API size_t refops_registry_count(const refops_registry *registry);

/* Fills one choice for each algorithm, usable or not, best first. `capacity` must be at least
 * refops_registry_count. */
REFOPS_API refops_status refops_registry_list(refops_registry *registry, const refops_call *call,
                                              refops_choice *choices, size_t capacity,
                                              refops_error *error);

/* The first usable algorithm that suits the preference; else REFOPS_UNSUPPORTED, with each one's
 * reason. The choice is cached by the preference and all of the call but its tensor data. */
REFOPS_API refops_status refops_registry_choose(refops_registry *registry, const refops_call *call,
                                                const refops_preference *preference,
                                                refops_choice *choice, refops_error *error);

/* Chooses, resolves the call and runs it. If call->workspace is NULL, the registry allocates one
 * in host memory; if call->workspace_bytes is too few, it refuses with REFOPS_BAD_INPUT. It never
 * touches tensor data or a given workspace itself, so they may be a device's. */
REFOPS_API refops_status refops_registry_run(refops_registry *registry, const refops_call *call,
                                             const refops_preference *preference,
                                             refops_error *error);

#ifdef __cplusplus
}
#endif

#endif
