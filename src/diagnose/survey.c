#include "diagnose/survey.h"

#include "core/integer.h"

#include <math.h>

enum { PASS_TERMS = 1 << 21 }; /* that one pass may recompute */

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

static void widen(struct extent *extent, int64_t coordinate, bool is_first)
{
    const struct extent old = is_first ? (struct extent){coordinate, coordinate, 0} : *extent;
    const int64_t distance = max64(coordinate - old.least, old.least - coordinate);
    *extent = (struct extent){min64(old.least, coordinate), max64(old.most, coordinate),
                              old.step == 1 ? 1 : common_divisor(old.step, distance)};
}

/* What the geometry says of an element, or of all that share some of their coordinates. */
struct place {
    bool at_border, unreached;
    int band[3];
};

static struct place place_with(const struct evidence *evidence, struct place place, int axis,
                               int64_t line)
{
    place.at_border = place.at_border || line_is_at_border(evidence->problem, axis, line);
    place.unreached = place.unreached || !line_is_reached(evidence->problem, axis, line);
    if (axis >= AXIS_D && axis <= AXIS_W)
        place.band[axis - AXIS_D] = band_of(evidence->got->dims.size[axis], line);
    return place;
}

/* By its first `rank` coordinates. */
static struct place place_of(const struct evidence *evidence, const int64_t *at, int rank)
{
    struct place place = {0};
    for (int axis = AXIS_D; axis < rank; axis++)
        place = place_with(evidence, place, axis, at[axis]);
    return place;
}

struct walk {
    const struct evidence *evidence;
    struct survey *survey;
    struct bands bands;
};

/* The extents must have been widened. */
static inline void note_wrong(struct walk *walk, int64_t position, double got, enum mark mark,
                              const struct place *place)
{
    struct survey *survey = walk->survey;
    survey->zeros += got == 0;
    survey->nans += isnan(got) != 0;
    survey->near += mark == MARK_NEAR;
    survey->lost_nans += mark == MARK_LOST_NAN;
    survey->wrong_border += place->at_border;
    survey->wrong_unreached += place->unreached;
    walk->bands.has_wrong[place->band[0]][place->band[1]][place->band[2]] = true;

    /* A reservoir: each wrong element is as likely as any to be kept. The first one stays. */
    survey->wrong++;
    const uint64_t slot =
        ((uint64_t)survey->wrong * 0x9e3779b97f4a7c15U >> 20) % (uint64_t)survey->wrong;
    if (survey->witness_count < WITNESS_COUNT)
        survey->witnesses[survey->witness_count++] = position;
    else if (slot > 0 && slot < WITNESS_COUNT)
        survey->witnesses[slot] = position;
}

static void visit_sample(struct walk *walk)
{
    const struct evidence *evidence = walk->evidence;
    const struct shape *dims = &evidence->got->dims;
    struct survey *survey = walk->survey;
    for (int64_t i = 0; i < survey->looked_at; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        const int64_t position = spread_position(survey->elements, survey->looked_at, i);
        shape_unravel(dims, position, at);
        const enum mark mark = evidence_mark(evidence, at);
        if (mark == MARK_RIGHT)
            continue;
        const struct place place = place_of(evidence, at, dims->rank);
        for (int axis = 0; axis < dims->rank; axis++)
            widen(&survey->extents[axis], at[axis], survey->wrong == 0);
        survey->unwritten += evidence_is_unwritten(evidence, at);
        note_wrong(walk, position, view_get(evidence->got, at), mark, &place);
    }
}

static void count_sample(struct walk *walk)
{
    const struct shape *dims = &walk->evidence->got->dims;
    struct survey *survey = walk->survey;
    for (int64_t i = 0; i < survey->looked_at; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(dims, spread_position(survey->elements, survey->looked_at, i), at);
        const struct place place = place_of(walk->evidence, at, dims->rank);
        if (place.unreached && !survey->wrong_unreached)
            continue;
        for (int axis = 0; axis < dims->rank; axis++)
            widen(&survey->counted_extents[axis], at[axis], survey->counted == 0);
        survey->counted++;
        survey->border += place.at_border;
        walk->bands.elements[place.band[0]][place.band[1]][place.band[2]]++;
    }
}

enum { KEPT_COLUMNS = 1024 };

/* The elements from `position` on that differ only in the last coordinate. `columns` has the places
 * that the first few of those give. */
