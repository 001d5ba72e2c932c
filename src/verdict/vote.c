#include "verdict/vote.h"

#include "core/error.h"
#include "core/integer.h"
#include "verdict/ballot.h"
#include "verdict/compare.h"
#include "verdict/spread.h"

#include <math.h>
#include <stdlib.h>

/* These constants are empirical. Ballots are counted after FIRST_COUNT, and at each doubling. */
enum { FIRST_COUNT = 64, MOST_BALLOTS = 1024, MOST_TERMS = 100000000 };
enum { FEWEST_YES = 32, FEWEST_KINDS = 16 };
enum { WORST_TRIED = 8, NOMINATORS = 32, FEWEST_NOMINATIONS = 6, MOST_NOMINEES = 4 };

struct vote {
    const struct problem *problem;
    struct candidate candidates[MOST_CANDIDATES];
    bool allowed[MOST_CANDIDATES]; /* `operands` lets a right kernel do this, so it is a rival */
    int count, ballot_count;
    struct ballot ballots[MOST_BALLOTS];
};

struct count {
    int64_t yes, no;
    int kinds; /* of prediction among the yes votes: on constant data there are few */
};

bool vote_is_worthwhile(const struct problem *problem, const struct screen *screen)
{
    return screen->rough >= max64(FEWEST_YES, screen->open * FEWEST_YES / MOST_BALLOTS) &&
           probe_reaches_output(problem) && probe_terms(problem) <= MOST_TERMS / FIRST_COUNT;
}

/* The screen takes every term for non-zero, so on sparse data it finds too many errors rough. A yes
 * needs an error of about 3 eps M; the worst elements' own sums tell whether any has one. */
static bool worst_are_rough(struct probe *probe, const struct screen *screen,
                            const struct view *got)
{
    const struct view dense = view_dense_like(problem_output(probe->problem), NULL);
    for (int i = 0; i < min64(screen->count, WORST_TRIED); i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        struct ballot ballot;
        locate_offset(&dense, screen->suspects[i].offset, at);
        if (!ballot_fill(&ballot, probe, at, view_get(got, at), NULL, 0) ||
            ballot_miss(&ballot, 0) > 0.7 * ballot.noise)
            return true;
    }
    return false;
}

static void nominate_cuts(struct vote *vote)
{
    const struct problem *problem = vote->problem;
    const struct format *operands = problem->numerics.operands;
    int precision = 0;
    for (int i = 0; i < 2; i++) /* the operands of the products come first */
        precision = (int)max64(
            precision,
            problem_view(problem, problem->op->tensors[i].role)->type->format->precision);
    const int widths[] = {FORMAT_TF32.precision, FORMAT_BF16.precision};
    const int least = operands ? operands->precision : precision;
    for (int i = 0; i < 4 && least > FORMAT_BF16.precision; i++) {
        if (widths[i / 2] >= precision)
            continue;
        vote->allowed[vote->count] = widths[i / 2] >= least;
        vote->candidates[vote->count++] = (struct candidate){widths[i / 2], i % 2, 0};
    }
}

/* The terms that most often explain the errors of the worst elements. */
static refops_status nominate_terms(struct vote *vote, struct probe *probe,
                                    const struct screen *screen, const struct view *got,
                                    refops_error *error)
{
    const struct problem *problem = vote->problem;
    if (problem->op->pools || chain_pools(&problem->chain))
        return REFOPS_OK;
    const int64_t terms = probe_terms(problem);
    unsigned char *nominations = calloc((size_t)terms, 1);
    if (!nominations)
        return no_memory(error, "the vote on a dropped term");
    const struct view dense = view_dense_like(problem_output(problem), NULL);
    for (int i = 0; i < min64(screen->count, NOMINATORS); i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        struct ballot ballot;
        locate_offset(&dense, screen->suspects[i].offset, at);
        if (!ballot_fill(&ballot, probe, at, view_get(got, at), NULL, 0) || ballot.scaling == 0)
            continue;
        const double slope = ballot.scaling / probe->facts.total;
        for (int64_t k = 0; k < terms; k++)
            if (4 * ballot_miss(&ballot, -slope * product_value(probe->products[k])) <
                ballot_miss(&ballot, 0))
                nominations[k]++;
    }
    for (int nominee = 0; nominee < MOST_NOMINEES; nominee++) {
        int64_t best = 0;
        for (int64_t k = 0; k < terms; k++)
            best = nominations[k] > nominations[best] ? k : best;
        if (nominations[best] >= FEWEST_NOMINATIONS)
            vote->candidates[vote->count++] = (struct candidate){.term = best};
        nominations[best] = 0;
    }
    free(nominations);
    return REFOPS_OK;
}

