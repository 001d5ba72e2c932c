#include "fast/conv_integer.h"

#include "fast/quantised.h"

void conv_requantise(const struct conv_plan *plan, int64_t channel, const double *totals,
                     double bias, const struct result_row *results)
{
    const struct conv *conv = plan->conv;
    const struct requantising how = {plan->kernels,  &conv->numerics, &conv->params.quant,
                                     conv_act(conv), conv->sums,      plan->output->type};
    requantise_row(&how, channel, totals, bias, results);
}
