#include "explain/grid.h"

#include "core/access.h"
#include "io/convert.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ROWS = 16, MOST_COLUMNS = 12, MOST_PLANES = 12 };

int plane_rank(const struct view *view)
{
    const int rank = view->layout.rank ? view->layout.spatial_rank : view->dims.rank;
    return rank < 2 ? rank : 2;
}

struct text plane_name(const char *name, const struct view *view, const int64_t *at)
{
    const struct axes axes = axes_of(view);
    struct text text = text_of("%s[", name);
    for (int i = 0; i < axes.count; i++) {
        text_add(&text, "%s", i ? "," : "");
        if (i < axes.count - plane_rank(view))
            text_add(&text, "%" PRId64, at[axes.number[i]]);
        else
            text_add(&text, "%c", axes.letter[i] ? axes.letter[i] : ':');
    }
    text_add(&text, "]");
    return text;
}

/* The rows or the columns of a plane. An axis that the plane lacks has one, with no label. */
struct edge {
    int axis;
    struct slice slice;
    const char *prefix; /* of its first label; NULL for no labels */
};

static struct edge edge_of(const struct grid *grid, int from_last, const char *prefix)
{
    if (plane_rank(grid->view) < from_last)
        return (struct edge){REFOPS_MAX_RANK, {0, 1, 0}, NULL};
    const int axis = grid->view->dims.rank - from_last;
    return (struct edge){axis, grid->slices[axis], grid->view->layout.rank ? prefix : ""};
}

static struct text label(const struct edge *edge, int64_t i)
{
    if (!edge->prefix)
        return (struct text){""};
    return text_of("%s%" PRId64, i == edge->slice.first ? edge->prefix : "", i);
}

static bool follows_gap(const struct edge *edge, int64_t i)
{
    return i > edge->slice.first && slice_slot(edge->slice, i - 1) < 0;
}

static void widen(int *width, const char *text)
{
    if ((int)strlen(text) > *width)
        *width = (int)strlen(text);
}

static void print_cells(FILE *out, const struct grid *grid, const struct edge *columns, int width,
                        int64_t *at)
{
    int owed = 0; /* the blanks that the last cell ended in */
    for (int64_t j = columns->slice.first; j < columns->slice.end;
         j = slice_next(columns->slice, j)) {
        struct text cell;
        if (at) {
            at[columns->axis] = j;
            cell = grid->cell(grid->context, at);
        } else {
            cell = text_of("%s%*s", label(columns, j).text, grid->label_shift, "");
        }
        const int length = (int)strcspn(cell.text, " "), blanks = (int)strlen(cell.text) - length;
        fprintf(out, "%*s%s%*.*s", owed, "", follows_gap(columns, j) ? "  ..." : "",
                width + 2 - blanks, length, cell.text);
        owed = blanks;
    }
    fputc('\n', out);
}

void grid_print(FILE *out, const struct grid *grid, const int64_t *plane)
{
    const struct edge rows = edge_of(grid, 2, "h="), columns = edge_of(grid, 1, "w=");
    int64_t at[REFOPS_MAX_RANK + 1] = {0};
    memcpy(at, plane, (size_t)grid->view->dims.rank * sizeof *at);

    int margin = 0, width = 0;
    for (int64_t i = rows.slice.first; i < rows.slice.end; i = slice_next(rows.slice, i)) {
        widen(&margin, label(&rows, i).text);
        for (int64_t j = columns.slice.first; j < columns.slice.end;
             j = slice_next(columns.slice, j)) {
            at[rows.axis] = i;
            at[columns.axis] = j;
            widen(&width, grid->cell(grid->context, at).text);
            widen(&width, text_of("%s%*s", label(&columns, j).text, grid->label_shift, "").text);
        }
    }

    if (columns.prefix) {
        fprintf(out, "  %*s", margin, "");
        print_cells(out, grid, &columns, width, NULL);
    }
    for (int64_t i = rows.slice.first; i < rows.slice.end; i = slice_next(rows.slice, i)) {
        if (follows_gap(&rows, i))
            fprintf(out, "  %*s\n", margin, "...");
        fprintf(out, "  %*s", margin, label(&rows, i).text);
        at[rows.axis] = i;
        print_cells(out, grid, &columns, width, at);
    }
}

static struct text stored_text(const void *context, const int64_t *at)
{
    const struct view *view = context;
    if (dtype_is_packed(view->type))
        return text_of("%s", number_text(view->type, view_get(view, at)).text);
    return text_of("%s", element_text(view->type, view_address(view, at)).text);
}

void tensor_print(FILE *out, const struct view *view, const struct slice *slices, bool all)
{
    struct slice shown[REFOPS_MAX_RANK] = {0};
    struct shape planes = {.rank = view->dims.rank - plane_rank(view)};
    bool abridged = false;
    for (int axis = 0; axis < view->dims.rank; axis++) {
        const int64_t count = slices[axis].end - slices[axis].first;
        shown[axis] = slices[axis];
        if (axis < planes.rank) {
            planes.size[axis] = count;
        } else if (!all) {
            shown[axis].most = axis == view->dims.rank - 1 ? MOST_COLUMNS : MOST_ROWS;
            abridged |= count > shown[axis].most;
        }
    }

    const struct grid grid = {view, shown, stored_text, view, 0};
    const struct slice numbers = {0, shape_count(&planes), all ? 0 : MOST_PLANES};
    for (int64_t plane = 0; plane < numbers.end; plane = slice_next(numbers, plane)) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&planes, plane, at);
        for (int axis = 0; axis < planes.rank; axis++)
            at[axis] += slices[axis].first;
        if (plane > 0 && slice_slot(numbers, plane - 1) < 0) {
            fprintf(out, "\n... %" PRId64 " more planes\n", numbers.end - numbers.most);
            abridged = true;
        }
        fprintf(out, "\n%s\n", plane_name("", view, at).text);
        grid_print(out, &grid, at);
    }
    if (abridged)
        fputs("\nThis is abridged: --at selects a part, and --all prints everything.\n", out);
}
