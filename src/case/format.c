#include "case/format.h"

#include "case/values.h"
#include "core/integer.h"
#include "data/generate.h"

#include <math.h>

struct format_row {
    unsigned ops;     /* bits; those of earlier formats too */
    bool mixes_types; /* one case may hold integers and floats */
    bool has_chains;
    /* What it adds: the operators that take a key, and its values. */
    struct {
        unsigned ops;
        double least, most;
    } keys[MAX_KEYS];
    unsigned gaps[MAX_KEYS]; /* bits: enumerators in that range which the key does not take */
};

enum {
    CONV = 1 << REFOPS_CONV,
    POOL = 1 << REFOPS_POOL,
    CONVPOOL = 1 << REFOPS_CONVPOOL,
    ELEMWISE = 1 << REFOPS_ELEMWISE,
    BIASED = CONV | CONVPOOL | 1 << REFOPS_CONV_BACKWARD_DATA,
    CONVS = BIASED | 1 << REFOPS_CONV_BACKWARD_FILTER,
    POOLS = POOL | 1 << REFOPS_POOL_BACKWARD,
    IMAGES = CONVS | POOLS,
    ALL = IMAGES | ELEMWISE,

    REDUCE = 1 << REFOPS_REDUCE,
    TRANSPOSE = 1 << REFOPS_CONV_TRANSPOSE,
    ADAPTIVE = 1 << REFOPS_ADAPTIVE_POOL | 1 << REFOPS_ADAPTIVE_POOL_BACKWARD,
    ACTIVATED = CONV | CONVPOOL | TRANSPOSE,
    CONVS_2 = CONVS | TRANSPOSE,
    POOLS_2 = POOLS | CONVPOOL | ADAPTIVE,
    ALL_2 = ALL | REDUCE | ADAPTIVE | TRANSPOSE,

    NO_FILTER = 1 << REFOPS_U16 | 1 << REFOPS_U32 | 1 << REFOPS_U64 | 1 << REFOPS_F64,
    NO_OPERAND = NO_FILTER | 1 << REFOPS_I4 | 1 << REFOPS_U4
};

#define ANY -INFINITY, INFINITY

