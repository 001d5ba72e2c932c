#include "suite/aimed_case.h"

#include "case/values.h"
#include "generate/random_scales.h"
#include "suite/impose.h"

#include <math.h>

enum { ATTEMPTS = 12, MOST_COST = 20000000, MOST_ELEMENTS = 1500000 };

/* A sketch, with the sizes that its output should have whatever becomes of its windows. */
struct draft {
    struct sketch sketch;
    int64_t outputs[SLOT_COUNT], spare;
    const struct aim *aim;
    int64_t volume; /* the product of what is aimed at */
    struct rng *rng;
};

static bool is_aimed(const struct draft *draft, enum quantity quantity, int slot)
{
    for (int i = 0; i < draft->aim->count; i++) {
        const struct dimension dimension = draft->aim->targets[i].dimension;
        if (dimension.quantity == quantity &&
            (dimension.slot == slot || dimension.slot == EVERY_SLOT))
            return true;
    }
    return false;
}

static refops_axis axis_of_form(enum window_form form, bool pools, struct rng *rng)
{
    refops_axis axis = UNUSED_AXIS;
    const int64_t small = rng_between(rng, 2, 3);
    const bool heads = rng_percent(rng, 50), mostly = rng_percent(rng, 70);
    switch (form) {
    case WINDOW_POINTWISE: axis.taps = axis.stride = pools ? 2 : 1; break;
    case WINDOW_3X3:
        axis.taps = 3;
        axis.stride = small == 2 && heads ? 2 : 1 + (pools && heads);
        axis.pad_begin = mostly;
        break;
    case WINDOW_ALMOST_1X1:
        axis.stride = mostly ? small : 1;
        axis.pad_begin = !pools && (!mostly || (heads && small == 2));
        break;
    case WINDOW_PATCHES: axis.taps = axis.stride = small + heads; break;
    case WINDOW_SPARSE:
        axis.taps = small;
        axis.stride = small + 1 + heads;
        axis.pad_begin = !mostly;
        break;
    case WINDOW_ATROUS:
        axis.taps = 3;
        axis.dilation = small;
        axis.stride = mostly ? 1 : 2;
        axis.pad_begin = pools ? 1 : heads ? small : 2 * small - 1;
        break;
    default: axis.taps = rng_between(rng, 2, 7); break;
    }
    axis.pad_end = axis.pad_begin;
    return axis;
}

static enum window_form draw_form(struct rng *rng)
{
    if (rng_percent(rng, 55))
        return rng_percent(rng, 35) ? WINDOW_POINTWISE : WINDOW_3X3;
    return rng_percent(rng, 40)
               ? WINDOW_RANDOM
               : (enum window_form)rng_between(rng, WINDOW_ALMOST_1X1, WINDOW_GLOBAL);
}

static void set_form(struct draft *draft, struct sketch_window *window, enum window_form form)
{
    const struct sketch *sketch = &draft->sketch;
    const bool pools = window == &sketch->window;
    const refops_axis axis = axis_of_form(form, pools, draft->rng);
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        window->axis[slot] = axis;
    if (form == WINDOW_RANDOM)
        draw_window(window, first_slot(sketch), pools, draft->rng);
}

static void draw_small_sizes(struct draft *draft, const struct path *path, enum window_form form)
{
    struct sketch *sketch = &draft->sketch;
    struct rng *rng = draft->rng;
    const bool is_depthwise = sketch_convolves(sketch) && path->kind == DEPTHWISE;
    sketch->batch = rng_between(rng, 1, 3);
    if (sketch->groups > 1)
        sketch->groups = rng_between(rng, 2, is_depthwise ? 9 : 3);
    if (!is_depthwise)
        sketch->group_channels = rng_between(rng, sketch->group_channels, 5);
    if (!is_depthwise || rng_percent(rng, 25))
        sketch->group_out_channels = rng_between(rng, 1, 5);
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        draft->outputs[slot] = form == WINDOW_GLOBAL ? 1 : rng_between(rng, 2, 3 + 2 * slot);
    draft->spare = form == WINDOW_GLOBAL ? 0 : rng_between(rng, 0, 59);
}

