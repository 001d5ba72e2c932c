/* The stages that follow an operator. Each is a plain operator that reads the results of the one
 * before it, intervals and all, in place of a tensor. op/chained.c takes results through them. */
#ifndef REFOPS_CHAIN_CHAIN_H
#define REFOPS_CHAIN_CHAIN_H

#include "chain/pooled.h"
#include "elemwise/reduce.h"

struct stage {
    refops_op op;
    struct shape input, output; /* logical sizes */
    /* The operator. Of its tensors, only `b` has data. */
    union {
        struct {
            struct elemwise elemwise; /* of a reduce too */
            struct view spread_b;     /* b at each element of the input; its data is elemwise.b's */
        };
        struct pool pool;
    };
};

struct chain {
    int count;
    struct view dst;
    struct stage stages[REFOPS_MAX_STAGES];
};

/* resolve.c. None of these reads tensor data. */

bool op_is_stage(refops_op op);

/* What an integer result stands for: scale * (stored - zero). The scale is 0 if it is not known. */
struct meaning {
    float scale;
    int32_t zero;
};

/* `first` is the first operator's output, in the dtype and layout of call->dst. */
refops_status chain_resolve(struct chain *chain, const refops_call *call, const struct view *first,
                            struct meaning meaning, const struct numerics *numerics,
                            refops_error *error);

/* Lines each b up with its stage again, in case its strides have been changed. */
void chain_prepare(struct chain *chain);

/* NULL if it has none. */
const struct view *stage_b(const struct stage *stage);

/* A call that has its operator and points to its parameters, and nothing else. */
refops_call stage_params(const struct stage *stage);

/* The word after `then`. */
const char *stage_name(const struct stage *stage);

/* stage.c */

/* Whether some stage has a window. If none has, each output is a function of one earlier result. */
bool chain_pools(const struct chain *chain);

/* The elements first + i * step on each axis, for i below the count. */
struct box {
    int64_t first[REFOPS_MAX_RANK], step[REFOPS_MAX_RANK];
    struct shape count;
};

struct box box_of_element(int rank, const int64_t *at);

/* The coordinates of the box's element `i`. */
void box_locate(const struct box *box, const int64_t *i, int64_t *at);

/* The input elements that the output at `at` is made of. Some may lie in the padding. */
struct box stage_window(const struct stage *stage, const int64_t *at);
struct pooling stage_pooling(const struct stage *stage, const int64_t *at);

/* The least box of the input that holds the windows of these outputs. Both have steps of 1. */
struct box stage_reach(const struct stage *stage, const struct box *outputs);

/* Of an elementwise stage: its second argument, and one output. */
struct operand stage_read_b(const struct stage *stage, const int64_t *at);
struct result stage_function(const struct stage *stage, const int64_t *at, struct result earlier,
                             struct trace *trace);

/* One output of any stage. `earlier` holds the results in `inputs`, in row-major order. */
struct result stage_element(const struct stage *stage, const int64_t *at, const struct box *inputs,
                            const struct result *earlier, struct trace *trace);

#endif
