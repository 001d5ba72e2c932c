#include "explain/parts.h"

#include "core/integer.h"
#include "explain/grid.h"

#include <inttypes.h>

enum { MOST_PLANES = 4, MOST_CELLS = 12, MARGIN = 2 };

struct picture {
    struct trace trace;
    const struct problem *problem;
    const char *name;
    const struct view *view;    /* the tensor that is drawn */
    const struct view *read_as; /* what its operands carry: NULL for a convpool's intermediate */
    const refops_axis
        *padded[LOGICAL_RANK]; /* by spatial axis; NULL for a tensor with no padding */

    /* The first pass finds the box round the cells that are read, and the second marks them. */
    bool found, is_marking;
    struct slice slices[LOGICAL_RANK];
    bool marked[MOST_PLANES][MOST_CELLS][MOST_CELLS];
};

static bool find_slots(const struct picture *picture, const int64_t *at, int64_t *slots)
{
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        slots[axis] = slice_slot(picture->slices[axis], at[axis]);
    return slots[AXIS_D] >= 0 && slots[AXIS_H] >= 0 && slots[AXIS_W] >= 0;
}

static void note_read(struct trace *trace, const struct event *event)
{
    struct picture *picture = (struct picture *)trace;
    const struct operand *x = &event->x;
    const bool is_read = event->kind == EVENT_PRODUCT ? x->view != NULL : event_is_tap(event);
    if (!is_read || x->view != picture->read_as || (x->padding && !picture->padded[AXIS_W]))
        return;

    int64_t slots[LOGICAL_RANK];
    if (picture->is_marking) {
        if (find_slots(picture, x->at, slots))
            picture->marked[slots[AXIS_D]][slots[AXIS_H]][slots[AXIS_W]] = true;
        return;
    }
    for (int axis = 0; axis < LOGICAL_RANK; axis++) {
        struct slice *slice = &picture->slices[axis];
        if (!picture->found)
            *slice = (struct slice){x->at[axis], x->at[axis] + 1, 0};
        slice->first = min64(slice->first, x->at[axis]);
        slice->end = max64(slice->end, x->at[axis] + 1);
    }
    picture->found = true;
}

/* A small image is drawn whole, and of a large one the surroundings of the window. */
static void add_surroundings(struct picture *picture, int axis)
{
    const refops_axis *padded = picture->padded[axis];
    const int64_t first = padded ? -padded->pad_begin : 0;
    const int64_t end = picture->view->dims.size[axis] + (padded ? max64(padded->pad_end, 0) : 0);
    const int64_t margin = end - first <= MOST_CELLS ? MOST_CELLS : MARGIN;
    struct slice *slice = &picture->slices[axis];
    slice->first = min64(slice->first, max64(slice->first - margin, first));
    slice->end = max64(slice->end, min64(slice->end + margin, end));
    slice->most = MOST_CELLS;
}

static struct text contents(const struct picture *picture, const int64_t *at)
{
    bool inside = true;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++) {
        const refops_axis *padded = picture->padded[axis];
        if (padded && at[axis] >= padded->input + max64(padded->pad_end, 0))
            return text_of("~");
        inside = inside && at[axis] >= 0 && at[axis] < picture->view->dims.size[axis];
    }
    if (!inside)
        return text_of(".");
    if (picture->read_as)
        return brief_text(picture->view->type, view_get(picture->view, at));
    const struct result result = conv_result(&picture->problem->conv, at, NULL);
    return result.fault ? text_of("?") : brief_text(picture->view->type, result.value);
}

static struct text draw_cell(const void *context, const int64_t *at)
{
    const struct picture *picture = context;
    int64_t slots[LOGICAL_RANK];
    const bool marked = find_slots(picture, at, slots) &&
                        picture->marked[slots[AXIS_D]][slots[AXIS_H]][slots[AXIS_W]];
    return text_of(marked ? "[%s]" : "%s ", contents(picture, at).text);
}

