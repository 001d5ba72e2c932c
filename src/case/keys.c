#include "case/keys.h"

#include "case/spec.h"
#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/names.h"
#include "data/generate.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    CONV = 1 << REFOPS_CONV,
    BY_DATA = 1 << REFOPS_CONV_BACKWARD_DATA,
    BY_FILTER = 1 << REFOPS_CONV_BACKWARD_FILTER,
    POOL = 1 << REFOPS_POOL,
    POOL_BACK = 1 << REFOPS_POOL_BACKWARD,
    FUSED = 1 << REFOPS_CONVPOOL,
    ELEMWISE = 1 << REFOPS_ELEMWISE,
    CONVS = CONV | BY_DATA | BY_FILTER | FUSED,
    POOLS = POOL | POOL_BACK,
    IMAGES = CONVS | POOLS,
    ALL = IMAGES | ELEMWISE
};

/* By refops_padding, less one. */
static const char *const PAD_NAMES[] = {"same", "same_lower", NULL};

/* clang-format off */
#define ROW(name_, kind_, ops_, preset_, help_) \
    .name = (name_), .kind = (kind_), .ops = (ops_), .preset = (preset_), .help = (help_)
#define FROM(least_) .least = (least_), .most = MAX_WINDOW_NUMBER
#define ANY_I32 .least = INT32_MIN, .most = INT32_MAX

