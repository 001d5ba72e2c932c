/* The keys of an `accepts` pattern, one row each: how to read one from a sketch and to change it.
 */
#ifndef REFOPS_ACCEPTS_TRAIT_H
#define REFOPS_ACCEPTS_TRAIT_H

#include "generate/random_case.h"

/* In the order that fitting changes them: each may undo only those after it. */
enum trait_id {
    TRAIT_RANK,
    TRAIT_LAYOUT,
    TRAIT_DST_LAYOUT,
    TRAIT_FILTER_LAYOUT,
    TRAIT_DTYPE,
    TRAIT_FILTER_DTYPE,
    TRAIT_DST_DTYPE,
    TRAIT_SCALED,
    TRAIT_FN,
    TRAIT_BROADCAST,
    TRAIT_MODE,
    TRAIT_POOL_MODE,
    TRAIT_KERNEL,
    TRAIT_CONV_STRIDE,
    TRAIT_CONV_DILATION,
    TRAIT_CONV_PAD,
    TRAIT_CONV_PAD_END,
    TRAIT_WINDOW,
    TRAIT_STRIDE,
    TRAIT_DILATION,
    TRAIT_PAD,
    TRAIT_PAD_END,
    TRAIT_CEIL,
    TRAIT_POOL_WINDOW,
    TRAIT_POOL_STRIDE,
    TRAIT_POOL_DILATION,
    TRAIT_POOL_PAD,
    TRAIT_POOL_PAD_END,
    TRAIT_POOL_CEIL,
    TRAIT_DEPTHWISE,
    TRAIT_GROUPS,
    TRAIT_GROUP_CHANNELS,
    TRAIT_GROUP_OUT_CHANNELS,
    TRAIT_CHANNELS,
    TRAIT_OUT_CHANNELS,
    TRAIT_BATCH,
    TRAIT_SIZE,
    TRAIT_OUT_SIZE,
    TRAIT_BIAS,
    TRAIT_BIAS_DTYPE,
    TRAIT_RESIDUAL,
    TRAIT_ACT,
    TRAIT_CLAMP,
    TRAIT_FLIP,
    TRAIT_INDEX,
    TRAIT_INDEX_DTYPE,
    TRAIT_SRC_ZERO,
    TRAIT_FILTER_ZERO,
    TRAIT_DST_ZERO,
    TRAIT_PER_CHANNEL,
    TRAIT_TIES,
    TRAIT_NAN,
    TRAIT_ROUND,
    TRAIT_REQUANT,
    TRAIT_MATH,
    TRAIT_COUNT
};

enum trait_kind {
    KIND_COUNT, /* 1 or more */
    KIND_FLAG,
    KIND_ZERO_POINT,
    KIND_WORD,
    KIND_DTYPE,
    KIND_LAYOUT,
    /* One number per spatial axis. */
    KIND_SIZES,
    KIND_TAPS,
    KIND_STRIDE,
    KIND_DILATION,
    KIND_PAD,
    KIND_PAD_END
};

struct trait {
    const char *name;
    enum trait_kind kind;
    unsigned ops;       /* bit `op` is set for each operator that has it */
    size_t field;       /* its offset in a sketch, or 0 if it is worked out */
    const char *preset; /* of a feature: what a pattern that does not name it takes */
    struct names words;
};

extern const struct trait TRAITS[TRAIT_COUNT];

/* TRAIT_COUNT if the operator has no such key. */
enum trait_id trait_named(const char *name, refops_op op);

static inline bool trait_is_per_axis(enum trait_id id)
{
    return TRAITS[id].kind >= KIND_SIZES;
}

/* Whether it means anything for this case: a float has no zero point, an average no index. */
bool trait_applies(enum trait_id id, const struct sketch *sketch);

/* Whether a per-axis trait belongs to the pooling stage, and not the convolution. */
bool trait_is_of_pool(enum trait_id id);

/* Not for layouts. `slot` matters only to a per-axis trait. */
int64_t trait_get(enum trait_id id, const struct sketch *sketch, int slot);

/* It changes whatever else must change with it, but does not repair the sketch. */
void trait_set(enum trait_id id, struct sketch *sketch, int slot, int64_t value, struct rng *rng);

#endif
