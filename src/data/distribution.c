#include "data/distribution.h"

#include "core/integer.h"
#include "data/sums.h"
#include "numeric/requantise.h"

#include <math.h>

static const int64_t CERTAIN = (int64_t)1 << 32;

/* The part that a tensor plays in the operator's sums. */
enum part { PART_FIRST, PART_SECOND, PART_ADDEND };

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
    while (worst_terms * limits_reach(&first) * limits_worst_reach(&second, sums->second) >=
           sum_limit(type) - 1) {
        const bool second_is_wider = limits_reach(&second) >= limits_reach(&first);
        if (!limits_shrink(second_is_wider ? &second : &first) &&
            !limits_shrink(second_is_wider ? &first : &second))
            break;
    }
    if (part != PART_ADDEND)
        return part == PART_FIRST ? first : second;
    const double size = fmax(floor(spread * limits_reach(&first) * limits_reach(&second) / 3), 1);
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
