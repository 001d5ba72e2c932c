/* The faults that the test kernel can be given, one at a time. docs/evidence/mutants.md has the
 * results. */
#ifndef REFOPS_TESTS_MUTANTS_FAULTS_H
#define REFOPS_TESTS_MUTANTS_FAULTS_H

#include <refops.h>

enum mutation {
    HONEST,
    /* Kinds known from public bug reports. */
    TAIL_SKIPPED,
    SUM_OVERRUN,
    FIRST_IMAGE,
    AXIS_MIXED,
    PAD_ENDS,
    DILATION_DROPPED,
    SAME_UNDILATED,
    SAME_NEGATIVE,
    GROUPS_FORGOTTEN,
    ROW_SHORTCUT,
    LAYOUT_GUESSED,
    NO_INTERIOR,
    GRADIENT_UNWRITTEN,
    LEFTOVER_ROWS,
    MAX_FROM_ZERO,
    MAX_FROM_LOWEST,
    NAN_LANES,
    TIE_RULE,
    INDEX_ORIGIN,
    OVERHANG_COUNTED,
    CEIL_EXTRA_WINDOW,
    PADDING_COUNTED,
    SUM_IN_F16,
    BF16_TRUNCATES,
    TF32,
    TANH_OVERFLOWS,
    INNER_BROADCAST,
    RAW_PADDING,
    PAIRS_SATURATE,
    ROUNDS_TWICE,
    SATURATES_EARLY,
    SCALE_AXIS,
    AVERAGE_TRUNCATES,
    ACCUMULATES,
    TAIL_STORE,
    TAIL_LOAD,
    ASSUMED_DENSE,
    STALE_FILTER,
    COUNT_16_BITS,
    /* Kinds that were thought of after the default suite was written. */
    GROUP_BIAS,
    FLUSHES,
    HSWISH_CONSTANT,
    LATE_RESIDUAL,
    DEPTH_UNFLIPPED,
    RELU_RAW_ZERO,
    OVERLAP_OVERWRITES,
    U8_AS_SIGNED,
    SUM_IN_I16,
    POOL_BEFORE_ACT,
    NEEDS_ALIGNMENT,
    SCRIBBLES,
    /* Kinds that have cases of their own in it. */
    F16_SATURATES,
    WEIGHTS_FLUSHED,
    WIDE_BATCH,
    /* In operators that a backend must name. */
    REDUCE_TAIL,
    MEAN_OF_LAST_AXIS,
    MIN_FROM_LARGEST,
    WINDOWS_ALIKE,
    WINDOW_END_FLOORED,
    OUT_PAD_EMPTY,
    FILTER_NOT_TRANSPOSED,
    FIRST_GROUP_BIAS,
    /* In geometry that it must name. */
    MIRROR_ON_EDGE,
    PADDING_NOT_FOLDED,
    DEPTH_NOT_CIRCULAR,
    CUTS_THE_FRONT,
    /* Kinds that the covering design and the new-key run were made for. */
    LONG_ROW,
    WIDE_PADDING,
    TAP_IN_8_BITS,
    F16_DIVISOR,
    SPLIT_SUMS,
    BATCH_TAIL,
    DILATED_EXTENT,
    STALE_CLAMP,
    STALE_SCALE,
    SHIFT_LEFT,
    /* With 8-bit floats, and with integers beside floats: reals.c. */
    FP8_SATURATES,
    FNUZ_AS_OCP,
    FP8_FLUSHED,
    FP8_TRUNCATES,
    SUM_IN_14_BITS,
    SCALE_INVERTED,
    BIAS_SCALED,
    WEIGHTS_UNCENTRED,
    ONE_WEIGHT_SCALE,
    /* In functions that a backend must name (functions.c). */
    HONEST_FUNCTIONS,
    OTHER_GELU,
    GELU_CUBIC,
    GELU_SATURATES,
    ALPHA_IGNORED,
    LEAKY_AS_MAX,
    SILU_OVERFLOWS,
    SOFTPLUS_OVERFLOWS,
    SOFTPLUS_THRESHOLD,
    MISH_OVERFLOWS,
    HARDSIGMOID_SLOPE,
    PRELU_DROPS_NAN,
    CLAMP_FROM_ZERO,
    STALE_ALPHA,
    /* In chains (chain.c). */
    HONEST_CHAINS,
    THIRD_STAGE_MISSING,
    SCALE_BEFORE_SHIFT,
    POOL_BEFORE_SILU,
    B_WRONG_AXIS,
    B_FIRST_IMAGE,
    B_ROW_REPEATED,
    B_TABLE_FULL,
    B_SHARED,
    CONSTANT_IN_F16,
    TILE_IN_F16,
    STAGE_SQUARE_WINDOW,
    STAGE_UNDILATED,
    STAGE_OVERHANG,
    STALE_STAGE,
    STALE_FUNCTION,
    STALE_B,
    MUTATION_COUNT
};

/* The honest kernel whose `accepts` takes all of a faulty one's cases. */
static inline enum mutation twin_of(enum mutation mutation)
{
    if (mutation >= HONEST_FUNCTIONS && mutation <= STALE_ALPHA)
        return HONEST_FUNCTIONS;
    return mutation >= HONEST_CHAINS && mutation <= STALE_B ? HONEST_CHAINS : HONEST;
}

struct mutant {
    const char *name;
    refops_op op;
    const char *summary;
    const char *cause; /* the id that diagnosis must give; "" if the first failure gets none */
    const char *where; /* a regular expression for the report */
};

extern const struct mutant MUTANTS[MUTATION_COUNT];

#endif
