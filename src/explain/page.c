#include "explain/page.h"

#include "core/error.h"
#include "core/integer.h"
#include "explain/grid.h"
#include "explain/narrator.h"
#include "op/chained.h"
#include "support/escape.h"
#include "verdict/compare.h"
#include "verify/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CELLS = 8192, MOST_TAPS = 200000, HEAT_LEVELS = 4 };

/* The lines of page.css and page.js (see the Makefile). */
static const char *const STYLE[] = {
#include "page.css.inc"
    NULL};
static const char *const SCRIPT[] = {
#include "page.js.inc"
    NULL};

/* One tensor of the page. */
struct figure {
    struct text name;
    const struct view *view;      /* without data for what is never stored */
    int stages;                   /* that a chain's intermediate has been through; else -1 */
    const struct result *results; /* of such a one, in logical order, while it is drawn */
    struct slice slices[REFOPS_MAX_RANK]; /* padding included */
    int group_axis;
    int64_t per_group; /* 0 if there are no groups */
    int output;        /* OUTPUT_MAIN or OUTPUT_INDEX; -1 for an input */
    bool is_got;
    double worst; /* the largest finite distance of a wrong result from its interval */
};

/* The operator's tensors, a convpool's intermediate, each stage's b and input, and the kernel's
 * results. */
enum { MOST_FIGURES = COUNT_OF(OPS[0].tensors) + 1 + 2 * (size_t)REFOPS_MAX_STAGES + MAX_OUTPUTS };

struct figures {
    struct figure all[MOST_FIGURES];
    struct view stage_inputs[REFOPS_MAX_STAGES];
};

static void add_padding(struct figure *figure, const refops_axis *d, const refops_axis *h,
                        const refops_axis *w)
{
    const refops_axis *const axes[] = {d, h, w};
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = axes[i];
        const int64_t last = axis->output - 1;
        const int64_t past_last_tap = axis_input(axis, last, axis_window(axis, last).taps - 1) + 1;
        figure->slices[AXIS_D + i] = (struct slice){
            -axis->pad_begin, max64(axis->input + max64(axis->pad_end, 0), past_last_tap), 0};
    }
}

static struct figure figure_of(const struct problem *problem, const char *name,
                               const struct view *view)
{
    const struct conv *conv = &problem->conv;
    struct figure figure = {.name = text_of("%s", name),
                            .view = view,
                            .stages = -1,
                            .group_axis = AXIS_C,
                            .output = -1};
    for (int axis = 0; axis < view->dims.rank; axis++)
        figure.slices[axis].end = view->dims.size[axis];
    if (view == &conv->src && problem->op->convolves && !conv->transposed && !view->pad_mode)
        add_padding(&figure, &conv->d, &conv->h, &conv->w);
    if (view == &problem->pool.src && problem->op->output == ROLE_DST)
        add_padding(&figure, &problem->pool.d, &problem->pool.h, &problem->pool.w);

    if (view->role == ROLE_FILTER || view->role == ROLE_FILTER_GRAD)
        figure.group_axis = AXIS_O;
    if (problem->op->convolves && conv->groups > 1 && view->layout.rank)
        figure.per_group = view->dims.size[figure.group_axis] / conv->groups;
    return figure;
}

/* With `page`, only the tensors that have data. */
static int list_figures(const struct problem *problem, const struct page *page,
                        struct figures *list)
{
    const struct chain *chain = &problem->chain;
    struct figure *figures = list->all;
    int count = 0;
    for (const struct op_tensor *tensor = problem->op->tensors; tensor->view; tensor++) {
        const struct view *view = problem_view(problem, tensor->role);
        if (view && tensor->use != USE_OUTPUT && (!page || view->data))
            figures[count++] = figure_of(problem, role_name(tensor->role), view);
    }
    for (int i = 0; i < chain->count; i++)
        if (stage_b(&chain->stages[i]))
            figures[count++] =
                figure_of(problem, role_name(role_of_stage(i)), stage_b(&chain->stages[i]));
    if (problem->op->id == REFOPS_CONVPOOL)
        figures[count++] = figure_of(problem, CONVOLVED_NAME, &problem->pool.src);
    for (int i = 0; i < chain->count; i++) {
        list->stage_inputs[i] = (struct view){.role = ROLE_DST,
                                              .type = chain->dst.type,
                                              .layout = chain->dst.layout,
                                              .dims = chain->stages[i].input};
        figures[count] = figure_of(problem, result_name(problem, i).text, &list->stage_inputs[i]);
        figures[count++].stages = i;
    }

