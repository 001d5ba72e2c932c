#include "verify/leniency.h"

#include "case/fields.h"
#include "op/resolved_call.h"
#include "support/text.h"
#include "verify/strength.h"
#include "verify/tiles.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Of one element, which the plain loops compute again under every leniency. */
enum { MOST_TRIAL_TERMS = 1 << 21 };

static const char *value_name(enum key key, int value)
{
    if (KEYS[key].kind == VALUE_FLAG)
        return value == 0 ? "0" : value == 1 ? "1" : NULL;
    return KEYS[key].kind == VALUE_WORD ? name_of(KEYS[key].words, value) : NULL;
}

struct leniencies leniencies_list(void)
{
    const struct key_list keys = kernel_keys();
    struct leniencies list = {0};
    for (int i = 0; i < keys.count; i++) {
        const enum key key = keys.keys[i];
        if (key == KEY_BOUND)
            continue; /* it only turns a test off, and says nothing of what a kernel does */
        const bool is_allowance = KEYS[key].class == CLASS_ALLOWANCE;
        /* An allowance's 0 allows nothing. One that is a flag concerns only extreme values. */
        for (int value = is_allowance; value < MAX_NAMES && list.count < MAX_LENIENCIES; value++)
            if (value_name(key, value))
                list.all[list.count++] =
                    (struct leniency){key, value, is_allowance && KEYS[key].kind != VALUE_FLAG};
    }
    return list;
}

struct key_text leniencies_text(uint64_t set, const char *joint)
{
    const struct leniencies list = leniencies_list();
    struct key_text out = {""};
    for (int i = 0; i < list.count; i++)
        if (set & leniency_bit(i))
            text_append(out.text, sizeof out.text, "%s%s=%s", *out.text ? joint : "",
                        KEYS[list.all[i].key].name, value_name(list.all[i].key, list.all[i].value));
    return out;
}

/* The same inputs under other keys. Do not copy or move it. */
struct lenient {
    struct resolved_call call;
    struct problem problem;
};

static void lenient_free(struct lenient *lenient)
{
    problem_release(&lenient->problem);
    resolved_call_free(&lenient->call);
}

/* False, with nothing to free, if the keys change nothing or do not fit the problem. */
static bool lenient_make(struct lenient *lenient, const struct problem *problem, uint64_t set)
{
    const struct leniencies list = leniencies_list();
    const refops_call *call = &lenient->call.call;
    if (resolved_call_make(&lenient->call, problem, NULL) != REFOPS_OK)
        return false;
    lenient->call.call.workspace = NULL;
    bool differs = false;
    for (int i = 0; i < list.count; i++) {
        const struct leniency *next = &list.all[i];
        if (!(set & leniency_bit(i)) || !key_applies(next->key, problem->op->id))
            continue;
        differs = differs || field_get(call, next->key) != next->value;
        field_set(call, next->key, next->value);
    }
    if (!differs || problem_resolve(&lenient->problem, call, NULL) != REFOPS_OK) {
        resolved_call_free(&lenient->call);
        return false;
    }
    if (problem_prepare(&lenient->problem, NULL) == REFOPS_OK)
        return true;
    lenient_free(lenient);
    return false;
}

static bool passes(const struct problem *problem, const struct actual *got)
{
    struct verdict verdict;
    return verdict_again(problem, got, &verdict) == REFOPS_OK && verdict.status != REFOPS_MISMATCH;
}

bool passes_with(const struct problem *problem, const struct actual *got, uint64_t set)
{
    struct lenient lenient;
    if (!lenient_make(&lenient, problem, set))
        return passes(problem, got);
    const bool passed = passes(&lenient.problem, got);
    lenient_free(&lenient);
    return passed;
}

/* How much is accepted at the elements that were worst: 0 if one value each. It is infinite if one
 * is no longer judged, and NaN if one is still wrong; nearly every leniency ends so, at little
 * cost. */
static double width_at_worst(const struct problem *lenient, const struct verdict *verdict)
{
    double width = 0;
    for (const struct output_verdict *output = verdict->outputs;
         output < verdict->outputs + MAX_OUTPUTS; output++)
        for (int i = 0; i < output->worst_count; i++) {
            const struct wrong_element *element = &output->worst[i];
            const struct range range =
                problem_element(lenient, output->view->role, element->at, NULL).stored;
            if (!range_accepts(range, element->got))
                return NAN;
            if (!range_is_single(range))
                width += fmax(range.hi - range.lo, DBL_MIN);
        }
    return width;
}

/* What widens a sum is no excuse where a function may be what is wrong. And a 16-bit `acc` admits
 * almost any long sum, but a kernel has one only for tensors of that type. No kernel transforms a
 * filter of one tap. */
