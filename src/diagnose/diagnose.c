/* A cause is named only if the problem, recomputed under it, gives every element that is checked,
 * right ones too; if the wrong ones could hardly have matched by chance; and if no rival does as
 * well. Failing that, a cause that does so within the errors' region is named for that region. */
#include "diagnose/diagnose.h"

#include "core/integer.h"
#include "diagnose/predict.h"
#include "diagnose/suspect_geometry.h"
#include "diagnose/suspect_integers.h"
#include "diagnose/suspect_precision.h"
#include "diagnose/suspect_scales.h"
#include "diagnose/suspect_stages.h"
#include "diagnose/suspect_values.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    ENOUGH_BITS = 8,
    CENTRED_BITS = 4,
    ENOUGH_BITS_IN_REGION = 32, /* the region was drawn round the errors, which helps any guess */
    MOST_CHECKED = 4096,        /* elements, for one hypothesis */
    MOST_PASSES = 12            /* over all affordable elements, for all hypotheses together */
};

enum fit { FIT_NONE, FIT_REGION, FIT_WHOLE };

struct finding {
    enum fit fit;
    int64_t bits, agreeing;
    const char *id;
    bool is_prompted, is_constant;
    int direction;
    char text[sizeof((struct hypothesis *)0)->text], key[sizeof((struct hypothesis *)0)->key];
};

struct inquiry {
    const struct evidence *evidence;
    struct survey survey;
    bool is_confined;
    int64_t affordable, checked, elements_left;
    struct finding best, rival;
};

/* How surprising it is, in rough bits, that a wrong element is what the hypothesis predicts. */
static int surprise(const struct dtype *type, struct range right, struct range predicted,
                    double got)
{
    if (range_is_unjudged(predicted))
        return 0;
    const double error = fmax(right.lo - got, got - right.hi);
    const double width = predicted.hi - predicted.lo;
    if (range_has_numbers(right) && width * 8 > error)
        return !type->is_integer && width <= error; /* a near miss, as gelu_tanh for gelu */
    if (!isfinite(got) || got == 0 || got == type->lowest || got == type->highest)
        return 2; /* many faults give these */
    return is_one_step_off(type, right, got) ? 2 : type->is_integer ? 4 : 8;
}

/* Wrong results that are much nearer to the middle of the predicted interval than to that of the
 * right one. */
struct centred {
    int64_t count;
    double least, most; /* of their relative errors */
};

static void note_centred(struct centred *centred, const struct format *format, struct range right,
                         struct range predicted, double got)
{
    const double middle = (right.lo + right.hi) / 2;
    const double miss = fabs(got - (predicted.lo + predicted.hi) / 2);
    if (format && got != 0 && 64 * (miss + format_ulp(format, got)) < fabs(got - middle)) {
        const double error = (got - middle) / got;
        *centred = (struct centred){centred->count + 1, fmin(centred->least, error),
                                    fmax(centred->most, error)};
    }
}

/* In a long sum, cut operands make errors no larger than the intervals are wide; but a kernel's own
 * are far smaller. Not every result need be centred, since a kernel may break ties another way.
 * Relative errors within a factor of two may be one coincidence, of a common factor. */
static int64_t centred_surprise(struct centred centred, int64_t witnesses)
{
    const bool varies = 2 * (centred.most - centred.least) > fmax(centred.most, -centred.least);
    return varies && 2 * centred.count >= witnesses ? CENTRED_BITS * centred.count : 0;
}

static bool predicts(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                     const int64_t *at, struct range *predicted)
{
    if (inquiry->elements_left-- <= 0)
        return false;
    *predicted = hypothesis_predict(hypothesis, at);
    return range_accepts(*predicted, view_get(&hypothesis->got, at));
}

