#include "explain/parts.h"

#include "core/names.h"
#include "numeric/interval.h"

#include <inttypes.h>
#include <math.h>

static struct text power_text(double power_of_two)
{
    return power_of_two >= 1 && power_of_two <= 1024 ? double_text(power_of_two)
                                                     : text_of("2^%d", ilogb(power_of_two));
}

static struct text adder_text(const struct numerics *numerics, const struct error_bound *bound)
{
    return bound->adder.eps == numerics->acc->eps ? text_of("%s", numerics->acc->name)
                                                  : text_of("acc_bits=%d", numerics->acc_bits);
}

/* The first condition of a collapse that the sum fails. */
static struct text why_inexact(const struct numerics *numerics, const struct sum_facts *facts,
                               const struct error_bound *bound)
{
    if (facts->has_stored_parts)
        return text_of("a kernel may store the gradient of each padded cell before it adds them; "
                       "with any `operands` or `ftz`, that makes D = %.4g",
                       facts->operand_error);
    if (facts->operand_error != 0 && facts->scale != 0)
        return text_of("the scaled terms may be off by D = %.4g in all", facts->operand_error);
    if (facts->operand_error != 0)
        return text_of("`operands` or `ftz` lets a kernel misread its inputs, by D = %.4g in all",
                       facts->operand_error);
    if (facts->inexact_divisor)
        return text_of("a divisor is no power of two, which counts as 3 more terms");
    if (facts->alignment >= 2 / bound->adder.alignment_eps * facts->unit)
        return text_of("a subnormal factor lets a matrix unit align the terms to A = %.4g",
                       facts->alignment);
    if (facts->unit < bound->tiny)
        return text_of("a term has bits below the least number of %s", numerics->acc->name);
    if (fmax(bound->magnitude, facts->undivided) > numerics->acc->largest)
        return text_of("they may pass the largest number of %s", numerics->acc->name);
    return text_of(
        "they need up to %d bits, from M down to the terms' lowest bit %s, and %s has %d",
        ilogb(bound->magnitude) - ilogb(facts->unit) + 1, power_text(facts->unit).text,
        adder_text(numerics, bound).text, 1 - ilogb(bound->adder.eps));
}

static void tell_error(struct writer *writer, const struct numerics *numerics,
                       const struct sum_facts *facts, const struct error_bound *bound)
{
    if (facts->transform_error > 0 && facts->transform_error == bound->error) {
        write_line(writer,
                   "Under transform=%s the error comes from a whole tile, and may reach E = %.4g.",
                   TRANSFORM_NAMES[numerics->transform], bound->error);
    } else if (facts->terms == 0 && bound->collapses) {
        write_line(writer, "There is nothing to add, so E = 0.");
    } else if (bound->collapses) {
        write_line(writer,
                   "Every term is a multiple of q = %s, and M < 2^%d q. So no partial sum rounds "
                   "in %s, in any order, and E = 0.",
                   power_text(facts->unit).text, 1 - ilogb(bound->adder.eps),
                   adder_text(numerics, bound).text);
    } else {
        write_line(writer, "Partial sums may round: %s.", why_inexact(numerics, facts, bound).text);
        if (numerics->operands == &FORMAT_TF32X3)
            write_line(writer, "Under operands=tf32x3, n and M count the three parts of a product, "
                               "and D the fourth, which is dropped.");
        if (bound->cut != 0)
            write_line(writer,
                       "A matrix unit may cut each term at 2^%d A, where A = %.4g: H = n 2^%d (A - "
                       "M) = %.4g.",
                       ilogb(bound->adder.alignment_eps), facts->alignment,
                       ilogb(bound->adder.alignment_eps), bound->cut);
        write_line(writer, "In any order%s they stay within E of S, where eps = %s and tiny = %s:",
                   numerics->depth ? text_of(" of depth k = %" PRId64, numerics->depth).text : "",
                   power_text(bound->adder.eps).text, power_text(bound->tiny).text);
        write_line(writer, "E = %s%s%s + 2 n tiny = %.4g%s",
                   facts->operand_error != 0 ? "D + " : "", bound->cut != 0 ? "H + " : "",
                   numerics->depth
                       ? "min((n + 1) eps M (1 + n eps), (k + 1) eps (1 + k eps) sum |t|)"
                       : "(n + 1) eps M (1 + n eps)",
                   bound->error,
                   bound->terms != facts->terms
                       ? text_of(", with n = %" PRId64 " for the division", bound->terms).text
                       : "");
    }
}

static const char *early_store_text(const struct sum_facts *facts)
{
    if (facts->residual == 0)
        return facts->bias != 0 ? ", and before or after it adds the bias" : "";
    return facts->bias != 0
               ? ", and before or after it adds the bias and the residual, in either order"
               : ", and before or after it adds the residual";
}

void tell_width(const struct story *story, const struct dtype *type, const struct sum_facts *facts)
{
    struct writer *writer = story->writer;
    const struct numerics *numerics = &story->problem->numerics;
    if (!isfinite(sum_total(facts))) {
        write_line(
            writer, "%s in every order.",
            isnan(sum_total(facts))
                ? "A NaN term, 0 * inf, or infinities of both signs give NaN"
                : "Unless the others overflow against it, an infinite term gives that infinity");
    } else {
        const struct error_bound bound = sum_error_bound(numerics, facts);
        write_line(writer,
                   "The terms other than 0 number n = %" PRId64
                   ", and no partial sum is larger than M = %.7g.",
                   facts->terms, bound.magnitude);
        tell_error(writer, numerics, facts, &bound);
        if (bound.overflows)
            write_line(writer, "M + E is beyond %s, so some orders overflow and others do not.",
                       numerics->acc->name);
        else if (type->format != &FORMAT_F32)
            write_line(writer, "A kernel may narrow to %s directly or through f32%s.", type->name,
                       early_store_text(facts));
        if (numerics->ftz)
            write_line(writer, "Under ftz=1 a subnormal result may become 0.");
    }
    if (facts->may_be_nan)
        write_line(writer, "NaN is allowed too: something that is not finite meets padding, or an "
                           "operand that a kernel may read as 0.");
}
