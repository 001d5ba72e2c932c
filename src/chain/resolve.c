/* Checks each stage by its own operator's resolver, on a tensor that stands for the result so
 * far. */
#include "chain/chain.h"

#include "core/reserved.h"
#include "elemwise/quantised.h"

bool op_is_stage(refops_op op)
{
    return op == REFOPS_ELEMWISE || op == REFOPS_REDUCE || op == REFOPS_POOL ||
           op == REFOPS_ADAPTIVE_POOL;
}

const struct view *stage_b(const struct stage *stage)
{
    return stage->op == REFOPS_ELEMWISE && view_present(&stage->elemwise.b) ? &stage->elemwise.b
                                                                            : NULL;
}

refops_call stage_params(const struct stage *stage)
{
    if (stage->op == REFOPS_ELEMWISE || stage->op == REFOPS_REDUCE)
        return (refops_call){
            .op = stage->op, .elemwise = &stage->elemwise.params, .quant = &stage->elemwise.quant};
    return (refops_call){.op = stage->op, .pool = &stage->pool.params};
}

const char *stage_name(const struct stage *stage)
{
    switch (stage->op) {
    case REFOPS_ELEMWISE: return FUNCTIONS[stage->elemwise.params.fn].name;
    case REFOPS_REDUCE: return "reduce";
    case REFOPS_ADAPTIVE_POOL: return "adaptive_pool";
    default: return "pool";
    }
}

static refops_status check_call(const refops_call *call, refops_error *error)
{
    if (!reserved_is_zero(call->reserved, sizeof call->reserved))
        return reserved_error("call", error);
    if (!op_is_stage(call->op))
        return bad_input(error, "op: %d cannot be a stage", (int)call->op);
    for (enum role role = 0; role < ROLE_STAGE_B; role++)
        if (call_tensor(call, role) && (role != ROLE_B || call->op != REFOPS_ELEMWISE))
            return bad_input(error, "%s: this stage has no such tensor", role_name(role));
    if (call->op != REFOPS_ELEMWISE && elemwise_quant_is_set(call->quant))
        return bad_input(error, "quant: it is for a function; other stages keep their input's");
    if (call->options)
        return bad_input(error, "options: those of the first call hold for the whole chain");
    return REFOPS_OK;
}

static refops_status check_broadcast(const struct view *b, const struct view *input,
                                     refops_error *error)
{
    for (int own = b->stored.rank - 1, axis = input->stored.rank - 1; own >= 0; own--, axis--)
        if (b->stored.size[own] != 1 &&
            (axis < 0 || b->stored.size[own] != input->stored.size[axis]))
            return bad_input(error,
                             "%s: %s does not broadcast to the result so far, %s %s; counted from "
                             "the last axis, each size must be the same or 1",
                             role_name(b->role), shape_text(&b->stored).text,
                             input->layout.rank ? input->layout.name : "an array of",
                             shape_text(&input->stored).text);
    return REFOPS_OK;
}

/* `a` is the result so far, so its scale and zero point are that one's. */
static refops_status inherit(refops_elemwise_quant *quant, struct meaning meaning,
                             refops_error *error)
{
    if (quant->a_scale != 0 && meaning.scale != 0 && quant->a_scale != meaning.scale)
        return bad_input(error, "a_scale: the result so far has the scale %.9g", meaning.scale);
    if (quant->a_zero && quant->a_zero != meaning.zero)
        return bad_input(error, "a_zero: the result so far has the zero point %d",
                         (int)meaning.zero);
    if (meaning.scale != 0)
        quant->a_scale = meaning.scale;
    quant->a_zero = meaning.zero;
    if (quant->a_scale == 0 && elemwise_quant_is_set(quant))
        return bad_input(
            error, "a_scale is missing, and no earlier key gives the scale of the result so far");
    return REFOPS_OK;
}

static refops_status resolve_function(struct stage *stage, refops_call call, enum role role,
                                      const struct view *input, struct meaning *meaning,
                                      const struct numerics *numerics, refops_error *error)
{
    refops_elemwise_quant quant = call.quant ? *call.quant : (refops_elemwise_quant){0};
    call.quant = &quant;
    if (!input->type->is_integer && elemwise_quant_is_set(&quant))
        return bad_input(error,
                         "the result so far is a real value, so the stage takes no scales or "
                         "zero points; a dst_scale before the first `then` applies last");
    if (input->type->is_integer && inherit(&quant, *meaning, error))
        return REFOPS_BAD_INPUT;
    struct view b = {0};
    if (call.b && (view_of_array(&b, role, call.b, error) || check_broadcast(&b, input, error)))
        return REFOPS_BAD_INPUT;
    /* Floats take 8-bit integers for the numbers that they are. */
    refops_tensor as_floats = call.b ? *call.b : (refops_tensor){0};
    as_floats.dtype = REFOPS_F32;
    if (call.b && !input->type->is_integer && b.type->is_integer && b.type->bytes == 1)
        call.b = &as_floats;
    const refops_status status = elemwise_resolve(&stage->elemwise, &call, numerics, error);
    *meaning = (struct meaning){stage->elemwise.quant.dst_scale, stage->elemwise.quant.dst_zero};
    if (status == REFOPS_OK && call.elemwise &&
        !input->type->is_integer) /* not rounded to the dtype, which is optional */
        stage->elemwise.params.clamp = call.elemwise->clamp;
    if (status == REFOPS_OK && call.b) {
        stage->elemwise.b.role = role;
        stage->elemwise.b.type = b.type;
        stage->spread_b = view_broadcast(&b, input);
    }
    return status;
}

