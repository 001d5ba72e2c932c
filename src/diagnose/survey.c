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
    enum { TERMS_PER_ELEMENT = 8 };
    const struct pool *pool = &problem->pool;
    int64_t terms = problem_terms(problem) / view_count(problem_output(problem));
    if (problem->op->id == REFOPS_CONVPOOL) /* alone, an element convolves its whole window */
        terms = saturating_mul(pool_window_taps(pool),
                               view_count(&problem->conv.filter) / pool->channels);
    return PASS_TERMS / saturating_add(terms, TERMS_PER_ELEMENT);
}

bool is_one_step_off(const struct dtype *type, struct range range, double value)
{
    if (!isfinite(value) || !range_has_numbers(range))
        return false;
    const double step =
        type->format ? fmax(fabs(value) * type->format->eps, type->format->least_subnormal) : 1;
    return value >= range.lo - step && value <= range.hi + step;
}

static bool leaves_image(const refops_axis *axis, int64_t first, int64_t last)
{
    return axis_input(axis, first, 0) < 0 || axis_input(axis, last, axis->taps - 1) >= axis->input;
}

bool is_at_border(const struct problem *problem, const int64_t *at)
{
    const refops_axis *const conv[] = {&problem->conv.d, &problem->conv.h, &problem->conv.w};
    const refops_axis *const pool[] = {&problem->pool.d, &problem->pool.h, &problem->pool.w};
    if (problem->op->output != ROLE_DST || problem->op->direction != CONV_FORWARD)
        return false;
    for (int i = 0; i < 3; i++) {
        int64_t first = at[AXIS_D + i], last = first;
        if (problem->op->pools) {
            if (leaves_image(pool[i], first, last))
                return true;
            last = axis_input(pool[i], first, pool[i]->taps - 1);
            first = axis_input(pool[i], first, 0);
        }
        if (problem->op->convolves && leaves_image(conv[i], first, last))
            return true;
    }
    return false;
}

static void widen(struct extent *extent, int64_t coordinate)
{
    const int64_t distance = max64(coordinate - extent->least, extent->least - coordinate);
    *extent = (struct extent){min64(extent->least, coordinate), max64(extent->most, coordinate),
                              common_divisor(extent->step, distance)};
}

static void note_wrong(const struct evidence *evidence, struct survey *survey, int64_t position,
                       const int64_t *at)
{
    const struct view *view = evidence->got;
    const double got = view_get(view, at);
    for (int axis = 0; axis < view->dims.rank; axis++)
        if (survey->wrong == 0)
            survey->extents[axis] = (struct extent){at[axis], at[axis], 0};
        else
            widen(&survey->extents[axis], at[axis]);
    survey->unwritten += evidence_is_unwritten(evidence, at);
    survey->zeros += got == 0;
    survey->nans += isnan(got) != 0;
    survey->near += is_one_step_off(view->type, evidence_range(evidence, at), got);

    /* A reservoir: each wrong element is as likely as any to be kept. The first one stays. */
    survey->wrong++;
    const uint64_t slot =
        ((uint64_t)survey->wrong * 0x9e3779b97f4a7c15U >> 20) % (uint64_t)survey->wrong;
    if (survey->witness_count < WITNESS_COUNT)
        survey->witnesses[survey->witness_count++] = position;
    else if (slot > 0 && slot < WITNESS_COUNT)
        survey->witnesses[slot] = position;
}

void survey_take(const struct evidence *evidence, struct survey *survey)
{
    const struct shape *dims = &evidence->got->dims;
    *survey = (struct survey){.elements = shape_count(dims)};
    survey->looked_at = min64(survey->elements, evidence_has_interval(evidence)
                                                    ? MOST_COMPARED
                                                    : affordable_elements(evidence->problem));
    for (int64_t i = 0; i < survey->looked_at; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        const int64_t position = spread_position(survey->elements, survey->looked_at, i);
        shape_unravel(dims, position, at);
        const bool at_border = is_at_border(evidence->problem, at);
        survey->border += at_border;
        if (!evidence_is_right(evidence, at)) {
            survey->wrong_border += at_border;
            note_wrong(evidence, survey, position, at);
        }
    }
}
