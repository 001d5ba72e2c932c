#include "suite/paths.h"

#include "case/values.h"

#include <stdio.h>
#include <string.h>

/* They stand for all layouts where a pattern names none. The blocked one is 2-D only. */
static const char *const USUAL_LAYOUTS[][SLOT_COUNT] = {
    {"ncw", "nchw", "ncdhw"}, {"nwc", "nhwc", "ndhwc"}, {"", "nchw4c", ""}};

bool has_optional_tensors(const struct sketch *sketch)
{
    return sketch->bias || sketch->residual || sketch->pool.index || sketch->per_channel;
}

static int kind_of(const struct sketch *sketch)
{
    if (sketch_convolves(sketch))
        return sketch->groups == 1 ? DENSE : sketch->group_channels == 1 ? DEPTHWISE : GROUPED;
    if (OPS[sketch->op].reduces)
        return (int)sketch->elemwise.reduction;
    return sketch_pools(sketch) ? (int)sketch->pool.mode : 1 + fn_is_binary(sketch->elemwise.fn);
}

bool path_holds(const struct path *path, const struct sketch *sketch)
{
    if (sketch->op != path->pattern->op || sketch->dtype != path->dtype ||
        kind_of(sketch) != path->kind)
        return false;
    if (sketch_slides(sketch) &&
        (sketch->rank != path->rank || strcmp(sketch_layout(sketch).name, path->layout) != 0))
        return false;
    return !pattern_first_broken(path->pattern, sketch);
}

struct sketch path_sketch(const struct path *path)
{
    struct sketch sketch = sketch_blank(path->pattern->op, path->rank);
    sketch.dtype = path->dtype;
    memcpy(sketch.layout, path->layout, LAYOUT_NAME_SIZE);
    if (sketch_convolves(&sketch)) {
        sketch.groups = path->kind == DENSE ? 1 : 2;
        sketch.group_channels = path->kind == GROUPED ? 2 : 1;
    } else if (sketch_pools(&sketch)) {
        sketch.pool.mode = (refops_pool_mode)path->kind;
    } else if (OPS[sketch.op].reduces) {
        sketch.elemwise.reduction = (refops_reduction)path->kind;
    }
    return sketch;
}

/* `taps` is the longest window, which a word such as `same` depends on. */
static int64_t choice_limit(const struct choice *choice, int axis, int64_t taps)
{
    const struct value_range range = choice->ranges[axis < choice->count ? axis : 0];
    switch (choice->kind) {
    case CHOICE_NUMBERS: return range.most / range.multiple * range.multiple;
    case CHOICE_LIKE_WINDOW: return taps;
    case CHOICE_SAME:
    case CHOICE_SAME_LOWER: return (taps - 1) / 2;
    default: return INT64_MAX;
    }
}

/* Whether a condition on the trait is a bound on the quantity. */
static bool bounds(const struct condition *condition, enum quantity quantity)
{
    switch (condition->trait) {
    case TRAIT_CHANNELS: return quantity == Q_CHANNELS || quantity == Q_GROUPS;
    case TRAIT_OUT_CHANNELS: return quantity == Q_OUT_CHANNELS || quantity == Q_GROUPS;
    case TRAIT_SIZE: return quantity == Q_SIZE;
    case KEY_POOL_WINDOW: return quantity == Q_WINDOW;
    case KEY_PAD: return quantity == Q_PAD || (quantity == Q_PAD_END && condition->both_sides);
    default: return strcmp(trait_of(condition->trait).name, QUANTITIES[quantity].name) == 0;
    }
}

static int64_t pattern_limit(const struct pattern *pattern, enum quantity quantity, int axis,
                             int64_t taps)
{
    int64_t limit = INT64_MAX;
    for (int i = 0; i < pattern->count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        if (condition->count == 0 || !bounds(condition, quantity))
            continue;
        int64_t greatest = 0;
        for (int j = 0; j < condition->count; j++)
            greatest = max64(greatest, choice_limit(&condition->choices[j], axis, taps));
        limit = min64(limit, greatest);
    }
    return limit;
}

static bool is_only_depthwise(const struct pattern *pattern)
{
    const struct condition *condition = pattern_condition(pattern, TRAIT_DEPTHWISE);
    return condition && condition->count > 0 && !condition_names(condition, 0);
}

int64_t path_limit(const struct path *path, struct dimension dimension)
{
    const struct pattern *pattern = path->pattern;
    const enum quantity quantity = dimension.quantity;
    const int axis = dimension.slot == EVERY_SLOT ? 0 : dimension.slot - (SLOT_COUNT - path->rank);
    if (!op_is(pattern->op, QUANTITIES[quantity].needs) || axis < 0)
        return 0;
    if (OPS[pattern->op].convolves && ((quantity == Q_GROUPS && path->kind == DENSE) ||
                                       (quantity == Q_CHANNELS && path->kind == DEPTHWISE)))
        return 0;
    if ((quantity == Q_CHANNELS || quantity == Q_OUT_CHANNELS) && is_only_depthwise(pattern))
        return 1;
    const bool convolves = OPS[pattern->op].convolves;
    const bool pads = quantity == Q_PAD || quantity == Q_PAD_END;
    const int64_t taps =
        quantity < Q_STRIDE
            ? INT64_MAX
            : pattern_limit(pattern, convolves ? Q_KERNEL : Q_WINDOW, axis, INT64_MAX);
    if (quantity == Q_DILATION && taps == 1)
        return 1;
    const int64_t limit = pattern_limit(pattern, quantity, axis, taps);
    return pads && !convolves ? min64(limit, taps / 2) : limit; /* as frameworks demand */
}

