#include "diagnose/suspect_stages.h"

#include <string.h>

static bool stage_missing(struct hypothesis *hypothesis, int index)
{
    struct chain *chain = &hypothesis->problem.chain;
    struct stage *stage = &chain->stages[index];
    if (index >= chain->count || stage->op != REFOPS_ELEMWISE)
        return false;
    hypothesis_say(hypothesis, "stage %d, %s, is missing", index + 1, stage_name(stage));
    stage->elemwise.params = (refops_elemwise_params){.fn = REFOPS_IDENTITY};
    return true;
}

/* Whether a function has the same b throughout each window of `other`, and so can pass it. */
static bool can_pass(const struct stage *function, const struct stage *other)
{
    static const int64_t FIRST[REFOPS_MAX_RANK];
    if (function->op != REFOPS_ELEMWISE)
        return false;
    if (other->op == REFOPS_ELEMWISE || !stage_b(function))
        return true;
    const struct box window = stage_window(other, FIRST);
    const struct view b = view_aligned(stage_b(function), &function->spread_b);
    for (int axis = 0; axis < b.dims.rank; axis++)
        if (b.dims.size[axis] > 1 &&
            (window.count.size[axis] > 1 || other->input.size[axis] != other->output.size[axis]))
            return false;
    return true;
}

static bool stages_swapped(struct hypothesis *hypothesis, int index)
{
    struct chain *chain = &hypothesis->problem.chain;
    struct stage *pair = &chain->stages[index];
    if (index + 1 >= chain->count ||
        !(can_pass(&pair[0], &pair[1]) || can_pass(&pair[1], &pair[0])))
        return false;
    const struct stage first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
    if (pair[0].op == REFOPS_ELEMWISE)
        pair[0].input = pair[0].output = first.input;
    if (pair[1].op == REFOPS_ELEMWISE)
        pair[1].input = pair[1].output = pair[0].output;
    return hypothesis_say(hypothesis, "stages %d and %d are swapped: %s comes before %s", index + 1,
                          index + 2, stage_name(&pair[0]), stage_name(&pair[1]));
}

/* max(0, x1, x2, ...) = relu(max(x1, x2, ...)), so a relu is put in after the stage. */
static bool stage_maximum_from_zero(struct hypothesis *hypothesis, int index)
{
    struct chain *chain = &hypothesis->problem.chain;
    struct stage *stage = &chain->stages[index];
    if (index >= chain->count || chain->count == REFOPS_MAX_STAGES || stage->op == REFOPS_ELEMWISE)
        return false;
    const bool reduces = stage->op == REFOPS_REDUCE;
    if (reduces ? stage->elemwise.params.reduction != REFOPS_REDUCE_MAX
                : stage->pool.params.mode != REFOPS_POOL_MAX)
        return false;
    const refops_tensor maxima = view_tensor(reduces ? &stage->elemwise.dst : &stage->pool.dst);
    const refops_call call = {.op = REFOPS_ELEMWISE,
                              .a = &maxima,
                              .elemwise = &(refops_elemwise_params){.fn = REFOPS_RELU}};
    struct stage relu = {.op = REFOPS_ELEMWISE, .input = stage->output, .output = stage->output};
    if (elemwise_resolve(&relu.elemwise, &call, &hypothesis->problem.numerics, NULL) != REFOPS_OK)
        return false;
    memmove(stage + 2, stage + 1, (size_t)(chain->count++ - index - 1) * sizeof *stage);
    stage[1] = relu;
    return hypothesis_say(hypothesis, "the maximum of stage %d starts at 0, or a relu is beside it",
                          index + 1);
}

/* An activation for another, or one function of two arguments for another. */
static bool other_stage(struct hypothesis *hypothesis, int variant)
{
    const int index = variant / FUNCTION_COUNT;
    const refops_fn other = (refops_fn)(variant % FUNCTION_COUNT);
    struct stage *stage = &hypothesis->problem.chain.stages[index];
    if (index >= hypothesis->problem.chain.count || stage->op != REFOPS_ELEMWISE)
        return false;
    const refops_fn own = stage->elemwise.params.fn;
    if (other == own || other == REFOPS_IDENTITY || other == REFOPS_CLAMP ||
        fn_is_binary(other) != fn_is_binary(own))
        return false;
    stage->elemwise.params = (refops_elemwise_params){.fn = other};
    return hypothesis_say(hypothesis, "stage %d computes %s, not %s", index + 1,
                          FUNCTIONS[other].name, FUNCTIONS[own].name);
}

const struct suspect STAGE_SUSPECTS[] = {
    {"stage-missing", REFOPS_MAX_STAGES, stage_missing, NULL},
    {"stages-swapped", REFOPS_MAX_STAGES - 1, stages_swapped, NULL},
    {"stage-from-zero", REFOPS_MAX_STAGES, stage_maximum_from_zero, NULL},
    {"other-stage", REFOPS_MAX_STAGES *FUNCTION_COUNT, other_stage, "stage-from-zero"},
    {0}};
