#include "explain/slice.h"

#include "core/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t left_out(struct slice slice)
{
    const int64_t count = slice.end - slice.first;
    return slice.most && count > slice.most ? count - slice.most : 0;
}

static int64_t head_count(struct slice slice)
{
    return slice.most - slice.most / 4;
}

int64_t slice_slot(struct slice slice, int64_t i)
{
    const int64_t position = i - slice.first;
    if (i < slice.first || i >= slice.end)
        return -1;
    if (position < head_count(slice))
        return position;
    return position - left_out(slice) >= head_count(slice) ? position - left_out(slice) : -1;
}

int64_t slice_next(struct slice slice, int64_t i)
{
    return i + 1 + (i + 1 - slice.first == head_count(slice) ? left_out(slice) : 0);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Leaves *number alone if no digit stands at *text. */
static bool take_number(const char **text, int64_t *number)
{
    char *end = NULL;
    *text = skip_blanks(*text);
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoll(*text, &end, 10);
    *text = skip_blanks(end);
    return true;
}

/* The number of items, or -1 if the text is no list of them. A range's open end is INT64_MAX. */
static int parse_items(const char *text, struct slice *items)
{
    const char *bracket = strpbrk(text, "[(");
    text = skip_blanks(bracket ? bracket + 1 : text);
    int count = 0;
    while (*text && !strchr("])", *text) && count < REFOPS_MAX_RANK) {
        struct slice item = {0, INT64_MAX, 0};
        const bool has_first = take_number(&text, &item.first);
        if (*text == ':') {
            text++;
            take_number(&text, &item.end);
        } else if (!has_first) {
            return -1;
        } else if (item.first < INT64_MAX) {
            item.end = item.first + 1;
        }
        items[count++] = item;
        text = skip_blanks(text + (*text == ','));
    }
    return *skip_blanks(text + (bracket && *text && strchr("])", *text))) ? -1 : count;
}

static refops_status parse(const char *text, const struct view *view, bool wants_element,
                           struct slice *slices, refops_error *error)
{
    const struct axes axes = axes_of(view);
    struct slice items[REFOPS_MAX_RANK];
    const int count = parse_items(text, items);
    if (count < 0 || count > axes.count || (wants_element && count < axes.count))
        return bad_input(error,
                         "--at %.80s: give %s%d coordinate%s from 0, with commas between; the "
                         "sizes are %s",
                         text, wants_element ? "" : "up to ", axes.count,
                         axes.count == 1 ? "" : "s", sizes_text(view).text);

    for (int axis = 0; axis < view->dims.rank; axis++)
        slices[axis] = (struct slice){0, view->dims.size[axis], 0};
    for (int i = 0; i < count; i++) {
        struct slice *slice = &slices[axes.number[i]];
        if (items[i].first >= slice->end || items[i].first >= items[i].end)
            return bad_input(error,
                             "--at %.80s: nothing lies there on axis %d of %d, which runs from 0 "
                             "to %" PRId64
                             ". Coordinates are logical, whatever the layout: the sizes are %s",
                             text, i + 1, axes.count, slice->end - 1, sizes_text(view).text);
        slice->first = items[i].first;
        slice->end = items[i].end < slice->end ? items[i].end : slice->end;
        if (wants_element && slice->end - slice->first > 1)
            return bad_input(error, "--at %.80s: name one element, not a range", text);
    }
    return REFOPS_OK;
}

refops_status slices_parse(const char *text, const struct view *view, struct slice *slices,
                           refops_error *error)
{
    return parse(text, view, false, slices, error);
}

refops_status coordinates_parse(const char *text, const struct view *view, int64_t *at,
                                refops_error *error)
{
    struct slice slices[REFOPS_MAX_RANK] = {0};
    const refops_status status = parse(text, view, true, slices, error);
    for (int axis = 0; status == REFOPS_OK && axis < view->dims.rank; axis++)
        at[axis] = slices[axis].first;
    return status;
}
