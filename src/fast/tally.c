#include "fast/tally.h"

#include "verdict/compare.h"
#include "verdict/marks.h"

#include <math.h>

struct judging judging_of(const struct problem *problem, int output, const struct view *got,
                          bool bits)
{
    struct judging judging = {.problem = problem,
                              .output = output,
                              .bits = bits,
                              .dense = view_dense_like(output_view(problem, output), NULL),
                              .got = *got};
    judging.got.zero = 0; /* results are compared as they are stored */
    judging.got.zeros = NULL;
    return judging;
}

void tally_start(struct tally *tally, const struct judging *judging)
{
    tally->counts = (struct output_verdict){0};
    tally->screen = judging->screen ? *judging->screen : (struct screen){0};
}

void tally_merge(struct tally *tally, const struct tally *more)
{
    compare_merge(&tally->counts, &more->counts);
    screen_merge(&tally->screen, &more->screen);
}

/* Marks for one word, which other threads may be marking too. */
struct pending_marks {
    int64_t word;
    uint64_t bits;
};

static void flush_marks(const struct judging *judging, struct pending_marks pending)
{
    if (pending.bits && judging->marks)
        __atomic_fetch_or(&judging->marks[pending.word], pending.bits, __ATOMIC_RELAXED);
}

static inline void add_mark(const struct judging *judging, struct pending_marks *pending,
                            int64_t offset, struct range accepted, double got)
{
    if (offset / MARKS_PER_WORD != pending->word) {
        flush_marks(judging, *pending);
        *pending = (struct pending_marks){offset / MARKS_PER_WORD, 0};
    }
    pending->bits |= mark_bits(mark_of_wrong(judging->got.type, accepted, got), offset);
}

static double as_stored(const struct dtype *type, double x)
{
    uint64_t element = 0;
    dtype_store_at(type, &element, 0, x);
    return dtype_load_at(type, &element, 0);
}

/* `lo` and `hi` are encoded, and `element` has its coordinates, result and value. */
static void tally_element(struct tally *tally, const struct judging *judging, int64_t offset,
                          struct wrong_element element, double lo, double hi)
{
    const struct dtype *type = judging->dense.type;
    lo = as_stored(type, lo);
    hi = as_stored(type, hi);
    element.value = as_stored(type, element.value);
    element.accepted = stored_range_decode(type, lo, hi);
    struct pending_marks pending = {0};
    if (!compare_element(judging->problem, judging->output, judging->bits, &element,
                         &tally->counts))
        add_mark(judging, &pending, offset, element.accepted, element.got);
    else if (judging->screen)
        screen_element(&tally->screen, offset, element.got, element.value, lo, hi);
    flush_marks(judging, pending);
}

void tally_result(struct tally *tally, const struct judging *judging, const int64_t *at,
                  struct result result)
{
    struct wrong_element element = {.got = view_get(&judging->got, at), .value = result.value};
    for (int axis = 0; axis < judging->dense.dims.rank; axis++)
        element.at[axis] = at[axis];
    double lo = 0, hi = 0;
    stored_range_encode(judging->dense.type, result.stored, &lo, &hi);
    tally_element(tally, judging, view_offset(&judging->dense, at), element, lo, hi);
}

/* Whether the element is a wrong number that only needs counting, as most of a wrong result are. */
static bool is_lesser_error(const struct output_verdict *counts, double got, double lo, double hi)
{
    if (counts->worst_count < WORST_KEPT || !(lo <= hi) || !isfinite(hi - lo))
        return false;
    const double distance = lo - got > got - hi ? lo - got : got - hi;
    return distance > 0 && distance < counts->worst[WORST_KEPT - 1].distance;
}

void tally_row(struct tally *tally, const struct judging *judging, const struct kernels *kernels,
               const struct judged_row *row)
{
    const struct result_row *results = &row->results;
    struct screen *screen = judging->screen && !tally->counts.wrong ? &tally->screen : NULL;
    const struct comparing how = {.bits = judging->bits,
                                  .only_single = judging->output == OUTPUT_INDEX,
                                  .least_excess = judging->is_calm ? 1
                                                  : screen         ? screen_least_excess(screen)
                                                                   : 0};
    const int left =
        kernels->compare(results, row->got, &how, &tally->counts, screen, row->columns);

    struct pending_marks pending = {0};
    const struct run *run = row->runs->run;
    for (int i = 0; i < left; i++) {
        const int column = row->columns[i];
        while (column >= run->cell + run->count)
            run++;
        const int64_t offset = row->offset + run->offset + (column - run->cell) * run->step;
        const double got = row->got[column], lo = results->lo[column], hi = results->hi[column];
        if (!judging->bits && is_lesser_error(&tally->counts, got, lo, hi)) {
            tally->counts.wrong++;
            tally->counts.held_to_value += lo == hi;
            tally->counts.held_to_interval += lo != hi;
            add_mark(judging, &pending, offset, (struct range){lo, hi, false}, got);
            continue;
        }
        struct wrong_element element = {.got = got, .value = results->value[column]};
        locate_offset(&judging->dense, offset, element.at);
        tally_element(tally, judging, offset, element, lo, hi);
    }
    flush_marks(judging, pending);
}
