/* A call that has been checked and resolved: what everything above the plain loops works with. */
#ifndef REFOPS_OP_PROBLEM_H
#define REFOPS_OP_PROBLEM_H

#include "convpool/convpool.h"
#include "elemwise/elemwise.h"

#define DEFAULT_MAX_BYTES ((int64_t)8 << 30)
#define DEFAULT_MAX_TERMS ((int64_t)1000000000000)

struct problem;

enum tensor_use { USE_INPUT, USE_OPTIONAL_INPUT, USE_OUTPUT };

struct op_tensor {
    enum role role;
    enum tensor_use use;
    size_t view; /* its offset in struct problem; 0 ends a list */
};

/* An operator. */
struct op {
    const char *name, *summary;
    refops_op id;
    bool convolves, pools;         /* which stages of struct problem it uses */
    enum conv_direction direction; /* if it convolves */
    struct op_tensor tensors[6];   /* inputs in the order of the case format, then outputs */
    enum role output;              /* the one that is not an index */
    refops_status (*resolve)(struct problem *problem, const refops_call *call, refops_error *error);
    struct result (*element)(const struct problem *problem, const int64_t *at, struct trace *trace);
};

enum { OP_COUNT = REFOPS_ELEMWISE + 1 };
extern const struct op OPS[OP_COUNT];

/* Plain data until it is prepared. It points to the call's tensor data and per-channel arrays,
 * but to none of the call's structs. */
struct problem {
    const struct op *op;
    refops_options options; /* limits resolved */
    struct numerics numerics;
    struct conv conv;
    struct pool pool;
    struct elemwise elemwise;
    void *workspace;
    size_t workspace_bytes;
};

/* Checks everything that does not need tensor data, which may be NULL.
 *
 * A tensor whose shape follows from the others (dst, index, residual, dst_grad, and src_grad if
 * there is a src) is deduced if it is NULL or has rank 0; its dtype and layout are honoured if
 * set. A NULL residual or backward index is absent. Backward convolutions need the shape of their
 * output. An output's default dtype is that of the forward tensor, or i32 for integer sums. */
refops_status problem_resolve(struct problem *problem, const refops_call *call,
                              refops_error *error);

/* Fails with REFOPS_TOO_LARGE if the sums have more than max_terms terms, or if `bytes`, which
 * the caller means to allocate, is more than max_bytes. */
refops_status problem_check_limits(const struct problem *problem, int64_t bytes,
                                   refops_error *error);

/* Needed before any element is computed, and again after the inputs change. It checks that they
 * have data. Release is safe after any resolve that succeeded. */
refops_status problem_prepare(struct problem *problem, refops_error *error);
void problem_release(struct problem *problem);

/* NULL if the problem has no such tensor. */
const struct view *problem_view(const struct problem *problem, enum role role);
void problem_set_data(struct problem *problem, enum role role, void *data);
bool problem_writes(const struct problem *problem, enum role role);
const struct view *problem_output(const struct problem *problem);

refops_geometry problem_geometry(const struct problem *problem);
int64_t problem_terms(const struct problem *problem); /* saturates at INT64_MAX */
int64_t problem_workspace_bytes(const struct problem *problem);

/* One element of the output `role`, by the plain loops. `trace` may be NULL. */
struct result problem_element(const struct problem *problem, enum role role, const int64_t *at,
                              struct trace *trace);

/* The error for an element whose result has a fault. */
refops_status problem_fault(const struct problem *problem, const int64_t *at, enum fault fault,
                            refops_error *error);

/* Logical coordinates as users see them, without unused axes: "0,3,5,5". */
struct shape_text problem_coordinates(const struct problem *problem, const int64_t *at);

#endif
