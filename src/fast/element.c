#include "fast/element.h"

#include "core/integer.h"
#include "fast/conv_resum.h"
#include "fast/operators.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 512 };       /* the terms that are summed at a time */
enum { FEWEST_TERMS = 24 }; /* below this the plain loop is as quick */

/* What one axis of the grid adds to the offsets of a product's factors. */
struct step {
    int64_t image, other;
    bool padding;
};

static struct step pixel_step(const struct view *image, int axis, int64_t cell, int64_t other)
{
    const int64_t size = image->dims.size[axis];
    const bool inside = cell >= 0 && cell < size;
    if (!inside && image->pad_mode == REFOPS_PAD_ZEROS)
        return (struct step){0, other, true};
    const int64_t pixel = inside ? cell : pad_source(image->pad_mode, cell, size);
    return (struct step){axis_offset(image, axis, pixel), other, false};
}

/* Turn `i` of the plain loop over a spatial axis, for the output `at`. */
static struct step spatial_step(const struct conv *conv, const int64_t *at, int axis, int64_t i)
{
    const struct view *image = conv_factor(conv, 0), *other = conv_factor(conv, 1);
    const refops_axis *along = axis == AXIS_D ? &conv->d : axis == AXIS_H ? &conv->h : &conv->w;
    if (conv->direction == CONV_BACKWARD_DATA) {
        const int64_t place = along->taps - 1 - i;
        return pixel_step(image, axis, axis_output(along, at[axis], place),
                          axis_offset(other, axis, conv_place(conv, along, place)));
    }
    const bool forward = conv->direction == CONV_FORWARD;
    const int64_t output = forward ? at[axis] : i, tap = forward ? i : at[axis];
    const int64_t cell =
        output * along->stride - along->pad_begin + conv_place(conv, along, tap) * along->dilation;
    return pixel_step(image, axis, cell, axis_offset(other, axis, i));
}

/* All the turns of the loop over channels, or in a filter gradient over images. */
static void find_plane_steps(const struct conv *conv, const int64_t *at, struct step *steps,
                             int64_t count)
{
    const struct view *image = conv_factor(conv, 0), *other = conv_factor(conv, 1);
    const int64_t ics = conv->ic_per_group, ocs = conv->oc_per_group;
    /* Each factor's first two coordinates, and which of them the loop counts up. */
    int64_t x[2] = {at[AXIS_N], at[AXIS_C] / ocs * ics}, w[2] = {at[AXIS_C], 0};
    int x_axis = 1, w_axis = 1;
    if (conv->direction == CONV_BACKWARD_DATA) {
        x[1] = w[0] = at[AXIS_C] / ics * ocs;
        w[1] = at[AXIS_C] % ics;
        w_axis = 0;
    } else if (conv->direction == CONV_BACKWARD_FILTER) {
        x[0] = w[0] = x_axis = w_axis = 0;
        x[1] = at[AXIS_O] / ocs * ics + at[AXIS_I];
        w[1] = at[AXIS_O];
    }
    const int64_t x_start = axis_offset(image, !x_axis, x[!x_axis]);
    const int64_t w_start = axis_offset(other, !w_axis, w[!w_axis]);
    for (int64_t i = 0; i < count; i++)
        steps[i] = (struct step){x_start + axis_offset(image, x_axis, x[x_axis] + i),
                                 w_start + axis_offset(other, w_axis, w[w_axis] + i), false};
}

/* The turns of one axis of the grid, whose products lie `pitch` apart. */
struct loop {
    const struct step *steps;
    int64_t count, pitch;
};

/* The longest comes first. The grid's spatial axes go from w outward, and its other one is
 * innermost only in a forward sum. */
static void find_loops(const struct probe *probe, struct step *steps, struct loop *loops)
{
    const struct conv *conv = &probe->problem->conv;
    int64_t pitch = 1;
    for (int axis = 0; axis < TERM_AXES; axis++) {
        const int spatial = conv->direction == CONV_FORWARD ? axis - 1 : axis;
        const struct loop loop = {steps, probe->terms.size[axis], pitch};
        if (spatial < 0 || spatial == 3)
            find_plane_steps(conv, probe->at, steps, loop.count);
        for (int64_t i = 0; spatial >= 0 && spatial < 3 && i < loop.count; i++)
            steps[i] = spatial_step(conv, probe->at, AXIS_W - spatial, i);
        const bool is_longest = axis == 0 || loop.count > loops[0].count;
        loops[axis] = axis > 0 && is_longest ? loops[0] : loop;
        if (is_longest)
            loops[0] = loop;
        steps += loop.count;
        pitch *= loop.count;
    }
}

static inline float load_factor(const struct view *view, int64_t offset, bool is_f32)
{
    float x = 0;
    if (!is_f32)
        return (float)dtype_load_at(view->type, view->data, offset);
    memcpy(&x, (const char *)view->data + offset * (int64_t)sizeof x, sizeof x);
    return x;
}

/* Padding gives zeros. Returns whether it met a factor that is not finite. */
static inline bool gather_line(const struct conv *conv, struct step start, struct loop line,
                               float zero, struct factors *products, bool is_f32)
{
    const struct view *image = conv_factor(conv, 0), *other = conv_factor(conv, 1);
    bool wild = false;
    for (int64_t i = 0; i < line.count; i++) {
        const struct step step = line.steps[i];
        const float w = load_factor(other, start.other + step.other, is_f32) - zero;
        if (start.padding || step.padding) {
            products[i * line.pitch] = (struct factors){0, 0};
            wild |= !isfinite(w);
        } else {
            products[i * line.pitch] =
                (struct factors){load_factor(image, start.image + step.image, is_f32), w};
        }
    }
    return wild;
}

