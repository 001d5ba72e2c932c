/* What a set of parsed patterns leaves unnamed, and what it asks for beyond format 1. */
#include "accepts/pattern.h"

#include "case/values.h"
#include "core/error.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

struct key_list keys_of_allow(void)
{
    struct key_list list = kernel_keys();
    list.keys[list.count++] = KEY_FILTER_BITS;
    return list;
}

static bool may_be_integer(const struct pattern *pattern)
{
    struct sketch sketch = sketch_blank(pattern->op, 2);
    const struct condition *dtype = pattern_condition(pattern, KEY_DTYPE);
    for (sketch.dtype = 1; sketch.dtype <= DTYPE_LAST; sketch.dtype++)
        if (operand_dtype_name((int)sketch.dtype) &&
            is_narrow_integer((refops_dtype)sketch.dtype) &&
            (!dtype || condition_holds(dtype, &sketch)))
            return true;
    return false;
}

static bool goes_unnamed(const struct accepts *accepts, unsigned id)
{
    const bool is_for_integers = id == TRAIT_SCALED || id == KEY_SRC_ZERO ||
                                 id == KEY_FILTER_ZERO || id == KEY_DST_ZERO ||
                                 id == KEY_PER_CHANNEL;
    bool unnamed = false;
    for (size_t i = 0; i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        const struct condition *condition = pattern_condition(pattern, id);
        const struct condition *scale = pattern_condition(pattern, KEY_A_SCALE);
        const bool is_zero = id == KEY_A_ZERO || id == KEY_B_ZERO || id == KEY_DST_ZERO;
        if (!op_is(pattern->op, trait_of(id).needs) ||
            (is_zero && pattern->op == REFOPS_ELEMWISE && (!scale || scale->implied)) ||
            (is_for_integers && !may_be_integer(pattern)))
            continue;
        if (!condition || !condition->implied ||
            (condition->only_mixes ? pattern_knows_mixes(pattern)
                                   : strcmp(condition->text, "default") == 0))
            return false;
        unnamed = true;
    }
    return unnamed;
}

/* Bit 0 stands for floats, and bit 1 for integers. */
static unsigned kinds_named(const struct pattern *pattern, enum key key)
{
    const struct condition *condition = pattern_condition(pattern, key);
    unsigned kinds = 0;
    for (int id = REFOPS_F32; condition && id <= DTYPE_LAST; id++)
        if (condition_names(condition, id))
            kinds |= 1U << dtype_of((refops_dtype)id)->is_integer;
    return kinds;
}

bool pattern_lacks_mixed(const struct pattern *pattern)
{
    const unsigned own = kinds_named(pattern, KEY_DTYPE);
    const unsigned others = kinds_named(pattern, KEY_FILTER_DTYPE) |
                            kinds_named(pattern, KEY_BIAS_DTYPE) |
                            kinds_named(pattern, KEY_DST_DTYPE);
    return op_is(pattern->op, OP_CONVOLVES | OP_FORWARD) && !pattern_knows_mixes(pattern) && own &&
           others & ~own;
}

static void describe(struct accepts *accepts)
{
    static const unsigned ORDER[] = {KEY_DTYPE,      KEY_LAYOUT,   KEY_BIAS,        KEY_RESIDUAL,
                                     KEY_ACT,        TRAIT_CLAMP,  OTHER_KEYS,      KEY_INDEX,
                                     TRAIT_SCALED,   KEY_SRC_ZERO, KEY_FILTER_ZERO, KEY_DST_ZERO,
                                     KEY_PER_CHANNEL};
    const struct key_list features = keys_in_order(ORDER, COUNT_OF(ORDER), 1 << CLASS_FEATURE);
    for (int i = 0; i < features.count; i++)
        if (goes_unnamed(accepts, features.keys[i]))
            text_append(accepts->unnamed, sizeof accepts->unnamed, "%s%s",
                        *accepts->unnamed ? ", " : "", trait_of(features.keys[i]).name);
    bool lacks_mixed = false;
    for (size_t i = 0; i < accepts->count; i++)
        lacks_mixed |= pattern_lacks_mixed(&accepts->patterns[i]);
    if (lacks_mixed)
        text_append(accepts->unnamed, sizeof accepts->unnamed,
                    "%smixed (which one of its dtypes needs)", *accepts->unnamed ? ", " : "");
    const struct key_list keys = keys_of_allow();
    for (int i = 0; i < keys.count; i++) {
        const enum key key = keys.keys[i];
        if (!value_given(&accepts->allowed, key))
            continue;
        accepts->allow_keys.keys[accepts->allow_keys.count++] = key;
        text_append(accepts->allow, sizeof accepts->allow, "%s%s=%s", *accepts->allow ? " " : "",
                    KEYS[key].name, value_text(&accepts->allowed, key).text);
    }
}

static bool asks_for(const struct accepts *accepts, const struct addition *addition)
{
    /* Some allowances, such as `depth`, are claims about the kernel. Only `allow` makes those. */
    if (addition->key != KEY_COUNT && KEYS[addition->key].class == CLASS_ALLOWANCE &&
        accepts->least_format != UNLISTED_FORMAT)
        return false;
    for (size_t i = 0; i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        /* These are drawn together with a_scale. */
        if (pattern->op != addition->op ||
            (addition->key != KEY_COUNT && key_comes_with_a_scale(addition->key, addition->op)))
            continue;
        if (addition->key == KEY_COUNT ||
            pattern_knows(accepts, pattern, addition->key, addition->value))
            return true;
        /* Fitting moves a number to one that the condition names. */
        const struct condition *condition = pattern_condition(pattern, addition->key);
        if (condition && !condition->implied && format_of_key(addition->key) > 1)
            return true;
    }
    return false;
}

refops_status accepts_summarise(struct accepts *accepts, refops_error *error)
{
    describe(accepts);
    const size_t count = additions_since(1, NULL, 0);
    accepts->additions = calloc(count + 1, sizeof *accepts->additions);
    if (!accepts->additions)
        return no_memory(error, "a pattern");
    additions_since(1, accepts->additions, count);
    for (size_t i = 0; i < count; i++)
        if (asks_for(accepts, &accepts->additions[i]))
            accepts->additions[accepts->addition_count++] = accepts->additions[i];
    return REFOPS_OK;
}