/* A row never changes once it is released. A new one lists what has been added since the last. */
/* clang-format off */
static const struct format_row FORMATS[LISTED_FORMATS] = {{.ops = ALL, .keys = {
    [KEY_SRC] = {IMAGES, ANY}, [KEY_DST_GRAD] = {IMAGES & ~(CONV | POOL | CONVPOOL), ANY},
    [KEY_FILTER] = {CONVS, ANY}, [KEY_BIAS] = {BIASED, ANY}, [KEY_RESIDUAL] = {CONV, ANY},
    [KEY_A] = {ELEMWISE, ANY}, [KEY_B] = {ELEMWISE, ANY},
    [KEY_FN] = {ELEMWISE, 0, REFOPS_ADD_SIGMOID}, [KEY_LAYOUT] = {IMAGES, ANY},
    [KEY_DST_LAYOUT] = {IMAGES, ANY}, [KEY_FILTER_LAYOUT] = {CONVS, ANY},

    [KEY_STRIDE] = {IMAGES, ANY}, [KEY_DILATION] = {IMAGES, ANY},
    [KEY_PAD] = {IMAGES, 0, INT32_MAX}, [KEY_PAD_END] = {IMAGES, 0, INT32_MAX},
    [KEY_GROUPS] = {CONVS, ANY}, [KEY_FLIP] = {CONVS, ANY},
    [KEY_ACT] = {CONV | CONVPOOL, 0, REFOPS_HSWISH},
    [KEY_MODE] = {POOLS, 0, REFOPS_POOL_AVG_EXCLUDE_PAD}, [KEY_WINDOW] = {POOLS, ANY},
    [KEY_CEIL] = {POOLS, ANY}, [KEY_POOL_MODE] = {CONVPOOL, 0, REFOPS_POOL_AVG_EXCLUDE_PAD},
    [KEY_POOL_WINDOW] = {CONVPOOL, ANY}, [KEY_POOL_STRIDE] = {CONVPOOL, ANY},
    [KEY_POOL_DILATION] = {CONVPOOL, ANY}, [KEY_POOL_CEIL] = {CONVPOOL, ANY},
    [KEY_POOL_PAD] = {CONVPOOL, 0, INT32_MAX}, [KEY_POOL_PAD_END] = {CONVPOOL, 0, INT32_MAX},
    [KEY_CLAMP_MIN] = {CONV | POOL | CONVPOOL, ANY},
    [KEY_CLAMP_MAX] = {CONV | POOL | CONVPOOL, ANY}, [KEY_INDEX] = {POOLS, 0, REFOPS_INDEX_WINDOW},
    [KEY_INDEX_DTYPE] = {POOLS, REFOPS_U8, REFOPS_U64},

    [KEY_DTYPE] = {ALL, 0, REFOPS_I32}, [KEY_DST_DTYPE] = {ALL, 0, REFOPS_I32},
    [KEY_FILTER_DTYPE] = {CONVS, 0, REFOPS_I32}, [KEY_BIAS_DTYPE] = {BIASED, 0, REFOPS_I32},
    [KEY_RESIDUAL_DTYPE] = {CONV, 0, REFOPS_I32}, [KEY_B_DTYPE] = {ELEMWISE, 0, REFOPS_I32},
    [KEY_SRC_SCALE] = {IMAGES, ANY}, [KEY_FILTER_SCALE] = {CONVS, ANY},
    [KEY_DST_SCALE] = {IMAGES, ANY}, [KEY_SRC_ZERO] = {IMAGES, ANY},
    [KEY_FILTER_ZERO] = {CONVS, ANY}, [KEY_DST_ZERO] = {IMAGES, ANY},
    [KEY_MULTIPLIER] = {CONVS, ANY}, [KEY_SHIFT] = {CONVS, ANY}, [KEY_PER_CHANNEL] = {CONVS, ANY},

    [KEY_TIES] = {POOLS | CONVPOOL, 0, REFOPS_TIES_ANY}, [KEY_NAN] = {ALL, 0, REFOPS_NAN_ANY},
    [KEY_REQUANT] = {IMAGES, 0, REFOPS_REQUANT_FIXED_DOUBLE},
    [KEY_ROUND] = {ALL, 0, REFOPS_ROUND_ZERO}, [KEY_MATH] = {ALL, 0, REFOPS_MATH_SEQUENTIAL},
    [KEY_ACC] = {ALL, 0, REFOPS_ACC_BF16}, [KEY_OPERANDS] = {ALL, 0, REFOPS_OPERANDS_F16},
    [KEY_FTZ] = {ALL, ANY}, [KEY_TRANSFORM] = {ALL, 0, REFOPS_TRANSFORM_ANY},
    [KEY_DATA] = {ALL, 0, DATA_EXTREME}, [KEY_SEED] = {ALL, ANY}, [KEY_FILTER_BITS] = {CONVS, 7, 8},
    [KEY_FORMAT] = {ALL, ANY},
}}, {.ops = ALL_2, .mixes_types = true, .has_chains = true, .keys = {
    [KEY_SAVED_INDEX] = {1 << REFOPS_POOL_BACKWARD | 1 << REFOPS_ADAPTIVE_POOL_BACKWARD, ANY},
    [KEY_FN] = {ELEMWISE, REFOPS_SILU, REFOPS_ROUND},
    [KEY_ACT] = {ACTIVATED, REFOPS_SILU, REFOPS_ROUND}, [KEY_ALPHA] = {ACTIVATED | ELEMWISE, ANY},
    [KEY_REDUCTION] = {REDUCE, 0, REFOPS_REDUCE_MIN}, [KEY_AXES] = {REDUCE, ANY},
    [KEY_CLAMP_MIN] = {ELEMWISE, ANY}, [KEY_CLAMP_MAX] = {ELEMWISE, ANY},

    [KEY_OUT] = {ADAPTIVE, ANY}, [KEY_OUT_PAD] = {TRANSPOSE, ANY},
    [KEY_PAD_END] = {IMAGES | TRANSPOSE, ANY}, [KEY_POOL_PAD_END] = {CONVPOOL, ANY},
    [KEY_PAD_MODE] = {CONVS_2, 0, REFOPS_PAD_CIRCULAR}, [KEY_DIVISOR] = {POOLS_2, ANY},
    [KEY_CHANNELS] = {CONVS_2 | POOLS_2, ANY}, [KEY_OUT_CHANNELS] = {CONVS_2, ANY},

    [KEY_DTYPE] = {ALL_2, REFOPS_I16, REFOPS_F8E5M2FNUZ},
    [KEY_FILTER_DTYPE] = {CONVS_2, REFOPS_I16, REFOPS_F8E5M2FNUZ},
    [KEY_B_DTYPE] = {ELEMWISE, REFOPS_I16, REFOPS_F8E5M2FNUZ},
    [KEY_DST_DTYPE] = {ALL_2, REFOPS_I64, REFOPS_F8E5M2FNUZ},
    [KEY_BIAS_DTYPE] = {BIASED | TRANSPOSE, REFOPS_I64, REFOPS_F8E5M2FNUZ},
    [KEY_RESIDUAL_DTYPE] = {CONV | TRANSPOSE, REFOPS_I64, REFOPS_F8E5M2FNUZ},
    [KEY_A_SCALE] = {ELEMWISE, ANY}, [KEY_B_SCALE] = {ELEMWISE, ANY},
    [KEY_DST_SCALE] = {ELEMWISE, ANY}, [KEY_A_ZERO] = {ELEMWISE, ANY},
    [KEY_B_ZERO] = {ELEMWISE, ANY}, [KEY_DST_ZERO] = {ELEMWISE, ANY},
    [KEY_REQUANT] = {ELEMWISE, 0, REFOPS_REQUANT_FIXED_DOUBLE},

    [KEY_TIES] = {POOLS_2, REFOPS_TIES_SPLIT, REFOPS_TIES_SPLIT},
    [KEY_MAX_INIT] = {POOLS_2, 0, REFOPS_MAX_INIT_LOWEST},
    [KEY_ROUND] = {ALL_2, REFOPS_ROUND_NEAREST, REFOPS_ROUND_NEAREST},
    [KEY_SATURATE] = {ALL_2, ANY}, [KEY_ACC_BITS] = {ALL_2, 0, 24},
    [KEY_OPERANDS] = {ALL_2, REFOPS_OPERANDS_TF32X3, REFOPS_OPERANDS_TF32X3},
    [KEY_BOUND] = {ALL_2, 0, REFOPS_BOUND_PROVEN}, [KEY_DEPTH] = {ALL_2, ANY},
}, .gaps = {
    [KEY_DTYPE] = NO_OPERAND, [KEY_FILTER_DTYPE] = NO_FILTER, [KEY_B_DTYPE] = NO_OPERAND,
    [KEY_DST_DTYPE] = NO_OPERAND, [KEY_BIAS_DTYPE] = NO_OPERAND, [KEY_RESIDUAL_DTYPE] = NO_OPERAND,
}}};
/* clang-format on */

