#include "explain/stages.h"

#include "case/words.h"
#include "core/names.h"
#include "explain/parts.h"
#include "numeric/activation.h"
#include "numeric/margins.h"
#include "numeric/requantise.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void section(const struct stages *stages, const char *title)
{
    if (!stages->is_nested)
        write_heading(stages->story->writer, "%s", title);
}

/* The end of a sentence about `exact`, which the stage has turned into `value`. */
static struct text rounding_text(const struct stages *stages, double exact, double value)
{
    const struct dtype *type = stages->type;
    const enum rounding rule =
        type->format == &FORMAT_F32 ? TIES_TO_EVEN : stages->story->problem->numerics.round;
    struct text text = double_text(exact);
    if (exact == value || isnan(exact)) {
        text_add(&text, ", which %s holds as it is.", type->name);
        return text;
    }
    if (type->format)
        text_add(&text, ". That lies between %s and %s, and",
                 typed_text(type, round_to_format(exact, type->format, DOWNWARD)).text,
                 typed_text(type, round_to_format(exact, type->format, UPWARD)).text);
    else
        text_add(&text, ", which");
    const bool saturates = type->is_integer && (exact < type->lowest || exact > type->highest);
    text_add(&text, " %s to %s in %s%s%s.", saturates ? "saturates" : "rounds",
             typed_text(type, value).text, type->name, rule == TIES_TO_EVEN ? "" : " under round=",
             rule == TIES_TO_EVEN ? "" : ROUND_NAMES[rule]);
    return text;
}

static void tell_divisor(const struct stages *stages)
{
    const struct pool *pool = &stages->story->problem->pool;
    const int64_t divisor = stages->facts.largest_divisor;
    const char *counted = "every tap of the window, padding included";
    if (pool->params.divisor)
        counted = "the `divisor` key, whatever the window holds";
    else if (stages->story->problem->op->reduces || pool->adapts)
        counted = "the number of terms";
    else if (pool->params.mode == REFOPS_POOL_AVG_EXCLUDE_PAD)
        counted = "the taps in the image";
    else if (divisor < pool_window_taps(pool))
        counted = "the taps in the image or its padding, but not those that ceil=1 puts past it";
    write_line(stages->story->writer, "The divisor is %" PRId64 ": %s.", divisor, counted);
}

static void tell_sum(const struct stages *stages, bool is_average, struct result result)
{
    struct writer *writer = stages->story->writer;
    const struct sum_facts *facts = &stages->facts;
    const struct dtype *type = stages->type;
    const bool sequential = stages->story->problem->numerics.sequential;
    const char *noun = is_average ? "average" : "sum";

    section(stages, "Rounding");
    if (is_average)
        tell_divisor(stages);
    if (facts->scale != 0)
        tell_scaled_sum(stages->story, facts);
    if (sequential && (is_average || !type->is_integer))
        write_line(
            writer,
            "The exact %s is S = %s, but math=sequential rounds every step%s, and stores %s in %s.",
            noun, double_text(sum_total(facts)).text,
            facts->bias != 0 || facts->residual != 0 ? ", stores the sum before each addend" : "",
            typed_text(type, result.value).text, type->name);
    else
        write_line(writer, "The exact %s is S = %s", noun,
                   rounding_text(stages, sum_total(facts), result.value).text);

    section(stages, "Interval");
    if (facts->may_lose != 0 || facts->may_gain != 0)
        write_line(writer,
                   "Another choice among equal maxima may lower S by %s, or raise it by %s.",
                   double_text(facts->may_lose).text, double_text(facts->may_gain).text);
    else if (sequential || type->is_integer)
        write_line(writer, sequential ? "math=sequential spells out every step."
                                      : "Integers add exactly, in any order.");
    if (!type->is_integer && (!sequential || facts->may_lose != 0 || facts->may_gain != 0))
        tell_width(stages->story, type, facts);
}

static void tell_elemwise_scales(const struct story *story)
{
    const struct elemwise *elemwise = &story->problem->elemwise;
    const refops_elemwise_quant *quant = &elemwise->quant;
    const struct dtype *f32 = dtype_of(REFOPS_F32);
    struct text text =
        text_of("requant=%s, a_scale = %s, a_zero = %" PRId32, REQUANT_NAMES[quant->requant],
                typed_text(f32, quant->a_scale).text, quant->a_zero);
    if (view_present(&elemwise->b))
        text_add(&text, ", b_scale = %s, b_zero = %" PRId32, typed_text(f32, quant->b_scale).text,
                 quant->b_zero);
    write_line(story->writer, "%s, dst_scale = %s, dst_zero = %" PRId32, text.text,
               typed_text(f32, quant->dst_scale).text, quant->dst_zero);
    if (quant->requant == REFOPS_REQUANT_FIXED_SINGLE ||
        quant->requant == REFOPS_REQUANT_FIXED_DOUBLE)
        write_line(story->writer,
                   "A multiplier M and a shift s stand for the scale M * 2^(s - 31).");
}