    for (int output = 0; output < MAX_OUTPUTS && output_view(problem, output); output++) {
        const char *name = role_name(output_view(problem, output)->role);
        figures[count] =
            figure_of(problem, name,
                      page ? &page->expected->outputs[output].value : output_view(problem, output));
        figures[count++].output = output;
        if (page && view_present(&page->got->outputs[output])) {
            figures[count] =
                figure_of(problem, text_of("got.%s", name).text, &page->got->outputs[output]);
            figures[count].is_got = true;
            figures[count++].output = output;
        }
    }
    return count;
}

static struct shape drawn_shape(const struct figure *figure)
{
    struct shape shape = {.rank = figure->view->dims.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.size[axis] = figure->slices[axis].end - figure->slices[axis].first;
    return shape;
}

refops_status page_check_size(const struct problem *problem, refops_error *error)
{
    static const char ADVICE[] = "Use a smaller case, or --at alone, which takes any size";
    struct figures list;
    const struct figure *figures = list.all;
    const int count = list_figures(problem, NULL, &list);
    for (int i = 0; i < count; i++) {
        const struct shape shape = drawn_shape(&figures[i]);
        if (shape_count(&shape) > MOST_CELLS)
            return error_set(error, REFOPS_TOO_LARGE,
                             "--html: the case is too large to draw: %s has %" PRId64
                             " cells, padding included, and the limit is %d. %s",
                             figures[i].name.text, shape_count(&shape), MOST_CELLS, ADVICE);
    }
    int64_t taps = saturating_mul(story_taps(problem), view_count(problem_output(problem)));
    if (problem->chain.count) /* each story computes all that its element reaches */
        taps = max64(saturating_mul(taps, chained_reach(&problem->chain)), problem_terms(problem));
    if (taps > MOST_TAPS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "--html: the case is too large to draw: it has %" PRId64
                         " terms, and the limit is %d. %s",
                         taps, MOST_TAPS, ADVICE);
    return REFOPS_OK;
}

/* 0 if the result is accepted; infinite if it is wrong by no finite amount. */
static double error_at(const struct page *page, const struct figure *figure, const int64_t *at)
{
    const struct wrong_element element =
        compare_fetch(&page->expected->outputs[figure->output], figure->view, at);
    if (compare_accepts(page->problem, figure->output, false, &element))
        return 0;
    const double distance =
        fmax(element.accepted.lo - element.got, element.got - element.accepted.hi);
    return distance > 0 ? distance : INFINITY;
}

static double worst_error(const struct page *page, const struct figure *figure)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    double worst = 0;
    do {
        const double error = error_at(page, figure, at);
        worst = isfinite(error) ? fmax(worst, error) : worst;
    } while (shape_next(&figure->view->dims, at));
    return worst;
}

static void write_cell(FILE *out, const struct page *page, const struct figure *figure,
                       const int64_t *at)
{
    const struct view *view = figure->view;
    bool inside = true;
    int64_t number = 0; /* in logical order */
    for (int axis = 0; axis < view->dims.rank; axis++) {
        inside = inside && at[axis] >= 0 && at[axis] < view->dims.size[axis];
        number = number * view->dims.size[axis] + at[axis];
    }
    fprintf(out, "<td id=\"%s\"", element_name(figure->name.text, view, at).text);
    if (!inside) {
        fputs(" class=pad>", out);
        return;
    }
    if (figure->output >= 0)
        fprintf(out, " data-story=%" PRId64, number);
    if (figure->is_got) {
        const double error = error_at(page, figure, at);
        const double level =
            error >= figure->worst ? HEAT_LEVELS : ceil(error / figure->worst * HEAT_LEVELS);
        if (error > 0)
            fprintf(out, " class=\"wrong heat%.0f\"", fmax(level, 1));
    }
    const double value = view->data        ? view_get(view, at)
                         : figure->results ? figure->results[number].value
                                           : conv_result(&page->problem->conv, at, NULL).value;
    fprintf(out, ">%s", brief_text(view->type, value).text);
}

