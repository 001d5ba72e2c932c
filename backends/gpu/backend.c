/* The plug-in: the same algorithms for CUDA, HIP and the CPU shim. */
#include "kernels.h"
#include "per_group.h"
#include "runtime.h"

/* A kernel indexes its packed weights, as f32, with 32 bits. */
#define MAX_PACKED_BYTES ((size_t)1 << 31)

static const char *usable_if_it_fits(void *user, const refops_call *call)
{
    (void)user;
    return problem_misfit(call);
}

static const char *packing_misfit(const refops_call *call,
                                  size_t (*workspace)(void *, const refops_call *))
{
    const char *reason = problem_misfit(call);
    if (!reason && workspace(NULL, call) > MAX_PACKED_BYTES)
        reason = "the packed filter would take over 2 GiB";
    return reason;
}

static const char *conv_tiled_usable(void *user, const refops_call *call)
{
    (void)user;
    return packing_misfit(call, conv_tiled_workspace);
}

static const char *conv_direct_usable(void *user, const refops_call *call)
{
    (void)user;
    return packing_misfit(call, conv_direct_workspace);
}

static const char *pool_vector_usable(void *user, const refops_call *call)
{
    const char *reason = usable_if_it_fits(user, call);
    if (!reason && !pool_has_vectors(call))
        reason = "a pixel's channels are not whole 16-byte vectors";
    return reason;
}

static const char *convpool_tiled_usable(void *user, const refops_call *call)
{
    const char *reason = usable_if_it_fits(user, call);
    if (!reason && !convpool_tile_fits(call))
        reason = "a tile's windows cover more than 48 KiB of shared memory";
    return reason;
}

static int pool_vector_launch(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return pool_launch(call, true, error);
}

static int pool_scalar_launch(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return pool_launch(call, false, error);
}

static struct staged_algorithm conv_simple = {&GPU_DEVICE, conv_simple_launch};
static struct staged_algorithm conv_tiled = {&GPU_DEVICE, conv_tiled_launch};
static struct staged_algorithm conv_direct = {&GPU_DEVICE, conv_direct_launch};
static struct per_group per_group = {{&GPU_DEVICE, per_group_launch}, NULL};
static struct staged_algorithm pool_vector = {&GPU_DEVICE, pool_vector_launch};
static struct staged_algorithm pool_scalar = {&GPU_DEVICE, pool_scalar_launch};
static struct staged_algorithm convpool_tiled = {&GPU_DEVICE, convpool_tiled_launch};
static struct staged_algorithm convpool_simple = {&GPU_DEVICE, convpool_simple_launch};

#define ALGORITHM(NAME, ATTRIBUTES, USER, ...)                                                     \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (NAME), .run = staged_run, .user = (USER),       \
        .attributes = REFOPS_REPRODUCIBLE | (ATTRIBUTES), __VA_ARGS__                              \
    }

/* The dense convolutions come first: per_group chooses among them. */
enum { DENSE_COUNT = 2 };

static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("conv_tiled", REFOPS_STRIDED, &conv_tiled,
              .accepts = "conv groups=1 out_channels=4..", .usable = conv_tiled_usable,
              .workspace_size = conv_tiled_workspace),
    ALGORITHM("conv_simple", REFOPS_STRIDED | REFOPS_NAIVE, &conv_simple,
              .accepts = "conv groups=1", .usable = usable_if_it_fits),
    ALGORITHM("conv_grouped_tiled", REFOPS_STRIDED, &conv_tiled,
              .accepts = "conv groups=2.. group_out_channels=16..", .usable = conv_tiled_usable,
              .workspace_size = conv_tiled_workspace),
    ALGORITHM("conv_grouped_direct", REFOPS_STRIDED, &conv_direct, .accepts = "conv groups=2..",
              .usable = conv_direct_usable, .workspace_size = conv_direct_workspace),
    ALGORITHM("conv3d_per_group", REFOPS_STRIDED, &per_group, .accepts = "conv rank=3 groups=2..",
              .usable = per_group_usable, .workspace_size = per_group_workspace),
    ALGORITHM("pool_vector", 0, &pool_vector,
              .accepts =
                  "pool layout=channels_last dst_layout=default dtype=f32 channels=%4;"
                  "pool layout=channels_last dst_layout=default dtype={f16,bf16} channels=%8",
              .usable = pool_vector_usable, .alignment = 16),
    ALGORITHM("pool_scalar", REFOPS_STRIDED, &pool_scalar, .accepts = "pool",
              .usable = usable_if_it_fits),
    ALGORITHM(
        "pool_backward_vector", 0, &pool_vector,
        .accepts =
            "pool_backward layout=channels_last dst_layout=default dtype=f32 channels=%4;"
            "pool_backward layout=channels_last dst_layout=default dtype={f16,bf16} channels=%8",
        .usable = pool_vector_usable, .workspace_size = pool_backward_workspace, .alignment = 16),
    ALGORITHM("pool_backward_scalar", REFOPS_STRIDED, &pool_scalar, .accepts = "pool_backward",
              .usable = usable_if_it_fits, .workspace_size = pool_backward_workspace),
    ALGORITHM("convpool_tiled", REFOPS_STRIDED, &convpool_tiled, .accepts = "convpool",
              .usable = convpool_tiled_usable),
    ALGORITHM("convpool_simple", REFOPS_STRIDED | REFOPS_NAIVE, &convpool_simple,
              .accepts = "convpool", .usable = usable_if_it_fits),
};

/* A layout without blocks is only a set of strides, so any would do. */
#define IMAGES                                                                                     \
    " dtype={f32,f16,bf16} rank={1,2,3} layout={channels_first,channels_last}"                     \
    " dst_layout={default,channels_first,channels_last} nan=* clamp=*"
#define FILTERS                                                                                    \
    " filter_layout={default,oihw,ohwi,hwio,goihw,gohwi,oidhw,odhwi,dhwio,goidhw,godhwi}"          \
    " bias=* flip=* act={identity,relu,sigmoid,tanh,hswish,silu,gelu,leaky_relu}"

static const char ACCEPTS[] = "conv residual=*" IMAGES FILTERS "\n"
                              "convpool" IMAGES FILTERS "\n"
                              "{pool,pool_backward} index=* index_dtype=* ties=*" IMAGES;

static int open_backend(void *user, refops_error *error)
{
    (void)user;
    const int status = gpu_open(error);
    if (status != 0 || per_group.dense)
        return status;
    /* The same algorithms, but for calls that are on the device already. */
    refops_algorithm dense[DENSE_COUNT];
    for (int i = 0; i < DENSE_COUNT; i++) {
        dense[i] = ALGORITHMS[i];
        dense[i].run = ((const struct staged_algorithm *)dense[i].user)->launch;
    }
    const refops_backend on_device = {.size = sizeof on_device,
                                      .name = "dense",
                                      .accepts = ACCEPTS,
                                      .algorithms = dense,
                                      .algorithm_count = DENSE_COUNT};
    return (int)refops_registry_create(&on_device, REFOPS_REGISTRY_OPENED, &per_group.dense, error);
}

static void close_backend(void *user)
{
    (void)user;
    refops_registry_destroy(per_group.dense);
    per_group.dense = NULL;
    gpu_close();
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend BACKEND = {.size = sizeof BACKEND,
                                           .name = GPU_PLATFORM_NAME,
                                           .accepts = ACCEPTS,
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count =
                                               sizeof ALGORITHMS / sizeof *ALGORITHMS,
                                           .open = open_backend,
                                           .close = close_backend};
    return &BACKEND;
}
