#include "diagnose/suspect_values.h"

#include "case/keys.h"
#include "core/names.h"
#include "numeric/requantise.h"

#include <math.h>

static struct conv *conv_of(struct hypothesis *hypothesis)
{
    return &hypothesis->problem.conv;
}

static refops_op op_of(const struct hypothesis *hypothesis)
{
    return hypothesis->problem.op->id;
}

static bool sums_integers(const struct hypothesis *hypothesis)
{
    return (op_of(hypothesis) == REFOPS_CONV || op_of(hypothesis) == REFOPS_CONV_TRANSPOSE) &&
           !hypothesis_sums_floats(hypothesis);
}

static bool addend_missing(struct hypothesis *hypothesis, struct view *addend)
{
    const struct view old = *addend;
    *addend = (struct view){0};
    return view_present(&old) &&
           hypothesis_say(hypothesis, "the %s is missing", role_name(old.role));
}

static bool bias_missing(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    return addend_missing(hypothesis, &conv_of(hypothesis)->bias);
}

static bool residual_missing(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    return addend_missing(hypothesis, &conv_of(hypothesis)->residual);
}

static bool residual_late(struct hypothesis *hypothesis, int variant)
{
    struct conv *conv = conv_of(hypothesis);
    (void)variant;
    if (!hypothesis_sums_floats(hypothesis) || !view_present(&conv->residual) ||
        conv->params.act == REFOPS_IDENTITY)
        return false;
    conv->residual = (struct view){0};
    conv->params.clamp = (refops_clamp){0};
    hypothesis->finish = FINISH_LATE_RESIDUAL;
    return hypothesis_say(hypothesis, "the residual is added after the activation, and not before");
}

static bool bias_misused(struct hypothesis *hypothesis, int variant)
{
    struct view *bias = &conv_of(hypothesis)->bias;
    if (variant == 0)
        bias->stride[0] = bias->part_count = 0;
    else
        hypothesis->twist = TWIST_BIAS_TWICE;
    return view_present(bias) && (variant == 0 || !hypothesis->problem.op->pools) &&
           hypothesis_say(hypothesis, variant ? "the bias is added twice"
                                              : "the first channel's bias serves them all");
}

static bool other_function(struct hypothesis *hypothesis, int variant)
{
    struct problem *problem = &hypothesis->problem;
    const refops_fn fn = (refops_fn)variant;
    const bool is_elemwise = op_of(hypothesis) == REFOPS_ELEMWISE;
    refops_fn *asked = is_elemwise ? &problem->elemwise.params.fn : &problem->conv.params.act;
    if (fn_is_binary(fn) != fn_is_binary(*asked) || fn == REFOPS_CLAMP ||
        ((fn_is_inexact(fn) || fn == REFOPS_DIV) &&
         problem_first_output(problem)->type->is_integer &&
         !elemwise_is_quantised(&problem->elemwise)) ||
        !(is_elemwise || key_applies(KEY_ACT, op_of(hypothesis))))
        return false;
    *asked = fn;
    return hypothesis_say(hypothesis, "%s: this is the result for %s=%s",
                          fn == REFOPS_IDENTITY ? "the activation is missing"
                                                : "another function is applied",
                          is_elemwise ? "fn" : "act", FUNCTIONS[fn].name);
}

static bool clamp_missing(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    conv_of(hypothesis)->params.clamp = hypothesis->problem.pool.params.clamp = (refops_clamp){0};
    return hypothesis_say(hypothesis, "the clamp is missing");
}

/* A gradient that has no src or index cannot be made a maximum's. */
static bool other_mode(struct hypothesis *hypothesis, int variant)
{
    struct pool *pool = &hypothesis->problem.pool;
    const refops_pool_mode asked = pool->params.mode, mode = (refops_pool_mode)variant;
    const bool both_average = asked != REFOPS_POOL_MAX && mode != REFOPS_POOL_MAX;
    pool->params.mode = mode;
    if (!hypothesis->problem.op->pools || hypothesis->got.role == ROLE_INDEX ||
        (hypothesis->got.role == ROLE_SRC_GRAD && !both_average))
        return false;
    return hypothesis_say(hypothesis, "%sthis is the result for mode=%s",
                          !both_average             ? ""
                          : mode == REFOPS_POOL_AVG ? "the other average, which counts padding: "
                                                    : "the other average, which skips padding: ",
                          MODE_NAMES[mode]);
}

