#include "support/same_verdict.h"

#include "core/integer.h"
#include "diagnose/evidence.h"
#include "support/random.h"
#include "verdict/compare.h"
#include "verdict/own_data.h"
#include "verify/report.h"

#include <stdlib.h>
#include <string.h>

static double between(uint64_t *state, double least, double most)
{
    return least + (most - least) * (double)(random_bits(state) >> 11) * 0x1p-53;
}

static double step_past(const struct dtype *type, double end, double sign)
{
    return end + sign * (type->format ? format_ulp(type->format, end) : 1);
}

/* `steps` is about n + 1, and `is_chosen` holds for a few elements. */
static double made_up(const struct dtype *type, enum result_kind kind, struct wrong_element right,
                      double steps, bool is_chosen, uint64_t *state)
{
    const double sign = random_bits(state) & 1 ? 1 : -1;
    const double end = sign > 0 ? right.accepted.hi : right.accepted.lo;
    const double reach = isfinite(end - right.value) ? end - right.value : 0;
    const double noisy = right.value + reach / steps * between(state, 0, 1);
    switch (kind) {
    case RESULT_EXACT:
    case RESULT_KINDS: break;
    case RESULT_NOISY: return noisy;
    case RESULT_ON_ENDS: return is_chosen && reach != 0 ? end : noisy;
    case RESULT_PAST_ENDS: return is_chosen ? step_past(type, end, sign) : noisy;
    case RESULT_SUSPECT:
        return is_chosen ? right.value + reach * fmin(between(state, 3, 5) / sqrt(steps), 1)
                         : noisy;
    case RESULT_ROUGH: return right.value + reach * fmin(between(state, 0, 12) / steps, 1);
    case RESULT_SOME_WRONG:
        return !is_chosen ? noisy : sign > 0 ? -right.value : random_bits(state) & 1 ? NAN : 0;
    case RESULT_ALL_WRONG: return right.value + (double)random_between(state, 1, 3);
    }
    return right.value;
}

static double nearest_of(const struct dtype *type, double x)
{
    if (type->is_integer)
        return isnan(x) ? 0 : fmin(fmax(rint(x), type->lowest), type->highest);
    const double rounded = round_to_format(x, type->format, TIES_TO_EVEN);
    return isinf(rounded) && !type->infinity_bits ? NAN : rounded;
}

static struct test_buffer make_result(const struct problem *problem,
                                      const struct expected_output *plain, enum result_kind kind,
                                      uint64_t *state)
{
    const struct view *model = &plain->value;
    const struct test_buffer buffer =
        buffer_like(model, random_bits(state), random_bits(state) & 1);
    const double steps =
        problem->op->convolves ? (double)conv_element_products(&problem->conv) + 3 : 4;
    const int64_t rarity = max64(view_count(model) / random_between(state, 1, 20), 1);
    block_padding_fill(&buffer.view, 0);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const bool is_chosen = random_between(state, 1, rarity) == 1;
        const double x =
            made_up(model->type, kind, compare_fetch(plain, model, at), steps, is_chosen, state);
        view_set(&buffer.view, at, nearest_of(model->type, x));
    } while (shape_next(&model->dims, at));
    return buffer;
}

/* All that a user is told, and the own-data rule's counts. Free it. */
static char *verdict_text(const struct problem *problem, const struct expected *kept,
                          const struct actual *got, const struct verdict *verdict, bool diagnoses)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    report_print(out, NULL, problem, verdict);
    if (diagnoses && verdict->status == REFOPS_MISMATCH)
        report_print_diagnosis(out, problem, kept, got, verdict);
    const struct own_data_verdict *found = &verdict->own_data;
    fprintf(out, "status %d, unlikely %ld, open %ld, large %ld, inward %ld, outward %ld\n",
            verdict->status, (long)found->unlikely, (long)found->open, (long)found->large,
            (long)found->inward, (long)found->outward);
    fclose(out);
    return text;
}

static bool marks_agree(const struct problem *problem, const struct expected *plain,
                        const struct expected *kept, const struct actual *got)
{
    for (int output = 0; output < MAX_OUTPUTS && output_view(problem, output); output++) {
        const struct evidence a = evidence_of(problem, plain, got, output);
        const struct evidence b = evidence_of(problem, kept, got, output);
        int64_t at[REFOPS_MAX_RANK] = {0};
        do {
            if (evidence_mark(&a, at) != evidence_mark(&b, at))
                return false;
        } while (shape_next(&a.got->dims, at));
    }
    return true;
}

static int count_suspects(const struct screen *screen, double least_excess)
{
    int count = 0;
    while (count < screen->count && screen->suspects[count].excess > least_excess)
        count++;
    return count;
}

