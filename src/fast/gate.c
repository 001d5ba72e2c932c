/* The list of what the vector code knows. Anything else goes to the plain loops, so a new operator,
 * tensor, dtype, function, word or key is slow and right until it is added here. */
#include "core/integer.h"
#include "fast/operators.h"

/* A set of enumerators has a bit for each. */
#define BIT(enumerator) ((uint64_t)1 << (enumerator))

static bool among(unsigned enumerator, uint64_t set)
{
    return enumerator < 64 && (BIT(enumerator) & set) != 0;
}

/* New keys take their fields from `reserved`, so all that follows the last known one must be 0. */
#define ENDS_WITH(params, field)                                                                   \
    is_zero((const char *)(&(params)->field + 1), (const char *)((params) + 1))

static bool is_zero(const char *byte, const char *end)
{
    while (byte < end && *byte == 0)
        byte++;
    return byte == end;
}

/* A stage of a new kind would not be looked at below. */
_Static_assert(sizeof(struct problem) == sizeof(struct {
                   const struct op *op;
                   refops_options options;
                   struct numerics numerics;
                   struct conv conv;
                   struct pool pool;
                   struct elemwise elemwise;
                   struct chain chain;
                   struct view stored;
                   void *workspace;
                   size_t workspace_bytes;
               }),
               "struct problem has a new member: decline the problems that use it, then list it");

/* clang-format off */
#define FLOATS      (BIT(REFOPS_F32) | BIT(REFOPS_F16) | BIT(REFOPS_BF16) | BIT(REFOPS_F8E4M3) | \
                     BIT(REFOPS_F8E5M2) | BIT(REFOPS_F8E4M3FNUZ) | BIT(REFOPS_F8E5M2FNUZ))
#define INTEGERS    (BIT(REFOPS_I8) | BIT(REFOPS_U8) | BIT(REFOPS_I32) | BIT(REFOPS_I16) | \
                     BIT(REFOPS_I64) | BIT(REFOPS_I4) | BIT(REFOPS_U4))
#define INDICES     (BIT(REFOPS_U8) | BIT(REFOPS_U16) | BIT(REFOPS_I32) | BIT(REFOPS_U32) | \
                     BIT(REFOPS_I64) | BIT(REFOPS_U64))
#define ACTIVATIONS (BIT(REFOPS_IDENTITY) | BIT(REFOPS_RELU) | BIT(REFOPS_SIGMOID) | \
                     BIT(REFOPS_TANH) | BIT(REFOPS_HSWISH) | BIT(REFOPS_SILU) | BIT(REFOPS_GELU) | \
                     BIT(REFOPS_GELU_TANH) | BIT(REFOPS_MISH) | BIT(REFOPS_SOFTPLUS) | \
                     BIT(REFOPS_ELU) | BIT(REFOPS_LEAKY_RELU) | BIT(REFOPS_HARDSIGMOID) | \
                     BIT(REFOPS_CLAMP))
/* Its steps are too steep for the margins of a scaled integer sum, so it is no `act` here. */
#define ROUND       BIT(REFOPS_ROUND)
#define BINARY      (BIT(REFOPS_ADD) | BIT(REFOPS_SUB) | BIT(REFOPS_MUL) | BIT(REFOPS_MAX) | \
                     BIT(REFOPS_MIN) | BIT(REFOPS_ADD_RELU) | BIT(REFOPS_ADD_SIGMOID))
#define BINARY_ON_REALS (BIT(REFOPS_PRELU) | BIT(REFOPS_DIV))

static bool knows_options(const refops_options *options)
{
    return among(options->math, BIT(REFOPS_MATH_EXACT) | BIT(REFOPS_MATH_SEQUENTIAL)) &&
           among(options->round, BIT(REFOPS_ROUND_EVEN) | BIT(REFOPS_ROUND_AWAY) |
                                 BIT(REFOPS_ROUND_UP) | BIT(REFOPS_ROUND_ZERO) |
                                 BIT(REFOPS_ROUND_NEAREST)) &&
           among(options->nan, BIT(REFOPS_NAN_PROPAGATE) | BIT(REFOPS_NAN_IGNORE) |
                               BIT(REFOPS_NAN_ANY)) &&
           among(options->acc, BIT(REFOPS_ACC_F32) | BIT(REFOPS_ACC_F16) | BIT(REFOPS_ACC_BF16)) &&
           among(options->operands, BIT(REFOPS_OPERANDS_FULL) | BIT(REFOPS_OPERANDS_TF32) |
                                    BIT(REFOPS_OPERANDS_BF16) | BIT(REFOPS_OPERANDS_F16) |
                                    BIT(REFOPS_OPERANDS_TF32X3)) &&
           among(options->transform, BIT(REFOPS_TRANSFORM_NONE) | BIT(REFOPS_TRANSFORM_WINOGRAD2) |
                                     BIT(REFOPS_TRANSFORM_WINOGRAD4) | BIT(REFOPS_TRANSFORM_ANY)) &&
           ENDS_WITH(options, saturate);
}