/* A large number in a window needs others to match, or the taps that it moves read nothing. */
static void support(struct draft *draft, enum quantity quantity, int slot, enum window_form form)
{
    struct sketch *sketch = &draft->sketch;
    struct sketch_window *window = quantity == Q_WINDOW ? &sketch->window : first_window(sketch);
    refops_axis *axis = &window->axis[slot];
    const bool pools = window == &sketch->window;
    const bool is_pad = quantity == Q_PAD || quantity == Q_PAD_END;
    const bool is_pad_free = !is_aimed(draft, Q_PAD, slot) && !is_aimed(draft, Q_PAD_END, slot);
    window->padding = REFOPS_PAD_EXPLICIT;
    if (quantity == Q_KERNEL || quantity == Q_WINDOW) {
        if ((form == WINDOW_PATCHES || (form == WINDOW_GLOBAL && pools)) &&
            !is_aimed(draft, Q_STRIDE, slot))
            axis->stride = axis->taps;
        else if (form != WINDOW_GLOBAL && is_pad_free && axis->taps < 64 && draft->spare % 2) {
            axis->pad_begin = axis->pad_end = axis_extent(axis) / 2;
            draft->outputs[slot] += axis_extent(axis) / 2 / axis->stride;
        }
    } else if (quantity == Q_STRIDE) {
        draft->outputs[slot] = max64(draft->outputs[slot], 2);
    } else if (quantity == Q_DILATION) {
        axis->taps = max64(axis->taps, 2);
        if (is_pad_free && !pools && draft->spare % 2) {
            axis->pad_begin = axis->pad_end = axis->dilation;
            draft->outputs[slot] += axis->dilation / axis->stride;
        }
    } else if (is_pad) {
        const int64_t pad = max64(axis->pad_begin, axis->pad_end);
        if (draft->spare % 2)
            axis->pad_begin = axis->pad_end = pad;
        if (pools) /* as frameworks demand */
            axis->taps = max64(axis->taps, 2 * pad + 1);
    }
}

static void set_targets(struct draft *draft, enum window_form form)
{
    const struct aim *aim = draft->aim;
    struct sketch *sketch = &draft->sketch;
    for (const struct target *target = aim->targets; target < aim->targets + aim->count; target++) {
        const int64_t steps = (target->most - target->least) / target->step;
        const int64_t value = target->least + target->step * rng_between(draft->rng, 0, steps);
        draft->volume *= value;
        if (target->dimension.quantity == Q_SIZE)
            draft->outputs[target->dimension.slot] = value;
        else
            dimension_set(target->dimension, sketch, value);
    }
    for (enum quantity quantity = Q_KERNEL; quantity < QUANTITY_COUNT; quantity++)
        for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
            if (is_aimed(draft, quantity, slot))
                support(draft, quantity, slot, form);
}

static void set_sizes(struct draft *draft)
{
    struct sketch *sketch = &draft->sketch;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        sketch_set_output(sketch, slot, draft->outputs[slot], draft->spare);
        /* Wide padding alone may give that many outputs, but the image must be there too. */
        if (is_aimed(draft, Q_PAD, slot) || is_aimed(draft, Q_PAD_END, slot))
            sketch->size[slot] = max64(sketch->size[slot], 2 + draft->outputs[slot]);
    }
}

static bool is_too_dear(const struct draft *draft)
{
    const int64_t share = draft->volume < 512 ? 8 : draft->volume < 4096 ? 4 : 1;
    const int64_t elements = 600 + share * draft->volume;
    return sketch_image_elements(&draft->sketch) > elements ||
           sketch_cost(&draft->sketch) > 12 * elements;
}

