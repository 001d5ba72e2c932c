#include "support/layer.h"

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
    const refops_options options = {.plain = 1};
    refops_error error;
    if (refops_case_parse(layer->text, NULL, &layer->owner, &error) ||
        refops_case_load(layer->owner, &options, &layer->call, &error) ||
        problem_resolve(&layer->problem, layer->call, &error))
        ck_abort_msg("%s: %s", layer->text, error.message);
}

void layer_close(struct layer *layer)
{
    problem_release(&layer->problem);
    refops_case_free(layer->owner);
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

void layer_compute(const struct layer *layer)
{
    refops_error error;
    if (refops_compute(layer->call, &error))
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

refops_status layer_verdict(const struct layer *layer, enum role role, const char *values)
{
    layer_compute(layer);
    layer_set(layer, role, values);
    return refops_verify(layer->call, 0, NULL, NULL);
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
