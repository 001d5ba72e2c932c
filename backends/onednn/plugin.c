/* oneDNN's CPU engine as a backend. ONEDNN_MAX_CPU_ISA limits its instructions. */
#include "onednn/job.h"

#include "common/adapter.h"

static dnnl_engine_t engine;
static dnnl_stream_t stream;

struct method {
    void (*steps)(struct job *job);
    enum variant variant;
};

/* The job's outcome stays valid; its objects do not. */
static struct job perform(const struct method *method, const refops_call *call, bool only_plan)
{
    struct job job = {.call = call,
                      .variant = method->variant,
                      .engine = engine,
                      .stream = only_plan ? NULL : stream};
    method->steps(&job);
    job_release(&job);
    return job;
}

/* A plan that fails for any reason but "unimplemented" is usable, so that `run` reports it. */
static const char *usable(void *user, const refops_call *call)
{
    return perform(user, call, true).refusal;
}

static size_t workspace_size(void *user, const refops_call *call)
{
    return perform(user, call, true).scratch_bytes;
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    const struct job job = perform(user, call, false);
    if (job.refusal)
        return device_error(error, REFOPS_UNSUPPORTED, "%s", job.refusal);
    if (job.status != dnnl_success)
        return device_error(error, REFOPS_BACKEND_ERROR, "%s: oneDNN gave status %d",
                            job.failed_step, job.status);
    return 0;
}

static void close_engine(void *user)
{
    (void)user;
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    stream = NULL;
    engine = NULL;
}

static int open_engine(void *user, refops_error *error)
{
    dnnl_status_t status = dnnl_engine_create(&engine, dnnl_cpu, 0);
    if (status == dnnl_success)
        status = dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
    if (status == dnnl_success)
        return 0;
    close_engine(user);
    return device_error(error, REFOPS_UNSUPPORTED, "oneDNN has no CPU engine (status %d)", status);
}

#define ALGORITHM(its_name, steps, variant, allowances, patterns)                                  \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name),                                      \
        .attributes = REFOPS_STRIDED | ((variant) == REFERENCE ? REFOPS_NAIVE : 0),                \
        .accepts = (patterns), .allow = (allowances), .usable = usable,                            \
        .workspace_size = workspace_size, .run = run, .user = &(struct method){steps, variant},    \
    }

#define ANY_LAYOUT " rank=* layout=* dst_layout=* padded_blocks=*"
#define FLOAT_CONV ANY_LAYOUT " filter_layout=* dtype={f32,bf16}"
#define FUSED " bias=* act=* clamp=*"
#define CONV "conv residual=*" FLOAT_CONV FUSED
#define QUANTISED                                                                                  \
    ANY_LAYOUT " filter_layout=* filter_dtype=i8 dst_dtype={u8,i8,i32} scaled=* "                  \
               "src_zero=* dst_zero=* per_channel=* requant={float,fixed}"
#define REALS ANY_LAYOUT " filter_layout=* filter_dtype=i8 mixed=1 scaled=* per_channel=*" FUSED
#define FROM_8_BITS " bias_dtype={f32,i32} dst_dtype={f32,u8,i8} src_zero=* dst_zero=* residual=*"
#define POOL "pool dtype={f32,bf16,i8,u8,i32} clamp=*" ANY_LAYOUT
#define POOL_BACKWARD "pool_backward dtype={f32,bf16}" ANY_LAYOUT
#define ELEMWISE "elemwise dtype={f32,bf16,i8,u8}"

/* Without VNNI, the 8-bit kernels saturate pairs of products at 16 bits. */
#define UNSATURATED "filter_bits=7"

static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("conv_packed", conv_forward, PACKED, NULL, CONV),
    ALGORITHM("conv_direct", conv_forward, DIRECT, NULL, CONV),
    ALGORITHM("conv_u8_packed", conv_forward, PACKED, UNSATURATED, "conv dtype=u8" QUANTISED FUSED),
    ALGORITHM("conv_i8_packed", conv_forward, PACKED, UNSATURATED, "conv dtype=i8" QUANTISED FUSED),
    ALGORITHM("conv_8bit_reference", conv_forward, REFERENCE, NULL,
              "conv dtype={u8,i8}" QUANTISED FUSED),
    ALGORITHM("conv_u8_real", conv_forward, PACKED, UNSATURATED, "conv dtype=u8" REALS FROM_8_BITS),
    ALGORITHM("conv_8bit_real_reference", conv_forward, REFERENCE, NULL,
              "conv dtype={u8,i8}" REALS FROM_8_BITS),
    ALGORITHM("conv_i8_weights", conv_forward, PACKED, NULL, "conv residual=*" REALS),
    ALGORITHM("backward_data_packed", conv_backward_data, PACKED, NULL,
              "conv_backward_data" FLOAT_CONV),
    ALGORITHM("backward_data_direct", conv_backward_data, DIRECT, NULL,
              "conv_backward_data" FLOAT_CONV),
    ALGORITHM("deconv", deconvolution, PACKED, NULL, "conv_backward_data bias=*" FLOAT_CONV),
    ALGORITHM("backward_filter_packed", conv_backward_filter, PACKED, NULL,
              "conv_backward_filter" FLOAT_CONV),
    ALGORITHM("backward_filter_direct", conv_backward_filter, DIRECT, NULL,
              "conv_backward_filter" FLOAT_CONV),
    /* An 8-bit average is a product with a rounded 1/n, which moves ties either way. */
    ALGORITHM("pool_direct", pool_forward, DIRECT, "round=nearest", POOL),
    ALGORITHM("pool_packed", pool_forward, PACKED, NULL, POOL),
    ALGORITHM("pool_backward_direct", pool_backward, DIRECT, NULL, POOL_BACKWARD),
    ALGORITHM("pool_backward_packed", pool_backward, PACKED, NULL, POOL_BACKWARD),
    ALGORITHM("conv_then_pool", conv_then_pool, PACKED, NULL, "convpool" FLOAT_CONV FUSED),
    ALGORITHM("elemwise", elemwise, DIRECT, NULL, ELEMWISE),
    ALGORITHM("elemwise_reference", elemwise, REFERENCE, NULL, ELEMWISE),
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {.size = sizeof backend,
                                           .name = "onednn",
                                           .allow = "nan=any max_init=lowest",
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count = COUNT_OF(ALGORITHMS),
                                           .open = open_engine,
                                           .close = close_engine};
    return &backend;
}
