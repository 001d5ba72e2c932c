#include "verdict/sample.h"

#include "core/error.h"
#include "core/integer.h"
#include "verdict/compare.h"
#include "verdict/spread.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t terms_per_element(const struct problem *problem)
{
    return max64(ceil_div(problem_plain_steps(problem), view_count(problem_output(problem))), 1);
}

/* Offsets at which kernels go wrong, whatever else is sampled. */
enum { RUN = 32, RUNS = 5, MAX_LANDMARKS = (1 << REFOPS_MAX_RANK) + RUNS * 2 * RUN };

struct landmarks {
    int64_t offsets[MAX_LANDMARKS]; /* sorted and distinct */
    size_t count;
};

static int compare_offsets(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void find_landmarks(const struct view *dense, struct landmarks *landmarks)
{
    int64_t *offsets = landmarks->offsets;
    size_t count = 0;
    for (int corner = 0; corner < 1 << dense->dims.rank; corner++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        for (int axis = 0; axis < dense->dims.rank; axis++)
            at[axis] = (corner >> axis & 1) * (dense->dims.size[axis] - 1);
        offsets[count++] = view_offset(dense, at);
    }

    /* The end, and where 32 bits wrap, whether they count elements or bytes. */
    const int64_t total = view_stored_count(dense), wrap = (int64_t)1 << 31,
                  bytes = dense->type->bytes;
    const int64_t centres[RUNS] = {total, wrap, 2 * wrap, wrap / bytes, 2 * wrap / bytes};
    for (int run = 0; run < RUNS; run++)
        for (int64_t offset = max64(centres[run] - RUN, 0);
             offset < min64(centres[run] + RUN, total); offset++)
            if (!block_padding_holds(dense, offset))
                offsets[count++] = offset;

    qsort(offsets, count, sizeof *offsets, compare_offsets);
    landmarks->count = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || offsets[i] != offsets[i - 1])
            offsets[landmarks->count++] = offsets[i];
}

static refops_status sample_offset(const struct problem *problem, int output,
                                   const struct view *dense, const struct view *got, int64_t offset,
                                   struct verdict *verdict, struct screen *screen,
                                   refops_error *error)
{
    struct wrong_element element = {0};
    locate_offset(dense, offset, element.at);
    const struct result result = problem_element(problem, dense->role, element.at, NULL);
    if (result.fault != FAULT_NONE)
        return problem_fault(problem, element.at, result.fault, error);
    element.got = view_get(got, element.at);
    element.value = result.value;
    element.accepted = result.stored;
    compare_element(problem, output, verdict->bits, &element, &verdict->outputs[output]);
    if (screen && !result.stored.nan)
        screen_element(screen, offset, element.got, result.value, result.stored.lo,
                       result.stored.hi);
    return REFOPS_OK;
}

/* Elements are counted in stored order, or in logical order if that leaves out padding. */
static int64_t offset_of(const struct view *dense, int64_t position)
{
    if (!view_is_padded(dense))
        return position;
    int64_t at[REFOPS_MAX_RANK] = {0};
    shape_unravel(&dense->dims, position, at);
    return view_offset(dense, at);
}

refops_status sample_output(const struct problem *problem, int output, const struct view *got,
                            int64_t count, const struct progress *progress, struct verdict *verdict,
                            struct screen *screen, refops_error *error)
{
    const struct view dense = view_dense_like(output_view(problem, output), NULL);
    const int64_t total = view_count(&dense);
    struct landmarks landmarks;
    find_landmarks(&dense, &landmarks);
    count = min64(count, total);

    const int64_t terms =
        saturating_mul(min64(count + (int64_t)landmarks.count, total), terms_per_element(problem));
    if (terms > problem->options.max_terms)
        return error_set(error, REFOPS_TOO_LARGE,
                         "the sample has %" PRId64 " terms, and the limit is %" PRId64
                         ". Take a smaller one, or raise --max-terms",
                         terms, problem->options.max_terms);

    refops_status status = REFOPS_OK;
    for (size_t i = 0; status == REFOPS_OK && i < landmarks.count; i++)
        status = sample_offset(problem, output, &dense, got, landmarks.offsets[i], verdict, screen,
                               error);
    for (int64_t i = 0; status == REFOPS_OK && i < count; i++) {
        const int64_t offset = offset_of(&dense, spread_position(total, count, i));
        if (!bsearch(&offset, landmarks.offsets, landmarks.count, sizeof offset, compare_offsets))
            status = sample_offset(problem, output, &dense, got, offset, verdict, screen, error);
        if (progress)
            progress->report(progress->user, (double)i / (double)count);
    }
    return status;
}
