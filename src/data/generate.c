/* Stored checksums depend on every value drawn here: a change needs a new name for `data`. */
#include "data/generate.h"

#include "core/integer.h"
#include "data/distribution.h"
#include "fast/processor.h"
#include "support/parallel.h"

#include <math.h>

const char *const DATA_NAMES[] = {"exact", "wide",      "normal",   "uniform", "special",
                                  "ramp",  "positive",  "negative", "ties",    "lowest",
                                  "large", "subnormal", "extreme",  NULL};

enum { BATCH = MOST_DRAWS, TASK_ELEMENTS = 32 * BATCH };
static const double SECONDS_PER_ELEMENT = 2e-9;

/* One tensor's independent streams. */
struct streams {
    uint64_t values, octaves, taps, replacements, slots;
};

/* FORM_STEPS and FORM_WIDE: +-k * unit. */
static void draw_multiples(const struct distribution *distribution, uint64_t stream,
                           struct batch *batch)
{
    const bool is_wide = distribution->form == FORM_WIDE;
    const struct ladder ladder = {
        .least = is_wide ? distribution->count : 1,
        .count = distribution->count,
        .set_bits = is_wide,
        .steps = {distribution->sign < 0 ? -distribution->unit : distribution->unit,
                  distribution->sign > 0 ? distribution->unit : -distribution->unit}};
    kernels_best()->draws->rungs(stream, &ladder, batch);
}

/* FORM_INTEGERS and FORM_EXTREMES. */
static void draw_integers(const struct distribution *distribution, uint64_t stream,
                          struct batch *batch)
{
    const int64_t width = (int64_t)distribution->highest - (int64_t)distribution->lowest;
    /* A ladder has at most 2^32 rungs. An odd step reaches all low bits. */
    const int64_t step =
        distribution->form == FORM_EXTREMES ? max64(width, 1) : ((width >> 32) + 1) | 1;
    const struct ladder ladder = {.count = width / step + 1,
                                  .base = distribution->lowest,
                                  .steps = {(double)step, (double)step}};
    kernels_best()->draws->rungs(stream, &ladder, batch);
}

/* FORM_NORMAL and FORM_UNIFORM. */
static void draw_reals(const struct distribution *distribution, uint64_t stream,
                       struct batch *batch)
{
    const struct draw_kernels *draws = kernels_best()->draws;
    double *values = batch->values;
    draws->fractions(stream, batch);
    if (distribution->form == FORM_NORMAL)
        draws->normal_quantiles(batch);

    if (distribution->type->is_integer) { /* four standard deviations either way fill the range */
        const double width = distribution->highest - distribution->lowest;
        for (int i = 0; i < batch->count; i++)
            values[i] = distribution->lowest +
                        fmin(fmax(floor((width + 1) * (values[i] + 4) / 8), 0), width);
        return;
    }
    draws->round(distribution->type->format, batch);
    for (int i = 0; i < batch->count && distribution->form == FORM_UNIFORM; i++)
        if (values[i] == 1)
            values[i] = 0;
}

/* Floats grow by a random power of two; half of all integers shrink by one. */
static void spread(const struct distribution *distribution, uint64_t stream, struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        const uint64_t bits = draw_bits(stream, batch->first + i);
        const double power = (double)((int64_t)1 << draw_below(bits, distribution->octaves + 1));
        if (!distribution->type->is_integer)
            batch->values[i] *= power;
        else if (bits & 1)
            batch->values[i] = floor(batch->values[i] / power);
    }
}

/* Each output channel has one tap at random in each third of its sum. */
static bool is_chosen_tap(const struct distribution *distribution, uint64_t stream,
                          struct place place)
{
    if (distribution->products <= 3)
        return true;
    const int64_t third = (3 * place.tap + 2) / distribution->products;
    const int64_t start = third * distribution->products / 3,
                  end = (third + 1) * distribution->products / 3;
    const uint64_t bits = draw_bits(stream, 3 * place.channel + third);
    return place.tap == start + (int64_t)(bits % (uint64_t)(end - start));
}

static void thin_out(const struct distribution *distribution, uint64_t stream,
                     const struct shape *dims, struct batch *batch)
{
    const struct view *filter = &distribution->conv->filter;
    for (int i = 0; i < batch->count; i++) {
        const struct place place = distribution_place(distribution, dims, batch->first + i);
        const int64_t index =
            distribution->ones == ONES_BY_SHARED_AXIS ? place.shared : place.channel;
        if (distribution->ones != ONES_NONE && index % 2 == distribution->ones_parity)
            batch->values[i] = copysign(1, batch->values[i]);
        if ((distribution->three_taps && !is_chosen_tap(distribution, stream, place)) ||
            (distribution->sparsity > 1 &&
             (place.tap + place.channel) % distribution->sparsity != 0))
            batch->values[i] = view_zero(filter, place.channel);
    }
}

/* A type without infinities has its largest number in their place. */
static double held_by(const struct dtype *type, double x)
{
    return isinf(x) && !type->infinity_bits ? copysign(type->highest, x) : x;
}

static double draw_special(const struct distribution *distribution, uint64_t bits)
{
    static const double SPECIALS[] = {NAN,      NAN,       NAN,       INFINITY,
                                      INFINITY, -INFINITY, -INFINITY, -0.0};
    if (distribution->type->is_integer)
        return bits & 1 ? distribution->lowest : distribution->highest;
    return held_by(distribution->type, SPECIALS[bits % COUNT_OF(SPECIALS)]);
}