static void visit_line(struct walk *walk, int64_t *at, int64_t position,
                       const struct place *columns)
{
    const struct evidence *evidence = walk->evidence;
    const struct view *got = evidence->got;
    struct survey *survey = walk->survey;
    const int last = got->dims.rank - 1;
    const int64_t length = got->dims.size[last], wrong_before = survey->wrong;
    /* Unless an axis is stored in parts, a line's elements are evenly spaced. */
    const bool is_even = evidence->marks && !got->part_count && !evidence->dense->part_count;
    at[last] = 0;
    const int64_t first_mark = is_even ? view_offset(evidence->dense, at) : 0;
    const int64_t first = view_offset(got, at), step = is_even ? evidence->dense->stride[last] : 0;
    struct place line = {0};
    for (int64_t i = 0; i < length; i++) {
        at[last] = i;
        const enum mark mark =
            is_even ? mark_at(evidence->marks, first_mark + i * step) : evidence_mark(evidence, at);
        if (mark == MARK_RIGHT)
            continue;
        if (survey->wrong == wrong_before) {
            line = place_of(evidence, at, last);
            for (int axis = 0; axis < last; axis++)
                widen(&survey->extents[axis], at[axis], survey->wrong == 0);
        }
        widen(&survey->extents[last], i, survey->wrong == 0);
        struct place place =
            i < KEPT_COLUMNS ? columns[i] : place_with(evidence, (struct place){0}, last, i);
        place.at_border |= line.at_border;
        place.unreached |= line.unreached;
        for (int k = 0; k < 3; k++)
            place.band[k] += line.band[k];
        survey->unwritten += evidence->before && evidence_is_unwritten(evidence, at);
        note_wrong(walk, position + i,
                   is_even ? dtype_load_at(got->type, got->data, first + i * got->stride[last])
                           : view_get(got, at),
                   mark, &place);
    }
}

static void visit_all(struct walk *walk)
{
    struct shape lines = walk->evidence->got->dims;
    const int64_t length = lines.size[--lines.rank];
    struct place columns[KEPT_COLUMNS];
    for (int64_t i = 0; i < min64(length, KEPT_COLUMNS); i++)
        columns[i] = place_with(walk->evidence, (struct place){0}, lines.rank, i);
    int64_t at[REFOPS_MAX_RANK] = {0}, position = 0;
    do {
        visit_line(walk, at, position, columns);
        position += length;
    } while (shape_next(&lines, at));
}

/* count_sample for all the elements, whose counts are products of each axis's own. */
static void count_all(struct walk *walk)
{
    const struct shape *dims = &walk->evidence->got->dims;
    struct survey *survey = walk->survey;
    int64_t lines[3][BANDS] = {{0}}, inner = 1, planes = 1;
    survey->counted = 1;
    for (int axis = 0; axis < dims->rank; axis++) {
        const bool has_bands = axis >= AXIS_D && axis <= AXIS_W;
        int64_t counted = 0, border = 0;
        for (int64_t line = 0; line < dims->size[axis]; line++) {
            const struct place place = place_with(walk->evidence, (struct place){0}, axis, line);
            if (place.unreached && !survey->wrong_unreached)
                continue;
            widen(&survey->counted_extents[axis], line, counted++ == 0);
            border += place.at_border;
            if (has_bands)
                lines[axis - AXIS_D][place.band[axis - AXIS_D]]++;
        }
        survey->counted *= counted;
        inner *= counted - border;
        planes *= has_bands ? 1 : counted;
    }
    survey->border = survey->counted - inner;
    for (int d = 0; d < BANDS; d++)
        for (int h = 0; h < BANDS; h++)
            for (int w = 0; w < BANDS; w++)
                walk->bands.elements[d][h][w] = planes * lines[0][d] * lines[1][h] * lines[2][w];
}

void survey_take(const struct evidence *evidence, struct survey *survey)
{
    const struct shape *dims = &evidence->got->dims;
    struct walk walk = {.evidence = evidence, .survey = survey};
    *survey = (struct survey){.elements = shape_count(dims)};
    survey->looked_at = evidence_is_at_hand(evidence)
                            ? survey->elements
                            : min64(survey->elements, affordable_elements(evidence->problem));
    if (survey->looked_at == survey->elements && dims->rank > 0) {
        visit_all(&walk);
        count_all(&walk);
    } else {
        visit_sample(&walk);
        count_sample(&walk);
    }
    if (evidence->got->layout.rank > 0)
        survey->edges = edges_find(&walk.bands, dims);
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