const struct key_row KEYS[KEY_COUNT] = {
    [KEY_SRC] = {ROW("src", VALUE_TENSOR, IMAGES, NULL, "the input image")},
    [KEY_DST_GRAD] = {ROW("dst_grad", VALUE_TENSOR, BY_DATA | BY_FILTER | POOL_BACK, "auto",
        "the gradient of the forward output")},
    [KEY_FILTER] = {ROW("filter", VALUE_TENSOR, CONVS, NULL, "the weights")},
    [KEY_BIAS] = {ROW("bias", VALUE_TENSOR, CONV | BY_DATA | FUSED, NULL,
        "one addend per output channel")},
    [KEY_RESIDUAL] = {ROW("residual", VALUE_TENSOR, CONV, NULL,
        "shaped like dst; joins the sum before act")},
    [KEY_A] = {ROW("a", VALUE_TENSOR, ELEMWISE, NULL, "the first argument")},
    [KEY_B] = {ROW("b", VALUE_TENSOR, ELEMWISE, NULL, "the second; the two are broadcast")},
    [KEY_FILTER_SCALE] = {ROW("filter_scale", VALUE_CHANNELS, CONVS, NULL,
        "the real value of one step of the filter")},
    [KEY_FILTER_ZERO] = {ROW("filter_zero", VALUE_CHANNELS, CONVS, "0", "the filter's zero point"),
        ANY_I32},
    [KEY_MULTIPLIER] = {ROW("multiplier", VALUE_CHANNELS, CONVS, NULL,
        "with shift, the scale multiplier * 2^(shift-31)"), ANY_I32},
    [KEY_SHIFT] = {ROW("shift", VALUE_CHANNELS, CONVS, NULL, "see multiplier; positive is left"),
        ANY_I32},

    [KEY_LAYOUT] = {ROW("layout", VALUE_LAYOUT, IMAGES, NULL,
        "of src and src_grad; channels first by default")},
    [KEY_DST_LAYOUT] = {ROW("dst_layout", VALUE_LAYOUT, IMAGES, NULL,
        "of dst, dst_grad, residual and index; as layout by default")},
    [KEY_FILTER_LAYOUT] = {ROW("filter_layout", VALUE_LAYOUT, CONVS, NULL,
        "ohwi by default for channels-last data, else oihw")},

    [KEY_FN] = {ROW("fn", VALUE_WORD, ELEMWISE, NULL, "the function"), .words = {.of_row = fn_name}},
    [KEY_MODE] = {ROW("mode", VALUE_WORD, POOLS, "max", "avg counts padding in its divisor"),
        .words = {.list = MODE_NAMES}},
    [KEY_WINDOW] = {ROW("window", VALUE_AXES, POOLS, NULL, "the size of the window"), FROM(1)},
    [KEY_STRIDE] = {ROW("stride", VALUE_AXES, IMAGES, NULL,
        "1 by default; in pooling, the window"), FROM(1)},
    [KEY_DILATION] = {ROW("dilation", VALUE_AXES, IMAGES, "1", "the distance between taps"),
        FROM(1)},
    [KEY_PAD] = {ROW("pad", VALUE_AXES, IMAGES, "0", "on both sides, unless pad_end is given"),
        FROM(0), .words = {.list = PAD_NAMES}},
    [KEY_PAD_END] = {ROW("pad_end", VALUE_AXES, IMAGES, NULL, "the padding after the image"),
        FROM(0)},
    [KEY_CEIL] = {ROW("ceil", VALUE_FLAG, POOLS, "0", "round the output size up")},
    [KEY_GROUPS] = {ROW("groups", VALUE_INTEGER, CONVS, NULL,
        "1 by default, or the size of the filter's g axis"), FROM(1)},
    [KEY_FLIP] = {ROW("flip", VALUE_FLAG, CONVS, "0", "0 cross-correlation, 1 true convolution")},
    [KEY_ACT] = {ROW("act", VALUE_WORD, CONV | FUSED, "identity", "the activation"),
        .words = {.of_row = act_name}},
    [KEY_POOL_MODE] = {ROW("pool_mode", VALUE_WORD, FUSED, "max", "mode, for the pooling stage"),
        .words = {.list = MODE_NAMES}},
    [KEY_POOL_WINDOW] = {ROW("pool_window", VALUE_AXES, FUSED, NULL,
        "window, for the pooling stage"), FROM(1)},
    [KEY_POOL_STRIDE] = {ROW("pool_stride", VALUE_AXES, FUSED, NULL,
        "stride, for the pooling stage"), FROM(1)},
    [KEY_POOL_DILATION] = {ROW("pool_dilation", VALUE_AXES, FUSED, "1",
        "dilation, for the pooling stage"), FROM(1)},
    [KEY_POOL_PAD] = {ROW("pool_pad", VALUE_AXES, FUSED, "0", "pad, for the pooling stage"),
        FROM(0), .words = {.list = PAD_NAMES}},
    [KEY_POOL_PAD_END] = {ROW("pool_pad_end", VALUE_AXES, FUSED, NULL,
        "pad_end, for the pooling stage"), FROM(0)},
    [KEY_POOL_CEIL] = {ROW("pool_ceil", VALUE_FLAG, FUSED, "0", "ceil, for the pooling stage")},
    [KEY_CLAMP_MIN] = {ROW("clamp_min", VALUE_REAL, CONV | POOL | FUSED, NULL,
        "applied last, in the output's stored units")},
    [KEY_CLAMP_MAX] = {ROW("clamp_max", VALUE_REAL, CONV | POOL | FUSED, NULL,
        "applied last, in the output's stored units")},
    [KEY_INDEX] = {ROW("index", VALUE_WORD, POOLS, "none",
        "where each maximum's position is counted"), .words = {.list = INDEX_NAMES}},
    [KEY_INDEX_DTYPE] = {ROW("index_dtype", VALUE_DTYPE, POOLS, "i64", "of the index")},
    [KEY_TIES] = {ROW("ties", VALUE_WORD, POOLS | FUSED, "first",
        "which equal maximum the index names and the gradient reaches"), .words = {.list = TIES_NAMES}},
    [KEY_NAN] = {ROW("nan", VALUE_WORD, ALL, "propagate", "what maxima and relu make of NaN"),
        .words = {.list = NAN_NAMES}},

    [KEY_DTYPE] = {ROW("dtype", VALUE_DTYPE, ALL, NULL, "of the input; its file's, else f32")},
    [KEY_FILTER_DTYPE] = {ROW("filter_dtype", VALUE_DTYPE, CONVS, NULL, "as dtype by default")},
    [KEY_BIAS_DTYPE] = {ROW("bias_dtype", VALUE_DTYPE, CONV | BY_DATA | FUSED, NULL,
        "by default the output's, or i32 with integers")},
    [KEY_RESIDUAL_DTYPE] = {ROW("residual_dtype", VALUE_DTYPE, CONV, NULL,
        "by default the output's, or i32 with integers")},
    [KEY_B_DTYPE] = {ROW("b_dtype", VALUE_DTYPE, ELEMWISE, NULL, "as dtype by default")},
    [KEY_DST_DTYPE] = {ROW("dst_dtype", VALUE_DTYPE, ALL, NULL,
        "of dst or dst_grad; as dtype, or i32 for an unscaled integer sum")},
    [KEY_SRC_SCALE] = {ROW("src_scale", VALUE_SCALE, IMAGES, NULL,
        "the real value of one step of src")},
    [KEY_DST_SCALE] = {ROW("dst_scale", VALUE_SCALE, IMAGES, NULL,
        "the same of dst; without it the sum is not scaled")},
    [KEY_SRC_ZERO] = {ROW("src_zero", VALUE_INTEGER, IMAGES, "0",
        "the zero point, which padding stands for"), ANY_I32},
    [KEY_DST_ZERO] = {ROW("dst_zero", VALUE_INTEGER, IMAGES, "0", "the output's zero point"),
        ANY_I32},
    [KEY_REQUANT] = {ROW("requant", VALUE_WORD, IMAGES, "float", "how an integer sum is scaled"),
        .words = {.list = REQUANT_NAMES}},
    [KEY_ROUND] = {ROW("round", VALUE_WORD, ALL, "even",
        "how a result narrows to an integer or a 16-bit float"), .words = {.list = ROUND_NAMES}},
    [KEY_MATH] = {ROW("math", VALUE_WORD, ALL, "exact", "round once, or after every term"),
        .words = {.list = MATH_NAMES}},

    [KEY_DATA] = {ROW("data", VALUE_WORD, ALL, "exact", "how shapes are filled"),
        .words = {.list = DATA_NAMES}},
    [KEY_SEED] = {ROW("seed", VALUE_INTEGER, ALL, "1", "of the generated values"),
        .least = 0, .most = INT64_MAX},
    [KEY_FILTER_BITS] = {ROW("filter_bits", VALUE_INTEGER, CONVS, "8",
        "of generated integer weights; 7 gives -64 to 63"), .least = 7, .most = 8},
    [KEY_PER_CHANNEL] = {ROW("per_channel", VALUE_FLAG, CONVS, "0",
        "generate a different filter scale for each channel")},

    [KEY_ACC] = {ROW("acc", VALUE_WORD, ALL, "f32", "the kernel may accumulate in this type"),
        .words = {.list = ACC_NAMES}, .is_allowance = true},
    [KEY_OPERANDS] = {ROW("operands", VALUE_WORD, ALL, "full", "it may cut its inputs to this"),
        .words = {.list = OPERANDS_NAMES}, .is_allowance = true},
    [KEY_FTZ] = {ROW("ftz", VALUE_FLAG, ALL, "0", "it may flush subnormals to zero"),
        .is_allowance = true},
    [KEY_TRANSFORM] = {ROW("transform", VALUE_WORD, ALL, "none", "it may use Winograd or FFT"),
        .words = {.list = TRANSFORM_NAMES}, .is_allowance = true},
    [KEY_FORMAT] = {ROW("format", VALUE_INTEGER, ALL, "1", "the version of the case format"),
        .least = 1, .most = CASE_FORMAT},
};

