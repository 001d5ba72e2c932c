/* What a cuDNN call means for a case. docs/reference/frameworks.md has the reasons for the
 * allowances. */
#include "exchange/cudnn_call.h"

#include "case/words.h"
#include "core/integer.h"

#include <string.h>

/* clang-format off */
const char *const CUDNN_FIELD_NAMES[CUDNN_FIELD_COUNT + 1] = {
    "dataType", "dimA", "strideA", "padA", "upperPadA", "dilationA", "groupCount", "format", "mode",
    "mathType", "maxpoolingNanOpt", "isVirtual", "alpha", "beta", "alpha2", "algo", NULL};

/* The descriptors are known by their order, since their names differ between calls: x, y and w are
 * the images and the filter or their gradients, c the convolution or pooling, z the residual,
 * b the bias and a the activation. */
static const struct routine {
    const char *name;
    refops_op op;
    const char *descriptors;
} ROUTINES[] = {
    {"cudnnConvolutionForward",               REFOPS_CONV,                 "xwcy"},
    {"cudnnConvolutionBiasActivationForward", REFOPS_CONV,                 "xwczbay"},
    {"cudnnConvolutionBackwardData",          REFOPS_CONV_BACKWARD_DATA,   "wycx"},
    {"cudnnConvolutionBackwardFilter",        REFOPS_CONV_BACKWARD_FILTER, "xycw"},
    {"cudnnConvolutionBackwardBias",          REFOPS_REDUCE,               "yb"},
    {"cudnnPoolingForward",                   REFOPS_POOL,                 "cxy"},
    {"cudnnPoolingBackward",                  REFOPS_POOL_BACKWARD,        "c-y-x"},
    {"CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR",         REFOPS_CONV,                 "xwcy"},
    {"CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR",   REFOPS_CONV_BACKWARD_DATA,   "xwcy"},
    {"CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR", REFOPS_CONV_BACKWARD_FILTER, "xwcy"}};
/* clang-format on */

struct mapping {
    const struct cudnn_call *call;
    const struct routine *routine;
    bool is_graph;      /* of the graph API */
    refops_error error; /* the first */
};

struct tensor {
    struct shape sizes; /* in logical order, whatever the layout */
    const struct dtype *type;
    bool is_channels_last;
};

static bool has(const struct mapping *mapping, char role)
{
    return strchr(mapping->routine->descriptors, role);
}

/* The role 0 stands for the call's own arguments. */
static const char *text_of(const struct mapping *mapping, char role, enum cudnn_field field)
{
    const char *order = mapping->routine->descriptors;
    return role ? mapping->call->descriptors[strchr(order, role) - order].text[field]
                : mapping->call->arguments.text[field];
}

static void refuse(struct mapping *mapping, char role, enum cudnn_field field, const char *reason)
{
    const char *text = text_of(mapping, role, field);
    if (mapping->error.status != REFOPS_OK)
        return;
    if (text[0])
        error_format(&mapping->error, REFOPS_BAD_INPUT, "%s %s: %s", CUDNN_FIELD_NAMES[field], text,
                     reason);
    else
        error_format(&mapping->error, REFOPS_BAD_INPUT, "%s is missing", CUDNN_FIELD_NAMES[field]);
}

static int choice(struct mapping *mapping, char role, enum cudnn_field field,
                  const char *const *words)
{
    const int found = word_find(text_of(mapping, role, field), words);
    if (found < 0)
        refuse(mapping, role, field, "no case has this value");
    return found < 0 ? 0 : found;
}

/* Gives ones if the field is not `rank` numbers from `least` up. */
static struct shape list_of(struct mapping *mapping, char role, enum cudnn_field field, int rank,
                            int64_t least)
{
    struct shape list;
    bool is_valid = read_list(text_of(mapping, role, field), &list) && list.rank == rank;
    for (int i = 0; is_valid && i < rank; i++)
        is_valid = list.size[i] >= least && list.size[i] <= IMPORT_LARGEST;
    if (is_valid)
        return list;
    refuse(mapping, role, field, "its length or a number is out of range");
    return (struct shape){rank, {1, 1, 1, 1, 1}};
}

