/* The keys that a pattern may name after a stage, and what they ask of the first operator. */
#include "accepts/pattern.h"

#include "case/stages.h"
#include "support/text.h"

struct key_list stage_traits(void)
{
    static const unsigned ORDER[] = {
        KEY_B,      KEY_ALPHA,    KEY_CLAMP_MIN, KEY_CLAMP_MAX, KEY_MODE, KEY_OUT,       KEY_WINDOW,
        KEY_STRIDE, KEY_DILATION, KEY_PAD,       KEY_PAD_END,   KEY_CEIL, KEY_REDUCTION, KEY_AXES};
    return keys_in_order(ORDER, COUNT_OF(ORDER), 0);
}

static bool function_has(refops_fn fn, enum key key)
{
    switch (key) {
    case KEY_B: return fn_is_binary(fn);
    case KEY_ALPHA: return FUNCTIONS[fn].activation.alpha != 0;
    case KEY_CLAMP_MIN:
    case KEY_CLAMP_MAX: return fn == REFOPS_CLAMP;
    default: return false;
    }
}

stage_set stages_with(enum key key)
{
    stage_set set = 0;
    for (refops_fn fn = 0; (int)fn < FUNCTION_COUNT; fn++)
        if (function_has(fn, key))
            set |= stage_bit(REFOPS_ELEMWISE, fn);
    for (refops_op op = 0; (int)op < OP_COUNT; op++)
        if (op_is_stage(op) && op != REFOPS_ELEMWISE && stage_takes(op, key))
            set |= stage_bit(op, 0);
    return set;
}

const struct condition *stage_first_broken(const struct pattern *keys, const struct sketch *stage)
{
    for (const struct condition *one = keys->conditions; one < keys->conditions + keys->count;
         one++)
        if (stages_with(one->trait) & stage_bit(stage->op, stage->elemwise.fn) &&
            !condition_holds(one, stage))
            return one;
    return NULL;
}

/* The least and the greatest number that a key may have on an axis, counted from the innermost.
 * `window` is that of the same axis, for stride=window. */
static struct value_range span_of(const struct pattern *keys, enum key key, int back,
                                  int64_t window)
{
    const struct value_range any = {max64(KEYS[key].least, 0), MAX_WINDOW_NUMBER, 1};
    const struct condition *condition = pattern_condition(keys, key);
    if (!condition || condition->count == 0)
        return any;
    struct value_range span = {INT64_MAX, INT64_MIN, 1};
    for (int i = 0; i < condition->count; i++) {
        const struct choice *choice = &condition->choices[i];
        struct value_range range = any;
        if (choice->kind == CHOICE_NUMBERS)
            range = choice->ranges[max64(choice->count - 1 - back, 0)];
        else if (choice->kind == CHOICE_LIKE_WINDOW)
            range.least = window;
        span.least = min64(span.least, range.least);
        span.most = max64(span.most, range.most);
    }
    return span;
}

/* The smallest input from which a pooling stage gets that output, padded by up to half a window. */
static int64_t least_input(const struct pattern *keys, int back, int64_t output)
{
    const int64_t window = span_of(keys, KEY_WINDOW, back, 0).least;
    const int64_t stride = span_of(keys, KEY_STRIDE, back, window).least;
    const int64_t extent = saturating_mul(window - 1, span_of(keys, KEY_DILATION, back, 0).least);
    const enum key end = pattern_condition(keys, KEY_PAD_END) ? KEY_PAD_END : KEY_PAD;
    const int64_t padding = min64(span_of(keys, KEY_PAD, back, 0).most, window / 2) +
                            min64(span_of(keys, end, back, 0).most, window / 2);
    const int64_t overhang = span_of(keys, KEY_CEIL, back, 0).most > 0 ? stride - 1 : 0;
    const int64_t reach =
        min64(saturating_mul(output - 1, stride), MAX_ELEMENTS) + min64(extent, MAX_ELEMENTS) + 1;
    return min64(max64(reach - padding - overhang, 1), MAX_WINDOW_NUMBER);
}

static int64_t least_image(const struct pattern *pattern, int back)
{
    const stage_set resizing = stage_bit(REFOPS_ADAPTIVE_POOL, 0) | stage_bit(REFOPS_REDUCE, 0);
    int64_t size = 1;
    for (int i = pattern->stage_count - 1; i >= 0; i--)
        if (pattern->stages[i] == stage_bit(REFOPS_POOL, 0))
            size = least_input(&pattern->stage_keys[i], back, size);
        else if (pattern->stages[i] & resizing)
            size = 1;
    return size;
}

/* The rank that all the values of some key have, as in window=2x2x2. Otherwise 1. */
static int axes_named(const struct pattern *pattern)
{
    int axes = 1;
    for (int i = 0; i < pattern->stage_count; i++)
        for (int j = 0; j < pattern->stage_keys[i].count; j++) {
            const struct condition *condition = &pattern->stage_keys[i].conditions[j];
            int common = condition->count ? condition->choices[0].count : 1;
            for (int k = 1; k < condition->count; k++)
                common = condition->choices[k].count == common ? common : 1;
            axes = (int)max64(axes, common);
        }
    return axes;
}

bool stages_need_room(const struct pattern *pattern, char *values, size_t size)
{
    const int axes = axes_named(pattern);
    *values = '\0';
    for (int back = axes - 1; back >= 0; back--)
        text_append(values, size, "%lld..%s", (long long)least_image(pattern, back),
                    back ? "x" : "");
    return op_is(pattern->op, OP_SLIDES) && (axes > 1 || least_image(pattern, 0) > 1);
}
