#include "verify/judge.h"

#include "core/integer.h"
#include "diagnose/diagnose.h"
#include "diagnose/suspect_scales.h"
#include "fast/route.h"
#include "op/resolved_call.h"
#include "verify/strength.h"

#include <math.h>
#include <string.h>

/* `sample` is the size of the sample, or 0 for the whole. */
static bool passes(const struct problem *problem, const struct actual *got, int64_t sample,
                   const struct output_verdict *failed)
{
    /* Nearly every result that fails again does so here, at no cost. */
    enum { MOST_TERMS = 1 << 24 };
    const int64_t count = min64(failed->worst_count, problem_affordable(problem, MOST_TERMS));
    for (const struct wrong_element *element = failed->worst; element < failed->worst + count;
         element++)
        if (!range_accepts(problem_element(problem, failed->view->role, element->at, NULL).stored,
                           element->got))
            return false;

    struct verdict verdict = {.status = REFOPS_MISMATCH};
    refops_status status = REFOPS_OK;
    if (sample) {
        status = verdict_sample(problem, got, sample, false, NULL, &verdict, NULL);
    } else {
        status = verdict_again(problem, got, &verdict);
    }
    return status == REFOPS_OK && verdict.status == REFOPS_OK;
}

static bool passes_with_acc(const struct problem *problem, refops_acc acc, int acc_bits,
                            const struct actual *got, int64_t sample,
                            const struct output_verdict *failed)
{
    struct resolved_call call;
    struct problem lenient;
    bool passed = false;
    if (resolved_call_make(&call, problem, NULL) != REFOPS_OK)
        return false;
    call.options.acc = acc;
    call.options.acc_bits = acc_bits;
    call.call.workspace = NULL;
    if (problem_resolve(&lenient, &call.call, NULL) == REFOPS_OK) {
        passed =
            problem_prepare(&lenient, NULL) == REFOPS_OK && passes(&lenient, got, sample, failed);
        problem_release(&lenient);
    }
    resolved_call_free(&call);
    return passed;
}

static bool is_value_of(const struct format *format, double x)
{
    return round_to_format(x, format, TIES_TO_EVEN) == x;
}

/* A 16-bit `acc` admits almost any long sum, so suggest only one that a kernel may really have: a
 * tensor's type, or else one that the wrong results are values of and the right ones are not. bf16
 * comes first, since most of its values are f16's too. NULL if there is none. */
static const struct format *likely_acc(const struct problem *problem,
                                       const struct output_verdict *failed)
{
    static const struct format *const FORMATS[] = {&FORMAT_BF16, &FORMAT_F16};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        for (size_t i = 0; i < COUNT_OF(FORMATS) && problem_view(problem, role); i++)
            if (problem_view(problem, role)->type->format == FORMATS[i])
                return FORMATS[i];
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        bool fits = true, tells = false;
        for (const struct wrong_element *element = failed->worst;
             element < failed->worst + failed->worst_count; element++) {
            fits = fits && is_value_of(FORMATS[i], element->got);
            tells = tells || (element->got != 0 && !is_value_of(FORMATS[i], element->value));
        }
        if (fits && tells)
            return FORMATS[i];
    }
    return NULL;
}

/* A narrow sum may stall or overflow, but an error beyond the results' own size is no rounding. */
static bool errors_exceed_results(const struct output_verdict *failed)
{
    double error = 0, size = 0;
    for (int i = 0; i < failed->worst_count; i++) {
        const struct wrong_element *element = &failed->worst[i];
        if (isfinite(element->got))
            error = fmax(error, fabs(element->got - element->value));
        size = fmax(size, fabs(element->value));
    }
    return error > size;
}

/* A narrow sum errs anywhere, so errors in one region speak against it as another cause does. */
static bool diagnosis_denies_acc(const struct problem *problem, const struct expected *expected,
                                 const struct actual *got, const struct output_verdict *failed)
{
    const struct evidence evidence = evidence_of(problem, expected, got, OUTPUT_MAIN);
    struct diagnosis diagnosis;
    diagnose(&evidence, &diagnosis);
    if (diagnosis.cause_id)
        return strncmp(diagnosis.key, "acc", strlen("acc")) != 0;
    return *diagnosis.rivals || diagnosis.location.is_confined || errors_exceed_results(failed);
}