struct path_text path_text(const struct path *path)
{
    static const char *const GROUPINGS[] = {"dense", "grouped", "depthwise"};
    const struct op *op = &OPS[path->pattern->op];
    const char *arity = path->kind == 1 ? "unary" : "binary";
    const char *mode = op->pools && !op->convolves ? MODE_NAMES[path->kind] : arity;
    if (op->reduces)
        mode = reduction_name(path->kind);
    if (op->convolves)
        mode = path->kind == DENSE && is_only_depthwise(path->pattern) ? "with one channel"
                                                                       : GROUPINGS[path->kind];
    struct path_text out;
    snprintf(out.text, sizeof out.text, "%s%s%s %s", path->layout, *path->layout ? " " : "",
             dtype_of(path->dtype)->name, mode);
    return out;
}

/* Kernels for 8-bit floats, i16, gradients of integers and convolutions of i32 are rare. So `*`
 * leaves those to the written cases, and they are paths only for a pattern that names its dtypes.
 */
static bool is_path_dtype(const struct pattern *pattern, refops_dtype dtype)
{
    if (!operand_dtype_name((int)dtype))
        return false;
    const struct condition *condition = pattern_condition(pattern, KEY_DTYPE);
    if (dtype_is_fp8(dtype_of(dtype)))
        return condition && condition_names(condition, dtype);
    if ((condition && condition->count > 0) || !dtype_of(dtype)->is_integer)
        return true;
    return op_is(pattern->op, OP_FORWARD) && format_of_value(pattern->op, KEY_DTYPE, dtype) == 1 &&
           (is_narrow_integer(dtype) || !OPS[pattern->op].convolves);
}

/* The usual layouts, and then the choices of `named`. False if that one gives nothing new. */
static bool set_layout(struct path *path, const struct condition *named, int index)
{
    const int usual = (int)COUNT_OF(USUAL_LAYOUTS);
    if (!op_is(path->pattern->op, OP_SLIDES))
        return index == 0 && path->rank == SLOT_COUNT;
    const struct choice *choice = index < usual ? NULL : &named->choices[index - usual];
    if (choice && (choice->kind != CHOICE_LAYOUT || choice->count != path->rank))
        return false;
    for (int i = 0; choice && i < usual; i++)
        if (strcmp(choice->layout, USUAL_LAYOUTS[i][path->rank - 1]) == 0)
            return false;
    snprintf(path->layout, LAYOUT_NAME_SIZE, "%s",
             choice ? choice->layout : USUAL_LAYOUTS[index][path->rank - 1]);
    return *path->layout != '\0';
}

static bool is_left(const struct path *path)
{
    const struct pattern *pattern = path->pattern;
    const struct sketch sketch = path_sketch(path);
    for (int i = 0; i < pattern->count; i++) {
        const unsigned id = pattern->conditions[i].trait;
        if ((id == TRAIT_RANK || id == KEY_LAYOUT || id == KEY_DTYPE || id == KEY_MODE ||
             id == KEY_REDUCTION) &&
            !condition_holds(&pattern->conditions[i], &sketch))
            return false;
    }
    return true;
}

/* Takes the next digit of a number whose digits have different bases. */
static int take_digit(int64_t *number, int base)
{
    const int digit = (int)(*number % base);
    *number /= base;
    return digit;
}

bool path_next(const struct pattern *pattern, int64_t *position, struct path *path)
{
    const struct op *op = &OPS[pattern->op];
    const struct condition *layouts = pattern_condition(pattern, KEY_LAYOUT);
    int kinds = op->convolves ? GROUPING_COUNT
                : op->pools   ? 1
                : op->reduces ? REFOPS_REDUCE_MIN
                              : 2;
    while (!op->convolves && op->pools && MODE_NAMES[kinds])
        kinds++;
    for (;;) {
        int64_t rest = (*position)++;
        *path = (struct path){.pattern = pattern};
        path->kind = take_digit(&rest, kinds) + !(op->convolves || op->pools);
        path->dtype = (refops_dtype)(1 + take_digit(&rest, DTYPE_LAST));
        path->rank = 1 + take_digit(&rest, SLOT_COUNT);
        if (rest >= (int64_t)COUNT_OF(USUAL_LAYOUTS) + (layouts ? layouts->count : 0))
            return false;
        if (is_path_dtype(pattern, path->dtype) && set_layout(path, layouts, (int)rest) &&
            is_left(path))
            return true;
    }
}
