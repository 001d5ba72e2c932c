#include "numeric/scales.h"

#include "numeric/interval.h"

#include <math.h>

/* The products, and the addends that are scaled with them. */
static struct sum_facts unscaled_facts(const struct sum *sum, const struct sum_scale *scale)
{
    struct sum inner = *sum;
    inner.facts.bias = scale->holds_bias ? sum->facts.bias : 0;
    inner.facts.residual = scale->holds_residual ? sum->facts.residual : 0;
    inner.facts.bias_error = inner.facts.residual_error = 0;
    return sum_facts(&inner);
}

static double finite_size(double x)
{
    return isfinite(x) ? fabs(x) : 0;
}

/* A kernel may scale the sum, or its operands. Both are within the E of the scaled terms, where
 *
 *     D = m * (D or E of the unscaled sum) + operand_loss * size + loss * (size + the addends)
 *
 * and `size` is the sum of the scaled products' sizes. tests/unit/oracle/test_scales.c has kernels
 * of each kind. */
struct sum_facts sum_scaled_facts(const struct sum *sum, const struct sum_scale *scale)
{
    const struct sum_facts inner = unscaled_facts(sum, scale);
    const double m = scale->factor;
    struct sum scaled;
    sum_start(&scaled, sum->numerics, NULL);
    struct sum_facts *facts = &scaled.facts;
    *facts = sum->facts;
    facts->scale = m;
    facts->unscaled = inner.total;
    facts->bias = scale->holds_bias ? 0 : facts->bias;
    facts->residual = scale->holds_residual ? 0 : facts->residual;

    double size = 0, error = 0;
    if (scale->of_integers) {
        exact_add_product(&scaled.exact, inner.total, m);
        facts->terms = inner.total != 0;
        facts->unit = inner.total != 0 ? lowest_bit(m) : INFINITY;
        size = m * fabs(inner.total);
    } else {
        const struct error_bound bound = sum_error_bound(sum->numerics, &inner);
        exact_add_multiple(&scaled.exact, &sum->exact, m);
        scaled.untaken_positive = m * sum->untaken_positive;
        scaled.untaken_negative = m * sum->untaken_negative;
        scaled.undivided_positive = bound.magnitude + bound.error;
        facts->unit *= lowest_bit(m);
        facts->alignment *= m;
        size = m * (inner.positive + inner.negative);
        error = m * (scale->is_lossier_unscaled ? bound.error : inner.operand_error);
    }
    facts->operand_error =
        error + scale->operand_loss * size +
        scale->loss * (size + finite_size(facts->bias) + finite_size(facts->residual));
    return sum_facts(&scaled);
}
