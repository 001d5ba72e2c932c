#include "harness/subject.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/names.h"
#include "harness/guard.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Value, lo and hi; before, got and accepted; and the one that the kernel writes. */
enum { OUTPUT_COPIES = 7 };

refops_status subject_plan(struct subject *subject, const struct case_spec *spec,
                           const refops_options *limits, refops_error *error)
{
    if (subject->planned)
        return REFOPS_OK;
    const struct case_setup setup = {.run = *limits, .output_copies = OUTPUT_COPIES};
    refops_status status = case_plan(&subject->data, spec, &setup, error);
    if (status == REFOPS_OK)
        status = resolved_call_make(&subject->resolved, &subject->data.problem, error);
    subject->planned = status == REFOPS_OK;
    if (!subject->planned)
        case_release(&subject->data);
    return status;
}

static refops_status allocate_outputs(struct subject *subject, refops_error *error)
{
    struct results *const copies[] = {&subject->before, &subject->got, &subject->accepted};
    size_t sizes[MAX_OUTPUTS], total = 0;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *view = output_view(&subject->data.problem, output);
        sizes[output] = view ? ((size_t)view_dense_bytes(view) + 7) / 8 * 8 : 0;
        total += sizes[output];
    }
    char *next = subject->memory = malloc(COUNT_OF(copies) * total + 1);
    if (!next)
        return no_memory(error, "the outputs");
    for (size_t copy = 0; copy < COUNT_OF(copies); copy++)
        for (int output = 0; output < MAX_OUTPUTS; output++) {
            const struct view *view = output_view(&subject->data.problem, output);
            copies[copy]->outputs[output] = view ? view_dense_like(view, next) : (struct view){0};
            next += sizes[output];
        }
    return REFOPS_OK;
}

refops_status subject_load(struct subject *subject, refops_error *error)
{
    if (subject->loaded)
        return REFOPS_OK;
    refops_status status = case_load(&subject->data, error);
    if (status == REFOPS_OK)
        status = allocate_outputs(subject, error);
    subject->loaded = status == REFOPS_OK;
    return status;
}

refops_status subject_expect(struct subject *subject, refops_error *error)
{
    if (subject->has_expected)
        return REFOPS_OK;
    const refops_status status =
        expected_compute(&subject->expected, &subject->data.problem, NULL, error);
    subject->has_expected = status == REFOPS_OK;
    if (!subject->has_expected)
        expected_free(&subject->expected);
    return status;
}

void subject_release(struct subject *subject)
{
    if (subject->has_expected)
        expected_free(&subject->expected);
    if (subject->planned) {
        resolved_call_free(&subject->resolved);
        case_release(&subject->data);
    }
    free(subject->memory);
    subject->memory = NULL;
    subject->rewritten = false;
    subject->planned = subject->loaded = subject->has_expected = subject->has_accepted = false;
}

/* The values of a file cannot be drawn again, so each gives way to its negative or a neighbour. */
static void change_elements(const struct view *input)
{
    char *element = input->data;
    for (int64_t i = view_count(input); i > 0; i--, element += input->type->bytes) {
        const double value = dtype_load(input->type, element);
        dtype_store(input->type, element,
                    input->type->is_integer ? (double)((int64_t)value ^ 1) : -value);
    }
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

static bool rewrite_inputs(struct subject *subject, enum variant variant)
{
    struct problem *problem = &subject->data.problem;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view || !view->data || problem_writes(problem, role))
            continue;
        const bool from_file = variant == VARIANT_NEW_DATA && !case_generates(&subject->data, role);
        if (variant == VARIANT_BROADCAST)
            repeat_first_slice(view);
        if (from_file)
            change_elements(view);
        subject->rewritten = subject->rewritten || from_file || variant == VARIANT_BROADCAST;
    }
    if (!subject->rewritten)
        return true;
    problem_release(problem);
    return problem_prepare(problem, NULL) == REFOPS_OK;
}

static bool plan_accepted(struct subject *subject, const struct case_spec *spec,
                          const struct accepts *accepts, const refops_options *limits)
{
    subject_release(subject);
    return subject_plan(subject, spec, limits, NULL) == REFOPS_OK &&
           accepts_match(accepts, &subject->data.problem, NULL);
}

/* The simplest activation that is not the case's own. */
static bool plan_new_act(struct subject *subject, struct case_spec *spec,
                         const struct problem *base, const struct accepts *accepts,
                         const refops_options *limits)
{
    const bool is_elemwise = base->op->id == REFOPS_ELEMWISE;
    const refops_fn own = is_elemwise ? base->elemwise.params.fn : base->conv.params.act;
    if (is_elemwise ? fn_is_binary(own) : !key_applies(KEY_ACT, base->op->id))
        return false;
    for (refops_fn act = 0; ACT_NAMES[act]; act++)
        if (act != own &&
            case_set(spec, is_elemwise ? "fn" : "act", ACT_NAMES[act], NULL) == REFOPS_OK &&
            plan_accepted(subject, spec, accepts, limits))
            return true;
    return false;
}

bool subject_vary(struct subject *subject, const struct subject *base, enum variant variant,
                  const struct accepts *accepts, const refops_options *limits)
{
    if (subject->loaded && accepts_match(accepts, &subject->data.problem, NULL))
        return true;
    struct case_spec spec = base->data.spec;
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, base->data.recipe.seed % 1000000 + 1);
    bool made = case_set(&spec, "data", DATA_NAMES[DATA_EXACT], NULL) == REFOPS_OK &&
                case_set(&spec, "seed", seed, NULL) == REFOPS_OK;
    if (variant == VARIANT_NEW_ACT)
        made = made && plan_new_act(subject, &spec, &base->data.problem, accepts, limits);
    else
        made = made && plan_accepted(subject, &spec, accepts, limits);
    made = made && subject_load(subject, NULL) == REFOPS_OK && rewrite_inputs(subject, variant);
    if (!made)
        subject_release(subject);
    return made;
}
