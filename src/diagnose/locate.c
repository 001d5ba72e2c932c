#include "diagnose/locate.h"

#include "core/integer.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAP_ROWS = 12, MAP_COLUMNS = 56, NAME_SIZE = 32 };

struct name {
    char text[NAME_SIZE];
};

static struct name axis_name(const struct view *view, int axis)
{
    static const char *const OF_IMAGE[] = {"image", "channel", "slice", "row", "column"};
    static const char *const OF_FILTER[] = {"output channel", "input channel", "filter slice",
                                            "filter row", "filter column"};
    struct name name;
    if (view->layout.rank == 0)
        snprintf(name.text, NAME_SIZE, "axis-%d position", axis);
    else
        snprintf(name.text, NAME_SIZE, "%s",
                 (view->role == ROLE_FILTER_GRAD ? OF_FILTER : OF_IMAGE)[axis]);
    return name;
}

/* Starts another clause of `where`. */
static char *clause(struct location *location)
{
    text_append(location->where, sizeof location->where, "%s", *location->where ? "; " : "");
    return location->where;
}

/* Whether so many scattered errors might well all fall in that part of the whole. */
static bool is_chance(int64_t part, int64_t whole, int64_t errors)
{
    return errors <= 0 || pow((double)part / (double)whole, (double)errors) > 0.005;
}

static int64_t places_in(struct extent extent)
{
    return (extent.most - extent.least) / max64(extent.step, 1) + 1;
}

/* `counted` is where on the axis an error could have been. */
static void say_extent(struct location *location, const char *name, struct extent extent,
                       struct extent counted, int64_t size, int64_t wrong)
{
    const size_t room = sizeof location->where;
    const int64_t count = extent.most - extent.least + 1;
    /* The first error chooses a place, and only the others can agree with it. */
    if (is_chance(places_in(extent), places_in(counted), wrong - 1))
        return;
    if (extent.step > 1 && count > 2 * extent.step)
        text_append(clause(location), room,
                    "only in %ss %" PRId64 ", %" PRId64 ", ... %" PRId64 " of %" PRId64, name,
                    extent.least, extent.least + extent.step, extent.most, size);
    else if (is_chance(count, counted.most - counted.least + 1, wrong - 1))
        return;
    else if (count == 1 && (extent.least == 0 || extent.most == size - 1))
        text_append(clause(location), room, "only in the %s of %" PRId64 " %ss",
                    extent.least == 0 ? "first" : "last", size, name);
    else if (count == 1)
        text_append(clause(location), room, "only in %s %" PRId64 " of %" PRId64, name,
                    extent.least, size);
    else if (extent.least == 1 && extent.most == size - 1)
        text_append(clause(location), room, "never in the first of %" PRId64 " %ss", size, name);
    else if (extent.least == 0 || extent.most == size - 1)
        text_append(clause(location), room, "only in the %s %" PRId64 " of %" PRId64 " %ss",
                    extent.least == 0 ? "first" : "last", count, size, name);
    else
        text_append(clause(location), room, "only in %ss %" PRId64 " to %" PRId64 " of %" PRId64,
                    name, extent.least, extent.most, size);
}

static void say_axes(const struct evidence *evidence, const struct survey *survey,
                     struct location *location)
{
    const struct view *view = evidence->got;
    const int64_t groups = evidence->problem->op->convolves ? evidence->problem->conv.groups : 1;
    const int grouped_axis = view->role == ROLE_FILTER_GRAD ? AXIS_O : AXIS_C;
    for (int axis = 0; axis < view->dims.rank; axis++) {
        const struct extent extent = survey->extents[axis];
        const int64_t size = view->dims.size[axis], per_group = size / groups;
        const bool covers_whole_groups = axis == grouped_axis && groups > 1 && per_group > 1 &&
                                         extent.step == 1 && extent.least % per_group == 0 &&
                                         (extent.most + 1) % per_group == 0;
        if (covers_whole_groups)
            say_extent(location, "group",
                       (struct extent){extent.least / per_group, extent.most / per_group, 1},
                       (struct extent){0, groups - 1, 1}, groups, survey->wrong);
        else
            say_extent(location, axis_name(view, axis).text, extent, survey->counted_extents[axis],
                       size, survey->wrong);
    }
}

