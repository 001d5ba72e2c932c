#include "explain/text.h"

#include "io/convert.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct text text_of(const char *format, ...)
{
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text->text, sizeof text->text, format, arguments);
    va_end(arguments);
}

struct text typed_text(const struct dtype *type, double value)
{
    return text_of("%s", number_text(type->format ? dtype_of(REFOPS_F32) : type, value).text);
}

struct text double_text(double value)
{
    /* A multiplier or an integer sum is read digit by digit, so it gets no exponent. */
    if (value == floor(value) && fabs(value) < 0x1p53)
        return text_of("%.0f", value);
    return typed_text(dtype_of(REFOPS_F64), value);
}

struct text brief_text(const struct dtype *type, double value)
{
    const struct text full = typed_text(type, value);
    return type->is_integer || strlen(full.text) <= 6 ? full : text_of("%.4g", value);
}

struct text range_text(const struct dtype *type, struct range range)
{
    if (range_is_unjudged(range))
        return text_of("anything");
    if (!range_has_numbers(range))
        return text_of("only nan");
    const bool or_nan = range.nan && !type->is_integer;
    const struct text lo = typed_text(type, range.lo + 0.0), hi = typed_text(type, range.hi + 0.0);
    if (range.lo == range.hi)
        return text_of(or_nan ? "%s or nan" : "only %s", lo.text);
    return text_of("[%s, %s]%s", lo.text, hi.text, or_nan ? " or nan" : "");
}

struct axes axes_of(const struct view *view)
{
    const char *letters = view->layout.transposed          ? "iodhw"
                          : strchr(view->layout.name, 'o') ? "oidhw"
                                                           : "ncdhw";
    const int unused = view->layout.rank ? 3 - view->layout.spatial_rank : 0;
    struct axes axes = {0};
    for (int axis = 0; axis < view->dims.rank; axis++) {
        if (axis >= AXIS_D && axis < AXIS_D + unused)
            continue;
        if (view->layout.rank)
            axes.letter[axes.count] = letters[axis];
        axes.number[axes.count++] = axis;
    }
    return axes;
}

struct text element_name(const char *name, const struct view *view, const int64_t *at)
{
    const struct axes axes = axes_of(view);
    struct text text = text_of("%s[", name);
    for (int i = 0; i < axes.count; i++)
        text_add(&text, "%s%" PRId64, i ? "," : "", at[axes.number[i]]);
    text_add(&text, "]");
    return text;
}

struct text sizes_text(const struct view *view)
{
    if (!view->layout.rank)
        return text_of("%s", shape_text(&view->dims).text);
    const struct axes axes = axes_of(view);
    struct text text = {""};
    for (int i = 0; i < axes.count; i++)
        text_add(&text, "%s%c=%" PRId64, i ? " " : "", axes.letter[i],
                 view->dims.size[axes.number[i]]);
    return text;
}
