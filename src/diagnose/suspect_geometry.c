#include "diagnose/suspect_geometry.h"

#include "core/integer.h"
#include "core/names.h"

#include <inttypes.h>
#include <string.h>

/* The windows of the operator's first stage, or with `pooling` those of a convpool's second. */
struct axes {
    refops_axis *d, *h, *w; /* NULL if there is no such stage */
    const char *prefix;
};

static struct axes axes_of(struct hypothesis *hypothesis, bool second)
{
    struct problem *problem = &hypothesis->problem;
    if (problem->op->convolves && !second)
        return (struct axes){&problem->conv.d, &problem->conv.h, &problem->conv.w, ""};
    if (problem->op->pools && !problem->op->adapts && problem->op->convolves == second)
        return (struct axes){&problem->pool.d, &problem->pool.h, &problem->pool.w,
                             second ? "pool_" : ""};
    return (struct axes){0};
}

static bool is_forward_conv(const struct hypothesis *hypothesis)
{
    return hypothesis->problem.op->id == REFOPS_CONV;
}

static bool flipped(struct hypothesis *hypothesis, int variant)
{
    int *flip = &hypothesis->problem.conv.params.flip;
    (void)variant;
    *flip = !*flip;
    return hypothesis->problem.op->convolves &&
           hypothesis_say(hypothesis, "the filter is flipped: this is the result for flip=%d",
                          *flip);
}

static bool flipped_on_one_axis(struct hypothesis *hypothesis, int variant)
{
    const struct problem *problem = &hypothesis->problem;
    hypothesis->twist = TWIST_AXIS_FLIPPED;
    hypothesis->number = AXIS_D + variant;
    return problem->op->convolves && !problem->op->pools && view_present(&problem->conv.filter) &&
           problem->conv.filter.dims.size[AXIS_D + variant] > 1 &&
           hypothesis_say(hypothesis, "the filter is the wrong way round on %c alone",
                          "dhw"[variant]);
}

static bool undilated(struct hypothesis *hypothesis, int variant)
{
    const struct axes axes = axes_of(hypothesis, variant);
    if (!axes.w)
        return false;
    axes.d->dilation = axes.h->dilation = axes.w->dilation = 1;
    return hypothesis_say(hypothesis, "%sdilation is dropped", axes.prefix);
}

static bool unstrided(struct hypothesis *hypothesis, int variant)
{
    const struct axes axes = axes_of(hypothesis, variant);
    if (!axes.w)
        return false;
    axes.d->stride = axes.h->stride = axes.w->stride = 1;
    return hypothesis_say(hypothesis, "%sstride is dropped", axes.prefix);
}

static bool stride_for_dilation(struct hypothesis *hypothesis, int variant)
{
    const struct axes axes = axes_of(hypothesis, variant);
    refops_axis *const all[] = {axes.d, axes.h, axes.w};
    if (!axes.w)
        return false;
    for (int i = 0; i < 3; i++) {
        const int64_t stride = all[i]->stride;
        all[i]->stride = all[i]->dilation;
        all[i]->dilation = stride;
    }
    return hypothesis_say(hypothesis, "%sstride and %sdilation are swapped", axes.prefix,
                          axes.prefix);
}

/* The padded image keeps its length, so that an average keeps its divisor. */
static void set_leading_pad(refops_axis *axis, int64_t pad)
{
    axis->pad_end = max64(axis->pad_end + axis->pad_begin - pad, min64(axis->pad_end, 0));
    axis->pad_begin = pad;
}

static void borrow(refops_axis *axis, refops_axis from, int key)
{
    if (key == 0 || key == 3)
        axis->stride = from.stride;
    if (key == 1 || key == 3)
        axis->dilation = from.dilation;
    if (key == 2 || key == 3)
        set_leading_pad(axis, from.pad_begin);
}

enum { MIXED_KEYS = 4, MIXED_WAYS = 6 };

