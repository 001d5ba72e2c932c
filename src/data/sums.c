#include "data/sums.h"

#include "core/integer.h"

#include <math.h>

int bits_to_count(int64_t count)
{
    int bits = 0;
    while (bits < 62 && ((int64_t)1 << bits) < count)
        bits++;
    return bits;
}

bool only_compares(const struct problem *problem)
{
    if (problem->op->reduces)
        return !reduction_adds(problem->elemwise.params.reduction);
    return op_is_pool(problem->op) && problem->pool.params.mode == REFOPS_POOL_MAX;
}

/* What the stages that add up their windows need. */
static int bits_of_stages(const struct chain *chain)
{
    static const int64_t FIRST[REFOPS_MAX_RANK];
    int bits = 0;
    for (const struct stage *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
        const struct box window = stage_window(stage, FIRST);
        if (stage->op != REFOPS_ELEMWISE && !stage_pooling(stage, FIRST).extreme)
            bits += bits_to_count(shape_count(&window.count));
    }
    return bits;
}

struct sums sums_of(const struct problem *problem, const struct recipe *recipe)
{
    const struct conv *conv = &problem->conv;
    const struct pool *pool = &problem->pool;
    const int64_t taps = conv->d.taps * conv->h.taps * conv->w.taps;
    struct sums sums = {problem,
                        recipe,
                        &conv->src,
                        &conv->filter,
                        conv->ic_per_group * taps,
                        .addends = 1,
                        .window = 1,
                        .channels = conv->groups * conv->oc_per_group,
                        .acc_bits = 1 - ilogb(adder_of(&problem->numerics, false).eps)};
    if (view_present(&conv->bias) && view_present(&conv->residual))
        sums.addends = 2;
    if (problem->op->pools)
        sums.window = saturating_mul(pool->d.taps * pool->h.taps, pool->w.taps);

    if (problem->op->convolves) /* as a convpool's average does, below */
        sums.acc_bits = (int)max64(sums.acc_bits - bits_of_stages(&problem->chain), 4);

    switch (problem->op->id) {
    case REFOPS_CONV: break;
    case REFOPS_CONVPOOL:
        if (pool->params.mode != REFOPS_POOL_MAX)
            sums.acc_bits = (int)max64(sums.acc_bits - bits_to_count(sums.window), 4);
        break;
    case REFOPS_CONV_BACKWARD_DATA:
        sums.first = &conv->dst_grad;
        sums.products =
            min64(saturating_mul(conv->oc_per_group * taps, conv_most_passes(conv)), MAX_ELEMENTS);
        sums.channels = conv->groups * conv->ic_per_group;
        break;
    case REFOPS_CONV_TRANSPOSE:
        sums.products = conv->oc_per_group * axis_taps_on_input(&conv->d) *
                        axis_taps_on_input(&conv->h) * axis_taps_on_input(&conv->w);
        sums.products = min64(saturating_mul(sums.products, conv_most_passes(conv)), MAX_ELEMENTS);
        sums.channels = conv->groups * conv->ic_per_group;
        break;
    case REFOPS_CONV_BACKWARD_FILTER:
        sums.second = &conv->dst_grad;
        sums.products = conv->batch * conv->d.output * conv->h.output * conv->w.output;
        break;
    case REFOPS_POOL:
    case REFOPS_POOL_BACKWARD:
    case REFOPS_ADAPTIVE_POOL:
    case REFOPS_ADAPTIVE_POOL_BACKWARD:
        sums.first = view_present(&pool->src) ? &pool->src : &pool->dst_grad;
        sums.second = NULL;
        sums.products = min64(sums.window, MAX_ELEMENTS);
        if (problem->op->id == REFOPS_ADAPTIVE_POOL_BACKWARD) /* which may enlarge the image */
            sums.products = max64(sums.products, pool_windows_on_pixel(pool));
        break;
    case REFOPS_REDUCE:
        sums.first = &problem->elemwise.a;
        sums.second = NULL;
        sums.products = reduce_window_terms(&problem->elemwise);
        break;
    case REFOPS_ELEMWISE:
        sums.first = &problem->elemwise.a;
        sums.second = problem_view(problem, ROLE_B);
        sums.products = 1;
        break;
    }
    return sums;
}

double limits_reach(const struct limits *limits)
{
    return fmax(limits->highest - limits->zero, limits->zero - limits->lowest);
}

