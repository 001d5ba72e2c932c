#include "support/varied_case.h"

#include "case/keys.h"
#include "core/access.h"
#include "core/integer.h"
#include "numeric/function.h"
#include "numeric/round.h"
#include "op/problem.h"
#include "support/random.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct draft {
    uint64_t *state;
    struct case_line line;
    refops_op op;
    bool integers;
    int rank;
};

__attribute__((format(printf, 2, 3))) static void put(struct draft *draft, const char *format, ...)
{
    const size_t length = strlen(draft->line.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft->line.text + length, sizeof draft->line.text - length, format, arguments);
    va_end(arguments);
}

static int between(const struct draft *draft, int least, int most)
{
    return (int)random_between(draft->state, least, most);
}

static bool one_in(const struct draft *draft, int odds)
{
    return between(draft, 1, odds) == 1;
}

/* Sets the key to one of the words, which spaces separate. */
static void choose(struct draft *draft, const char *key, const char *words)
{
    int count = 1;
    for (const char *c = words; *c; c++)
        count += *c == ' ';
    for (int skip = between(draft, 0, count - 1); skip > 0; skip--)
        words += strcspn(words, " ") + 1;
    put(draft, " %s=%.*s", key, (int)strcspn(words, " "), words);
}

static void sometimes(struct draft *draft, int odds, const char *key, const char *words)
{
    if (one_in(draft, odds))
        choose(draft, key, words);
}

/* Sets the key to any word of its row, if the operator takes it. Returns the word's value. */
static int any_word(struct draft *draft, const char *key)
{
    const struct key_row *row = &KEYS[key_named_for(key, draft->op)];
    int value = 0;
    do
        value = between(draft, 0, MAX_NAMES - 1);
    while (!name_of(row->words, value));
    if (key_applies(key_named_for(key, draft->op), draft->op))
        put(draft, " %s=%s", key, name_of(row->words, value));
    return value;
}

static void sometimes_word(struct draft *draft, int odds, const char *key)
{
    if (one_in(draft, odds))
        any_word(draft, key);
}

/* An index type, or else an operand type of the case's kind, and now and then of the other. */
static void sometimes_dtype(struct draft *draft, int odds, const char *key)
{
    const bool is_index = strcmp(key, "index_dtype") == 0;
    const bool integers = draft->integers != one_in(draft, 10);
    const struct dtype *type = NULL;
    do
        type = dtype_of((refops_dtype)between(draft, REFOPS_DTYPE_DEFAULT, DTYPE_LAST));
    while (is_index ? !type->is_index : !type->is_operand || type->is_integer != integers);
    if (one_in(draft, odds))
        put(draft, " %s=%s", key, type->name);
}

static void put_sizes(struct draft *draft, const char *before, const int *sizes)
{
    for (int i = 0; i < draft->rank; i++)
        put(draft, "%s%d", i ? "x" : before, sizes[i]);
}

static const char *axis_letters(const struct draft *draft)
{
    return &"dhw"[3 - draft->rank];
}

static int random_block(const struct draft *draft, int channels)
{
    return channels % 4 == 0 && one_in(draft, 2) ? 4 : channels % 2 == 0 ? 2 : 1;
}

/* `letters` is "nc", "oi" or "io". */
static void put_tensor(struct draft *draft, const char *key, const char *layout_key,
                       const char *letters, int outer, int channels, const int *sizes)
{
    const int style = between(draft, 0, 5), block = random_block(draft, channels);
    const char *axes = axis_letters(draft);
    put(draft, " %s=", key);
    if (style <= 1) {
        put(draft, "%d", outer);
        put_sizes(draft, "x", sizes);
        put(draft, "x%d %s=%c%s%c", channels, layout_key, letters[0], axes, letters[1]);
    } else if (style == 2 && one_in(draft, 2)) {
        put_sizes(draft, "", sizes);
        put(draft, "x%dx%d %s=%s%c%c", channels, outer, layout_key, axes, letters[1], letters[0]);
    } else if (style == 2 && block > 1) {
        put(draft, "%dx%d", outer, channels / block);
        put_sizes(draft, "x", sizes);
        put(draft, "x%d %s=%s%s%d%c", block, layout_key, letters, axes, block, letters[1]);
    } else {
        put(draft, "%dx%d", outer, channels);
        put_sizes(draft, "x", sizes);
        put(draft, " %s=%s%s", layout_key, letters, axes);
    }
}

