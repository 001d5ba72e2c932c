/* Tensors, parameters and errors.
 *
 * Zero means "default" in every struct, so start each from {0} or a designated initialiser.
 * Later releases take new fields from `reserved`, which must be zero; sizes never change.
 * Field and enumerator names follow the case keys (docs/reference/cases.md). */
#ifndef REFOPS_TYPES_H
#define REFOPS_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define REFOPS_VERSION "0.2.0"
#define REFOPS_MAX_RANK 12
#define REFOPS_MAX_STAGES 8
#define REFOPS_API __attribute__((visibility("default")))

typedef enum refops_status {
    REFOPS_OK = 0,
    REFOPS_MISMATCH = 1,  /* a result was judged, and is wrong */
    REFOPS_BAD_INPUT = 2, /* the message names the key or file */
    REFOPS_TOO_LARGE = 3, /* past max_bytes, max_terms or a fixed limit */
    REFOPS_NO_MEMORY = 4,
    REFOPS_IO_ERROR = 5,
    REFOPS_BACKEND_ERROR = 6,
    REFOPS_INTERNAL_ERROR = 7, /* refops found a fault in itself, and gives no verdict */
    REFOPS_UNSUPPORTED = 77    /* nothing could be run or judged */
} refops_status;

/* Filled when a call fails. Every call also takes NULL. */
typedef struct refops_error {
    refops_status status;
    char message[1020];
} refops_error;

typedef enum refops_dtype {
    REFOPS_DTYPE_DEFAULT = 0, /* f32 for an input; for an output, what the operator gives */
    REFOPS_F32,
    REFOPS_F16,
    REFOPS_BF16,
    REFOPS_I8,
    REFOPS_U8,
    REFOPS_I32,
    REFOPS_I64, /* for indices, and for the bias and sum of a convolution of i16 */
    REFOPS_U16, /* these three are for indices */
    REFOPS_U32,
    REFOPS_U64,
    REFOPS_I16,
    REFOPS_F64, /* only arrives in files */
    /* For filters. Two elements share a byte: that at an even offset is in its low four bits. */
    REFOPS_I4,
    REFOPS_U4,
    /* 8-bit floats. */
    REFOPS_F8E4M3, /* OCP's, also called e4m3fn */
    REFOPS_F8E5M2,
    REFOPS_F8E4M3FNUZ,
    REFOPS_F8E5M2FNUZ
} refops_dtype;

/* A view of the caller's memory, which may have any alignment. Inputs are only read. */
typedef struct refops_tensor {
    void *data; /* the element whose indices are all 0 */
    refops_dtype dtype;
    int rank;
    const char *layout;               /* "nhwc", "oihw4i4o", ...; NULL is the default */
    int64_t shape[REFOPS_MAX_RANK];   /* as stored */
    int64_t strides[REFOPS_MAX_RANK]; /* in elements, of either sign; all 0 means dense */
    int64_t reserved[4];
} refops_tensor;

typedef enum refops_op {
    REFOPS_CONV = 0,
    REFOPS_CONV_BACKWARD_DATA,
    REFOPS_CONV_BACKWARD_FILTER,
    REFOPS_POOL,
    REFOPS_POOL_BACKWARD,
    REFOPS_CONVPOOL,
    REFOPS_ELEMWISE,
    REFOPS_REDUCE,
    REFOPS_ADAPTIVE_POOL,
    REFOPS_ADAPTIVE_POOL_BACKWARD,
    REFOPS_CONV_TRANSPOSE
} refops_op;