/* What frameworks call them. These are only suggested, so that each key has one name. */
static const struct {
    const char *name;
    enum key key;
} FOREIGN_NAMES[] = {
    {"input", KEY_SRC}, {"x", KEY_SRC}, {"weight", KEY_FILTER}, {"weights", KEY_FILTER},
    {"w", KEY_FILTER}, {"kernel", KEY_FILTER}, {"kernel", KEY_WINDOW}, {"kernel_size", KEY_WINDOW},
    {"kernel_shape", KEY_WINDOW}, {"ksize", KEY_WINDOW}, {"dy", KEY_DST_GRAD},
    {"grad_output", KEY_DST_GRAD}, {"auto_pad", KEY_PAD}, {"data_format", KEY_LAYOUT},
    {"src_layout", KEY_LAYOUT}, {"src_dtype", KEY_DTYPE},
};
/* clang-format on */

enum key key_named(const char *name)
{
    enum key key = 0;
    while (key < KEY_COUNT && !word_equals(name, KEYS[key].name))
        key++;
    return key;
}

bool key_applies(enum key key, refops_op op)
{
    return KEYS[key].ops >> op & 1;
}

static const char *nearest_key(const char *name, refops_op op)
{
    for (size_t i = 0; i < COUNT_OF(FOREIGN_NAMES); i++)
        if (word_equals(name, FOREIGN_NAMES[i].name) && key_applies(FOREIGN_NAMES[i].key, op))
            return KEYS[FOREIGN_NAMES[i].key].name;
    const char *names[KEY_COUNT + 1] = {0};
    int count = 0;
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_applies(key, op))
            names[count++] = KEYS[key].name;
    return word_nearest(name, names);
}

