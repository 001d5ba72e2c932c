#include "fast/quantised.h"

#include "numeric/round.h"

#include <math.h>

/* The limits keep every step of fixed_scaled exact. Beyond them, and for the few shifts that leave
 * it none to make, the plain formulas decide. */
static struct fixed_scaling fixed_scaling_of(const refops_quant *quant, const struct dtype *sums,
                                             int64_t channel, double bias)
{
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    struct fixed_scaling scaling = {.bias = bias,
                                    .factor = 1,
                                    .high = scale.multiplier >> 16,
                                    .low = scale.multiplier & 0xffff,
                                    .bits = 15 - scale.shift,
                                    .x_limit = scale.shift < 15 ? 0x1p31 : 0,
                                    .y_limit = INFINITY};
    if (sums->id == REFOPS_I64) {
        scaling.high = (double)short_multiplier(scale);
        scaling.low = 0;
        scaling.x_limit = 0x1p36;
        scaling.y_limit = 0x1p31;
    } else if (quant->requant == REFOPS_REQUANT_FIXED_DOUBLE) {
        scaling.factor = scale.shift > 0 ? ldexp(1, scale.shift) : 1;
        scaling.bits = 15;
        scaling.last_bits = scale.shift < 0 ? -scale.shift : 0;
    }
    return scaling;
}

/* From y to what is stored. */
static void saturate_row(const struct requantising *how, const struct result_row *results)
{
    const double zero = how->quant->dst_zero, least = how->type->lowest - zero;
    how->kernels->clamp(how->act.fn == REFOPS_RELU ? fmax(least, 0) : least,
                        how->type->highest - zero, zero, results);
}

void requantise_row(const struct requantising *how, int64_t channel, const double *totals,
                    double bias, const struct result_row *results)
{
    static const refops_quant UNSCALED = {.dst_scale = 1, .requant = REFOPS_REQUANT_EXACT};
    const refops_quant *quant = how->quant;
    if (quant_is_fixed_point(quant)) {
        const struct fixed_scaling scaling = fixed_scaling_of(quant, how->sums, channel, bias);
        how->kernels->scale_fixed(totals, &scaling, results);
    } else if (!quant_is_scaled(quant)) {
        how->kernels->scale_sums(totals, &(struct scaling){&UNSCALED, how->act, 1, bias, how->sums},
                                 how->numerics, results);
    } else if (how->numerics->sequential) {
        results_doubt(results);
    } else {
        const double scale = quant_input_scale(quant, channel);
        how->kernels->scale_sums(totals, &(struct scaling){quant, how->act, scale, bias, how->sums},
                                 how->numerics, results);
    }
    saturate_row(how, results);
}

static void rescale_row(struct requantising how, const struct elemwise *elemwise,
                        enum rescaled what, double zero, const struct result_row *row)
{
    const refops_quant quant = rescaling(elemwise, what);
    how.quant = &quant;
    requantise_row(&how, 0, row->value, -zero, row);
}

static void add_in_fixed_point(const struct requantising *how, const struct elemwise *elemwise,
                               const struct result_row *a, const double *b)
{
    const double zeros[] = {elemwise->quant.a_zero, elemwise->quant.b_zero, 0};
    struct fixed_scaling scalings[3];
    for (int i = 0; i < 3; i++) {
        const refops_quant quant = rescaling(elemwise, (enum rescaled)(RESCALED_A_TERM + i));
        scalings[i] = fixed_scaling_of(&quant, how->sums, 0, -zeros[i]);
        scalings[i].factor *= i < 2 ? ldexp(1, addition_bits(elemwise)) : 1;
    }
    how->kernels->add_fixed(b, addition_sign(elemwise->params.fn), scalings, a);
    saturate_row(how, a);
}

/* If both multipliers are the true quotients, and fit 24 bits of one unit, so does v fit a double.
 */
static void add_reals(const struct requantising *how, const struct elemwise *elemwise,
                      const struct result_row *a, const double *b)
{
    const refops_elemwise_quant *quant = &elemwise->quant;
    const struct addition_steps steps = addition_steps(elemwise);
    const double ma = steps.ma, mb = fabs(steps.mb);
    const bool is_exact = fmax(ma, mb) < fmin(lowest_bit(ma), lowest_bit(mb)) * 0x1p24 &&
                          ma * quant->dst_scale == quant->a_scale &&
                          mb * quant->dst_scale == quant->b_scale;
    const struct real_addition addition = {.steps = steps,
                                           .a_zero = quant->a_zero,
                                           .b_zero = quant->b_zero,
                                           .a_scale = quant->a_scale,
                                           .b_scale = addition_sign(elemwise->params.fn) *
                                                      (double)quant->b_scale,
                                           .is_exact = is_exact,
                                           .to_dst = how->quant,
                                           .act = how->act};
    how->kernels->add_real(b, &addition, how->numerics, a);
    saturate_row(how, a);
}

void quantised_row(const struct kernels *kernels, const struct elemwise *elemwise,
                   const struct result_row *a, const struct result_row *b)
{
    const refops_fn fn = elemwise->params.fn;
    const refops_quant to_dst = rescaling(elemwise, RESCALED_A);
    const struct requantising how = {kernels,
                                     &elemwise->numerics,
                                     &to_dst,
                                     elemwise_act(elemwise),
                                     dtype_of(REFOPS_I32),
                                     elemwise->dst.type};
    const double a_zero = elemwise->quant.a_zero, b_zero = elemwise->quant.b_zero;
    if (!fn_is_binary(fn)) {
        rescale_row(how, elemwise, RESCALED_A, a_zero, a);
        stage_clamp(kernels, &elemwise->params.clamp, a);
    } else if (addition_sign(fn) && quant_is_fixed_point(&to_dst)) {
        add_in_fixed_point(&how, elemwise, a, b->value);
    } else if (addition_sign(fn)) {
        add_reals(&how, elemwise, a, b->value);
    } else if (fn == REFOPS_MUL) {
        kernels->multiply_centred(b->value, a_zero, b_zero, a);
        rescale_row(how, elemwise, RESCALED_PRODUCT, 0, a);
    } else if (fn == REFOPS_PRELU) {
        kernels->split_at_zero(a_zero, b_zero, a, b->value);
        rescale_row(how, elemwise, RESCALED_A, a_zero, a);
        rescale_row(how, elemwise, RESCALED_PRODUCT, 0, b);
        kernels->fill_doubts(a, b);
    } else if (FUNCTIONS[fn].extreme) {
        rescale_row(how, elemwise, RESCALED_A, a_zero, a);
        rescale_row(how, elemwise, RESCALED_B, b_zero, b);
        kernels->combine_after(fn, &(struct narrowing){how.numerics, how.type, false}, a, b);
    } else {
        results_doubt(a);
    }
}
