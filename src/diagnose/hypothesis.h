/* Guesses at what a wrong kernel computed. Each is a changed copy of the problem, which the plain
 * loops then recompute, with at most one change that no parameter can express. */
#ifndef REFOPS_DIAGNOSE_HYPOTHESIS_H
#define REFOPS_DIAGNOSE_HYPOTHESIS_H

#include "diagnose/survey.h"

/* A change to a convolution's products or their sum. */
enum twist {
    TWIST_NONE,
    TWIST_CUT_OPERANDS,   /* to `format`, by `rounding` */
    TWIST_NARROW_SUM,     /* every partial sum is rounded to `format` */
    TWIST_SPLIT_SUM,      /* parts of `number` terms are summed well, then rounded to `format` */
    TWIST_ALIGNED_SUM,    /* blocks of `number` products are cut to FP8_UNIT_BITS */
    TWIST_SCALED_BIAS,    /* a float bias is scaled with the products */
    TWIST_FIRST_TERMS,    /* only the first `number` terms are summed */
    TWIST_FIRST_TAPS,     /* only the first `number` taps of each axis */
    TWIST_RAW_PADDING,    /* padding holds 0, and not the zero point */
    TWIST_NARROW_CENTRED, /* src less its zero point wraps in 8 signed bits */
    TWIST_EDGE_PADDING,   /* padding repeats the nearest pixel */
    TWIST_WRAPPED_ROWS,   /* padding left and right is the neighbouring row's end */
    TWIST_WRAPPED_PLANES, /* likewise, on into the next plane; with `number`, only on the left */
    TWIST_FIRST_GROUP,    /* every group reads the first one's channels */
    TWIST_FEWER_CHANNELS, /* only the first `number` of a group are summed */
    TWIST_TAP_DROPPED,    /* tap `number`, in row-major order */
    TWIST_AXIS_FLIPPED,   /* the filter, on axis `number` alone */
    TWIST_BIAS_TWICE,
    TWIST_WRAPPED_SUM, /* in 32 bits; with `number`, only the bias */
    TWIST_SATURATED_PAIRS,
    TWIST_EARLY_SATURATION,
    TWIST_SHIFT_TIES_UP /* in the second rounding of fixed_double */
};

/* What the fp8 matrix units of NVIDIA's Ada and Hopper keep of a sum. */
enum { FP8_UNIT_BITS = 14 };

/* A change to a finished element of any operator. */
enum finish {
    FINISH_NONE,
    FINISH_MAX_FROM,      /* a maximum starts at `start` */
    FINISH_ZERO_PADDING,  /* a maximum at the border starts at 0 */
    FINISH_ADDED_TO_OLD,  /* to what the output held */
    FINISH_NO_OVERFLOW,   /* the store stops at the largest finite number */
    FINISH_LATE_RESIDUAL, /* the residual is added to the activation's result */
    FINISH_FLUSHED,       /* no subnormal is stored */
    FINISH_NAN_TO_BOUND,  /* NaN becomes `start` */
    FINISH_NARROWED,      /* to `format` */
    FINISH_GLOBAL_INDEX,  /* counted from the tensor's start */
    FINISH_COLUMN_INDEX,  /* column-major */
    FINISH_PADDED_INDEX   /* in the padded image */
};

struct hypothesis {
    const struct evidence *evidence;
    struct problem problem; /* borrows what the original owns, and is never released */
    struct view got;        /* how to read the kernel's output */
    const struct survey *survey;
    enum twist twist;
    enum finish finish;
    const struct format *format;
    enum rounding rounding;
    bool loops_swapped; /* the two of conv_loops, for twists that depend on the terms' order */
    bool rounds_terms;  /* TWIST_NARROW_SUM: the products too. TWIST_CUT_OPERANDS: the addends */
    bool wide_total;    /* TWIST_SPLIT_SUM, TWIST_ALIGNED_SUM: the parts are added in f32 */
    bool is_prompted;   /* rare inputs point to it: one value throughout bears it out, and no weak
                           rival counts */
    bool is_plainest;   /* if it fits the errors' region, it rivals one that fits everywhere */
    int direction;      /* 1 or -1 if it has an opposite, which is then a rival; else 0 */
    int64_t number;
    double start;
    void *copies[ROLE_COUNT]; /* inputs that it has changed, and owns */
    char text[200];
    char key[32]; /* "ftz=1", if a case can say that the kernel does this */
};

/* A kind of fault, which may come in several variants. A list of them has the likeliest first, and
 * ends with a NULL id. */
struct suspect {
    const char *id;
    int variants;
    /* Changes a fresh hypothesis and words it. False if the variant does not apply. */
    bool (*suppose)(struct hypothesis *hypothesis, int variant);
    /* NULL, or earlier suspects' ids. If it fits with one, they say the same, and are no rivals. */
    const char *restates;
};

/* Sets the text, and returns true. */
__attribute__((format(printf, 2, 3))) bool hypothesis_say(struct hypothesis *hypothesis,
                                                          const char *format, ...);

/* Sets the key, ends the text with it, and returns true. */
bool hypothesis_name_key(struct hypothesis *hypothesis, const char *key, const char *value);

void hypothesis_start(struct hypothesis *hypothesis, const struct evidence *evidence,
                      const struct survey *survey);
void hypothesis_release(struct hypothesis *hypothesis);
void hypothesis_set_numerics(struct hypothesis *hypothesis, struct numerics numerics);

/* Whether it is the problem as it was asked, and so cannot explain an error. */
bool hypothesis_changes_nothing(const struct hypothesis *hypothesis);

/* Whether the plain loops can run the changed problem: every window still has a divisor. */
bool hypothesis_is_sound(const struct hypothesis *hypothesis);

/* A convolution of floats, alone: its products can be retold. */
bool hypothesis_sums_floats(const struct hypothesis *hypothesis);

#endif
