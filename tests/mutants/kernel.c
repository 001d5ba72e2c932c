#include "kernel.h"

#include <stdlib.h>

static int run(void *user, const refops_call *call, refops_error *error)
{
    struct kernel *kernel = user;
    struct job job = {call, call->geometry, kernel, kernel->mutation, 0, {0}};
    (void)error;
    if (call->src_grad && !call->filter && !is_float(call->dst_grad->dtype))
        return REFOPS_UNSUPPORTED; /* no built-in case has one */
    if (is_in_reals(call) && (call->op != REFOPS_CONV || has_late_geometry(call)))
        return REFOPS_UNSUPPORTED;
    switch (has_late_geometry(call) ? REFOPS_CONV_TRANSPOSE : call->op) {
    case REFOPS_CONV_TRANSPOSE: run_late_geometry(&job); break;
    case REFOPS_CONV: (is_in_reals(call) ? run_conv_in_reals : run_conv)(&job); break;
    case REFOPS_ADAPTIVE_POOL:
    case REFOPS_POOL: run_pool(&job); break;
    case REFOPS_ADAPTIVE_POOL_BACKWARD:
    case REFOPS_POOL_BACKWARD: run_pool_backward(&job); break;
    case REFOPS_CONVPOOL: run_convpool(&job); break;
    case REFOPS_REDUCE: run_reduce(&job); break;
    case REFOPS_ELEMWISE: run_elemwise(&job); break;
    case REFOPS_CONV_BACKWARD_DATA:
    case REFOPS_CONV_BACKWARD_FILTER: run_conv_backward(&job); break;
    default: return REFOPS_UNSUPPORTED;
    }
    for (int i = 0; i < job.array_count; i++)
        free(job.arrays[i]);
    return 0;
}

/* The tail of one padded row of operands. */
static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    return call->op == REFOPS_CONV ? 32 * sizeof(float) : 0;
}

refops_algorithm kernel_algorithm(struct kernel *kernel)
{
    static const char *const ONE_OPERATOR[] = {"conv *",
                                               "conv_backward_data *",
                                               "conv_backward_filter *",
                                               "pool *",
                                               "pool_backward *",
                                               "convpool *",
                                               "elemwise *",
                                               "reduce *",
                                               "adaptive_pool *",
                                               "adaptive_pool_backward *",
                                               "conv_transpose *"};
    static const char ALL[] =
        "* *; {reduce,adaptive_pool,adaptive_pool_backward} *; " LATE_GEOMETRY ";" REALS_ACCEPTS;
    const struct mutant *mutant = &MUTANTS[kernel->mutation];
    const bool is_geometry =
        kernel->mutation >= MIRROR_ON_EDGE && kernel->mutation <= CUTS_THE_FRONT;
    const bool is_of_reals = kernel->mutation >= FP8_SATURATES && kernel->mutation <= ONE_WEIGHT_SCALE;
    /* An open pattern has no case rewritten. It only spares a mutant the other operators. */
    return (refops_algorithm){.size = sizeof(refops_algorithm),
                              .name = mutant->name,
                              .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED,
                              .accepts = is_geometry        ? LATE_GEOMETRY
                                         : is_of_reals ? REALS_ACCEPTS
                                         : kernel->mutation ? ONE_OPERATOR[mutant->op]
                                                            : ALL,
                              .workspace_size = workspace_size,
                              .run = run,
                              .user = kernel};
}

void kernel_release(struct kernel *kernel)
{
    free(kernel->packed);
    kernel->packed = NULL;
}
