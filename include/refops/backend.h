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
     * that outlives the call. It and workspace_size must not read tensor data. */
    const char *(*usable)(void *user, const refops_call *call);
    size_t (*workspace_size)(void *user, const refops_call *call); /* optional; in bytes */
    refops_run_fn *run;
    void *user;
    size_t read_slack; /* bytes that it may read past the end of an input */
    size_t alignment;  /* bytes; 0: tensors are only sure to be aligned to one element */
} refops_algorithm;

typedef struct refops_backend {
    size_t size; /* sizeof(refops_backend) */
    const char *name;
    /* The cases that it takes, one pattern a line: "conv layout=nhwc dtype={f16,f32}".
     * NULL takes all. docs/backends.md has the grammar. */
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
} refops_backend;

/* The one function that a plug-in defines. It needs no symbol from the program that loads it. */
REFOPS_API const refops_backend *refops_plugin_v1(void);

/* The whole of `refops check` for one linked backend. Returns the exit status. */
REFOPS_API int refops_main(const refops_backend *backend, int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
