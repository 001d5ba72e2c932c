#include "diagnose/suspect_precision.h"

#include "core/integer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_COPIED = 1 << 20 }; /* elements of one input */

/* Puts a copy without subnormals in the input's place. False if that would change nothing. */
static bool flush_input(struct hypothesis *hypothesis, enum role role)
{
    const struct view *view = problem_view(&hypothesis->problem, role);
    if (!view || problem_writes(&hypothesis->problem, role) || !view->data ||
        view->type->is_integer || view_count(view) > MOST_COPIED)
        return false;
    hypothesis->copies[role] = calloc((size_t)view_dense_bytes(view), 1);
    if (!hypothesis->copies[role])
        return false;
    const struct view copy = view_dense_like(view, hypothesis->copies[role]);
    int64_t at[REFOPS_MAX_RANK] = {0};
    bool changed = false;
    do {
        const double value = view_get(view, at);
        const bool is_subnormal = value != 0 && fabs(value) < view->type->format->least_normal;
        view_set(&copy, at, is_subnormal ? 0 : value);
        changed = changed || is_subnormal;
    } while (shape_next(&view->dims, at));
    *(struct view *)view = copy; /* it lies in the hypothesis's own problem */
    return changed;
}

/* A cheap test, which spares ordinary data the copies. */
static bool ftz_excuses_witness(const struct hypothesis *hypothesis)
{
    struct hypothesis lenient = *hypothesis;
    struct numerics numerics = lenient.problem.numerics;
    int64_t at[REFOPS_MAX_RANK] = {0};
    shape_unravel(&lenient.got.dims, lenient.survey->witnesses[0], at);
    numerics.ftz = true;
    numerics.sequential = false;
    hypothesis_set_numerics(&lenient, numerics);
    return range_accepts(problem_element(&lenient.problem, lenient.got.role, at, NULL).stored,
                         view_get(&lenient.got, at));
}

/* The interval of ftz=1 would fit any error among tiny numbers, so these flush for certain. */
static bool flushing(struct hypothesis *hypothesis, int variant)
{
    enum { FACTORS = 1 << ROLE_SRC | 1 << ROLE_FILTER | 1 << ROLE_DST_GRAD };
    static const struct {
        unsigned inputs; /* a bit for each role */
        bool results;
        const char *text;
    } WAYS[] = {{~0U, false, "inputs"},
                {FACTORS, false, "inputs"},
                {1U << ROLE_FILTER, false, "weights"},
                {~(1U << ROLE_FILTER), false, "inputs, but for the weights,"},
                {1U << ROLE_BIAS, false, "biases"},
                {~0U, true, "inputs and results"},
                {0, true, "results"}};
    struct numerics numerics = hypothesis->problem.numerics;
    bool changed = false;
    if (!hypothesis->got.type->format || numerics.ftz || !ftz_excuses_witness(hypothesis))
        return false;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (WAYS[variant].inputs >> role & 1)
            changed = flush_input(hypothesis, role) || changed;
    hypothesis->is_prompted = changed;
    if (WAYS[variant].results) {
        hypothesis->finish = FINISH_FLUSHED;
        numerics.ftz = true; /* partial sums too, in an order that is not known */
        hypothesis_set_numerics(hypothesis, numerics);
    }
    return (changed || !WAYS[variant].inputs) &&
           hypothesis_say(hypothesis, "subnormal %s are flushed to zero", WAYS[variant].text) &&
           hypothesis_name_key(hypothesis, "ftz", "1");
}

static bool operands_cut(struct hypothesis *hypothesis, const struct format *format, int variant)
{
    static const enum rounding WAYS[] = {TIES_TO_EVEN, TIES_AWAY, TOWARD_ZERO};
    hypothesis->twist = TWIST_CUT_OPERANDS;
    hypothesis->format = format;
    hypothesis->rounding = WAYS[variant % 3];
    hypothesis->rounds_terms = variant >= 3;
    return hypothesis_sums_floats(hypothesis) &&
           (variant < 3 || view_present(&hypothesis->problem.conv.bias)) &&
           hypothesis_say(hypothesis, "the operands%s are %s to %s",
                          hypothesis->rounds_terms ? " and the bias" : "",
                          hypothesis->rounding == TOWARD_ZERO ? "truncated" : "rounded",
                          format->name) &&
           hypothesis_name_key(hypothesis, "operands", format->name);
}

static bool operands_tf32(struct hypothesis *hypothesis, int variant)
{
    return operands_cut(hypothesis, &FORMAT_TF32, variant);
}

static bool operands_bf16(struct hypothesis *hypothesis, int variant)
{
    return operands_cut(hypothesis, &FORMAT_BF16, variant);
}

