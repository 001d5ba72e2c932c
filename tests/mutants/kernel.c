#include "kernel.h"

#include <stdlib.h>

int run_operator(struct kernel *kernel, const refops_call *call)
{
    struct job job = {call, call->geometry, kernel, kernel->mutation, 0, {0}};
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

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)error;
    if (!call->then)
        return run_operator(user, call);
    run_chain(user, call);
    return 0;
}

/* The tail of one padded row of operands. */
static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    return call->op == REFOPS_CONV ? 32 * sizeof(float) : 0;
}

#define ACTS "relu,sigmoid,tanh,hswish,silu,gelu,gelu_tanh,mish,softplus,elu,leaky_relu,hardsigmoid"
#define FNS ACTS ",clamp,add,sub,mul,div,max,min,prelu"
#define FLOATS " dtype={f32,f16,bf16}"
#define ANY_ACT " * act={identity," ACTS "}"
#define ANY_FN "elemwise * fn={identity," FNS "}"
#define IMAGES " layout={channels_first,channels_last}" FLOATS
#define STAGE " then {" FNS ",pool,adaptive_pool,reduce}"
#define CONV_THEN "conv bias=*" IMAGES STAGE
#define CONV_CHAINS CONV_THEN ";" CONV_THEN STAGE ";" CONV_THEN STAGE STAGE

/* Each asks for all functions or stages, so a faulty one gets only its share of the cases. An f32
 * activation cannot meet requant=exact. */
static const char *later_features(enum mutation mutation)
{
    if (mutation == HONEST_CHAINS)
        return CONV_CHAINS "; pool" IMAGES STAGE STAGE;
    if (twin_of(mutation) == HONEST_CHAINS)
        return CONV_CHAINS;
    if (mutation == HONEST_FUNCTIONS)
        return ANY_FN "; {conv,convpool}" ANY_ACT
                      " requant={float,fixed,fixed_single,fixed_double}";
    if (MUTANTS[mutation].op == REFOPS_ELEMWISE)
        return ANY_FN FLOATS;
    return MUTANTS[mutation].op == REFOPS_CONV ? "conv" ANY_ACT FLOATS : "convpool" ANY_ACT FLOATS;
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
    const bool is_of_reals =
        kernel->mutation >= FP8_SATURATES && kernel->mutation <= ONE_WEIGHT_SCALE;
    /* An open pattern has no case rewritten. It only spares a mutant the other operators. */
    const char *accepts = kernel->mutation ? ONE_OPERATOR[mutant->op] : ALL;
    if (is_geometry)
        accepts = LATE_GEOMETRY;
    if (is_of_reals)
        accepts = REALS_ACCEPTS;
    if (twin_of(kernel->mutation) != HONEST)
        accepts = later_features(kernel->mutation);
    return (refops_algorithm){.size = sizeof(refops_algorithm),
                              .name = mutant->name,
                              .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED,
                              .accepts = accepts,
                              .workspace_size = workspace_size,
                              .run = run,
                              .user = kernel};
}

void kernel_release(struct kernel *kernel)
{
    free(kernel->packed);
    kernel->packed = NULL;
}
