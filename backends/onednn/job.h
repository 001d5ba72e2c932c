/* One call's way through oneDNN. The same code plans a call and runs it, so `usable` and
 * `workspace_size` give oneDNN's own answers. After a failure every later step does nothing. */
#ifndef REFOPS_ONEDNN_JOB_H
#define REFOPS_ONEDNN_JOB_H

#include <dnnl.h>
#include <refops.h>
#include <stdbool.h>

enum variant {
    DIRECT,   /* the caller's layouts and strides, and the best kernel that takes them */
    PACKED,   /* reorders to and from the layouts that oneDNN likes best */
    REFERENCE /* the caller's layouts, and oneDNN's own plain loops */
};

enum { JOB_MAX_OBJECTS = 48 };

struct job {
    const refops_call *call;
    enum variant variant;
    dnnl_engine_t engine;
    dnnl_stream_t stream; /* NULL: only plan, and touch no data */

    const char *refusal; /* why oneDNN cannot run the call */
    dnnl_status_t status;
    const char *failed_step;
    size_t scratch_bytes; /* the largest scratchpad of any primitive */

    dnnl_primitive_attr_t attributes; /* of the next primitive */
    dnnl_primitive_desc_t plans[JOB_MAX_OBJECTS];
    dnnl_memory_t memories[JOB_MAX_OBJECTS];
    int plan_count, memory_count;
};

/* Data as oneDNN describes it. */
struct operand {
    dnnl_memory_desc_t desc;
    void *data;
};

enum access { READ = 1, WRITE = 2 };

struct argument {
    int id; /* DNNL_ARG_* */
    enum access access;
    const struct operand *operand; /* NULL: absent */
};

/* job.c */
bool job_ok(const struct job *job);
void job_refuse(struct job *job, const char *reason);
bool job_check(struct job *job, dnnl_status_t status, const char *step);
void job_release(struct job *job);

/* The attributes that the next job_plan will use. */
dnnl_primitive_attr_t job_attributes(struct job *job);
dnnl_primitive_desc_t job_plan(struct job *job, const void *operation, dnnl_primitive_desc_t hint);

/* Memory that lives as long as the job. */
struct operand job_allocate(struct job *job, const dnnl_memory_desc_t *desc);
void job_reorder(struct job *job, const struct operand *from, const struct operand *to);

/* The same, times the output scales of the job's attributes, which it uses up. */
void job_reorder_scaled(struct job *job, const struct operand *from, const struct operand *to);

/* Reorders each argument whose layout is not the one that the plan chose. */
void job_execute(struct job *job, dnnl_primitive_desc_t plan, const struct argument *arguments,
                 size_t count);

/* describe.c. A NULL tensor gives an operand of rank 0. */
struct operand describe_image(struct job *job, const refops_tensor *tensor);
struct operand describe_filter(struct job *job, const refops_tensor *tensor);
/* A tensor without a layout, with axes of size 1 in front to make up the rank. */
struct operand describe_array(struct job *job, const refops_tensor *tensor, int rank);
struct operand describe_bias(struct job *job, const refops_tensor *tensor);

/* What to ask a primitive for: the operand's layout, or any if the variant packs. */
dnnl_memory_desc_t requested(const struct job *job, const struct operand *operand);

struct window {
    dnnl_dims_t taps, stride, gaps, pad_begin, pad_end; /* gaps: the dilation less one */
};
struct window describe_window(const refops_axis *axes, int spatial_rank);

/* conv.c */
void conv_forward(struct job *job);
void conv_forward_into(struct job *job, const struct operand *dst);
void conv_backward_data(struct job *job);
void deconvolution(struct job *job);
void conv_backward_filter(struct job *job);

/* pool.c */
void pool_forward(struct job *job);
void pool_backward(struct job *job);
void conv_then_pool(struct job *job);

/* elemwise.c */
void elemwise(struct job *job);

/* What follows a primitive's own work, in this order. */
struct epilogue {
    bool adds_dst;
    refops_fn act;
    float act_scale; /* multiplies the activation's result; 0 means 1 */
    refops_clamp clamp;
};
void set_epilogue(struct job *job, const struct epilogue *epilogue);

#endif
