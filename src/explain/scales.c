/* Scales beside floats, and the store that follows an operator that works in f32. */
#include "explain/parts.h"

#include "numeric/margins.h"

#include <math.h>

static struct text scale_text(const struct conv *conv, const struct view *view, int64_t channel)
{
    return typed_text(dtype_of(REFOPS_F32), conv_scale_of(conv, view, channel));
}

void tell_scaled_sum(const struct story *story, const struct sum_facts *facts)
{
    const struct conv *conv = &story->problem->conv;
    const int64_t channel = story->at[AXIS_C];
    const struct view *x = conv_factor(conv, 0), *w = conv_factor(conv, 1);
    const struct sum_scale scale = conv_sum_scale(conv, channel);
    write_line(story->writer,
               "The products%s add up to %s. The scales of %s and %s make that m = %s * %s times "
               "as much%s.",
               scale.holds_bias || scale.holds_residual ? " and the integer addends" : "",
               double_text(facts->unscaled).text, role_name(x->role), role_name(w->role),
               scale_text(conv, x, channel).text, scale_text(conv, w, channel).text,
               facts->bias != 0 || facts->residual != 0 ? ", and the float addends come after"
                                                        : "");
    if (scale.of_integers)
        write_line(story->writer, "Integers add exactly, so from here on they are one term.");
    else if (scale.is_lossier_unscaled)
        write_line(story->writer, "D includes m times the E of the unscaled sum.");
    if (scale.loss != 0)
        write_line(story->writer, "A scale is no power of two, so D includes %.4g of each term%s.",
                   scale.loss,
                   scale.operand_loss != 0
                       ? text_of(", and %.4g of each product for an operand that is scaled first",
                                 scale.operand_loss)
                             .text
                       : "");
}

static void tell_overflow(const struct story *story, const struct dtype *type)
{
    if (story->problem->numerics.saturates)
        write_line(story->writer, "Under saturate=1 nothing is stored beyond %g.", type->highest);
    else
        write_line(story->writer, "What rounds beyond %g is stored as %s; saturate=1 stops there.",
                   type->highest, type->infinity_bits ? "an infinity" : "NaN");
}

struct result tell_store(const struct story *story, struct result last)
{
    if (!problem_stores(story->problem) || last.fault != FAULT_NONE)
        return last;
    const struct store store = problem_store(story->problem);
    const struct dtype *f32 = dtype_of(REFOPS_F32), *type = store.type;
    const struct result result = store_result(&store, last);
    struct text formula = typed_text(f32, last.value);
    if (store.scale != 1)
        text_add(&formula, " / %s", typed_text(f32, store.scale).text);
    formula = text_of("round(%s)", formula.text);
    if (store.zero != 0)
        text_add(&formula, " + %.0f", store.zero);
    if (store.clamp.has_min || store.clamp.has_max)
        formula = text_of("clamp(%s)", formula.text);

    write_heading(story->writer, "Store");
    write_line(story->writer, "So far all was f32. In %s, %s = %s.", type->name, formula.text,
               typed_text(type, result.value).text);
    if (dtype_is_fp8(type) && (fabs(last.carried.lo) / store.scale > type->highest ||
                               fabs(last.carried.hi) / store.scale > type->highest))
        tell_overflow(story, type);
    write_line(story->writer, "A kernel may start from %s%s.", range_text(f32, last.carried).text,
               store_scaling_error(&store) != 0
                   ? text_of(", and its scaling may be off by 2^%d", ilogb(SCALING_ERROR)).text
                   : "");
    return result;
}
