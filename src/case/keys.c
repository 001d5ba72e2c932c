#include "case/keys.h"

#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"
#include "data/generate.h"
#include "support/text.h"

#include <string.h>

enum {
    ALL = 0,
    IMAGES = OP_SLIDES,
    STRIDES = OP_STRIDES,
    CONVS = OP_CONVOLVES,
    POOLS = OP_ONLY_POOLS,
    FUSED = OP_CONVOLVES | OP_POOLS
};

/* By refops_padding, less one. */
static const char *const PAD_NAMES[] = {"same", "same_lower", NULL};

/* clang-format off */
#define ROW(name_, kind_, needs_, preset_, help_) \
    .name = (name_), .kind = (kind_), .needs = (needs_), .preset = (preset_), .help = (help_)
#define FIELD(part, type, member) {(part), _Generic(((type *)0)->member, float: FIELD_FLOAT, \
    double: FIELD_DOUBLE, int64_t: FIELD_INT64, default: FIELD_INT), offsetof(type, member), #member}
#define CONV(member) FIELD(PART_CONV, refops_conv_params, member)
#define POOL(member) FIELD(PART_POOL, refops_pool_params, member)
#define ELEMWISE(member) FIELD(PART_ELEMWISE, refops_elemwise_params, member)
#define QUANT(member) FIELD(PART_QUANT, refops_elemwise_quant, member)
#define OPTION(member) FIELD(PART_OPTIONS, refops_options, member)
#define FROM(least_) .least = (least_), .most = MAX_WINDOW_NUMBER
#define ANY_I32 .least = INT32_MIN, .most = INT32_MAX

