/* Whether a case meets a condition, and making it do so. */
#include "accepts/pattern.h"

#include <stdio.h>
#include <string.h>

static const char *const CHANNELS_LAST[] = {"nwc", "nhwc", "ndhwc"};

static bool span_holds(struct span span, int64_t value)
{
    return value >= span.least && value <= span.most && value % span.multiple == 0;
}

/* Values outside the span are folded into it, and not clamped, so that they stay varied. */
static int64_t span_fold(struct span span, int64_t value)
{
    value = ceil_div(value, span.multiple) * span.multiple;
    if (span_holds(span, value))
        return value;
    const int64_t steps = (span.most - span.least) / span.multiple + 1;
    return span.least + max64(value / span.multiple - 1, 0) % steps * span.multiple;
}

static struct span span_at(const struct choice *choice, int axis)
{
    return choice->spans[choice->count == 1 ? 0 : axis];
}

static const struct stage *stage_of(enum trait_id id, const struct sketch *sketch)
{
    return trait_is_of_pool(id) ? &sketch->pool : &sketch->conv;
}

static bool axis_holds(const struct condition *condition, const struct choice *choice,
                       const struct sketch *sketch, int slot)
{
    const struct stage *stage = stage_of(condition->trait, sketch);
    const bool is_symmetric = stage->pad[slot] == stage->pad_end[slot];
    if (choice->kind == CHOICE_LIKE_WINDOW)
        return stage->stride[slot] == stage->taps[slot];
    if (choice->kind == CHOICE_LIKE_PAD)
        return is_symmetric;
    if (choice->kind == CHOICE_NUMBERS)
        return (is_symmetric || !condition->both_sides) &&
               span_holds(span_at(choice, slot - first_slot(sketch)),
                          trait_get(condition->trait, sketch, slot));
    int64_t begin, end;
    const int64_t input =
        stage == &sketch->pool ? sketch_conv_output(sketch, slot) : sketch->size[slot];
    stage_same_padding(stage, slot, input,
                       choice->kind == CHOICE_SAME ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER,
                       &begin, &end);
    return stage->pad[slot] == begin && stage->pad_end[slot] == end;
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

static bool layout_holds(enum trait_id id, const struct choice *choice, const struct sketch *sketch)
{
    if (choice->kind == CHOICE_DEFAULT)
        return ((const char *)sketch)[TRAITS[id].field] == '\0';
    const struct layout layout = id == TRAIT_LAYOUT       ? sketch_layout(sketch)
                                 : id == TRAIT_DST_LAYOUT ? sketch_dst_layout(sketch)
                                                          : sketch_filter_layout(sketch);
    return strcmp(layout.name, chosen_layout(choice, sketch).name) == 0;
}

/* Unless a pattern says more, an integer convolution is scaled only into another type than i32,
 * and its output has the dtype that a case without scales has. */
static int64_t default_value(enum trait_id id, const struct sketch *sketch)
{
    struct sketch plain = *sketch;
    if (id == TRAIT_SCALED)
        return sketch_dst_dtype(sketch) != REFOPS_I32;
    *sketch_field(&plain, TRAITS[id].field) = 0;
    return trait_get(id, &plain, 0);
}

static bool choice_holds(const struct condition *condition, const struct choice *choice,
                         const struct sketch *sketch)
{
    const enum trait_id id = condition->trait;
    if (TRAITS[id].kind == KIND_LAYOUT)
        return layout_holds(id, choice, sketch);
    if (choice->kind == CHOICE_DEFAULT)
        return trait_get(id, sketch, 0) == default_value(id, sketch);
    if (!trait_is_per_axis(id))
        return span_holds(choice->spans[0], trait_get(id, sketch, 0));
    bool holds = choice->count <= 1 || choice->count == sketch->rank;
    for (int slot = first_slot(sketch); holds && slot < SLOT_COUNT; slot++)
        holds = axis_holds(condition, choice, sketch, slot);
    return holds;
}

bool condition_holds(const struct condition *condition, const struct sketch *sketch)
{
    bool holds = condition->count == 0 || !trait_applies(condition->trait, sketch);
    for (int i = 0; !holds && i < condition->count; i++)
        holds = choice_holds(condition, &condition->choices[i], sketch);
    return holds;
}

const struct condition *pattern_first_broken(const struct pattern *pattern,
                                             const struct sketch *sketch)
{
    for (int i = 0; i < pattern->count; i++)
        if (!condition_holds(&pattern->conditions[i], sketch))
            return &pattern->conditions[i];
    return NULL;
}

bool accepts_sketch(const struct accepts *accepts, const struct sketch *sketch)
{
    for (size_t i = 0; i < accepts->count; i++)
        if (accepts->patterns[i].op == sketch->op &&
            !pattern_first_broken(&accepts->patterns[i], sketch))
            return true;
    return false;
}

static void impose_on_axis(const struct condition *condition, const struct choice *choice,
                           struct sketch *sketch, int slot, struct rng *rng)
{
    const enum trait_id id = condition->trait;
    struct stage *stage = trait_is_of_pool(id) ? &sketch->pool : &sketch->conv;
    const enum trait_kind kind = TRAITS[id].kind;
    if (choice->kind == CHOICE_SAME || choice->kind == CHOICE_SAME_LOWER) {
        stage->padding = choice->kind == CHOICE_SAME ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER;
        return;
    }
    if (kind == KIND_PAD || kind == KIND_PAD_END)
        stage->padding = REFOPS_PAD_EXPLICIT;
    const int64_t old_span = stage_extent(stage, slot);
    if (choice->kind == CHOICE_LIKE_WINDOW)
        stage->stride[slot] = stage->taps[slot];
    if (choice->kind == CHOICE_NUMBERS) {
        const struct span span = span_at(choice, slot - first_slot(sketch));
        trait_set(id, sketch, slot, span_fold(span, trait_get(id, sketch, slot)), rng);
    }
    if (choice->kind == CHOICE_LIKE_PAD || condition->both_sides)
        stage->pad_end[slot] = stage->pad[slot];

    /* Padding keeps its proportion to the window, so that "half the window" stays so. */
    const int64_t span = stage_extent(stage, slot);
    if (span != old_span && old_span > 1) {
        stage->pad[slot] = saturating_mul(stage->pad[slot], span - 1) / (old_span - 1);
        stage->pad_end[slot] = saturating_mul(stage->pad_end[slot], span - 1) / (old_span - 1);
    }
}

void condition_impose(const struct condition *condition, struct sketch *sketch, struct rng *rng)
{
    const enum trait_id id = condition->trait;
    const struct choice *choice = &condition->choices[rng_between(rng, 0, condition->count - 1)];
    const bool has_rank = choice->kind == CHOICE_LAYOUT || choice->count > 1;
    if (has_rank && choice->count != sketch->rank)
        trait_set(TRAIT_RANK, sketch, 0, choice->count, rng);

    if (TRAITS[id].kind == KIND_LAYOUT)
        memcpy((char *)sketch + TRAITS[id].field, chosen_layout(choice, sketch).name,
               LAYOUT_NAME_SIZE);
    else if (choice->kind == CHOICE_DEFAULT)
        trait_set(id, sketch, 0, id == TRAIT_SCALED ? default_value(id, sketch) : 0, rng);
    else if (!trait_is_per_axis(id))
        trait_set(id, sketch, 0, span_fold(choice->spans[0], trait_get(id, sketch, 0)), rng);
    else
        for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
            impose_on_axis(condition, choice, sketch, slot, rng);
    sketch_tidy(sketch);
}
