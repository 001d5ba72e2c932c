#include "onednn/job.h"

#include <string.h>

enum { MAX_ARGUMENTS = 8 };

bool job_ok(const struct job *job)
{
    return !job->refusal && job->status == dnnl_success;
}

void job_refuse(struct job *job, const char *reason)
{
    if (job_ok(job))
        job->refusal = reason;
}

bool job_check(struct job *job, dnnl_status_t status, const char *step)
{
    if (status == dnnl_unimplemented)
        job_refuse(job, "oneDNN has no kernel for it on this processor");
    if (job_ok(job) && status != dnnl_success) {
        job->status = status;
        job->failed_step = step;
    }
    return job_ok(job);
}

void job_release(struct job *job)
{
    for (int i = 0; i < job->memory_count; i++)
        dnnl_memory_destroy(job->memories[i]);
    for (int i = 0; i < job->plan_count; i++)
        dnnl_primitive_desc_destroy(job->plans[i]);
    dnnl_primitive_attr_destroy(job->attributes);
}

dnnl_primitive_attr_t job_attributes(struct job *job)
{
    /* The scratchpad is the call's workspace, so that the harness guards it. */
    if (!job->attributes &&
        job_check(job, dnnl_primitive_attr_create(&job->attributes), "creating attributes"))
        job_check(
            job,
            dnnl_primitive_attr_set_scratchpad_mode(job->attributes, dnnl_scratchpad_mode_user),
            "setting the scratchpad mode");
    return job->attributes;
}

static bool is_reference(dnnl_primitive_desc_t plan)
{
    const char *name = "";
    return dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, &name) == dnnl_success &&
           strncmp(name, "ref", 3) == 0;
}

static dnnl_primitive_desc_t find_kernel(struct job *job, dnnl_primitive_desc_iterator_t kernels)
{
    do {
        dnnl_primitive_desc_t plan = dnnl_primitive_desc_iterator_fetch(kernels);
        if (!job_check(job, plan ? dnnl_success : dnnl_out_of_memory, "fetching a kernel"))
            return NULL;
        if (job->variant != REFERENCE || is_reference(plan))
            return plan;
        dnnl_primitive_desc_destroy(plan);
    } while (dnnl_primitive_desc_iterator_next(kernels) == dnnl_success);
    job_refuse(job, "oneDNN has no reference kernel for it");
    return NULL;
}

dnnl_primitive_desc_t job_plan(struct job *job, const void *operation, dnnl_primitive_desc_t hint)
{
    dnnl_primitive_attr_t attributes = job_attributes(job);
    dnnl_primitive_desc_iterator_t kernels = NULL;
    if (!job_ok(job) || !job_check(job,
                                   dnnl_primitive_desc_iterator_create(
                                       &kernels, operation, attributes, job->engine, hint),
                                   "listing kernels"))
        return NULL;
    dnnl_primitive_desc_t plan = find_kernel(job, kernels);
    dnnl_primitive_desc_iterator_destroy(kernels);
    dnnl_primitive_attr_destroy(attributes);
    job->attributes = NULL;
    if (plan)
        job->plans[job->plan_count++] = plan;
    return plan;
}

static dnnl_memory_t wrap(struct job *job, const dnnl_memory_desc_t *desc, void *data)
{
    dnnl_memory_t memory = NULL;
    if (job->memory_count == JOB_MAX_OBJECTS)
        job_check(job, dnnl_out_of_memory, "keeping a memory object");
    if (job->stream && job_ok(job) &&
        job_check(job, dnnl_memory_create(&memory, desc, job->engine, data), "creating memory"))
        job->memories[job->memory_count++] = memory;
    return memory;
}

struct operand job_allocate(struct job *job, const dnnl_memory_desc_t *desc)
{
    struct operand operand = {.desc = *desc};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): oneDNN's own constant */
    dnnl_memory_t memory = wrap(job, desc, DNNL_MEMORY_ALLOCATE);
    if (memory)
        job_check(job, dnnl_memory_get_data_handle(memory, &operand.data), "allocating");
    return operand;
}

static void launch(struct job *job, dnnl_primitive_desc_t plan, const dnnl_exec_arg_t *arguments,
                   int count)
{
    dnnl_primitive_t primitive = NULL;
    if (!job->stream || !job_ok(job) ||
        !job_check(job, dnnl_primitive_create(&primitive, plan), "creating a primitive"))
        return;
    if (job_check(job, dnnl_primitive_execute(primitive, job->stream, count, arguments),
                  "executing"))
        job_check(job, dnnl_stream_wait(job->stream), "waiting");
    dnnl_primitive_destroy(primitive);
}

static void reorder(struct job *job, const struct operand *from, const struct operand *to,
                    dnnl_primitive_attr_t attributes)
{
    dnnl_primitive_desc_t plan = NULL;
    if (!job_ok(job) ||
        !job_check(job,
                   dnnl_reorder_primitive_desc_create(&plan, &from->desc, job->engine, &to->desc,
                                                      job->engine, attributes),
                   "planning a reorder"))
        return;
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, wrap(job, &from->desc, from->data)},
                                         {DNNL_ARG_TO, wrap(job, &to->desc, to->data)}};
    launch(job, plan, arguments, 2);
    dnnl_primitive_desc_destroy(plan);
}

void job_reorder(struct job *job, const struct operand *from, const struct operand *to)
{
    reorder(job, from, to, NULL);
}

void job_reorder_scaled(struct job *job, const struct operand *from, const struct operand *to)
{
    reorder(job, from, to, job->attributes);
    dnnl_primitive_attr_destroy(job->attributes);
    job->attributes = NULL;
}

void job_execute(struct job *job, dnnl_primitive_desc_t plan, const struct argument *arguments,
                 size_t count)
{
    if (!job_ok(job))
        return;
    struct operand used[MAX_ARGUMENTS];
    bool reordered[MAX_ARGUMENTS] = {false};
    dnnl_exec_arg_t bound[MAX_ARGUMENTS + 1];
    int bound_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct operand *given = arguments[i].operand;
        if (!given || given->desc.ndims == 0)
            continue;
        const dnnl_memory_desc_t *chosen =
            dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, arguments[i].id);
        reordered[i] = !dnnl_memory_desc_equal(chosen, &given->desc);
        used[i] = reordered[i] ? job_allocate(job, chosen) : *given;
        if (reordered[i] && (arguments[i].access & READ))
            job_reorder(job, given, &used[i]);
        bound[bound_count++] = (dnnl_exec_arg_t){arguments[i].id, wrap(job, chosen, used[i].data)};
    }

    const dnnl_memory_desc_t *scratch =
        dnnl_primitive_desc_query_md(plan, dnnl_query_scratchpad_md, 0);
    const size_t scratch_bytes = dnnl_memory_desc_get_size(scratch);
    if (scratch_bytes > job->scratch_bytes)
        job->scratch_bytes = scratch_bytes;
    if (scratch_bytes)
        bound[bound_count++] =
            (dnnl_exec_arg_t){DNNL_ARG_SCRATCHPAD, wrap(job, scratch, job->call->workspace)};

    launch(job, plan, bound, bound_count);
    for (size_t i = 0; i < count; i++)
        if (reordered[i] && (arguments[i].access & WRITE))
            job_reorder(job, &used[i], arguments[i].operand);
}
