/* Greedy: try every small change to the case, keep each that still fails, and repeat until none
 * does. Every kept case is smaller or plainer than the one before, so it ends. */
#include "suite/shrink.h"

#include "accepts/pattern.h"
#include "data/generate.h"
#include "generate/random_scales.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALL_ENOUGH = 24, /* input elements below which other seeds are not worth trying */
    SPARE_SEEDS = 4
};

#define AT(field) offsetof(struct sketch, field)

struct search {
    const struct shrinker *shrinker;
    struct shrunk *shrunk;
    struct sketch best;
    struct features original; /* a case with any other may fail for another reason */
    int seeds;                /* how many to try on each candidate: a smaller case has other data */
    bool stopped, found;
    uint64_t tried[SHRINK_MAX_TRIES];
};

/* The keys whose 0 is the plainest value. The dtypes of the operands come after the others'.
 * Allowances and `math` are left alone: they describe the kernel. */
static struct key_list features_in_order(void)
{
    static const unsigned ORDER[] = {
        KEY_MATH,        KEY_RESIDUAL,    KEY_BIAS,       KEY_ACT,       OTHER_KEYS,
        KEY_INDEX_DTYPE, KEY_INDEX,       KEY_CEIL,       KEY_DATA,      KEY_PER_CHANNEL,
        KEY_SRC_ZERO,    KEY_FILTER_ZERO, KEY_DST_ZERO,   KEY_TIES,      KEY_NAN,
        KEY_ROUND,       KEY_REQUANT,     KEY_BIAS_DTYPE, KEY_DST_DTYPE, KEY_FILTER_DTYPE};
    struct key_list list =
        keys_in_order(ORDER, COUNT_OF(ORDER), 1 << CLASS_FEATURE | 1 << CLASS_CONVENTION);
    memmove(list.keys, list.keys + 1, (size_t)--list.count * sizeof *list.keys); /* drops `math` */
    return list;
}

static int64_t *number_at(struct sketch *sketch, size_t offset)
{
    return (int64_t *)((char *)sketch + offset);
}

static int64_t window_weight(const struct sketch_window *window)
{
    int64_t weight = window->padding != REFOPS_PAD_EXPLICIT;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        weight += window->axis[slot].taps + window->axis[slot].stride +
                  window->axis[slot].dilation + window->axis[slot].pad_begin +
                  llabs(window->axis[slot].pad_end);
    return weight;
}

/* Orders cases with equally many inputs. */
static int64_t weight(const struct sketch *sketch)
{
    int64_t weight = window_weight(&sketch->kernel) + window_weight(&sketch->window) +
                     sketch->rank + sketch->a.rank + sketch->b.rank + sketch->groups +
                     sketch->clamp.has_min + sketch->clamp.has_max + sketch_is_scaled(sketch) +
                     (sketch->conv.quant.src_scale != 0) + (sketch->conv.quant.filter_scale != 0) +
                     (sketch->dtype != REFOPS_F32) + (*sketch->layout != '\0') +
                     (*sketch->dst_layout != '\0') + (*sketch->filter_layout != '\0');
    weight += sketch->out[0] + sketch->out[1] + sketch->out[2];
    weight += sketch->out_pad[0] + sketch->out_pad[1] + sketch->out_pad[2];
    const struct key_list features = features_in_order();
    for (int i = 0; i < features.count; i++)
        weight += sketch_get(sketch, features.keys[i]) != 0;
    return weight;
}

static bool is_simpler(const struct sketch *a, const struct sketch *b)
{
    const int64_t fewer = sketch_input_elements(b) - sketch_input_elements(a);
    return fewer > 0 || (fewer == 0 && weight(a) < weight(b));
}

/* What the algorithm's `allow` says stays, as it would in a fitted case. */
static bool is_taken(const struct accepts *accepts, const struct sketch *sketch,
                     const struct sketch *best)
{
    for (int i = 0; accepts && i < accepts->allow_keys.count; i++) {
        const enum key key = accepts->allow_keys.keys[i];
        if (sketch_get(sketch, key) != sketch_get(best, key))
            return false;
    }
    return !accepts || accepts_sketch(accepts, sketch);
}

