#include "verify/report.h"

#include "case/data.h"
#include "core/integer.h"
#include "diagnose/diagnose.h"
#include "io/convert.h"
#include "verdict/choices.h"
#include "verify/remarks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t looked_at(const struct output_verdict *counts)
{
    return counts->held_to_value + counts->held_to_interval + counts->unjudged;
}

static void print_headline(FILE *out, const char *title, const struct verdict *verdict)
{
    const struct output_verdict totals = verdict_totals(verdict);
    const char *word = verdict->status == REFOPS_OK ? "PASS" : "FAIL";
    fprintf(out, "%s%s%s", verdict->status == REFOPS_UNSUPPORTED ? "UNJUDGED" : word,
            title ? " " : "", title ? title : "");
    if (totals.wrong && !verdict->choices.unexplained && !verdict_fails_inside(verdict))
        fprintf(out, ": %" PRId64 " of %" PRId64 "%s element%s %s wrong", totals.wrong,
                looked_at(&totals), verdict->sampled ? " sampled" : "",
                looked_at(&totals) == 1 ? "" : "s", totals.wrong == 1 ? "is" : "are");
    else if (totals.wrong)
        fprintf(out, ": at least %" PRId64 " of %" PRId64 " elements %s wrong", totals.wrong,
                looked_at(&totals), totals.wrong == 1 ? "is" : "are");
    else if (totals.dirty.count)
        fputs(": the padding of the last block is not 0", out);
    else if (verdict->status == REFOPS_UNSUPPORTED)
        fputs(": a correct kernel may give anything for every element", out);
    fputc('\n', out);
}

struct cell {
    char text[sizeof(struct shape_text)];
};

static struct cell accepted_text(const struct dtype *type, struct range range)
{
    struct cell cell;
    const struct number_text lo = number_text(type, range.lo), hi = number_text(type, range.hi);
    const char *or_nan = range.nan && !type->is_integer ? ", or nan" : "";
    if (!range_has_numbers(range))
        snprintf(cell.text, sizeof cell.text, "only nan");
    else if (range.lo == range.hi)
        snprintf(cell.text, sizeof cell.text, "%s%s%s", *or_nan ? "" : "only ", lo.text, or_nan);
    else
        snprintf(cell.text, sizeof cell.text, "[%s, %s]%s", lo.text, hi.text, or_nan);
    return cell;
}

static struct cell axis_names(const struct view *view)
{
    static const char *const SPATIAL[] = {"w", "h,w", "d,h,w"};
    struct cell cell = {"at"};
    if (view->layout.rank)
        snprintf(cell.text, sizeof cell.text, "%s,%s",
                 view->role == ROLE_FILTER_GRAD ? "o,i" : "n,c",
                 SPATIAL[view->layout.spatial_rank - 1]);
    return cell;
}

bool report_needs_offset(const struct view *view)
{
    const struct view dense = view_dense_like(view, NULL);
    bool is_reordered = dense.part_count > 0;
    int64_t stride = 1;
    for (int axis = dense.dims.rank - 1; axis >= 0; axis--) {
        is_reordered |= dense.dims.size[axis] > 1 && dense.stride[axis] != stride;
        stride *= dense.dims.size[axis];
    }
    return is_reordered;
}

static void print_worst(FILE *out, const struct problem *problem,
                        const struct output_verdict *counts)
{
    enum { COLUMNS = 5, OFFSET = 4 };
    const struct dtype *type = counts->view->type;
    struct cell table[1 + WORST_KEPT][COLUMNS] = {
        {axis_names(counts->view), {"got"}, {"expected"}, {"accepted"}, {"offset"}}};
    for (int i = 0; i < counts->worst_count; i++) {
        const struct wrong_element *element = &counts->worst[i];
        struct cell *row = table[1 + i];
        snprintf(row[0].text, sizeof row->text, "%s",
                 problem_coordinates(problem, element->at).text);
        snprintf(row[1].text, sizeof row->text, "%s", number_text(type, element->got).text);
        snprintf(row[2].text, sizeof row->text, "%s", number_text(type, element->value).text);
        row[3] = accepted_text(type, element->accepted);
        snprintf(row[OFFSET].text, sizeof row->text, "%" PRId64,
                 view_offset(counts->view, element->at));
        if (counts->view->role == ROLE_INDEX && !range_is_single(element->accepted))
            snprintf(row[3].text, sizeof row->text, "a maximum's, from %.0f to %.0f",
                     element->accepted.lo, element->accepted.hi);
    }

    int widths[COLUMNS] = {0};
    for (int row = 0; row <= counts->worst_count; row++)
        for (int column = 0; column < COLUMNS; column++)
            widths[column] = (int)max64(widths[column], (int64_t)strlen(table[row][column].text));
    for (int row = 0; row <= counts->worst_count; row++) {
        fprintf(out, "    %-*s", widths[0], table[row][0].text);
        if (report_needs_offset(counts->view))
            fprintf(out, "  %*s", widths[OFFSET], table[row][OFFSET].text);
        fprintf(out, "  %*s  %*s  %s\n", widths[1], table[row][1].text, widths[2],
                table[row][2].text, table[row][3].text);
    }
    if (counts->wrong > counts->worst_count)
        fprintf(out, "    (the worst %d of %" PRId64 ")\n", counts->worst_count, counts->wrong);
}