static refops_status foreign_key(enum key key, refops_op op, refops_error *error)
{
    const char *name = KEYS[key].name;
    const char *takers[OP_COUNT + 1] = {0};
    int count = 0;
    for (refops_op other = 0; (int)other < OP_COUNT; other++)
        if (key_applies(key, other))
            takers[count++] = OPS[other].name;
    char list[160];
    words_join(list, sizeof list, takers);

    /* The same key with or without the prefix of convpool's second stage. */
    for (enum key twin = 0; twin < KEY_COUNT; twin++) {
        const char *prefixed = word_starts(name, "pool_") ? name : KEYS[twin].name;
        const char *bare = prefixed == name ? KEYS[twin].name : name;
        if (key_applies(twin, op) && word_starts(prefixed, "pool_") &&
            word_equals(prefixed + strlen("pool_"), bare))
            return bad_input(error, "%s: %s does not take this key; did you mean %s?", name,
                             OPS[op].name, KEYS[twin].name);
    }
    return bad_input(error, "%s: %s does not take this key; it is for %s", name, OPS[op].name,
                     list);
}

refops_status key_find(const char *name, refops_op op, enum key *key, refops_error *error)
{
    /* Only the pooling stage has these two, so their prefix is optional. */
    if (op == REFOPS_CONVPOOL && (word_equals(name, "pool_ties") || word_equals(name, "pool_nan")))
        name += strlen("pool_");
    *key = key_named(name);
    if (*key < KEY_COUNT)
        return key_applies(*key, op) ? REFOPS_OK : foreign_key(*key, op, error);
    const char *nearest = nearest_key(name + strspn(name, "-"), op);
    if (nearest)
        return bad_input(error, "unknown key '%.80s'; did you mean %s?", name, nearest);
    return bad_input(error, "unknown key '%.80s'; `refops list` shows the keys", name);
}

struct key_values key_values(enum key key)
{
    const struct key_row *row = &KEYS[key];
    struct key_values values = {""};
    const char *fixed = "";
    switch (row->kind) {
    case VALUE_WORD:
        words_join(values.text, sizeof values.text, names_list(row->words).words);
        return values;
    case VALUE_INTEGER:
        snprintf(values.text, sizeof values.text, "an integer from %" PRId64 " to %" PRId64,
                 row->least, row->most);
        return values;
    case VALUE_AXES:
        snprintf(values.text, sizeof values.text,
                 "an integer from %" PRId64 ", or one per spatial axis (2x1)%s", row->least,
                 row->words.list ? "; same or same_lower" : "");
        return values;
    case VALUE_TENSOR: fixed = "a shape (1x3x8x8), FILE.npy or FILE.bin:SHAPE"; break;
    case VALUE_CHANNELS:
        fixed = key == KEY_FILTER_SCALE ? "a positive f32 number, or a file of one per channel"
                                        : "an i32 number, or a file of one per channel";
        break;
    case VALUE_LAYOUT:
        fixed = key == KEY_FILTER_LAYOUT ? "oihw, ohwi, hwio, goihw, oihw4i4o, ..."
                                         : "nchw, nhwc, ncdhw, nchw4c, ...";
        break;
    case VALUE_FLAG: fixed = "0 or 1"; break;
    case VALUE_DTYPE:
        fixed = key == KEY_INDEX_DTYPE ? "i64, i32, u8, u16, u32 or u64"
                                       : "f32, f16, bf16, i8, u8 or i32";
        break;
    case VALUE_SCALE: fixed = "a positive f32 number"; break;
    case VALUE_REAL: fixed = "a number"; break;
    }
    snprintf(values.text, sizeof values.text, "%s", fixed);
    return values;
}
