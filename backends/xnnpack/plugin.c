/* XNNPACK as a backend: one algorithm for each family of its operators. */
#include "xnnpack/operators.h"

#include "common/adapter.h"

#include <cpuinfo.h>
#include <stdlib.h>
#include <string.h>

/* REFOPS_XNNPACK_ISA hides newer instructions from XNNPACK, which has no such setting itself. */
static int limit_instructions(const char *limit, refops_error *error)
{
#if CPUINFO_ARCH_X86_64
    const bool sse2 = strcmp(limit, "sse2") == 0;
    if (!sse2 && strcmp(limit, "avx2") != 0)
        return device_error(error, REFOPS_BAD_INPUT, "REFOPS_XNNPACK_ISA: '%s' is not sse2 or avx2",
                            limit);
    if (!cpuinfo_initialize() || (!sse2 && !cpuinfo_isa.avx2))
        return device_error(error, REFOPS_UNSUPPORTED, "this processor has no %s", limit);
    struct cpuinfo_x86_isa *isa = &cpuinfo_isa;
    isa->avx512f = isa->avx512bw = isa->avx512dq = isa->avx512vl = isa->xop = false;
    if (sse2)
        isa->ssse3 = isa->sse4_1 = isa->avx = isa->f16c = isa->fma3 = isa->avx2 = false;
    return 0;
#else
    return device_error(error, REFOPS_UNSUPPORTED, "this processor has no %s", limit);
#endif
}

static int open_library(void *user, refops_error *error)
{
    (void)user;
    const char *limit = getenv("REFOPS_XNNPACK_ISA");
    const int limited = limit ? limit_instructions(limit, error) : 0;
    if (limited != 0)
        return limited;
    const enum xnn_status status = xnn_initialize(NULL);
    return status == xnn_status_success
               ? 0
               : device_error(error, REFOPS_UNSUPPORTED, "xnn_initialize gave status %d", status);
}

struct family {
    prepare_fn *prepare;
};

static int run(void *user, const refops_call *call, refops_error *error)
{
    const struct family *family = user;
    xnn_operator_t op = NULL;
    enum xnn_status status = family->prepare(call, &op);
    if (status == xnn_status_success)
        status = xnn_run_operator(op, NULL);
    if (op)
        xnn_delete_operator(op);
    if (status == xnn_status_success && call->index)
        transpose_window_indices(call);
    switch (status) {
    case xnn_status_success: return 0;
    case xnn_status_unsupported_hardware:
        return device_error(error, REFOPS_UNSUPPORTED, "XNNPACK needs a newer processor for it");
    case xnn_status_unsupported_parameter:
        return device_error(error, REFOPS_UNSUPPORTED, "XNNPACK has no kernel for it");
    default: return device_error(error, REFOPS_BACKEND_ERROR, "XNNPACK gave status %d", status);
    }
}

static const char *empty_range(struct bounds range)
{
    return range.min < range.max ? NULL : "XNNPACK needs an output range of more than one value";
}

static const char *conv_usable(void *user, const refops_call *call)
{
    (void)user;
    const refops_dtype dtype = call->filter->dtype;
    const refops_quant *quant = &call->conv->quant;
    if (call->bias && call->bias->dtype != (is_float(dtype) ? dtype : REFOPS_I32))
        return "XNNPACK's bias has the filter's dtype, or i32";
    if (quant->filter_zeros)
        return "XNNPACK's filters have one zero point";
    return call->op == REFOPS_CONV ? empty_range(conv_bounds(call)) : NULL;
}

/* Two kinds of shape meet a fault in XNNPACK (docs/evidence/bugs.md). Each has an algorithm of its
 * own, so that expecting its failures hides no other. */
static bool is_below_stride(const refops_call *call)
{
    const refops_axis *axes = call->geometry->conv;
    return axes[1].input < axes[1].stride || axes[2].input < axes[2].stride;
}

static bool is_dilated_and_padded(const refops_call *call)
{
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    return (w.dilation_h > 1 || w.dilation_w > 1) && (w.top || w.right || w.bottom || w.left);
}

static const char *deconv_usable(void *user, const refops_call *call)
{
    return is_below_stride(call) ? "deconv_below_stride takes it" : conv_usable(user, call);
}

static const char *below_stride_usable(void *user, const refops_call *call)
{
    return is_below_stride(call) ? conv_usable(user, call) : "the output is not below the stride";
}

static const char *pool_usable(void *user, const refops_call *call)
{
    (void)user;
    const struct window w = describe_window(call->geometry, call->geometry->pool);
    if (w.height == 1 && w.width == 1)
        return "XNNPACK has no 1x1 pooling";
    return empty_range(output_bounds(call->dst->dtype, &call->pool->clamp, false, 0));
}

static const char *max_pool_usable(void *user, const refops_call *call)
{
    return is_dilated_and_padded(call) ? "max_pool_dilated_padded takes it"
                                       : pool_usable(user, call);
}

static const char *dilated_padded_usable(void *user, const refops_call *call)
{
    return is_dilated_and_padded(call) ? pool_usable(user, call) : "it is not dilated and padded";
}

static bool is_global(const refops_call *call)
{
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = &call->geometry->pool[i];
        if (axis->taps != axis->pad_begin + axis->input + axis->pad_end)
            return false;
    }
    return true;
}

static const char *global_pool_usable(void *user, const refops_call *call)
{
    (void)user;
    if (!is_global(call))
        return "the window is not the whole image";
    return empty_range(output_bounds(call->dst->dtype, &call->pool->clamp, false, 0));
}

