#include "suite/staged.h"

#include "case/data.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"
#include "generate/random_case.h"
#include "generate/random_scales.h"
#include "suite/stage_fit.h"
#include "support/hash.h"

#include <stdlib.h>

enum { ATTEMPTS = 3 }; /* for each pattern */

bool staged_try(const struct case_spec *spec, const struct accepts *accepts, struct view *output)
{
    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    struct case_data data;
    const bool taken = case_plan(&data, spec, &setup, NULL) == REFOPS_OK &&
                       (!accepts || accepts_match(accepts, &data.problem, NULL));
    if (taken && output)
        *output = *problem_output(&data.problem);
    case_release(&data);
    return taken;
}

static struct source b_along(const struct view *result, unsigned axes, bool keeps_rank)
{
    struct source b = {.kind = SOURCE_SHAPE};
    for (int axis = 0; axis < result->stored.rank; axis++) {
        const int logical =
            result->layout.rank ? layout_logical_axis(result->layout.letter[axis]) : axis;
        const bool varies = axes >> logical & 1;
        const int64_t size = varies ? result->stored.size[axis] : 1;
        if (size > 1 || b.shape.rank > 0 || (varies && keeps_rank))
            b.shape.size[b.shape.rank++] = size;
    }
    return b;
}

struct source staged_b(const struct view *result, unsigned axes)
{
    return b_along(result, axes, false);
}

struct source staged_b_of_form(const struct view *result, const struct choice *form)
{
    return b_along(result, form_axes(form), true);
}

static double draw_from(const double *values, size_t count, struct rng *rng)
{
    return values[rng_between(rng, 0, (int64_t)count - 1)];
}

/* Per channel mostly; else whole, or along any axes. */
static unsigned draw_b_axes(struct rng *rng)
{
    static const unsigned USUAL[] = {1 << AXIS_C, 1 << AXIS_C, ~0U, ~(1U << AXIS_C),
                                     1 << AXIS_N | 1 << AXIS_C};
    return rng_percent(rng, 25) ? (unsigned)rng_between(rng, 1, 31) : RNG_PICK(rng, USUAL);
}

static void draw_bounds(struct case_spec *stage, struct rng *rng)
{
    const bool has_min = rng_percent(rng, 80);
    if (has_min)
        value_set(stage, KEY_CLAMP_MIN, (double)rng_between(rng, -10, 0) / 10);
    if (!has_min || rng_percent(rng, 75))
        value_set(stage, KEY_CLAMP_MAX, (double)rng_between(rng, 1, 10) / 10);
}

/* `forms` may be NULL. */
static struct source draw_b(const struct condition *forms, const struct view *result,
                            struct rng *rng)
{
    static const double CONSTANTS[] = {0.5, 2, -1.25, 0.1F, 0.7F, 3};
    const struct choice *form =
        forms && forms->count ? &forms->choices[rng_between(rng, 0, forms->count - 1)] : NULL;
    const int constant_percent = !form ? 25 : form->kind == CHOICE_SCALAR ? 50 : 0;
    if (rng_percent(rng, constant_percent) && !result->type->is_integer)
        return (struct source){.kind = SOURCE_NUMBER,
                               .number = draw_from(CONSTANTS, COUNT_OF(CONSTANTS), rng)};
    return form ? staged_b_of_form(result, form) : staged_b(result, draw_b_axes(rng));
}

static void draw_function(struct case_spec *stage, refops_fn fn, const struct pattern *keys,
                          const struct view *result, struct rng *rng)
{
    static const double ALPHAS[] = {0.1F, 0.25, 1.5};
    value_set_number(stage, KEY_FN, fn);
    if (fn_is_binary(fn))
        stage->sources[KEY_B] = draw_b(pattern_condition(keys, KEY_B), result, rng);
    if (FUNCTIONS[fn].activation.alpha != 0 && rng_percent(rng, 70))
        value_set(stage, KEY_ALPHA, draw_from(ALPHAS, COUNT_OF(ALPHAS), rng));
    if (fn == REFOPS_CLAMP && result->type->is_integer) {
        value_set(stage, KEY_CLAMP_MIN,
                  (double)(middle_of(result->type->id) - rng_between(rng, 0, 90)));
        value_set(stage, KEY_CLAMP_MAX,
                  (double)(middle_of(result->type->id) + rng_between(rng, 1, 90)));
    } else if (fn == REFOPS_CLAMP) {
        draw_bounds(stage, rng);
    }
}

/* The sizes that a pooling stage would slide over; none if it cannot. */
static struct shape image_of(const struct view *result)
{
    const struct shape *dims = &result->dims;
    const int rank = result->layout.rank ? result->layout.spatial_rank : dims->rank - 2;
    struct shape image = {.rank = rank >= 1 && rank <= SLOT_COUNT ? rank : 0};
    for (int i = 0; i < image.rank; i++)
        image.size[i] = dims->size[dims->rank - rank + i];
    return image;
}