static void say_values(const struct survey *survey, struct location *location)
{
    const size_t room = sizeof location->where;
    if (survey->unwritten == survey->wrong)
        text_append(clause(location), room, "each wrong element was never written");
    else if (survey->unwritten * 8 > survey->wrong) /* fewer may equal the junk by chance */
        text_append(clause(location), room, "%" PRId64 " of the wrong elements were never written",
                    survey->unwritten);
    else if (survey->zeros == survey->wrong || survey->nans == survey->wrong)
        text_append(clause(location), room, "each wrong element is %s",
                    survey->zeros ? "0" : "NaN");
    else if (survey->near == survey->wrong)
        text_append(clause(location), room, "each wrong element is only one step off");
}

/* The depth of every edge, if there are two axes or more and all their edges are alike; else 0. */
static int rim_depth(const struct edges *edges, const struct shape *dims)
{
    const int depth = edges->depth[2][0];
    for (int i = 0; i < 3; i++)
        if (dims->size[AXIS_D + i] > 1 &&
            (edges->depth[i][0] != depth || edges->depth[i][1] != depth))
            return 0;
    return edges->count >= 4 ? depth : 0;
}

static void say_edges(const struct view *view, const struct edges *edges, struct location *location)
{
    const size_t room = sizeof location->where;
    const int rim = rim_depth(edges, &view->dims);
    if (rim) {
        text_append(clause(location), room, "only in a rim %d wide", rim);
        return;
    }
    text_append(clause(location), room, "only in");
    for (int edge = 0, said = 0; edge < 6; edge++) {
        const int depth = edges->depth[edge / 2][edge % 2];
        if (depth == 0)
            continue;
        said++;
        text_append(location->where, room, "%s the %s ",
                    said == 1              ? ""
                    : said == edges->count ? " and"
                                           : ",",
                    edge % 2 ? "last" : "first");
        if (depth > 1)
            text_append(location->where, room, "%d ", depth);
        text_append(location->where, room, "%s%s", axis_name(view, AXIS_D + edge / 2).text,
                    depth > 1 ? "s" : "");
    }
}

static void say_regions(const struct evidence *evidence, const struct survey *survey,
                        struct location *location)
{
    const size_t room = sizeof location->where;
    const struct edges *edges = &survey->edges;
    if (survey->wrong_unreached == survey->wrong) {
        text_append(clause(location), room, "only in outputs that no term reaches");
        return;
    }
    const bool at_border = survey->wrong_border == survey->wrong &&
                           !is_chance(survey->border, survey->counted, survey->wrong);
    if (at_border)
        text_append(clause(location), room, "only at the border, where a window leaves the image");
    else if (survey->wrong_border == 0 &&
             !is_chance(survey->counted - survey->border, survey->counted, survey->wrong))
        text_append(clause(location), room, "never at the border");
    /* One edge is a range of an axis. Each edge is placed by an error, which is no evidence. */
    if (edges->count > 1 &&
        !is_chance(edges->elements, at_border ? survey->border : survey->counted,
                   survey->wrong - 2 * (int64_t)edges->count))
        say_edges(evidence->got, edges, location);
    say_axes(evidence, survey, location);
}

static void say_where(const struct evidence *evidence, const struct survey *survey,
                      struct location *location)
{
    const size_t room = sizeof location->where;
    say_regions(evidence, survey, location);
    location->is_confined = *location->where != '\0';
    if (!location->is_confined && survey->elements > 1) {
        const bool is_most = survey->wrong * 10 > survey->counted * 9;
        text_append(clause(location), room, "%s%s",
                    survey->wrong == survey->counted ? "everywhere"
                    : is_most                        ? "nearly everywhere"
                    : survey->wrong < 8              ? "in too few places to show a pattern"
                                                     : "scattered",
                    is_most && survey->counted < survey->looked_at ? " that a term reaches" : "");
    }
    say_values(survey, location);
    if (survey->looked_at < survey->elements)
        text_append(location->where, room, " (in a sample of %" PRId64 ")", survey->looked_at);
}