static bool knows_conv(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    const refops_conv_params *params = &conv->params;
    return among(params->act, ACTIVATIONS) &&
           among(params->quant.requant, BIT(REFOPS_REQUANT_FLOAT) | BIT(REFOPS_REQUANT_FIXED) |
                                        BIT(REFOPS_REQUANT_EXACT) |
                                        BIT(REFOPS_REQUANT_FIXED_SINGLE) |
                                        BIT(REFOPS_REQUANT_FIXED_DOUBLE)) &&
           among(params->pad_mode, BIT(REFOPS_PAD_ZEROS) | BIT(REFOPS_PAD_REFLECT) |
                                   BIT(REFOPS_PAD_REPLICATE) | BIT(REFOPS_PAD_CIRCULAR)) &&
           !(conv->in_reals && conv->numerics.operands == &FORMAT_TF32X3) &&
           !(conv->transposed && conv->groups > 1 && params->quant.filter_zeros) &&
           ENDS_WITH(&params->quant, shifts) && ENDS_WITH(params, out_pad);
}

static bool knows_pool(const struct problem *problem)
{
    const struct pool *pool = &problem->pool;
    const refops_pool_params *params = &pool->params;
    const bool takes_lowest = params->mode != REFOPS_POOL_MAX ||
                              (op_is_pool(problem->op) && !params->index);
    return problem->options.math == REFOPS_MATH_EXACT &&
           among(params->mode, BIT(REFOPS_POOL_MAX) | BIT(REFOPS_POOL_AVG) |
                               BIT(REFOPS_POOL_AVG_EXCLUDE_PAD)) &&
           among(params->index, BIT(REFOPS_INDEX_NONE) | BIT(REFOPS_INDEX_IMAGE) |
                                BIT(REFOPS_INDEX_WINDOW)) &&
           among(params->ties, BIT(REFOPS_TIES_FIRST) | BIT(REFOPS_TIES_LAST) |
                               BIT(REFOPS_TIES_ALL) | BIT(REFOPS_TIES_ANY) | BIT(REFOPS_TIES_SPLIT)) &&
           among(params->max_init, BIT(REFOPS_MAX_INIT_INFINITY) |
                                   (takes_lowest ? BIT(REFOPS_MAX_INIT_LOWEST) : 0)) &&
           params->divisor < 1 << 19 && ENDS_WITH(params, divisor);
}

/* If its windows are all alike, it is an ordinary pooling. */
static bool knows_adaptive_pool(const struct problem *problem)
{
    struct problem ordinary = *problem;
    struct pool *pool = &ordinary.pool;
    pool->params.out[0] = pool->params.out[1] = pool->params.out[2] = 0;
    return !axis_is_uneven(&pool->d) && !axis_is_uneven(&pool->h) && !axis_is_uneven(&pool->w) &&
           knows_pool(&ordinary);
}

/* Its sums are the plain loop's, so it needs only to know which pixels are alike. */
static bool knows_pool_regions(const struct problem *problem)
{
    const refops_pool_params *params = &problem->pool.params;
    return among(params->mode, BIT(REFOPS_POOL_MAX) | BIT(REFOPS_POOL_AVG) |
                               BIT(REFOPS_POOL_AVG_EXCLUDE_PAD)) &&
           among(params->index, BIT(REFOPS_INDEX_NONE) | BIT(REFOPS_INDEX_IMAGE) |
                                BIT(REFOPS_INDEX_WINDOW)) &&
           among(params->ties, BIT(REFOPS_TIES_FIRST) | BIT(REFOPS_TIES_LAST) |
                               BIT(REFOPS_TIES_ALL) | BIT(REFOPS_TIES_ANY) | BIT(REFOPS_TIES_SPLIT)) &&
           among(params->max_init, BIT(REFOPS_MAX_INIT_INFINITY) | BIT(REFOPS_MAX_INIT_LOWEST)) &&
           ENDS_WITH(params, out);
}

static bool knows_convpool(const struct problem *problem)
{
    return knows_conv(problem) && knows_pool(problem);
}

static bool knows_elemwise(const struct problem *problem)
{
    const refops_elemwise_params *params = &problem->elemwise.params;
    if (params->fn == REFOPS_LEAKY_RELU && problem_output(problem)->type->is_integer)
        return false; /* its interval has a rule of its own */
    const bool has_reals = !problem_output(problem)->type->is_integer || elemwise_is_quantised(&problem->elemwise);
    return problem->options.math == REFOPS_MATH_EXACT &&
           among(params->fn, ACTIVATIONS | ROUND | BINARY | (has_reals ? BINARY_ON_REALS : 0)) &&
           ENDS_WITH(params, clamp) && ENDS_WITH(&problem->elemwise.quant, requant);
}