typedef enum refops_fn {
    /* The activations, which `act` takes too. */
    REFOPS_IDENTITY = 0,
    REFOPS_RELU,
    REFOPS_SIGMOID,
    REFOPS_TANH,
    REFOPS_HSWISH,
    /* Functions of a and b. */
    REFOPS_ADD,
    REFOPS_SUB,
    REFOPS_MUL,
    REFOPS_MAX,
    REFOPS_MIN,
    REFOPS_ADD_RELU,
    REFOPS_ADD_SIGMOID,
    /* More activations. */
    REFOPS_SILU,
    REFOPS_GELU,
    REFOPS_GELU_TANH,
    REFOPS_MISH,
    REFOPS_SOFTPLUS,
    REFOPS_ELU,
    REFOPS_LEAKY_RELU,
    REFOPS_HARDSIGMOID,
    REFOPS_CLAMP, /* the identity, and then the parameters' clamp */
    /* More functions of a and b. */
    REFOPS_PRELU,
    REFOPS_DIV,
    /* An activation. */
    REFOPS_ROUND
} refops_fn;

typedef enum refops_reduction {
    REFOPS_REDUCE_SUM = 1,
    REFOPS_REDUCE_MEAN,
    REFOPS_REDUCE_MAX,
    REFOPS_REDUCE_MIN
} refops_reduction;

typedef enum refops_padding {
    REFOPS_PAD_EXPLICIT = 0, /* pad_begin and pad_end */
    REFOPS_PAD_SAME,         /* the output is ceil(input / stride); an odd cell goes last */
    REFOPS_PAD_SAME_LOWER    /* likewise; an odd cell goes first */
} refops_padding;

/* What a convolution's padding holds, shown for 2 cells on each side of a b c d. */
typedef enum refops_pad_mode {
    REFOPS_PAD_ZEROS = 0,
    REFOPS_PAD_REFLECT,   /* c b | a b c d | c b */
    REFOPS_PAD_REPLICATE, /* a a | a b c d | d d */
    REFOPS_PAD_CIRCULAR   /* c d | a b c d | a b */
} refops_pad_mode;

typedef enum refops_pool_mode {
    REFOPS_POOL_MAX = 0,
    REFOPS_POOL_AVG,
    REFOPS_POOL_AVG_EXCLUDE_PAD
} refops_pool_mode;

typedef enum refops_index {
    REFOPS_INDEX_NONE = 0,
    REFOPS_INDEX_IMAGE, /* row-major in one unpadded image plane */
    REFOPS_INDEX_WINDOW /* row-major in the window, padding counted */
} refops_index;

typedef enum refops_ties {
    REFOPS_TIES_FIRST = 0,
    REFOPS_TIES_LAST,
    REFOPS_TIES_ALL,
    REFOPS_TIES_ANY,
    REFOPS_TIES_SPLIT /* equal maxima share the gradient evenly */
} refops_ties;

typedef enum refops_max_init {
    REFOPS_MAX_INIT_INFINITY = 0, /* a maximum starts at -inf */
    REFOPS_MAX_INIT_LOWEST        /* at the dtype's lowest finite value, and never gives less */
} refops_max_init;

typedef enum refops_nan { REFOPS_NAN_PROPAGATE = 0, REFOPS_NAN_IGNORE, REFOPS_NAN_ANY } refops_nan;

typedef enum refops_requant {
    REFOPS_REQUANT_FLOAT = 0,
    REFOPS_REQUANT_FIXED,
    REFOPS_REQUANT_EXACT,
    REFOPS_REQUANT_FIXED_SINGLE,
    REFOPS_REQUANT_FIXED_DOUBLE
} refops_requant;

typedef enum refops_round {
    REFOPS_ROUND_EVEN = 0,
    REFOPS_ROUND_AWAY,
    REFOPS_ROUND_UP,     /* to nearest, ties toward +inf */
    REFOPS_ROUND_ZERO,   /* truncation */
    REFOPS_ROUND_NEAREST /* as even, but a kernel's ties may go either way */
} refops_round;

typedef enum refops_math { REFOPS_MATH_EXACT = 0, REFOPS_MATH_SEQUENTIAL } refops_math;

typedef enum refops_acc { REFOPS_ACC_F32 = 0, REFOPS_ACC_F16, REFOPS_ACC_BF16 } refops_acc;