/* That of the last dst_scale so far; 0 if there is none. */
static float scale_so_far(const struct case_spec *spec)
{
    float scale = (float)value_real(spec, KEY_DST_SCALE);
    for (int i = 0; i < spec->stage_count; i++) {
        struct case_spec stage;
        case_get_stage(spec, i, &stage);
        if (value_given(&stage, KEY_DST_SCALE))
            scale = (float)value_real(&stage, KEY_DST_SCALE);
    }
    return scale;
}

/* The stage requantises as the first operator does, and has zero points only if that has. */
static void draw_scales_of(struct case_spec *stage, const struct case_spec *spec,
                           refops_dtype dtype, struct rng *rng)
{
    const refops_fn fn = (refops_fn)value_number(stage, KEY_FN);
    const refops_elemwise_quant quant = draw_elemwise_quant(fn, dtype, scale_so_far(spec), rng);
    const bool has_zeros = value_number(spec, KEY_DST_ZERO) != 0;
    value_set(stage, KEY_DST_SCALE, quant.dst_scale);
    if (has_zeros)
        value_set(stage, KEY_DST_ZERO, quant.dst_zero);
    if (fn_is_binary(fn))
        value_set(stage, KEY_B_SCALE, quant.b_scale);
    if (fn_is_binary(fn) && has_zeros)
        value_set(stage, KEY_B_ZERO, quant.b_zero);
    if (value_given(spec, KEY_REQUANT) && !fn_is_inexact(fn))
        value_set_number(stage, KEY_REQUANT, value_number(spec, KEY_REQUANT));
}

/* Padding keeps the window within the image, however small that is. */
static void draw_square_window(struct case_spec *stage, const struct shape *image, struct rng *rng)
{
    const int64_t window = rng_between(rng, 2, 3), stride = rng_between(rng, 1, window), pad = 1;
    bool pads = rng_percent(rng, 30);
    for (int i = 0; i < image->rank; i++)
        pads |= image->size[i] < window;
    value_set_axes(stage, KEY_WINDOW, 1, &window);
    if (stride != window)
        value_set_axes(stage, KEY_STRIDE, 1, &stride);
    if (pads)
        value_set_axes(stage, KEY_PAD, 1, &pad);
}

/* Each axis has its own numbers. A window is dilated or padded, so that it always holds a pixel. */
static void draw_irregular_window(struct case_spec *stage, const struct shape *image,
                                  struct rng *rng)
{
    int64_t window[SLOT_COUNT], stride[SLOT_COUNT], dilation[SLOT_COUNT];
    int64_t pad[SLOT_COUNT], pad_end[SLOT_COUNT];
    for (int i = 0; i < image->rank; i++) {
        window[i] = rng_between(rng, 1, min64(image->size[i], 5));
        stride[i] = rng_between(rng, 1, window[i] + 1);
        dilation[i] = 2 * window[i] <= image->size[i] && rng_percent(rng, 30) ? 2 : 1;
        const int64_t most = dilation[i] == 1 && rng_percent(rng, 40) ? window[i] / 2 : 0;
        pad[i] = rng_between(rng, 0, most);
        pad_end[i] = rng_between(rng, 0, most);
    }
    value_set_axes(stage, KEY_WINDOW, image->rank, window);
    value_set_axes(stage, KEY_STRIDE, image->rank, stride);
    value_set_axes(stage, KEY_DILATION, image->rank, dilation);
    value_set_axes(stage, KEY_PAD, image->rank, pad);
    value_set_axes(stage, KEY_PAD_END, image->rank, pad_end);
}

static void draw_pool(struct case_spec *stage, const struct view *result, struct rng *rng)
{
    const struct shape image = image_of(result);
    value_set_number(stage, KEY_MODE, rng_between(rng, 0, REFOPS_POOL_AVG_EXCLUDE_PAD));
    if (image.rank > 0 && rng_percent(rng, 40))
        draw_irregular_window(stage, &image, rng);
    else
        draw_square_window(stage, &image, rng);
    if (rng_percent(rng, 25))
        value_set_number(stage, KEY_CEIL, 1);
}

static void draw_adaptive_pool(struct case_spec *stage, const struct view *result, struct rng *rng)
{
    int64_t out[SLOT_COUNT];
    const int count = rng_percent(rng, 40) ? (int)max64(image_of(result).rank, 1) : 1;
    for (int i = 0; i < count; i++)
        out[i] = rng_between(rng, 1, count > 1 ? 5 : 3);
    value_set_number(stage, KEY_MODE, rng_between(rng, 0, REFOPS_POOL_AVG));
    value_set_axes(stage, KEY_OUT, count, out);
}

static void draw_reduce(struct case_spec *stage, const struct view *result, struct rng *rng)
{
    value_set_number(stage, KEY_REDUCTION, rng_between(rng, REFOPS_REDUCE_SUM, REFOPS_REDUCE_MIN));
    if (result->stored.rank > 0)
        value_set_number(stage, KEY_AXES,
                         rng_between(rng, 1, ((int64_t)1 << result->stored.rank) - 1));
}

static int count_choices(stage_set set)
{
    int count = 0;
    for (; set; set &= set - 1)
        count++;
    return count;
}