static void tell_quantised(const struct stages *stages, struct result result)
{
    const refops_requant requant = stages->story->problem->elemwise.quant.requant;
    write_line(stages->story->writer,
               "Rounded, with dst_zero added, and kept within its bounds, the result is %s.",
               typed_text(stages->type, result.value).text);
    section(stages, "Interval");
    write_line(stages->story->writer,
               requant == REFOPS_REQUANT_FLOAT || requant == REFOPS_REQUANT_FIXED
                   ? "A kernel's scaling may stray a little, which matters only near a tie."
                   : "Each step has one right answer.");
}

/* Where the M and s of the steps come from. quant_fixed_scale does this arithmetic. */
static void tell_multiplier(struct writer *writer, const refops_quant *quant, int64_t channel)
{
    const struct fixed_scale scale = quant_fixed_scale(quant, channel);
    if (quant->multipliers) {
        write_line(writer, "The case gives M and s. They stand for the scale M * 2^(s - 31) = %s.",
                   double_text(ldexp(scale.multiplier, scale.shift - 31)).text);
        return;
    }
    int exponent = 0;
    const double m = quant_input_scale(quant, channel) / quant->dst_scale, f = frexp(m, &exponent);
    write_line(writer, "The sum is to be scaled by m = src_scale * filter_scale / dst_scale = %s.",
               double_text(m).text);
    write_line(writer,
               "An integer kernel writes m as f * 2^s, with f from 0.5 to 1: m = %s * 2^%d.",
               double_text(f).text, exponent);
    const char *remark = "";
    if (scale.multiplier == 0 && m != 0)
        remark = " But s is below -31, so both become 0.";
    else if (scale.shift != exponent)
        remark = " That gives 2^31, so M is halved and s rises by 1.";
    write_line(writer, "The multiplier M is f * 2^31 = %.2f, rounded to a whole number.%s",
               ldexp(f, 31), remark);
}

static void tell_scales(const struct stages *stages)
{
    const struct story *story = stages->story;
    const refops_quant *quant = &story->problem->conv.params.quant;
    const struct dtype *f32 = dtype_of(REFOPS_F32);
    if (elemwise_is_quantised(&story->problem->elemwise))
        tell_elemwise_scales(story);
    if (!quant_is_scaled(quant))
        return;
    struct text scales = {""};
    if (!quant->multipliers)
        scales =
            text_of("src_scale = %s, filter_scale = %s, dst_scale = %s, ",
                    typed_text(f32, quant->src_scale).text,
                    typed_text(f32, quant->filter_scales ? quant->filter_scales[story->at[AXIS_C]]
                                                         : quant->filter_scale)
                        .text,
                    typed_text(f32, quant->dst_scale).text);
    write_line(story->writer, "requant=%s, %sdst_zero = %" PRId32, REQUANT_NAMES[quant->requant],
               scales.text, quant->dst_zero);
    if (quant_is_fixed_point(quant))
        tell_multiplier(story->writer, quant, story->at[AXIS_C]);
}

void tell_step(struct stages *stages, const struct event *event)
{
    if (stages->steps++ == 0) {
        section(stages, "Requantisation");
        tell_scales(stages);
    }
    write_line(stages->story->writer, "%s = %s", event->name, double_text(event->x.value).text);
}

static void tell_requantised(const struct stages *stages, struct result result)
{
    const struct problem *problem = stages->story->problem;
    const refops_conv_params *params = &problem->conv.params;
    struct writer *writer = stages->story->writer;
    if (!quant_is_scaled(&params->quant))
        write_line(writer, "Nothing scales it: saturate(%s + dst_zero) = %s in %s",
                   params->act == REFOPS_RELU ? "max(x, 0)" : "x",
                   typed_text(stages->type, result.value).text, stages->type->name);

    section(stages, "Interval");
    const bool has_slack = quant_is_scaled(&params->quant) && !problem->numerics.sequential &&
                           (params->quant.requant == REFOPS_REQUANT_FLOAT ||
                            params->quant.requant == REFOPS_REQUANT_FIXED);
    if (has_slack)
        write_line(writer,
                   "The sum is exact, but scaling may move v by d = 2^%d ((|sum| + |bias|) m + "
                   "|dst_zero|)%s.%s%s",
                   ilogb(SCALING_ERROR),
                   params->quant.requant == REFOPS_REQUANT_FIXED
                       ? ", and rounding twice by 2^floor(log2 m) more"
                       : "",
                   params->quant.requant == REFOPS_REQUANT_FIXED &&
                           problem->conv.sums->id == REFOPS_I64
                       ? " A 16-bit multiplier adds 2^-15 |v|."
                       : "",
                   fn_is_inexact(params->act) ? " The activation has its own allowance." : "");
    else if (range_is_single(result.stored))
        write_line(writer, "Integers add exactly, and each step after that has one right answer.");
    else if (fn_is_inexact(params->act))
        write_line(writer, "The activation's allowance spans a rounding boundary.");
}