static int compare_doubles(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* c: a truncating adder is right, and makes every sum too small by about the same part. */
static double median_scale(const struct vote *vote)
{
    double parts[MOST_BALLOTS];
    size_t count = 0;
    for (int i = 0; i < vote->ballot_count; i++)
        if (vote->ballots[i].scaling != 0)
            parts[count++] = vote->ballots[i].error / vote->ballots[i].scaling;
    qsort(parts, count, sizeof *parts, compare_doubles);
    return count ? parts[count / 2] : 0;
}

/* The best that a right kernel explains the ballot's error. */
static double rival_miss(const struct vote *vote, const struct ballot *ballot, double scale)
{
    double miss = fmin(ballot_miss(ballot, 0), ballot_miss(ballot, scale * ballot->scaling));
    for (int i = 0; i < vote->count; i++)
        if (vote->allowed[i])
            miss = fmin(miss, ballot_miss(ballot, ballot->predicted[i]));
    return miss;
}

static struct count count_votes(const struct vote *vote, int candidate, double scale)
{
    struct count count = {0};
    double kinds[FEWEST_KINDS];
    for (const struct ballot *ballot = vote->ballots; ballot < vote->ballots + vote->ballot_count;
         ballot++) {
        const double h = ballot->predicted[candidate], miss = ballot_miss(ballot, h);
        if (!ballot->may_vote[candidate])
            continue;
        if (4 * miss >= rival_miss(vote, ballot, scale)) {
            count.no += miss > 0;
            continue;
        }
        count.yes++;
        const double kind = 2 * floor(8 * log2(fabs(h))) + (h < 0);
        int seen = 0;
        while (seen < count.kinds && kinds[seen] != kind)
            seen++;
        if (seen == count.kinds && seen < FEWEST_KINDS)
            kinds[count.kinds++] = kind;
    }
    return count;
}

/* Before the last count only a landslide wins. Returns whether more ballots could matter. */
static bool declare(const struct vote *vote, bool is_last, struct own_data_verdict *found)
{
    const double scale = median_scale(vote);
    bool is_open = false;
    for (int i = 0; i < vote->count; i++) {
        const struct count count =
            vote->allowed[i] ? (struct count){0} : count_votes(vote, i, scale);
        const struct candidate *candidate = &vote->candidates[i];
        struct vote_winner *winner = candidate->bits ? &found->cut : &found->dropped;
        if (count.yes >= FEWEST_YES && count.yes >= (is_last ? 2 : 8) * count.no &&
            count.kinds == FEWEST_KINDS && count.yes - count.no > winner->yes - winner->no)
            *winner = (struct vote_winner){count.yes, count.no, candidate->bits,
                                           candidate->truncated, candidate->term};
        const bool has_lost = count.no >= 8 + 2 * count.yes ||
                              (count.yes == 0 && vote->ballot_count >= MOST_BALLOTS / 4);
        is_open |= !vote->allowed[i] && !has_lost;
    }
    return is_open && !found->cut.yes && !found->dropped.yes;
}

static void collect(struct vote *vote, struct probe *probe, const struct view *got,
                    struct own_data_verdict *found)
{
    const int64_t total = view_count(got);
    const int64_t most = min64(min64(total, MOST_BALLOTS), MOST_TERMS / probe_terms(vote->problem));
    int64_t asked = 0;
    for (int64_t goal = FIRST_COUNT; vote->count > 0; goal *= 2) {
        for (; asked < min64(goal, most); asked++) {
            int64_t at[REFOPS_MAX_RANK] = {0};
            shape_unravel(&got->dims, spread_position(total, most, spread_turn(most, asked)), at);
            vote->ballot_count += ballot_fill(&vote->ballots[vote->ballot_count], probe, at,
                                              view_get(got, at), vote->candidates, vote->count);
        }
        if (!declare(vote, asked == most, found) || asked == most)
            break;
    }
}

refops_status vote_hold(struct probe *probe, const struct screen *screen, const struct view *got,
                        struct own_data_verdict *found, refops_error *error)
{
    if (!worst_are_rough(probe, screen, got))
        return REFOPS_OK;
    struct vote *vote = calloc(1, sizeof *vote);
    if (!vote)
        return no_memory(error, "the vote");
    vote->problem = probe->problem;
    nominate_cuts(vote);
    const refops_status status = nominate_terms(vote, probe, screen, got, error);
    if (status == REFOPS_OK)
        collect(vote, probe, got, found);
    free(vote);
    return status;
}
