/* The plug-in: one algorithm for each of cuDNN's, and each math type. */
#include "adapter.h"

#include "gpu/runtime.h"
#include "refops/backend.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define DTYPES "{f32,f16,bf16}"

/* Global atomic addition in f32 flushes subnormals, and its order changes from run to run. */
#define ATOMIC .allow = "ftz=1", .atomic = true

struct method {
    const char *name, *accepts;
    int choice;
    bool atomic;
    const char *allow;
};

/* `accepts` only steers cases towards what an algorithm can do; cuDNN has the last word. Left out:
 * FWD_ALGO_DIRECT and BWD_FILTER_ALGO_WINOGRAD, which cuDNN names but does not implement. */
#define UNIT_STEPS " stride=1 dilation=1"
#define FFT .allow = "transform=any"
#define WINOGRAD_FUSED .allow = "transform=winograd2"
#define WINOGRAD_NONFUSED .allow = "transform=any"

static const struct method CONVOLUTIONS[] = {
    {"forward_precomp_gemm", "conv", .choice = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
    {"forward_implicit_gemm", "conv", .choice = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM},
    {"forward_gemm", "conv rank={1,2}", .choice = CUDNN_CONVOLUTION_FWD_ALGO_GEMM},
    {"forward_fft", "conv rank={1,2}" UNIT_STEPS, CUDNN_CONVOLUTION_FWD_ALGO_FFT, FFT},
    {"forward_fft_tiling", "conv" UNIT_STEPS, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, FFT},
    {"forward_winograd", "conv rank=2 kernel=3" UNIT_STEPS, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
     WINOGRAD_FUSED},
    {"forward_winograd_nonfused", "conv rank=2 kernel={3,5}" UNIT_STEPS,
     CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, WINOGRAD_NONFUSED},

    /* The one algorithm that the fused call takes with both activations. */
    {"fused", "conv bias=1 residual=* act={identity,relu}",
     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, .allow = "nan=any"},

    {"data_1", "conv_backward_data", .choice = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1},
    {"data_0", "conv_backward_data", CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, ATOMIC},
    {"data_fft", "conv_backward_data rank={1,2}" UNIT_STEPS, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT,
     FFT},
    {"data_fft_tiling", "conv_backward_data" UNIT_STEPS, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING,
     FFT},
    {"data_winograd", "conv_backward_data rank=2 kernel=3" UNIT_STEPS,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, WINOGRAD_FUSED},
    {"data_winograd_nonfused", "conv_backward_data rank=2 kernel={3,5}" UNIT_STEPS,
     CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, WINOGRAD_NONFUSED},

    {"filter_1", "conv_backward_filter", .choice = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1},
    {"filter_0", "conv_backward_filter", CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, ATOMIC},
    {"filter_3", "conv_backward_filter", CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, ATOMIC},
    {"filter_fft", "conv_backward_filter rank={1,2}" UNIT_STEPS,
     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, FFT},
    {"filter_fft_tiling", "conv_backward_filter rank={1,2}" UNIT_STEPS,
     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, FFT},
    {"filter_winograd_nonfused", "conv_backward_filter rank=2 kernel={3,5}" UNIT_STEPS,
     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, WINOGRAD_NONFUSED},
};

/* An f16 or bf16 operand fits TF32, so these allowances loosen nothing for 16-bit data. But bf16
 * does not fit f16, and has nothing to gain from `conversion`. */
static const struct {
    const char *name;
    cudnnMathType_t math;
    const char *allow, *dtypes;
} MATH_TYPES[] = {
    {"fma", CUDNN_FMA_MATH, "operands=full", DTYPES},
    {"default", CUDNN_DEFAULT_MATH, "operands=tf32", DTYPES},
    {"tensor_op", CUDNN_TENSOR_OP_MATH, "operands=tf32", DTYPES},
    {"conversion", CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, "operands=f16", "{f32,f16}"},
};

/* cuDNN does not say which of equal maxima gets the gradient. CUDNN_POOLING_MAX adds gradients
 * atomically to the output, so in its dtype. A maximum is expected to start from -FLT_MAX. */
static const struct method POOLINGS[] = {
    {"pool", "pool", CUDNN_POOLING_MAX, .allow = "max_init=lowest"},
    {"pool_max_deterministic", "pool mode=max", CUDNN_POOLING_MAX_DETERMINISTIC,
     .allow = "max_init=lowest"},
    {"pool_max_not_propagate_nan", "pool mode=max", CUDNN_POOLING_MAX,
     .allow = "max_init=lowest nan=any"},
    {"pool_backward", "pool_backward", CUDNN_POOLING_MAX_DETERMINISTIC,
     .allow = "ties=any nan=any"},
    {"pool_backward_atomic_f32", "pool_backward mode=max dtype=f32", CUDNN_POOLING_MAX, true,
     "ties=any nan=any ftz=1"},
    {"pool_backward_atomic_f16", "pool_backward mode=max dtype=f16", CUDNN_POOLING_MAX, true,
     "ties=any nan=any acc=f16"},
    {"pool_backward_atomic_bf16", "pool_backward mode=max dtype=bf16", CUDNN_POOLING_MAX, true,
     "ties=any nan=any acc=bf16"},
};

#define ALL_OPS " dtype=" DTYPES " rank={1,2,3} layout={channels_first,channels_last} pad=0.."

static const char ACCEPTS[] = "{conv,conv_backward_data,conv_backward_filter} flip=*" ALL_OPS "\n"
                              "{pool,pool_backward} dilation=1 ceil=0" ALL_OPS;

enum { ALGORITHM_COUNT = COUNT(CONVOLUTIONS) * COUNT(MATH_TYPES) + COUNT(POOLINGS) };

static cudnnHandle_t handle;
static refops_algorithm algorithms[ALGORITHM_COUNT];
static struct entry {
    struct cudnn_algorithm cudnn;
    char name[48], accepts[96], allow[48];
} entries[ALGORITHM_COUNT];

/* GPU_DEVICE, but with every tensor aligned as cuDNN's tensor-core kernels need. */
static struct device device;

static refops_algorithm *add_algorithm(size_t slot, const struct method *method)
{
    entries[slot].cudnn = (struct cudnn_algorithm){
        .staged.device = &device, .handle = &handle, .choice = method->choice};
    algorithms[slot] = (refops_algorithm){.size = sizeof(refops_algorithm),
                                          .name = method->name,
                                          .attributes = method->atomic ? 0 : REFOPS_REPRODUCIBLE,
                                          .accepts = method->accepts,
                                          .allow = method->allow,
                                          .run = staged_run,
                                          .user = &entries[slot].cudnn};
    return &algorithms[slot];
}

static void add_convolution(size_t slot, const struct method *method, size_t math)
{
    refops_algorithm *algorithm = add_algorithm(slot, method);
    struct entry *entry = &entries[slot];
    entry->cudnn.staged.launch = cudnn_conv_launch;
    entry->cudnn.math = MATH_TYPES[math].math;
    snprintf(entry->name, sizeof entry->name, "%s_%s", method->name, MATH_TYPES[math].name);
    snprintf(entry->allow, sizeof entry->allow, "%s %s", MATH_TYPES[math].allow,
             method->allow ? method->allow : "");
    snprintf(entry->accepts, sizeof entry->accepts, "%s dtype=%s", method->accepts,
             MATH_TYPES[math].dtypes);
    algorithm->name = entry->name;
    algorithm->accepts = entry->accepts;
    algorithm->allow = entry->allow;
    algorithm->usable = cudnn_conv_usable;
    algorithm->workspace_size = cudnn_conv_workspace;
}

static void add_pooling(size_t slot, const struct method *method)
{
    refops_algorithm *algorithm = add_algorithm(slot, method);
    entries[slot].cudnn.staged.launch = cudnn_pool_launch;
    algorithm->usable = cudnn_pool_usable;
    algorithm->workspace_size = cudnn_pool_workspace;
}

static int open_backend(void *user, refops_error *error)
{
    (void)user;
    const int status = gpu_open(error);
    if (status == 0 && !handle)
        CUDNN_TRY(error, cudnnCreate, &handle);
    return status;
}

static void close_backend(void *user)
{
    (void)user;
    refops_error error;
    gpu_close();
    if (handle && cudnn_status(cudnnDestroy(handle), "cudnnDestroy", &error) != 0)
        fprintf(stderr, "%s\n", error.message);
    handle = NULL;
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend BACKEND = {.size = sizeof BACKEND,
                                           .name = "cudnn",
                                           .accepts = ACCEPTS,
                                           .algorithms = algorithms,
                                           .algorithm_count = ALGORITHM_COUNT,
                                           .open = open_backend,
                                           .close = close_backend};
    device = GPU_DEVICE;
    device.keeps_misalignment = false;
    size_t slot = 0;
    for (size_t i = 0; i < COUNT(CONVOLUTIONS); i++)
        for (size_t math = 0; math < COUNT(MATH_TYPES); math++)
            add_convolution(slot++, &CONVOLUTIONS[i], math);
    for (size_t i = 0; i < COUNT(POOLINGS); i++)
        add_pooling(slot++, &POOLINGS[i]);
    return &BACKEND;
}