static bool is_plausible(const struct problem *problem, const struct leniency *leniency)
{
    const char *name = value_name(leniency->key, leniency->value);
    const struct op *op = problem->op;
    if (leniency->widens && (op->convolves ? fn_is_inexact(problem->conv.params.act) : !op->pools))
        return false;
    const struct conv *conv = &problem->conv;
    if (leniency->key == KEY_TRANSFORM)
        return op->convolves && conv->d.taps * conv->h.taps * conv->w.taps > 1;
    bool has_type = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        has_type = has_type || (view && strcmp(view->type->name, name) == 0);
    }
    return leniency->key != KEY_ACC || has_type;
}

/* A gradient that fails only by its ties has no worst element to refute a key cheaply, so each key
 * would cost a whole verdict. For a large one, only `ties` is worth that. */
static bool is_affordable(const struct problem *problem, const struct verdict *verdict,
                          enum key key)
{
    enum { MOST_PIXELS = 1 << 16 };
    return !verdict->choices.unexplained || key == KEY_TIES ||
           view_count(problem_output(problem)) <= MOST_PIXELS;
}

/* Whether the first pixel of the tied windows that failed is wrong even by itself. */
static bool rejects_tied_pixel(const struct problem *lenient, const struct actual *got,
                               const struct verdict *verdict)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    memcpy(at, verdict->choices.at, sizeof verdict->choices.at);
    return verdict->choices.unexplained &&
           !range_accepts(problem_element(lenient, ROLE_SRC_GRAD, at, NULL).stored,
                          view_get(&got->outputs[OUTPUT_MAIN], at));
}

/* The intervals refute no key for a result that fails inside them, so each would cost a whole
 * verdict. But a key that leaves the worst elements' intervals as they were does not help. */
static bool changes_nothing_inside(const struct problem *problem, const struct problem *lenient,
                                   const struct verdict *verdict)
{
    if (!verdict_fails_inside(verdict))
        return false;
    const struct output_verdict *output = &verdict->outputs[OUTPUT_MAIN];
    for (int i = 0; i < output->worst_count; i++) {
        const int64_t *at = output->worst[i].at;
        const struct range before = problem_element(problem, output->view->role, at, NULL).stored;
        const struct range after = problem_element(lenient, output->view->role, at, NULL).stored;
        if (before.lo != after.lo || before.hi != after.hi)
            return false;
    }
    return output->worst_count > 0;
}

struct trial {
    double width;
    bool passes;
};

static struct trial try_leniency(const struct problem *problem, const struct actual *got,
                                 const struct verdict *verdict, const struct leniencies *list,
                                 int index)
{
    struct lenient lenient;
    if (!is_plausible(problem, &list->all[index]) ||
        !is_affordable(problem, verdict, list->all[index].key) ||
        !lenient_make(&lenient, problem, leniency_bit(index)))
        return (struct trial){NAN, false};
    struct trial trial = {width_at_worst(&lenient.problem, verdict), false};
    trial.passes = !isnan(trial.width) && !rejects_tied_pixel(&lenient.problem, got, verdict) &&
                   !changes_nothing_inside(problem, &lenient.problem, verdict) &&
                   passes(&lenient.problem, got) &&
                   !(list->all[index].widens &&
                     (isinf(trial.width) || strength_weakness(&lenient.problem) != WEAK_NOT));
    lenient_free(&lenient);
    return trial;
}

struct excuses find_excuses(const struct problem *problem, const struct actual *got,
                            const struct verdict *verdict, bool only_sharp)
{
    if (verdict_totals(verdict).dirty.count) /* no key changes what padding must hold */
        return (struct excuses){0};
    if (!problem_affordable(problem, MOST_TRIAL_TERMS))
        return (struct excuses){0};
    const struct leniencies list = leniencies_list();
    struct trial trials[MAX_LENIENCIES];
    bool explains[MAX_KEYS] = {false}; /* a value of the key gives the worst elements */
    for (int i = 0; i < list.count; i++) {
        trials[i] = only_sharp && list.all[i].widens
                        ? (struct trial){NAN, false}
                        : try_leniency(problem, got, verdict, &list, i);
        explains[list.all[i].key] |= isfinite(trials[i].width);
    }
    /* So nan=any excuses a mixture of the other conventions, but not whatever a NaN gave. */
    struct excuses excuses = {0};
    double least = 0;
    for (int i = 0; i < list.count; i++) {
        if (!trials[i].passes || !explains[list.all[i].key])
            continue;
        if (!excuses.set || trials[i].width < least) {
            excuses.tightest = leniency_bit(i);
            least = trials[i].width;
        }
        excuses.set |= leniency_bit(i);
    }
    return excuses;
}

void print_excuses(FILE *out, const struct problem *problem, const struct actual *got,
                   const struct verdict *verdict)
{
    const uint64_t set = verdict->bits ? 0 : find_excuses(problem, got, verdict, true).set;
    if (set)
        fprintf(out, "  accepted under: %s\n", leniencies_text(set, " or ").text);
}