const struct key_row KEYS[] = {
    [KEY_SRC] = {ROW("src", VALUE_TENSOR, IMAGES, NULL, "the input image")},
    [KEY_DST_GRAD] = {ROW("dst_grad", VALUE_TENSOR, OP_HAS(ROLE_DST_GRAD), "auto",
        "the gradient of the forward output")},
    [KEY_FILTER] = {ROW("filter", VALUE_TENSOR, CONVS, NULL, "the weights")},
    [KEY_BIAS] = {ROW("bias", VALUE_TENSOR, OP_HAS(ROLE_BIAS), NULL,
        "one addend per output channel")},
    [KEY_RESIDUAL] = {ROW("residual", VALUE_TENSOR, OP_HAS(ROLE_RESIDUAL), NULL,
        "shaped like dst; joins the sum before act")},
    [KEY_A] = {ROW("a", VALUE_TENSOR, OP_HAS(ROLE_A), NULL, "the first argument")},
    [KEY_B] = {ROW("b", VALUE_TENSOR, OP_HAS(ROLE_B), NULL, "the second; the two are broadcast")},
    [KEY_FILTER_SCALE] = {ROW("filter_scale", VALUE_CHANNELS, CONVS, NULL,
        "the real value of one step of the filter"),
        .class = CLASS_DETAIL, .fields = {CONV(quant.filter_scale)}},
    [KEY_FILTER_ZERO] = {ROW("filter_zero", VALUE_CHANNELS, CONVS, "0", "the filter's zero point"),
        .class = CLASS_FEATURE, .fields = {CONV(quant.filter_zero)}, ANY_I32},
    [KEY_MULTIPLIER] = {ROW("multiplier", VALUE_CHANNELS, CONVS, NULL,
        "with shift, the scale multiplier * 2^(shift-31)"), .class = CLASS_DETAIL, ANY_I32},
    [KEY_SHIFT] = {ROW("shift", VALUE_CHANNELS, CONVS, NULL, "see multiplier; positive is left"),
        .class = CLASS_DETAIL, ANY_I32},
    [KEY_SAVED_INDEX] = {ROW("saved_index", VALUE_TENSOR,
        OP_HAS(ROLE_INDEX) | OP_HAS(ROLE_DST_GRAD), NULL,
        "the forward pass's index, which the gradient follows; auto computes it from src"),
        .class = CLASS_RECIPE},

    [KEY_LAYOUT] = {ROW("layout", VALUE_LAYOUT, IMAGES, NULL,
        "of src and src_grad; channels first by default")},
    [KEY_DST_LAYOUT] = {ROW("dst_layout", VALUE_LAYOUT, IMAGES, NULL,
        "of dst, dst_grad, residual and index; as layout by default")},
    [KEY_FILTER_LAYOUT] = {ROW("filter_layout", VALUE_LAYOUT, CONVS, NULL,
        "ohwi by default for channels-last data, else oihw; transposed, ihwo and iohw")},

    [KEY_FN] = {ROW("fn", VALUE_WORD, OP_TAKES_FN, NULL, "the function"),
        .class = CLASS_SHAPE, .fields = {ELEMWISE(fn)}, .words = {.of_row = fn_name}},
    [KEY_REDUCTION] = {ROW("fn", VALUE_WORD, OP_REDUCES, NULL, "what reduce gives"),
        .class = CLASS_SHAPE, .fields = {ELEMWISE(reduction)}, .words = {.of_row = reduction_name}},
    [KEY_AXES] = {ROW("axes", VALUE_AXIS_SET, OP_REDUCES, NULL, "to reduce; all by default"),
        .class = CLASS_SHAPE, .fields = {ELEMWISE(axes)},
        .least = 1, .most = (1 << REFOPS_MAX_RANK) - 1},
    [KEY_MODE] = {ROW("mode", VALUE_WORD, POOLS, "max", "avg counts padding in its divisor"),
        .class = CLASS_SHAPE, .fields = {POOL(mode)}, .words = {.list = MODE_NAMES}},
    [KEY_OUT] = {ROW("out", VALUE_AXES, OP_ADAPTS, NULL, "the size of the output"),
        .class = CLASS_SHAPE, .fields = {POOL(out[0])}, FROM(1)},
    [KEY_WINDOW] = {ROW("window", VALUE_AXES, POOLS | STRIDES, NULL, "the size of the window"),
        .class = CLASS_SHAPE, .fields = {POOL(window[0])}, FROM(1)},
    [KEY_STRIDE] = {ROW("stride", VALUE_AXES, STRIDES, NULL,
        "1 by default; in pooling, the window"),
        .class = CLASS_SHAPE, .fields = {CONV(stride[0]), POOL(stride[0])}, FROM(1)},
    [KEY_DILATION] = {ROW("dilation", VALUE_AXES, STRIDES, "1", "the distance between taps"),
        .class = CLASS_SHAPE, .fields = {CONV(dilation[0]), POOL(dilation[0])}, FROM(1)},
    [KEY_PAD] = {ROW("pad", VALUE_AXES, STRIDES, "0", "on both sides, unless pad_end is given"),
        .class = CLASS_SHAPE, .fields = {CONV(pad_begin[0]), POOL(pad_begin[0])},
        .words = {.list = PAD_NAMES}, FROM(0)},
    [KEY_PAD_END] = {ROW("pad_end", VALUE_AXES, STRIDES, NULL,
        "the padding after the image; a negative one cuts it"),
        .class = CLASS_SHAPE, .fields = {CONV(pad_end[0]), POOL(pad_end[0])},
        FROM(-MAX_WINDOW_NUMBER)},
    [KEY_OUT_PAD] = {ROW("out_pad", VALUE_AXES, OP_TRANSPOSES, "0", "more cells at the end of dst"),
        .class = CLASS_SHAPE, .fields = {CONV(out_pad[0])}, FROM(0)},
    [KEY_CEIL] = {ROW("ceil", VALUE_FLAG, POOLS | STRIDES, "0", "round the output size up"),
        .class = CLASS_SHAPE, .fields = {POOL(ceil)}},
    [KEY_GROUPS] = {ROW("groups", VALUE_INTEGER, CONVS, NULL,
        "1 by default, or the size of the filter's g axis"),
        .class = CLASS_SHAPE, .fields = {CONV(groups)}, FROM(1)},
    [KEY_FLIP] = {ROW("flip", VALUE_FLAG, CONVS, "0", "0 cross-correlation, 1 true convolution"),
        .class = CLASS_FEATURE, .fields = {CONV(flip)}},
    [KEY_PAD_MODE] = {ROW("pad_mode", VALUE_WORD, CONVS, "zeros", "what the padding holds"),
        .class = CLASS_FEATURE, .fields = {CONV(pad_mode)}, .words = {.list = PAD_MODE_NAMES}},
    [KEY_ACT] = {ROW("act", VALUE_WORD, CONVS | OP_FORWARD, "identity", "the activation"),
        .class = CLASS_FEATURE, .fields = {CONV(act)}, .words = {.of_row = act_name}},
    [KEY_POOL_MODE] = {ROW("pool_mode", VALUE_WORD, FUSED, "max", "mode, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(mode)}, .words = {.list = MODE_NAMES}},
    [KEY_POOL_WINDOW] = {ROW("pool_window", VALUE_AXES, FUSED, NULL,
        "window, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(window[0])}, FROM(1)},
    [KEY_POOL_STRIDE] = {ROW("pool_stride", VALUE_AXES, FUSED, NULL,
        "stride, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(stride[0])}, FROM(1)},
    [KEY_POOL_DILATION] = {ROW("pool_dilation", VALUE_AXES, FUSED, "1",
        "dilation, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(dilation[0])}, FROM(1)},
    [KEY_POOL_PAD] = {ROW("pool_pad", VALUE_AXES, FUSED, "0", "pad, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(pad_begin[0])}, .words = {.list = PAD_NAMES},
        FROM(0)},
    [KEY_POOL_PAD_END] = {ROW("pool_pad_end", VALUE_AXES, FUSED, NULL,
        "pad_end, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(pad_end[0])}, FROM(-MAX_WINDOW_NUMBER)},
    [KEY_POOL_CEIL] = {ROW("pool_ceil", VALUE_FLAG, FUSED, "0", "ceil, for the pooling stage"),
        .class = CLASS_SHAPE, .fields = {POOL(ceil)}},
    [KEY_CLAMP_MIN] = {ROW("clamp_min", VALUE_REAL, OP_CLAMPS, NULL,
        "applied last, in the output's stored units"), .class = CLASS_DETAIL},
    [KEY_CLAMP_MAX] = {ROW("clamp_max", VALUE_REAL, OP_CLAMPS, NULL,
        "applied last, in the output's stored units"), .class = CLASS_DETAIL},
    [KEY_INDEX] = {ROW("index", VALUE_WORD, OP_HAS(ROLE_INDEX), "none",
        "where each maximum's position is counted"),
        .class = CLASS_FEATURE, .fields = {POOL(index)}, .words = {.list = INDEX_NAMES}},
    [KEY_INDEX_DTYPE] = {ROW("index_dtype", VALUE_DTYPE, OP_HAS(ROLE_INDEX), "i64",
        "of the index")},
    [KEY_TIES] = {ROW("ties", VALUE_WORD, OP_POOLS, "first",
        "which equal maximum the index names and the gradient reaches"),
        .class = CLASS_CONVENTION, .fields = {POOL(ties)}, .words = {.list = TIES_NAMES}},
    [KEY_NAN] = {ROW("nan", VALUE_WORD, ALL, "propagate", "what maxima and relu make of NaN"),
        .class = CLASS_CONVENTION, .fields = {OPTION(nan)}, .words = {.list = NAN_NAMES}},

    [KEY_DTYPE] = {ROW("dtype", VALUE_DTYPE, ALL, NULL, "of the input; its file's, else f32")},
    [KEY_FILTER_DTYPE] = {ROW("filter_dtype", VALUE_DTYPE, CONVS, NULL,
        "as dtype by default, or i8 with i16")},
    [KEY_BIAS_DTYPE] = {ROW("bias_dtype", VALUE_DTYPE, OP_HAS(ROLE_BIAS), NULL,
        "by default the output's, or i32 with integers, or i64 with i16")},
    [KEY_RESIDUAL_DTYPE] = {ROW("residual_dtype", VALUE_DTYPE, OP_HAS(ROLE_RESIDUAL), NULL,
        "by default the output's, or i32 with integers, or i64 with i16")},
    [KEY_B_DTYPE] = {ROW("b_dtype", VALUE_DTYPE, OP_HAS(ROLE_B), NULL, "as dtype by default")},
    [KEY_DST_DTYPE] = {ROW("dst_dtype", VALUE_DTYPE, ALL, NULL,
        "of dst or dst_grad; as dtype, or i32 or i64 for an unscaled integer sum")},
    [KEY_SRC_SCALE] = {ROW("src_scale", VALUE_SCALE, IMAGES, NULL,
        "the real value of one step of src"),
        .class = CLASS_DETAIL, .fields = {CONV(quant.src_scale)}},
    [KEY_DST_SCALE] = {ROW("dst_scale", VALUE_SCALE, OP_QUANTISED, NULL,
        "the same of dst; without it a sum is not scaled"),
        .class = CLASS_DETAIL, .fields = {CONV(quant.dst_scale), QUANT(dst_scale)}},
    [KEY_SRC_ZERO] = {ROW("src_zero", VALUE_INTEGER, IMAGES, "0",
        "the zero point, which padding stands for"),
        .class = CLASS_FEATURE, .fields = {CONV(quant.src_zero), POOL(zero)}, ANY_I32},
    [KEY_DST_ZERO] = {ROW("dst_zero", VALUE_INTEGER, OP_QUANTISED, "0", "the output's zero point"),
        .class = CLASS_FEATURE, .fields = {CONV(quant.dst_zero), QUANT(dst_zero)}, ANY_I32},
    [KEY_REQUANT] = {ROW("requant", VALUE_WORD, OP_QUANTISED, "float", "how integers are scaled"),
        .class = CLASS_CONVENTION, .fields = {CONV(quant.requant), QUANT(requant)},
        .words = {.list = REQUANT_NAMES}},
    [KEY_ROUND] = {ROW("round", VALUE_WORD, ALL, "even",
        "how a result narrows to an integer or a short float"),
        .class = CLASS_CONVENTION, .fields = {OPTION(round)}, .words = {.list = ROUND_NAMES}},
    [KEY_MATH] = {ROW("math", VALUE_WORD, ALL, "exact", "round once, or after every term"),
        .class = CLASS_CONVENTION, .fields = {OPTION(math)}, .words = {.list = MATH_NAMES}},

    [KEY_DATA] = {ROW("data", VALUE_WORD, ALL, "exact", "how shapes are filled"),
        .class = CLASS_RECIPE, .words = {.list = DATA_NAMES}},
    [KEY_SEED] = {ROW("seed", VALUE_INTEGER, ALL, "1", "of the generated values"),
        .class = CLASS_RECIPE, .least = 0, .most = INT64_MAX},
    [KEY_FILTER_BITS] = {ROW("filter_bits", VALUE_INTEGER, CONVS, "8",
        "of generated integer weights; 7 gives -64 to 63"),
        .class = CLASS_RECIPE, .least = 7, .most = 8},
    [KEY_PER_CHANNEL] = {ROW("per_channel", VALUE_FLAG, CONVS, "0",
        "generate a different filter scale for each channel")},

    [KEY_ACC] = {ROW("acc", VALUE_WORD, ALL, "f32", "the kernel may accumulate in this type"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(acc)}, .words = {.list = ACC_NAMES}},
    [KEY_OPERANDS] = {ROW("operands", VALUE_WORD, ALL, "full", "it may cut its inputs to this"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(operands)}, .words = {.list = OPERANDS_NAMES}},
    [KEY_FTZ] = {ROW("ftz", VALUE_FLAG, ALL, "0", "it may flush subnormals to zero"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(ftz)}},
    [KEY_TRANSFORM] = {ROW("transform", VALUE_WORD, ALL, "none", "it may use Winograd or FFT"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(transform)},
        .words = {.list = TRANSFORM_NAMES}},
    [KEY_FORMAT] = {ROW("format", VALUE_INTEGER, ALL, "1", "the version of the case format"),
        .class = CLASS_DETAIL, .least = 1, .most = INT32_MAX},
    [KEY_ALPHA] = {ROW("alpha", VALUE_SCALE, OP_ACTIVATES, NULL,
        "of leaky_relu (0.01 by default) and elu (1)"),
        .class = CLASS_DETAIL, .fields = {CONV(alpha), ELEMWISE(alpha)}},
    [KEY_A_SCALE] = {ROW("a_scale", VALUE_SCALE, OP_TAKES_FN, NULL,
        "the real value of one step of a"), .class = CLASS_FEATURE, .fields = {QUANT(a_scale)}},
    [KEY_A_ZERO] = {ROW("a_zero", VALUE_INTEGER, OP_TAKES_FN, "0", "the zero point of a"),
        .class = CLASS_FEATURE, .fields = {QUANT(a_zero)}, ANY_I32},
    [KEY_B_SCALE] = {ROW("b_scale", VALUE_SCALE, OP_TAKES_FN, NULL,
        "the real value of one step of b; as a_scale by default"),
        .class = CLASS_DETAIL, .fields = {QUANT(b_scale)}},
    [KEY_B_ZERO] = {ROW("b_zero", VALUE_INTEGER, OP_TAKES_FN, "0", "the zero point of b"),
        .class = CLASS_FEATURE, .fields = {QUANT(b_zero)}, ANY_I32},
    [KEY_CHANNELS] = {ROW("channels", VALUE_INTEGER, IMAGES, NULL,
        "of src, where its last block or the filter's is padded"), .class = CLASS_DETAIL, FROM(1)},
    [KEY_OUT_CHANNELS] = {ROW("out_channels", VALUE_INTEGER, CONVS, NULL,
        "of dst, where the filter's last block is padded"), .class = CLASS_DETAIL, FROM(1)},
    [KEY_BOUND] = {ROW("bound", VALUE_WORD, ALL, "likely",
        "proven turns the own-data rule off"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(bound)}, .words = {.list = BOUND_NAMES}},
    [KEY_DEPTH] = {ROW("depth", VALUE_INTEGER, ALL, "0",
        "no term passes through more additions; 0 is any number"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(depth)}, .least = 0, .most = INT32_MAX},
    [KEY_DIVISOR] = {ROW("divisor", VALUE_INTEGER, OP_POOLS, "0",
        "of every average; 0 is what the mode counts"),
        .class = CLASS_FEATURE, .fields = {POOL(divisor)}, FROM(0)},
    [KEY_MAX_INIT] = {ROW("max_init", VALUE_WORD, OP_POOLS, "infinity",
        "a maximum starts at -infinity, or at the lowest finite value"),
        .class = CLASS_CONVENTION, .fields = {POOL(max_init)}, .words = {.list = MAX_INIT_NAMES}},
    [KEY_ACC_BITS] = {ROW("acc_bits", VALUE_INTEGER, ALL, "0",
        "its sums may keep only this many bits; 0 is all"),
        .class = CLASS_ALLOWANCE, .fields = {OPTION(acc_bits)}, .least = 0, .most = 24},
    [KEY_SATURATE] = {ROW("saturate", VALUE_FLAG, ALL, "0",
        "an 8-bit float is stored as the largest, not as NaN or inf"),
        .class = CLASS_CONVENTION, .fields = {OPTION(saturate)}},
    /* New rows go here. */
};

const enum key KEY_COUNT = COUNT_OF(KEYS);
_Static_assert(COUNT_OF(KEYS) < MAX_KEYS, "raise MAX_KEYS");

/* What frameworks call them. These are only suggested, so that each key has one name. */
static const struct {
    const char *name;
    enum key key;
} FOREIGN_NAMES[] = {
    {"input", KEY_SRC}, {"x", KEY_SRC}, {"weight", KEY_FILTER}, {"weights", KEY_FILTER},
    {"w", KEY_FILTER}, {"kernel", KEY_FILTER}, {"kernel", KEY_WINDOW}, {"kernel_size", KEY_WINDOW},
    {"kernel_shape", KEY_WINDOW}, {"ksize", KEY_WINDOW}, {"dy", KEY_DST_GRAD},
    {"grad_output", KEY_DST_GRAD}, {"auto_pad", KEY_PAD}, {"data_format", KEY_LAYOUT},
    {"src_layout", KEY_LAYOUT}, {"src_dtype", KEY_DTYPE}, {"dim", KEY_AXES}, {"axis", KEY_AXES},
    {"output_size", KEY_OUT}, {"output_padding", KEY_OUT_PAD}, {"padding_mode", KEY_PAD_MODE},
};

/* Words that only an `accepts` pattern has, and what a case says instead. */
static const char *const PATTERN_WORDS[][2] = {
    {"depthwise", "write groups=C, where C is the number of channels"},
    {"group_channels", "the shape of filter gives it"},
    {"group_out_channels", "the shape of filter and groups give it"},
    {"rank", "the shape of src gives it"}, {"batch", "the shape of src gives it"},
    {"size", "the shape of src gives it"},
    {"out_size", "it follows from src and the window, or write out= for adaptive_pool"},
    {"broadcast", "the shapes of a and b give it"},
    {"clamp", "write clamp_min and clamp_max"}, {"scaled", "write dst_scale or multiplier"},
    {"mixed", "the dtypes give it"}, {"padded_blocks", "write channels and out_channels"},
};
/* clang-format on */

enum key key_named(const char *name)
{
    enum key key = 0;
    while (key < KEY_COUNT && !word_equals(name, KEYS[key].name))
        key++;
    return key;
}

bool op_is(refops_op op, unsigned properties)
{
    const struct op *row = &OPS[op];
    unsigned has = row->output == ROLE_DST ? OP_FORWARD : 0;
    if (row->convolves || row->pools)
        has |= row->adapts ? OP_ADAPTS : OP_STRIDES;
    if (row->reduces)
        has |= OP_REDUCES;
    if (op_is_transposed(row))
        has |= OP_TRANSPOSES;
    if (op == REFOPS_ELEMWISE || (has & OP_FORWARD && (row->convolves || row->pools)))
        has |= OP_CLAMPS;
    if (op == REFOPS_ELEMWISE || (has & OP_FORWARD && row->convolves))
        has |= OP_ACTIVATES;
    if (row->takes_fn)
        has |= OP_TAKES_FN;
    if (row->takes_fn || row->convolves || row->pools)
        has |= OP_QUANTISED | (row->takes_fn || row->convolves ? OP_RESCALES : 0);
    if (row->convolves)
        has |= OP_SLIDES | OP_CONVOLVES;
    if (row->pools)
        has |= OP_SLIDES | OP_POOLS | (row->convolves ? 0 : OP_ONLY_POOLS);
    for (const struct op_tensor *tensor = row->tensors; tensor->view; tensor++)
        has |= (unsigned)OP_HAS(tensor->role);
    return (has & properties) == properties;
}

bool key_applies(enum key key, refops_op op)
{
    return op_is(op, KEYS[key].needs);
}

enum key key_named_for(const char *name, refops_op op)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (word_equals(name, KEYS[key].name) && key_applies(key, op))
            return key;
    return key_named(name);
}

static const char *nearest_key(const char *name, refops_op op)
{
    for (size_t i = 0; i < COUNT_OF(FOREIGN_NAMES); i++)
        if (word_equals(name, FOREIGN_NAMES[i].name) && key_applies(FOREIGN_NAMES[i].key, op))
            return KEYS[FOREIGN_NAMES[i].key].name;
    const char *names[MAX_KEYS + 1] = {0};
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
        if (key_applies(key_named_for(name, other), other))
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
    /* Only the pooling stage has these, so their prefix is optional. */
    if (op_is(op, FUSED) &&
        (word_equals(name, "pool_ties") || word_equals(name, "pool_nan") ||
         word_equals(name, "pool_divisor") || word_equals(name, "pool_max_init")))
        name += strlen("pool_");
    *key = key_named_for(name, op);
    if (*key < KEY_COUNT)
        return key_applies(*key, op) ? REFOPS_OK : foreign_key(*key, op, error);
    for (size_t i = 0; i < COUNT_OF(PATTERN_WORDS); i++)
        if (word_equals(name, PATTERN_WORDS[i][0]))
            return bad_input(error, "%s: only `accepts` has this key; in a case, %s",
                             PATTERN_WORDS[i][0], PATTERN_WORDS[i][1]);
    const char *nearest = nearest_key(name + strspn(name, "-"), op);
    if (nearest)
        return bad_input(error, "unknown key '%.80s'; did you mean %s?", name, nearest);
    return bad_input(error, "unknown key '%.80s'; `refops list` shows the keys", name);
}

static const char *index_dtype_name(int id)
{
    const struct dtype *type = id ? dtype_of((refops_dtype)id) : NULL;
    return type && type->is_index ? type->name : NULL;
}

static const char *filter_dtype_name(int id)
{
    const struct dtype *type = id ? dtype_of((refops_dtype)id) : NULL;
    return type && dtype_is_packed(type) ? type->name : operand_dtype_name(id);
}

static const char *sum_dtype_name(int id)
{
    return id == REFOPS_I64 ? dtype_of(REFOPS_I64)->name : operand_dtype_name(id);
}

struct names key_names(enum key key)
{
    if (KEYS[key].kind != VALUE_DTYPE)
        return KEYS[key].words;
    switch (key) {
    case KEY_INDEX_DTYPE: return (struct names){.of_row = index_dtype_name};
    case KEY_FILTER_DTYPE: return (struct names){.of_row = filter_dtype_name};
    case KEY_BIAS_DTYPE:
    case KEY_RESIDUAL_DTYPE:
    case KEY_DST_DTYPE: return (struct names){.of_row = sum_dtype_name};
    default: return (struct names){.of_row = operand_dtype_name};
    }
}

double key_default(enum key key)
{
    double number = 0;
    if (KEYS[key].preset && (KEYS[key].kind == VALUE_INTEGER || key_is_real(key)))
        read_real(KEYS[key].preset, &number);
    return number;
}

struct key_list keys_in_order(const unsigned *order, size_t count, unsigned classes)
{
    bool listed[MAX_KEYS] = {false};
    for (size_t i = 0; i < count; i++)
        if (order[i] < MAX_KEYS)
            listed[order[i]] = true;
    struct key_list list = {0};
    for (size_t i = 0; i < count; i++) {
        if (order[i] != OTHER_KEYS)
            list.keys[list.count++] = order[i];
        for (enum key key = 0; order[i] == OTHER_KEYS && key < KEY_COUNT; key++)
            if (!listed[key] && KEYS[key].fields[0].part && KEYS[key].kind != VALUE_AXES &&
                classes >> KEYS[key].class & 1)
                list.keys[list.count++] = key;
    }
    return list;
}

struct key_list kernel_keys(void)
{
    static const unsigned ORDER[] = {KEY_ACC,  KEY_OPERANDS, KEY_FTZ,   KEY_TRANSFORM,
                                     KEY_TIES, KEY_NAN,      KEY_ROUND, OTHER_KEYS};
    return keys_in_order(ORDER, COUNT_OF(ORDER), 1 << CLASS_ALLOWANCE | 1 << CLASS_CONVENTION);
}

struct key_text key_list_text(const struct key_list *list, const char *last_joint)
{
    struct key_text out = {""};
    for (int i = 0; i < list->count; i++) {
        const char *joint = i == list->count - 1 ? last_joint : ", ";
        text_append(out.text, sizeof out.text, "%s%s", i ? joint : "", KEYS[list->keys[i]].name);
    }
    return out;
}