/* A bias stands upright, so that it fits whole beside the image and the filter. */
static bool is_column(const struct figure *figure)
{
    return figure->view->role == ROLE_BIAS;
}

static void write_plane(FILE *out, const struct page *page, const struct figure *figure,
                        int64_t *at)
{
    const int rank = figure->view->dims.rank, axes = plane_rank(figure->view);
    const struct slice one = {0, 1, 0};
    const struct slice rows = axes == 2 ? figure->slices[rank - 2] : one;
    const struct slice columns = axes > 0 ? figure->slices[rank - 1] : one;
    const struct axes named = axes_of(figure->view);

    fputs("<table><caption>", out);
    for (int i = 0; i < named.count - axes; i++) {
        const char letter[] = {named.letter[i], '=', '\0'};
        fprintf(out, "%s%" PRId64 " ", letter, at[named.number[i]]);
    }
    fputs("</caption>", out);
    for (int64_t row = rows.first; row < rows.end; row++) {
        for (int64_t column = columns.first; column < columns.end; column++) {
            if (column == columns.first || is_column(figure))
                fputs("<tr>", out);
            if (axes == 2)
                at[rank - 2] = row;
            if (axes > 0)
                at[rank - 1] = column;
            write_cell(out, page, figure, at);
        }
    }
    fputs("</table>\n", out);
}

static void write_legend(FILE *out, const struct figure *figure)
{
    fputs("<p class=legend>wrong", out);
    for (int level = 1; figure->worst > 0 && level <= HEAT_LEVELS; level++)
        fprintf(out, "%s <span class=heat%d>%.4g</span>", level == 1 ? " by up to" : "", level,
                figure->worst * level / HEAT_LEVELS);
    fputs(figure->worst > 0 ? "</p>\n" : " are <span class=heat4>red</span></p>\n", out);
}

/* A box for each group, and in it a row of depth slices for each channel of a 3-D tensor. */
static void write_figure(FILE *out, const struct page *page, struct figure *figure)
{
    const struct view *view = figure->view;
    if (figure->is_got)
        figure->worst = worst_error(page, figure);
    fprintf(
        out, "<section class=\"tensor%s\"><h2>%s <small>%s, %s%s%s%s</small></h2>\n",
        is_column(figure) ? " column" : "", figure->name.text, sizes_text(view).text,
        view->type->name, view->zero ? text_of(" with zero point %" PRId32, view->zero).text : "",
        view->data && view->layout.rank ? ", stored as " : "", view->data ? view->layout.name : "");

    struct shape planes = drawn_shape(figure);
    planes.rank -= plane_rank(view);
    const bool has_depth = view->layout.spatial_rank == 3;
    int64_t counted[REFOPS_MAX_RANK] = {0}, group = -1;
    do {
        int64_t at[REFOPS_MAX_RANK] = {0};
        for (int axis = 0; axis < planes.rank; axis++)
            at[axis] = figure->slices[axis].first + counted[axis];
        const int64_t its_group =
            figure->per_group ? at[figure->group_axis] / figure->per_group : 0;
        if (its_group != group) {
            fputs(group >= 0 ? "</div><div class=planes" : "<div class=planes", out);
            fputs(figure->per_group ? text_of(" data-group=%" PRId64 ">", its_group).text : ">",
                  out);
            group = its_group;
        }
        if (has_depth && counted[AXIS_D] == 0)
            fputs("<div class=slices>", out);
        write_plane(out, page, figure, at);
        if (has_depth && counted[AXIS_D] == planes.size[AXIS_D] - 1)
            fputs("</div>", out);
    } while (shape_next(&planes, counted));
    fputs("</div>", out);
    if (figure->is_got && page->verdict && page->verdict->outputs[figure->output].wrong)
        write_legend(out, figure);
    fputs("</section>\n", out);
}