/* The surprise of the wrong elements, or -1 if one refutes the hypothesis, as nearly always. */
static int64_t hear_witnesses(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    const struct survey *survey = &inquiry->survey;
    const int64_t count = min64(survey->witness_count, max64(inquiry->affordable / 2, 4));
    int64_t at[REFOPS_MAX_RANK] = {0}, bits = 0;
    struct centred centred = {0, INFINITY, -INFINITY};
    bool commits = false;
    for (int i = 0; i < count; i++) {
        struct range predicted;
        shape_unravel(&hypothesis->got.dims, survey->witnesses[i], at);
        if (!predicts(inquiry, hypothesis, at, &predicted))
            return -1;
        commits = commits || !range_is_unjudged(predicted);
        const struct range right = evidence_range(inquiry->evidence, at);
        const double got = view_get(&hypothesis->got, at);
        bits += surprise(hypothesis->got.type, right, predicted, got);
        if (hypothesis->twist == TWIST_CUT_OPERANDS)
            note_centred(&centred, hypothesis->got.type->format, right, predicted, got);
    }
    return commits ? max64(bits, centred_surprise(centred, count)) : -1;
}

static struct finding try_hypothesis(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    const struct evidence *evidence = inquiry->evidence;
    const struct survey *survey = &inquiry->survey;
    struct finding finding = {.fit = FIT_WHOLE, .bits = hear_witnesses(inquiry, hypothesis)};
    if (finding.bits < 0)
        return (struct finding){0};

    const bool may_be_regional =
        hypothesis->is_plainest ||
        (inquiry->is_confined && !hypothesis->is_prompted && inquiry->best.fit != FIT_WHOLE);
    const int64_t count = min64(survey->elements, inquiry->checked);
    int64_t at[REFOPS_MAX_RANK] = {0}, enclosed = 0;
    shape_unravel(&hypothesis->got.dims, survey->witnesses[0], at);
    const struct range first = range_of(view_get(&hypothesis->got, at));
    bool varies = false, region_varies = false;
    for (int64_t i = 0; i < count; i++) {
        struct range predicted;
        shape_unravel(&hypothesis->got.dims, spread_position(survey->elements, count, i), at);
        const bool is_enclosed = survey_encloses(evidence, survey, at);
        if (finding.fit == FIT_REGION && !is_enclosed)
            continue;
        if (!predicts(inquiry, hypothesis, at, &predicted)) {
            if (is_enclosed || !may_be_regional || !evidence_is_right(evidence, at))
                return (struct finding){0};
            finding.fit = FIT_REGION;
        }
        const bool differs = !range_accepts(first, view_get(&hypothesis->got, at));
        varies = varies || differs;
        region_varies = region_varies || (differs && is_enclosed);
        enclosed += is_enclosed;
    }
    /* One value throughout fits too much. */
    finding.is_constant =
        survey->elements > 1 && !(finding.fit == FIT_WHOLE ? varies : region_varies);
    if (finding.is_constant && !hypothesis->is_prompted)
        finding.bits = 0;
    finding.agreeing = finding.fit == FIT_WHOLE ? count : enclosed;
    finding.is_prompted = hypothesis->is_prompted;
    finding.direction = hypothesis->direction;
    memcpy(finding.text, hypothesis->text, sizeof finding.text);
    memcpy(finding.key, hypothesis->key, sizeof finding.key);
    return finding;
}

static bool says_the_same(const struct suspect *suspect, const struct finding *finding)
{
    return finding->id && (strcmp(finding->id, suspect->id) == 0 ||
                           (suspect->restates && strstr(suspect->restates, finding->id)));
}