/* Halves what is not aimed at, in a random order. Windows go last, and only beside a long axis. */
static void trim(struct draft *draft, const struct path *path)
{
    struct sketch *sketch = &draft->sketch;
    const struct sketch least = path_sketch(path);
    const struct {
        struct dimension dimension;
        int64_t *size, least;
    } sizes[] = {{{Q_BATCH, LAST_SLOT}, &sketch->batch, 1},
                 {{Q_GROUPS, LAST_SLOT}, &sketch->groups, least.groups},
                 {{Q_CHANNELS, LAST_SLOT}, &sketch->group_channels, least.group_channels},
                 {{Q_OUT_CHANNELS, LAST_SLOT}, &sketch->group_out_channels, 1},
                 {{Q_SIZE, 0}, &draft->outputs[0], 1},
                 {{Q_SIZE, 1}, &draft->outputs[1], 1},
                 {{Q_SIZE, 2}, &draft->outputs[2], 1}};
    const int64_t count = (int64_t)COUNT_OF(sizes), first = rng_between(draft->rng, 0, count - 1);
    const int64_t step = rng_between(draft->rng, 1, count - 1); /* the count is a prime */
    set_sizes(draft);
    for (int64_t turn = 0; turn < 3 * count && is_too_dear(draft); turn++) {
        const int64_t i = (first + turn * step) % count;
        const struct dimension dimension = sizes[i].dimension;
        const bool needs_outputs =
            dimension.quantity == Q_SIZE && (is_aimed(draft, Q_STRIDE, dimension.slot) ||
                                             is_aimed(draft, Q_DILATION, dimension.slot));
        if (is_aimed(draft, dimension.quantity, dimension.slot) || needs_outputs)
            continue;
        *sizes[i].size = max64((*sizes[i].size + 1) / 2, sizes[i].least);
        sketch->group_out_channels =
            sketch_convolves(sketch) ? sketch->group_out_channels : sketch->group_channels;
        set_sizes(draft);
    }
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        bool is_free = sketch_image_elements(sketch) > 20000 + 2 * draft->volume;
        for (enum quantity quantity = Q_KERNEL; quantity < QUANTITY_COUNT; quantity++)
            is_free = is_free && !is_aimed(draft, quantity, slot);
        if (is_free)
            sketch->kernel.axis[slot] = sketch->window.axis[slot] = UNUSED_AXIS;
        set_sizes(draft);
    }
}

static void draw_geometry(struct draft *draft, const struct path *path, enum window_form form)
{
    struct sketch *sketch = &draft->sketch;
    struct rng *rng = draft->rng;
    const bool is_fused = sketch_convolves(sketch) && sketch_pools(sketch);
    set_form(draft, first_window(sketch), form);
    if (is_fused) {
        set_form(draft, &sketch->window, rng_percent(rng, 60) ? WINDOW_POINTWISE : WINDOW_3X3);
        sketch->pool.mode = (refops_pool_mode)rng_between(rng, 0, REFOPS_POOL_AVG_EXCLUDE_PAD);
    }
    sketch->pool.ceil = sketch_pools(sketch) && sketch->window.padding == REFOPS_PAD_EXPLICIT &&
                        rng_percent(rng, 20);
    draw_small_sizes(draft, path, form);
    set_targets(draft, form);
    trim(draft, path);
}

static void draw_function(struct sketch *sketch, const struct path *path, struct rng *rng)
{
    do
        sketch->elemwise.fn = (refops_fn)rng_between(rng, 0, FUNCTION_COUNT - 1);
    while (1 + fn_is_binary(sketch->elemwise.fn) != path->kind ||
           (sketch_is_integer(sketch) && fn_is_inexact(sketch->elemwise.fn)) ||
           format_of_value(sketch->op, KEY_FN, sketch->elemwise.fn) > 1);
}

static void draw_elemwise(struct draft *draft, const struct path *path)
{
    struct sketch *sketch = &draft->sketch;
    if (OPS[sketch->op].reduces)
        sketch->elemwise.axes = rng_between(draft->rng, 1, (1 << SLOT_COUNT) - 1);
    else
        draw_function(sketch, path, draft->rng);
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        draft->outputs[slot] = rng_between(draft->rng, 1, 3);
    set_targets(draft, WINDOW_ANY);
    struct shape full = {.rank = SLOT_COUNT};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        full.size[slot] =
            draft->volume < LONG_AXIS || is_aimed(draft, Q_SIZE, slot) ? draft->outputs[slot] : 1;
    draw_operands(sketch, full, draft->rng);
}

