/* The keys of a case, one row each. The rows drive parsing, printing, help, `accepts`, fitting,
 * shrinking and the registry's cache. */
#ifndef REFOPS_CASE_KEYS_H
#define REFOPS_CASE_KEYS_H

#include "core/names.h"
#include "core/role.h"

#include <stdbool.h>

/* In printed order. Further rows may follow, and need an enumerator only if code names them. */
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
    /* The tensor `index`, where it is an input. */
    KEY_SAVED_INDEX,

    KEY_LAYOUT,
    KEY_DST_LAYOUT,
    KEY_FILTER_LAYOUT,

    KEY_FN,
    KEY_REDUCTION, /* spelt `fn` too */
    KEY_AXES,
    KEY_MODE,
    KEY_OUT,
    KEY_WINDOW,
    KEY_STRIDE,
    KEY_DILATION,
    KEY_PAD,
    KEY_PAD_END,
    KEY_OUT_PAD,
    KEY_CEIL,
    KEY_GROUPS,
    KEY_FLIP,
    KEY_PAD_MODE,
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
    KEY_ALPHA,
    KEY_A_SCALE,
    KEY_A_ZERO,
    KEY_B_SCALE,
    KEY_B_ZERO,
    KEY_CHANNELS,
    KEY_OUT_CHANNELS,
    KEY_BOUND,
    KEY_DEPTH,
    KEY_DIVISOR,
    KEY_MAX_INIT,
    KEY_ACC_BITS,
    KEY_SATURATE,

    MAX_KEYS = 96
};

extern const enum key KEY_COUNT;

enum {
    TENSOR_KEY_COUNT = KEY_FILTER_SCALE,
    SOURCE_KEY_COUNT = KEY_LAYOUT,
    CHANNEL_KEY_COUNT = KEY_SAVED_INDEX - TENSOR_KEY_COUNT,
    LAYOUT_KEY_COUNT = KEY_FN - KEY_LAYOUT
};

enum value_kind {
    VALUE_TENSOR,   /* a file, a shape or `auto` */
    VALUE_CHANNELS, /* a file, or one number for all channels */
    VALUE_LAYOUT,
    VALUE_WORD,     /* one of `words` */
    VALUE_FLAG,     /* 0 or 1 */
    VALUE_INTEGER,  /* from `least` to `most` */
    VALUE_AXES,     /* one such integer, one per spatial axis, or one of `words` */
    VALUE_AXIS_SET, /* axes by number, held as bits */
    VALUE_DTYPE,
    VALUE_SCALE, /* a positive f32 */
    VALUE_REAL
};

/* What a key is to a backend (docs/reference/suites.md). */
enum key_class {
    CLASS_FEATURE,    /* at its default, unless `accepts` names it */
    CLASS_SHAPE,      /* anything, unless `accepts` names it */
    CLASS_CONVENTION, /* a feature that `allow` may set */
    CLASS_ALLOWANCE,  /* what the kernel may do; only `allow` sets it */
    CLASS_RECIPE,     /* how inputs are generated; no backend sees it */
    CLASS_DETAIL      /* `accepts` covers it under another name, such as `scaled` */
};

/* Properties of an operator, as bits. */
enum {
    OP_SLIDES = 1, /* it convolves or pools */
    OP_CONVOLVES = 2,
    OP_POOLS = 4,
    OP_ONLY_POOLS = 8,
    OP_FORWARD = 16,
    OP_TAKES_FN = 32,
    OP_REDUCES = 64,
    OP_ADAPTS = 128,
    OP_STRIDES = 256, /* it slides, and does not adapt */
    OP_ACTIVATES = 512,
    OP_CLAMPS = 1024,
    OP_TRANSPOSES = 2048,
    OP_RESCALES = 4096,  /* it convolves, or is elemwise */
    OP_QUANTISED = 8192, /* that, or it pools */
    OP_FIRST_ROLE = 16384
};
#define OP_HAS(role) (OP_FIRST_ROLE << (role))

bool op_is(refops_op op, unsigned properties);

/* A member of a public parameter struct. fields.h reads and writes it. */
struct key_field {
    enum { PART_NONE, PART_CONV, PART_POOL, PART_ELEMWISE, PART_QUANT, PART_OPTIONS } part;
    enum { FIELD_INT, FIELD_INT64, FIELD_FLOAT, FIELD_DOUBLE } type;
    size_t offset;
    const char *member; /* as C spells it: "quant.src_zero", "stride[0]" */
};

struct key_row {
    const char *name;
    enum value_kind kind;
    unsigned needs;     /* the operators with all these properties take it */
    const char *preset; /* the default, if that is a constant; a field of 0 stands for it */
    const char *help;   /* one line */
    enum key_class class;
    struct key_field fields[2]; /* the first whose struct the operator has */
    struct names words;
    int64_t least, most;
};

extern const struct key_row KEYS[];

/* In any letter case. KEY_COUNT if there is none. */
enum key key_named(const char *name);

/* Of two keys with one name, that which `op` takes. */
enum key key_named_for(const char *name, refops_op op);

/* The same, but the message for an unknown key gives the nearest that `op` takes. */
refops_status key_find(const char *name, refops_op op, enum key *key, refops_error *error);

bool key_applies(enum key key, refops_op op);

/* A resolved elemwise has these only together with a_scale, which then stands for them all. */
static inline bool key_comes_with_a_scale(enum key key, refops_op op)
{
    const struct key_field *fields = KEYS[key].fields;
    return op == REFOPS_ELEMWISE && key != KEY_A_SCALE &&
           (fields[0].part == PART_QUANT || fields[1].part == PART_QUANT);
}

static inline bool key_is_real(enum key key)
{
    return KEYS[key].kind == VALUE_SCALE || KEYS[key].kind == VALUE_REAL || key == KEY_FILTER_SCALE;
}

/* The words or dtypes that the key takes. */
struct names key_names(enum key key);

/* The number that a field of 0 stands for. */
double key_default(enum key key);

struct key_list {
    int count;
    unsigned keys[2 * MAX_KEYS];
};

/* Where an order of keys shows in results, it is written out, and OTHER_KEYS keeps it complete:
 * it stands for every key that is one field, is of one of `classes` (bits) and is not listed.
 * Higher numbers are copied. */
enum { OTHER_KEYS = MAX_KEYS };
struct key_list keys_in_order(const unsigned *order, size_t count, unsigned classes);

/* The allowances, then the conventions. */
struct key_list kernel_keys(void);

struct key_text {
    char text[320];
};

/* "acc, operands" + `last_joint` + "ftz". */
struct key_text key_list_text(const struct key_list *list, const char *last_joint);

#endif
