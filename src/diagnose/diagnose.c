/* A cause is named only if the problem, recomputed under it, gives every element that is checked,
 * right ones too, and if the wrong ones could hardly have matched by chance. */
#include "diagnose/diagnose.h"

#include "core/integer.h"
#include "diagnose/suspect_geometry.h"
#include "diagnose/suspect_values.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    ENOUGH_BITS = 8,
    MOST_PASSES = 6 /* over all affordable elements, for all hypotheses together */
};

struct inquiry {
    const struct evidence *evidence;
    struct survey survey;
    int64_t affordable, elements_left;
};

/* How surprising it is, in rough bits, that a wrong element is what the hypothesis predicts. */
static int surprise(const struct dtype *type, struct range right, struct range predicted,
                    double got)
{
    if (range_is_unjudged(predicted))
        return 0;
    if (!isfinite(got) || got == 0 || got == type->lowest || got == type->highest)
        return 2; /* many faults give these */
    const double error = fmax(right.lo - got, got - right.hi);
    if (range_has_numbers(right) && (predicted.hi - predicted.lo) * 8 > error)
        return 0;
    return is_one_step_off(type, right, got) ? 2 : type->is_integer ? 4 : 8;
}

static bool predicts(struct inquiry *inquiry, const struct hypothesis *hypothesis, int64_t position,
                     int64_t *at, struct range *predicted)
{
    if (inquiry->elements_left-- <= 0)
        return false;
    shape_unravel(&hypothesis->got.dims, position, at);
    *predicted = hypothesis_predict(hypothesis, at);
    return range_accepts(*predicted, view_get(&hypothesis->got, at));
}

/* Returns how many elements it was confirmed on; 0 if it was not. The wrong ones come first,
 * since nearly every hypothesis fails at once there. */
static int64_t confirm(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    const struct survey *survey = &inquiry->survey;
    int64_t at[REFOPS_MAX_RANK] = {0}, bits = 0;
    struct range predicted;
    const int64_t witnesses = min64(survey->witness_count, max64(inquiry->affordable / 2, 4));
    for (int i = 0; i < witnesses; i++) {
        if (!predicts(inquiry, hypothesis, survey->witnesses[i], at, &predicted))
            return 0;
        bits += surprise(hypothesis->got.type, evidence_range(inquiry->evidence, at), predicted,
                         view_get(&hypothesis->got, at));
    }
    if (bits < ENOUGH_BITS)
        return 0;

    const int64_t count = min64(survey->elements, inquiry->affordable);
    const double first = view_get(&hypothesis->got, at);
    bool varies = survey->elements == 1;
    for (int64_t i = 0; i < count; i++) {
        if (!predicts(inquiry, hypothesis, spread_position(survey->elements, count, i), at,
                      &predicted))
            return 0;
        varies = varies || !range_accepts(range_of(first), view_get(&hypothesis->got, at));
    }
    /* An output that is one value throughout fits too much. */
    return varies ? count : 0;
}

/* Names the first confirmed variant of the suspect. Returns whether to look no further. */
static bool examine(struct inquiry *inquiry, const struct suspect *suspect,
                    struct diagnosis *diagnosis)
{
    const struct evidence *evidence = inquiry->evidence;
    if (diagnosis->cause_id && strcmp(diagnosis->cause_id, suspect->id) == 0)
        return false;
    for (int variant = 0; variant < suspect->variants; variant++) {
        struct hypothesis hypothesis = {
            .evidence = evidence, .problem = *evidence->problem, .got = *evidence->got};
        if (!suspect->suppose(&hypothesis, variant) || !hypothesis_is_sound(&hypothesis))
            continue;
        const int64_t count = confirm(inquiry, &hypothesis);
        if (count > 0 && diagnosis->cause_id) {
            text_append(diagnosis->cause, sizeof diagnosis->cause, ". Or, just as well, %s",
                        hypothesis.text);
            return true;
        }
        if (count > 0) {
            diagnosis->cause_id = suspect->id;
            snprintf(diagnosis->cause, sizeof diagnosis->cause,
                     "%s (recomputed so, %s%" PRId64 " %s)", hypothesis.text,
                     count == 1 ? "the " : "all ", count,
                     count < inquiry->survey.elements ? "sampled elements agree"
                     : count == 1                     ? "element agrees"
                                                      : "elements agree");
            return false;
        }
    }
    return false;
}

void diagnose(const struct evidence *evidence, struct diagnosis *diagnosis)
{
    static const struct suspect *const LISTS[] = {VALUE_SUSPECTS, GEOMETRY_SUSPECTS};
    struct inquiry inquiry = {.evidence = evidence,
                              .affordable = affordable_elements(evidence->problem)};
    inquiry.elements_left = MOST_PASSES * inquiry.affordable;
    *diagnosis = (struct diagnosis){0};
    survey_take(evidence, &inquiry.survey);
    if (inquiry.survey.wrong == 0)
        return;
    locate_errors(evidence, &inquiry.survey, &diagnosis->location);
    if (inquiry.survey.unwritten == inquiry.survey.wrong)
        return;
    for (size_t i = 0; i < COUNT_OF(LISTS); i++)
        for (const struct suspect *suspect = LISTS[i]; suspect->id; suspect++)
            if (examine(&inquiry, suspect, diagnosis))
                return;
}

size_t diagnosis_print(const struct diagnosis *diagnosis, const char *indent, char *text,
                       size_t size)
{
    if (size == 0)
        return 0;
    text[0] = '\0';
    if (*diagnosis->location.where)
        text_append(text, size, "%swhere: %s\n", indent, diagnosis->location.where);
    for (const char *line = diagnosis->location.map; *line;) {
        const size_t length = strcspn(line, "\n");
        text_append(text, size, "%s%s%.*s\n", indent,
                    line == diagnosis->location.map ? "map: " : "  ", (int)length, line);
        line += length + (line[length] != '\0');
    }
    if (diagnosis->cause_id)
        text_append(text, size, "%scause: %s\n", indent, diagnosis->cause);
    return strlen(text);
}