/* A pass of either kind, whatever a glance would choose. Few of its findings reach a report. */
static bool screens_agree(const struct route *route, const struct problem *problem,
                          const struct expected *plain, const struct actual *got, bool is_calm)
{
    struct verdict verdict;
    struct screen started, screen;
    verdict_start(&verdict, problem, got, false);
    compare_output(problem, OUTPUT_MAIN, plain->outputs, got->outputs, &verdict);
    screen_start(&started, problem);
    screen = started;
    screen_output(&screen, plain->outputs, got->outputs);

    struct judging judging = judging_of(problem, OUTPUT_MAIN, got->outputs, false);
    struct tally tally;
    judging.screen = &started;
    judging.is_calm = is_calm;
    const struct output_verdict *counts = verdict.outputs;
    if (route_judge(route, &judging, &tally, NULL) != REFOPS_OK ||
        tally.counts.wrong != counts->wrong || tally.counts.unjudged != counts->unjudged ||
        tally.counts.held_to_value != counts->held_to_value ||
        tally.counts.held_to_interval != counts->held_to_interval)
        return false;
    if (counts->wrong)
        return true;
    const double least = !is_calm ? 0 : screen.likely_share < 1 ? 1 : INFINITY;
    const int count = count_suspects(&screen, least);
    bool agree =
        tally.screen.open == screen.open && count_suspects(&tally.screen, least) == count &&
        (is_calm || (tally.screen.rough == screen.rough && tally.screen.large == screen.large));
    for (int i = 0; i < count && agree; i++)
        agree = tally.screen.suspects[i].offset == screen.suspects[i].offset;
    return agree;
}

bool same_verdict_on(const struct problem *given, const struct expected *plain,
                     enum result_kind kind, uint64_t seed, struct comparison *comparison)
{
    static const int SHRINKS[] = {0, 1, 1, 4, 16, 40};
    uint64_t state = random_bits(&seed);
    struct test_buffer buffers[MAX_OUTPUTS] = {0};
    struct actual got = {0};
    for (int output = 0; output < MAX_OUTPUTS && output_view(given, output); output++) {
        buffers[output] = make_result(given, &plain->outputs[output], kind, &state);
        got.outputs[output] = buffers[output].view;
    }
    const bool bits = random_between(&state, 0, 15) == 0;
    const bool diagnoses = random_between(&state, 0, 15) == 0;
    struct verdict verdict;
    if (verdict_reach(given, plain, &got, bits, &verdict, NULL) != REFOPS_OK)
        abort();
    char *wanted = verdict_text(given, plain, &got, &verdict, diagnoses);

    const struct kernels *sets[MOST_INSTRUCTION_SETS];
    const int runs = kernels_list(sets);
    struct problem problem = *given;
    bool agree = true;
    for (int run = 0; run < runs && agree; run++) {
        const struct route route = {.kernels = sets[run],
                                    .counters = &comparison->counters,
                                    .shrink =
                                        SHRINKS[random_between(&state, 0, COUNT_OF(SHRINKS) - 1)]};
        problem.options.threads = (int)random_between(&state, 1, 2);
        struct expected kept;
        refops_error error = {0};
        const bool reached =
            verdict_by_tiles(&route, &problem, &got, bits, &kept, &verdict, &error) == REFOPS_OK;
        char *text = reached ? verdict_text(&problem, &kept, &got, &verdict, diagnoses) : NULL;
        const bool screens = own_data_applies(&problem) && fast_can_judge(&problem);
        const char *what = !text || strcmp(text, wanted) != 0                    ? "reports"
                           : !bits && !marks_agree(&problem, plain, &kept, &got) ? "marks"
                           : screens && !screens_agree(&route, &problem, plain, &got,
                                                       random_between(&state, 0, 3) > 0)
                               ? "screens"
                               : NULL;
        agree = !what;
        if (what)
            snprintf(comparison->failure, sizeof comparison->failure,
                     "the %s differ (kind %d, %s, %d threads, shrink %d):\n%.700s\nnot\n%.700s",
                     what, kind, route.kernels->name, problem.options.threads, route.shrink,
                     text ? text : error.message, wanted);
        free(text);
        expected_free(&kept);
    }
    free(wanted);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        free(buffers[output].memory);
    return agree;
}

bool same_verdict(const struct problem *given, uint64_t seed, struct comparison *comparison)
{
    struct problem problem = *given;
    problem.options.plain = 1;
    struct expected plain;
    refops_error wanted = {0}, error = {0};
    bool agree = true;
    comparison->cases++;
    if (expected_compute(&plain, &problem, NULL, &wanted) == REFOPS_OK) {
        for (int i = 0; i < 2 && agree; i++) {
            const int64_t kind = random_between(&seed, 0, RESULT_KINDS - 1);
            agree = same_verdict_on(given, &plain, (enum result_kind)kind, seed, comparison);
        }
    } else { /* a sum overflows, or the like */
        const struct view *output = problem_output(given);
        const struct test_buffer buffer = buffer_like(output, seed, true);
        const struct route route = {.kernels = kernels_best(), .shrink = 1};
        struct expected kept;
        struct verdict verdict;
        verdict_by_tiles(&route, given, &(struct actual){{buffer.view}}, false, &kept, &verdict,
                         &error);
        agree = strcmp(error.message, wanted.message) == 0;
        snprintf(comparison->failure, sizeof comparison->failure, "'%.500s', not '%.500s'",
                 error.message, wanted.message);
        expected_free(&kept);
        free(buffer.memory);
    }
    expected_free(&plain);
    return agree;
}