struct limits limits_of(const struct sums *sums, const struct view *view)
{
    struct limits limits = {view->type->lowest, view->zero, view->type->highest, !view->zeros};
    if (op_is_pool(sums->problem->op))
        limits.zero = sums->problem->pool.params.zero;
    if (view->role == ROLE_A || view->role == ROLE_B)
        limits.zero = view->role == ROLE_A ? sums->problem->elemwise.quant.a_zero
                                           : sums->problem->elemwise.quant.b_zero;
    if (view->role == ROLE_FILTER && sums->recipe->filter_bits == 7) {
        limits.lowest = fmax(limits.lowest, -64);
        limits.highest = fmin(limits.highest, limits.lowest + 127);
    }
    return limits;
}

double limits_worst_reach(const struct limits *limits, const struct view *view)
{
    return view && view->zeros ? view->type->highest - view->type->lowest : limits_reach(limits);
}

bool limits_shrink(struct limits *limits)
{
    const double half = floor(limits_reach(limits) / 2);
    const double lowest = fmax(limits->lowest, limits->zero - half);
    const double highest = fmin(limits->highest, limits->zero + half);
    limits->can_shrink = limits->can_shrink && half >= 1 && lowest < highest;
    if (limits->can_shrink)
        *limits = (struct limits){lowest, limits->zero, highest, true};
    return limits->can_shrink;
}

bool has_integer_weights(const struct sums *sums)
{
    return sums->problem->op->convolves && sums->second->type->is_integer &&
           !sums->first->type->is_integer;
}

struct limits weight_limits(const struct sums *sums, int64_t terms)
{
    struct limits limits = limits_of(sums, sums->second);
    while ((double)terms * limits_worst_reach(&limits, sums->second) >= ldexp(1, sums->acc_bits) &&
           limits_shrink(&limits))
        ;
    return limits;
}

/* 6 v(a), where v(a) is the mean square of 1..a. */
static double six_mean_squares(int64_t a)
{
    return (double)((a + 1) * (2 * a + 1));
}

/* Every sum is exact in the accumulator, and within four standard deviations in the output. */
static bool steps_fit(const struct sums *sums, int64_t terms, int64_t a, int64_t b)
{
    const struct format *output = problem_output(sums->problem)->type->format;
    /* An 8-bit float counts as bf16, or nearly every operand would be +-1. */
    const int output_bits =
        (int)max64((output ? output : &FORMAT_F32)->precision, FORMAT_BF16.precision);
    return a <= 128 && (double)terms * (double)(a * b) < ldexp(1, sums->acc_bits) &&
           16 * (double)terms * six_mean_squares(a) * six_mean_squares(b) <=
               ldexp(36, 2 * output_bits);
}

struct steps exact_steps(const struct sums *sums)
{
    if (sums->problem->op->id == REFOPS_ELEMWISE) /* to +-4, which passes hswish's bends */
        return (struct steps){1, 128, 128, 0x1p-5, 0x1p-5};

    const bool convolves = sums->problem->op->convolves;
    const int64_t most_products = ((int64_t)1 << sums->acc_bits) - 1 - sums->addends;
    struct steps steps = {convolves ? ceil_div(sums->products, most_products) : 1, 1, 1, 1, 1};
    const int64_t n = ceil_div(sums->products, steps.sparsity);
    if (has_integer_weights(sums)) {
        const struct limits weights = weight_limits(sums, n + sums->addends);
        steps.b = (int64_t)limits_worst_reach(&weights, sums->second);
        const int64_t most = (((int64_t)1 << sums->acc_bits) - 1) / (n + sums->addends) / steps.b;
        steps.a = sums->recipe->kind == DATA_TIES ? 1 : max64(min64(most, 128), 1);
        steps.a_unit = ldexp(1, -ilogb((double)steps.a));
        return steps;
    }
    const bool is_transformed = convolves && sums->problem->numerics.transform;
    while (!is_transformed && sums->recipe->kind != DATA_TIES) {
        const bool raises_b = convolves && steps.b < steps.a;
        if (!steps_fit(sums, n + sums->addends, steps.a + !raises_b, steps.b + raises_b))
            break;
        steps.a += !raises_b;
        steps.b += raises_b;
    }
    steps.a_unit = ldexp(1, -ilogb((double)steps.a));
    if (convolves) /* floor(log2(b sqrt(n))) */
        steps.b_unit = ldexp(1, -(ilogb((double)(steps.b * steps.b * n)) / 2));
    if (convolves && dtype_is_fp8(sums->second->type))
        steps.b_unit = fmax(steps.b_unit, sums->second->type->format->least_normal);
    return steps;
}
