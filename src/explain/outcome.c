#include "explain/parts.h"

#include "verdict/compare.h"
#include "verdict/own_data.h"
#include "verdict/probe.h"
#include "verify/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The gap between neighbouring values of the dtype, at `value`. */
static double unit_at(const struct dtype *type, double value)
{
    if (!type->format)
        return 1;
    return ldexp(type->format->eps, ilogb(fmax(fabs(value), type->format->least_normal)));
}

/*     [-----+-----]      x
 * to scale, from the least to the greatest of the four numbers. */
static void draw_number_line(struct writer *writer, const struct wrong_element *element)
{
    enum { LAST = 60 };
    const double places[] = {element->accepted.lo, element->accepted.hi, element->value,
                             element->got};
    const double least = fmin(places[0], places[3]), width = fmax(places[1], places[3]) - least;
    if (writer->for_page || !isfinite(width) || !(places[0] < places[1]) ||
        !isfinite(places[2] + places[3]))
        return;
    int columns[4];
    for (int i = 0; i < 4; i++)
        columns[i] = (int)lround(fmin(fmax((places[i] - least) / width, 0), 1) * LAST) + 1;

    char line[LAST + 4] = "";
    memset(line, ' ', (size_t)columns[0]);
    memset(line + columns[0], '-', (size_t)(columns[1] - columns[0]) + 1);
    line[columns[0] - 1] = '[';
    line[columns[1] + 1] = ']';
    line[columns[2]] = '+';
    /* A wrong result stays outside the brackets, however near it is. */
    if (places[3] < places[0] && columns[3] >= columns[0] - 1)
        columns[3] = columns[0] - 1;
    if (places[3] > places[1] && columns[3] <= columns[1] + 1)
        columns[3] = columns[1] + 1;
    fprintf(writer->out, "  %s accepted, + the reference\n  %*s^ got\n", line, columns[3], "");
}

static void tell_distance(struct writer *writer, const struct dtype *type,
                          const struct wrong_element *element)
{
    const double difference = element->got - element->value;
    if (!isfinite(difference) || difference == 0)
        return;
    struct text text = text_of("got - reference = %.7g", difference);
    if (type->format)
        text_add(&text, ", or %.4g ulp", fabs(difference) / unit_at(type, element->value));
    if (element->got < element->accepted.lo)
        text_add(&text, "; it is %.4g below the interval", element->accepted.lo - element->got);
    else if (element->got > element->accepted.hi)
        text_add(&text, "; it is %.4g above the interval", element->got - element->accepted.hi);
    write_line(writer, "%s.", text.text);
    draw_number_line(writer, element);
}

/* If only the own-data rule rejects the element, it gets that rule's interval. */
static bool narrow_to_likely(const struct problem *problem, struct wrong_element *element)
{
    if (!own_data_bounds_elements(problem) || !range_accepts(element->accepted, element->got))
        return false;
    struct probe probe;
    struct range likely = element->accepted;
    if (probe_open(&probe, problem, NULL) == REFOPS_OK)
        likely = probe_likely_result(&probe, element->at).stored;
    probe_close(&probe);
    if (range_accepts(likely, element->got))
        return false;
    element->accepted = likely;
    return true;
}

static void tell_got(const struct story *story, int output, struct result result)
{
    const struct view *got = &story->got->outputs[output];
    if (!view_present(got))
        return;
    struct wrong_element element = {
        .got = view_get(got, story->at), .value = result.value, .accepted = result.stored};
    memcpy(element.at, story->at, (size_t)got->dims.rank * sizeof *story->at);
    const bool is_unlikely = narrow_to_likely(story->problem, &element);
    const char *verdict =
        compare_accepts(story->problem, output, false, &element) ? "accepted" : "WRONG";
    write_line(story->writer, "got.%s = %s is %s.",
               element_name(role_name(got->role), got, story->at).text,
               typed_text(got->type, element.got).text,
               range_is_unjudged(result.stored) ? "not judged" : verdict);
    if (is_unlikely)
        write_line(story->writer,
                   "The own-data rule narrows the interval to %s; bound=proven turns that off.",
                   range_text(got->type, element.accepted).text);
    if (output == OUTPUT_MAIN)
        tell_distance(story->writer, got->type, &element);
}

static void tell_index(const struct story *story, const struct view *index)
{
    const refops_pool_params *params = &story->problem->pool.params;
    const struct result result = problem_element(story->problem, ROLE_INDEX, story->at, NULL);
    write_line(story->writer, "%s = %s, the winner's place in %s, row by row from 0.",
               element_name("index", index, story->at).text,
               typed_text(index->type, result.value).text,
               params->index == REFOPS_INDEX_WINDOW ? "the window, padding counted" : "the image");
    if (!range_is_single(result.stored))
        write_line(story->writer, "A kernel may name another maximum, in %s.",
                   range_text(index->type, result.stored).text);
    tell_got(story, OUTPUT_INDEX, result);
}

void tell_outcome(const struct story *story, struct result result)
{
    const struct view *output = problem_output(story->problem);
    write_heading(story->writer, "Result");
    write_line(story->writer, "%s = %s; accepted: %s",
               element_name(role_name(output->role), output, story->at).text,
               typed_text(output->type, result.value).text,
               range_text(output->type, result.stored).text);
    if (report_needs_offset(output))
        write_line(story->writer, "Stored as %s, it is at offset %" PRId64 ".", output->layout.name,
                   view_offset(output, story->at));
    tell_got(story, OUTPUT_MAIN, result);
    if (output_view(story->problem, OUTPUT_INDEX))
        tell_index(story, output_view(story->problem, OUTPUT_INDEX));
}