static const struct {
    refops_op op;
    fast_operator *run;
    bool (*knows)(const struct problem *problem);
    uint64_t roles;
} OPERATORS[] = {
    {REFOPS_CONV, fast_conv, knows_conv,
     BIT(ROLE_SRC) | BIT(ROLE_FILTER) | BIT(ROLE_BIAS) | BIT(ROLE_RESIDUAL) | BIT(ROLE_DST)},
    {REFOPS_CONV_TRANSPOSE, fast_conv, knows_conv,
     BIT(ROLE_SRC) | BIT(ROLE_FILTER) | BIT(ROLE_BIAS) | BIT(ROLE_RESIDUAL) | BIT(ROLE_DST)},
    {REFOPS_CONV_BACKWARD_DATA, fast_conv, knows_conv,
     BIT(ROLE_DST_GRAD) | BIT(ROLE_FILTER) | BIT(ROLE_BIAS) | BIT(ROLE_SRC_GRAD)},
    {REFOPS_CONV_BACKWARD_FILTER, fast_conv, knows_conv,
     BIT(ROLE_SRC) | BIT(ROLE_DST_GRAD) | BIT(ROLE_FILTER_GRAD)},
    {REFOPS_POOL, fast_pool, knows_pool,
     BIT(ROLE_SRC) | BIT(ROLE_DST) | BIT(ROLE_INDEX)},
    {REFOPS_POOL_BACKWARD, fast_pool_backward, knows_pool,
     BIT(ROLE_SRC) | BIT(ROLE_DST_GRAD) | BIT(ROLE_INDEX) | BIT(ROLE_SRC_GRAD)},
    {REFOPS_ADAPTIVE_POOL, fast_pool, knows_adaptive_pool,
     BIT(ROLE_SRC) | BIT(ROLE_DST) | BIT(ROLE_INDEX)},
    {REFOPS_ADAPTIVE_POOL_BACKWARD, fast_pool_backward, knows_adaptive_pool,
     BIT(ROLE_SRC) | BIT(ROLE_DST_GRAD) | BIT(ROLE_INDEX) | BIT(ROLE_SRC_GRAD)},
    {REFOPS_POOL_BACKWARD, fast_pool_regions, knows_pool_regions,
     BIT(ROLE_SRC) | BIT(ROLE_DST_GRAD) | BIT(ROLE_INDEX) | BIT(ROLE_SRC_GRAD)},
    {REFOPS_ADAPTIVE_POOL_BACKWARD, fast_pool_regions, knows_pool_regions,
     BIT(ROLE_SRC) | BIT(ROLE_DST_GRAD) | BIT(ROLE_INDEX) | BIT(ROLE_SRC_GRAD)},
    {REFOPS_CONVPOOL, fast_convpool, knows_convpool,
     BIT(ROLE_SRC) | BIT(ROLE_FILTER) | BIT(ROLE_BIAS) | BIT(ROLE_DST)},
    {REFOPS_ELEMWISE, fast_elemwise, knows_elemwise,
     BIT(ROLE_A) | BIT(ROLE_B) | BIT(ROLE_DST)},
};
/* clang-format on */

/* Indices apart, they must be all floats or all integers, unless a convolution is in reals. */
static bool knows_tensors(const struct problem *problem, uint64_t roles)
{
    const uint64_t operands = problem->conv.in_reals                      ? INTEGERS | FLOATS
                              : problem_output(problem)->type->is_integer ? INTEGERS
                                                                          : FLOATS;
    for (enum role role = 0; role < ROLE_STAGE_B; role++) {
        const struct view *view = problem_view(problem, role);
        if (view &&
            !(among(role, roles) && among(view->type->id, role == ROLE_INDEX ? INDICES : operands)))
            return false;
    }
    return true;
}

static fast_operator *operator_for(const struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (OPERATORS[i].op == problem->op->id && OPERATORS[i].knows(problem) &&
            knows_tensors(problem, OPERATORS[i].roles) && knows_options(&problem->options))
            return OPERATORS[i].run;
    return NULL;
}

/* A reduce or an adaptive_pool is taken by the plain accumulators. */
static bool knows_stage(const struct problem *problem, const struct stage *stage)
{
    if (stage->op == REFOPS_POOL) {
        struct problem pooling = *problem;
        pooling.pool = stage->pool;
        return knows_pool(&pooling);
    }
    if (stage->op != REFOPS_ELEMWISE)
        return true;
    const refops_elemwise_params *params = &stage->elemwise.params;
    return among(params->fn, ACTIVATIONS | ROUND | BINARY | BINARY_ON_REALS) &&
           ENDS_WITH(params, clamp) && ENDS_WITH(&stage->elemwise.quant, requant) &&
           (!stage_b(stage) ||
            among(stage_b(stage)->type->id, stage->elemwise.dst.type->is_integer
                                                ? INTEGERS
                                                : FLOATS | BIT(REFOPS_I8) | BIT(REFOPS_U8)));
}

fast_operator *fast_operator_for(const struct problem *problem)
{
    fast_operator *const first = operator_for(problem);
    if (!problem->chain.count)
        return first;
    bool knows = (first == fast_conv || first == fast_convpool) &&
                 problem->options.math == REFOPS_MATH_EXACT &&
                 among(problem->chain.dst.type->id, FLOATS | INTEGERS);
    for (int i = 0; i < problem->chain.count; i++)
        knows &= knows_stage(problem, &problem->chain.stages[i]);
    return knows ? fast_chain : NULL;
}