static refops_status write_stage_input(FILE *out, const struct page *page, struct figure figure,
                                       refops_error *error)
{
    struct problem shorter = *page->problem;
    shorter.chain.count = figure.stages;
    struct box whole = box_of_element(figure.view->dims.rank, (int64_t[REFOPS_MAX_RANK]){0});
    whole.count = figure.view->dims;
    struct result *scratch = malloc((size_t)max64(chained_bytes(&shorter, &whole), 1));
    if (!scratch)
        return no_memory(error, "the stages");
    figure.results = chained_compute(&shorter, &whole, scratch, NULL);
    write_figure(out, page, &figure);
    free(scratch);
    return REFOPS_OK;
}

static void write_lines(FILE *out, const char *tag, const char *const *lines)
{
    fprintf(out, "<%s>\n", tag);
    while (*lines)
        fputs(*lines++, out);
    fprintf(out, "</%s>\n", tag);
}

static refops_status write_verdict(FILE *out, const struct page *page, refops_error *error)
{
    char *report = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&report, &size);
    if (!memory)
        return no_memory(error, "the verdict");
    report_print(memory, NULL, page->problem, page->verdict);
    if (page->verdict->status == REFOPS_MISMATCH)
        report_print_diagnosis(memory, page->problem, page->expected, page->got, page->verdict);
    const bool is_whole = fclose(memory) == 0 && report;
    if (is_whole) {
        char *details = report + strcspn(report, "\n");
        *details++ = '\0';
        fprintf(out, "<details class=%s><summary>",
                page->verdict->status == REFOPS_MISMATCH ? "fail" : "pass");
        print_escaped(out, ESCAPE_XML, report);
        fputs("</summary><pre>", out);
        print_escaped(out, ESCAPE_XML, details);
        fputs("</pre></details>\n", out);
    }
    free(report);
    return is_whole ? REFOPS_OK : no_memory(error, "the verdict");
}

/* They hold only numbers and our own words, so nothing in them can end the element. */
static refops_status write_stories(FILE *out, const struct page *page, refops_error *error)
{
    struct writer writer = {.out = out, .for_page = true};
    int64_t at[REFOPS_MAX_RANK] = {0};
    const struct story story = {page->problem, page->got, at, true, &writer};
    refops_status status;
    do {
        fputs("<script type=text/plain class=story>", out);
        status = story_tell(&story, error);
        fputs("</script>\n", out);
    } while (status == REFOPS_OK && shape_next(&problem_output(page->problem)->dims, at));
    return status;
}

refops_status page_write(FILE *out, const struct page *page, refops_error *error)
{
    const struct view *output = problem_output(page->problem);
    fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n<title>",
          out);
    print_escaped(out, ESCAPE_XML, page->title);
    fputs("</title>\n", out);
    write_lines(out, "style", STYLE);
    fprintf(out, "<body data-start=\"%s\">\n<header><h1>",
            element_name(role_name(output->role), output, page->at).text);
    print_escaped(out, ESCAPE_XML, page->title);
    fputs("</h1>\n<p>Point at an output; click to hold it.\n"
          "<span><kbd>&larr;</kbd><kbd>&rarr;</kbd> terms</span>\n"
          "<span><kbd>&uarr;</kbd><kbd>&darr;</kbd> outputs</span>\n"
          "<span><kbd>Esc</kbd> let go</span>\n",
          out);
    if (page->verdict && page->verdict->status == REFOPS_MISMATCH)
        fputs("<span><kbd>w</kbd> next wrong one</span>\n", out);
    fputs("</p>\n", out);
    if (page->verdict && write_verdict(out, page, error) != REFOPS_OK)
        return REFOPS_NO_MEMORY;

    fputs("</header>\n<main><div class=pane>\n", out);
    struct figures list;
    struct figure *figures = list.all;
    const int count = list_figures(page->problem, page, &list);
    int next = 0;
    while (next < count && figures[next].output < 0 && figures[next].view->data) /* the inputs */
        write_figure(out, page, &figures[next++]);
    fputs("</div><div class=pane>\n", out);
    for (; next < count; next++)
        if (figures[next].stages < 0)
            write_figure(out, page, &figures[next]);
        else if (write_stage_input(out, page, figures[next], error) != REFOPS_OK)
            return REFOPS_NO_MEMORY;
    fputs("</div></main>\n<aside></aside>\n", out);

    const refops_status status = write_stories(out, page, error);
    write_lines(out, "script", SCRIPT);
    return status;
}
