#include "run/fixture.h"

#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/names.h"
#include "run/guard.h"
#include "run/key_change.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Value, lo and hi; before, got and accepted; and the one that the kernel writes. */
enum { OUTPUT_COPIES = 7 };

refops_status fixture_plan(struct fixture *fixture, const struct case_spec *spec,
                           const refops_options *limits, refops_error *error)
{
    if (fixture->planned)
        return REFOPS_OK;
    const struct case_setup setup = {.run = *limits, .output_copies = OUTPUT_COPIES};
    refops_status status = case_plan(&fixture->data, spec, &setup, error);
    if (status == REFOPS_OK)
        status = resolved_call_make(&fixture->resolved, &fixture->data.problem, error);
    fixture->planned = status == REFOPS_OK;
    if (!fixture->planned)
        case_release(&fixture->data);
    return status;
}

static refops_status allocate_outputs(struct fixture *fixture, refops_error *error)
{
    struct actual *const copies[] = {&fixture->before, &fixture->got, &fixture->accepted};
    size_t sizes[MAX_OUTPUTS], total = 0;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *view = output_view(&fixture->data.problem, output);
        sizes[output] = view ? ((size_t)view_dense_bytes(view) + 7) / 8 * 8 : 0;
        total += sizes[output];
    }
    char *next = fixture->memory = malloc(COUNT_OF(copies) * total + 1);
    if (!next)
        return no_memory(error, "the outputs");
    for (size_t copy = 0; copy < COUNT_OF(copies); copy++)
        for (int output = 0; output < MAX_OUTPUTS; output++) {
            const struct view *view = output_view(&fixture->data.problem, output);
            copies[copy]->outputs[output] = view ? view_dense_like(view, next) : (struct view){0};
            next += sizes[output];
        }
    return REFOPS_OK;
}

refops_status fixture_load(struct fixture *fixture, refops_error *error)
{
    if (fixture->loaded)
        return REFOPS_OK;
    refops_status status = case_load(&fixture->data, error);
    if (status == REFOPS_OK)
        status = allocate_outputs(fixture, error);
    fixture->loaded = status == REFOPS_OK;
    return status;
}

refops_status fixture_expect(struct fixture *fixture, refops_error *error)
{
    if (fixture->has_expected)
        return REFOPS_OK;
    const refops_status status =
        expected_compute(&fixture->expected, &fixture->data.problem, NULL, error);
    fixture->has_expected = status == REFOPS_OK;
    if (!fixture->has_expected)
        expected_free(&fixture->expected);
    return status;
}

void fixture_release(struct fixture *fixture)
{
    if (fixture->has_expected)
        expected_free(&fixture->expected);
    if (fixture->planned) {
        resolved_call_free(&fixture->resolved);
        case_release(&fixture->data);
    }
    free(fixture->memory);
    fixture->memory = NULL;
    fixture->rewritten = false;
    fixture->planned = fixture->loaded = fixture->has_expected = fixture->has_accepted = false;
}

/* The values of a file cannot be drawn again, so each gives way to its negative or a neighbour. */
static void change_elements(const struct view *input)
{
    for (int64_t i = view_stored_count(input) - 1; i >= 0; i--) {
        const double value = dtype_load_at(input->type, input->data, i);
        dtype_store_at(input->type, input->data, i,
                       input->type->is_integer ? (double)((int64_t)value ^ 1) : -value);
    }
    block_padding_fill(input, 0);
}

static void repeat_first_slice(const struct view *input)
{
    const int axis = guard_repeating_axis(input);
    if (axis < 0)
        return;
    const size_t slice = (size_t)(input->stored_stride[axis] * input->type->bytes);
    const size_t period = slice * (size_t)input->stored.size[axis];
    char *bytes = input->data;
    for (size_t first = 0; first < (size_t)view_dense_bytes(input); first += period)
        for (size_t offset = slice; offset < period; offset += slice)
            memcpy(bytes + first + offset, bytes + first, slice);
}

static bool rewrite_inputs(struct fixture *fixture, enum variant variant)
{
    struct problem *problem = &fixture->data.problem;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view || !view->data || problem_writes(problem, role))
            continue;
        /* A changed index might name no pixel of its window. */
        if (role == ROLE_INDEX && variant == VARIANT_BROADCAST)
            return false;
        const bool from_file = variant == VARIANT_NEW_DATA && role != ROLE_INDEX &&
                               !case_generates(&fixture->data, role);
        if (variant == VARIANT_BROADCAST)
            repeat_first_slice(view);
        if (from_file)
            change_elements(view);
        fixture->rewritten = fixture->rewritten || from_file || variant == VARIANT_BROADCAST;
    }
    if (!fixture->rewritten)
        return true;
    problem_release(problem);
    return problem_prepare(problem, NULL) == REFOPS_OK;
}

static bool plan_accepted(struct fixture *fixture, const struct case_spec *spec,
                          const struct accepts *accepts, const refops_options *limits)
{
    struct case_spec allowed = *spec;
    accepts_add_allow(accepts, &allowed, ALLOW_DEFAULTS);
    fixture_release(fixture);
    return fixture_plan(fixture, &allowed, limits, NULL) == REFOPS_OK &&
           accepts_match(accepts, &fixture->data.problem, NULL);
}

