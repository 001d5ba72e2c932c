/* What benchdnn's options mean for a case. */
#include "exchange/benchdnn_problem.h"

#include "case/words.h"
#include "exchange/post_ops.h"
#include "exchange/quant_attrs.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const KNOB_NAMES[KNOB_COUNT + 1] = {"dir",
                                                "dt",
                                                "bia-dt",
                                                "alg",
                                                "mb",
                                                "tag",
                                                "stag",
                                                "wtag",
                                                "dtag",
                                                "attr-post-ops",
                                                "attr-fpmath",
                                                "attr-scales",
                                                "attr-zero-points",
                                                NULL};

struct mapping {
    const struct benchdnn_problem *problem;
    struct draft draft;
    bool is_forward, has_bias;
    bool has_f32_bias;           /* FWD_B and BWD_WB overrule --bia-dt */
    bool is_integer, has_floats; /* src is; the bias or dst does */
    bool is_quantised;           /* any of src, the weights and dst has 8 bits or fewer */
    struct quant_attrs attrs;
    bool exchanged; /* a deconvolution, as a pass of the convolution whose gradient it is */
    refops_op op;
    const struct dtype *dst;
    const char *bias_dtype;
    int refused; /* the first knob whose value has no case, or -1 */
    const char *advice;
};

static void refuse(struct mapping *mapping, enum knob knob, const char *advice)
{
    if (mapping->refused < 0) {
        mapping->refused = (int)knob;
        mapping->advice = advice;
    }
}

/* The position of the knob's value; 0 if it has none, or it is refused. */
static int choice(struct mapping *mapping, enum knob knob, const char *const *words)
{
    const char *value = mapping->problem->knobs[knob];
    const int found = value[0] ? word_find(value, words) : 0;
    if (found < 0)
        refuse(mapping, knob, "");
    return found < 0 ? 0 : found;
}

static void map_direction(struct mapping *mapping)
{
    enum { FWD_B, FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB };
    static const char *const NAMES[] = {"fwd_b", "fwd_d",  "fwd_i", "bwd_d",
                                        "bwd_w", "bwd_wb", NULL};
    const int dir = choice(mapping, KNOB_DIR, NAMES);
    const enum benchdnn_driver driver = mapping->problem->driver;
    mapping->is_forward = dir <= FWD_I;
    if (driver == DRIVER_POOL) {
        mapping->op = mapping->is_forward ? REFOPS_POOL : REFOPS_POOL_BACKWARD;
        if (dir > BWD_D)
            refuse(mapping, KNOB_DIR, "");
        return;
    }
    const char *bias = mapping->problem->knobs[KNOB_BIA_DT];
    mapping->has_f32_bias = dir == FWD_B || dir == BWD_WB;
    mapping->has_bias =
        mapping->has_f32_bias || (dir != BWD_D && bias[0] && strcmp(bias, "undef") != 0);
    mapping->op = mapping->is_forward ? REFOPS_CONV
                  : dir == BWD_D      ? REFOPS_CONV_BACKWARD_DATA
                                      : REFOPS_CONV_BACKWARD_FILTER;
    if (mapping->exchanged)
        mapping->op = transposed_pass(mapping->op);
    else if (driver == DRIVER_DECONV)
        mapping->op = REFOPS_CONV_TRANSPOSE;
}

/* Reads "f16", "u8:s8:s32" or "u8s8s32" as our types. Returns their number, or 0. */
static int read_dtypes(const char *text, const struct dtype *dtypes[3])
{
    static const char *const THEIRS[] = {"f32",     "f16",     "bf16", "s8", "u8", "s32",
                                         "f8_e4m3", "f8_e5m2", "s4",   "u4", NULL};
    static const refops_dtype OURS[] = {REFOPS_F32, REFOPS_F16, REFOPS_BF16,   REFOPS_I8,
                                        REFOPS_U8,  REFOPS_I32, REFOPS_F8E4M3, REFOPS_F8E5M2,
                                        REFOPS_I4,  REFOPS_U4};
    int count = 0;
    for (; *text && count < 3; text += *text == ':') {
        int i = 0;
        while (THEIRS[i] && !word_starts(text, THEIRS[i]))
            i++;
        if (!THEIRS[i])
            return 0;
        dtypes[count++] = dtype_of(OURS[i]);
        text += strlen(THEIRS[i]);
    }
    return *text ? 0 : count;
}