static bool axes_mixed(struct hypothesis *hypothesis, int variant)
{
    static const char *const KEYS[MIXED_KEYS] = {"stride", "dilation", "pad",
                                                 "stride, dilation and pad"};
    static const char *const WAYS[MIXED_WAYS] = {
        "h and w are swapped",    "that of h serves w too", "that of w serves h too",
        "that of h serves d too", "d and w are swapped",    "that of w serves d too"};
    const int way = variant % MIXED_WAYS, key = variant / MIXED_WAYS % MIXED_KEYS;
    const struct axes axes = axes_of(hypothesis, variant >= MIXED_WAYS * MIXED_KEYS);
    if (!axes.w || problem_output(&hypothesis->problem)->layout.spatial_rank < (way < 3 ? 2 : 3))
        return false;
    const refops_axis d = *axes.d, h = *axes.h, w = *axes.w;
    if (way == 0 || way == 1 || way == 4)
        borrow(axes.w, way == 4 ? d : h, key);
    if (way == 0 || way == 2)
        borrow(axes.h, w, key);
    if (way >= 3)
        borrow(axes.d, way == 3 ? h : w, key);
    return hypothesis_say(hypothesis, "the axes of %s%s are mixed up: %s", axes.prefix, KEYS[key],
                          WAYS[way]);
}

enum { PAD_WAYS = 4 };

static bool padding_miscounted(struct hypothesis *hypothesis, int variant)
{
    static const char *const WAYS[PAD_WAYS] = {
        "leading and trailing padding are swapped", "the leading padding is left out",
        "`same` padding is sized from the undilated window", "`same` padding goes below 0"};
    const int way = variant % PAD_WAYS;
    const struct axes axes = axes_of(hypothesis, variant >= PAD_WAYS);
    refops_axis *const all[] = {axes.d, axes.h, axes.w};
    for (int i = 0; i < 3 && axes.w; i++) {
        refops_axis *axis = all[i];
        const int64_t reach = way == 2 ? axis->taps : (axis->taps - 1) * axis->dilation + 1;
        const int64_t total = (axis->output - 1) * axis->stride + reach - axis->input;
        const int64_t pads[PAD_WAYS] = {axis->pad_end, 0, max64(total, 0) / 2, total / 2};
        if (way >= 2 && axis->output != ceil_div(axis->input, axis->stride))
            return false;
        set_leading_pad(axis, pads[way]);
    }
    return axes.w && hypothesis_say(hypothesis, "the padding is shifted: %s", WAYS[way]);
}

static bool padding_lost_on_one_axis(struct hypothesis *hypothesis, int variant)
{
    const struct axes axes = axes_of(hypothesis, false);
    refops_axis *const all[] = {axes.d, axes.h, axes.w};
    if (!axes.w)
        return false;
    set_leading_pad(all[variant], 0);
    return hypothesis_say(hypothesis,
                          "the padding is shifted: the leading padding is left out on %c",
                          "dhw"[variant]);
}

enum { SHIFT_WAYS = 8 };

static bool padding_off_by_one(struct hypothesis *hypothesis, int variant)
{
    static const char *const WHERE[] = {"every axis", "w", "h", "d"};
    const int which = variant % SHIFT_WAYS / 2, shift = variant % 2 ? -1 : 1;
    const int rank = problem_output(&hypothesis->problem)->layout.spatial_rank;
    const struct axes axes = axes_of(hypothesis, variant >= SHIFT_WAYS);
    refops_axis *const all[] = {axes.w, axes.h, axes.d};
    if (!axes.w || which > rank || (which == 0 && rank == 1))
        return false;
    for (int i = 0; i < min64(rank, 3); i++)
        if (which == 0 || which == i + 1)
            set_leading_pad(all[i], all[i]->pad_begin + shift);
    hypothesis->direction = shift;
    /* With a stride of 1, the same comes of shifting the windows of a stage. */
    const bool may_be_stage = chain_pools(&hypothesis->problem.chain);
    return hypothesis_say(hypothesis, "%s start one cell %s on %s",
                          may_be_stage
                              ? "the windows of the first operator, or of a stage after it,"
                              : "the padding is shifted: windows",
                          shift > 0 ? "early" : "late", WHERE[which]);
}