typedef enum refops_operands {
    REFOPS_OPERANDS_FULL = 0,
    REFOPS_OPERANDS_TF32,
    REFOPS_OPERANDS_BF16,
    REFOPS_OPERANDS_F16,
    REFOPS_OPERANDS_TF32X3 /* each is the sum of two tf32 numbers, and a product of three */
} refops_operands;

typedef enum refops_transform {
    REFOPS_TRANSFORM_NONE = 0,
    REFOPS_TRANSFORM_WINOGRAD2,
    REFOPS_TRANSFORM_WINOGRAD4,
    REFOPS_TRANSFORM_ANY
} refops_transform;

typedef enum refops_bound {
    REFOPS_BOUND_LIKELY = 0, /* the proven interval, and inside it the own-data rule */
    REFOPS_BOUND_PROVEN
} refops_bound;

/* Applied last, in the output's stored units. */
typedef struct refops_clamp {
    int has_min, has_max;
    double min, max;
} refops_clamp;

/* For integers and 8-bit floats. Each array is NULL or holds one value per output channel. */
typedef struct refops_quant {
    float src_scale, filter_scale; /* 0 means 1 */
    float dst_scale;               /* 0: the sum is not scaled */
    int32_t src_zero, filter_zero, dst_zero;
    refops_requant requant;
    const float *filter_scales;          /* instead of filter_scale */
    const int32_t *filter_zeros;         /* instead of filter_zero */
    const int32_t *multipliers, *shifts; /* fixed_single, fixed_double; NULL: from the scales */
    int64_t reserved[4];
} refops_quant;

/* Per-axis arrays start at the outermost spatial axis: {w}, {h, w} or {d, h, w}. */
typedef struct refops_conv_params {
    int64_t stride[3], dilation[3]; /* 0 means 1 */
    int64_t pad_begin[3], pad_end[3];
    refops_padding padding;
    int flip;       /* 0 cross-correlation, 1 true convolution */
    int64_t groups; /* 0: 1, or the size of the filter's g axis */
    refops_fn act;
    refops_clamp clamp;
    refops_quant quant;
    double alpha; /* of leaky_relu and elu, rounded to f32; 0 means 0.01 and 1 */
    /* Of src and dst, in all groups, where a last block is padded; 0: all that are stored. */
    int64_t channels, out_channels;
    refops_pad_mode pad_mode;
    int64_t out_pad[3]; /* of conv_transpose: more cells at the end of dst */
    int64_t reserved[9];
} refops_conv_params;

typedef struct refops_pool_params {
    refops_pool_mode mode;
    int64_t window[3];
    int64_t stride[3];   /* 0 means the window */
    int64_t dilation[3]; /* 0 means 1 */
    int64_t pad_begin[3], pad_end[3];
    refops_padding padding;
    int ceil;
    refops_index index;
    refops_ties ties;
    int32_t zero; /* the zero point of integer data, which padding stands for */
    refops_clamp clamp;
    refops_max_init max_init;
    int divisor;      /* of every average; 0: what `mode` counts */
    int64_t out[3];   /* of adaptive_pool, which leaves `window` to `ceil` at 0 */
    int64_t channels; /* as in refops_conv_params; 0 in a convpool or a stage */
    int64_t reserved[11];
} refops_pool_params;

typedef struct refops_elemwise_params {
    refops_fn fn;
    int64_t axes;               /* of reduce: bit i is set if axis i is reduced; 0 means all */
    refops_reduction reduction; /* its key `fn` */
    double alpha;               /* as in refops_conv_params */
    refops_clamp clamp;         /* for fn=clamp */
    int64_t reserved[2];
} refops_elemwise_params;

/* For an elemwise of i8, u8 or i16: a real value is scale * (stored - zero). If every scale and
 * zero point is 0, the function applies to the stored values. In a resolved call, a_scale is then 0
 * too, and otherwise all are filled in. */
