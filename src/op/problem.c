#include "op/problem.h"

#include "core/block_padding.h"
#include "core/integer.h"
#include "core/reserved.h"
#include "elemwise/quantised.h"
#include "op/chained.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static const struct op_tensor *find_tensor(const struct op *op, enum role role)
{
    for (const struct op_tensor *tensor = op->tensors; tensor->view; tensor++)
        if (tensor->role == role)
            return tensor;
    return NULL;
}

static const struct view *own_view(const struct problem *problem, enum role role)
{
    const struct op_tensor *tensor = find_tensor(problem->op, role);
    if (!tensor)
        return NULL;
    const struct view *view = (const struct view *)((const char *)problem + tensor->view);
    return view_present(view) ? view : NULL;
}

const struct view *problem_view(const struct problem *problem, enum role role)
{
    const struct chain *chain = &problem->chain;
    const int stage = role_stage(role);
    if (stage >= 0)
        return stage < chain->count ? stage_b(&chain->stages[stage]) : NULL;
    if (role == problem->op->output && problem_stores(problem))
        return &problem->stored;
    return role == ROLE_DST && chain->count ? &chain->dst : own_view(problem, role);
}

const struct view *problem_first_output(const struct problem *problem)
{
    return own_view(problem, problem->op->output);
}

void problem_set_data(struct problem *problem, enum role role, void *data)
{
    struct view *view = (struct view *)problem_view(problem, role);
    if (view)
        view->data = data;
}

bool problem_writes(const struct problem *problem, enum role role)
{
    return own_view(problem, role) && find_tensor(problem->op, role)->use == USE_OUTPUT;
}

const struct view *problem_output(const struct problem *problem)
{
    return problem_view(problem, problem->op->output);
}

bool problem_is_padded(const struct problem *problem)
{
    for (enum role role = 0; role < ROLE_STAGE_B; role++)
        if (problem_view(problem, role) && view_is_padded(problem_view(problem, role)))
            return true;
    return false;
}

static bool is_finite_throughout(const struct view *view)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    bool finite = true;
    do
        finite = isfinite(view_get(view, at));
    while (finite && shape_next(&view->dims, at));
    return finite;
}

struct range problem_padding_range(const struct problem *problem)
{
    struct range range = range_of(0);
    const struct view *output = problem_output(problem);
    if (!problem->op->convolves || !view_is_padded(output) || output->type->is_integer)
        return range;
    for (enum role role = 0; role < ROLE_COUNT && !range.nan; role++) {
        const struct view *input = problem_view(problem, role);
        range.nan = input && !problem_writes(problem, role) && !is_finite_throughout(input);
    }
    return range;
}

static refops_status resolve_options(struct problem *problem, const refops_options *given,
                                     refops_error *error)
{
    refops_options *options = &problem->options;
    if (given)
        *options = *given;
    if (options->threads < 0 || options->max_bytes < 0 || options->max_terms < 0)
        return bad_input(error, "threads, max_bytes and max_terms cannot be negative");
    options->max_bytes = options->max_bytes ? options->max_bytes : DEFAULT_MAX_BYTES;
    options->max_terms = options->max_terms ? options->max_terms : DEFAULT_MAX_TERMS;
    return numerics_resolve(&problem->numerics, options, error);
}

static refops_status resolve_operator(struct problem *problem, const refops_call *call,
                                      refops_error *error)
{
    const refops_status status = problem->op->resolve(problem, call, error);
    if (status == REFOPS_OK)
        problem_split_store(problem, (struct view *)problem_first_output(problem));
    return status;
}

/* Without dst_scale the stages get the bare sums, and a curve of those is not what scales ask for.
 */
static refops_status check_scales_apply(const struct problem *problem, refops_error *error)
{
    const refops_quant *quant = &problem->conv.params.quant;
    const bool has_scales = quant->filter_scales || quant_input_scale(quant, 0) != 1;
    if (!has_scales || quant_is_scaled(quant) || !problem_first_output(problem)->type->is_integer)
        return REFOPS_OK;
    for (int i = 0; i < problem->chain.count; i++) {
        const struct stage *stage = &problem->chain.stages[i];
        if (stage->op != REFOPS_ELEMWISE)
            continue;
        if (stage->elemwise.quant.a_scale != 0)
            break;
        if (fn_is_inexact(stage->elemwise.params.fn))
            return bad_input(error,
                             "stage %d: %s of an integer sum needs dst_scale, or dst_dtype=f32, "
                             "before the first `then`",
                             i + 1, FUNCTIONS[stage->elemwise.params.fn].name);
    }
    return REFOPS_OK;
}

