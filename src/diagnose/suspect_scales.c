#include "diagnose/suspect_scales.h"

#include <inttypes.h>

enum { FP8_TYPES = 4 };

bool multiplies_fp8(const struct problem *problem)
{
    return problem->op->convolves && dtype_is_fp8(conv_factor(&problem->conv, 0)->type) &&
           dtype_is_fp8(conv_factor(&problem->conv, 1)->type);
}

static bool other_overflow(struct hypothesis *hypothesis, int variant)
{
    struct numerics numerics = hypothesis->problem.numerics;
    (void)variant;
    numerics.saturates = !numerics.saturates;
    hypothesis_set_numerics(hypothesis, numerics);
    hypothesis->is_prompted = true;
    return dtype_is_fp8(hypothesis->got.type) &&
           hypothesis_say(hypothesis, "the store %s at %g",
                          numerics.saturates ? "saturates" : "does not saturate",
                          hypothesis->got.type->highest) &&
           hypothesis_name_key(hypothesis, "saturate", numerics.saturates ? "1" : "0");
}

/* Variants: the inputs are taken for each 8-bit float in turn; or the output is; or all are. */
static bool other_fp8(struct hypothesis *hypothesis, int variant)
{
    static const char *const WHAT[] = {"inputs are read", "output is written",
                                       "tensors are all treated"};
    struct problem *problem = &hypothesis->problem;
    const struct dtype *other = dtype_of((refops_dtype)(REFOPS_F8E4M3 + variant % FP8_TYPES));
    const int way = variant / FP8_TYPES;
    bool changes_input = false, changes_output = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct view *view = (struct view *)problem_view(problem, role);
        const bool is_output = role == problem->op->output;
        if (!view || !dtype_is_fp8(view->type) || view->type == other || way == !is_output)
            continue;
        view->type = other;
        *(is_output ? &changes_output : &changes_input) = true;
    }
    if (changes_output && hypothesis->got.role != ROLE_INDEX)
        hypothesis->got.type = other;
    return (way == 1 || changes_input) && (way == 0 || changes_output) &&
           hypothesis_say(hypothesis, "the 8-bit %s as %s", WHAT[way], other->name);
}

static bool aligned_sum(struct hypothesis *hypothesis, int variant)
{
    hypothesis->twist = TWIST_ALIGNED_SUM;
    hypothesis->number = variant & 1 ? 16 : 32;
    hypothesis->loops_swapped = variant & 2;
    hypothesis->wide_total = variant & 4;
    return hypothesis_sums_floats(hypothesis) && multiplies_fp8(&hypothesis->problem) &&
           hypothesis_say(hypothesis,
                          "blocks of %" PRId64 " products are added in %d bits, as in an fp8 "
                          "matrix unit",
                          hypothesis->number, FP8_UNIT_BITS) &&
           hypothesis_name_key(hypothesis, "acc_bits", "14");
}

/* Variants: each of the three scales is left out, or is inverted. */
static bool scale_misused(struct hypothesis *hypothesis, int variant)
{
    static const char *const NAMES[] = {"src_scale", "filter_scale", "dst_scale"};
    struct conv *conv = &hypothesis->problem.conv;
    refops_quant *quant = &conv->params.quant;
    float *const scales[] = {&quant->src_scale, &quant->filter_scale, &quant->dst_scale};
    float *scale = scales[variant % 3];
    const bool inverts = variant >= 3;
    if (!conv->in_reals || *scale == 0 || (inverts && *scale == 1))
        return false;
    *scale = inverts ? 1 / *scale : 1;
    if (variant == 1)
        quant->filter_scales = NULL;
    return hypothesis_say(hypothesis,
                          inverts ? "%s is applied the wrong way round" : "%s is ignored",
                          NAMES[variant % 3]);
}

static bool bias_scaled(struct hypothesis *hypothesis, int variant)
{
    const struct conv *conv = &hypothesis->problem.conv;
    (void)variant;
    hypothesis->twist = TWIST_SCALED_BIAS;
    return conv->scales_sum && !hypothesis->problem.op->pools && view_present(&conv->bias) &&
           !conv->bias.type->is_integer &&
           hypothesis_say(hypothesis,
                          "the bias is added before the operands' scales, and not after");
}

const struct suspect SCALE_SUSPECTS[] = {
    {"other-overflow", 1, other_overflow, NULL}, {"other-fp8", 3 * FP8_TYPES, other_fp8, NULL},
    {"acc-bits", 8, aligned_sum, NULL},          {"scale-misused", 6, scale_misused, NULL},
    {"bias-scaled", 1, bias_scaled, NULL},       {0}};