static void map_quantisation(struct mapping *mapping)
{
    const struct benchdnn_problem *problem = mapping->problem;
    const bool takes_them = op_is(mapping->op, OP_CONVOLVES | OP_FORWARD) && !mapping->exchanged;
    const char *scales = problem->knobs[KNOB_SCALES], *zeros = problem->knobs[KNOB_ZERO_POINTS];
    if (*scales &&
        !(takes_them && quant_attrs_take_scales(&mapping->attrs, &mapping->draft, scales)))
        refuse(mapping, KNOB_SCALES, "");
    if (*zeros && !(takes_them && quant_attrs_take_zeros(&mapping->attrs, &mapping->draft, zeros)))
        refuse(mapping, KNOB_ZERO_POINTS, "");
}

static void map_dtypes(struct mapping *mapping)
{
    const struct benchdnn_problem *problem = mapping->problem;
    const bool pools = problem->driver == DRIVER_POOL, exchanged = mapping->exchanged;
    const bool is_conv = op_is(mapping->op, OP_CONVOLVES | OP_FORWARD);
    const struct dtype *f32 = dtype_of(REFOPS_F32), *dtypes[3] = {f32, f32, f32};
    const int count = problem->knobs[KNOB_DT][0] ? read_dtypes(problem->knobs[KNOB_DT], dtypes) : 1;
    if (count != 1 && count != (pools ? 2 : 3)) {
        refuse(mapping, KNOB_DT, "");
        return;
    }
    const struct dtype *src = dtypes[0], *weights = dtypes[count / 2], *dst = dtypes[count - 1];
    mapping->is_integer = src->is_integer;
    mapping->dst = dst;
    mapping->has_floats = !dst->is_integer;
    mapping->is_quantised = src->bytes == 1 || weights->bytes == 1 || dst->bytes == 1;
    if ((weights->is_integer != src->is_integer || dst->is_integer != src->is_integer) &&
        (!is_conv || exchanged))
        refuse(mapping, KNOB_DT, "; only a forward convolution mixes integers and floats");
    const struct dtype *gradient = mapping->op == REFOPS_CONV_BACKWARD_FILTER ? weights
                                   : exchanged                                ? dst
                                                                              : src;
    if (mapping->is_integer && !pools && !is_conv && gradient->id != REFOPS_I32)
        refuse(mapping, KNOB_DT, "; a backward convolution of integers gives s32");
    draft_set(&mapping->draft, "dtype", (exchanged ? dst : src)->name);
    draft_set(&mapping->draft, "dst_dtype", (exchanged ? src : dst)->name);
    if (!pools)
        draft_set(&mapping->draft, "filter_dtype", weights->name);
    const bool is_bare_sum = dst->id == REFOPS_I32 && !mapping->attrs.scales_sum;
    if (is_conv && mapping->is_integer && dst->is_integer && !is_bare_sum &&
        !case_has(&mapping->draft.spec, "dst_scale"))
        draft_set(&mapping->draft, "dst_scale", "1"); /* the sum, saturated */

    if (!mapping->has_bias)
        return;
    const char *text = problem->knobs[KNOB_BIA_DT];
    const struct dtype *bias[3] = {f32};
    if (!mapping->has_f32_bias && read_dtypes(text, bias) != 1)
        refuse(mapping, KNOB_BIA_DT, "");
    mapping->bias_dtype = bias[0]->name;
    if (!mapping->is_forward) /* its gradient is a case of its own */
        return;
    mapping->has_floats |= !bias[0]->is_integer;
    if (bias[0]->is_integer && mapping->attrs.scales_sum)
        refuse(mapping, KNOB_BIA_DT, "; oneDNN adds it after the scales, and a case before them");
    draft_set(&mapping->draft, "bias", "auto");
    draft_set(&mapping->draft, "bias_dtype", bias[0]->name);
}

/* A tag names its axes (nChw16c) or counts them from a (aBcd16b), where x is all the rest. */
static void map_tag(struct mapping *mapping, enum knob knob, const char *leading,
                    char layout[LAYOUT_NAME_SIZE])
{
    const char *tag = mapping->problem->knobs[knob];
    if (!tag[0] || strcmp(tag, "any") == 0)
        return;
    char axes[16];
    snprintf(axes, sizeof axes, "%s%s", leading,
             &"dhw"[3 - mapping->problem->geometry.spatial_rank]);
    const bool counts = strpbrk(tag, "aA");
    size_t length = 0;
    for (const char *c = tag; *c; c++) {
        const int letter = tolower((unsigned char)*c);
        if (length + sizeof axes > LAYOUT_NAME_SIZE || !isalnum(letter)) {
            refuse(mapping, knob, "");
            break;
        }
        if (counts && letter == 'x') {
            for (int i = 0; axes[i]; i++)
                if (!strchr(tag, 'a' + i) && !strchr(tag, 'A' + i))
                    layout[length++] = axes[i];
        } else if (!counts || isdigit(letter)) {
            layout[length++] = (char)letter;
        } else if ((size_t)(letter - 'a') < strlen(axes)) {
            layout[length++] = axes[letter - 'a'];
        } else {
            refuse(mapping, knob, "; it has too many axes");
        }
    }
    layout[length] = '\0';
}

