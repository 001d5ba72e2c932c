/* MIOpen as a backend. */
#include "miopen/session.h"

#include "common/adapter.h"

static struct miopen miopen;

static const char *usable(void *user, const refops_call *call)
{
    (void)user;
    return call->op == REFOPS_CONV ? conv_usable(call) : pool_usable(call);
}

static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    return call->op == REFOPS_CONV ? conv_workspace_size(&miopen, call)
                                   : pool_workspace_size(&miopen, call);
}

/* For a convolution, `user` points to the family of kernels. */
static int run(void *user, const refops_call *call, refops_error *error)
{
    return call->op == REFOPS_CONV ? conv_run(&miopen, *(const int *)user, call, error)
                                   : pool_run(&miopen, call, error);
}

#define ALGORITHM(its_name, family, allowances, patterns)                                          \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .accepts = (patterns),               \
        .allow = (allowances), .usable = usable, .workspace_size = workspace_size, .run = run,     \
        .user = &(int){family},                                                                    \
    }

/* The C API has no ceil mode, no dilated pooling and no uneven padding. */
#define POOL " rank={2,3} dilation=1 ceil=0 pad=0.."
#define MEANS " mode={avg,avg_exclude_pad} dtype={f32,f16}" POOL
#define MAXIMA(op, dtypes)                                                                         \
    op " mode=max index={none,image} index_dtype=* dtype=" dtypes POOL "\n" op                     \
       " mode=max index=window index_dtype=* rank=2 dilation=1 ceil=0 pad=0.. dtype=" dtypes
#define CONV_SHAPES "conv rank={2,3} layout={channels_first,channels_last} pad=0.."
#define ANY_CONV CONV_SHAPES " dtype={f32,f16} bias=*\n" CONV_SHAPES " dtype=bf16"

/* The matrix units of gfx90a flush subnormal f16 and bf16. */
static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("max_pool", 0, NULL, MAXIMA("pool", "{f32,f16}")),
    ALGORITHM("avg_pool", 0, NULL, "pool" MEANS),
    ALGORITHM("max_pool_backward_f32", 0, NULL, MAXIMA("pool_backward", "f32")),
    ALGORITHM("max_pool_backward_f16", 0, "acc=f16", MAXIMA("pool_backward", "f16")),
    ALGORITHM("avg_pool_backward", 0, NULL, "pool_backward" MEANS),
    ALGORITHM("conv_implicit_gemm", MIOPEN_IMPLICIT_GEMM, "ftz=1", ANY_CONV),
    ALGORITHM("conv_gemm", MIOPEN_GEMM, "ftz=1", ANY_CONV),
    ALGORITHM("conv_direct", MIOPEN_DIRECT, NULL, ANY_CONV),
    ALGORITHM("conv_winograd", MIOPEN_WINOGRAD, "transform=any",
              "conv pad=0.. dtype={f32,f16} bias=* dilation=1 stride={1,2}"),
    ALGORITHM("conv_fft", MIOPEN_FFT, "transform=any",
              "conv kernel=5 pad=2 stride=1 dilation=1 groups=1 bias=*"),
};

static int open_library(void *user, refops_error *error)
{
    return miopen_open(user, error);
}

static void close_library(void *user)
{
    miopen_close(user);
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend backend = {.size = sizeof backend,
                                           .name = "miopen",
                                           .allow = "nan=ignore ties=first max_init=lowest",
                                           .user = &miopen,
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count = COUNT_OF(ALGORITHMS),
                                           .open = open_library,
                                           .close = close_library};
    return &backend;
}