static struct family conv = {prepare_conv}, conv_nchw = {prepare_conv_nchw},
                     deconv = {prepare_deconv}, max_pool = {prepare_max_pool},
                     avg_pool = {prepare_avg_pool}, global_avg_pool = {prepare_global_avg_pool},
                     argmax_pool = {prepare_argmax_pool}, unary = {prepare_unary},
                     binary = {prepare_binary};

#define ALGORITHM(its_name, family, test, allowances, patterns)                                    \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .attributes = REFOPS_REPRODUCIBLE,   \
        .accepts = (patterns), .allow = (allowances), .usable = (test), .run = run,                \
        .user = &(family), .read_slack = XNN_EXTRA_BYTES                                           \
    }

#define FUSED " bias=* clamp=* act={identity,relu}"
#define SIGNED " dtype=i8 dst_dtype=i8 src_zero=* dst_zero=*"
#define UNSIGNED " dtype=u8 filter_dtype=u8 dst_dtype=u8 src_zero=* filter_zero=* dst_zero=*"
#define LAST " rank={1,2} layout=channels_last"
/* A depthwise filter may also be ihwo, as in TensorFlow Lite. */
#define CONV(types)                                                                                \
    "conv" LAST FUSED types "\n"                                                                   \
    "conv layout=nhwc filter_layout=ihwo group_channels=1" FUSED types
#define DECONV(types)                                                                              \
    "conv_backward_data layout=nhwc filter_layout=ihwo groups=1 bias=*" types "\n"                 \
    "conv_backward_data layout=nhwc filter_layout=gihwo bias=*" types
#define MAX_POOL "pool mode=max dtype={f32,f16,i8,u8} clamp=* src_zero=*" LAST
#define MEAN " mode={avg,avg_exclude_pad} pad=0 ceil=0 dilation=1 clamp=*"
#define GLOBAL "pool rank={1,2,3} out_size=1" MEAN

/* On x86, f16 kernels round to f16 after every step. */
static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("conv_f32", conv, conv_usable, NULL, CONV("")),
    ALGORITHM("conv_f16", conv, conv_usable, "acc=f16", CONV(" dtype=f16")),
    ALGORITHM("conv_i8", conv, conv_usable, NULL, CONV(SIGNED " per_channel=*")),
    ALGORITHM("conv_u8", conv, conv_usable, NULL, CONV(UNSIGNED)),
    ALGORITHM("conv_nchw_sparse", conv_nchw, conv_usable, NULL,
              "conv kernel=1 stride=1 pad=0 dilation=1 groups=1" FUSED),
    ALGORITHM("conv_nchw_depthwise", conv_nchw, conv_usable, NULL,
              "conv depthwise=1 kernel=3 stride={1,2} pad=1 dilation=1" FUSED "\n"
              "conv depthwise=1 kernel=5 stride={1,2} pad=2 dilation=1" FUSED),
    ALGORITHM("conv_nhwc_to_nchw", conv_nchw, conv_usable, NULL,
              "conv layout=nhwc dst_layout=nchw channels=3 groups=1 kernel=3 stride=2 pad=1 "
              "dilation=1" FUSED),
    ALGORITHM("deconv_f32", deconv, deconv_usable, NULL, DECONV("")),
    ALGORITHM("deconv_f16", deconv, deconv_usable, "acc=f16", DECONV(" dtype=f16")),
    ALGORITHM("deconv_below_stride", deconv, below_stride_usable, "acc=f16",
              DECONV(" dtype={f32,f16}")),
    ALGORITHM("max_pool", max_pool, max_pool_usable, NULL, MAX_POOL),
    ALGORITHM("max_pool_dilated_padded", max_pool, dilated_padded_usable, NULL, MAX_POOL),
    ALGORITHM("argmax_pool", argmax_pool, pool_usable, "ties=any",
              "pool mode=max stride=window pad=0 ceil=0 dilation=1 index=window "
              "index_dtype=u32" LAST),
    ALGORITHM("avg_pool_f32", avg_pool, pool_usable, NULL,
              "pool mode=avg_exclude_pad dilation=1 clamp=*" LAST "\npool" MEAN LAST),
    /* An 8-bit average rounds the distance from the zero point, so its ties go either way. */
    ALGORITHM("avg_pool_u8", avg_pool, pool_usable, "round=nearest",
              "pool mode=avg ceil=0 dilation=1 clamp=* dtype=u8 src_zero=*" LAST),
    ALGORITHM("global_avg_pool", global_avg_pool, global_pool_usable, "round=nearest",
              GLOBAL " layout=channels_first\n" GLOBAL
                     " layout=channels_last dtype={f32,i8,u8} src_zero=*"),
    ALGORITHM("global_avg_pool_f16", global_avg_pool, global_pool_usable, "acc=f16",
              GLOBAL " layout=channels_last dtype=f16"),
    ALGORITHM("unary", unary, NULL, NULL,
              "elemwise fn={identity,relu} dtype={f32,i8,u8}\nelemwise fn={sigmoid,hswish}"),
    ALGORITHM("unary_f16", unary, NULL, "acc=f16", "elemwise fn={identity,relu,hswish} dtype=f16"),
    ALGORITHM("binary", binary, NULL, NULL,
              "elemwise fn={add,add_relu,mul} dtype={f32,f16,i8,u8}\n"
              "elemwise fn=sub dtype={f32,i8,u8}\nelemwise fn={max,min}"),
};

/* XNNPACK turns subnormals off while an operator runs. */
const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {.size = sizeof backend,
                                           .name = "xnnpack",
                                           .allow = "nan=any ftz=1",
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count = COUNT_OF(ALGORITHMS),
                                           .open = open_library};
    return &backend;
}