static refops_status resolve_pool(struct stage *stage, refops_call call, const struct view *input,
                                  int32_t zero, const struct numerics *numerics,
                                  refops_error *error)
{
    refops_pool_params given = call.pool ? *call.pool : (refops_pool_params){0};
    if (given.channels)
        return bad_input(error, "channels: a stage keeps those of the result so far");
    given.channels = input->filled[LETTER_C];
    call.pool = &given;
    const refops_status status = pool_resolve(&stage->pool, &call, NULL, numerics, error);
    refops_pool_params *params = &stage->pool.params;
    if (status != REFOPS_OK)
        return status;
    if (params->index != REFOPS_INDEX_NONE)
        return bad_input(error, "index: a chain gives none");
    if (params->clamp.has_min || params->clamp.has_max)
        return bad_input(error, "clamp: in a chain it is a stage of its own, `then clamp`");
    if (params->zero != 0 && params->zero != zero)
        return bad_input(error, "zero: a stage keeps the zero point of the result so far");
    params->zero = zero;
    return REFOPS_OK;
}

/* `axes` counts the stored axes, so it could name just a part of a blocked one. */
static refops_status resolve_reduce(struct stage *stage, const refops_call *call,
                                    const struct view *input, const struct numerics *numerics,
                                    refops_error *error)
{
    const refops_status status = reduce_resolve(&stage->elemwise, call, numerics, error);
    for (int axis = 0; status == REFOPS_OK && axis < input->layout.rank; axis++)
        if (stage->elemwise.params.axes >> axis & 1 &&
            layout_block_size(&input->layout, input->layout.letter[axis]) > 1)
            return bad_input(error, "axes: %s has %c in blocks, which cannot be reduced",
                             input->layout.name, input->layout.letter[axis]);
    return status;
}

/* `result` is the result so far, and becomes the stage's. */
static refops_status resolve_stage(struct stage *stage, refops_call call, enum role role,
                                   struct view *result, struct meaning *meaning,
                                   const struct numerics *numerics, refops_error *error)
{
    refops_status status = check_call(&call, error);
    if (status != REFOPS_OK)
        return status;
    const struct view input = *result;
    refops_tensor tensor = view_tensor(&input);
    *stage = (struct stage){.op = call.op, .input = input.dims, .output = input.dims};
    const bool pools = stage_params(stage).pool != NULL;
    *(pools ? &call.src : &call.a) = &tensor;
    if (input.type->id == REFOPS_I64)
        return bad_input(error, "sums in i64 cannot be passed to a stage; before the first `then`, "
                                "give dst_scale or dst_dtype=i32");
    if (call.op == REFOPS_REDUCE && input.type->is_integer)
        return bad_input(
            error, "reduce cannot follow integers; use pool or adaptive_pool, or give dtype=f32");
    if (call.op == REFOPS_ELEMWISE)
        return resolve_function(stage, call, role, &input, meaning, numerics, error);

    status = pools ? resolve_pool(stage, call, &input, meaning->zero, numerics, error)
                   : resolve_reduce(stage, &call, &input, numerics, error);
    if (status != REFOPS_OK)
        return status;
    tensor = view_tensor(pools ? &stage->pool.dst : &stage->elemwise.dst);
    tensor.layout = input.layout.name;
    status = input.layout.rank ? view_of_image(result, ROLE_DST, &tensor, error)
                               : view_of_array(result, ROLE_DST, &tensor, error);
    if (status == REFOPS_OK)
        status = view_fill(result, 'c', input.filled[LETTER_C], "channels", error);
    stage->output = result->dims;
    return status;
}

refops_status chain_resolve(struct chain *chain, const refops_call *call, const struct view *first,
                            struct meaning meaning, const struct numerics *numerics,
                            refops_error *error)
{
    struct view result = *first;
    for (const refops_call *next = call->then; next; next = next->then) {
        if (chain->count == REFOPS_MAX_STAGES)
            return error_set(error, REFOPS_TOO_LARGE, "then: a chain has at most %d stages",
                             REFOPS_MAX_STAGES);
        const refops_status status =
            resolve_stage(&chain->stages[chain->count], *next, role_of_stage(chain->count), &result,
                          &meaning, numerics, error);
        chain->count++;
        if (status != REFOPS_OK) {
            error_prefix(error, "stage %d", chain->count);
            return status;
        }
    }
    return view_of_twin(&chain->dst, call->dst, &result, error);
}

void chain_prepare(struct chain *chain)
{
    for (struct stage *stage = chain->stages; stage < chain->stages + chain->count; stage++)
        if (stage_b(stage))
            stage->spread_b = view_broadcast(stage_b(stage), &stage->spread_b);
}