/* The first operator's output has the dtype and layout of dst, and is never stored. */
static refops_status resolve_chain(struct problem *problem, const refops_call *call,
                                   refops_error *error)
{
    const struct op *op = problem->op;
    if (op->output != ROLE_DST)
        return bad_input(error, "then: only a forward operator may have stages, and not %s",
                         op->name);
    const refops_tensor wishes = {.dtype = call->dst ? call->dst->dtype : REFOPS_DTYPE_DEFAULT,
                                  .layout = call->dst ? call->dst->layout : NULL};
    refops_call first = *call;
    first.dst = &wishes;
    refops_status status = resolve_operator(problem, &first, error);
    if (status != REFOPS_OK)
        return status;

    const struct view *output = problem_first_output(problem);
    const refops_clamp *clamp = op->pools       ? &problem->pool.params.clamp
                                : op->convolves ? &problem->conv.params.clamp
                                                : &problem->elemwise.params.clamp;
    if (own_view(problem, ROLE_INDEX))
        return bad_input(error, "index: a chain gives none");
    /* Its bounds have been rounded to the dtype, which a kernel that goes on need not do. */
    if ((clamp->has_min || clamp->has_max) && !output->type->is_integer)
        return bad_input(error, "clamp: in a chain it is a stage of its own, `then clamp`");
    const refops_quant *quant = &problem->conv.params.quant;
    struct meaning meaning = {problem->elemwise.quant.dst_scale, problem->elemwise.quant.dst_zero};
    if (op->convolves || op->pools)
        meaning = (struct meaning){quant->dst_scale,
                                   op->pools ? problem->pool.params.zero : quant->dst_zero};
    if (problem_stores(problem)) /* the stages work on real values */
        meaning = (struct meaning){0};
    status = chain_resolve(&problem->chain, call, output, meaning, &problem->numerics, error);
    if (status == REFOPS_OK && op->convolves)
        status = check_scales_apply(problem, error);
    if (status == REFOPS_OK && problem_stores(problem)) {
        problem->chain.dst.type = problem->stored.type;
        problem_split_store(problem, &problem->chain.dst);
    }
    return status;
}

refops_status problem_resolve(struct problem *problem, const refops_call *call, refops_error *error)
{
    if (!call)
        return bad_input(error, "the call is NULL");
    if ((unsigned)call->op >= OP_COUNT)
        return bad_input(error, "op: %d is no refops_op", (int)call->op);
    if (!reserved_is_zero(call->reserved, sizeof call->reserved))
        return reserved_error("call", error);
    const struct op *op = &OPS[call->op];
    if (op->id != REFOPS_ELEMWISE && elemwise_quant_is_set(call->quant))
        return bad_input(error, "quant: it is for elemwise, and not for %s", op->name);
    for (enum role role = 0; role < ROLE_STAGE_B; role++)
        if (call_tensor(call, role) && !find_tensor(op, role))
            return bad_input(error, "%s: %s has no such tensor", role_name(role), op->name);

    *problem = (struct problem){
        .op = op, .workspace = call->workspace, .workspace_bytes = call->workspace_bytes};
    const refops_status status = resolve_options(problem, call->options, error);
    if (status != REFOPS_OK)
        return status;
    return call->then ? resolve_chain(problem, call, error)
                      : resolve_operator(problem, call, error);
}

int64_t problem_terms(const struct problem *problem)
{
    return saturating_add(problem->op->terms(problem), chained_terms(&problem->chain));
}

int64_t problem_plain_steps(const struct problem *problem)
{
    const struct op *op = problem->op;
    return op->plain_steps
               ? saturating_add(op->plain_steps(problem), chained_terms(&problem->chain))
               : problem_terms(problem);
}

int64_t problem_workspace_bytes(const struct problem *problem)
{
    const int64_t room_to_align = _Alignof(struct result);
    if (problem->chain.count) {
        const struct box tile = chained_tile(&problem->chain, (int64_t[REFOPS_MAX_RANK]){0});
        return chained_bytes(problem, &tile) + room_to_align;
    }
    return problem->op->id == REFOPS_CONVPOOL ? convpool_plane_bytes(&problem->conv) + room_to_align
                                              : 0;
}

refops_status problem_check_limits(const struct problem *problem, int64_t bytes,
                                   refops_error *error)
{
    const refops_options *options = &problem->options;
    if (!problem->workspace)
        bytes = saturating_add(bytes, problem_workspace_bytes(problem));
    if (bytes > options->max_bytes)
        return error_set(error, REFOPS_TOO_LARGE,
                         "the case needs %" PRId64 " MiB, past the limit of %" PRId64
                         " MiB; raise it with --max-memory (max_bytes)",
                         ceil_div(bytes, 1 << 20), options->max_bytes >> 20);
    const int64_t terms = options->plain ? problem_plain_steps(problem) : problem_terms(problem);
    if (terms > options->max_terms)
        return error_set(error, REFOPS_TOO_LARGE,
                         "the case sums %" PRId64 " terms, past the limit of %" PRId64
                         "; raise it with --max-terms (max_terms)",
                         terms, options->max_terms);
    return REFOPS_OK;
}

refops_status problem_prepare(struct problem *problem, refops_error *error)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view || problem_writes(problem, role))
            continue;
        if (!view->data)
            return bad_input(error, "%s is missing, or its data is NULL", role_name(role));
        const struct dirty_padding dirty = block_padding_inspect(view, false);
        if (dirty.count) /* a right kernel may sum over whole blocks */
            return bad_input(error,
                             "%s: the padding of its last block must be 0, but the stored element "
                             "%s is %g; check channels=, out_channels= and groups=",
                             role_name(role), dirty.stored.text, dirty.value);
    }
    chain_prepare(&problem->chain);
    return problem->op->convolves ? conv_prepare(&problem->conv, error) : REFOPS_OK;
}