/* With one channel or one pixel the strides fit both layouts, and `prefer_last` decides. */
static struct tensor tensor_of(struct mapping *mapping, char role, int rank, bool prefer_last)
{
    static const char *const THEIRS[] = {"CUDNN_DATA_FLOAT",
                                         "CUDNN_DATA_HALF",
                                         "CUDNN_DATA_BFLOAT16",
                                         "CUDNN_DATA_INT8",
                                         "CUDNN_DATA_UINT8",
                                         "CUDNN_DATA_INT32",
                                         NULL};
    static const refops_dtype OURS[] = {REFOPS_F32, REFOPS_F16, REFOPS_BF16,
                                        REFOPS_I8,  REFOPS_U8,  REFOPS_I32};
    static const char *const FORMATS[] = {"CUDNN_TENSOR_NCHW", "CUDNN_TENSOR_NHWC", NULL};
    struct tensor tensor = {.sizes = list_of(mapping, role, CUDNN_SIZES, rank, 1)};
    tensor.type = dtype_of(OURS[choice(mapping, role, CUDNN_TYPE, THEIRS)]);
    if (word_equals(text_of(mapping, role, CUDNN_VIRTUAL), "true"))
        refuse(mapping, role, CUDNN_VIRTUAL, "it is part of a fused graph, which is not read");
    if (role == 'w' && !mapping->is_graph) {
        tensor.is_channels_last = choice(mapping, role, CUDNN_FORMAT, FORMATS);
        return tensor;
    }
    const char *strides = text_of(mapping, role, CUDNN_STRIDES);
    tensor.is_channels_last = strides_are_dense(strides, &tensor.sizes, prefer_last) == prefer_last;
    if (!strides_are_dense(strides, &tensor.sizes, tensor.is_channels_last))
        refuse(mapping, role, CUDNN_STRIDES, "not dense with channels first or last");
    return tensor;
}

/* A factor that is not shown has its usual value. Returns whether it is 1. */
static bool is_one(struct mapping *mapping, enum cudnn_field field, double usual, bool takes_other)
{
    const char *text = text_of(mapping, 0, field);
    double value = usual;
    /* In the graph API the factors come last, so a call without them was cut short. */
    const bool is_read = text[0] ? read_real(text, &value) : !mapping->is_graph;
    if (!is_read || (value != usual && !(takes_other && value == 1 - usual)))
        refuse(mapping, 0, field, "no case has this factor");
    return value == 1;
}

static void read_window(struct mapping *mapping, const struct tensor *x, const struct tensor *y,
                        const int64_t *taps, refops_geometry *geometry)
{
    const int rank = geometry->spatial_rank;
    const struct shape strides = list_of(mapping, 'c', CUDNN_STRIDES, rank, 1);
    const struct shape pads = list_of(mapping, 'c', CUDNN_PADS, rank, 0);
    const struct shape end_pads =
        mapping->is_graph ? list_of(mapping, 'c', CUDNN_END_PADS, rank, 0) : pads;
    const struct shape dilations = has(mapping, 'w')
                                       ? list_of(mapping, 'c', CUDNN_DILATIONS, rank, 1)
                                       : (struct shape){rank, {1, 1, 1}};
    bool fits = y->sizes.size[0] == geometry->batch && y->sizes.size[1] == geometry->dst_channels;
    for (int i = 0; i < rank; i++) {
        refops_axis *axis = &geometry->conv[3 - rank + i];
        *axis = (refops_axis){.input = x->sizes.size[2 + i],
                              .output = y->sizes.size[2 + i],
                              .taps = taps[i],
                              .stride = strides.size[i],
                              .dilation = dilations.size[i],
                              .pad_begin = pads.size[i]};
        const int64_t padded = axis->input + pads.size[i] + end_pads.size[i];
        fits &= axis->output == floor_div(padded - axis_extent(axis), axis->stride) + 1;
    }
    if (!fits)
        refuse(mapping, 'y', CUDNN_SIZES, "the other sizes give another output");
}

static void start(struct draft *draft, refops_op op, const refops_geometry *geometry,
                  const struct tensor *x, const struct tensor *y)
{
    static const char *const LAYOUTS[3][2] = {{"ncw", "nwc"}, {"nchw", "nhwc"}, {"ncdhw", "ndhwc"}};
    draft_start(draft, op, geometry);
    draft_set(draft, "layout", LAYOUTS[geometry->spatial_rank - 1][x->is_channels_last]);
    draft_set(draft, "dst_layout", LAYOUTS[geometry->spatial_rank - 1][y->is_channels_last]);
    draft_set(draft, "dtype", x->type->name);
    draft_set(draft, "dst_dtype", y->type->name);
}

static void map_nan(struct mapping *mapping, char role, struct draft *draft)
{
    static const char *const NAMES[] = {"CUDNN_PROPAGATE_NAN", "CUDNN_NOT_PROPAGATE_NAN", NULL};
    draft_set(draft, "nan", choice(mapping, role, CUDNN_NAN, NAMES) ? "any" : "");
}

