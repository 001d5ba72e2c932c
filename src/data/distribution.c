#include "data/distribution.h"

#include "core/integer.h"
#include "numeric/requantise.h"

#include <math.h>

static const int64_t CERTAIN = (int64_t)1 << 32;

/* The part that a tensor plays in the operator's sums. */
enum part { PART_FIRST, PART_SECOND, PART_ADDEND };

struct sums {
    const struct problem *problem;
    const struct recipe *recipe;
    const struct view *first, *second; /* `second` is NULL in pooling, and for one argument */
    int64_t products;                  /* K: terms of one sum, without bias and residual */
    int64_t addends;                   /* 1; 2 with both a bias and a residual */
    int64_t window;                    /* the taps of a pooling stage; else 1 */
    int64_t channels;                  /* of the output */
    int acc_bits;                      /* pa, less what a fused average needs */
};

static int bits_to_count(int64_t count)
{
    int bits = 0;
    while (bits < 62 && ((int64_t)1 << bits) < count)
        bits++;
    return bits;
}

/* Whether the output is one of the inputs, so that nothing is added. */
static bool only_compares(const struct problem *problem)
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

static struct sums sums_of(const struct problem *problem, const struct recipe *recipe)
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

/* The values that an integer operand may take, round its zero point. */
struct limits {
    double lowest, zero, highest;
    bool can_shrink;
};

static double reach(const struct limits *limits)
{
    return fmax(limits->highest - limits->zero, limits->zero - limits->lowest);
}

static struct limits limits_of(const struct sums *sums, const struct view *view)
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

/* How far an operand can be from its zero point, which may differ by channel. */
static double worst_reach(const struct limits *limits, const struct view *view)
{
    return view && view->zeros ? view->type->highest - view->type->lowest : reach(limits);
}

static bool shrink(struct limits *limits)
{
    const double half = floor(reach(limits) / 2);
    const double lowest = fmax(limits->lowest, limits->zero - half);
    const double highest = fmin(limits->highest, limits->zero + half);
    limits->can_shrink = limits->can_shrink && half >= 1 && lowest < highest;
    if (limits->can_shrink)
        *limits = (struct limits){lowest, limits->zero, highest, true};
    return limits->can_shrink;
}

static bool has_integer_weights(const struct sums *sums)
{
    return sums->problem->op->convolves && sums->second->type->is_integer &&
           !sums->first->type->is_integer;
}

/* Of integer weights beside floats: their whole range, halved as far as `terms` of them need to add
 * up exactly. */
static struct limits weight_limits(const struct sums *sums, int64_t terms)
{
    struct limits limits = limits_of(sums, sums->second);
    while ((double)terms * worst_reach(&limits, sums->second) >= ldexp(1, sums->acc_bits) &&
           shrink(&limits))
        ;
    return limits;
}

/* `exact`: the operands are +-(1..a) * a_unit and +-(1..b) * b_unit. */
struct steps {
    int64_t sparsity, a, b;
    double a_unit, b_unit;
};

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

static struct steps exact_steps(const struct sums *sums)
{
    if (sums->problem->op->id == REFOPS_ELEMWISE) /* to +-4, which passes hswish's bends */
        return (struct steps){1, 128, 128, 0x1p-5, 0x1p-5};