static void put_dst_layout(struct draft *draft, int channels)
{
    const int style = between(draft, 0, 4), block = random_block(draft, channels);
    put(draft, style <= 1 ? " dst_layout=n%sc" : " dst_layout=nc%s", axis_letters(draft));
    if (style == 2 && block > 1)
        put(draft, "%dc", block);
}

/* Chooses a window. `sizes` go in as its output's, and come out as its input's. */
static void put_window(struct draft *draft, const char *prefix, int *sizes, int *taps)
{
    int stride[3] = {0}, dilation[3] = {0}, begin[3] = {0}, end[3] = {0};
    for (int i = 0; i < draft->rank; i++) {
        taps[i] = between(draft, 1, draft->rank == 1 && one_in(draft, 4) ? 20 : 5 - draft->rank);
        stride[i] = one_in(draft, 2) ? 1 : between(draft, 2, one_in(draft, 4) ? 4 : 2);
        dilation[i] = one_in(draft, 4) ? between(draft, 2, 4) : 1;
        const int reach = (taps[i] - 1) * dilation[i] + one_in(draft, 12);
        begin[i] = between(draft, 0, reach);
        end[i] = one_in(draft, OPS[draft->op].pools ? 50 : 10) ? between(draft, -4, -1)
                                                               : between(draft, 0, reach) / 2;
        const int covered = (sizes[i] - 1) * stride[i] + (taps[i] - 1) * dilation[i] + 1;
        sizes[i] = (int)max64(covered - begin[i] - end[i] + between(draft, 0, stride[i] - 1), 1);
    }
    const char *const keys[] = {"stride", "dilation", "pad", "pad_end"};
    const int *const values[] = {stride, dilation, begin, end};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        put(draft, " %s%s=", prefix, keys[i]);
        put_sizes(draft, "", values[i]);
    }
}

static void put_clamp(struct draft *draft)
{
    sometimes(draft, 8, "clamp_min", draft->integers ? "-20 0 3" : "-1 0 -0 0.3 -inf");
    sometimes(draft, 8, "clamp_max", draft->integers ? "6 100" : "0.5 6 1e30");
}

static void put_pooling(struct draft *draft, const char *prefix, int *sizes)
{
    int taps[3] = {0};
    if (OPS[draft->op].adapts) {
        put(draft, " out=");
        put_sizes(draft, "", sizes);
        const bool is_uneven = one_in(draft, 8); /* which only the plain loops compute */
        for (int i = 0; i < draft->rank; i++)
            sizes[i] = sizes[i] * between(draft, 1, 4) + is_uneven;
    } else {
        put_window(draft, prefix, sizes, taps);
        put(draft, " %swindow=", prefix);
        put_sizes(draft, "", taps);
    }
    const bool is_max =
        one_in(draft, 4) || any_word(draft, *prefix ? "pool_mode" : "mode") == REFOPS_POOL_MAX;
    if (one_in(draft, 4) && !OPS[draft->op].adapts)
        put(draft, " %sceil=1", prefix);
    if (is_max)
        any_word(draft, "ties");
    else
        sometimes(draft, 4, "divisor", "1 3 8 1000 524287 2147483647");
    sometimes_word(draft, 3, "max_init");
    if (is_max && op_is_pool(&OPS[draft->op]) && any_word(draft, "index") != REFOPS_INDEX_NONE)
        sometimes_dtype(draft, 2, "index_dtype");
    if (op_is_pool(&OPS[draft->op]) && draft->integers)
        sometimes(draft, 2, "src_zero", "3 127");
}