static bool overhang_counted(struct hypothesis *hypothesis, int variant)
{
    struct pool *pool = &hypothesis->problem.pool;
    (void)variant;
    if (!pool->params.ceil || pool->params.mode == REFOPS_POOL_MAX)
        return false;
    pool->params.mode = REFOPS_POOL_AVG;
    pool->d.pad_end += pool->d.stride;
    pool->h.pad_end += pool->h.stride;
    pool->w.pad_end += pool->w.stride;
    return hypothesis_say(hypothesis,
                          "the divisor is the whole window, even where ceil=1 makes it overhang");
}

/* The divisor is read off one wrong element, so it takes several more to confirm it. */
static bool other_divisor(struct hypothesis *hypothesis, int variant)
{
    enum { LEAST_WRONG = 4 };
    struct problem *problem = &hypothesis->problem;
    int64_t at[REFOPS_MAX_RANK] = {0};
    (void)variant;
    if (!problem->op->pools || problem->pool.params.mode == REFOPS_POOL_MAX ||
        hypothesis->got.type->is_integer || hypothesis->survey->wrong < LEAST_WRONG)
        return false;
    shape_unravel(&hypothesis->got.dims, hypothesis->survey->witnesses[0], at);
    problem->pool.params.divisor = 1;
    const double sum = problem_element(problem, hypothesis->got.role, at, NULL).value;
    const double divisor = round(sum / view_get(&hypothesis->got, at));
    if (!(divisor >= 1 && divisor <= INT32_MAX))
        return false;
    problem->pool.params.divisor = (int)divisor;
    return hypothesis_say(hypothesis,
                          "every window has one divisor: this is the result for divisor=%d",
                          (int)divisor);
}

static bool takes_maxima(const struct hypothesis *hypothesis)
{
    return hypothesis->problem.op->pools && hypothesis->problem.pool.params.mode == REFOPS_POOL_MAX;
}

static bool padding_wins(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->finish = FINISH_ZERO_PADDING;
    return takes_maxima(hypothesis) && hypothesis->got.role == ROLE_DST &&
           hypothesis_say(hypothesis, "padding enters the maximum as 0");
}

static bool maximum_start_wrong(struct hypothesis *hypothesis, int variant)
{
    static const char *const STARTS[] = {"0", "the least positive normal number",
                                         "the lowest finite number"};
    const struct dtype *type = problem_output(&hypothesis->problem)->type;
    hypothesis->finish = FINISH_MAX_FROM;
    if (variant > 0 && !type->format)
        return false;
    hypothesis->start = variant == 0 ? 0 : variant == 1 ? type->format->least_normal : type->lowest;
    return takes_maxima(hypothesis) && hypothesis->got.role == ROLE_DST &&
           hypothesis_say(hypothesis, "the maximum starts at %s", STARTS[variant]) &&
           (variant < 2 ||
            hypothesis_name_key(hypothesis, "max_init", MAX_INIT_NAMES[REFOPS_MAX_INIT_LOWEST]));
}

static bool other_ties(struct hypothesis *hypothesis, int variant)
{
    static const refops_ties RULES[] = {REFOPS_TIES_FIRST, REFOPS_TIES_LAST, REFOPS_TIES_ALL,
                                        REFOPS_TIES_SPLIT};
    const bool has_one_winner = variant < 2;
    hypothesis->problem.pool.params.ties = RULES[variant];
    return takes_maxima(hypothesis) && hypothesis->got.role != ROLE_DST &&
           (has_one_winner || !hypothesis->got.type->is_integer) &&
           hypothesis_say(hypothesis, "%s: this is the result for ties=%s",
                          has_one_winner ? "another of equal maxima wins"
                                         : "equal maxima all get a gradient",
                          TIES_NAMES[RULES[variant]]);
}

/* fmax and fmin, and x86's maxps and minps, give the bound for a NaN. A kernel without a clamp may
 * still apply one, at the largest finite numbers. */
static bool nan_clamped(struct hypothesis *hypothesis, int is_upper)
{
    const struct problem *problem = &hypothesis->problem;
    const struct dtype *type = hypothesis->got.type;
    const refops_clamp *clamp =
        problem->op->pools ? &problem->pool.params.clamp : &problem->conv.params.clamp;
    const bool has_bound = is_upper ? clamp->has_max : clamp->has_min;
    if (type->is_integer || hypothesis->got.role != ROLE_DST ||
        hypothesis->survey->lost_nans == 0 ||
        (!has_bound && !is_upper && takes_maxima(hypothesis))) /* that is maximum-start */
        return false;
    hypothesis->finish = FINISH_NAN_TO_BOUND;
    hypothesis->start = is_upper ? (has_bound ? clamp->max : type->highest)
                                 : (has_bound ? clamp->min : type->lowest);
    hypothesis_say(hypothesis, "a clamp%s turns NaN into its %s bound, %g",
                   has_bound ? "" : " that was not asked for", is_upper ? "upper" : "lower",
                   hypothesis->start);
    if (has_bound && !is_upper && !takes_maxima(hypothesis))
        hypothesis_name_key(hypothesis, "nan", NAN_NAMES[REFOPS_NAN_IGNORE]);
    return true;
}

