#include "check/suggest.h"

#include "case/values.h"
#include "data/recipe.h"
#include "run/interrupt.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

struct adviser {
    struct tally *tally;
    struct failure *begin, *end;
    struct worker *worker;
    struct leniencies list;
    uint64_t refused;
    struct request request;
    struct outcome outcome;
};

/* Whether the request is tried, and does not fail. What `new-key` finds is about another case. */
static bool survives(struct adviser *adviser)
{
    const struct outcome *outcome = &adviser->outcome;
    return worker_try(adviser->worker, &adviser->request, &adviser->outcome, NULL) == REFOPS_OK &&
           (!outcome_failed(outcome) ||
            (outcome->run == RUN_NEW_KEY && outcome->made & 1U << RUN_GUARDED));
}

/* The kernel gets the same call as before, and only the judge knows of the keys. */
static bool passes_judged_with(struct adviser *adviser, const struct kept_case *kept, uint64_t set)
{
    request_again(&adviser->request, adviser->tally->index, kept);
    adviser->request.judged_with = set;
    return survives(adviser);
}

/* With the keys in the line, generated data is exact under them, and so the test is sharp again.
 * A backend that does not know one of the values declines the case. */
static bool passes_written_with(struct adviser *adviser, const struct kept_case *kept, uint64_t set)
{
    struct request *request = &adviser->request;
    struct case_spec spec;
    request_again(request, adviser->tally->index, kept);
    if (parse_request(&spec, request, NULL) != REFOPS_OK ||
        apply_kernel_keys(&spec, leniencies_text(set, " ").text, NULL) != REFOPS_OK)
        return false;
    char *line = case_text(&spec, CASE_SHORT);
    if (!line)
        return false;
    snprintf(request->line, sizeof request->line, "%s", line);
    request->folder[0] = '\0';
    free(line);
    return survives(adviser);
}

static bool is_open(const struct failure *failure)
{
    return failure->signature.kind == OUTCOME_WRONG && !failure->cleared_by;
}

/* `allow` does not override a key that a user's own case sets, unless it came from `allow`. */
static void drop_overruled(struct adviser *adviser, struct failure *failure)
{
    struct case_spec spec, allowed;
    request_again(&adviser->request, 0, &failure->tried);
    if (parse_request(&spec, &adviser->request, NULL) != REFOPS_OK)
        return;
    allowed = (struct case_spec){.op = spec.op};
    case_apply(&allowed, accepts_allow(adviser->tally->algorithm->accepts), true, NULL);
    for (int i = 0; i < adviser->list.count; i++) {
        const enum key key = adviser->list.all[i].key;
        if (value_given(&spec, key) && !(value_given(&allowed, key) &&
                                         value_number(&allowed, key) == value_number(&spec, key)))
            failure->excuses.set &= ~leniency_bit(i);
    }
}

/* The one that excuses most open failures; of equals, the one that is most often the tightest.
 * -1 if there is none. */
static int best_candidate(const struct adviser *adviser, bool widens)
{
    int best = -1;
    int64_t best_count = 0, best_votes = 0;
    for (int i = 0; i < adviser->list.count; i++) {
        if (adviser->refused & leniency_bit(i) || adviser->list.all[i].widens != widens)
            continue;
        int64_t count = 0, votes = 0;
        for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
            if (is_open(failure) && failure->excuses.set & leniency_bit(i)) {
                count++;
                votes += failure->excuses.tightest == leniency_bit(i);
            }
        if (count > best_count || (count == best_count && votes > best_votes)) {
            best = i;
            best_count = count;
            best_votes = votes;
        }
    }
    return best;
}

/* A convention also forbids results. Those that it would newly fail are sought among the passes
 * with a kind of data on which it has shown. */
static bool is_contradicted(struct adviser *adviser, int candidate)
{
    const struct failures *failures = &adviser->tally->failures;
    const enum key key = adviser->list.all[candidate].key;
    uint64_t kinds = 0;
    for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (failure->excuses.set & leniency_bit(candidate))
            kinds |= (uint64_t)1 << failure->tried.data;
    for (size_t i = 0; KEYS[key].class == CLASS_CONVENTION && i < failures->pass_count; i++) {
        const struct kept_case *pass = &failures->passes[i];
        if (kinds >> pass->data & 1 && key_applies(key, pass->op) &&
            !passes_judged_with(adviser, pass, leniency_bit(candidate)))
            return true;
    }
    return false;
}

/* A tiny result that is lost on exact data is no sign of flushing, if subnormal data passes. */
static bool keeps_subnormals(const struct adviser *adviser, int candidate)
{
    const struct failures *failures = &adviser->tally->failures;
    for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (failure->excuses.set & leniency_bit(candidate) && failure->tried.data != DATA_EXACT)
            return false;
    for (size_t i = 0; i < failures->pass_count; i++)
        if (failures->passes[i].data == DATA_SUBNORMAL)
            return true;
    return false;
}

static void accept(struct adviser *adviser, int candidate)
{
    adviser->tally->suggested |= leniency_bit(candidate);
    for (int i = 0; i < adviser->list.count; i++)
        if (adviser->list.all[i].key == adviser->list.all[candidate].key)
            adviser->refused |= leniency_bit(i);
}