static void map_layouts(struct mapping *mapping)
{
    char src[LAYOUT_NAME_SIZE] = "", dst[LAYOUT_NAME_SIZE] = "", filter[LAYOUT_NAME_SIZE] = "";
    const bool exchanged = mapping->exchanged;
    if (mapping->problem->driver == DRIVER_POOL) {
        map_tag(mapping, KNOB_TAG, "nc", src);
    } else {
        map_tag(mapping, KNOB_STAG, "nc", exchanged ? dst : src);
        map_tag(mapping, KNOB_DTAG, "nc", exchanged ? src : dst);
        map_tag(mapping, KNOB_WTAG, mapping->problem->has_groups ? "goi" : "oi", filter);
    }
    for (char *c = filter; exchanged && (c = strpbrk(c, "oi")); c++)
        *c = *c == 'o' ? 'i' : 'o';
    draft_set(&mapping->draft, "layout", src[0] ? src : dst);
    draft_set(&mapping->draft, "dst_layout", dst);
    draft_set(&mapping->draft, "filter_layout", filter);
}

static void map_algorithm(struct mapping *mapping)
{
    /* clang-format off */
    static const char *const POOLINGS[] = {
        "max", "avg_np", "avg_p",
        "pooling_max", "pooling_avg_exclude_padding", "pooling_avg_include_padding", NULL};
    static const char *const CONVOLUTIONS[] = {
        "direct", "wino", "auto", "convolution_direct", "convolution_wino", "convolution_auto", NULL};
    /* clang-format on */
    static const char *const MODES[] = {"max", "avg_exclude_pad", "avg"};
    static const char *const MATH[] = {"strict", "tf32", "bf16", "f16", NULL};
    const int math = choice(mapping, KNOB_FPMATH, MATH);
    if (mapping->problem->driver == DRIVER_POOL) {
        draft_set(&mapping->draft, "mode", MODES[choice(mapping, KNOB_ALG, POOLINGS) % 3]);
        return;
    }
    if (choice(mapping, KNOB_ALG, CONVOLUTIONS) % 3 != 0 && !mapping->is_integer)
        draft_set(&mapping->draft, "transform", "any");
    if (math != 0 && !mapping->is_integer)
        draft_set(&mapping->draft, "operands", MATH[math]);
}

/* If the chain starts with that operation, and it has no parameters, moves past it. */
static bool take_post_op(const char **chain, const char *name)
{
    const char *text = *chain + (word_starts(*chain, "eltwise_") ? strlen("eltwise_") : 0);
    if (strcspn(text, "+") != strlen(name) || !word_starts(text, name))
        return false;
    *chain = text + strlen(name) + (text[strlen(name)] == '+');
    return true;
}

/* If the chain starts with a sum[:1[:0[:DT]]], moves past it and returns the type that it reads. */
static const struct dtype *take_sum(const char **chain, const struct dtype *dst)
{
    const char *rest = *chain;
    struct attr_entry entry;
    const struct dtype *types[3] = {dst};
    double scale = 1, zero = 0;
    if (!attr_entry_take(&rest, &entry) || !word_equals(entry.parts[0], "sum") ||
        (*entry.parts[1] && !read_real(entry.parts[1], &scale)) ||
        (*entry.parts[2] && !read_real(entry.parts[2], &zero)) ||
        (*entry.parts[3] && read_dtypes(entry.parts[3], types) != 1) || scale != 1 || zero != 0 ||
        types[0]->is_integer != dst->is_integer)
        return NULL;
    *chain = rest;
    return types[0];
}

static bool is_whole(const char *text)
{
    double value = 0;
    return read_real(text, &value) && value == floor(value);
}

/* A case has a residual, an activation and a clamp, in that order. What else follows makes stages.
 */