static bool errs_much(const struct problem *problem, const struct own_data_verdict *found)
{
    return !problem->numerics.operands && !found->dropped.yes && found->large >= 64 &&
           found->large >= found->open / 4;
}

/* Rounding to nearest leaves a 16-bit result off the reference as often one way as the other. */
static bool leans_to_zero(const struct problem *problem, const struct own_data_verdict *found)
{
    return problem_output(problem)->type->format != &FORMAT_F32 &&
           problem->numerics.round != TOWARD_ZERO && found->inward >= 64 &&
           found->inward >= found->open / 4 && found->inward >= 8 * found->outward;
}

static void add_remarks(const struct problem *problem, const struct expected *expected,
                        const struct actual *got, int64_t sample, struct verdict *verdict)
{
    const struct output_verdict *primary = &verdict->outputs[OUTPUT_MAIN];
    if (verdict->bits || !primary->view || primary->view->type->is_integer)
        return;
    if (verdict->status == REFOPS_OK && primary->held_to_interval > 0) {
        verdict->weakness = strength_weakness(problem);
        const bool is_one_sum = !problem->chain.count; /* stages have errors of their own */
        verdict->errs_much = is_one_sum && errs_much(problem, &verdict->own_data);
        verdict->leans_to_zero = is_one_sum && leans_to_zero(problem, &verdict->own_data);
    }
    if (verdict->status == REFOPS_OK)
        verdict->lacks_precision = strength_lacks_precision(problem);
    if (verdict_fails_inside(verdict))
        return;

    if (primary->wrong && multiplies_fp8(problem) && !problem->numerics.acc_bits &&
        passes_with_acc(problem, problem->options.acc, FP8_UNIT_BITS, got, sample, primary) &&
        !diagnosis_denies_acc(problem, expected, got, primary)) {
        verdict->passing_acc_bits = FP8_UNIT_BITS;
        return;
    }
    const struct format *acc = primary->wrong ? likely_acc(problem, primary) : NULL;
    if (acc && acc->precision < problem->numerics.acc->precision && !verdict->own_data.cut.yes &&
        passes_with_acc(problem, acc == &FORMAT_F16 ? REFOPS_ACC_F16 : REFOPS_ACC_BF16, 0, got,
                        sample, primary) &&
        !diagnosis_denies_acc(problem, expected, got, primary))
        verdict->passing_acc = acc;
}

refops_status judge(const struct problem *problem, const struct expected *expected,
                    const struct actual *got, const struct judge_options *options,
                    struct verdict *verdict, refops_error *error)
{
    const refops_status status =
        verdict_reach(problem, expected, got, options->bits, verdict, error);
    if (status == REFOPS_OK && !options->brief)
        add_remarks(problem, expected, got, 0, verdict);
    return status;
}

refops_status judge_once(const struct problem *problem, const struct actual *got,
                         const struct judge_options *options, const struct progress *progress,
                         struct expected *kept, struct verdict *verdict, refops_error *error)
{
    const struct route route = {.kernels = kernels_best(), .progress = progress};
    const refops_status status =
        verdict_by_tiles(&route, problem, got, options->bits, kept, verdict, error);
    if (status == REFOPS_OK && !options->brief)
        add_remarks(problem, kept, got, 0, verdict);
    return status;
}

refops_status judge_sample(const struct problem *problem, const struct actual *got, int64_t count,
                           const struct judge_options *options, const struct progress *progress,
                           struct verdict *verdict, refops_error *error)
{
    const refops_status status =
        verdict_sample(problem, got, count, options->bits, progress, verdict, error);
    if (status == REFOPS_OK && !options->brief)
        add_remarks(problem, NULL, got, count, verdict);
    return status;
}
