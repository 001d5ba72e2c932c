/* A kernel for every operator, dtype and layout. It shares no code with the oracle: it sums in f32
 * or int64, channels outside taps, and scatters its gradients. Each fault is a few lines in it. */
#ifndef REFOPS_TESTS_MUTANTS_KERNEL_H
#define REFOPS_TESTS_MUTANTS_KERNEL_H

#include "common/element.h"
#include "faults.h"

#include <stdbool.h>

/* The `user` of the algorithm. Start from {mutation}. */
struct kernel {
    enum mutation mutation;
    refops_tensor packed_for; /* the filter that `packed` is a copy of */
    double *packed;
    double planned_for; /* a checksum of the weights for which `plan` was made */
    refops_conv_params plan;
    refops_elemwise_params stage_plans[REFOPS_MAX_STAGES];
    float constants[REFOPS_MAX_STAGES]; /* each stage's b, if that is one number */
};

refops_algorithm kernel_algorithm(struct kernel *kernel);
void kernel_release(struct kernel *kernel);

/* The call without its stages. Returns a status. */
int run_operator(struct kernel *kernel, const refops_call *call);

/* A tensor's values, densely in logical order: n, c, d, h, w. */
struct array {
    int64_t size[5], count;
    double *values;
};

enum { ARRAYS_PER_JOB = 8 };

/* One call. */
struct job {
    const refops_call *call;
    const refops_geometry *geometry;
    struct kernel *kernel;
    enum mutation mutation;
    int array_count;
    double *arrays[ARRAYS_PER_JOB];
};

/* An output value that array_store leaves alone. No operator can give it. */
#define UNWRITTEN 1e300

/* arrays.c. They last as long as the job; without memory the program ends. */
struct array array_new(struct job *job, int64_t n, int64_t c, int64_t d, int64_t h, int64_t w);
struct array array_load(struct job *job, const refops_tensor *tensor, struct array array);
void array_store(const struct job *job, struct array array, const refops_tensor *tensor);
double load(const refops_tensor *tensor, int64_t offset);
void store(const struct job *job, const refops_tensor *tensor, int64_t offset, double value);

static inline double *array_at(struct array array, int64_t n, int64_t c, const int64_t *at)
{
    const int64_t *size = array.size;
    return array.values + (((n * size[1] + c) * size[2] + at[0]) * size[3] + at[1]) * size[4] +
           at[2];
}

/* Steps through d, h, w; false after the last. */
static inline bool next_position(int64_t *at, const int64_t *size)
{
    for (int axis = 2; axis >= 0; axis--) {
        if (++at[axis] < size[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

/* Where a window's tap lies. False if that is in the padding. */
static inline bool find_input(const refops_axis *axes, const int64_t *output, const int64_t *tap,
                              int64_t *input)
{
    bool inside = true;
    for (int i = 0; i < 3; i++) {
        input[i] = output[i] * axes[i].stride + tap[i] * axes[i].dilation - axes[i].pad_begin;
        inside = inside && input[i] >= 0 && input[i] < axes[i].input;
    }
    return inside;
}

/* numbers.c */
double round_whole(refops_round rule, double x);
uint16_t narrow_to_16_bits(refops_dtype dtype, refops_round rule, float x);
double saturate(refops_dtype dtype, double x);
double activate(const struct job *job, refops_fn act, double x);
double apply_clamp(const struct job *job, const refops_clamp *clamp, double x);
double requantise_sum(const struct job *job, int64_t n, int64_t channel, int64_t sum);

/* functions.c: any function but those of format 1, of which it takes only the identity. */
double named_function(const struct job *job, refops_fn fn, double a, double b);

/* chain.c */
void run_chain(struct kernel *kernel, const refops_call *call);

/* conv.c: the convolution with its bias and residual, and the activation unless `raw`. */
struct array convolve(struct job *job, bool raw);
void run_conv(struct job *job);
void run_conv_backward(struct job *job);

/* geometry.c */
#define LATE_GEOMETRY                                                                              \
    "{conv,conv_backward_data,conv_backward_filter,conv_transpose} * "                             \
    "pad_mode={zeros,reflect,replicate,circular} pad_end=-9.."
bool has_late_geometry(const refops_call *call);
void run_late_geometry(struct job *job);

/* reals.c: calls with 8-bit floats, or with integers beside floats, and the patterns of those. */
bool is_in_reals(const refops_call *call);
void run_conv_in_reals(struct job *job);
#define REALS_ACCEPTS                                                                              \
    "conv dtype={f8e4m3,f8e5m2,f8e4m3fnuz,f8e5m2fnuz} filter_dtype=* dst_dtype=* bias=* "          \
    "bias_dtype=* residual=* act=* clamp=* scaled=* per_channel=* saturate=* round=*;"             \
    "conv dtype={f32,f16,i8,u8} mixed=1 filter_dtype=* dst_dtype=* bias=* bias_dtype=* "           \
    "residual=* act=* clamp=* scaled=* per_channel=* src_zero=* filter_zero=* dst_zero=*"

/* pool.c */
void run_pool(struct job *job);
void run_pool_backward(struct job *job);
void run_convpool(struct job *job);

/* elemwise.c */
void run_elemwise(struct job *job);

/* reduce.c */
void run_reduce(struct job *job);

#endif