static bool gather(const struct conv *conv, const int64_t *at, const struct loop *loops,
                   struct factors *products)
{
    /* Beside floats, only the weights of conv and conv_transpose have a zero point. */
    const float zero = (float)view_zero(&conv->filter, at[AXIS_C]);
    const bool is_f32 = conv_factor(conv, 0)->type->storage == STORED_FLOAT &&
                        conv_factor(conv, 1)->type->storage == STORED_FLOAT;
    const struct shape outer = {3, {loops[3].count, loops[2].count, loops[1].count}};
    int64_t turns[REFOPS_MAX_RANK] = {0};
    bool wild = false;
    do {
        struct step start = {0};
        struct factors *first = products;
        for (int i = 0; i < outer.rank; i++) {
            const struct step step = loops[3 - i].steps[turns[i]];
            start = (struct step){start.image + step.image, start.other + step.other,
                                  start.padding || step.padding};
            first += turns[i] * loops[3 - i].pitch;
        }
        wild |= is_f32 ? gather_line(conv, start, loops[0], zero, first, true)
                       : gather_line(conv, start, loops[0], zero, first, false);
    } while (shape_next(&outer, turns));
    return wild;
}

/* The plain accumulator takes the products with a factor that is subnormal or not finite. */
static void add_piece(const struct conv *conv, const struct kernels *kernels,
                      const struct factors *products, int count, struct sum *sum)
{
    const struct view *image = conv_factor(conv, 0), *other = conv_factor(conv, 1);
    const double x_normal = matrix_least_normal(&conv->numerics, image->type);
    const double w_normal = matrix_least_normal(&conv->numerics, other->type);
    double x[PIECE + ROW_SLACK], w[PIECE + ROW_SLACK], scratch[PIECE + ROW_SLACK];
    for (int i = 0; i < count; i++) {
        x[i] = products[i].x;
        w[i] = products[i].w;
    }
    for (int i = count; i < count + ROW_SLACK; i++)
        x[i] = w[i] = 0;
    for (int i = 0; x_normal + w_normal > 0 && i < count; i++) {
        if (x[i] * w[i] != 0 && (fabs(x[i]) < x_normal || fabs(w[i]) < w_normal)) {
            sum_add_product(sum, (struct operand){.value = x[i], .view = image},
                            (struct operand){.value = w[i], .view = other});
            x[i] = w[i] = 0;
        }
    }
    struct split_products split;
    kernels->split_products(x, w, count, scratch, &split);
    sum_add_split(sum, &split);
    for (int i = 0; !split.all_finite && i < count; i++)
        if (!isfinite(x[i] * w[i]))
            sum_add_product(sum, (struct operand){.value = x[i], .view = image},
                            (struct operand){.value = w[i], .view = other});
}

static void add_gathered(struct probe *probe, bool may_be_nan)
{
    const struct conv *conv = &probe->problem->conv;
    const struct kernels *kernels = kernels_best();
    const int64_t count = probe->terms.in_grid;
    struct sum sum;
    sum_start(&sum, &conv->numerics, NULL);
    sum.facts.may_be_nan = may_be_nan;
    for (int64_t first = 0; first < count; first += PIECE)
        add_piece(conv, kernels, probe->products + first, (int)min64(PIECE, count - first), &sum);
    probe->terms.count = count;
    sum.trace = &probe->trace; /* which records the addends */
    conv_add_addends(conv, &sum, probe->at);
    probe->facts = conv_sum_facts(conv, probe->at, &sum);
}

static bool read_sum(struct probe *probe)
{
    const int64_t *size = probe->terms.size;
    struct step *steps = malloc((size_t)(size[0] + size[1] + size[2] + size[3]) * sizeof *steps);
    if (!steps)
        return false;
    struct loop loops[TERM_AXES];
    find_loops(probe, steps, loops);
    add_gathered(probe, gather(&probe->problem->conv, probe->at, loops, probe->products));
    free(steps);
    return true;
}

static bool is_known(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    const struct numerics *numerics = &conv->numerics;
    return !problem->options.plain && probe_applies(problem) && fast_operator_for(problem) &&
           conv_most_passes(conv) == 1 && !numerics->operands && !numerics->ftz &&
           numerics->transform == REFOPS_TRANSFORM_NONE;
}

refops_status fast_probe_open(struct probe *probe, const struct problem *problem,
                              refops_error *error)
{
    const refops_status status = probe_open(probe, problem, error);
    probe->shortcut = is_known(problem) ? read_sum : NULL;
    return status;
}

void fast_probe_add_again(struct probe *probe)
{
    add_gathered(probe, probe->facts.may_be_nan);
}

struct result fast_element(const struct problem *problem, enum role role, const int64_t *at)
{
    const bool is_one_sum = !problem->op->pools && !chain_pools(&problem->chain);
    if (!is_one_sum || !is_known(problem) || conv_element_products(&problem->conv) < FEWEST_TERMS)
        return problem_element(problem, role, at, NULL);
    struct probe probe;
    const bool was_read =
        fast_probe_open(&probe, problem, NULL) == REFOPS_OK && probe_read(&probe, at, 0);
    probe_close(&probe);
    if (!was_read)
        return problem_element(problem, role, at, NULL);
    struct result result = conv_finish(&problem->conv, at, &probe.facts, NULL);
    for (int i = 0; i < problem->chain.count; i++)
        result = stage_function(&problem->chain.stages[i], at, result, NULL);
    return problem_stored(problem, result);
}
