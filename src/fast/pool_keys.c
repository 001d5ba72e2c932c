#include "fast/pool_keys.h"

#include "fast/pool_forward.h"
#include "fast/pool_regions.h"

#include <math.h>

enum key_kind pool_key_kind(const struct pool *pool, bool intervals)
{
    const refops_ties ties = pool->params.ties;
    if (view_present(&pool->index) || pool_takes_regions(pool))
        return KEYS_POSITIONS;
    if (ties == REFOPS_TIES_ALL)
        return KEYS_MAXIMA;
    return ties == REFOPS_TIES_ANY && intervals ? KEYS_CHOICES : KEYS_POSITIONS;
}

struct wanted {
    bool intervals;
    enum key_kind kind;
};

static const struct wanted *wanted_of(const struct pool_worker *worker)
{
    return worker->plan->context;
}

static void add_found_keys(struct pool_worker *worker, struct taps taps)
{
    pool_add_labelled(worker, taps, wanted_of(worker)->intervals);
}

static void finish_found_keys(struct pool_worker *worker, const struct result_row *results)
{
    const refops_ties ties = worker->plan->pool->params.ties;
    const double *maxima = worker->rows[0], *first = worker->rows[1], *last = worker->rows[2];
    const struct wanted *wanted = wanted_of(worker);
    const double *keys = wanted->kind == KEYS_MAXIMA ? maxima
                         : ties == REFOPS_TIES_LAST  ? last
                                                     : first;
    const bool ties_matter = ties_compare(ties) || (ties == REFOPS_TIES_ANY && wanted->intervals);
    const bool doubts_ties = ties_matter && wanted->kind == KEYS_POSITIONS;
    results_doubt(results);
    pool_doubt_close_maxima(worker);
    for (int column = 0; column < results->count; column++) {
        if (!pool_is_labelled(worker, column) || (doubts_ties && first[column] != last[column]))
            continue;
        results->value[column] = keys[column];
        if (results->lo) {
            results->lo[column] = maxima[column];
            results->hi[column] = first[column] != last[column];
        }
    }
}

static struct result settle_found_key(const struct pool_worker *worker, const int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    if (wanted_of(worker)->kind != KEYS_POSITIONS)
        return result_single(NAN);
    struct rivals rivals = pool_find_rivals(pool, at);
    const int64_t position = rivals.maximum.position;
    const struct operand pixel = pool_read_tap(pool, at, position);
    rivals.choices = pool_count_choices(pool, at, &rivals.maximum);
    const bool is_sole = rivals.choices == 1 && !rivals.spreads_nan &&
                         maximum_may_choose(&rivals.maximum, pixel, position) &&
                         pool_must_reach(pool, at, &rivals, pixel);
    return result_single(is_sole ? (double)position : NAN);
}

static void add_no_taps(struct pool_worker *worker, struct taps taps)
{
    worker->doubts_row = taps.continues; /* the labels of earlier chunks are gone */
}

/* In a window that meets no padding the labels rise, and an index is good if it is one of them. */
static void finish_saved_keys(struct pool_worker *worker, const struct result_row *results)
{
    const struct pool *pool = worker->plan->pool;
    const int taps = (int)pool_window_taps(pool);
    const double *labels = worker->labels;
    pool_load_row(worker, &pool->index, worker->rows[0]);
    results_doubt(results);
    for (int column = 0; column < results->count && !worker->doubts_row; column++) {
        const double label =
            worker->rows[0][column] - worker->tables[POOL_TABLE_FIRST_INDEX][column];
        int position = 0;
        for (int tap = 1; tap < taps; tap++)
            position += labels[tap] <= label;
        if (labels[position] == label && worker->tables[POOL_TABLE_PIXELS][column] == taps)
            results->value[column] = position;
    }
}

static struct result settle_saved_key(const struct pool_worker *worker, const int64_t *at)
{
    const struct pool *pool = worker->plan->pool;
    const int64_t position = pool_index_position(pool, at, view_get(&pool->index, at));
    return result_single(position < 0 ? NAN : (double)position);
}

static enum fast_status find_keys(const struct work *work, bool intervals)
{
    static const struct pool_pass FOUND = {pool_begin_labels, add_found_keys, finish_found_keys,
                                           settle_found_key, NULL};
    static const struct pool_pass SAVED = {pool_begin_labels, add_no_taps, finish_saved_keys,
                                           settle_saved_key, NULL};
    const struct pool *pool = &work->problem->pool;
    const bool saved = view_present(&pool->index);
    const struct wanted wanted = {intervals, pool_key_kind(pool, intervals)};
    struct pool_plan plan = {.work = work,
                             .pass = saved ? &SAVED : &FOUND,
                             .inputs = {saved ? &pool->src_grad : &pool->src},
                             .labels_in_image = saved && pool->params.index == REFOPS_INDEX_IMAGE,
                             .context = &wanted};
    return pool_run(&plan);
}

enum fast_status pool_find_keys_for_values(const struct work *work)
{
    return find_keys(work, false);
}

enum fast_status pool_find_keys_for_intervals(const struct work *work)
{
    return find_keys(work, true);
}