static void map_allowances(struct mapping *mapping, const struct tensor *x, struct draft *draft)
{
    enum { UNSTATED, FMA, DEFAULT, TENSOR_OP, ALLOW_CONVERSION };
    static const char *const MATH[] = {"",
                                       "CUDNN_FMA_MATH",
                                       "CUDNN_DEFAULT_MATH",
                                       "CUDNN_TENSOR_OP_MATH",
                                       "CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION",
                                       NULL};
    static const char *const SUMS[] = {"CUDNN_DATA_FLOAT", "CUDNN_DATA_INT32", "CUDNN_DATA_HALF",
                                       NULL};
    const int math = choice(mapping, 'c', CUDNN_MATH, MATH);
    const bool sums_in_f16 = choice(mapping, 'c', CUDNN_TYPE, SUMS) == 2;
    if (x->type->is_integer)
        return;
    /* TF32 came with cuDNN 8. In the graph API the engine decides, and it is chosen later. */
    const bool may_use_tf32 =
        mapping->is_graph || (math >= DEFAULT && mapping->call->version >= 8000);
    if (x->type->id == REFOPS_F32)
        draft_set(draft, "operands", math == ALLOW_CONVERSION ? "f16" : may_use_tf32 ? "tf32" : "");
    draft_set(draft, "acc", sums_in_f16 ? "f16" : "");
    const char *algorithm = text_of(mapping, 0, CUDNN_ALGORITHM);
    if (strstr(algorithm, "_FFT") || strstr(algorithm, "_WINOGRAD"))
        draft_set(draft, "transform", "any");
}

static void map_epilogue(struct mapping *mapping, const struct tensor *y, struct draft *draft)
{
    static const char *const ACTS[] = {"CUDNN_ACTIVATION_IDENTITY", "CUDNN_ACTIVATION_RELU", NULL};
    const bool is_forward = mapping->routine->op == REFOPS_CONV, is_fused = has(mapping, 'z');
    if (is_one(mapping, is_fused ? CUDNN_RESIDUAL_SCALE : CUDNN_BETA, 0, is_forward)) {
        draft_set(draft, "residual", "auto");
        draft_set(draft, "residual_dtype", y->type->name);
    }
    if (y->type->is_integer && y->type->bytes == 1)
        draft_set(draft, "dst_scale", "1"); /* the sum, saturated */
    if (!is_fused)
        return;
    draft_set(draft, "bias", "auto");
    draft_set(draft, "bias_dtype", tensor_of(mapping, 'b', y->sizes.rank, false).type->name);
    if (choice(mapping, 'a', CUDNN_MODE, ACTS)) {
        draft_set(draft, "act", "relu");
        map_nan(mapping, 'a', draft);
    }
}

static void map_conv(struct mapping *mapping, int rank, struct draft *draft)
{
    static const char *const MODES[] = {"CUDNN_CROSS_CORRELATION", "CUDNN_CONVOLUTION", NULL};
    static const char *const LAYOUTS[3][2] = {{"oiw", "owi"}, {"oihw", "ohwi"}, {"oidhw", "odhwi"}};
    const bool is_last = tensor_of(mapping, 'w', rank, false).is_channels_last ||
                         tensor_of(mapping, 'x', rank, false).is_channels_last ||
                         tensor_of(mapping, 'y', rank, false).is_channels_last;
    const struct tensor x = tensor_of(mapping, 'x', rank, is_last);
    const struct tensor w = tensor_of(mapping, 'w', rank, is_last);
    const struct tensor y = tensor_of(mapping, 'y', rank, is_last);
    refops_geometry geometry = {.spatial_rank = rank - 2,
                                .batch = x.sizes.size[0],
                                .src_channels = x.sizes.size[1],
                                .dst_channels = w.sizes.size[0],
                                .groups = x.sizes.size[1] / w.sizes.size[1]};
    const bool counts_groups = text_of(mapping, 'c', CUDNN_GROUPS)[0];
    if (geometry.groups * w.sizes.size[1] != geometry.src_channels ||
        (counts_groups && list_of(mapping, 'c', CUDNN_GROUPS, 1, 1).size[0] != geometry.groups))
        refuse(mapping, 'w', CUDNN_SIZES, "it does not fit the image's channels and the groups");
    read_window(mapping, &x, &y, w.sizes.size + 2, &geometry);
    if (mapping->error.status != REFOPS_OK)
        return;
    start(draft, mapping->routine->op, &geometry, &x, &y);
    draft_set(draft, "filter_layout", LAYOUTS[rank - 3][w.is_channels_last]);
    draft_set(draft, "filter_dtype", w.type->name);
    draft_set_sizes(draft, &geometry);
    draft_set(draft, "flip", choice(mapping, 'c', CUDNN_MODE, MODES) ? "1" : "");
    map_allowances(mapping, &x, draft);
    map_epilogue(mapping, &y, draft);
}

