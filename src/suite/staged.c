#include "suite/staged.h"

#include "accepts/pattern.h"
#include "case/data.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"
#include "generate/random_case.h"
#include "suite/cover.h"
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

struct source staged_b(const struct view *result, unsigned axes)
{
    struct source b = {.kind = SOURCE_SHAPE};
    for (int axis = 0; axis < result->stored.rank; axis++) {
        const int logical =
            result->layout.rank ? layout_logical_axis(result->layout.letter[axis]) : axis;
        const int64_t size = axes >> logical & 1 ? result->stored.size[axis] : 1;
        if (size > 1 || b.shape.rank > 0)
            b.shape.size[b.shape.rank++] = size;
    }
    return b;
}

static double draw_from(const double *values, size_t count, struct rng *rng)
{
    return values[rng_between(rng, 0, (int64_t)count - 1)];
}

static void draw_function(struct case_spec *stage, refops_fn fn, const struct view *result,
                          struct rng *rng)
{
    static const double CONSTANTS[] = {0.5, 2, -1.25, 0.1F, 0.7F, 3}, ALPHAS[] = {0.1F, 0.25, 1.5};
    static const unsigned AXES[] = {1 << AXIS_C, 1 << AXIS_C, ~0U, ~(1U << AXIS_C),
                                    1 << AXIS_N | 1 << AXIS_C};
    value_set_number(stage, KEY_FN, fn);
    if (fn_is_binary(fn) && rng_percent(rng, 25) && !result->type->is_integer)
        stage->sources[KEY_B] = (struct source){
            .kind = SOURCE_NUMBER, .number = draw_from(CONSTANTS, COUNT_OF(CONSTANTS), rng)};
    else if (fn_is_binary(fn))
        stage->sources[KEY_B] = staged_b(result, AXES[rng_between(rng, 0, COUNT_OF(AXES) - 1)]);
    if (FUNCTIONS[fn].activation.alpha != 0 && rng_percent(rng, 70))
        value_set(stage, KEY_ALPHA, draw_from(ALPHAS, COUNT_OF(ALPHAS), rng));
    if (fn == REFOPS_CLAMP && result->type->is_integer) {
        value_set(stage, KEY_CLAMP_MIN,
                  (double)(middle_of(result->type->id) - rng_between(rng, 0, 90)));
        value_set(stage, KEY_CLAMP_MAX,
                  (double)(middle_of(result->type->id) + rng_between(rng, 1, 90)));
    } else if (fn == REFOPS_CLAMP) {
        value_set(stage, KEY_CLAMP_MIN, (double)rng_between(rng, -10, 0) / 10);
        value_set(stage, KEY_CLAMP_MAX, (double)rng_between(rng, 1, 10) / 10);
    }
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
static void draw_pool(struct case_spec *stage, const struct view *result, struct rng *rng)
{
    const int64_t window = rng_between(rng, 2, 3), stride = rng_between(rng, 1, window), pad = 1;
    const struct shape *dims = &result->dims;
    const int spatial_rank = result->layout.rank ? result->layout.spatial_rank : dims->rank - 2;
    bool pads = rng_percent(rng, 30);
    for (int i = 1; i <= spatial_rank; i++)
        pads |= dims->size[dims->rank - i] < window;
    value_set_number(stage, KEY_MODE, rng_between(rng, 0, REFOPS_POOL_AVG_EXCLUDE_PAD));
    value_set_axes(stage, KEY_WINDOW, 1, &window);
    if (stride != window)
        value_set_axes(stage, KEY_STRIDE, 1, &stride);
    if (pads)
        value_set_axes(stage, KEY_PAD, 1, &pad);
}

static void draw_adaptive_pool(struct case_spec *stage, struct rng *rng)
{
    const int64_t out = rng_between(rng, 1, 3);
    value_set_number(stage, KEY_MODE, rng_between(rng, 0, REFOPS_POOL_AVG));
    value_set_axes(stage, KEY_OUT, 1, &out);
}

static void draw_reduce(struct case_spec *stage, const struct view *result, struct rng *rng)
{
    value_set_number(stage, KEY_REDUCTION, rng_between(rng, REFOPS_REDUCE_SUM, REFOPS_REDUCE_MIN));
    if (result->stored.rank > 0)
        value_set_number(stage, KEY_AXES,
                         rng_between(rng, 1, ((int64_t)1 << result->stored.rank) - 1));
}

static bool append_stage(struct case_spec *spec, stage_set set, struct rng *rng)
{
    struct view result;
    if (!staged_try(spec, NULL, &result))
        return false;
    int bit;
    do
        bit = (int)rng_between(rng, 0, FUNCTION_COUNT + OP_COUNT - 1);
    while (!(set >> bit & 1));
    struct case_spec stage = {.op = bit < FUNCTION_COUNT ? REFOPS_ELEMWISE
                                                         : (refops_op)(bit - FUNCTION_COUNT)};
    if (stage.op == REFOPS_ELEMWISE)
        draw_function(&stage, (refops_fn)bit, &result, rng);
    else if (stage.op == REFOPS_REDUCE)
        draw_reduce(&stage, &result, rng);
    else if (stage.op == REFOPS_ADAPTIVE_POOL)
        draw_adaptive_pool(&stage, rng);
    else
        draw_pool(&stage, &result, rng);
    if (stage.op == REFOPS_ELEMWISE && is_narrow_integer(result.type->id) &&
        scale_so_far(spec) != 0)
        draw_scales_of(&stage, spec, result.type->id, rng);
    case_set_stage(spec, spec->stage_count, &stage);
    return true;
}

/* The patterns take turns, from a random one of the operator's. */
static bool find_stages(struct case_spec *spec, const struct accepts *accepts, struct rng *rng)
{
    size_t first = 0;
    int64_t seen = 0;
    for (size_t i = 0; i < accepts->count; i++)
        if (accepts->patterns[i].op == spec->op && rng_between(rng, 0, seen++) == 0)
            first = i;
    for (size_t turn = 0; turn < ATTEMPTS * accepts->count; turn++) {
        const struct pattern *pattern = &accepts->patterns[(first + turn) % accepts->count];
        bool made = pattern->op == spec->op;
        spec->stage_count = 0;
        for (int i = 0; made && i < pattern->stage_count; i++)
            made = append_stage(spec, pattern->stages[i], rng);
        if (made && staged_try(spec, accepts, NULL))
            return true;
    }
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
        if (one.freedom != KEEP_ALL || one.place == DESIGNED_PLACE) {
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
