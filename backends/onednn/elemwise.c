/* Elementwise functions, on their own and after another primitive. */
#include "onednn/job.h"

#include "common/adapter.h"

#include <math.h>

static const struct {
    dnnl_alg_kind_t kind;
    refops_fn then;
} FUNCTIONS[] = {
    [REFOPS_IDENTITY] = {.kind = dnnl_eltwise_linear},
    [REFOPS_RELU] = {.kind = dnnl_eltwise_relu},
    [REFOPS_SIGMOID] = {.kind = dnnl_eltwise_logistic},
    [REFOPS_TANH] = {.kind = dnnl_eltwise_tanh},
    [REFOPS_HSWISH] = {.kind = dnnl_eltwise_hardswish},
    [REFOPS_ADD] = {.kind = dnnl_binary_add},
    [REFOPS_SUB] = {.kind = dnnl_binary_sub},
    [REFOPS_MUL] = {.kind = dnnl_binary_mul},
    [REFOPS_MAX] = {.kind = dnnl_binary_max},
    [REFOPS_MIN] = {.kind = dnnl_binary_min},
    [REFOPS_ADD_RELU] = {.kind = dnnl_binary_add, .then = REFOPS_RELU},
    [REFOPS_ADD_SIGMOID] = {.kind = dnnl_binary_add, .then = REFOPS_SIGMOID},
};

void set_epilogue(struct job *job, const struct epilogue *epilogue)
{
    const char *const step = "setting post-ops";
    const refops_clamp *clamp = &epilogue->clamp;
    dnnl_post_ops_t steps = NULL;
    if (!job_ok(job) || !job_check(job, dnnl_post_ops_create(&steps), step))
        return;
    if (epilogue->adds_dst)
        job_check(job, dnnl_post_ops_append_sum(steps, 1), step);
    if (epilogue->act != REFOPS_IDENTITY)
        job_check(job,
                  dnnl_post_ops_append_eltwise(steps,
                                               epilogue->act_scale != 0 ? epilogue->act_scale : 1,
                                               FUNCTIONS[epilogue->act].kind, 0, 0),
                  step);
    if (clamp->has_min || clamp->has_max)
        job_check(job,
                  dnnl_post_ops_append_eltwise(steps, 1, dnnl_eltwise_clip,
                                               clamp->has_min ? (float)clamp->min : -INFINITY,
                                               clamp->has_max ? (float)clamp->max : INFINITY),
                  step);
    job_check(job, dnnl_primitive_attr_set_post_ops(job_attributes(job), steps), step);
    dnnl_post_ops_destroy(steps);
}

void elemwise(struct job *job)
{
    const refops_call *call = job->call;
    const refops_fn fn = call->elemwise->fn;
    /* Given a strided vector, oneDNN 2.6's activations write nothing; a matrix of one row works. */
    const int rank = call->dst->rank > 2 ? call->dst->rank : 2;
    const struct operand a = describe_array(job, call->a, rank);
    const struct operand b = describe_array(job, call->b, rank);
    const struct operand dst = describe_array(job, call->dst, rank);
    if (!call->b && call->a->dtype != call->dst->dtype)
        job_refuse(job, "oneDNN's activations keep the dtype");
    set_epilogue(job, &(struct epilogue){.act = FUNCTIONS[fn].then});
    if (!job_ok(job))
        return;

    union {
        dnnl_binary_desc_t binary;
        dnnl_eltwise_desc_t unary;
    } operation;
    const float slope = fn == REFOPS_IDENTITY ? 1 : 0;
    job_check(job,
              call->b ? dnnl_binary_desc_init(&operation.binary, FUNCTIONS[fn].kind, &a.desc,
                                              &b.desc, &dst.desc)
                      : dnnl_eltwise_forward_desc_init(&operation.unary, dnnl_forward_inference,
                                                       FUNCTIONS[fn].kind, &a.desc, slope, 0),
              "describing the function");
    const struct argument arguments[] = {
        {DNNL_ARG_SRC_0, READ, &a}, {DNNL_ARG_SRC_1, READ, &b}, {DNNL_ARG_DST, WRITE, &dst}};
    job_execute(job, job_plan(job, &operation, NULL), arguments, COUNT_OF(arguments));
}