    const bool convolves = sums->problem->op->convolves;
    const int64_t most_products = ((int64_t)1 << sums->acc_bits) - 1 - sums->addends;
    struct steps steps = {convolves ? ceil_div(sums->products, most_products) : 1, 1, 1, 1, 1};
    const int64_t n = ceil_div(sums->products, steps.sparsity);
    if (has_integer_weights(sums)) {
        const struct limits weights = weight_limits(sums, n + sums->addends);
        steps.b = (int64_t)worst_reach(&weights, sums->second);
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

/* A type with too few bits keeps every second step. */
static void fit_to_precision(struct distribution *distribution)
{
    const int bits = distribution->type->format->precision - (distribution->form == FORM_WIDE);
    while (distribution->count > (int64_t)1 << bits) {
        distribution->count /= 2;
        distribution->unit *= 2;
    }
}

/* A type with too little range gets other steps. */
static void fit_to_range(struct distribution *distribution)
{
    const int64_t most =
        distribution->form == FORM_WIDE ? 2 * distribution->count - 1 : distribution->count;
    distribution->unit = fmax(distribution->unit, distribution->type->format->least_subnormal);
    while (ldexp((double)most * distribution->unit, distribution->octaves) >
           distribution->type->highest)
        distribution->unit /= 2;
}

static double power_below(double x)
{
    return ldexp(1, ilogb(x));
}

/* How many times larger a float addend must be, to stand beside scaled products. */
static double addend_scale(const struct sums *sums)
{
    const struct conv *conv = &sums->problem->conv;
    const double weight = has_integer_weights(sums) ? (double)exact_steps(sums).b : 1;
    return power_below(conv_sum_scale(conv, 0).factor) * power_below(weight);
}

static void make_exact(struct distribution *distribution, const struct sums *sums, enum part part)
{
    const struct steps steps = exact_steps(sums);
    distribution->form = FORM_STEPS;
    distribution->count = part == PART_SECOND ? steps.b : steps.a;
    distribution->unit =
        (part == PART_SECOND ? 1 : steps.a_unit) * (part == PART_FIRST ? 1 : steps.b_unit);
    distribution->unit = fmax(distribution->unit, distribution->type->format->least_subnormal);
    if (part == PART_SECOND)
        distribution->sparsity = steps.sparsity;
    fit_to_precision(distribution);
}

static int64_t precision_of(const struct view *view)
{
    return view && view->type->format ? view->type->format->precision : INT64_MAX;
}

/* Three products and the addends, each below 2 (or 4 if both factors are wide), stay exact. */
static void make_wide(struct distribution *distribution, const struct sums *sums, enum part part)
{
    const struct problem *problem = sums->problem;
    int64_t bits = min64(precision_of(sums->first), precision_of(sums->second));
    if (problem->numerics.operands)
        bits = min64(bits, problem->numerics.operands->precision);
    if (problem->numerics.operands == &FORMAT_TF32X3) /* its high parts may add up to more */
        bits = min64(bits, FORMAT_TF32X3.precision - sums->addends);
    if (has_integer_weights(sums)) { /* which are below 2^8 */
        bits = min64(bits, sums->acc_bits - 9 - sums->addends);
    } else if (problem->op->convolves) {
        bits = min64(bits, sums->acc_bits - 1 - sums->addends);
        distribution->three_taps = part == PART_SECOND;
        if (2 * bits + 2 <= sums->acc_bits) {
            distribution->ones = part == PART_SECOND ? ONES_BY_OUTPUT_CHANNEL : ONES_NONE;
        } else if (part != PART_ADDEND) {
            distribution->ones = ONES_BY_SHARED_AXIS;
            distribution->ones_parity = (int)((sums->recipe->seed + (part == PART_FIRST)) % 2);
        }
    } else if ((problem->op->pools || problem->op->reduces) && !only_compares(problem)) {
        /* A gradient's terms may have different divisors, up to the whole window. */
        const bool mixes_divisors =
            op_is_pool_gradient(problem->op) && (problem->pool.params.mode != REFOPS_POOL_MAX ||
                                                 problem->pool.params.ties == REFOPS_TIES_SPLIT);
        const int headroom = bits_to_count(sums->products) * (mixes_divisors ? 2 : 1);
        bits = min64(bits, sums->acc_bits - headroom);
    }
    bits = min64(bits, distribution->type->format->precision);
    distribution->form = FORM_WIDE;
    distribution->count = (int64_t)1 << (max64(bits, 1) - 1);
    distribution->unit = 1 / (double)distribution->count;
}

static void make_subnormal(struct distribution *distribution, const struct sums *sums,
                           enum part part)
{
    const struct problem *problem = sums->problem;
    const struct format *first = sums->first->type->format;
    if (part != PART_SECOND) {
        distribution->unit =
            fmax(first ? first->least_subnormal : 0, distribution->type->format->least_subnormal);
        distribution->count = min64(distribution->count, 127);
    } else if (problem->op->convolves) { /* whole numbers, so that no product underflows */
        distribution->unit = 1;
        distribution->count = min64(distribution->count, 2);
    } else if (problem->elemwise.params.fn != REFOPS_MUL) {
        distribution->unit = distribution->type->format->least_subnormal;
    }
}

/* The first operand fills the range of f16. With an odd seed the second is large enough for many
 * sums to pass that range; with an even one it is subnormal. */
static void make_extreme(struct distribution *distribution, const struct sums *sums, enum part part)
{
    if (part == PART_FIRST)
        distribution->unit *= 0x1p15;
    else if (part == PART_SECOND && sums->recipe->seed % 2 == 1)
        distribution->unit *= 4;
    else if (part == PART_SECOND)
        distribution->unit = distribution->type->format->least_subnormal;
}

static void make_float(struct distribution *distribution, const struct sums *sums, enum part part)
{
    const struct op *op = sums->problem->op;
    const bool is_weight = op->convolves && part == PART_SECOND;
    make_exact(distribution, sums, part);
    switch (sums->recipe->kind) {
    case DATA_WIDE:
        distribution->sparsity = 1;
        make_wide(distribution, sums, part);
        break;
    case DATA_NORMAL:
        *distribution = (struct distribution){.form = FORM_NORMAL, .type = distribution->type};
        break;
    case DATA_UNIFORM:
        *distribution = (struct distribution){.form = FORM_UNIFORM, .type = distribution->type};
        break;
    case DATA_RAMP:
        *distribution = (struct distribution){.form = FORM_RAMP, .type = distribution->type};
        distribution->count = (int64_t)1 << distribution->type->format->precision;
        break;
    case DATA_POSITIVE: distribution->sign = 1; break;
    case DATA_NEGATIVE: distribution->sign = is_weight ? 1 : -1; break;
    case DATA_LOWEST: distribution->sign = is_weight; break; /* -inf times a weight stays -inf */
    case DATA_TIES:
        if (!op->convolves) {
            distribution->count = 2;
            distribution->unit = 1;
        }
        break;
    case DATA_LARGE:
        if (op->id == REFOPS_ELEMWISE) {
            distribution->unit = 0x1p-3;
            distribution->octaves = 6;
        } else if (!is_weight) {
            distribution->unit *= 256;
        }
        break;
    case DATA_SUBNORMAL: make_subnormal(distribution, sums, part); break;
    case DATA_EXTREME:
        if (op->convolves)
            make_extreme(distribution, sums, part);
        break;
    case DATA_EXACT:
    case DATA_SPECIAL:
    case DATA_KIND_COUNT: break;
    }
    if (part == PART_ADDEND && sums->problem->conv.scales_sum)
        distribution->unit *= addend_scale(sums);
    fit_to_range(distribution);
}

/* Whole ranges, halved only as far as needed for the worst sum and its addends to fit their type.
 */
static struct limits integer_limits(const struct sums *sums, const struct view *view,
                                    enum part part)
{
    const struct problem *problem = sums->problem;
    if (problem->op->id == REFOPS_ELEMWISE || only_compares(problem))
        return limits_of(sums, view);

    if (has_integer_weights(sums)) {
        const int64_t terms = sums->recipe->kind == DATA_WIDE
                                  ? 3
                                  : ceil_div(sums->products, exact_steps(sums).sparsity);
        return weight_limits(sums, terms + sums->addends);
    }

    struct limits first = limits_of(sums, sums->second ? sums->first : view);
    struct limits second =
        sums->second ? limits_of(sums, sums->second) : (struct limits){1, 0, 1, false};
    const double products = (double)sums->products;
    const struct dtype *type = problem->op->convolves ? problem->conv.sums : dtype_of(REFOPS_I32);
    /* An addend reaches the standard deviation of a sum of uniform operands. In i64, where all
     * terms have one sign, it reaches their mean, so that it can pass 32 bits. */
    const bool is_one_sided =
        sums->recipe->kind == DATA_POSITIVE || sums->recipe->kind == DATA_NEGATIVE;
    const double spread = type->id == REFOPS_I64 && is_one_sided ? 0.75 * products : sqrt(products);
    const double worst_terms = products + (double)sums->addends * spread / 3;
    while (worst_terms * reach(&first) * worst_reach(&second, sums->second) >=
           sum_limit(type) - 1) {
        const bool second_is_wider = reach(&second) >= reach(&first);
        if (!shrink(second_is_wider ? &second : &first) &&
            !shrink(second_is_wider ? &first : &second))
            break;
    }
    if (part != PART_ADDEND)
        return part == PART_FIRST ? first : second;
    const double size = fmax(floor(spread * reach(&first) * reach(&second) / 3), 1);
    if (!view->type->is_integer)
        return (struct limits){-size, 0, size, false};
    return (struct limits){fmax(-size, view->type->lowest), 0, fmin(size, view->type->highest),
                           false};
}

/* A float beside a sum of integers reaches about as far as an integer would, once scaled. */
static void make_real_addend(struct distribution *distribution, const struct sums *sums,
                             const struct view *view)
{
    const enum data_kind kind = sums->recipe->kind;
    const double size = integer_limits(sums, view, PART_ADDEND).highest *
                        conv_sum_scale(&sums->problem->conv, 0).factor;
    distribution->form = kind == DATA_WIDE ? FORM_WIDE : FORM_STEPS;
    distribution->count = kind == DATA_WIDE ? (int64_t)1 << 23 : 128;
    distribution->unit = power_below(size) / (double)distribution->count;
    distribution->sign = kind == DATA_POSITIVE ? 1 : kind == DATA_NEGATIVE ? -1 : 0;
    fit_to_precision(distribution);
    fit_to_range(distribution);
}

/* Keeps the part of the range from `lowest` to `highest`, if that is more than one value. */
static void restrict_to(struct distribution *distribution, double lowest, double highest)
{
    lowest = fmax(lowest, distribution->lowest);
    highest = fmin(highest, distribution->highest);
    if (lowest < highest) {
        distribution->lowest = lowest;
        distribution->highest = highest;
    }
}

static void make_integer(struct distribution *distribution, const struct sums *sums,
                         const struct view *view, enum part part)
{
    const struct op *op = sums->problem->op;
    const struct limits limits = integer_limits(sums, view, part);
    distribution->form = FORM_INTEGERS;
    distribution->lowest = limits.lowest;
    distribution->highest = limits.highest;
    const bool is_weight = op->convolves && part == PART_SECOND;
    if (has_integer_weights(sums)) {
        distribution->three_taps = sums->recipe->kind == DATA_WIDE;
        distribution->sparsity = distribution->three_taps ? 1 : exact_steps(sums).sparsity;
    }
    switch (sums->recipe->kind) {
    case DATA_NORMAL: distribution->form = FORM_NORMAL; break;
    case DATA_UNIFORM: break;
    case DATA_RAMP:
        distribution->form = FORM_RAMP;
        distribution->count = (int64_t)fmax(limits.highest, 1);
        break;
    case DATA_LARGE:
        distribution->form = part == PART_ADDEND ? FORM_INTEGERS : FORM_EXTREMES;
        break;
    case DATA_POSITIVE:
    case DATA_NEGATIVE:
        if (sums->recipe->kind == DATA_POSITIVE || is_weight)
            restrict_to(distribution, limits.zero + 1, INFINITY);
        else
            restrict_to(distribution, -INFINITY, limits.zero - 1);
        break;
    case DATA_TIES:
    case DATA_SUBNORMAL: restrict_to(distribution, limits.zero - 2, limits.zero + 2); break;
    case DATA_EXACT:
    case DATA_WIDE:
    case DATA_SPECIAL:
    case DATA_LOWEST:
    case DATA_EXTREME:
    case DATA_KIND_COUNT:
        if (op->id == REFOPS_ELEMWISE &&
            !elemwise_is_quantised(
                &sums->problem->elemwise)) /* or nearly every product would saturate */
            distribution->octaves = ilogb(view->type->highest - view->type->lowest);
        break;
    }
}

static void add_replacements(struct distribution *distribution, const struct sums *sums,
                             const struct view *view, enum part part)
{
    const struct op *op = sums->problem->op;
    if (sums->recipe->kind == DATA_LOWEST && view == sums->first) {
        /* About a third of all windows then hold nothing else; of all float sums, none of it. */
        const int64_t rare = max64(CERTAIN / (sums->products + 1), 1);
        distribution->lowest_chance =
            op->convolves && !view->type->is_integer ? rare : CERTAIN - rare;
        distribution->highest_loses = op->reduces && reduce_sign(&sums->problem->elemwise) < 0;
        if (op->convolves && view->type->is_integer)
            distribution->lowest_chance = CERTAIN / 2;
    }
    if (sums->recipe->kind != DATA_SPECIAL)
        return;
    /* One in a filter or a bias spoils a whole channel, so a small case gets fewer. */
    const bool spoils_channel = op->convolves && part != PART_FIRST && view->role != ROLE_RESIDUAL;
    const int64_t room = spoils_channel ? sums->channels : view_count(view) / sums->products;
    distribution->special_slot_chance[0] = distribution->special_slot_chance[1] =
        CERTAIN / 16 * min64(room, 16);
    if (view == sums->first)
        distribution->special_slot_chance[0] = CERTAIN;
    if (!op->convolves) /* one window in ten, so that every lane and tap meets one */
        distribution->special_chance = CERTAIN / 10 / sums->products;
}

/* A stage's b leaves the result so far about as large as it was, so that no activation after it
 * saturates. A divisor stays away from 0. */
static struct distribution of_stage(const struct stage *stage, enum data_kind kind)
{
    const struct dtype *type = stage_b(stage)->type;
    const refops_fn fn = stage->elemwise.params.fn;
    const bool divides = fn == REFOPS_DIV;
    if (stage->elemwise.dst.type->is_integer) {
        const bool is_raw = !elemwise_is_quantised(&stage->elemwise);
        return (struct distribution){.form = FORM_INTEGERS,
                                     .type = type,
                                     .lowest = fmax(type->lowest, INT16_MIN),
                                     .highest = fmin(type->highest, INT16_MAX),
                                     .octaves = is_raw ? 7 : 0};
    }
    struct distribution distribution = {
        .form = FORM_STEPS, .type = type, .count = fn == REFOPS_MUL ? 48 : 32, .unit = 0x1p-5};
    if (type->is_integer) /* in a chain of floats */
        return (struct distribution){.form = FORM_INTEGERS,
                                     .type = type,
                                     .lowest = divides ? 1 : fmax(type->lowest, -3),
                                     .highest = 3};
    if (kind == DATA_WIDE || divides) {
        distribution.form = FORM_WIDE;
        distribution.count = kind == DATA_WIDE ? (int64_t)1 << (type->format->precision - 1) : 32;
        distribution.unit = 1 / (double)distribution.count;
    }
    if ((kind == DATA_NORMAL || kind == DATA_UNIFORM) && !divides)
        distribution.form = kind == DATA_NORMAL ? FORM_NORMAL : FORM_UNIFORM;
    if (kind == DATA_POSITIVE || kind == DATA_NEGATIVE) /* which keeps the sign of the result */
        distribution.sign = kind == DATA_NEGATIVE && fn == REFOPS_ADD ? -1 : 1;
    fit_to_precision(&distribution);
    return distribution;
}

struct distribution distribution_make(const struct problem *problem, const struct recipe *recipe,
                                      enum role role)
{
    if (role_stage(role) >= 0)
        return of_stage(&problem->chain.stages[role_stage(role)], recipe->kind);
    const struct view *view = problem_view(problem, role);
    /* Where a gradient goes does not show if all gradients are alike. */
    struct recipe own = *recipe;
    if (op_is_pool_gradient(problem->op) && role == ROLE_DST_GRAD && own.kind == DATA_TIES)
        own.kind = DATA_EXACT;
    const struct sums sums = sums_of(problem, &own);
    enum part part = sums.second && sums.second->role == role ? PART_SECOND : PART_FIRST;
    if (role == ROLE_BIAS || role == ROLE_RESIDUAL)
        part = PART_ADDEND;

    struct distribution distribution = {.type = view->type};
    if (view->type->is_integer)
        make_integer(&distribution, &sums, view, part);
    else if (part == PART_ADDEND && sums.first->type->is_integer)
        make_real_addend(&distribution, &sums, view);
    else
        make_float(&distribution, &sums, part);
    add_replacements(&distribution, &sums, view, part);
    distribution.conv = &problem->conv;
    distribution.is_second = part == PART_SECOND;
    distribution.products = sums.products;
    return distribution;
}

struct place distribution_place(const struct distribution *distribution, const struct shape *dims,
                                int64_t position)
{
    const struct conv *conv = distribution->conv;
    const int64_t plane = dims->size[AXIS_D] * dims->size[AXIS_H] * dims->size[AXIS_W];
    const int64_t pixel = position % plane;
    const int64_t inner = position / plane % dims->size[1],
                  outer = position / plane / dims->size[1];
    if (conv->direction == CONV_BACKWARD_FILTER) /* src or dst_grad; the batch is shared */
        return (struct place){inner, outer * plane + pixel, outer};
    if (!distribution->is_second)
        return (struct place){.shared = inner};

    const int64_t input_channel = outer / conv->oc_per_group * conv->ic_per_group + inner;
    if (conv->direction == CONV_BACKWARD_DATA)
        return (struct place){input_channel, outer % conv->oc_per_group * plane + pixel, outer};
    return (struct place){outer, inner * plane + pixel, input_channel};
}