static bool names_scales(const struct pattern *pattern)
{
    const struct condition *condition = pattern_condition(pattern, KEY_A_SCALE);
    return condition && !condition->implied;
}

/* With scales, integers have smooth functions too. */
static void draw_quantised_function(struct sketch *sketch, const struct path *path, struct rng *rng)
{
    const refops_fn smooth = (refops_fn)rng_between(rng, REFOPS_SIGMOID, REFOPS_HSWISH);
    if (path->kind == 1 && rng_percent(rng, 50))
        sketch->elemwise.fn = smooth;
    sketch->quant = draw_elemwise_quant(sketch->elemwise.fn, (refops_dtype)sketch->dtype, 0, rng);
}

static void draw_options(struct draft *draft, const struct accepts *accepts,
                         const struct path *path, enum options options)
{
    struct sketch *sketch = &draft->sketch;
    struct rng *rng = draft->rng;
    if (sketch_is_integer(sketch) && sketch_slides(sketch))
        do
            draw_quantisation(sketch, rng);
        while (draft->aim->has_shift && !sketch_is_scaled(sketch));
    if (sketch->op == REFOPS_ELEMWISE && is_narrow_integer((refops_dtype)sketch->dtype) &&
        names_scales(path->pattern) && rng_percent(rng, 85))
        draw_quantised_function(sketch, path, rng);
    if (sketch_is_in_reals(sketch))
        draw_reals(sketch, rng);
    if (options == OPTIONS_NONE) {
        sketch->per_channel = 0;
        return;
    }
    if (sketch_slides(sketch))
        draw_features(sketch, rng);
    if (rng_percent(rng, 40))
        draw_addition(accepts, sketch, rng);
    if (options != OPTIONS_SOME)
        return;
    sketch->bias = op_is(sketch->op, OP_HAS(ROLE_BIAS));
    sketch->residual = op_is(sketch->op, OP_HAS(ROLE_RESIDUAL)) && !sketch_is_integer(sketch) &&
                       rng_percent(rng, 50);
    sketch->per_channel = sketch_is_scaled(sketch);
    if (sketch_picks_maxima(sketch) && !sketch->pool.index)
        sketch->pool.index = rng_percent(rng, 70) ? REFOPS_INDEX_IMAGE : REFOPS_INDEX_WINDOW;
}

/* A condition that holds is imposed too at times, so that each of its choices is met. */
static void meet_pattern(struct draft *draft, const struct accepts *accepts,
                         const struct pattern *pattern)
{
    struct sketch *sketch = &draft->sketch;
    draw_block_padding(pattern, sketch, draft->rng);
    sketch_repair(sketch);
    for (int round = 0; round < IMPOSE_ROUNDS; round++) {
        for (int i = 0; i < pattern->count; i++) {
            const struct condition *condition = &pattern->conditions[i];
            const unsigned id = condition->trait;
            const bool is_of_path = id == TRAIT_RANK || id == KEY_LAYOUT || id == KEY_DTYPE ||
                                    id == KEY_MODE || id == KEY_FN || id == KEY_REDUCTION;
            const bool varies = round == 0 && condition->count > 1 && !condition->implied &&
                                !is_of_path && trait_applies(id, sketch);
            if ((varies && rng_percent(draft->rng, 40)) || !condition_holds(condition, sketch))
                condition_impose(condition, sketch, draft->rng);
        }
        if (round == 0 && sketch_slides(sketch))
            set_sizes(draft);
        sketch_repair(sketch);
        apply_allow(accepts, sketch);
        if (!pattern_first_broken(pattern, sketch))
            return;
    }
}

static int64_t count_taps(const struct sketch_window *window)
{
    return window->axis[0].taps * window->axis[1].taps * window->axis[2].taps;
}

