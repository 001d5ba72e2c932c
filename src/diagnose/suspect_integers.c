#include "diagnose/suspect_integers.h"

#include "core/names.h"
#include "numeric/requantise.h"

#include <stdlib.h>

static bool sums_in_i64(const struct hypothesis *hypothesis)
{
    const struct problem *problem = &hypothesis->problem;
    return problem->op->convolves && !problem->op->pools && problem->conv.sums->id == REFOPS_I64;
}

static bool sum_wraps(struct hypothesis *hypothesis, int only_bias)
{
    hypothesis->twist = TWIST_WRAPPED_SUM;
    hypothesis->number = only_bias;
    return sums_in_i64(hypothesis) &&
           (!only_bias || view_present(&hypothesis->problem.conv.bias)) &&
           hypothesis_say(hypothesis, "the %s wraps in 32 bits", only_bias ? "i64 bias" : "sum");
}

static bool bias_read_as_i32(struct hypothesis *hypothesis, int variant)
{
    struct view *bias = &hypothesis->problem.conv.bias;
    (void)variant;
    if (!sums_in_i64(hypothesis) || !view_present(bias) || !view_is_dense(bias))
        return false;
    bias->type = dtype_of(REFOPS_I32);
    return hypothesis_say(hypothesis, "the i64 bias is read as an array of i32");
}

static bool requantises_by(struct hypothesis *hypothesis, refops_requant requant)
{
    struct conv *conv = &hypothesis->problem.conv;
    conv->params.quant.requant = requant;
    return quant_resolve(&conv->params.quant, conv->params.act, conv->sums,
                         conv->dst.dims.size[AXIS_C], NULL) == REFOPS_OK;
}

static bool short_multiplier_used(struct hypothesis *hypothesis, int variant)
{
    (void)variant;
    return sums_in_i64(hypothesis) &&
           !quant_is_fixed_point(&hypothesis->problem.conv.params.quant) &&
           requantises_by(hypothesis, REFOPS_REQUANT_FIXED_DOUBLE) &&
           hypothesis_say(hypothesis,
                          "the multiplier is cut to 16 bits, as TFLite's is for an i64 "
                          "sum; if that is meant, allow requant=fixed or requant=fixed_double");
}

static bool whole_multiplier_used(struct hypothesis *hypothesis, int twice)
{
    struct conv *conv = &hypothesis->problem.conv;
    if (!sums_in_i64(hypothesis) || !quant_is_fixed_point(&conv->params.quant))
        return false;
    conv->sums = dtype_of(REFOPS_I32);
    return requantises_by(hypothesis,
                          twice ? REFOPS_REQUANT_FIXED_DOUBLE : REFOPS_REQUANT_FIXED_SINGLE) &&
           hypothesis_say(hypothesis, "all 31 bits of the multiplier scale the sum, as with an i32 "
                                      "bias; TFLite cuts it to 16 for an i64 sum");
}

static struct view *packed_filter(struct hypothesis *hypothesis)
{
    struct view *filter = &hypothesis->problem.conv.filter;
    return view_present(filter) && dtype_is_packed(filter->type) ? filter : NULL;
}

static bool nibbles_swapped(struct hypothesis *hypothesis, int variant)
{
    struct view *filter = packed_filter(hypothesis);
    (void)variant;
    if (!filter || !view_is_dense(filter))
        return false;
    const int64_t count = view_dense_bytes(filter);
    const uint8_t *bytes = filter->data;
    uint8_t *swapped = hypothesis->copies[ROLE_FILTER] = malloc((size_t)count);
    if (!swapped)
        return false;
    for (int64_t i = 0; i < count; i++)
        swapped[i] = (uint8_t)(bytes[i] << 4 | bytes[i] >> 4);
    filter->data = swapped;
    return hypothesis_say(hypothesis, "the filter's bytes are read high nibble first");
}

static bool nibble_sign_misread(struct hypothesis *hypothesis, int variant)
{
    struct view *filter = packed_filter(hypothesis);
    (void)variant;
    if (!filter)
        return false;
    const bool is_signed = filter->type->id == REFOPS_I4;
    filter->type = dtype_of(is_signed ? REFOPS_U4 : REFOPS_I4);
    return hypothesis_say(hypothesis, is_signed ? "the sign of an i4 weight is not extended"
                                                : "u4 weights are read as signed");
}

/* That of the last function, be it the operator or a stage; NULL if it has none. */
static refops_elemwise_quant *function_quant(struct hypothesis *hypothesis)
{
    struct chain *chain = &hypothesis->problem.chain;
    struct elemwise *found = &hypothesis->problem.elemwise;
    for (int i = 0; i < chain->count; i++)
        if (chain->stages[i].op == REFOPS_ELEMWISE)
            found = &chain->stages[i].elemwise;
    return elemwise_is_quantised(found) ? &found->quant : NULL;
}

static bool function_zero_ignored(struct hypothesis *hypothesis, int variant)
{
    static const char *const NAMES[] = {"a_zero", "b_zero", "dst_zero"};
    refops_elemwise_quant *quant = function_quant(hypothesis);
    if (!quant)
        return false;
    int32_t *const zeros[] = {&quant->a_zero, &quant->b_zero, &quant->dst_zero};
    *zeros[variant] = 0;
    return hypothesis_say(hypothesis, "%s is ignored", NAMES[variant]);
}

static bool scales_mixed(struct hypothesis *hypothesis, int swapped)
{
    refops_elemwise_quant *quant = function_quant(hypothesis);
    if (!quant || quant->b_scale == 0)
        return false;
    const float of_b = quant->b_scale;
    quant->b_scale = quant->a_scale;
    quant->a_scale = swapped ? of_b : quant->a_scale;
    return hypothesis_say(hypothesis,
                          swapped ? "a_scale and b_scale are swapped" : "a_scale serves b too");
}

static bool function_requantised_otherwise(struct hypothesis *hypothesis, int twice)
{
    refops_elemwise_quant *quant = function_quant(hypothesis);
    if (!quant)
        return false;
    quant->requant = twice ? REFOPS_REQUANT_FIXED_DOUBLE : REFOPS_REQUANT_FIXED_SINGLE;
    return hypothesis_say(
        hypothesis,
        "the function is scaled in fixed point, and rounds %s: this is the result for requant=%s",
        twice ? "twice" : "once", REQUANT_NAMES[quant->requant]);
}

const struct suspect INTEGER_SUSPECTS[] = {
    {"sum-wraps", 2, sum_wraps, NULL},
    {"bias-as-i32", 1, bias_read_as_i32, NULL},
    {"short-multiplier", 1, short_multiplier_used, NULL},
    {"whole-multiplier", 2, whole_multiplier_used, NULL},
    {"nibbles-swapped", 1, nibbles_swapped, NULL},
    {"nibble-sign", 1, nibble_sign_misread, NULL},
    {"zero-point-ignored", 3, function_zero_ignored, NULL},
    {"scales-mixed", 2, scales_mixed, NULL},
    {"other-requant", 2, function_requantised_otherwise, NULL},
    {0}};