/* Runs the case unless it was run before, and keeps it if it fails. */
static bool run(struct search *search, struct sketch sketch)
{
    struct sketch_line line;
    struct shrunk *shrunk = search->shrunk;
    if (search->stopped || !sketch_realise(&sketch, &line) ||
        !is_taken(search->shrinker->accepts, &sketch, &search->best))
        return false;
    const struct features features = features_of(&sketch);
    if (!features_include(&search->original, &features))
        return false;
    const uint64_t hash = text_hash(line.text);
    for (int64_t i = 0; i < shrunk->tries; i++)
        if (search->tried[i] == hash)
            return false;
    search->tried[shrunk->tries++] = hash;
    const enum shrink_answer answer = search->shrinker->try_case(search->shrinker->user, line.text);
    search->stopped = answer == SHRINK_STOP || shrunk->tries == SHRINK_MAX_TRIES;
    if (answer != SHRINK_FAILS)
        return false;
    search->best = sketch;
    search->found = true;
    memcpy(shrunk->line, line.text, sizeof shrunk->line);
    shrunk->input_elements = sketch_input_elements(&sketch);
    return true;
}

/* Small integers under a coarse scale: a fault of rounding then shows in every few outputs. */
static struct sketch with_ties(struct sketch sketch)
{
    sketch.data = DATA_TIES;
    sketch.conv.quant.src_scale = sketch.conv.quant.filter_scale = 0;
    sketch.conv.quant.dst_scale = 4;
    return sketch;
}

static bool attempt(struct search *search, struct sketch sketch)
{
    sketch_repair(&sketch);
    if (!is_simpler(&sketch, &search->best))
        return false;
    const bool is_smaller = sketch_input_elements(&sketch) < sketch_input_elements(&search->best);
    struct sketch rescaled = sketch;
    follow_sums(&rescaled, &search->best);
    if (run(search, rescaled) || run(search, sketch))
        return true;
    for (int seed = 1; is_smaller && seed <= search->seeds; seed++) {
        rescaled.seed = seed;
        if (run(search, rescaled) ||
            (sketch_is_scaled(&sketch) && run(search, with_ties(rescaled))))
            return true;
    }
    return false;
}

/* Numbers that shrink together, because a kernel may take only square windows, or fail only
 * where two sizes are equal. */
struct move {
    int count;
    size_t fields[2 * SLOT_COUNT];
    int64_t least;
};

static bool attempt_limit(struct search *search, const struct move *move, int64_t limit)
{
    const struct sketch before = search->best;
    struct sketch sketch = before;
    for (int i = 0; i < move->count; i++) {
        int64_t *number = number_at(&sketch, move->fields[i]);
        *number = min64(*number, limit);
    }
    if (move->fields[0] < AT(kernel) || move->fields[0] >= AT(a))
        return attempt(search, sketch);
    /* A window has changed: first with the image cut to give the same outputs. */
    struct sketch cut = sketch;
    for (int slot = first_slot(&cut); slot < SLOT_COUNT; slot++)
        sketch_set_output(&cut, slot, sketch_output(&before, slot), 0);
    return attempt(search, cut) || attempt(search, sketch);
}

static bool shrink_once(struct search *search, const struct move *move)
{
    int64_t value = 0;
    for (int i = 0; i < move->count; i++)
        value = max64(value, *number_at(&search->best, move->fields[i]));
    /* Taking off whole vectors leaves the same tail. */
    const int64_t limits[] = {move->least,   2,          3,          value % 8 + 8, value / 2,
                              value * 3 / 4, value - 64, value - 32, value - 16,    value - 8,
                              value - 4,     value - 2,  value - 1};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i] >= move->least && limits[i] < value && attempt_limit(search, move, limits[i]))
            return true;
    return false;
}

static bool shrink_numbers(struct search *search, struct move move)
{
    bool shrank = false;
    while (shrink_once(search, &move))
        shrank = true;
    return shrank;
}

