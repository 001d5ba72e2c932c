/* The algorithms, best first, and what each covers. docs/reference/neon.md has the same as a table.
 */
#include "conv_f32.h"
#include "conv_i8.h"
#include "convpool.h"
#include "fallback.h"
#include "geometry.h"
#include "pool.h"

#include <sys/auxv.h>

/* Pooling rounds only its averages, and only those of f16 and of integers. */
#define POOL "pool dilation=1 clamp=* "
#define FLOAT_MAX(shape) POOL shape " mode=max dtype={f32,f16} round=* ties=*;"
#define BYTE_MAX(shape, dtypes) POOL shape " mode=max dtype=" dtypes " src_zero=* round=* ties=*;"
#define FLOAT_AVG(shape) POOL shape " mode=avg ceil=0 dtype={f32,f16};"
#define BYTE_AVG(shape, dtypes)                                                                    \
    POOL shape " mode=avg ceil=0 dtype=" dtypes " src_zero=* round={even,away};"

#define ANY_MAX(shape) FLOAT_MAX(shape) BYTE_MAX(shape, "{i8,u8}")
#define ANY_MODE(shape) ANY_MAX(shape) FLOAT_AVG(shape) BYTE_AVG(shape, "{i8,u8}")
#define NCHW44 "layout=nchw44 stride={1,2} "
#define NCHW44_I8(shape) BYTE_MAX(NCHW44 shape, "i8") BYTE_AVG(NCHW44 shape, "i8")
#define NCHW44_F32(shape) POOL shape " mode=max round=* ties=*;" POOL shape " mode=avg ceil=0;"

#define ACTS "act={identity,relu,sigmoid,tanh,hswish,silu,gelu,leaky_relu} "
#define CONV_F32 "layout=channels_first bias=* clamp=* flip=* " ACTS
#define CONV_I8                                                                                    \
    "conv rank=* layout=channels_last dtype=i8 src_zero=* bias=* act={identity,relu} clamp=* "     \
    "flip=* "
#define CONV_I8_OUTPUTS                                                                            \
    CONV_I8 "dst_dtype=i32 scaled=0;" CONV_I8                                                      \
            "dst_dtype=i8 scaled=1 dst_zero=* filter_zero=0 per_channel=* round={even,away,up} "   \
            "requant={fixed_double,fixed_single,fixed,float}"
#define CONVPOOL "convpool rank=2 " CONV_F32 "pool_window={2,3} pool_stride={1,2} pool_dilation=1 "

/* A huge padding, stride or dilation can make a few outputs need a huge copy. */
static const char *copy_usable(void *user, const refops_call *call)
{
    (void)user;
    const refops_geometry *geometry = call->geometry;
    const refops_axis *axes = geometry->conv;
    const double tail = (double)VECTOR_BYTES * (double)axes[AXIS_W].stride;
    const double cells =
        (double)(geometry->batch * geometry->src_channels) * (double)padded_length(&axes[AXIS_D]) *
        (double)padded_length(&axes[AXIS_H]) * ((double)padded_length(&axes[AXIS_W]) + tail);
    return cells > 0x1p28 ? "the padded copy of src would have over 2^28 elements" : NULL;
}

static const char *conv_i8_usable(void *user, const refops_call *call)
{
    const int32_t *zeros = call->conv->quant.filter_zeros;
    for (int64_t oc = 0; zeros && oc < call->geometry->dst_channels; oc++)
        if (zeros[oc] != 0)
            return "the filter has a zero point";
    return copy_usable(user, call);
}

static const char *conv_i8_dot_usable(void *user, const refops_call *call)
{
    if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP))
        return "this processor has no dot-product instruction";
    return conv_i8_usable(user, call);
}

static const char *convpool_usable(void *user, const refops_call *call)
{
    const char *reason = pool_usable(user, call);
    return reason ? reason : copy_usable(user, call);
}

#define ALGORITHM(its_name, its_accepts, its_usable, its_workspace_size, its_run)                  \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .attributes = REFOPS_REPRODUCIBLE,   \
        .accepts = (its_accepts), .usable = (its_usable), .workspace_size = (its_workspace_size),  \
        .run = (its_run)                                                                           \
    }
#define POOLING(name, accepts) ALGORITHM(name, accepts, pool_usable, pool_workspace_size, pool_run)

static const refops_algorithm ALGORITHMS[] = {
    POOLING("pool_stride1", ANY_MODE("window={2,3} stride=1")),
    POOLING("pool_2x2_stride2", ANY_MODE("window=2 stride=2")),
    POOLING("pool_max_3x3_stride2", ANY_MAX("window=3 stride=2 size=2..")),
    POOLING("pool_avg_3x3_stride2", FLOAT_AVG("window=3 stride=2 size=2..")),
    POOLING("pool_max_4x4_stride2", ANY_MAX("window=4 stride=2 out_size=2..")),
    POOLING("pool_max_5x5_stride2", ANY_MAX("window=5 stride=2 out_size=2..")),
    POOLING("pool_i8_max_2x2_unpadded", BYTE_MAX("window=2 stride=2 pad=0", "i8")),
    POOLING("pool_i8_max_3x3_stride2", BYTE_MAX("window=3 stride=2 size=2..", "i8")),
    POOLING("pool_nchw44_i8_3x3", NCHW44_I8("window=3")),
    POOLING("pool_nchw44_i8_2x2", NCHW44_I8("window=2")),
    POOLING("pool_nchw44_i8_4x4", NCHW44_I8("window=4")),
    POOLING("pool_nchw44_i8_5x5", NCHW44_I8("window=5")),
    POOLING("pool_nchw44_f32", NCHW44_F32(NCHW44 "window={2,3,4,5}")
                                   NCHW44_F32("layout=nchw44 stride=1 window={9,13}")),
    ALGORITHM("conv_f32_depthwise",
              "conv rank=* " CONV_F32 "residual=* group_channels=1 groups=2..", copy_usable,
              depthwise_workspace_size, depthwise_run),
    ALGORITHM("conv_f32_direct", "conv rank=* " CONV_F32 "residual=*", copy_usable,
              conv_f32_workspace_size, conv_f32_run),
    ALGORITHM("conv_i8_dot", CONV_I8_OUTPUTS, conv_i8_dot_usable, conv_i8_workspace_size,
              conv_i8_dot_run),
    ALGORITHM("conv_i8_widening", CONV_I8_OUTPUTS, conv_i8_usable, conv_i8_workspace_size,
              conv_i8_widening_run),
    ALGORITHM("convpool_f32", CONVPOOL "pool_mode=max;" CONVPOOL "pool_mode=avg pool_ceil=0",
              convpool_usable, convpool_workspace_size, convpool_run),
    {.size = sizeof(refops_algorithm),
     .name = "scalar_fallback",
     .attributes = REFOPS_REPRODUCIBLE | REFOPS_NAIVE | REFOPS_STRIDED,
     .accepts =
         "pool * math=exact;"
         "{conv,convpool} * " ACTS "math=exact requant={float,fixed,fixed_single,fixed_double}",
     .workspace_size = fallback_workspace_size,
     .run = fallback_run},
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {
        .size = sizeof backend,
        .name = "neon",
        .algorithms = ALGORITHMS,
        .algorithm_count = sizeof ALGORITHMS / sizeof ALGORITHMS[0],
    };
    return &backend;
}