static void replace(const struct distribution *distribution, const struct streams *streams,
                    int64_t elements, struct batch *batch)
{
    const bool highest = distribution->highest_loses;
    const double loser = distribution->type->is_integer
                             ? (highest ? distribution->highest : distribution->lowest)
                             : held_by(distribution->type, highest ? INFINITY : -INFINITY);
    for (int i = 0;
         (distribution->lowest_chance || distribution->special_chance) && i < batch->count; i++) {
        const uint64_t bits = draw_bits(streams->replacements, batch->first + i);
        if ((int64_t)(bits >> 32) < distribution->lowest_chance)
            batch->values[i] = loser;
        if ((int64_t)(bits >> 32) < distribution->special_chance)
            batch->values[i] = draw_special(distribution, bits);
    }
    for (int slot = 0; slot < 2; slot++) {
        const uint64_t bits = draw_bits(streams->slots, slot);
        const int64_t i = (int64_t)(draw_bits(bits, 0) % (uint64_t)elements) - batch->first;
        if ((int64_t)(bits >> 32) < distribution->special_slot_chance[slot] && i >= 0 &&
            i < batch->count)
            batch->values[i] = draw_special(distribution, bits);
    }
}

static void draw_batch(const struct distribution *distribution, const struct streams *streams,
                       const struct shape *dims, struct batch *batch)
{
    switch (distribution->form) {
    case FORM_STEPS:
    case FORM_WIDE: draw_multiples(distribution, streams->values, batch); break;
    case FORM_INTEGERS:
    case FORM_EXTREMES: draw_integers(distribution, streams->values, batch); break;
    case FORM_NORMAL:
    case FORM_UNIFORM: draw_reals(distribution, streams->values, batch); break;
    case FORM_RAMP:
        for (int i = 0; i < batch->count; i++)
            batch->values[i] = (double)(1 + (batch->first + i) % distribution->count);
        break;
    }
    if (distribution->octaves)
        spread(distribution, streams->octaves, batch);
    if (distribution->ones != ONES_NONE || distribution->three_taps || distribution->sparsity > 1)
        thin_out(distribution, streams->taps, dims, batch);
    replace(distribution, streams, shape_count(dims), batch);
}

/* The view with as many of its last logical axes as lie evenly in memory joined into one. */
static struct view join_last_axes(const struct view *view)
{
    struct view joined = *view;
    int64_t *size = joined.dims.size, *stride = joined.stride;
    int in_parts = -1; /* the last such axis */
    for (int i = 0; i < view->part_count; i++)
        in_parts = (int)max64(in_parts, view->parts[i].axis);
    if (joined.dims.rank == 0 || in_parts == joined.dims.rank - 1) {
        size[joined.dims.rank] = 1; /* runs of one element; a view in parts has room for this */
        stride[joined.dims.rank++] = 0;
    }
    for (int last = joined.dims.rank - 1; last - 1 > in_parts; last--) {
        if (size[last] == 1)
            stride[last] = stride[last - 1];
        else if (size[last - 1] > 1 && stride[last - 1] != stride[last] * size[last])
            break;
        size[last - 1] *= size[last];
        stride[last - 1] = stride[last];
        joined.dims.rank--;
    }
    return joined;
}

static void store_batch(const struct view *joined, const struct batch *batch)
{
    const int last = joined->dims.rank - 1;
    int64_t at[REFOPS_MAX_RANK] = {0};
    shape_unravel(&joined->dims, batch->first, at);
    struct run storage[BATCH];
    struct runs runs = {storage, 0};
    for (int64_t done = 0; done < batch->count;) {
        const int64_t run = min64(joined->dims.size[last] - at[last], batch->count - done);
        runs_add(&runs,
                 (struct run){view_offset(joined, at), joined->stride[last], (int)done, (int)run});
        done += run;
        at[last] += run - 1;
        shape_next(&joined->dims, at);
    }
    kernels_best()->store_rows(&(struct rows){joined, &runs, 0, 0, 1, BATCH}, batch->values);
}

/* All that is the same for a tensor's elements. */
struct order {
    struct distribution distribution;
    struct streams streams;
    const struct shape *dims;
    struct view joined;
};

static void generate_task(void *context, int worker, int64_t task)
{
    (void)worker;
    const struct order *order = context;
    const int64_t end = min64((task + 1) * TASK_ELEMENTS, shape_count(order->dims));
    struct batch batch = {.first = task * TASK_ELEMENTS};
    for (; batch.first < end; batch.first += BATCH) {
        batch.count = (int)min64(BATCH, end - batch.first);
        draw_batch(&order->distribution, &order->streams, order->dims, &batch);
        store_batch(&order->joined, &batch);
    }
}

void generate_tensor(const struct problem *problem, const struct recipe *recipe,
                     const struct view *target)
{
    const uint64_t tensor = draw_stream(recipe->seed, role_name(target->role));
    struct order order = {distribution_make(problem, recipe, target->role),
                          {draw_bits(tensor, 0), draw_bits(tensor, 1), draw_bits(tensor, 2),
                           draw_bits(tensor, 3), draw_bits(tensor, 4)},
                          &target->dims,
                          join_last_axes(target)};
    const int64_t count = view_count(target);
    const int threads = dtype_is_packed(target->type) ? 1 : problem->options.threads;
    const int workers = parallel_workers(threads, (double)count * SECONDS_PER_ELEMENT);
    parallel_run(
        &(struct job){ceil_div(count, TASK_ELEMENTS), workers, generate_task, &order, NULL});
}

double generate_scale_factor(const struct recipe *recipe, int64_t channel, bool whole_powers)
{
    /* Steps of about 0.38 of the way round visit all 1024 levels. */
    const uint64_t level = draw_stream(recipe->seed, "filter_scale") + 391 * (uint64_t)channel;
    return whole_powers ? ldexp(0.25, (int)(level % 1024 / 256))
                        : 0.5 + (double)(level % 1024) / 1024;
}