/* All the axes of one or two per-axis arrays together, then each axis alone. */
static bool shrink_axes(struct search *search, size_t array, size_t twin, int64_t least)
{
    const size_t step = array < AT(kernel) ? sizeof(int64_t) : sizeof(refops_axis);
    struct move all = {.least = least};
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        all.fields[all.count++] = array + slot * step;
        all.fields[all.count++] = twin + slot * step;
    }
    bool shrank = shrink_numbers(search, all);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        shrank |= shrink_numbers(
            search, (struct move){2, {all.fields[2 * slot], all.fields[2 * slot + 1]}, least});
    return shrank;
}

/* Padding can hold a filter that is larger than the image, and then neither can go alone. */
static bool drop_padding(struct search *search, size_t offset, int first, int last)
{
    struct sketch sketch = search->best;
    struct sketch_window *window = (struct sketch_window *)((char *)&sketch + offset);
    window->padding = REFOPS_PAD_EXPLICIT;
    for (int slot = first; slot <= last; slot++) {
        refops_axis *axis = &window->axis[slot];
        axis->pad_begin = axis->pad_end = 0;
        axis->taps = min64(axis->taps, (sketch.size[slot] - 1) / axis->dilation + 1);
    }
    return attempt(search, sketch);
}

static bool shrink_window(struct search *search, size_t window)
{
    const size_t taps = window + offsetof(refops_axis, taps);
    const size_t stride = window + offsetof(refops_axis, stride);
    const size_t dilation = window + offsetof(refops_axis, dilation);
    const size_t pad = window + offsetof(refops_axis, pad_begin);
    const size_t pad_end = window + offsetof(refops_axis, pad_end);
    bool shrank = shrink_axes(search, dilation, dilation, 1);
    shrank |= shrink_axes(search, taps, stride, 1);
    shrank |= shrink_axes(search, stride, stride, 1);
    shrank |= shrink_axes(search, taps, taps, 1);
    shrank |= shrink_axes(search, pad, pad_end, 0);
    shrank |= shrink_axes(search, pad, pad, 0);
    shrank |= shrink_axes(search, pad_end, pad_end, 0);
    shrank |= drop_padding(search, window, first_slot(&search->best), SLOT_COUNT - 1);
    for (int slot = first_slot(&search->best); slot < SLOT_COUNT; slot++)
        shrank |= drop_padding(search, window, slot, slot);
    return shrank;
}

static bool shrink_images(struct search *search)
{
    static const struct move MOVES[] = {
        {1, {AT(batch)}, 1},
        {1, {AT(groups)}, 1},
        {1, {AT(group_out_channels)}, 1},
        {1, {AT(group_channels)}, 1},
        {2, {AT(group_channels), AT(group_out_channels)}, 1},
        {4, {AT(group_channels), AT(size[0]), AT(size[1]), AT(size[2])}, 1}};
    bool shrank = false;
    for (size_t i = 0; i < COUNT_OF(MOVES); i++)
        shrank |= shrink_numbers(search, MOVES[i]);
    shrank |= shrink_axes(search, AT(size), AT(size), 1);
    shrank |= shrink_axes(search, AT(out), AT(out), 1);
    shrank |= shrink_axes(search, AT(out_pad), AT(out_pad), 0);
    shrank |= shrink_window(search, AT(kernel));
    shrank |= shrink_window(search, AT(window));
    return shrank;
}

/* `back` counts from the last axis, which is 1, since that is how operands line up. */
static void drop_axis(struct shape *shape, int back)
{
    if (back > shape->rank || shape->rank == 1)
        return;
    int64_t *size = shape->size + shape->rank-- - back;
    memmove(size, size + 1, (size_t)(back - 1) * sizeof *size);
}