int format_of_op(refops_op op)
{
    int format = 1;
    while (format <= LISTED_FORMATS && !(FORMATS[format - 1].ops >> op & 1))
        format++;
    return format;
}

int format_of_key(enum key key)
{
    int format = 1;
    while (format <= LISTED_FORMATS && !FORMATS[format - 1].keys[key].ops)
        format++;
    return format;
}

static bool lists(const struct format_row *row, refops_op op, enum key key, double value)
{
    if (!row->keys[key].ops || value < row->keys[key].least || value > row->keys[key].most)
        return false;
    if (row->gaps[key] && row->gaps[key] >> (int)value & 1)
        return false;
    /* The pair is new only if the format had the operator, which has gained the key since. */
    return row->keys[key].ops >> op & 1 || !(row->ops >> op & 1) || !key_applies(key, op);
}

int format_of_value(refops_op op, enum key key, double value)
{
    int format = 1;
    while (format <= LISTED_FORMATS && !lists(&FORMATS[format - 1], op, key, value))
        format++;
    return format;
}

int format_of_types(const struct case_spec *spec)
{
    bool has_integers = false, has_floats = false;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (KEYS[key].kind != VALUE_DTYPE || key == KEY_INDEX_DTYPE || !value_given(spec, key))
            continue;
        const bool is_integer = dtype_of((refops_dtype)value_number(spec, key))->is_integer;
        has_integers |= is_integer;
        has_floats |= !is_integer;
    }
    for (const struct stage_spec *stage = spec->stages; stage < spec->stages + spec->stage_count;
         stage++) {
        for (int k = 0; k < stage->count; k++) {
            if (stage->keys[k] != KEY_B_DTYPE)
                continue;
            const bool is_integer =
                dtype_of((refops_dtype)stage->settings[k].number[0])->is_integer;
            has_integers |= is_integer;
            has_floats |= !is_integer;
        }
    }
    return has_integers && has_floats ? format_of_mixes() : 1;
}