/* As exporters and NPU compilers replace adaptive pooling. */
static bool windows_alike(struct hypothesis *hypothesis, int variant)
{
    struct pool *pool = &hypothesis->problem.pool;
    refops_axis *const all[] = {&pool->d, &pool->h, &pool->w};
    if (!pool->adapts)
        return false;
    pool->adapts = false;
    for (int i = 0; i < 3; i++) {
        refops_axis *axis = all[i];
        if (axis->input < axis->output)
            return false;
        axis->stride = axis->input / axis->output;
        axis->taps = variant ? axis->stride : axis->input - (axis->output - 1) * axis->stride;
    }
    return hypothesis_say(hypothesis,
                          "all windows are alike: the stride is floor(input / output), and the "
                          "window %s",
                          variant ? "is the stride" : "takes what that leaves over");
}

static bool padding_not_zero(struct hypothesis *hypothesis, int variant)
{
    static const struct {
        enum twist twist;
        const char *text;
    } WAYS[] = {{TWIST_EDGE_PADDING, "repeats the nearest pixel"},
                {TWIST_WRAPPED_ROWS, "left and right reads the neighbouring row"},
                {TWIST_WRAPPED_PLANES, "left and right reads the neighbouring row"},
                {TWIST_WRAPPED_PLANES, "on the left reads the row before"}};
    hypothesis->twist = WAYS[variant].twist;
    hypothesis->number = variant == 3;
    return is_forward_conv(hypothesis) &&
           hypothesis->problem.conv.params.pad_mode == REFOPS_PAD_ZEROS &&
           hypothesis_say(hypothesis, "padding %s", WAYS[variant].text);
}

static bool other_pad_mode(struct hypothesis *hypothesis, int variant)
{
    struct conv *conv = &hypothesis->problem.conv;
    if (conv->params.pad_mode == REFOPS_PAD_ZEROS) /* padding_not_zero has the likely faults */
        return false;
    conv->params.pad_mode = (refops_pad_mode)variant;
    if (conv->direction != CONV_BACKWARD_DATA)
        conv->src.pad_mode = conv->params.pad_mode;
    return hypothesis_say(hypothesis,
                          "the padding is of another kind: this is the result for pad_mode=%s",
                          PAD_MODE_NAMES[variant]);
}

static bool groups_forgotten(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->twist = TWIST_FIRST_GROUP;
    return is_forward_conv(hypothesis) &&
           hypothesis_say(hypothesis, "every group reads the first group's input channels");
}

static bool channels_dropped(struct hypothesis *hypothesis, int variant)
{
    const int64_t channels = hypothesis->problem.conv.ic_per_group;
    const int64_t dropped = variant == 0 ? 1 : channels % (2 << variant);
    hypothesis->twist = TWIST_FEWER_CHANNELS;
    hypothesis->number = channels - dropped;
    return is_forward_conv(hypothesis) && dropped < channels && (variant == 0 || dropped > 1) &&
           hypothesis_say(hypothesis,
                          "the sum leaves out the last %" PRId64 " of %" PRId64 " input channels",
                          dropped, channels);
}

static bool tap_dropped(struct hypothesis *hypothesis, int variant)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const int64_t taps = conv->d.taps * conv->h.taps * conv->w.taps;
    hypothesis->twist = TWIST_TAP_DROPPED;
    hypothesis->number = taps - 1 - variant;
    return is_forward_conv(hypothesis) && taps > 1 && hypothesis->number >= 0 &&
           hypothesis_say(hypothesis, "the sum leaves out tap %" PRId64 " of the filter's %" PRId64,
                          hypothesis->number, taps);
}

enum { LENGTHS = 14, BLOCKS = 6, CUTS = 2 * LENGTHS + BLOCKS };

/* A buffer or counter ends at 2^k or 2^k - 1, from 8 up; or a loop has no tail for its blocks. */
static int64_t cut_length(int64_t whole, int cut)
{
    if (cut < 2 * LENGTHS)
        return ((int64_t)8 << cut / 2) - cut % 2;
    return whole - whole % (4 << (cut - 2 * LENGTHS));
}