static void map_post_ops(struct mapping *mapping)
{
    const char *chain = mapping->problem->knobs[KNOB_POST_OPS];
    const bool is_conv = mapping->is_forward && op_is(mapping->op, OP_CONVOLVES | OP_FORWARD);
    /* An integer residual would be scaled with the sum, and floats take none. */
    const bool gives_integers = mapping->dst->is_integer;
    const bool takes_residual =
        !gives_integers || (mapping->is_integer && !mapping->attrs.scales_sum);
    const struct dtype *residual =
        is_conv && takes_residual ? take_sum(&chain, mapping->dst) : NULL;
    if (residual) {
        draft_set(&mapping->draft, "residual", "auto");
        draft_set(&mapping->draft, "residual_dtype", residual->name);
    }
    if (is_conv && (take_post_op(&chain, "relu") || take_post_op(&chain, "relu:0")))
        draft_set(&mapping->draft, "act", "relu");
    else if (is_conv && take_post_op(&chain, "tanh"))
        draft_set(&mapping->draft, "act", "tanh");
    else if (is_conv && take_post_op(&chain, "logistic"))
        draft_set(&mapping->draft, "act", "sigmoid");
    else if (is_conv && mapping->is_quantised && mapping->dst->id != REFOPS_I32)
        post_ops_take_activation(&mapping->draft.spec, &chain);

    char low[32], high[32];
    int length = 0;
    const char *clip = chain + (word_starts(chain, "eltwise_") ? strlen("eltwise_") : 0);
    if ((is_conv || mapping->op == REFOPS_POOL) &&
        sscanf(clip, "clip:%31[-0-9.e]:%31[-0-9.e]%n", low, high, &length) == 2 && !clip[length] &&
        !mapping->attrs.scales_dst && !mapping->attrs.moves_dst &&
        (!gives_integers || (is_whole(low) && is_whole(high)))) {
        draft_set(&mapping->draft, "clamp_min", low);
        draft_set(&mapping->draft, "clamp_max", high);
        chain = clip + length;
    }
    struct case_spec *spec = &mapping->draft.spec;
    const bool takes_stages = is_conv || (mapping->op == REFOPS_POOL && !mapping->is_integer);
    if (*chain && !(takes_stages && post_ops_append(spec, chain, mapping->dst->name) &&
                    (!mapping->is_integer || mapping->has_floats || post_ops_ensure_float(spec))))
        refuse(mapping, KNOB_POST_OPS,
               spec->stage_count == REFOPS_MAX_STAGES ? "; a chain has at most 8 stages" : "");
}

/* --mb replaces the descriptor's batch, unless it is 0. False if it is no such number. */
static bool read_batch(const char *text, refops_geometry *geometry)
{
    int64_t batch = 0;
    if (text[0] && (!read_integer(text, &batch) || batch < 0 || batch > IMPORT_LARGEST))
        return false;
    geometry->batch = batch ? batch : geometry->batch;
    return true;
}

static void map(struct mapping *mapping, const struct benchdnn_problem *problem, bool exchanged)
{
    *mapping = (struct mapping){
        .problem = problem, .exchanged = exchanged, .dst = dtype_of(REFOPS_F32), .refused = -1};
    refops_geometry geometry = problem->geometry;
    const bool batch_is_valid = read_batch(problem->knobs[KNOB_MB], &geometry);
    if (problem->driver == DRIVER_DECONV)
        exchange_ends(&geometry);
    map_direction(mapping);
    draft_start(&mapping->draft, mapping->op, &geometry);
    map_quantisation(mapping);
    map_dtypes(mapping);
    map_layouts(mapping);
    draft_set_sizes(&mapping->draft, &geometry);
    map_algorithm(mapping);
    map_post_ops(mapping);
    if (!batch_is_valid)
        refuse(mapping, KNOB_MB, "");
}

refops_status benchdnn_problem_add(struct import *import, const struct benchdnn_problem *problem,
                                   refops_error *error)
{
    struct mapping mapping;
    map(&mapping, problem, problem->driver == DRIVER_DECONV);
    /* A line of format 1 reaches more backends, so conv_transpose is only for the rest. */
    if (mapping.exchanged && mapping.is_forward && mapping.refused >= 0)
        map(&mapping, problem, false);
    if (mapping.refused >= 0)
        return bad_input(error, "--%s=%s: no case expresses it%s", KNOB_NAMES[mapping.refused],
                         problem->knobs[mapping.refused], mapping.advice);
    import_add(import, &mapping.draft);
    if (mapping.has_bias && !mapping.is_forward)
        import_add_bias_gradient(import, &mapping.draft,
                                 problem->driver == DRIVER_DECONV ? ROLE_SRC : ROLE_DST_GRAD,
                                 mapping.bias_dtype);
    return REFOPS_OK;
}
