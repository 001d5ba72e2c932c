#include "exchange/draft.h"

#include "case/data.h"
#include "case/values.h"
#include "case/words.h"
#include "core/integer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A training log repeats a few layers without end, so repeats go before the list would grow. */
static void keep(struct import *import, struct suite *list, const char *line)
{
    if (list->count > 0 && list->count == list->capacity)
        import->out_of_memory |= suite_drop_duplicates(list, NULL) != REFOPS_OK;
    import->out_of_memory |= suite_add(list, line, import->place, KEEP_ALL, NULL) != REFOPS_OK;
}

void import_refuse(struct import *import, const char *format, ...)
{
    char reason[sizeof(refops_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    keep(import, &import->refusals, reason);
}

refops_op transposed_pass(refops_op op)
{
    if (op == REFOPS_CONV_BACKWARD_FILTER)
        return op;
    return op == REFOPS_CONV ? REFOPS_CONV_BACKWARD_DATA : REFOPS_CONV;
}

bool strides_are_dense(const char *list, const struct shape *sizes, bool is_channels_last)
{
    struct shape strides;
    if (!read_list(list, &strides) || strides.rank != sizes->rank)
        return false;
    int64_t dense = 1;
    for (int stored = sizes->rank - 1; stored >= 0; stored--) {
        int axis = stored;
        if (is_channels_last && stored > 0)
            axis = stored == sizes->rank - 1 ? 1 : stored + 1;
        if (sizes->size[axis] > 1 && strides.size[axis] != dense)
            return false;
        dense = saturating_mul(dense, sizes->size[axis]);
    }
    return true;
}

/* `stride` paddings in a row give the same output. Of those, take pad_begin, or else the nearest to
 * 0. */
static refops_status choose_pad_end(const refops_axis *axis, int64_t *pad_end, refops_error *error)
{
    if (axis->input < 1 || axis->output < 1)
        return bad_input(error, "its sizes leave no output");
    const int64_t least =
        (axis->output - 1) * axis->stride + axis_extent(axis) - axis->input - axis->pad_begin;
    const int64_t most = least + axis->stride - 1;
    if (axis->pad_begin < 0)
        return bad_input(error, "its output size needs negative padding before the image");
    const bool is_even = least <= axis->pad_begin && axis->pad_begin <= most;
    *pad_end = is_even ? axis->pad_begin : min64(max64(least, 0), most);
    return REFOPS_OK;
}

void draft_set(struct draft *draft, const char *key, const char *value)
{
    if (draft->error.status == REFOPS_OK && value[0])
        case_set(&draft->spec, key, value, &draft->error);
}

static void set_axes(struct draft *draft, const char *key, struct shape list)
{
    bool is_uniform = true;
    for (int i = 1; i < list.rank; i++)
        is_uniform &= list.size[i] == list.size[0];
    if (is_uniform)
        list.rank = 1;
    draft_set(draft, key, shape_text(&list).text);
}

void draft_start(struct draft *draft, refops_op op, const refops_geometry *geometry)
{
    *draft = (struct draft){.spec.op = op};
    struct shape taps = {.rank = geometry->spatial_rank};
    struct shape stride = taps, dilation = taps, pad = taps, pad_end = taps, out_pad = taps;
    for (int i = 0; i < taps.rank; i++) {
        const refops_axis *axis = &geometry->conv[3 - taps.rank + i];
        taps.size[i] = axis->taps;
        stride.size[i] = axis->stride;
        dilation.size[i] = axis->dilation;
        pad.size[i] = axis->pad_begin;
        if (choose_pad_end(axis, &pad_end.size[i], &draft->error) != REFOPS_OK)
            return;
        refops_axis padded = *axis;
        padded.pad_end = pad_end.size[i];
        out_pad.size[i] = axis->input - axis_least_input(&padded);
    }
    if (op_is(op, OP_TRANSPOSES))
        set_axes(draft, "out_pad", out_pad);
    if (OPS[op].pools)
        set_axes(draft, "window", taps);
    set_axes(draft, "stride", stride);
    set_axes(draft, "dilation", dilation);
    set_axes(draft, "pad", pad);
    if (!shape_equal(&pad, &pad_end))
        set_axes(draft, "pad_end", pad_end);
    if (draft->error.status == REFOPS_OK && geometry->src_channels % geometry->groups != 0)
        error_format(&draft->error, REFOPS_BAD_INPUT,
                     "%" PRId64 " groups do not divide %" PRId64 " channels", geometry->groups,
                     geometry->src_channels);
}

void draft_start_sum(struct draft *draft, const struct shape *stored, const struct shape *axes)
{
    *draft = (struct draft){.spec.op = REFOPS_REDUCE};
    draft_set(draft, "a", shape_text(stored).text);
    draft_set(draft, "fn", "sum");
    draft_set(draft, "axes", shape_text(axes).text);
}

void draft_set_sizes(struct draft *draft, const refops_geometry *geometry)
{
    const int rank = geometry->spatial_rank;
    const bool transposed = op_is(draft->spec.op, OP_TRANSPOSES);
    struct shape src = {
        2 + rank, {geometry->batch, transposed ? geometry->dst_channels : geometry->src_channels}};
    struct shape filter = {2 + rank,
                           {geometry->dst_channels, geometry->src_channels / geometry->groups}};
    for (int i = 0; i < rank; i++) {
        const refops_axis *axis = &geometry->conv[3 - rank + i];
        src.size[2 + i] = transposed ? axis->output : axis->input;
        filter.size[2 + i] = axis->taps;
    }
    case_set_channels(&draft->spec, src.size[AXIS_C],
                      transposed ? geometry->src_channels : geometry->dst_channels);
    if (draft->error.status == REFOPS_OK)
        case_set_sizes(&draft->spec, ROLE_SRC, &src, &draft->error);
    if (!OPS[draft->spec.op].convolves)
        return;
    set_axes(draft, "groups", (struct shape){1, {geometry->groups}});
    if (draft->error.status == REFOPS_OK)
        case_set_sizes(&draft->spec, ROLE_FILTER, &filter, &draft->error);
}

/* A case that is too large for this machine's limits is a case all the same. */
static const struct case_setup UNLIMITED = {
    .run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};

static refops_status check_and_shorten(struct case_spec *spec, refops_error *error)
{
    struct case_data data;
    const refops_status status = case_plan(&data, spec, &UNLIMITED, error);
    const bool generates_scales = value_given(spec, KEY_PER_CHANNEL);
    if (status == REFOPS_OK)
        case_of_problem(spec, &data.problem);
    if (generates_scales) { /* the problem takes them for a file's */
        value_clear(spec, KEY_FILTER_SCALE);
        value_set_number(spec, KEY_PER_CHANNEL, 1);
    }
    case_release(&data);
    return status;
}

void import_add(struct import *import, struct draft *draft)
{
    if (draft->error.status != REFOPS_OK ||
        check_and_shorten(&draft->spec, &draft->error) != REFOPS_OK) {
        import_refuse(import, "as %s: %s", OPS[draft->spec.op].name, draft->error.message);
        return;
    }
    char *line = case_text(&draft->spec, CASE_SHORT);
    if (line)
        keep(import, &import->cases, line);
    import->out_of_memory |= !line;
    free(line);
}

void import_add_bias_gradient(struct import *import, const struct draft *by_filter,
                              enum role gradient, const char *dtype)
{
    if (by_filter->error.status != REFOPS_OK)
        return;
    struct case_data data;
    if (case_plan(&data, &by_filter->spec, &UNLIMITED, NULL) == REFOPS_OK) {
        const struct view *view = problem_view(&data.problem, gradient);
        struct shape axes = {0};
        for (int axis = 0; axis < view->stored.rank; axis++)
            if (view->layout.letter[axis] != 'c')
                axes.size[axes.rank++] = axis;
        struct draft draft;
        draft_start_sum(&draft, &view->stored, &axes);
        draft_set(&draft, "dtype", view->type->name);
        draft_set(&draft, "dst_dtype", dtype);
        import_add(import, &draft);
    }
    case_release(&data);
}
