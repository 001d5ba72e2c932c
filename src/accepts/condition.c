/* Whether a case meets a condition, and making it do so. */
#include "accepts/pattern.h"

#include <stdio.h>
#include <string.h>

static const char *const CHANNELS_LAST[] = {"nwc", "nhwc", "ndhwc"};

static bool range_holds(struct value_range range, int64_t value)
{
    return value >= range.least && value <= range.most && value % range.multiple == 0;
}

/* Values outside the range are folded into it, and not clamped, so that they stay varied. */
static int64_t range_fold(struct value_range range, int64_t value)
{
    value = ceil_div(value, range.multiple) * range.multiple;
    if (range_holds(range, value))
        return value;
    const int64_t steps = (range.most - range.least) / range.multiple + 1;
    return range.least + max64(value / range.multiple - 1, 0) % steps * range.multiple;
}

static struct value_range range_at(const struct choice *choice, int axis)
{
    return choice->ranges[choice->count == 1 ? 0 : axis];
}

static bool axis_holds(const struct condition *condition, const struct choice *choice,
                       const struct sketch *sketch, int slot)
{
    const struct sketch_window *window = trait_window(condition->trait, sketch);
    const refops_axis *axis = &window->axis[slot];
    const bool is_symmetric = axis->pad_begin == axis->pad_end;
    if (choice->kind == CHOICE_LIKE_WINDOW)
        return axis->stride == axis->taps;
    if (choice->kind == CHOICE_LIKE_PAD)
        return is_symmetric;
    if (choice->kind == CHOICE_NUMBERS)
        return (is_symmetric || !condition->both_sides) &&
               range_holds(range_at(choice, slot - first_slot(sketch)),
                           (int64_t)trait_get(condition->trait, sketch, slot));
    const refops_padding padding =
        choice->kind == CHOICE_SAME ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER;
    const refops_axis same =
        window == &sketch->window
            ? window_axis(window, slot, sketch_conv_output(sketch, slot), padding)
            : sketch_kernel_axis(sketch, slot, padding);
    return axis->pad_begin == same.pad_begin && axis->pad_end == same.pad_end &&
           (!sketch_is_transposed(sketch) || same.input == sketch_conv_output(sketch, slot));
}

/* The layout that a choice stands for in this sketch; "" is the default one. */
static struct layout chosen_layout(const struct choice *choice, const struct sketch *sketch)
{
    struct layout layout = {0};
    if (choice->kind == CHOICE_CHANNELS_FIRST)
        return layout_default_image((int)sketch->rank);
    snprintf(layout.name, sizeof layout.name, "%s",
             choice->kind == CHOICE_CHANNELS_LAST ? CHANNELS_LAST[sketch->rank - 1]
                                                  : choice->layout);
    return layout;
}

static char *layout_of(unsigned id, const struct sketch *sketch)
{
    if (id == KEY_LAYOUT)
        return (char *)sketch->layout;
    return (char *)(id == KEY_DST_LAYOUT ? sketch->dst_layout : sketch->filter_layout);
}

static bool layout_holds(unsigned id, const struct choice *choice, const struct sketch *sketch)
{
    if (choice->kind == CHOICE_DEFAULT)
        return *layout_of(id, sketch) == '\0';
    const struct layout layout = id == KEY_LAYOUT       ? sketch_layout(sketch)
                                 : id == KEY_DST_LAYOUT ? sketch_dst_layout(sketch)
                                                        : sketch_filter_layout(sketch);
    return strcmp(layout.name, chosen_layout(choice, sketch).name) == 0;
}

/* Unless a pattern says more, an integer convolution is scaled only into another type than i32
 * or i64, and its output has the dtype that a case without scales has. */
static double default_value(const struct condition *condition, const struct sketch *sketch)
{
    const unsigned id = condition->trait;
    struct sketch plain = *sketch;
    if (id == TRAIT_SCALED)
        return sketch_is_in_reals(sketch) || condition->only_mixes
                   ? sketch_is_mixed(sketch)
                   : sketch_dst_dtype(sketch) != REFOPS_I32 &&
                         sketch_dst_dtype(sketch) != REFOPS_I64;
    sketch_set(&plain, id, 0);
    return trait_get(id, &plain, 0);
}

static bool form_holds(const struct choice *form, const struct sketch *stage)
{
    bool holds = true;
    for (int axis = 0; axis < stage->a.rank; axis++)
        holds &= stage->b.size[axis] == (form_axes(form) >> axis & 1 ? stage->a.size[axis] : 1);
    return holds;
}

