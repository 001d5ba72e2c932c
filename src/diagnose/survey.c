#include "diagnose/survey.h"

#include "core/integer.h"

#include <math.h>

enum {
    PASS_TERMS = 1 << 21,   /* that one pass may recompute */
    MOST_COMPARED = 1 << 22 /* elements, where the interval is at hand */
};

int64_t spread_position(int64_t elements, int64_t count, int64_t i)
{
    if (count >= elements)
        return i;
    /* One from each stretch, at a scrambled place, so that no lane or column is always missed. */
    const int64_t stretch = elements / count;
    const int64_t start = i * stretch + min64(i, elements % count);
    return start + (int64_t)(((uint64_t)i * 0x9e3779b97f4a7c15U >> 16) % (uint64_t)stretch);
}

int64_t affordable_elements(const struct problem *problem)
{
    return PASS_TERMS / problem_element_terms(problem);
}

static void widen(struct extent *extents, int rank, const int64_t *at, bool is_first)
{
    for (int axis = 0; axis < rank; axis++) {
        const struct extent old = is_first ? (struct extent){at[axis], at[axis], 0} : extents[axis];
        const int64_t distance = max64(at[axis] - old.least, old.least - at[axis]);
        extents[axis] = (struct extent){min64(old.least, at[axis]), max64(old.most, at[axis]),
                                        old.step == 1 ? 1 : common_divisor(old.step, distance)};
    }
}

static void note_wrong(const struct evidence *evidence, struct survey *survey, int64_t position,
                       const int64_t *at, enum mark mark)
{
    const struct view *view = evidence->got;
    const double got = view_get(view, at);
    widen(survey->extents, view->dims.rank, at, survey->wrong == 0);
    survey->unwritten += evidence_is_unwritten(evidence, at);
    survey->zeros += got == 0;
    survey->nans += isnan(got) != 0;
    survey->near += mark == MARK_NEAR;
    survey->lost_nans += mark == MARK_LOST_NAN;

    /* A reservoir: each wrong element is as likely as any to be kept. The first one stays. */
    survey->wrong++;
    const uint64_t slot =
        ((uint64_t)survey->wrong * 0x9e3779b97f4a7c15U >> 20) % (uint64_t)survey->wrong;
    if (survey->witness_count < WITNESS_COUNT)
        survey->witnesses[survey->witness_count++] = position;
    else if (slot > 0 && slot < WITNESS_COUNT)
        survey->witnesses[slot] = position;
}

/* Without `counts_all`, it stops at a wrong element that no term reaches, and returns false. */
static bool walk(const struct evidence *evidence, bool counts_all, struct survey *survey)
{
    const struct shape *dims = &evidence->got->dims;
    const bool is_image = evidence->got->layout.rank > 0;
    struct bands bands = {0};
    *survey = (struct survey){.elements = shape_count(dims)};
    survey->looked_at = min64(survey->elements, evidence_is_at_hand(evidence)
                                                    ? MOST_COMPARED
                                                    : affordable_elements(evidence->problem));
    for (int64_t i = 0; i < survey->looked_at; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        const int64_t position = spread_position(survey->elements, survey->looked_at, i);
        shape_unravel(dims, position, at);
        const enum mark mark = evidence_mark(evidence, at);
        const bool is_wrong = mark != MARK_RIGHT;
        const bool reached = is_reached(evidence->problem, at);
        if (!reached && !counts_all) {
            if (is_wrong)
                return false;
            continue;
        }
        const bool at_border = is_at_border(evidence->problem, at);
        widen(survey->counted_extents, dims->rank, at, survey->counted++ == 0);
        survey->border += at_border;
        if (is_image)
            bands_add(&bands, dims, at, is_wrong);
        if (is_wrong) {
            survey->wrong_border += at_border;
            survey->wrong_unreached += !reached;
            note_wrong(evidence, survey, position, at, mark);
        }
    }
    if (is_image)
        survey->edges = edges_find(&bands, dims);
    return true;
}

void survey_take(const struct evidence *evidence, struct survey *survey)
{
    if (!walk(evidence, false, survey))
        walk(evidence, true, survey);
}

bool survey_encloses(const struct evidence *evidence, const struct survey *survey,
                     const int64_t *at)
{
    const struct shape *dims = &evidence->got->dims;
    for (int axis = 0; axis < dims->rank; axis++) {
        const struct extent extent = survey->extents[axis];
        if (at[axis] < extent.least || at[axis] > extent.most ||
            (extent.step > 1 && (at[axis] - extent.least) % extent.step != 0))
            return false;
    }
    if (is_at_border(evidence->problem, at) ? survey->wrong_border == 0
                                            : survey->wrong_border == survey->wrong)
        return false;
    return survey->edges.count == 0 || edges_hold(&survey->edges, dims, at);
}