static bool sum_cut_short(struct hypothesis *hypothesis, int variant)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const int way = variant / CUTS;
    const bool by_axis = way == 2;
    if (!hypothesis->problem.op->convolves || hypothesis->problem.op->pools ||
        (by_axis && conv->direction == CONV_BACKWARD_FILTER))
        return false;
    const struct conv_loops loops = conv_loops(conv);
    const int64_t whole = by_axis ? max64(conv->d.taps, max64(conv->h.taps, conv->w.taps))
                                  : loops.outer * loops.inner;
    const int64_t kept = cut_length(whole, variant % CUTS);
    hypothesis->twist = by_axis ? TWIST_FIRST_TAPS : TWIST_FIRST_TERMS;
    hypothesis->loops_swapped = way == 1;
    hypothesis->number = kept;
    return kept > 0 && kept < whole && (way != 1 || (loops.outer > 1 && loops.inner > 1)) &&
           hypothesis_say(hypothesis, "the sum stops after %" PRId64 " of %s %" PRId64 " %s", kept,
                          by_axis ? "a filter side's" : "its", whole, by_axis ? "taps" : "terms");
}

/* Any fault that moves a window off the image gives the same, and is less likely. */
static bool sum_missing(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->twist = TWIST_FIRST_TERMS;
    hypothesis->is_plainest = true;
    return hypothesis->problem.op->convolves && !hypothesis->problem.op->pools &&
           hypothesis_say(hypothesis, "no product is added to the sum");
}

/* The input that the windows slide over; NULL if there are none. */
static struct view *image_of(struct problem *problem)
{
    struct conv *conv = &problem->conv;
    if (problem->op->convolves)
        return (struct view *)conv_image(conv);
    if (problem->op->pools)
        return problem->op->output == ROLE_SRC_GRAD ? &problem->pool.dst_grad : &problem->pool.src;
    return NULL;
}

static bool first_image_repeated(struct hypothesis *hypothesis, int variant)
{
    struct view *image = image_of(&hypothesis->problem);
    (void)variant;
    if (!image)
        return false;
    image->stride[AXIS_N] = 0;
    return hypothesis_say(hypothesis, "every image reads the first one's input");
}

/* Reads the same dense memory with its axes in another order, given as "ncdhw" letters. */
static bool restride(struct view *view, const char *order)
{
    if (!view_present(view) || view->part_count > 0 || !view_is_dense(view))
        return false;
    bool changed = false;
    int64_t stride = 1;
    for (int i = LOGICAL_RANK - 1; i >= 0; i--) {
        const int axis = layout_logical_axis(order[i]);
        changed = changed || (view->dims.size[axis] > 1 && view->stride[axis] != stride);
        view->stride[axis] = stride;
        stride *= view->dims.size[axis];
    }
    return changed;
}

enum { IMAGE_WAYS = 4, FILTER_WAYS = 6 };

static bool layout_misread(struct hypothesis *hypothesis, int variant)
{
    static const char *const FILTERS[FILTER_WAYS] = {"",      "oidhw", "odhwi",
                                                     "dhwio", "iodhw", "oidwh"};
    static const char *const FILTER_TEXTS[2][FILTER_WAYS] = {
        {"", "oihw", "ohwi", "hwio", "iohw", "oiwh"}, {"", "iohw", "ihwo", "hwoi", "oihw", "iowh"}};
    static const char *const IMAGE_TEXTS[IMAGE_WAYS] = {
        "", "the input is read", "the output is written", "both input and output are taken"};
    struct problem *problem = &hypothesis->problem;
    const int images = variant % IMAGE_WAYS, filter = variant / IMAGE_WAYS;
    struct view *input = image_of(problem);
    if (!input || problem->op->output == ROLE_FILTER_GRAD || variant == 0)
        return false;
    const bool is_last = input->layout.letter[input->layout.rank - 1] == 'c';
    const char *order = is_last ? "ncdhw" : "ndhwc";
    const bool input_changed = (images & 1) && restride(input, order);
    const bool output_changed = (images & 2) && restride(&hypothesis->got, order);
    if (input_changed + 2 * output_changed != images ||
        (filter && !restride(&problem->conv.filter, FILTERS[filter])))
        return false;
    return hypothesis_say(hypothesis, "a layout is misread: %s%s%s%s%s", IMAGE_TEXTS[images],
                          !images   ? ""
                          : is_last ? " as channels first"
                                    : " as channels last",
                          images && filter ? ", and " : "", filter ? "the filter is read as " : "",
                          FILTER_TEXTS[problem->conv.transposed][filter]);
}