void problem_release(struct problem *problem)
{
    conv_release(&problem->conv);
}

refops_geometry pool_geometry(const struct pool *pool)
{
    refops_geometry geometry = {.batch = 1, .src_channels = 1, .dst_channels = 1, .groups = 1};
    for (int i = 0; i < 3; i++)
        geometry.conv[i] = geometry.pool[i] = UNUSED_AXIS;
    if (pool) {
        geometry.spatial_rank = pool->spatial_rank;
        geometry.batch = pool->batch;
        geometry.src_channels = geometry.dst_channels = pool->channels;
        geometry.pool[0] = pool->d;
        geometry.pool[1] = pool->h;
        geometry.pool[2] = pool->w;
    }
    return geometry;
}

static void exchange(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

void exchange_ends(refops_geometry *geometry)
{
    exchange(&geometry->src_channels, &geometry->dst_channels);
    for (int i = 0; i < 3; i++)
        exchange(&geometry->conv[i].input, &geometry->conv[i].output);
}

refops_geometry problem_geometry(const struct problem *problem)
{
    refops_geometry geometry = pool_geometry(problem->op->pools ? &problem->pool : NULL);
    if (problem->op->convolves) {
        const struct conv *conv = &problem->conv;
        geometry.spatial_rank = conv->spatial_rank;
        geometry.batch = conv->batch;
        geometry.groups = conv->groups;
        geometry.src_channels = conv->groups * conv->ic_per_group;
        geometry.dst_channels = conv->groups * conv->oc_per_group;
        geometry.conv[0] = conv->d;
        geometry.conv[1] = conv->h;
        geometry.conv[2] = conv->w;
        if (conv->transposed)
            exchange_ends(&geometry);
    }
    return geometry;
}

struct result problem_unstored(const struct problem *problem, const int64_t *at,
                               struct trace *trace)
{
    return problem->chain.count ? chained_element(problem, at, trace)
                                : problem->op->element(problem, at, trace);
}

struct result problem_element(const struct problem *problem, enum role role, const int64_t *at,
                              struct trace *trace)
{
    if (role == ROLE_INDEX)
        return pool_index_result(&problem->pool, at, trace);
    return problem_stored(problem, problem_unstored(problem, at, trace));
}

int64_t problem_element_terms(const struct problem *problem)
{
    enum { TERMS_PER_ELEMENT = 8 };
    const struct pool *pool = &problem->pool;
    int64_t terms = problem->op->convolves ? conv_element_products(&problem->conv) : 1;
    if (op_is_pool_gradient(problem->op))
        terms = saturating_mul(pool_windows_on_pixel(pool),
                               pool_searches(pool) ? pool_window_taps(pool) + 1 : 1);
    else if (problem->op->pools)
        terms = saturating_mul(terms, pool_window_taps(pool));
    if (problem->op->reduces)
        terms = problem_terms(problem) / view_count(problem_output(problem));
    return saturating_mul(saturating_add(terms, TERMS_PER_ELEMENT), chained_reach(&problem->chain));
}

int64_t problem_affordable(const struct problem *problem, int64_t terms)
{
    return chain_pools(&problem->chain) ? terms / max64(problem_element_terms(problem), 1)
                                        : INT64_MAX;
}

struct shape_text problem_coordinates(const struct problem *problem, const int64_t *at)
{
    const struct view *output = problem_output(problem);
    const int unused = output->layout.rank ? 3 - output->layout.spatial_rank : 0;
    struct shape_text out = {""};
    size_t length = 0;
    for (int axis = 0; axis < output->dims.rank; axis++)
        if (axis < AXIS_D || axis >= AXIS_D + unused)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                       axis ? "," : "", at[axis]);
    return out;
}

refops_status problem_fault(const struct problem *problem, const int64_t *at, enum fault fault,
                            refops_error *error)
{
    static const char *const CAUSES[] = {
        [FAULT_SUM_OVERFLOW] = "its sum overflows i32; use smaller values or fewer terms",
        [FAULT_SHIFT_OVERFLOW] = "its sum overflows i32 when fixed_double shifts it left; use a "
                                 "smaller shift or scale, or requant=fixed_single",
        [FAULT_WIDE_OVERFLOW] = "its i64 sum passes the limit of 48 bits, or overflows i32 once a "
                                "multiplier has scaled it; use smaller values or a smaller scale",
        [FAULT_BAD_INDEX] = "a window over it has an index that names none of its pixels; check "
                            "the encoding, image or window",
    };
    if (fault == FAULT_NO_MEMORY)
        return no_memory(error, "one element of the chain");
    return bad_input(error, "%s[%s]: %s", role_name(problem->op->output),
                     problem_coordinates(problem, at).text, CAUSES[fault]);
}