/* Two axes of the output, with the other coordinates fixed. */
struct plane {
    int64_t at[REFOPS_MAX_RANK];
    int down, across;      /* `down` is -1 if there is only one long axis */
    int64_t rows, columns; /* in elements */
    int64_t cell_rows, cell_columns;
};

static struct plane choose_plane(const struct view *view, int64_t position)
{
    struct plane plane = {.down = -1, .across = -1, .rows = 1, .columns = 1};
    shape_unravel(&view->dims, position, plane.at);
    for (int axis = view->dims.rank - 1; axis >= 0 && plane.down < 0; axis--) {
        if (view->dims.size[axis] == 1)
            continue;
        *(plane.across < 0 ? &plane.columns : &plane.rows) = view->dims.size[axis];
        *(plane.across < 0 ? &plane.across : &plane.down) = axis;
    }
    plane.cell_rows = ceil_div(plane.rows, MAP_ROWS);
    plane.cell_columns = ceil_div(plane.columns, MAP_COLUMNS);
    return plane;
}

static char cell_mark(const struct evidence *evidence, struct plane *plane, int64_t top,
                      int64_t left)
{
    char mark = '.';
    for (int64_t row = top; row < min64(top + plane->cell_rows, plane->rows); row++)
        for (int64_t column = left; column < min64(left + plane->cell_columns, plane->columns);
             column++) {
            plane->at[plane->across] = column;
            if (plane->down >= 0)
                plane->at[plane->down] = row;
            if (evidence_is_right(evidence, plane->at))
                continue;
            if (!evidence_is_unwritten(evidence, plane->at))
                return 'x';
            mark = 'u';
        }
    return mark;
}

static void say_heading(const struct view *view, const struct survey *survey,
                        const struct plane *plane, char *map, size_t room)
{
    for (int axis = 0; axis < view->dims.rank; axis++)
        if (view->dims.size[axis] > 1 && axis != plane->down && axis != plane->across)
            text_append(map, room, "%s %" PRId64 ", ", axis_name(view, axis).text, plane->at[axis]);
    if (plane->down >= 0)
        text_append(map, room, "%ss down, ", axis_name(view, plane->down).text);
    text_append(map, room, "%ss across (x wrong%s", axis_name(view, plane->across).text,
                survey->unwritten ? ", u never written" : "");
    if (plane->cell_rows > 1 || plane->cell_columns > 1)
        text_append(map, room, "; each mark stands for %" PRId64 "x%" PRId64 " elements",
                    plane->cell_rows, plane->cell_columns);
    text_append(map, room, ")\n");
}

static void draw_map(const struct evidence *evidence, const struct survey *survey,
                     struct location *location)
{
    struct plane plane = choose_plane(evidence->got, survey->witnesses[0]);
    const bool shows_nothing = plane.across < 0 || survey->wrong == survey->counted;
    if (shows_nothing || plane.rows * plane.columns > survey->looked_at)
        return;
    say_heading(evidence->got, survey, &plane, location->map, sizeof location->map);
    bool has_right = false;
    for (int64_t top = 0; top < plane.rows; top += plane.cell_rows) {
        char marks[MAP_COLUMNS + 1] = "";
        for (int64_t left = 0; left < plane.columns; left += plane.cell_columns)
            marks[left / plane.cell_columns] = cell_mark(evidence, &plane, top, left);
        text_append(location->map, sizeof location->map, "%s\n", marks);
        has_right = has_right || strchr(marks, '.');
    }
    if (!has_right)
        location->map[0] = '\0';
}

void locate_errors(const struct evidence *evidence, const struct survey *survey,
                   struct location *location)
{
    say_where(evidence, survey, location);
    draw_map(evidence, survey, location);
}