static struct text legend(const struct picture *picture)
{
    bool pads = false, overhangs = false;
    for (int axis = AXIS_D; axis <= AXIS_W && picture->padded[axis]; axis++) {
        const refops_axis *padded = picture->padded[axis];
        const struct slice *slice = &picture->slices[axis];
        pads |= slice->first < 0 || (slice->end > padded->input && padded->pad_end > 0);
        overhangs |= slice->end > padded->input + max64(padded->pad_end, 0);
    }
    struct text text = text_of("[ ] is read");
    for (int axis = AXIS_N; axis <= AXIS_C; axis++) {
        const struct slice *slice = &picture->slices[axis];
        if (slice->end - slice->first > 1)
            text_add(&text, ", in each of %s %" PRId64 "..%" PRId64,
                     axis == AXIS_N ? "images" : "channels", slice->first, slice->end - 1);
    }
    text_add(&text, "%s%s", pads ? "; . is padding" : "",
             overhangs ? "; ~ is past the padding" : "");
    return text;
}

static void draw(const struct story *story, struct picture picture)
{
    picture.trace.record = note_read;
    picture.problem = story->problem;
    const enum role output = story->problem->op->output;
    problem_element(story->problem, output, story->at, &picture.trace);
    if (!picture.found) {
        write_line(story->writer, "Nothing of %s is read: no window has a tap here.", picture.name);
        return;
    }
    picture.slices[AXIS_D].most = MOST_PLANES;
    add_surroundings(&picture, AXIS_H);
    add_surroundings(&picture, AXIS_W);
    picture.is_marking = true;
    problem_element(story->problem, output, story->at, &picture.trace);

    const struct grid grid = {picture.view, picture.slices, draw_cell, &picture, 1};
    const struct slice depths = picture.slices[AXIS_D];
    for (int64_t d = depths.first; d < depths.end; d = slice_next(depths, d)) {
        const int64_t at[LOGICAL_RANK] = {picture.slices[AXIS_N].first,
                                          picture.slices[AXIS_C].first, d};
        const struct text name = plane_name(picture.name, picture.view, at);
        if (d == depths.first)
            write_line(story->writer, "%s: %s", name.text, legend(&picture).text);
        else
            write_line(story->writer, "%s%s", slice_slot(depths, d - 1) < 0 ? "... " : "",
                       name.text);
        grid_print(story->writer->out, &grid, at);
    }
    if (picture.read_as && picture.view->zero)
        write_line(story->writer,
                   "These are the stored numbers. Each loses the zero point %" PRId32
                   " before it is multiplied.",
                   picture.view->zero);
}

static struct picture padded_picture(const struct view *view, const refops_axis *d,
                                     const refops_axis *h, const refops_axis *w)
{
    return (struct picture){
        .name = "src", .view = view, .read_as = view, .padded = {[AXIS_D] = d, h, w}};
}

void tell_window(const struct story *story)
{
    const struct problem *problem = story->problem;
    const struct conv *conv = &problem->conv;
    const struct pool *pool = &problem->pool;
    if (!problem->op->convolves && !problem->op->pools)
        return;

    if (problem->op->output == ROLE_SRC_GRAD) {
        const struct view *gradient = problem_view(problem, ROLE_DST_GRAD);
        write_heading(story->writer, "Outputs whose window holds the pixel");
        draw(story, (struct picture){.name = "dst_grad", .view = gradient, .read_as = gradient});
        return;
    }
    const struct picture bare = {.name = "src", .view = &conv->src, .read_as = &conv->src};
    if (conv->transposed) {
        write_heading(story->writer, "Pixels that reach the output");
        draw(story, bare);
        return;
    }
    write_heading(story->writer,
                  problem->op->output == ROLE_DST ? "Window" : "Pixels that the weight meets");
    if (problem->op->convolves)
        draw(story,
             conv->src.pad_mode ? bare : padded_picture(&conv->src, &conv->d, &conv->h, &conv->w));
    if (problem->op->pools) {
        struct picture picture = padded_picture(&pool->src, &pool->d, &pool->h, &pool->w);
        if (problem->op->convolves) {
            picture.name = CONVOLVED_NAME;
            picture.read_as = NULL;
        }
        draw(story, picture);
    }
}