static void put_quantisation(struct draft *draft)
{
    sometimes(draft, 2, "src_zero", "1 100");
    sometimes(draft, 3, "filter_zero", "2 127");
    sometimes_word(draft, 2, "act");
    if (one_in(draft, 4))
        return;
    if (one_in(draft, 8)) {
        choose(draft, "requant", "fixed_single fixed_double");
        put(draft, " multiplier=%d", between(draft, 1 << 30, INT32_MAX));
        put(draft, " shift=%d", between(draft, -12, 2));
        return;
    }
    choose(draft, "dst_scale", "1e-7 0.03 0.0625 0.25 1 2 7.7 300");
    choose(draft, "src_scale", "1 0.5 0.02 0.0078125");
    choose(draft, "filter_scale", "1 0.013 0.00390625");
    sometimes(draft, 3, "per_channel", "1");
    sometimes(draft, 2, "dst_zero", "5 127");
    any_word(draft, "requant");
}

static void put_convolution(struct draft *draft, int batch, int *sizes)
{
    const bool forward = key_applies(KEY_ACT, draft->op);
    const int groups = one_in(draft, 2) ? 1 : between(draft, 2, 4);
    const int most = draft->op == REFOPS_CONVPOOL || groups > 1 || draft->rank == 3 ? 3 : 13;
    const int inputs = between(draft, 1, most), outputs = between(draft, 1, most);
    int taps[3] = {0};
    int spread[3] = {sizes[0], sizes[1], sizes[2]};
    const bool transposed = op_is(draft->op, OP_TRANSPOSES);
    put_window(draft, "", transposed ? spread : sizes, taps);
    put_tensor(draft, "src", "layout", "nc", batch, groups * inputs, sizes);
    if (transposed)
        put_tensor(draft, "filter", "filter_layout", "io", groups * inputs, outputs, taps);
    else
        put_tensor(draft, "filter", "filter_layout", "oi", groups * outputs, inputs, taps);
    sometimes_word(draft, OPS[draft->op].direction == CONV_BACKWARD_DATA ? 10 : 4, "pad_mode");
    put_dst_layout(draft, groups * outputs);
    put(draft, " groups=%d", groups);
    sometimes(draft, 4, "flip", "1");
    if (draft->integers && one_in(draft, 5))
        choose(draft, "filter_dtype", "i4 u4");
    else
        sometimes_dtype(draft, 8, "filter_dtype");
    if (key_applies(KEY_BIAS, draft->op) && one_in(draft, 2)) {
        put(draft, " bias=auto");
        sometimes_dtype(draft, 4, "bias_dtype");
    }
    if (key_applies(KEY_RESIDUAL, draft->op))
        sometimes(draft, 3, "residual", "auto");
    if (forward && draft->integers)
        put_quantisation(draft);
    else if (forward)
        sometimes_word(draft, 2, "act");
    sometimes_word(draft, 8, "transform");
}

static void put_elemwise(struct draft *draft)
{
    const bool binary = fn_is_binary((refops_fn)any_word(draft, "fn")) && !OPS[draft->op].reduces;
    if (OPS[draft->op].reduces && !one_in(draft, 4))
        put(draft, " axes=%d", between(draft, 0, draft->rank - 1));
    int sizes[3] = {0}, a[3] = {0}, b[3] = {0};
    for (int i = 0; i < draft->rank; i++) {
        sizes[i] = between(draft, 1, draft->rank == 1 ? 200 : 18 / draft->rank + 2);
        a[i] = one_in(draft, 6) ? 1 : sizes[i];
        b[i] = one_in(draft, 3) ? 1 : sizes[i];
    }
    put(draft, " a=");
    put_sizes(draft, one_in(draft, 4) ? "2x" : "", a);
    if (binary) {
        put(draft, " b=");
        put_sizes(draft, "", b);
    }
    if (!draft->integers || OPS[draft->op].reduces || one_in(draft, 3))
        return;
    choose(draft, "a_scale", "1 0.5 0.02 0.0078125");
    choose(draft, "dst_scale", "1e-7 0.03 0.04 0.25 1 7.7");
    sometimes(draft, 2, "a_zero", "1 100");
    sometimes(draft, 2, "dst_zero", "5 127");
    any_word(draft, "requant");
    if (binary) {
        sometimes(draft, 2, "b_scale", "1 0.013 0.00390625");
        sometimes(draft, 2, "b_zero", "2 127");
    }
}