static bool other_nan(struct hypothesis *hypothesis, int variant)
{
    struct numerics numerics = hypothesis->problem.numerics;
    numerics.nan = (refops_nan)variant;
    hypothesis_set_numerics(hypothesis, numerics);
    return hypothesis_say(hypothesis, "NaN is treated otherwise: this is the result for nan=%s",
                          NAN_NAMES[variant]);
}

static bool narrows_by(struct hypothesis *hypothesis, enum rounding rounding)
{
    struct numerics numerics = hypothesis->problem.numerics;
    numerics.round = rounding;
    numerics.any_tie = false;
    hypothesis_set_numerics(hypothesis, numerics);
    return hypothesis->got.type->id != REFOPS_F32;
}

static bool truncated(struct hypothesis *hypothesis, int variant)
{
    return narrows_by(hypothesis, variant ? DOWNWARD : TOWARD_ZERO) &&
           (variant == 0 || hypothesis->got.type->is_integer) &&
           hypothesis_say(hypothesis,
                          variant ? "the result is rounded down, as by a right shift"
                                  : "the result is truncated when it is stored, as by round=zero");
}

/* For a type with less range than the f32 that a kernel works in. */
static bool store_saturates(struct hypothesis *hypothesis, int variant)
{
    const struct dtype *type = hypothesis->got.type;
    (void)variant;
    hypothesis->finish = FINISH_NO_OVERFLOW;
    return type->infinity_bits && !dtype_is_fp8(type) &&
           type->format->min_exponent > FORMAT_F32.min_exponent &&
           hypothesis_say(hypothesis, "the store stops at %g where it should give infinity",
                          type->highest);
}

static bool other_tie_rounding(struct hypothesis *hypothesis, int variant)
{
    return narrows_by(hypothesis, (enum rounding)variant) &&
           hypothesis_say(hypothesis, "halves round the other way: this is the result for round=%s",
                          ROUND_NAMES[variant]) &&
           hypothesis_name_key(hypothesis, "round", ROUND_NAMES[REFOPS_ROUND_NEAREST]);
}

/* Resolving again refuses a scale or an activation that the other way cannot have. */
static bool requantises_by(struct hypothesis *hypothesis, refops_requant requant)
{
    refops_conv_params *params = &conv_of(hypothesis)->params;
    params->quant.requant = requant;
    return sums_integers(hypothesis) && !conv_of(hypothesis)->in_reals &&
           conv_of(hypothesis)->sums->id == REFOPS_I32 &&
           quant_resolve(&params->quant, params->act, conv_of(hypothesis)->sums,
                         hypothesis->got.dims.size[AXIS_C], NULL) == REFOPS_OK;
}

static bool rounded_twice(struct hypothesis *hypothesis, int variant)
{
    hypothesis->twist = variant ? TWIST_SHIFT_TIES_UP : TWIST_NONE;
    return requantises_by(hypothesis, REFOPS_REQUANT_FIXED_DOUBLE) &&
           hypothesis_say(hypothesis,
                          variant ? "requantisation rounds twice, and the final shift sends ties "
                                    "up, where gemmlowp's sends them away from zero"
                                  : "requantisation rounds twice, as gemmlowp does, and so sends "
                                    "ties away from zero; if that is meant, allow requant=fixed or "
                                    "requant=fixed_double");
}

static bool rounded_once(struct hypothesis *hypothesis, int variant)
{
    const bool is_asked_twice =
        conv_of(hypothesis)->params.quant.requant == REFOPS_REQUANT_FIXED_DOUBLE;
    (void)variant;
    return is_asked_twice && requantises_by(hypothesis, REFOPS_REQUANT_FIXED_SINGLE) &&
           hypothesis_say(hypothesis, "requantisation rounds once, as by requant=fixed_single");
}

static bool raw_padding(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    if (op_of(hypothesis) == REFOPS_POOL)
        hypothesis->problem.pool.params.zero = 0;
    else if (sums_integers(hypothesis))
        hypothesis->twist = TWIST_RAW_PADDING;
    else
        return false;
    return hypothesis_say(hypothesis, "padding is a raw 0, and not the zero point");
}

