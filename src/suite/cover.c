#include "suite/cover.h"

#include "core/error.h"
#include "suite/aimed_case.h"
#include "suite/staged.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEW_PATHS = 24,    /* so few can afford each extreme in two forms of window */
    LEAST_EXTREME = 8, /* small sizes are met anyway */
    WINDOW_DRAWS = 6,  /* for a pair of stages with a window, which has modes and forms */
    MOST_MISSES = 8,   /* paths to try before an aim counts as out of reach */
};

struct design {
    const struct accepts *accepts;
    struct path paths[MAX_PATHS];
    size_t path_count;
    struct shard shard;
    int64_t turn;       /* shards take turns, and each turn has its own random numbers */
    struct suite cases; /* with each one's cost as its `place` */
    refops_status status;
    refops_error *error;
};

size_t claimed_paths(const struct accepts *accepts, refops_op op, struct path paths[MAX_PATHS])
{
    size_t count = 0;
    for (size_t i = 0; i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        int64_t position = 0;
        while (pattern->op == op && count < MAX_PATHS &&
               path_next(pattern, &position, &paths[count])) {
            struct path *path = &paths[count];
            struct rng rng = rng_for(op, position);
            struct aimed_case found;
            for (enum options options = OPTIONS_NONE; options <= OPTIONS_SOME; options++)
                path->takes[options] =
                    aimed_case(accepts, path, &(struct aim){.options = options}, &rng, &found);
            count += path->takes[OPTIONS_NONE] || path->takes[OPTIONS_SOME];
        }
    }
    return count;
}

int64_t path_extreme(const struct path *path, struct dimension dimension)
{
    const int64_t extreme = min64(extreme_of(dimension), path_limit(path, dimension));
    return extreme < LEAST_EXTREME ? 0 : extreme;
}

static bool take_turn(struct design *design, refops_op op, struct rng *rng)
{
    *rng = rng_for(op, design->turn);
    return shard_takes(design->shard, design->turn++) && design->status == REFOPS_OK;
}

static void add_line(struct design *design, const char *line, int64_t cost)
{
    if (design->status == REFOPS_OK)
        design->status = suite_add(&design->cases, line, cost, KEEP_OPERATOR, design->error);
}

static bool add_case(struct design *design, const struct path *path, const struct aim *aim,
                     struct rng *rng)
{
    struct aimed_case found;
    if (!aimed_case(design->accepts, path, aim, rng, &found))
        return false;
    if (path->pattern->stage_count == 0) {
        add_line(design, found.line.text, found.cost);
        return true;
    }
    struct case_spec chain;
    if (!staged_draw(&chain, found.line.text, design->accepts, path->pattern, rng))
        return false;
    char *line = case_text(&chain, CASE_SUITE);
    if (line)
        add_line(design, line, found.cost);
    else
        design->status = no_memory(design->error, "a suite");
    free(line);
    return true;
}

/* Without optional tensors and with them: one on a pointwise window, and one on any. The first is
 * cheap, so it also stands in where the second is too dear. */
static void add_extreme(struct design *design, const struct path *path, struct aim aim)
{
    struct target *target = &aim.targets[0];
    const int64_t extreme = path_extreme(path, target->dimension);
    struct rng rng;
    if (!extreme || !take_turn(design, path->pattern->op, &rng))
        return;
    target->least = extreme;
    target->most = min64(target->most, path_limit(path, target->dimension));
    const bool has_both_forms = design->path_count <= FEW_PATHS;
    const enum options pointwise = rng_percent(&rng, 50) ? OPTIONS_NONE : OPTIONS_SOME;
    for (aim.options = OPTIONS_NONE; aim.options <= OPTIONS_SOME; aim.options++) {
        if (!path->takes[aim.options])
            continue;
        aim.form = rng_percent(&rng, 60) ? WINDOW_3X3 : WINDOW_ANY;
        bool is_met =
            (has_both_forms || aim.options != pointwise) && add_case(design, path, &aim, &rng);
        aim.form = WINDOW_POINTWISE;
        for (int turn = 0; turn < 3 && (!is_met || (has_both_forms && turn == 0)); turn++)
            is_met |= add_case(design, path, &aim, &rng);
    }
}

static bool can_reach(const struct path *path, const struct aim *aim)
{
    for (int i = 0; i < aim->count; i++)
        if (path_limit(path, aim->targets[i].dimension) < aim->targets[i].least)
            return false;
    return !aim->has_shift || dtype_of(path->dtype)->is_integer;
}

/* What two paths share. A dtype counts most, as each has its own arithmetic. */
static int likeness(const struct path *a, const struct path *b)
{
    const int shared = 2 * (a->dtype == b->dtype) + (a->kind == b->kind) + (a->rank == b->rank) +
                       (a->pattern == b->pattern) +
                       (a->rank == b->rank && strcmp(a->layout, b->layout) == 0);
    return shared * shared;
}

