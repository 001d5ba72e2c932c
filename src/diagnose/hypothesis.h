/* Guesses at what a wrong kernel computed. Each is a changed copy of the problem, which the plain
 * loops then recompute, with at most one change that no parameter can express. */
#ifndef REFOPS_DIAGNOSE_HYPOTHESIS_H
#define REFOPS_DIAGNOSE_HYPOTHESIS_H

#include "diagnose/evidence.h"

/* A change to a convolution's products or their sum. */
enum twist {
    TWIST_NONE,
    TWIST_CUT_OPERANDS,   /* to `format`, by `rounding` */
    TWIST_NARROW_SUM,     /* every partial sum is rounded to `format` */
    TWIST_RAW_PADDING,    /* padding holds 0, and not the zero point */
    TWIST_EDGE_PADDING,   /* padding repeats the nearest pixel */
    TWIST_WRAPPED_ROWS,   /* padding left and right is the neighbouring row's end */
    TWIST_FIRST_GROUP,    /* every group reads the first one's channels */
    TWIST_FEWER_CHANNELS, /* only the first `number` of a group are summed */
    TWIST_TAP_DROPPED,    /* tap `number`, in row-major order */
    TWIST_BIAS_TWICE,
    TWIST_SATURATED_PAIRS,
    TWIST_EARLY_SATURATION,
    TWIST_SHIFT_TIES_UP /* in the second rounding of fixed_double */
};

/* A change to a finished element of any operator. */
enum finish {
    FINISH_NONE,
    FINISH_MAX_FROM,     /* a maximum starts at `start` */
    FINISH_ZERO_PADDING, /* a maximum at the border starts at 0 */
    FINISH_ADDED_TO_OLD, /* to what the output held */
    FINISH_NO_OVERFLOW,  /* the store stops at the largest finite number */
    FINISH_GLOBAL_INDEX, /* counted from the tensor's start */
    FINISH_COLUMN_INDEX, /* column-major */
    FINISH_PADDED_INDEX  /* in the padded image */
};

struct hypothesis {
    const struct evidence *evidence;
    struct problem problem; /* borrows what the original owns, and is never released */
    struct view got;        /* how to read the kernel's output */
    enum twist twist;
    enum finish finish;
    const struct format *format;
    enum rounding rounding;
    bool channels_outside, rounds_products; /* for TWIST_NARROW_SUM */
    int64_t number;
    double start;
    char text[200];
};

/* A kind of fault, which may come in several variants. A list of them has the likeliest first, and
 * ends with a NULL id. */
struct suspect {
    const char *id;
    int variants;
    /* Changes a fresh hypothesis and words it. False if the variant does not apply. */
    bool (*suppose)(struct hypothesis *hypothesis, int variant);
};

/* Sets the text, and returns true. */
__attribute__((format(printf, 2, 3))) bool hypothesis_say(struct hypothesis *hypothesis,
                                                          const char *format, ...);

/* Whether the plain loops can run the changed problem: every window still has a divisor. */
bool hypothesis_is_sound(const struct hypothesis *hypothesis);

/* What the supposed kernel may store. */
struct range hypothesis_predict(const struct hypothesis *hypothesis, const int64_t *at);

#endif