typedef struct refops_elemwise_quant {
    float a_scale;   /* 0 means 1, or in a stage that of the result so far, as does a_zero */
    float b_scale;   /* 0 means a_scale */
    float dst_scale; /* 0: dst has the scale and the zero point of a */
    int32_t a_zero, b_zero, dst_zero;
    refops_requant requant;
    int64_t reserved[8];
} refops_elemwise_quant;

typedef struct refops_options {
    /* What the reference is. */
    refops_math math;
    refops_round round;
    refops_nan nan;
    /* Allowances: what the kernel under test may do (docs/reference/numerics.md). */
    refops_acc acc;
    refops_operands operands;
    int ftz;
    refops_transform transform;
    /* How refops works. None of these changes a result. */
    int plain;         /* 1: only the plain loops */
    int threads;       /* 0: one per processor */
    int64_t max_bytes; /* of tensors that refops allocates; 0: 8 GiB */
    int64_t max_terms; /* of products or taps to sum; 0: 10^12 */
    /* More that is known of the kernel. */
    refops_bound bound;
    int depth;    /* the most additions that any term passes through; 0: any number */
    int acc_bits; /* the significant bits that its sums keep; 0: those of acc */
    int saturate; /* 1: storing an 8-bit float stops at the largest finite value */
    int64_t reserved[14];
} refops_options;

/* One spatial axis: output o, tap k reads input o * stride - pad_begin + k * dilation.
 * In a conv_transpose, input i, tap k adds to output i * stride - pad_begin + k * dilation.
 * In an adaptive_pool whose output does not divide its input, stride is 0 and taps is that of the
 * longest window: o reads from floor(o * input / output) to ceil((o + 1) * input / output) - 1. */
typedef struct refops_axis {
    int64_t input, output, taps, stride, dilation, pad_begin, pad_end;
} refops_axis;

/* The logical sizes of a convolution or pooling, whatever the layouts. Backward operators
 * describe their forward one. */
typedef struct refops_geometry {
    int spatial_rank;
    int64_t batch, src_channels, dst_channels, groups;
    refops_axis conv[3], pool[3]; /* always d, h, w; an unused axis or stage has size 1 */
    int64_t reserved[8];
} refops_geometry;

/* One use of an operator: its parameters and tensors. What it does not use stays NULL.
 *
 *   op                    reads                                   writes
 *   conv                  src filter [bias] [residual]            dst
 *   conv_backward_data    dst_grad filter [bias]                  src_grad
 *   conv_backward_filter  src dst_grad                            filter_grad
 *   pool                  src                                     dst [index]
 *   pool_backward         dst_grad; for max, src or a saved index src_grad
 *   convpool              src filter [bias]                       dst
 *   elemwise              a [b]                                   dst
 *   reduce                a; its parameters are in `elemwise`     dst
 *   conv_transpose: as conv
 *   adaptive_pool, adaptive_pool_backward: as pool and pool_backward
 *
 * Outputs must not overlap inputs, but for an elemwise done in place.
 *
 * `then` makes a chain (docs/reference/chains.md) of up to REFOPS_MAX_STAGES stages. A stage is a
 * call that sets only op, that operator's parameters, `quant`, `b` and `then`: its first input is
 * the result so far. The first call's dst takes the last stage's result. */
typedef struct refops_call {
    refops_op op;
    const refops_conv_params *conv;
    const refops_pool_params *pool;
    const refops_elemwise_params *elemwise;
    const refops_options *options;
    const refops_tensor *src, *filter, *bias, *residual, *dst, *index;
    const refops_tensor *dst_grad, *src_grad, *filter_grad;
    const refops_tensor *a, *b;
    void *workspace;
    size_t workspace_bytes;
    const refops_geometry *geometry; /* set by refops in the calls that it hands out */
    const struct refops_call *then;
    const refops_elemwise_quant *quant; /* of an elemwise with scales, or else NULL */
    int64_t reserved[14];
} refops_call;

#endif