static void examine(struct inquiry *inquiry, const struct suspect *suspect)
{
    for (int variant = 0; variant < suspect->variants; variant++) {
        const bool is_known = says_the_same(suspect, &inquiry->best);
        const bool is_settled = inquiry->rival.id || (is_known && !inquiry->best.direction);
        if (inquiry->elements_left < 0 || (inquiry->best.fit == FIT_WHOLE && is_settled))
            return;
        struct hypothesis hypothesis;
        struct finding finding = {0};
        hypothesis_start(&hypothesis, inquiry->evidence, &inquiry->survey);
        if (suspect->suppose(&hypothesis, variant) && !hypothesis_changes_nothing(&hypothesis) &&
            hypothesis_is_sound(&hypothesis))
            finding = try_hypothesis(inquiry, &hypothesis);
        hypothesis_release(&hypothesis);
        finding.id = suspect->id;
        const bool is_opposite = finding.direction * inquiry->best.direction < 0;
        if (finding.fit > inquiry->best.fit) {
            inquiry->best = finding;
            inquiry->rival = (struct finding){0};
        } else if (finding.fit != FIT_NONE && (!is_known || is_opposite) &&
                   (!inquiry->best.is_prompted || finding.bits >= ENOUGH_BITS)) {
            inquiry->rival = finding;
        }
    }
}

static void conclude(const struct inquiry *inquiry, struct diagnosis *diagnosis)
{
    const struct finding *best = &inquiry->best;
    const bool is_whole = best->fit == FIT_WHOLE;
    /* If the budget ran out, a rival may have gone untried. */
    if (best->bits < (is_whole ? ENOUGH_BITS : ENOUGH_BITS_IN_REGION) || inquiry->elements_left < 0)
        return;
    if (!is_whole && !inquiry->is_confined)
        return;
    if (inquiry->rival.id || (best->is_constant && inquiry->evidence->is_only_result)) {
        if (is_whole)
            snprintf(diagnosis->rivals, sizeof diagnosis->rivals,
                     "more than one cause gives this result, and another case may tell them apart. "
                     "Either %s. Or %s",
                     best->text,
                     inquiry->rival.id ? inquiry->rival.text
                                       : "the kernel gives this one value on any data");
        return;
    }
    const bool is_sample = inquiry->checked < inquiry->survey.elements;
    diagnosis->cause_id = best->id;
    snprintf(diagnosis->key, sizeof diagnosis->key, "%s", is_whole ? best->key : "");
    snprintf(diagnosis->cause, sizeof diagnosis->cause,
             "%s%s (recomputed so, %s %" PRId64 "%s element%s%s agree%s)",
             is_whole ? "" : "in that region only, ", best->text,
             best->agreeing == 1 ? "the" : "all", best->agreeing, is_sample ? " sampled" : "",
             best->agreeing == 1 ? "" : "s", is_whole ? "" : " there",
             best->agreeing == 1 ? "s" : "");
}

void diagnose(const struct evidence *evidence, struct diagnosis *diagnosis)
{
    static const struct suspect *const LISTS[] = {STAGE_SUSPECTS,   PRECISION_SUSPECTS,
                                                  SCALE_SUSPECTS,   VALUE_SUSPECTS,
                                                  INTEGER_SUSPECTS, GEOMETRY_SUSPECTS};
    struct inquiry inquiry = {.evidence = evidence,
                              .affordable = affordable_elements(evidence->problem)};
    inquiry.checked = min64(inquiry.affordable, MOST_CHECKED);
    inquiry.elements_left = MOST_PASSES * inquiry.affordable;
    *diagnosis = (struct diagnosis){0};
    survey_take(evidence, &inquiry.survey);
    diagnosis->wrong = inquiry.survey.wrong;
    if (inquiry.survey.wrong == 0)
        return;
    locate_errors(evidence, &inquiry.survey, &diagnosis->location);
    inquiry.is_confined = diagnosis->location.is_confined;
    if (inquiry.survey.unwritten == inquiry.survey.wrong || inquiry.affordable == 0)
        return;
    for (size_t i = evidence->problem->chain.count ? 0 : 1; i < COUNT_OF(LISTS); i++)
        for (const struct suspect *suspect = LISTS[i]; suspect->id; suspect++)
            examine(&inquiry, suspect);
    conclude(&inquiry, diagnosis);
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
    else if (*diagnosis->rivals)
        text_append(text, size, "%sunclear: %s\n", indent, diagnosis->rivals);
    return strlen(text);
}