static bool shrink_arrays(struct search *search)
{
    bool shrank = false;
    for (int back = 1; back <= REFOPS_MAX_RANK; back++) {
        struct move both = {.least = 1};
        const int ranks[] = {search->best.a.rank, search->best.b.rank};
        const size_t sizes[] = {AT(a.size), AT(b.size)};
        for (int i = 0; i < 2; i++)
            if (back <= ranks[i])
                both.fields[both.count++] = sizes[i] + (size_t)(ranks[i] - back) * sizeof(int64_t);
        shrank |= shrink_numbers(search, both);
        struct sketch sketch = search->best;
        if (back <= sketch.a.rank && sketch.a.rank > 1) { /* the reduced axes after it move up */
            const int64_t axes = sketch.elemwise.axes, before = (1 << (sketch.a.rank - back)) - 1;
            sketch.elemwise.axes = (axes & before) | (axes >> 1 & ~before);
        }
        drop_axis(&sketch.a, back);
        drop_axis(&sketch.b, back);
        shrank |= attempt(search, sketch);
    }
    return shrank;
}

/* Change number `which` of those that are no number; false after the last. */
static bool simplify(struct sketch *sketch, int which)
{
    const struct key_list features = features_in_order();
    if (which < features.count) {
        sketch_set(sketch, features.keys[which], 0);
        return true;
    }
    switch (which - features.count) {
    case 0: *sketch->layout = *sketch->dst_layout = *sketch->filter_layout = '\0'; break;
    case 1: *sketch->filter_layout = '\0'; break;
    case 2: *sketch->dst_layout = '\0'; break;
    case 3: sketch->kernel.padding = REFOPS_PAD_EXPLICIT; break;
    case 4: sketch->window.padding = REFOPS_PAD_EXPLICIT; break;
    case 5: sketch->clamp = (refops_clamp){0}; break;
    case 6: sketch_set_rank(sketch, (int)min64(sketch->rank, 2)); break;
    case 7:
        sketch->conv.quant.dst_scale = 0;
        sketch->dst_dtype = 0;
        break;
    case 8:
        sketch->conv.quant.dst_scale /=
            sketch->conv.quant.src_scale != 0 ? sketch->conv.quant.src_scale : 1;
        sketch->conv.quant.dst_scale /=
            sketch->conv.quant.filter_scale != 0 ? sketch->conv.quant.filter_scale : 1;
        sketch->conv.quant.src_scale = sketch->conv.quant.filter_scale = 0;
        break;
    case 9:
        sketch->dtype = REFOPS_F32;
        sketch->filter_dtype = sketch->bias_dtype = sketch->dst_dtype = 0;
        break;
    default: return false;
    }
    return true;
}

static bool shrink_features(struct search *search)
{
    bool shrank = false;
    struct sketch sketch = search->best;
    for (int which = 0; simplify(&sketch, which); which++) {
        shrank |= attempt(search, sketch);
        sketch = search->best;
    }
    return shrank;
}

static void descend(struct search *search)
{
    for (bool shrank = true; shrank && !search->stopped;) {
        shrank = sketch_slides(&search->best) ? shrink_images(search) : shrink_arrays(search);
        shrank |= shrink_features(search);
    }
}

/* For a case with files: generated data of some kind on which it fails too. */
static bool find_recipe(struct search *search)
{
    struct sketch sketch = search->best;
    for (sketch.data = 0; sketch.data < DATA_KIND_COUNT; sketch.data++)
        if (run(search, sketch))
            return true;
    return false;
}

bool shrink_case(const char *line, const struct problem *problem, const struct shrinker *shrinker,
                 struct shrunk *shrunk)
{
    struct search search = {
        .shrinker = shrinker, .shrunk = shrunk, .best = sketch_of_problem(problem)};
    struct case_spec spec;
    *shrunk = (struct shrunk){0};
    if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK)
        return false;
    sketch_take_recipe(&search.best, &spec);
    search.original = features_of(&search.best);
    bool has_files = false;
    for (int key = 0; key < SOURCE_KEY_COUNT; key++)
        has_files |= spec.sources[key].kind == SOURCE_NPY || spec.sources[key].kind == SOURCE_RAW;
    if (has_files && !find_recipe(&search))
        return false;

    descend(&search);
    search.seeds = SPARE_SEEDS;
    if (sketch_input_elements(&search.best) > SMALL_ENOUGH)
        descend(&search);
    struct sketch first_seed = search.best;
    first_seed.seed = 1;
    if (search.best.seed != 1)
        run(&search, first_seed);
    return search.found;
}