static void print_output(FILE *out, const struct problem *problem, const struct verdict *verdict,
                         int output)
{
    const struct output_verdict *counts = &verdict->outputs[output];
    fprintf(out, "  %s: ", role_name(output_view(problem, output)->role));
    if (!counts->view) {
        fputs("no result was given, so it was not judged\n", out);
        return;
    }
    if (verdict->sampled)
        fprintf(out, "sampled %" PRId64 " of %" PRId64 " elements; ", looked_at(counts),
                view_count(counts->view));
    if (counts->wrong)
        fprintf(out, "%s%" PRId64 " wrong; ", verdict_fails_inside(verdict) ? "at least " : "",
                counts->wrong);
    fprintf(out, "%" PRId64 " held to %s, %" PRId64 " to an interval, %" PRId64 " unjudged\n",
            counts->held_to_value, verdict->bits ? "the reference's bits" : "one value",
            counts->held_to_interval, counts->unjudged);
    if (counts->worst_count)
        print_worst(out, problem, counts);
    if (counts->dirty.count)
        fprintf(out,
                "    %" PRId64 " of %" PRId64 " elements of padding are not 0: the stored element "
                "%s is %s\n",
                counts->dirty.count, view_stored_count(counts->view) - view_count(counts->view),
                counts->dirty.stored.text,
                number_text(counts->view->type, counts->dirty.value).text);
}

static void print_choices(FILE *out, const struct problem *problem, const struct verdict *verdict)
{
    const struct choice_verdict *choices = &verdict->choices;
    if (choices->unexplained)
        fprintf(out,
                "  ties: each element is possible alone, but in %" PRId64 " of %" PRId64
                " groups of tied windows no one maximum per window gives them all; the first "
                "group starts at %s\n",
                choices->unexplained, choices->groups,
                problem_coordinates(problem, choices->at).text);
    else if (choices->undecided)
        fprintf(out,
                "  ties: not checked completely. In %" PRId64 " of %" PRId64
                " groups of tied windows the search for one maximum per window gave up; there, "
                "each element is only known to be possible alone\n",
                choices->undecided, choices->groups);
    else if (choices->groups)
        fprintf(out,
                "  ties: one legal maximum per window explains the gradient (%" PRId64
                " group%s of tied windows)\n",
                choices->groups, choices->groups == 1 ? "" : "s");
    else if (verdict->sampled && verdict->status == REFOPS_OK && choices_apply(problem) &&
             verdict->outputs[OUTPUT_MAIN].held_to_interval)
        fputs("  ties: a sample shows that each element is possible alone, not that one maximum "
              "per window gives them all\n",
              out);
}

void report_print(FILE *out, const char *title, const struct problem *problem,
                  const struct verdict *verdict)
{
    print_headline(out, title, verdict);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (output_view(problem, output))
            print_output(out, problem, verdict, output);
    print_choices(out, problem, verdict);
    remarks_print(out, problem, verdict);
}

void report_print_diagnosis(FILE *out, const struct problem *problem,
                            const struct expected *expected, const struct actual *got,
                            const struct verdict *verdict)
{
    /* An element that is only wrong in its bits, or together with others, shows no pattern. */
    int output = 0;
    while (output < MAX_OUTPUTS && verdict->outputs[output].worst_count == 0)
        output++;
    if (output == MAX_OUTPUTS || verdict->bits || verdict_fails_inside(verdict))
        return;
    struct evidence evidence = evidence_of(problem, expected, got, output);
    evidence.is_only_result = true;
    struct diagnosis diagnosis;
    char text[2 * sizeof diagnosis];
    diagnose(&evidence, &diagnosis);
    diagnosis_print(&diagnosis, "  ", text, sizeof text);
    fputs(text, out);
}

void report_print_case(FILE *out, const struct problem *problem)
{
    struct case_spec spec;
    case_of_problem(&spec, problem);
    char *text = case_text(&spec, CASE_SHORT);
    if (text)
        fprintf(out, "  case: %s\n", text);
    free(text);
}

void print_shell_word(FILE *out, const char *word)
{
    static const char SAFE[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, SAFE)]) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    fputc('\'', out);
}