static void put_numerics(struct draft *draft)
{
    sometimes_dtype(draft, 1, "dtype");
    sometimes_dtype(draft, 5, "dst_dtype");
    if (one_in(draft, 3))
        choose(draft, "data", draft->integers ? "exact" : "normal");
    else
        any_word(draft, "data");
    put(draft, " seed=%d", between(draft, 1, 1000));
    sometimes_word(draft, 3, "round");
    sometimes_word(draft, 15, "math");
    sometimes_word(draft, 3, "acc");
    sometimes_word(draft, 4, "operands");
    sometimes(draft, 5, "ftz", "1");
    sometimes_word(draft, 3, "nan");
}

struct case_line varied_case(uint64_t *state, refops_op op)
{
    struct draft draft = {.state = state, .op = op};
    draft.integers = one_in(&draft, 5);
    draft.rank = one_in(&draft, 2) ? 2 : between(&draft, 1, 3);
    put(&draft, "%s", OPS[op].name);

    const int batch = between(&draft, 1, 2);
    const int most = (draft.rank == 1   ? 40
                      : draft.rank == 2 ? 5
                                        : 2) /
                     (op == REFOPS_CONVPOOL ? 2 : 1);
    int sizes[3] = {0};
    for (int i = 0; i < draft.rank; i++)
        sizes[i] = between(&draft, 1, i == draft.rank - 1 && draft.rank > 1 ? 2 * most + 1 : most);
    if (OPS[op].pools)
        put_pooling(&draft, op == REFOPS_CONVPOOL ? "pool_" : "", sizes);
    if (OPS[op].convolves) {
        put_convolution(&draft, batch, sizes);
    } else if (OPS[op].pools) {
        const int channels = between(&draft, 1, 10);
        put_tensor(&draft, "src", "layout", "nc", batch, channels, sizes);
        put_dst_layout(&draft, channels);
    } else {
        put_elemwise(&draft);
    }
    if (key_applies(KEY_CLAMP_MIN, op))
        put_clamp(&draft);
    put_numerics(&draft);
    return draft.line;
}

static double pick(uint64_t *state, const double *values, size_t count)
{
    return values[random_between(state, 0, (int64_t)count - 1)];
}

static double hostile_float(uint64_t *state, const struct format *format, int style, double old)
{
    const double sign = random_bits(state) & 1 ? 1 : -1, unit = random_unit(state);
    const double specials[] = {
        NAN,   INFINITY, 0,  format->largest, format->least_subnormal, format->least_normal,
        65520, 3,        1.5};
    /* Sums of these land on ties, or just beside them. */
    const double steps[] = {1, 1, format->eps, format->eps / 2, 0x1p-24, 0x1p-60, 0x1p30, 0};
    switch (style) {
    case 0: return unit < 0.02 ? sign * pick(state, specials, COUNT_OF(specials)) : old;
    case 1: return unit < 0.3 ? sign * pick(state, specials, COUNT_OF(specials)) : old;
    case 2: return unit < 0.8 ? sign * 0 : old;
    case 3: return sign * pick(state, steps, COUNT_OF(steps));
    case 4: return sign * ldexp(1 + unit, (int)random_between(state, -150, 127));
    case 5: return sign * ldexp(1 + unit, (int)random_between(state, -12, 8));
    case 6: return sign * 0.1; /* cancels exactly, with all its bits in use */
    case 7: return old * format->least_normal;
    case 8: return old * sqrt(format->least_normal);
    case 9: return old * sqrt(format->largest) / 2;
    default: return fmax(old, 0);
    }
}

static double hostile_integer(uint64_t *state, const struct dtype *type, int style, double old)
{
    const double extremes[] = {type->lowest, type->highest, 0, 1};
    if (style < 2)
        return pick(state, extremes, COUNT_OF(extremes));
    if (style < 4)
        return (double)random_between(state, (int64_t)type->lowest, (int64_t)type->highest);
    return style < 8 ? (double)random_between(state, type->lowest < 0 ? -3 : 0, 3) : old;
}

void spoil_values(uint64_t *state, const struct view *view)
{
    const struct dtype *type = view->type;
    const int style = (int)random_between(state, 0, 10);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const double old = view_get(view, at);
        view_set(view, at,
                 type->is_integer ? hostile_integer(state, type, style, old)
                                  : round_to_format(hostile_float(state, type->format, style, old),
                                                    type->format, TIES_TO_EVEN));
    } while (shape_next(&view->dims, at));
}
