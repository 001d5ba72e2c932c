#include "support/layer.h"

#include "op/plain.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void layer_open(struct layer *layer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layer->text, sizeof layer->text, format, arguments);
    va_end(arguments);
    layer_read(&layer->resolved, layer->text);
    refops_error error;
    if (problem_resolve(&layer->problem, &layer->resolved.call, &error))
        ck_abort_msg("%s: %s", layer->text, error.message);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (problem_view(&layer->problem, role))
            problem_set_data(&layer->problem, role,
                             calloc(1, view_dense_bytes(problem_view(&layer->problem, role))));
    if (resolved_call_make(&layer->resolved, &layer->problem, &error))
        ck_abort_msg("%s: %s", layer->text, error.message);
    layer->call = &layer->resolved.call;
}

void layer_close(struct layer *layer)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        free(layer->resolved.tensors[role].data);
    resolved_call_free(&layer->resolved);
    problem_release(&layer->problem);
}

int64_t layer_count(const struct layer *layer, enum role role)
{
    const struct view *view = problem_view(&layer->problem, role);
    return view ? view_count(view) : 0;
}

double layer_get(const struct layer *layer, enum role role, int64_t position)
{
    const struct view *view = problem_view(&layer->problem, role);
    int64_t at[REFOPS_MAX_RANK];
    shape_unravel(&view->dims, position, at);
    return view_get(view, at);
}

void layer_put(const struct layer *layer, enum role role, int64_t position, double value)
{
    const struct view *view = problem_view(&layer->problem, role);
    int64_t at[REFOPS_MAX_RANK];
    shape_unravel(&view->dims, position, at);
    view_set(view, at, value);
}

static double next_value(const char *values, const char **cursor)
{
    char *end = NULL;
    const double value = strtod(*cursor, &end);
    if (end == *cursor)
        ck_abort_msg("no number at '%s'", *cursor);
    *cursor = *end ? end : values;
    return value;
}

void layer_set(const struct layer *layer, enum role role, const char *values)
{
    const char *cursor = values;
    for (int64_t i = 0; i < layer_count(layer, role); i++) {
        const double value = next_value(values, &cursor);
        layer_put(layer, role, i, value);
        if (!same_number(layer_get(layer, role, i), value))
            ck_abort_msg("%s: %a is no value of %s", layer->text, value, role_name(role));
    }
    ck_assert_msg(cursor == values, "%s: '%s' is left over", layer->text, cursor);
}

void layer_fill(const struct layer *layer, uint64_t *seed, int kind)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(&layer->problem, role);
        if (!view || problem_writes(&layer->problem, role))
            continue;
        for (int64_t i = 0; i < view_count(view); i++)
            layer_put(layer, role, i, hostile_value(seed, view->type, kind));
    }
}

refops_status call_compute(const refops_call *call, refops_error *error)
{
    struct problem problem;
    refops_status status = problem_resolve(&problem, call, error);
    if (status != REFOPS_OK)
        return status;
    status = problem_prepare(&problem, error);
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++) {
        const struct view *view = output_view(&problem, output);
        if (view)
            status =
                plain_compute(&problem, &(struct targets){view->role, view, NULL, NULL}, error);
    }
    problem_release(&problem);
    return status;
}

void layer_compute(const struct layer *layer)
{
    refops_error error;
    if (call_compute(layer->call, &error))
        ck_abort_msg("%s: %s", layer->text, error.message);
}

struct range layer_range(struct layer *layer, int64_t position)
{
    if (problem_prepare(&layer->problem, NULL))
        ck_abort_msg("%s: cannot be prepared", layer->text);
    const struct view *output = problem_output(&layer->problem);
    int64_t at[REFOPS_MAX_RANK];
    shape_unravel(&output->dims, position, at);
    return problem_element(&layer->problem, output->role, at, NULL).stored;
}

void layer_expect(const struct layer *layer, enum role role, const char *values)
{
    layer_compute(layer);
    const char *cursor = values;
    for (int64_t i = 0; i < layer_count(layer, role); i++) {
        const double expected = next_value(values, &cursor), got = layer_get(layer, role, i);
        if (!same_number(got, expected))
            ck_abort_msg("%s: element %d is %a, not %a", layer->text, (int)i, got, expected);
    }
    ck_assert_msg(cursor == values, "%s: '%s' is left over", layer->text, cursor);
}

struct expected layer_expected(const struct problem *problem)
{
    struct expected expected = {0};
    for (int output = 0; output < MAX_OUTPUTS && output_view(problem, output); output++) {
        const struct view *model = output_view(problem, output);
        const int64_t bytes = view_dense_bytes(model);
        char *memory = malloc(3 * bytes);
        struct expected_output *out = &expected.outputs[output];
        *out = (struct expected_output){view_dense_like(model, memory),
                                        view_dense_like(model, memory + bytes),
                                        view_dense_like(model, memory + 2 * bytes), NULL};
        const struct targets targets = {model->role, &out->value, &out->lo, &out->hi};
        ck_assert_int_eq(plain_compute(problem, &targets, NULL), REFOPS_OK);
    }
    return expected;
}

void layer_free_expected(struct expected *expected)
{
    for (int output = 0; output < MAX_OUTPUTS; output++)
        free(expected->outputs[output].value.data);
}

refops_status layer_verdict(const struct layer *layer, enum role role, const char *values)
{
    layer_compute(layer);
    layer_set(layer, role, values);
    struct problem problem = layer->problem;
    problem.conv.norms = (struct transform_norms){0};
    ck_assert_int_eq(problem_prepare(&problem, NULL), REFOPS_OK);
    struct expected expected = layer_expected(&problem);
    const struct actual got = actual_of(&problem);
    struct verdict verdict;
    ck_assert_int_eq(verdict_reach(&problem, &expected, &got, false, &verdict, NULL), REFOPS_OK);
    layer_free_expected(&expected);
    problem_release(&problem);
    return verdict.status;
}

refops_fn some_activation(int round)
{
    int fn = -1;
    for (int skipped = 0; skipped <= round; skipped += !fn_is_binary(fn) && fn != REFOPS_CLAMP)
        fn = (fn + 1) % FUNCTION_COUNT;
    return fn;
}

static void append_size(char *text, size_t size, int64_t value)
{
    const size_t length = strlen(text);
    snprintf(text + length, size - length, "%s%d", length ? "x" : "", (int)value);
}

struct random_window random_window(uint64_t *seed, int spatial_rank)
{
    struct random_window window = {0};
    char stride[16] = "", dilation[16] = "", begin[16] = "", end[16] = "";
    for (int axis = 0; axis < spatial_rank; axis++) {
        const int64_t taps = random_between(seed, 1, 5 - spatial_rank);
        const int64_t step = random_between(seed, 1, 2), span = (taps - 1) * step + 1;
        append_size(window.taps, sizeof window.taps, taps);
        append_size(window.image, sizeof window.image,
                    span + random_between(seed, 0, 5 - spatial_rank));
        append_size(stride, sizeof stride, random_between(seed, 1, 3));
        append_size(dilation, sizeof dilation, step);
        append_size(begin, sizeof begin, random_between(seed, 0, taps - 1));
        append_size(end, sizeof end, random_between(seed, 0, taps - 1));
    }
    snprintf(window.keys, sizeof window.keys, "stride=%s dilation=%s pad=%s pad_end=%s", stride,
             dilation, begin, end);
    return window;
}
