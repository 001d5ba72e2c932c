#include "suite/impose.h"

#include "case/values.h"

void apply_allow(const struct accepts *accepts, struct sketch *sketch)
{
    for (int i = 0; i < accepts->allow_keys.count; i++) {
        const enum key key = accepts->allow_keys.keys[i];
        sketch_set(sketch, key, value_real(&accepts->allowed, key));
    }
    sketch_tidy(sketch);
}

/* A later operator is drawn from a case of an earlier one that has the same windows. */
static bool can_take(const struct sketch *sketch, const struct addition *addition)
{
    const struct op *own = &OPS[sketch->op], *other = &OPS[addition->op];
    if (addition->key != KEY_COUNT)
        return own == other;
    return own != other && own->convolves == other->convolves && own->pools == other->pools &&
           (!own->pools || own->output == other->output) && format_of_op(own->id) == 1;
}

/* These are drawn together with the operator or the function that has them. */
static bool is_drawn_anyway(enum key key)
{
    return key == KEY_OUT || key == KEY_CLAMP_MIN || key == KEY_CLAMP_MAX;
}

void draw_addition(const struct accepts *accepts, struct sketch *sketch, struct rng *rng)
{
    const struct addition *chosen = NULL;
    int64_t seen = 0;
    for (size_t i = 0; i < accepts->addition_count; i++)
        if (can_take(sketch, &accepts->additions[i]) && rng_between(rng, 0, seen++) == 0)
            chosen = &accepts->additions[i];
    if (chosen && chosen->key == KEY_COUNT && op_is(chosen->op, OP_TRANSPOSES))
        sketch_transpose(sketch);
    else if (chosen && chosen->key == KEY_COUNT)
        sketch->op = chosen->op;
    else if (chosen && !is_drawn_anyway(chosen->key))
        trait_set(chosen->key, sketch, SLOT_COUNT - 1, chosen->value, rng);
}

void draw_block_padding(const struct pattern *pattern, struct sketch *sketch, struct rng *rng)
{
    sketch->may_pad = pattern_takes_padded_blocks(pattern) && rng_percent(rng, 70);
}
