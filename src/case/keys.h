/* The keys of a case, one row each. The rows drive parsing, printing, help and suggestions. */
#ifndef REFOPS_CASE_KEYS_H
#define REFOPS_CASE_KEYS_H

#include "core/names.h"
#include "core/role.h"

#include <stdbool.h>

/* In printed order. */
enum key {
    /* Input tensors: these equal their roles. */
    KEY_SRC = ROLE_SRC,
    KEY_DST_GRAD = ROLE_DST_GRAD,
    KEY_FILTER = ROLE_FILTER,
    KEY_BIAS = ROLE_BIAS,
    KEY_RESIDUAL = ROLE_RESIDUAL,
    KEY_A = ROLE_A,
    KEY_B = ROLE_B,
    /* One value per output channel. */
    KEY_FILTER_SCALE,
    KEY_FILTER_ZERO,
    KEY_MULTIPLIER,
    KEY_SHIFT,

    KEY_LAYOUT,
    KEY_DST_LAYOUT,
    KEY_FILTER_LAYOUT,

    KEY_FN,
    KEY_MODE,
    KEY_WINDOW,
    KEY_STRIDE,
    KEY_DILATION,
    KEY_PAD,
    KEY_PAD_END,
    KEY_CEIL,
    KEY_GROUPS,
    KEY_FLIP,
    KEY_ACT,
    KEY_POOL_MODE,
    KEY_POOL_WINDOW,
    KEY_POOL_STRIDE,
    KEY_POOL_DILATION,
    KEY_POOL_PAD,
    KEY_POOL_PAD_END,
    KEY_POOL_CEIL,
    KEY_CLAMP_MIN,
    KEY_CLAMP_MAX,
    KEY_INDEX,
    KEY_INDEX_DTYPE,
    KEY_TIES,
    KEY_NAN,
    KEY_DTYPE,
    KEY_FILTER_DTYPE,
    KEY_BIAS_DTYPE,
    KEY_RESIDUAL_DTYPE,
    KEY_B_DTYPE,
    KEY_DST_DTYPE,
    KEY_SRC_SCALE,
    KEY_DST_SCALE,
    KEY_SRC_ZERO,
    KEY_DST_ZERO,
    KEY_REQUANT,
    KEY_ROUND,
    KEY_MATH,
    KEY_DATA,
    KEY_SEED,
    KEY_FILTER_BITS,
    KEY_PER_CHANNEL,
    KEY_ACC,
    KEY_OPERANDS,
    KEY_FTZ,
    KEY_TRANSFORM,
    KEY_FORMAT,
    KEY_COUNT
};

enum {
    TENSOR_KEY_COUNT = KEY_FILTER_SCALE,
    SOURCE_KEY_COUNT = KEY_LAYOUT,
    CHANNEL_KEY_COUNT = SOURCE_KEY_COUNT - TENSOR_KEY_COUNT,
    LAYOUT_KEY_COUNT = KEY_FN - KEY_LAYOUT
};

enum value_kind {
    VALUE_TENSOR,   /* a file, a shape or `auto` */
    VALUE_CHANNELS, /* a file, or one number for all channels */
    VALUE_LAYOUT,
    VALUE_WORD,    /* one of `words` */
    VALUE_FLAG,    /* 0 or 1 */
    VALUE_INTEGER, /* from `least` to `most` */
    VALUE_AXES,    /* one such integer, one per spatial axis, or one of `words` */
    VALUE_DTYPE,
    VALUE_SCALE, /* a positive f32 */
    VALUE_REAL
};

struct key_row {
    const char *name;
    enum value_kind kind;
    unsigned ops;       /* bit `op` is set for each operator that takes it */
    const char *preset; /* the default, if that is a constant */
    const char *help;   /* one line */
    struct names words;
    int64_t least, most;
    bool is_allowance; /* it says what the kernel may do, and changes no input */
};

extern const struct key_row KEYS[KEY_COUNT];

/* In any letter case. KEY_COUNT if there is none. */
enum key key_named(const char *name);

/* The same, but the message for an unknown key gives the nearest that `op` takes. */
refops_status key_find(const char *name, refops_op op, enum key *key, refops_error *error);

bool key_applies(enum key key, refops_op op);

struct key_values {
    char text[160];
};

/* What the key takes, for help and messages: "max, avg or avg_exclude_pad". */
struct key_values key_values(enum key key);

#endif