/* These leave the test of ordinary data as sharp as it was. */
static void choose_sharp(struct adviser *adviser)
{
    for (int next; (next = best_candidate(adviser, false)) >= 0;) {
        adviser->refused |= leniency_bit(next);
        if (adviser->list.all[next].key == KEY_FTZ ? keeps_subnormals(adviser, next)
                                                   : is_contradicted(adviser, next))
            continue;
        accept(adviser, next);
        for (struct failure *failure = adviser->begin; failure < adviser->end; failure++)
            if (is_open(failure) && failure->excuses.set & leniency_bit(next))
                failure->cleared_by = leniency_bit(next);
    }
    /* One case may need several at once, such as a NaN beside a subnormal. */
    const uint64_t all = adviser->tally->suggested;
    for (struct failure *failure = adviser->begin; all & (all - 1) && failure < adviser->end;
         failure++)
        if (is_open(failure) && !failure->tried.users_case &&
            passes_judged_with(adviser, &failure->tried, all))
            failure->cleared_by = all;
}

/* Wider intervals excuse some cases of almost any fault. So such a key must leave no wrong finite
 * value behind, whether the old results are judged again or the cases are made anew. */
static bool clears_all(struct adviser *adviser, int candidate)
{
    const uint64_t bit = leniency_bit(candidate), set = adviser->tally->suggested | bit;
    for (struct failure *failure = adviser->begin; failure < adviser->end; failure++) {
        if (!is_open(failure))
            continue;
        if ((failure->excuses.set & bit || passes_judged_with(adviser, &failure->tried, set)) &&
            passes_written_with(adviser, &failure->tried, set)) {
            failure->cleared_by = bit;
        } else if (!failure->signature.is_extreme) {
            for (struct failure *earlier = adviser->begin; earlier < failure; earlier++)
                earlier->cleared_by &= ~bit;
            return false;
        }
    }
    return true;
}

/* A key that was chosen earlier may have cleared nothing that this one does not. */
static void drop_redundant(struct adviser *adviser, uint64_t bit)
{
    uint64_t needed = bit;
    for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (!(failure->excuses.set & bit) && failure->cleared_by != bit && failure->cleared_by &&
            !passes_judged_with(adviser, &failure->tried, bit))
            needed |= failure->cleared_by;
    for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (failure->cleared_by == bit && !(failure->excuses.set & bit) &&
            !passes_judged_with(adviser, &failure->tried, needed))
            return;
    adviser->tally->suggested = needed;
    for (struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (failure->cleared_by & ~needed)
            failure->cleared_by = bit;
}

/* What a convention explains is no evidence for wider intervals, even if other cases contradict the
 * convention: a store that truncates one dtype is a fault, and `acc` would accept it. */
static bool has_witness(const struct adviser *adviser, int candidate)
{
    uint64_t sharp = 0;
    for (int i = 0; i < adviser->list.count; i++)
        sharp |= adviser->list.all[i].widens ? 0 : leniency_bit(i);
    for (const struct failure *failure = adviser->begin; failure < adviser->end; failure++)
        if (failure->excuses.set & leniency_bit(candidate) && !(failure->excuses.set & sharp))
            return true;
    return false;
}

static void choose_widening(struct adviser *adviser)
{
    for (int next; (next = best_candidate(adviser, true)) >= 0;) {
        adviser->refused |= leniency_bit(next);
        if (has_witness(adviser, next) && clears_all(adviser, next)) {
            accept(adviser, next);
            drop_redundant(adviser, leniency_bit(next));
            return;
        }
    }
}

/* The algorithm's own keys, but for those that are replaced, and then the new ones. */
static void write_allow(struct tally *tally)
{
    const struct key_text added = leniencies_text(tally->suggested, " ");
    char spaced[sizeof added.text + 1];
    snprintf(spaced, sizeof spaced, " %s", added.text);
    for (const char *word = accepts_allow(tally->algorithm->accepts); *word;) {
        const int length = (int)strcspn(word, " ");
        char start[64];
        snprintf(start, sizeof start, " %.*s=", (int)strcspn(word, "="), word);
        if (!strstr(spaced, start))
            text_append(tally->allow, sizeof tally->allow, "%.*s ", length, word);
        word += length + (word[length] == ' ');
    }
    text_append(tally->allow, sizeof tally->allow, "%s", added.text);
}

void suggest_allow(struct tally *tally, struct worker *worker)
{
    struct adviser adviser = {.tally = tally,
                              .begin = tally->failures.all,
                              .end = tally->failures.all + tally->failures.count,
                              .worker = worker,
                              .list = leniencies_list()};
    for (struct failure *failure = adviser.begin; failure < adviser.end; failure++)
        if (failure->tried.users_case)
            drop_overruled(&adviser, failure);
    choose_sharp(&adviser);
    choose_widening(&adviser);
    if (is_interrupted()) { /* the keys were not put to their tests */
        tally->suggested = 0;
        for (struct failure *failure = adviser.begin; failure < adviser.end; failure++)
            failure->cleared_by = 0;
    }
    if (tally->suggested)
        write_allow(tally);
}