/* Counts round the set, from its lowest bit. */
static stage_set choice_of(stage_set set, int index)
{
    stage_set rest = set;
    for (; index > 0; index--) {
        rest &= rest - 1;
        rest = rest ? rest : set;
    }
    return rest & -rest;
}

static bool append_stage(struct case_spec *spec, stage_set set, const struct pattern *keys,
                         struct rng *rng)
{
    struct view result;
    if (!staged_try(spec, NULL, &result))
        return false;
    /* A window has many forms, so it gets a share however many functions stand beside it. */
    const stage_set windows = set >> FUNCTION_COUNT << FUNCTION_COUNT;
    if (windows && rng_percent(rng, 30))
        set = windows;
    const stage_set chosen = choice_of(set, (int)rng_between(rng, 0, count_choices(set) - 1));
    const int bit = count_choices(chosen - 1);
    struct case_spec stage = {.op = bit < FUNCTION_COUNT ? REFOPS_ELEMWISE
                                                         : (refops_op)(bit - FUNCTION_COUNT)};
    if (stage.op == REFOPS_ELEMWISE)
        draw_function(&stage, (refops_fn)bit, keys, &result, rng);
    else if (stage.op == REFOPS_REDUCE)
        draw_reduce(&stage, &result, rng);
    else if (stage.op == REFOPS_ADAPTIVE_POOL)
        draw_adaptive_pool(&stage, &result, rng);
    else
        draw_pool(&stage, &result, rng);
    const struct shape image = image_of(&result);
    if (keys->count)
        stage_fit(&stage, keys, &result, &image, rng);
    if (stage.op == REFOPS_ELEMWISE && is_narrow_integer(result.type->id) &&
        scale_so_far(spec) != 0)
        draw_scales_of(&stage, spec, result.type->id, rng);
    case_set_stage(spec, spec->stage_count, &stage);
    return true;
}

static bool draw_stages(struct case_spec *spec, const struct accepts *accepts,
                        const struct pattern *pattern, struct rng *rng)
{
    bool made = pattern->op == spec->op;
    spec->stage_count = 0;
    for (int i = 0; made && i < pattern->stage_count; i++)
        made = append_stage(spec, pattern->stages[i], &pattern->stage_keys[i], rng);
    accepts_add_allow(accepts, spec, ALLOW_UNSET);
    return made && staged_try(spec, accepts, NULL);
}

bool staged_draw(struct case_spec *spec, const char *first, const struct accepts *accepts,
                 const struct pattern *pattern, struct rng *rng)
{
    if (case_parse(spec, first, NULL, NULL) != REFOPS_OK)
        return false;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (draw_stages(spec, accepts, pattern, rng))
            return true;
    return false;
}

/* The patterns take turns, from a random one of the operator's. */
static bool find_stages(struct case_spec *spec, const struct accepts *accepts, struct rng *rng)
{
    size_t first = 0;
    int64_t seen = 0;
    for (size_t i = 0; i < accepts->count; i++)
        if (accepts->patterns[i].op == spec->op && rng_between(rng, 0, seen++) == 0)
            first = i;
    for (size_t turn = 0; turn < ATTEMPTS * accepts->count; turn++)
        if (draw_stages(spec, accepts, &accepts->patterns[(first + turn) % accepts->count], rng))
            return true;
    return false;
}

refops_status staged_fit(struct suite *fitted, const struct accepts *accepts, refops_error *error)
{
    bool has_stages = false;
    for (size_t i = 0; i < accepts->count; i++)
        has_stages |= accepts->patterns[i].stage_count > 0;
    if (!has_stages)
        return REFOPS_OK;

    refops_status status = REFOPS_OK;
    size_t kept = 0;
    for (size_t i = 0; i < fitted->count; i++) {
        struct suite_case one = fitted->cases[i];
        if (one.freedom != KEEP_ALL) {
            struct case_spec spec;
            struct rng rng = rng_for(text_hash(one.line), 2);
            const bool found = case_parse(&spec, one.line, NULL, NULL) == REFOPS_OK &&
                               find_stages(&spec, accepts, &rng);
            free(one.line);
            one.line = found ? case_text(&spec, CASE_SUITE) : NULL;
            if (found && !one.line)
                status = no_memory(error, "a suite");
        }
        if (one.line)
            fitted->cases[kept++] = one;
    }
    fitted->count = kept;
    return status;
}

bool staged_pair(const struct pattern *pattern, int index, struct pattern *pair)
{
    int64_t most[2] = {1, 1}; /* choices at an even place, and at an odd one */
    for (int i = 0; i < pattern->stage_count; i++)
        most[i % 2] = max64(most[i % 2], count_choices(pattern->stages[i]));
    *pair = *pattern;
    for (int i = 0; i < pattern->stage_count; i++)
        pair->stages[i] =
            choice_of(pattern->stages[i], (int)(i % 2 ? index / most[0] : index % most[0]));
    return pattern->stage_count > 0 && index < most[0] * most[1];
}

bool staged_has_window(const struct pattern *pattern)
{
    stage_set all = 0;
    for (int i = 0; i < pattern->stage_count; i++)
        all |= pattern->stages[i];
    return all >> FUNCTION_COUNT != 0;
}
