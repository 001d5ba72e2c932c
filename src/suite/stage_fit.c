#include "suite/stage_fit.h"

#include "case/values.h"
#include "generate/repair.h"
#include "generate/sketch_case.h"

static int64_t axis_value(const struct case_spec *stage, enum key key, int axis, int64_t otherwise)
{
    const struct setting *setting = &stage->settings[key];
    return setting->given ? setting->number[setting->count > 1 ? axis : 0] : otherwise;
}

/* Unlike sketch_of_stage, it needs no valid chain: the window may still be too large. */
static struct sketch sketch_of_drawn(const struct case_spec *stage, const struct view *result,
                                     const struct shape *image)
{
    struct sketch sketch = sketch_blank(stage->op, (int)max64(image->rank, 1));
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (value_given(stage, key))
            sketch_set(&sketch, key, value_real(stage, key));
    sketch.a = result->stored;
    sketch.clamp =
        (refops_clamp){value_given(stage, KEY_CLAMP_MIN), value_given(stage, KEY_CLAMP_MAX),
                       value_real(stage, KEY_CLAMP_MIN), value_real(stage, KEY_CLAMP_MAX)};
    for (int i = 0; i < image->rank; i++) {
        const int slot = first_slot(&sketch) + i;
        refops_axis *axis = &sketch.window.axis[slot];
        sketch.size[slot] = image->size[i];
        sketch.out[slot] = axis_value(stage, KEY_OUT, i, 0);
        axis->taps = axis_value(stage, KEY_WINDOW, i, 1);
        axis->stride = axis_value(stage, KEY_STRIDE, i, axis->taps);
        axis->dilation = axis_value(stage, KEY_DILATION, i, 1);
        axis->pad_begin = axis_value(stage, KEY_PAD, i, 0);
        axis->pad_end = axis_value(stage, KEY_PAD_END, i, axis->pad_begin);
    }
    return sketch;
}

static void impose_keys(const struct pattern *keys, struct sketch *sketch, struct rng *rng)
{
    for (int i = 0; i < keys->count; i++) {
        const struct condition *condition = &keys->conditions[i];
        if (condition->trait != KEY_B &&
            stages_with(condition->trait) & stage_bit(sketch->op, sketch->elemwise.fn) &&
            !condition_holds(condition, sketch))
            condition_impose(condition, sketch, rng);
    }
}

/* Ways to make a window suit its padding and its image. The pattern undoes those that it forbids.
 */
enum remedy { WIDEN, PAD, NARROW, OVERHANG, REMEDY_COUNT };

static void apply_remedy(struct sketch *sketch, int slot, enum remedy remedy)
{
    refops_axis *axis = &sketch->window.axis[slot];
    if (remedy == WIDEN) /* frameworks pad by half a window at most */
        axis->taps = max64(axis->taps, 2 * max64(axis->pad_begin, axis->pad_end));
    if (sketch_output(sketch, slot) >= 1)
        return;
    if (remedy == PAD)
        axis->pad_begin = axis->pad_end = axis->taps / 2;
    if (remedy == NARROW) {
        axis->dilation = 1;
        axis->taps =
            max64(min64(axis->taps, axis->pad_begin + sketch->size[slot] + axis->pad_end), 1);
    }
    if (remedy == OVERHANG)
        sketch->pool.ceil = 1;
}

void stage_fit(struct case_spec *stage, const struct pattern *keys, const struct view *result,
               const struct shape *image, struct rng *rng)
{
    const struct source b = stage->sources[KEY_B];
    struct sketch sketch = sketch_of_drawn(stage, result, image);
    impose_keys(keys, &sketch, rng);
    for (enum remedy remedy = 0; sketch.op == REFOPS_POOL && remedy < REMEDY_COUNT; remedy++) {
        for (int slot = first_slot(&sketch); slot < SLOT_COUNT; slot++)
            apply_remedy(&sketch, slot, remedy);
        impose_keys(keys, &sketch, rng);
    }
    sketch_tidy(&sketch);
    sketch_to_spec(&sketch, stage);
    stage->sources[KEY_B] = b;
}