int format_of_mixes(void)
{
    int format = 1;
    while (format <= LISTED_FORMATS && !FORMATS[format - 1].mixes_types)
        format++;
    return format;
}

int format_of_chains(void)
{
    int format = 1;
    while (format <= LISTED_FORMATS && !FORMATS[format - 1].has_chains)
        format++;
    return format;
}

int case_format(const struct case_spec *spec)
{
    int64_t format = max64(format_of_op(spec->op), format_of_types(spec));
    for (int i = 0; i < spec->stage_count; i++) {
        const struct stage_spec *stage = &spec->stages[i];
        format = max64(format, max64(format_of_chains(), format_of_op(stage->op)));
        for (int k = 0; k < stage->count; k++)
            format = max64(format, format_of_value(stage->op, stage->keys[k],
                                                   (double)stage->settings[k].number[0]));
    }
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct setting *setting = &spec->settings[key];
        if (value_given(spec, key))
            format = max64(format, format_of_value(spec->op, key, value_real(spec, key)));
        for (int axis = 1; axis < setting->count; axis++)
            format = max64(format, format_of_value(spec->op, key, (double)setting->number[axis]));
    }
    return (int)format;
}

/* Returns their number. */
static int sample_values(enum key key, double values[MAX_NAMES])
{
    const struct key_row *row = &KEYS[key];
    int count = 0;
    if (row->kind == VALUE_WORD || row->kind == VALUE_DTYPE) {
        for (int value = 0; value < MAX_NAMES; value++)
            if (name_of(key_names(key), value))
                values[count++] = value;
    } else if (row->kind == VALUE_AXES && row->least < 0) { /* most images are too short for more */
        values[count++] = -1;
        values[count++] = -3;
    } else if (row->least < row->most) {
        const int64_t small = min64(max64(row->least + 1, 3), row->most);
        values[count++] = (double)row->least;
        values[count++] = (double)small;
        values[count++] = (double)row->most;
    } else if (key_is_real(key)) {
        values[count++] = 0.25;
        values[count++] = 1.5;
    } else {
        values[count++] = 1;
    }
    return count;
}

size_t additions_since(int format, struct addition *additions, size_t capacity)
{
    size_t count = 0;
    for (refops_op op = 0; (int)op < OP_COUNT; op++)
        if (format_of_op(op) > format && count++ < capacity)
            additions[count - 1] = (struct addition){op, KEY_COUNT, 0};
    for (enum key key = 0; key < KEY_COUNT; key++) {
        double values[MAX_NAMES];
        for (int i = sample_values(key, values) - 1; i >= 0; i--)
            for (refops_op op = 0; (int)op < OP_COUNT; op++)
                if (format_of_value(op, key, values[i]) > format && key_applies(key, op) &&
                    count++ < capacity)
                    additions[count - 1] = (struct addition){op, key, values[i]};
    }
    return count;
}

int format_newest(void)
{
    return additions_since(LISTED_FORMATS, NULL, 0) ? UNLISTED_FORMAT : LISTED_FORMATS;
}