static bool operands_may_vary(const struct stages *stages)
{
    const struct numerics *numerics = &stages->story->problem->numerics;
    return !stages->type->is_integer && (numerics->operands || numerics->ftz);
}

static void tell_maximum(const struct stages *stages, struct result result)
{
    const struct problem *problem = stages->story->problem;
    struct writer *writer = stages->story->writer;
    section(stages, "Maximum");
    write_line(writer, "The winner is %s = %s. Padding never wins, and of equals the %s does.",
               operand_name(problem, &stages->x).text, typed_text(stages->type, result.value).text,
               problem->pool.params.ties == REFOPS_TIES_LAST ? "last" : "first");
    if (isnan(result.value) || isnan(stages->x.value))
        write_line(writer, "Under nan=%s a NaN counts as %s.", NAN_NAMES[problem->numerics.nan],
                   isnan(result.value) ? "the greatest" : "-inf");
    if (problem->pool.params.max_init == REFOPS_MAX_INIT_LOWEST && !stages->type->is_integer)
        write_line(writer, "Under max_init=lowest anything below %s counts as that.",
                   typed_text(stages->type, stages->type->lowest).text);
    if (problem->op->convolves)
        write_line(
            writer,
            "A kernel's maximum lies between the greatest low end and the greatest high end.");
    else if (operands_may_vary(stages))
        write_line(
            writer,
            "A maximum is one of its inputs, as `operands` and `ftz` let a kernel read them.");
    else
        write_line(writer, "A maximum is one of its inputs, so nothing rounds.");
}

static void tell_reduced_extreme(const struct stages *stages, struct result result)
{
    const struct problem *problem = stages->story->problem;
    struct writer *writer = stages->story->writer;
    section(stages, "Winner");
    write_line(writer, "The %s is %s = %s. It is one of the inputs%s.", extreme_noun(problem),
               operand_name(problem, &stages->x).text, typed_text(stages->type, result.value).text,
               operands_may_vary(stages) ? ", as `operands` and `ftz` let a kernel read them" : "");
    if (isnan(result.value) || isnan(stages->x.value))
        write_line(writer, "Under nan=%s a NaN %s.", NAN_NAMES[problem->numerics.nan],
                   isnan(result.value) ? "wins" : "counts as the infinity that loses");
}

static void tell_function(const struct stages *stages, const struct function *function,
                          struct result result)
{
    const struct problem *problem = stages->story->problem;
    const double a = stages->x.value, b = stages->w.value;
    const struct text call =
        text_of("%s(%s, %s)", function->name, typed_text(stages->x.view->type, a).text,
                typed_text(stages->w.view->type, b).text);
    section(stages, "Function");
    if (function->extreme)
        write_line(stages->story->writer, "%s = %s", call.text,
                   typed_text(stages->type, result.value).text);
    else
        write_line(stages->story->writer, "%s = %s", call.text,
                   rounding_text(stages, function->arithmetic(a, b), result.value).text);
    if (range_is_single(result.stored))
        write_line(stages->story->writer, "One operation has one right answer.");
    else if (function == &FUNCTIONS[REFOPS_DIV])
        write_line(stages->story->writer, "A kernel may multiply by a rounded reciprocal instead.");
    else if (isnan(a) || isnan(b))
        write_line(stages->story->writer, "A NaN is judged as nan=%s says.",
                   NAN_NAMES[problem->numerics.nan]);
    else
        write_line(stages->story->writer,
                   "A kernel may narrow twice, and the allowances let it round on the way.");
}

