/* The operators, one row each, and the resolved problem that a row works on. */
#ifndef REFOPS_OP_OPS_H
#define REFOPS_OP_OPS_H

#include "chain/chain.h"
#include "convpool/convpool.h"
#include "elemwise/reduce.h"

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
    bool takes_fn;                 /* and with it refops_elemwise_params */
    bool reduces;                  /* it has that struct too */
    bool adapts;                   /* its pooling windows follow from `out` */
    enum conv_direction direction; /* if it convolves */
    struct op_tensor tensors[6];   /* inputs in the order of the case format, then outputs */
    enum role output;              /* the one that is not an index */
    refops_status (*resolve)(struct problem *problem, const refops_call *call, refops_error *error);
    struct result (*element)(const struct problem *problem, const int64_t *at, struct trace *trace);
    int64_t (*terms)(const struct problem *problem); /* of all its sums; it saturates */
    int64_t (*plain_steps)(
        const struct problem *problem); /* if its plain loops take more; or NULL */
};

static inline bool op_is_pool(const struct op *op)
{
    return op->pools && !op->convolves && op->output == ROLE_DST;
}

static inline bool op_is_transposed(const struct op *op)
{
    return op->id == REFOPS_CONV_TRANSPOSE;
}

static inline bool op_is_pool_gradient(const struct op *op)
{
    return op->pools && op->output == ROLE_SRC_GRAD;
}

enum { OP_COUNT = REFOPS_CONV_TRANSPOSE + 1 };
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
    struct chain chain;
    /* The output, if the operator works in f32 and a last step stores that (op/stored.h). */
    struct view stored; /* if it has stages, the output above has no data */
    void *workspace;
    size_t workspace_bytes;
};

#endif