static bool choice_holds(const struct condition *condition, const struct choice *choice,
                         const struct sketch *sketch)
{
    const unsigned id = condition->trait;
    if (trait_of(id).kind == VALUE_LAYOUT)
        return layout_holds(id, choice, sketch);
    if (id == KEY_B)
        return form_holds(choice, sketch);
    if (choice->kind == CHOICE_REAL)
        return trait_get(id, sketch, 0) == choice->real;
    if (choice->kind == CHOICE_DEFAULT)
        return trait_get(id, sketch, 0) == default_value(condition, sketch);
    if (trait_of(id).kind != VALUE_AXES)
        return range_holds(choice->ranges[0], (int64_t)trait_get(id, sketch, 0));
    bool holds = choice->count <= 1 || choice->count == sketch->rank;
    for (int slot = first_slot(sketch); holds && slot < SLOT_COUNT; slot++)
        holds = axis_holds(condition, choice, sketch, slot);
    return holds;
}

const struct choice *condition_choice(const struct condition *condition,
                                      const struct sketch *sketch)
{
    for (int i = 0; i < condition->count; i++)
        if (choice_holds(condition, &condition->choices[i], sketch))
            return &condition->choices[i];
    return NULL;
}

bool condition_holds(const struct condition *condition, const struct sketch *sketch)
{
    return condition->count == 0 || !trait_applies(condition->trait, sketch) ||
           condition_choice(condition, sketch);
}

const struct condition *pattern_condition(const struct pattern *pattern, unsigned trait)
{
    for (int i = 0; i < pattern->count; i++)
        if (pattern->conditions[i].trait == trait)
            return &pattern->conditions[i];
    return NULL;
}

const struct condition *pattern_first_broken(const struct pattern *pattern,
                                             const struct sketch *sketch)
{
    for (int i = 0; i < pattern->count; i++)
        if (!condition_holds(&pattern->conditions[i], sketch))
            return &pattern->conditions[i];
    return NULL;
}

bool condition_names(const struct condition *condition, double value)
{
    for (int c = 0; c < condition->count; c++) {
        const struct choice *choice = &condition->choices[c];
        if (choice->kind == CHOICE_REAL && choice->real == value)
            return true;
        for (int i = 0; choice->kind == CHOICE_NUMBERS && i < choice->count; i++)
            if (range_holds(choice->ranges[i], (int64_t)value))
                return true;
    }
    return false;
}

static void impose_on_axis(const struct condition *condition, const struct choice *choice,
                           struct sketch *sketch, int slot, struct rng *rng)
{
    const unsigned id = condition->trait;
    struct sketch_window *window = trait_window(id, sketch);
    refops_axis *axis = &window->axis[slot];
    if (choice->kind == CHOICE_SAME || choice->kind == CHOICE_SAME_LOWER) {
        window->padding = choice->kind == CHOICE_SAME ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER;
        return;
    }
    if (is_pad(id) || is_pad_end(id))
        window->padding = REFOPS_PAD_EXPLICIT;
    const int64_t old_extent = axis_extent(axis);
    if (choice->kind == CHOICE_LIKE_WINDOW)
        axis->stride = axis->taps;
    if (choice->kind == CHOICE_NUMBERS) {
        const struct value_range range = range_at(choice, slot - first_slot(sketch));
        trait_set(id, sketch, slot, (double)range_fold(range, (int64_t)trait_get(id, sketch, slot)),
                  rng);
    }
    if (choice->kind == CHOICE_LIKE_PAD || condition->both_sides)
        axis->pad_end = axis->pad_begin;

    /* Padding keeps its proportion to the window, so that "half the window" stays so. */
    const int64_t extent = axis_extent(axis);
    if (extent != old_extent && old_extent > 1) {
        axis->pad_begin = saturating_mul(axis->pad_begin, extent - 1) / (old_extent - 1);
        if (axis->pad_end > 0)
            axis->pad_end = saturating_mul(axis->pad_end, extent - 1) / (old_extent - 1);
    }
}

void condition_impose(const struct condition *condition, struct sketch *sketch, struct rng *rng)
{
    const unsigned id = condition->trait;
    const struct choice *choice = &condition->choices[rng_between(rng, 0, condition->count - 1)];
    const bool has_rank = choice->kind == CHOICE_LAYOUT || choice->count > 1;
    if (has_rank && choice->count != sketch->rank)
        trait_set(TRAIT_RANK, sketch, 0, choice->count, rng);

    if (trait_of(id).kind == VALUE_LAYOUT)
        memcpy(layout_of(id, sketch), chosen_layout(choice, sketch).name, LAYOUT_NAME_SIZE);
    else if (choice->kind == CHOICE_REAL)
        trait_set(id, sketch, 0, choice->real, rng);
    else if (choice->kind == CHOICE_DEFAULT)
        trait_set(id, sketch, 0, id == TRAIT_SCALED ? default_value(condition, sketch) : 0, rng);
    else if (trait_of(id).kind != VALUE_AXES)
        trait_set(id, sketch, 0,
                  (double)range_fold(choice->ranges[0], (int64_t)trait_get(id, sketch, 0)), rng);
    else
        for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
            impose_on_axis(condition, choice, sketch, slot, rng);
    sketch_tidy(sketch);
}