/* Each case goes to the path that is least like those that have had one. */
static void add_spread(struct design *design, const struct aim *aim)
{
    enum { OUT_OF_REACH = 1 << 30 };
    const size_t count = design->path_count;
    struct rng rng;
    if (!take_turn(design, design->paths->pattern->op, &rng))
        return;
    int scores[MAX_PATHS]; /* the low byte is a lot, which settles ties */
    for (size_t i = 0; i < count; i++)
        scores[i] =
            can_reach(&design->paths[i], aim) ? (int)rng_between(&rng, 0, 255) : OUT_OF_REACH;
    const int wanted = (int)min64(aim->cases, max64(2 * (int64_t)count, aim->cases / 3));
    for (int made = 0, misses = 0; made < wanted && misses < MOST_MISSES;) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = scores[i] < scores[best] ? i : best;
        if (scores[best] >= OUT_OF_REACH)
            return;
        if (!add_case(design, &design->paths[best], aim, &rng)) {
            scores[best] = OUT_OF_REACH;
            misses++;
            continue;
        }
        made++;
        for (size_t i = 0; i < count; i++)
            scores[i] += 256 * likeness(&design->paths[i], &design->paths[best]);
    }
}

/* The paths are all those of one pattern. */
static void add_pair(struct design *design, const struct path *paths, size_t count,
                     const struct pattern *pair)
{
    struct aim aim = {.form = WINDOW_3X3, .options = OPTIONS_ANY};
    const int wanted = staged_has_window(pair) ? WINDOW_DRAWS : 1;
    struct rng rng;
    if (!take_turn(design, pair->op, &rng))
        return;
    for (int made = 0, misses = 0; made < wanted && misses < MOST_MISSES;) {
        struct path path = paths[rng_between(&rng, 0, (int64_t)count - 1)];
        path.pattern = pair;
        aim.data = made % 2 ? DATA_NEGATIVE : DATA_EXACT; /* below 0, a gated function may fall */
        const bool is_made = add_case(design, &path, &aim, &rng);
        made += is_made;
        misses += !is_made;
    }
}

/* A kernel may fuse or reorder two stages, so each that a pattern lists meets each of the next. */
static void add_pairs(struct design *design)
{
    for (size_t first = 0, end = 0; first < design->path_count; first = end) {
        const struct pattern *pattern = design->paths[first].pattern;
        while (end < design->path_count && design->paths[end].pattern == pattern)
            end++;
        struct pattern pair;
        for (int index = 0; staged_pair(pattern, index, &pair); index++)
            add_pair(design, &design->paths[first], end - first, &pair);
    }
}

static void add_operator(struct design *design, refops_op op)
{
    design->path_count = claimed_paths(design->accepts, op, design->paths);
    const size_t count = design->path_count ? aims_of(op, NULL, 0) : 0;
    struct aim *aims = calloc(count + 1, sizeof *aims);
    if (!aims) {
        design->status = no_memory(design->error, "a suite");
        return;
    }
    aims_of(op, aims, count);
    design->turn = 0;
    for (size_t i = 0; i < count; i++) {
        if (aims[i].cases != EVERY_PATH)
            add_spread(design, &aims[i]);
        for (size_t j = 0; aims[i].cases == EVERY_PATH && j < design->path_count; j++)
            add_extreme(design, &design->paths[j], aims[i]);
    }
    free(aims);
    add_pairs(design);
}

static int by_cost(const void *first, const void *second)
{
    const struct suite_case *a = first, *b = second;
    return a->place == b->place ? strcmp(a->line, b->line) : a->place < b->place ? -1 : 1;
}

refops_status cover_add(struct suite *suite, const struct accepts *accepts, struct shard shard,
                        refops_error *error)
{
    struct design *design = malloc(sizeof *design);
    if (!design)
        return no_memory(error, "a suite");
    *design = (struct design){.accepts = accepts, .shard = shard, .error = error};
    for (refops_op op = 0; (int)op < OP_COUNT && design->status == REFOPS_OK; op++)
        add_operator(design, op);
    struct suite *cases = &design->cases;
    if (cases->count)
        qsort(cases->cases, cases->count, sizeof *cases->cases, by_cost);
    refops_status status = design->status;
    for (size_t i = 0; i < cases->count && status == REFOPS_OK; i++)
        status = suite_add(suite, cases->cases[i].line, DESIGNED_PLACE, KEEP_OPERATOR, error);
    suite_free(cases);
    free(design);
    return status;
}

refops_status cover_write_out(struct suite *suite, refops_error *error)
{
    if (!suite->has_design)
        return REFOPS_OK;
    suite->has_design = false;
    struct accepts *everything;
    refops_status status =
        accepts_parse(&everything, &(struct accepts_texts){.knows_everything = true}, error);
    if (status == REFOPS_OK)
        status = cover_add(suite, everything, suite->shard, error);
    accepts_free(everything);
    return status;
}