static bool zero_point_missing(struct hypothesis *hypothesis, int variant)
{
    static const char *const NAMES[] = {"src_zero", "filter_zero", "dst_zero"};
    struct conv *conv = conv_of(hypothesis);
    int32_t *const zeros[] = {&conv->src.zero, &conv->filter.zero, &conv->params.quant.dst_zero};
    *zeros[variant] = 0;
    if (variant == 1)
        conv->filter.zeros = NULL;
    return op_of(hypothesis) == REFOPS_CONV &&
           hypothesis_say(hypothesis, "%s is ignored", NAMES[variant]);
}

static bool difference_wraps(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->twist = TWIST_NARROW_CENTRED;
    return sums_integers(hypothesis) && conv_of(hypothesis)->src.zero != 0 &&
           hypothesis_say(hypothesis, "src minus src_zero wraps in 8 bits");
}

static bool raw_relu(struct hypothesis *hypothesis, int variant)
{
    refops_conv_params *params = &conv_of(hypothesis)->params;
    (void)variant;
    if (!sums_integers(hypothesis) || params->act != REFOPS_RELU)
        return false;
    params->act = REFOPS_IDENTITY;
    params->clamp.min = params->clamp.has_min && params->clamp.min > 0 ? params->clamp.min : 0;
    params->clamp.has_min = 1;
    return hypothesis_say(hypothesis, "relu stops at a raw 0, and not at dst_zero");
}

static bool one_scale(struct hypothesis *hypothesis, int variant)
{
    refops_quant *quant = &conv_of(hypothesis)->params.quant;
    (void)variant;
    if (!quant->filter_scales)
        return false;
    quant->filter_scale = quant->filter_scales[0];
    quant->filter_scales = NULL;
    return hypothesis_say(hypothesis, "the first channel's scale serves them all");
}

static bool saturated_pairs(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->twist = TWIST_SATURATED_PAIRS;
    return sums_integers(hypothesis) &&
           hypothesis_say(hypothesis, "pairs of products saturate at 16 bits, as on x86 without "
                                      "VNNI; filter_bits=7 gives weights that cannot");
}

static bool saturated_early(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    hypothesis->twist = TWIST_EARLY_SATURATION;
    return sums_integers(hypothesis) && conv_of(hypothesis)->params.quant.dst_scale != 0 &&
           hypothesis_say(hypothesis, "the result saturates before it is divided by dst_scale");
}

static bool added_to_old(struct hypothesis *hypothesis, int variant)
{
    const struct view *before = hypothesis->evidence->before;
    (void)variant;
    hypothesis->finish = FINISH_ADDED_TO_OLD;
    return before && view_present(before) && hypothesis->got.role != ROLE_INDEX &&
           hypothesis_say(hypothesis, "the result is added to what the output held");
}

const struct suspect VALUE_SUSPECTS[] = {
    {"bias-missing", 1, bias_missing, NULL},
    {"residual-missing", 1, residual_missing, NULL},
    {"residual-late", 1, residual_late, NULL},
    {"bias-misused", 2, bias_misused, NULL},
    {"clamp-missing", 1, clamp_missing, NULL},
    {"other-mode", 3, other_mode, NULL},
    {"overhang-counted", 1, overhang_counted, NULL},
    {"other-divisor", 1, other_divisor, "other-mode overhang-counted"},
    {"zero-padding", 1, padding_wins, NULL},
    {"maximum-start", 3, maximum_start_wrong, "zero-padding"},
    {"other-function", FUNCTION_COUNT, other_function, "stage-from-zero other-stage"},
    {"other-ties", 4, other_ties, NULL},
    {"nan-clamped", 2, nan_clamped, NULL},
    {"other-nan", 2, other_nan, "nan-clamped"},
    {"store-saturates", 1, store_saturates, NULL},
    {"truncated", 2, truncated, "store-saturates other-overflow"},
    {"other-rounding", 3, other_tie_rounding, NULL},
    {"double-rounding", 2, rounded_twice, NULL},
    {"single-rounding", 1, rounded_once, NULL},
    {"raw-padding", 1, raw_padding, NULL},
    {"zero-point-ignored", 3, zero_point_missing, NULL},
    {"difference-wraps", 1, difference_wraps, NULL},
    {"raw-relu", 1, raw_relu, NULL},
    {"one-scale", 1, one_scale, NULL},
    {"saturated-pairs", 1, saturated_pairs, NULL},
    {"early-saturation", 1, saturated_early, NULL},
    {"added-to-output", 1, added_to_old, NULL},
    {0}};