static void map_pool(struct mapping *mapping, int rank, struct draft *draft)
{
    static const char *const THEIRS[] = {"CUDNN_POOLING_MAX", "CUDNN_POOLING_MAX_DETERMINISTIC",
                                         "CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING",
                                         "CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING", NULL};
    static const char *const OURS[] = {"max", "max", "avg", "avg_exclude_pad"};
    const struct tensor x = tensor_of(mapping, 'x', rank, false);
    const struct tensor y = tensor_of(mapping, 'y', rank, x.is_channels_last);
    const struct shape taps = list_of(mapping, 'c', CUDNN_SIZES, rank - 2, 1);
    refops_geometry geometry = {.spatial_rank = rank - 2,
                                .batch = x.sizes.size[0],
                                .src_channels = x.sizes.size[1],
                                .dst_channels = x.sizes.size[1],
                                .groups = 1};
    read_window(mapping, &x, &y, taps.size, &geometry);
    const char *mode = OURS[choice(mapping, 'c', CUDNN_MODE, THEIRS)];
    is_one(mapping, CUDNN_BETA, 0, false);
    if (mapping->error.status != REFOPS_OK)
        return;
    start(draft, mapping->routine->op, &geometry, &x, &y);
    draft_set_sizes(draft, &geometry);
    draft_set(draft, "mode", mode);
    if (strcmp(mode, "max") != 0)
        return;
    draft_set(draft, "ties", mapping->routine->op == REFOPS_POOL_BACKWARD ? "any" : "");
    if (!x.type->is_integer)
        map_nan(mapping, 'c', draft);
}

static void map_bias_gradient(struct mapping *mapping, int rank, struct draft *draft)
{
    const struct tensor y = tensor_of(mapping, 'y', rank, false);
    const int channel_axis = y.is_channels_last ? rank - 1 : 1;
    struct shape stored = {.rank = rank}, axes = {0};
    for (int axis = 0; axis < rank; axis++) {
        const int logical = axis == channel_axis ? 1 : axis + (axis > 0 && axis < channel_axis);
        stored.size[axis] = y.sizes.size[logical];
        if (axis != channel_axis)
            axes.size[axes.rank++] = axis;
    }
    is_one(mapping, CUDNN_BETA, 0, false);
    draft_start_sum(draft, &stored, &axes);
    draft_set(draft, "dtype", y.type->name);
    draft_set(draft, "dst_dtype", tensor_of(mapping, 'b', rank, false).type->name);
}

static void map(struct mapping *mapping, struct draft *draft)
{
    const struct cudnn_call *call = mapping->call;
    struct shape sizes;
    if (call->is_garbled || call->awaits_value ||
        (size_t)call->count != strlen(mapping->routine->descriptors)) {
        error_format(&mapping->error, REFOPS_BAD_INPUT,
                     "its lines are cut short, or mixed with others");
        return;
    }
    if (!read_list(text_of(mapping, 'y', CUDNN_SIZES), &sizes) || sizes.rank < 3 ||
        sizes.rank > 5) {
        refuse(mapping, 'y', CUDNN_SIZES, "not 3 to 5 sizes");
        return;
    }
    is_one(mapping, CUDNN_ALPHA, 1, false);
    if (has(mapping, 'w'))
        map_conv(mapping, sizes.rank, draft);
    else if (has(mapping, 'c'))
        map_pool(mapping, sizes.rank, draft);
    else
        map_bias_gradient(mapping, sizes.rank, draft);
}

void cudnn_call_add(struct import *import, const struct cudnn_call *call)
{
    struct mapping mapping = {.call = call,
                              .is_graph = word_starts(call->function, "CUDNN_BACKEND_")};
    for (size_t i = 0; i < COUNT_OF(ROUTINES); i++)
        if (strcmp(call->function, ROUTINES[i].name) == 0)
            mapping.routine = &ROUTINES[i];
    if (word_starts(call->function, "CUDNN_BACKEND_OPERATION_RESAMPLE"))
        import_refuse(import, "%s: the graph API's pooling is not read", call->function);
    /* The report of an error or a status repeats the heading, without the arguments. */
    if (!mapping.routine || (call->count == 0 && !call->arguments.text[CUDNN_ALPHA][0]))
        return;
    struct draft draft;
    map(&mapping, &draft);
    if (mapping.error.status == REFOPS_OK)
        import_add(import, &draft);
    else
        import_refuse(import, "%s: %s", call->function, mapping.error.message);
}