/* Variants: the bias is cast too, or it is not; or only the result is. */
static bool autocast(struct hypothesis *hypothesis, const struct format *format, int variant)
{
    hypothesis->twist = variant < 2 ? TWIST_CUT_OPERANDS : TWIST_NONE;
    hypothesis->finish = FINISH_NARROWED;
    hypothesis->format = format;
    hypothesis->rounds_terms = variant == 0;
    return hypothesis->got.type->id == REFOPS_F32 &&
           (variant == 2 || hypothesis_sums_floats(hypothesis)) &&
           hypothesis_say(
               hypothesis,
               "%s rounded to %s, as under autocast; if that is meant, test with dtype=%s",
               variant < 2 ? "the operands and the result are" : "the result is", format->name,
               format->name);
}

static bool autocast_f16(struct hypothesis *hypothesis, int variant)
{
    return autocast(hypothesis, &FORMAT_F16, variant);
}

static bool autocast_bf16(struct hypothesis *hypothesis, int variant)
{
    return autocast(hypothesis, &FORMAT_BF16, variant);
}

/* A kernel that stores one 16-bit type does not sum in the other. */
static bool may_sum_in(const struct hypothesis *hypothesis, const struct format *format)
{
    const struct format *stored = problem_first_output(&hypothesis->problem)->type->format;
    return stored == format || stored == &FORMAT_F32;
}

static bool has_two_loops(const struct hypothesis *hypothesis)
{
    const struct conv_loops loops = conv_loops(&hypothesis->problem.conv);
    return loops.outer > 1 && loops.inner > 1;
}

/* The interval for a narrow `acc` would fit almost any small error, so these are the exact results
 * of the four likeliest loops. */
static bool sum_narrow(struct hypothesis *hypothesis, const struct format *format, int variant)
{
    const struct problem *problem = &hypothesis->problem;
    if ((problem->op->pools || problem->op->reduces) && !problem->op->convolves && variant == 0) {
        struct numerics numerics = problem->numerics;
        numerics.sequential = true;
        numerics.acc = format;
        hypothesis_set_numerics(hypothesis, numerics);
    } else if (hypothesis_sums_floats(hypothesis) && (variant < 2 || has_two_loops(hypothesis))) {
        hypothesis->twist = TWIST_NARROW_SUM;
        hypothesis->format = format;
        hypothesis->rounds_terms = variant & 1;
        hypothesis->loops_swapped = variant & 2;
    } else {
        return false;
    }
    return may_sum_in(hypothesis, format) &&
           hypothesis_say(hypothesis, "partial sums are rounded to %s", format->name) &&
           hypothesis_name_key(hypothesis, "acc", format->name);
}

static bool sum_f16(struct hypothesis *hypothesis, int variant)
{
    return sum_narrow(hypothesis, &FORMAT_F16, variant);
}

static bool sum_bf16(struct hypothesis *hypothesis, int variant)
{
    return sum_narrow(hypothesis, &FORMAT_BF16, variant);
}

enum { PART_SIZES = 11, PART_COUNTS = 6, SPLITS = PART_SIZES + PART_COUNTS + 1 };

/* Parts of 8 to 8192 terms; 2 to 64 equal parts; or a part for each turn of the outer loop. */
static int64_t part_length(struct conv_loops loops, bool swapped, int split)
{
    if (split < PART_SIZES)
        return (int64_t)8 << split;
    if (split < PART_SIZES + PART_COUNTS)
        return ceil_div(loops.outer * loops.inner, 2 << (split - PART_SIZES));
    return swapped ? loops.outer : loops.inner;
}

/* Split-K: each part goes to memory in the output's type. */
static bool sum_split(struct hypothesis *hypothesis, int variant)
{
    const struct conv *conv = &hypothesis->problem.conv;
    const struct format *format = problem_first_output(&hypothesis->problem)->type->format;
    if (!hypothesis_sums_floats(hypothesis) || format == &FORMAT_F32)
        return false;
    hypothesis->twist = TWIST_SPLIT_SUM;
    hypothesis->format = format;
    hypothesis->wide_total = variant / SPLITS & 1;
    hypothesis->loops_swapped = variant / SPLITS & 2;
    hypothesis->number = part_length(conv_loops(conv), hypothesis->loops_swapped, variant % SPLITS);
    return hypothesis->number > 1 && hypothesis->number < conv_element_products(conv) &&
           (!hypothesis->loops_swapped || has_two_loops(hypothesis)) &&
           hypothesis_say(hypothesis,
                          "the sum is split into parts of %" PRId64
                          " terms, which are rounded to %s%s",
                          hypothesis->number, format->name,
                          hypothesis->wide_total ? "" : " and added in it") &&
           hypothesis_name_key(hypothesis, "acc", format->name);
}

/* A shorter format flushes the least subnormals too. */
const struct suspect PRECISION_SUSPECTS[] = {
    {"flushing", 7, flushing, NULL},
    {"operands-tf32", 6, operands_tf32, "flushing"},
    {"operands-bf16", 6, operands_bf16, "flushing"},
    {"autocast-f16", 3, autocast_f16, "flushing"},
    {"autocast-bf16", 3, autocast_bf16, "flushing"},
    {"acc-f16", 4, sum_f16, "flushing"},
    {"acc-bf16", 4, sum_bf16, "flushing"},
    {"split-sum", 4 * SPLITS, sum_split, "acc-f16 acc-bf16"},
    {0}};