/* The simplest activation that is not the case's own. */
static bool plan_new_act(struct fixture *fixture, struct case_spec *spec,
                         const struct problem *base, const struct accepts *accepts,
                         const refops_options *limits)
{
    const bool is_elemwise = key_applies(KEY_FN, base->op->id);
    const refops_fn own = is_elemwise ? base->elemwise.params.fn : base->conv.params.act;
    if (is_elemwise ? fn_is_binary(own) : !key_applies(KEY_ACT, base->op->id))
        return false;
    value_clear(spec, KEY_ALPHA);
    for (refops_fn act = 0; (int)act < FUNCTION_COUNT; act++)
        if (act != own && !fn_is_binary(act) &&
            case_set(spec, is_elemwise ? "fn" : "act", FUNCTIONS[act].name, NULL) == REFOPS_OK &&
            plan_accepted(fixture, spec, accepts, limits))
            return true;
    return false;
}

/* The same for the last stage that is an activation, and that `accepts` has another for. */
static bool plan_new_stage(struct fixture *fixture, struct case_spec spec,
                           const struct accepts *accepts, const refops_options *limits)
{
    for (int i = spec.stage_count - 1; i >= 0; i--) {
        struct case_spec own, other = {.op = REFOPS_ELEMWISE};
        case_get_stage(&spec, i, &own);
        const refops_fn fn = (refops_fn)value_number(&own, KEY_FN);
        if (own.op != REFOPS_ELEMWISE || fn_is_binary(fn))
            continue;
        for (refops_fn act = 0; (int)act < FUNCTION_COUNT; act++) {
            value_set_number(&other, KEY_FN, act);
            case_set_stage(&spec, i, &other);
            if (act != fn && !fn_is_binary(act) && plan_accepted(fixture, &spec, accepts, limits))
                return true;
        }
        case_set_stage(&spec, i, &own);
    }
    return false;
}

static void set_new_data(struct case_spec *spec, const struct fixture *base)
{
    value_set_number(spec, KEY_DATA, DATA_EXACT);
    value_set_number(spec, KEY_SEED, (int64_t)(base->data.recipe.seed % 1000000 + 1));
}

bool fixture_vary(struct fixture *fixture, const struct fixture *base, enum variant variant,
                  const struct accepts *accepts, const refops_options *limits)
{
    if (fixture->loaded && accepts_match(accepts, &fixture->data.problem, NULL))
        return true;
    struct case_spec spec = base->data.spec;
    set_new_data(&spec, base);
    bool made = variant == VARIANT_NEW_ACT
                    ? plan_new_stage(fixture, spec, accepts, limits) ||
                          plan_new_act(fixture, &spec, &base->data.problem, accepts, limits)
                    : plan_accepted(fixture, &spec, accepts, limits);
    made = made && fixture_load(fixture, NULL) == REFOPS_OK && rewrite_inputs(fixture, variant);
    if (!made)
        fixture_release(fixture);
    return made;
}

static bool negate_input(struct fixture *fixture, enum role role)
{
    struct problem *problem = &fixture->data.problem;
    const struct view *input = problem_view(problem, role);
    char *element = input->data;
    for (int64_t i = view_count(input); i > 0; i--, element += input->type->bytes) {
        const double value = -dtype_load(input->type, element);
        dtype_store(input->type, element,
                    fmax(fmin(value, input->type->highest), input->type->lowest));
    }
    fixture->rewritten = true;
    problem_release(problem);
    return problem_prepare(problem, NULL) == REFOPS_OK;
}

/* The tensor that a change negates: the bias, or a stage's b. ROLE_COUNT if it changes a key. */
static enum role negated_by(const struct case_spec *spec, unsigned change)
{
    if (change < KEY_COUNT)
        return change == KEY_BIAS && value_given(spec, KEY_BIAS) ? ROLE_BIAS : ROLE_COUNT;
    const struct source *b = &spec->stages[change - KEY_COUNT].b;
    return b->kind == SOURCE_NONE || b->kind == SOURCE_NUMBER
               ? ROLE_COUNT
               : role_of_stage((int)(change - KEY_COUNT));
}

bool fixture_change_key(struct fixture *fixture, const struct fixture *base, unsigned change,
                        const struct accepts *accepts, const refops_options *limits)
{
    const struct problem *problem = &base->data.problem;
    struct case_spec spec = base->data.spec;
    set_new_data(&spec, base);
    const enum role negated = negated_by(&spec, change);
    bool made = true;
    if (negated == ROLE_COUNT)
        made = change < KEY_COUNT ? change_key(&spec, problem, change)
                                  : change_stage(&spec, problem, (int)(change - KEY_COUNT));
    made = made && plan_accepted(fixture, &spec, accepts, limits) &&
           fixture_load(fixture, NULL) == REFOPS_OK && rewrite_inputs(fixture, VARIANT_NEW_DATA) &&
           (negated == ROLE_COUNT || negate_input(fixture, negated));
    if (!made)
        fixture_release(fixture);
    return made;
}