static void draw_data(struct draft *draft)
{
    struct sketch *sketch = &draft->sketch;
    const int data = draft->aim->data;
    if (data != ANY_DATA)
        sketch->data = data;
    else if (rng_percent(draft->rng, draft->aim->count ? 35 : 100))
        draw_recipe(sketch, draft->rng);
    sketch->seed = rng_between(draft->rng, 1, 8);
    /* `exact` has so few values that every long window would have the same maximum. */
    const bool takes_maxima = sketch_pools(sketch) && sketch->pool.mode == REFOPS_POOL_MAX;
    const bool has_long_windows =
        OPS[sketch->op].reduces
            ? !reduction_adds(sketch->elemwise.reduction) && shape_count(&sketch->a) > 256
            : takes_maxima && !sketch_convolves(sketch) && count_taps(&sketch->window) > 64;
    if (has_long_windows && sketch->data == DATA_EXACT) {
        const enum data_kind scattered = sketch_is_integer(sketch) ? DATA_LOWEST : DATA_NORMAL;
        sketch->data = rng_percent(draft->rng, 50) ? DATA_RAMP : scattered;
    }
}

static void set_scales(struct draft *draft)
{
    struct sketch *sketch = &draft->sketch;
    refops_quant *quant = &sketch->conv.quant;
    draw_scales(sketch, draft->rng);
    if (sketch_is_in_reals(sketch))
        return;
    const double terms = (double)(sketch->group_channels * count_taps(&sketch->kernel));
    int exponent;
    frexpf(quant->src_scale * quant->filter_scale / quant->dst_scale, &exponent);
    if (draft->aim->has_shift)
        quant->dst_scale = ldexpf(quant->dst_scale, exponent - draft->aim->shift);
    else if (sketch->data == DATA_POSITIVE) /* such sums grow as the terms, not as their root */
        quant->dst_scale = ldexpf(quant->dst_scale, ilogb(terms) / 2);
}

static bool meets(const struct aim *aim, const struct sketch *sketch)
{
    for (int i = 0; i < aim->count; i++)
        if (dimension_get(aim->targets[i].dimension, sketch) < aim->targets[i].least)
            return false;
    return (aim->options == OPTIONS_ANY ||
            has_optional_tensors(sketch) == (aim->options == OPTIONS_SOME)) &&
           (!aim->has_shift || sketch_is_scaled(sketch));
}

/* Early attempts give up sooner, since the next may be cheaper. Blocks of channels and fixed
 * windows can make every attempt dear. */
static bool is_bearable(const struct draft *draft, int attempt)
{
    const int64_t elements =
        min64((4000 + 5 * draft->volume / 4) << (attempt * attempt / 16), MOST_ELEMENTS);
    const int64_t cost = attempt < ATTEMPTS - 3 ? min64(16 * elements, MOST_COST) : MOST_COST;
    return sketch_cost(&draft->sketch) <= cost && sketch_image_elements(&draft->sketch) <= elements;
}

bool aimed_case(const struct accepts *accepts, const struct path *path, const struct aim *aim,
                struct rng *rng, struct aimed_case *found)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct draft draft = {path_sketch(path), .aim = aim, .volume = 1, .rng = rng};
        struct sketch *sketch = &draft.sketch;
        if (aim->has_shift && !sketch_is_quantised(sketch))
            return false;
        if (sketch_slides(sketch))
            draw_geometry(&draft, path,
                          aim->form && attempt < ATTEMPTS - 2 ? aim->form : draw_form(rng));
        else
            draw_elemwise(&draft, path);
        draw_options(&draft, accepts, path, aim->options);
        draw_data(&draft);
        meet_pattern(&draft, accepts, path->pattern);
        if (sketch_is_scaled(sketch))
            set_scales(&draft);
        found->cost = sketch_cost(sketch);
        if (is_bearable(&draft, attempt) && meets(aim, sketch) && sketch_reads_input(sketch) &&
            sketch_realise(sketch, &found->line) && path_holds(path, sketch) &&
            accepts_sketch(accepts, sketch))
            return true;
    }
    return false;
}