/* One matrix product over all images gives this order. */
static bool images_within_channels(struct hypothesis *hypothesis, int variant)
{
    const struct problem *problem = &hypothesis->problem;
    (void)variant;
    return problem->op->convolves && problem->op->output != ROLE_FILTER_GRAD &&
           hypothesis->got.dims.size[AXIS_N] > 1 && restride(&hypothesis->got, "cndhw") &&
           hypothesis_say(hypothesis, "a layout is misread: the output is written with its "
                                      "channels outermost, and then its images");
}

static bool index_miscounted(struct hypothesis *hypothesis, int variant)
{
    static const struct {
        enum finish finish;
        const char *text;
    } WAYS[] = {{FINISH_GLOBAL_INDEX, "from the start of its image, and not of its plane"},
                {FINISH_GLOBAL_INDEX, "from the start of the tensor, and not of its plane"},
                {FINISH_COLUMN_INDEX, "column by column"},
                {FINISH_PADDED_INDEX, "in the padded image"},
                {FINISH_NONE, "in the other encoding: `index=window` for `image`, or the reverse"}};
    struct pool *pool = &hypothesis->problem.pool;
    hypothesis->finish = WAYS[variant].finish;
    hypothesis->number = variant == 1;
    if (hypothesis->finish == FINISH_NONE)
        pool->params.index =
            pool->params.index == REFOPS_INDEX_IMAGE ? REFOPS_INDEX_WINDOW : REFOPS_INDEX_IMAGE;
    return hypothesis->got.role == ROLE_INDEX &&
           hypothesis_say(hypothesis, "the index is counted %s", WAYS[variant].text);
}

static bool operands_swapped(struct hypothesis *hypothesis, int variant)
{
    struct elemwise *elemwise = &hypothesis->problem.elemwise;
    const struct view a = elemwise->a;
    (void)variant;
    elemwise->a = elemwise->b;
    elemwise->b = a;
    return view_present(&elemwise->a) && hypothesis_say(hypothesis, "a and b are swapped");
}

const struct suspect GEOMETRY_SUSPECTS[] = {
    {"flip", 1, flipped, NULL},
    {"flip", 3, flipped_on_one_axis, NULL},
    {"dilation-dropped", 2, undilated, NULL},
    {"groups-forgotten", 1, groups_forgotten, NULL},
    {"padding-shifted", 2 * PAD_WAYS, padding_miscounted, NULL},
    {"axes-mixed", 2 * MIXED_KEYS *MIXED_WAYS, axes_mixed, NULL},
    {"padding-shifted", 2 * SHIFT_WAYS, padding_off_by_one, NULL},
    {"padding-shifted", 3, padding_lost_on_one_axis, NULL},
    {"stride-dropped", 2, unstrided, NULL},
    {"stride-for-dilation", 2, stride_for_dilation, "dilation-dropped stride-dropped"},
    {"windows-alike", 2, windows_alike, NULL},
    {"layout-misread", IMAGE_WAYS *FILTER_WAYS, layout_misread, NULL},
    {"layout-misread", 1, images_within_channels, NULL},
    {"first-image", 1, first_image_repeated, NULL},
    {"pad-mode", REFOPS_PAD_CIRCULAR + 1, other_pad_mode, NULL},
    {"padding-not-zero", 4, padding_not_zero, NULL},
    {"channels-dropped", 6, channels_dropped, NULL},
    {"tap-dropped", 27, tap_dropped, NULL},
    {"sum-cut-short", 3 * CUTS, sum_cut_short, "channels-dropped tap-dropped"},
    {"sum-missing", 1, sum_missing, "flushing"},
    {"index-miscounted", 5, index_miscounted, NULL},
    {"operands-swapped", 1, operands_swapped, NULL},
    {0}};
