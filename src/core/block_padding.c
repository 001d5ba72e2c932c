#include "core/block_padding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* `index` has one number for each stored axis. Those of one letter are its coordinate's digits. */
static bool is_padding(const struct view *view, const int64_t *index)
{
    int64_t coordinate[CHANNEL_LETTERS] = {0};
    bool is_past = false;
    for (int axis = 0; axis < view->layout.rank; axis++) {
        const enum channel_letter letter = channel_letter_of(view->layout.letter[axis]);
        if (letter == CHANNEL_LETTERS || !view->filled[letter])
            continue;
        coordinate[letter] = coordinate[letter] * view->stored.size[axis] + index[axis];
        is_past |= coordinate[letter] >= view->filled[letter];
    }
    return is_past;
}

bool block_padding_holds(const struct view *view, int64_t position)
{
    if (!view_is_padded(view))
        return false;
    int64_t index[REFOPS_MAX_RANK] = {0};
    shape_unravel(&view->stored, position, index);
    return is_padding(view, index);
}

/* Visits only the padding: each padded channel, and within that each pixel. */
struct walk {
    const struct view *view;
    struct shape channels, pixels; /* the stored shape, with the other's axes at size 1 */
    int64_t channel[REFOPS_MAX_RANK], pixel[REFOPS_MAX_RANK];
    int64_t offset;
    bool in_padding;
};

static struct walk walk_start(const struct view *view)
{
    struct walk walk = {.view = view, .channels = view->stored, .pixels = view->stored};
    for (int axis = 0; axis < view->stored.rank; axis++) {
        const bool is_channel = view_pads_axis(view, axis);
        (is_channel ? &walk.pixels : &walk.channels)->size[axis] = 1;
    }
    return walk;
}

/* Steps to the next element; false after the last. The first channel is never padding. */
static bool walk_next(struct walk *walk)
{
    const struct view *view = walk->view;
    walk->in_padding = walk->in_padding && shape_next(&walk->pixels, walk->pixel);
    while (!walk->in_padding) {
        if (!shape_next(&walk->channels, walk->channel))
            return false;
        walk->in_padding = is_padding(view, walk->channel);
    }
    walk->offset = 0;
    for (int axis = 0; axis < view->stored.rank; axis++)
        walk->offset += (walk->channel[axis] + walk->pixel[axis]) * view->stored_stride[axis];
    return true;
}

void block_padding_fill(const struct view *view, double value)
{
    if (!view_is_padded(view))
        return;
    struct walk walk = walk_start(view);
    while (walk_next(&walk))
        dtype_store_at(view->type, view->data, walk.offset, value);
}

struct dirty_padding block_padding_inspect(const struct view *view, bool allows_nan)
{
    struct dirty_padding dirty = {0};
    if (!view_is_padded(view))
        return dirty;
    struct walk walk = walk_start(view);
    while (walk_next(&walk)) {
        const double value = dtype_load_at(view->type, view->data, walk.offset);
        if (value == 0 || (allows_nan && isnan(value)) || dirty.count++ > 0)
            continue;
        dirty.value = value;
        size_t length = 0;
        for (int axis = 0; axis < view->stored.rank; axis++)
            length += (size_t)snprintf(dirty.stored.text + length,
                                       sizeof dirty.stored.text - length, "%s%" PRId64,
                                       axis ? "," : "", walk.channel[axis] + walk.pixel[axis]);
    }
    return dirty;
}