static void tell_allowance(const struct stages *stages, struct act act, double x)
{
    static const char *const TIMES[] = {
        [KERNEL_ABSOLUTE] = "", [KERNEL_PROPORTIONAL] = " |x|", [KERNEL_RAMP] = " max(x, 1)"};
    const enum kernel_error kind = FUNCTIONS[act.fn].activation.kernel_error;
    struct writer *writer = stages->story->writer;
    if (kind == KERNEL_EXACT)
        write_line(writer, "It applies to each end of the interval.");
    else
        write_line(writer,
                   "Kernels approximate it: the interval is the function of the argument's, "
                   "widened by %g eps%s%s = %.3g.",
                   ACTIVATION_EPS, TIMES[kind], act.alpha > 1 ? " alpha" : "",
                   activation_allowance(&stages->story->problem->numerics, act, x));
    if (act.least_alpha != act.most_alpha)
        write_line(writer, "A kernel may round alpha, to anything from %.7g to %.7g.",
                   act.least_alpha, act.most_alpha);
}

static void tell_activation(const struct stages *stages, struct result result)
{
    const struct problem *problem = stages->story->problem;
    const struct numerics *numerics = &problem->numerics;
    const struct act act =
        problem->op->convolves ? conv_act(&problem->conv) : elemwise_act(&problem->elemwise);
    struct writer *writer = stages->story->writer;
    const struct dtype *input =
        stages->told || !stages->x.view ? stages->type : stages->x.view->type;
    const double x = stages->told ? stages->last.value : stages->x.value;
    const struct text call = text_of("%s(%s)", FUNCTIONS[act.fn].name, typed_text(input, x).text);

    section(stages, "Activation");
    if (FUNCTIONS[act.fn].activation.alpha != 0)
        write_line(writer, "Below 0 it is times alpha = %.7g.", act.alpha);
    if (!fn_is_inexact(act.fn) || numerics->sequential)
        write_line(writer, "%s = %s%s", call.text, typed_text(stages->type, result.value).text,
                   fn_is_inexact(act.fn) ? ", in the f32 steps of math=sequential" : "");
    else
        write_line(writer, "%s = %s", call.text,
                   rounding_text(stages, activation_exact(act, x), result.value).text);

    if (!fn_is_inexact(act.fn))
        write_line(writer, "It is exact, and applies to each end of the interval.");
    else if (!range_is_single(result.stored))
        tell_allowance(stages, act, x);
}

static void tell_clamp(const struct stages *stages, struct result result)
{
    const struct problem *problem = stages->story->problem;
    const refops_clamp *clamp =
        problem->op->pools ? &problem->pool.params.clamp : &problem->conv.params.clamp;
    const struct dtype *type = stages->type;
    section(stages, "Clamp");
    write_line(stages->story->writer, "clamp(%s, %s, %s) = %s",
               typed_text(type, stages->last.value).text,
               typed_text(type, clamp->has_min ? clamp->min : -INFINITY).text,
               typed_text(type, clamp->has_max ? clamp->max : INFINITY).text,
               typed_text(type, result.value).text);
}

void tell_stage(struct stages *stages, const struct event *event)
{
    const struct result result = event->result;
    const char *name = event->name;
    if (result.fault != FAULT_NONE)
        return;

    /* Pooling's "max" is not the function: it has candidates, and no second argument. */
    const int fn = name_find(name, (struct names){.of_row = fn_name});
    if (fn >= 0 && stages->story->problem->op->reduces)
        tell_reduced_extreme(stages, result);
    else if (fn >= 0 && !fn_is_binary((refops_fn)fn))
        tell_activation(stages, result);
    else if (fn >= 0 && stages->w.view)
        tell_function(stages, &FUNCTIONS[fn], result);
    else if (strcmp(name, "requantise") == 0)
        tell_requantised(stages, result);
    else if (strcmp(name, "quantise") == 0)
        tell_quantised(stages, result);
    else if (strcmp(name, "max") == 0)
        tell_maximum(stages, result);
    else if (strcmp(name, "clamp") == 0)
        tell_clamp(stages, result);
    else if (strcmp(name, "sum") == 0 || strcmp(name, "average") == 0)
        tell_sum(stages, strcmp(name, "average") == 0, result);
    else
        write_line(stages->story->writer, "The stage `%s` gives %s.", name,
                   typed_text(stages->type, result.value).text);

    if (strcmp(name, "average") == 0 && stages->story->problem->op->convolves &&
        !range_is_single(result.stored))
        write_line(stages->story->writer,
                   "Its terms may lie anywhere in their own intervals, so it reaches "
                   "from the mean of the low ends to the mean of the high ends, and E beyond.");
    if (stages->story->problem->numerics.any_tie && stages->type->format != &FORMAT_F32 &&
        !range_is_single(result.stored))
        write_line(stages->story->writer, "Under round=nearest a tie may go either way.");
    write_line(stages->story->writer, "So a kernel may give %s.",
               range_text(stages->type, result.stored).text);
    stages->last = result;
    stages->told++;
}
