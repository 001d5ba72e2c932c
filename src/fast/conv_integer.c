#include "fast/conv_integer.h"

#include "numeric/requantise.h"

#include <math.h>
#include <string.h>

/* x / 2^bits to nearest, ties toward +inf. GCC and Clang shift negative numbers arithmetically. */
static int64_t shift_nearest(int64_t x, int bits)
{
    return (x + ((int64_t)1 << bits >> 1)) >> bits;
}

static double scale_in_two_steps(int64_t x, struct fixed_scale scale)
{
    const int64_t raised = x * ((int64_t)1 << (scale.shift > 0 ? scale.shift : 0));
    if (raised < INT32_MIN || raised > INT32_MAX)
        return NAN;
    const int64_t high = shift_nearest(raised * scale.multiplier, 31);
    /* One less makes a negative tie go away from zero. */
    return (double)(scale.shift < 0 ? shift_nearest(high - (high < 0), -scale.shift) : high);
}

static double scale_in_one_step(int64_t x, int64_t multiplier, int bits, double limit)
{
    const double y = (double)shift_nearest(x * multiplier, bits);
    return fabs(y) < limit ? y : NAN;
}

static void scale_fixed_point(const refops_quant *quant, const struct dtype *sums, int64_t channel,
                              const double *totals, double bias, const struct result_row *results)
{
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    const bool is_wide = sums->id == REFOPS_I64;
    const bool once = is_wide || quant->requant == REFOPS_REQUANT_FIXED_SINGLE;
    const int64_t multiplier = is_wide ? short_multiplier(scale) : scale.multiplier;
    const int bits = (is_wide ? 15 : 31) - scale.shift;
    const double most_x = sum_limit(sums), most_y = is_wide ? 0x1p31 : INFINITY;
    for (int column = 0; column < results->count; column++) {
        const double x = totals[column] + bias;
        if (fabs(x) >= most_x)
            results->value[column] = NAN;
        else
            results->value[column] = once ? scale_in_one_step((int64_t)x, multiplier, bits, most_y)
                                          : scale_in_two_steps((int64_t)x, scale);
    }
    cells_fill(results->value + results->count, ROW_SLACK - 1, 0);
    const size_t bytes = (size_t)(results->count + ROW_SLACK - 1) * sizeof(double);
    if (results->lo) {
        memcpy(results->lo, results->value, bytes);
        memcpy(results->hi, results->value, bytes);
    }
}

void conv_requantise(const struct conv_plan *plan, int64_t channel, const double *totals,
                     double bias, const struct result_row *results)
{
    static const refops_quant UNSCALED = {.dst_scale = 1, .requant = REFOPS_REQUANT_EXACT};
    const struct conv *conv = plan->conv;
    const refops_quant *quant = &conv->params.quant;
    const struct act act = conv_act(conv);
    if (quant_is_fixed_point(quant)) {
        scale_fixed_point(quant, conv->sums, channel, totals, bias, results);
    } else if (!quant_is_scaled(quant)) {
        plan->kernels->scale_sums(totals, &(struct scaling){&UNSCALED, act, 1, bias, conv->sums},
                                  &conv->numerics, results);
    } else if (conv->numerics.sequential) {
        results_doubt(results);
    } else {
        const double scale = quant_input_scale(quant, channel);
        plan->kernels->scale_sums(totals, &(struct scaling){quant, act, scale, bias, conv->sums},
                                  &conv->numerics, results);
    }
    const struct dtype *type = plan->output->type;
    const double zero = quant->dst_zero, least = type->lowest - zero;
    plan->kernels->clamp(act.fn == REFOPS_RELU ? fmax(least, 0) : least, type->highest - zero, zero,
                         results);
}
