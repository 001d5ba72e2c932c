#include "suite/fit.h"

#include "case/values.h"
#include "core/error.h"
#include "generate/dimension.h"
#include "generate/random_scales.h"
#include "suite/cover.h"
#include "suite/impose.h"
#include "suite/staged.h"
#include "support/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ATTEMPTS = 12,
    ADDITION_PERCENT = 40,
    FREE_COST = 40000,    /* a rewritten case may cost this, or a little more than it did */
    MOST_COST = 12000000, /* whole blocks round a very long axis can cost more than it is worth */
};

/* Whether the trait is part of what makes a network's layer that layer. */
static bool is_geometry(unsigned id)
{
    return id == TRAIT_RANK || !trait_of(id).preset;
}

static bool keeps_geometry(const struct sketch *sketch, const struct sketch *original)
{
    return sketch->rank == original->rank && sketch->groups == original->groups;
}

/* A larger window or stride leaves fewer outputs. Give them back, so that a kernel which only
 * has such windows still reaches its vector bodies and every length of tail. */
static void restore_outputs(struct sketch *sketch, const struct sketch *original, bool always,
                            struct rng *rng)
{
    const int first = (int)max64(first_slot(sketch), first_slot(original));
    for (int slot = first; slot < SLOT_COUNT; slot++) {
        const int64_t had = sketch_output(original, slot), has = sketch_output(sketch, slot);
        if (has < had && (always || has < 1 || had >= LONG_AXIS))
            sketch_set_output(sketch, slot, had, rng_between(rng, 0, 59));
    }
}

/* What one output pixel costs with the fewest channels that the layouts allow. */
static int64_t least_cost(struct sketch sketch)
{
    sketch.batch = sketch.groups = sketch.group_channels = sketch.group_out_channels = 1;
    for (int slot = first_slot(&sketch); slot < SLOT_COUNT; slot++)
        sketch_set_output(&sketch, slot, 1, 0);
    sketch_repair(&sketch);
    return sketch_slides(&sketch) ? sketch_cost(&sketch) : 0;
}

/* Later attempts get less, since some limits show only when a case is resolved, such as the
 * largest index that its type holds. */
static int64_t budget_for(const struct sketch *sketch, const struct sketch *original, int attempt,
                          struct rng *rng)
{
    if (attempt >= ATTEMPTS / 2)
        return FREE_COST >> (2 * (attempt - ATTEMPTS / 2));
    /* Wide blocks make every pixel dear, and rows must still be long in some cases. */
    const int64_t pixels = rng_percent(rng, 15) ? 72 : 6;
    return max64(max64(FREE_COST, sketch_cost(original) * 3 / 2),
                 saturating_mul(least_cost(*sketch), pixels));
}

/* A real scale cannot follow the sums from one type to another. */
static bool can_follow_sums(const struct sketch *sketch, const struct sketch *original)
{
    if (!sketch_is_scaled(original) || fn_is_inexact(sketch->conv.act) ||
        sketch_is_in_reals(sketch) != sketch_is_in_reals(original))
        return false;
    return !sketch_is_in_reals(sketch) ||
           (sketch->dtype == original->dtype &&
            sketch_filter_dtype(sketch) == sketch_filter_dtype(original));
}

static bool rewrite(const struct accepts *accepts, const struct pattern *pattern,
                    enum freedom freedom, int attempt, struct sketch *sketch, struct rng *rng)
{
    const struct sketch original = *sketch;
    draw_block_padding(pattern, sketch, rng);
    for (int round = 0;
         round < IMPOSE_ROUNDS && (round == 0 || pattern_first_broken(pattern, sketch)); round++) {
        for (int i = 0; i < pattern->count; i++) {
            const struct condition *condition = &pattern->conditions[i];
            if (condition_holds(condition, sketch))
                continue;
            if (freedom == KEEP_GEOMETRY && is_geometry(condition->trait))
                return false;
            condition_impose(condition, sketch, rng);
        }
        if (round == 0 && freedom != KEEP_GEOMETRY) {
            restore_outputs(sketch, &original, rng_percent(rng, 70), rng);
            trim_to_cost(sketch, budget_for(sketch, &original, attempt, rng), rng);
        }
        sketch_repair(sketch);
        apply_allow(accepts, sketch);
    }
    if (sketch_is_scaled(sketch) && !can_follow_sums(sketch, &original))
        draw_scales(sketch, rng);
    else
        follow_sums(sketch, &original);
    return freedom == KEEP_GEOMETRY
               ? keeps_geometry(sketch, &original)
               : sketch_cost(sketch) <= max64(MOST_COST, sketch_cost(&original));
}

/* The patterns of the case's operator take turns, from a random one. */
static bool find_rewriting(const struct accepts *accepts, const struct sketch *original,
                           enum freedom freedom, struct rng *rng, struct sketch_line *line)
{
    int64_t count = 0;
    for (size_t i = 0; i < accepts->count; i++)
        count += accepts->patterns[i].op == original->op;
    if (count == 0)
        return false;
    const int64_t first = rng_between(rng, 0, count - 1);
    for (int64_t turn = 0; turn < max64(ATTEMPTS, count); turn++) {
        const struct pattern *pattern = accepts->patterns;
        for (int64_t skip = (first + turn) % count; pattern->op != original->op || skip-- > 0;)
            pattern++;
        struct sketch sketch = *original;
        if (rewrite(accepts, pattern, freedom, (int)(turn % ATTEMPTS), &sketch, rng) &&
            sketch_reads_input(&sketch) && sketch_realise(&sketch, line) &&
            accepts_sketch(accepts, &sketch))
            return true;
    }
    return false;
}

/* Gives some random cases what the algorithm asks for beyond format 1. It draws from a stream of
 * its own, so the cases that it passes over are fitted as they would be without it. */
static bool fit_with_additions(const struct accepts *accepts, struct sketch sketch,
                               const char *original, struct sketch_line *line)
{
    struct rng rng = rng_for(text_hash(original), 1);
    if (!accepts->addition_count || !rng_percent(&rng, ADDITION_PERCENT))
        return false;
    do
        draw_addition(accepts, &sketch, &rng);
    while (rng_percent(&rng, ADDITION_PERCENT));
    sketch_repair(&sketch);
    apply_allow(accepts, &sketch);
    struct sketch drawn = sketch;
    return (sketch_realise(&drawn, line) && accepts_sketch(accepts, &drawn)) ||
           find_rewriting(accepts, &sketch, KEEP_OPERATOR, &rng, line);
}

static bool is_case_of(const char *line, refops_op op)
{
    const size_t length = strlen(OPS[op].name);
    return strncmp(line, OPS[op].name, length) == 0 && line[length] == ' ';
}

static bool takes_operator(const struct accepts *accepts, const char *line)
{
    for (size_t i = 0; i < accepts->count; i++)
        if (is_case_of(line, accepts->patterns[i].op))
            return true;
    return false;
}

static bool knows_operator(const struct accepts *accepts, const char *line)
{
    for (const struct op *op = OPS; op < OPS + OP_COUNT; op++)
        if (is_case_of(line, op->id) && format_of_op(op->id) == 1)
            return true;
    return takes_operator(accepts, line);
}

/* A written case with 8-bit floats or i16, or with integers beside floats, is for algorithms that
 * ask for that. For others it would only be rewritten into one more of the kind that they have. */
static bool knows_types(const struct accepts *accepts, const struct sketch *sketch)
{
    static const enum key DTYPES[] = {KEY_DTYPE, KEY_FILTER_DTYPE, KEY_DST_DTYPE};
    if (!sketch_has_fp8(sketch) && !sketch_is_mixed(sketch) && sketch->dtype != REFOPS_I16)
        return true;
    for (const struct pattern *pattern = accepts->patterns;
         pattern < accepts->patterns + accepts->count; pattern++) {
        bool knows =
            pattern->op == sketch->op && (!sketch_is_mixed(sketch) || pattern_knows_mixes(pattern));
        for (size_t i = 0; i < COUNT_OF(DTYPES); i++)
            knows &= pattern_knows(accepts, pattern, DTYPES[i], sketch_get(sketch, DTYPES[i]));
        if (knows)
            return true;
    }
    return false;
}

static bool knows_function(const struct accepts *accepts, const char *line)
{
    struct case_spec spec;
    if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK)
        return true; /* fitting reports it */
    const enum key key = key_applies(KEY_FN, spec.op) ? KEY_FN : KEY_ACT;
    const double fn = value_real(&spec, key);
    bool knows = !value_given(&spec, key) || format_of_value(spec.op, key, fn) == 1;
    for (size_t i = 0; i < accepts->count; i++)
        knows |= accepts->patterns[i].op == spec.op &&
                 pattern_knows(accepts, &accepts->patterns[i], key, fn);
    return knows;
}

static bool is_later_case(const char *line)
{
    struct case_spec spec;
    return case_parse(&spec, line, NULL, NULL) == REFOPS_OK && case_format(&spec) > 1;
}

static refops_status fit_builtin(const struct suite_case *original, const struct accepts *accepts,
                                 struct suite *fitted, struct fit_counts *counts,
                                 refops_error *error)
{
    struct sketch sketch;
    struct sketch_line line;
    if (!knows_operator(accepts, original->line) || !knows_function(accepts, original->line)) {
        counts->unknown++;
        return REFOPS_OK;
    }
    if (!takes_operator(accepts, original->line) && !accepts->addition_count) {
        counts->unsupported++;
        return REFOPS_OK;
    }
    const refops_status status = sketch_parse(&sketch, original->line, error);
    if (status != REFOPS_OK) {
        error_prefix(error, "%s", original->line);
        return status;
    }
    if (!knows_types(accepts, &sketch)) {
        counts->unknown++;
        return REFOPS_OK;
    }
    if (original->freedom == KEEP_NOTHING &&
        fit_with_additions(accepts, sketch, original->line, &line))
        return suite_add(fitted, line.text, original->place, original->freedom, error);
    apply_allow(accepts, &sketch);
    struct rng rng = rng_for(text_hash(original->line), 0);
    const bool is_taken = accepts_sketch(accepts, &sketch) && sketch_to_line(&sketch, &line);
    if (!is_taken && !find_rewriting(accepts, &sketch, original->freedom, &rng, &line)) {
        if (is_later_case(original->line))
            counts->unknown++;
        else
            counts->unsupported++;
        return REFOPS_OK;
    }
    counts->kept += is_taken;
    return suite_add(fitted, line.text, original->place, original->freedom, error);
}

/* A key at the end of a chain's line would belong to its last stage, so the line is written anew.
 */
static refops_status add_chain_with_allow(const struct suite_case *original,
                                          const struct accepts *accepts, struct suite *fitted,
                                          refops_error *error)
{
    struct case_spec spec; /* without the suite's folder, so that paths stay as they were written */
    refops_status status = case_parse(&spec, original->line, NULL, error);
    if (status != REFOPS_OK)
        return status;
    accepts_add_allow(accepts, &spec, ALLOW_UNSET);
    char *line = case_text(&spec, CASE_SUITE);
    if (!line)
        return no_memory(error, "a suite");
    status = suite_add(fitted, line, original->place, KEEP_ALL, error);
    free(line);
    return status;
}

static refops_status add_with_allow(const struct suite_case *original, const char *folder,
                                    const struct accepts *accepts, struct suite *fitted,
                                    refops_error *error)
{
    struct case_spec spec;
    refops_status status = case_parse(&spec, original->line, folder, error);
    if (status != REFOPS_OK)
        return status;
    if (spec.stage_count && accepts->allow_keys.count)
        return add_chain_with_allow(original, accepts, fitted, error);
    const size_t size = strlen(original->line) + sizeof accepts->allow + 1;
    char *line = malloc(size);
    if (!line)
        return no_memory(error, "a suite");
    size_t length = (size_t)snprintf(line, size, "%s", original->line);
    for (int i = 0; i < accepts->allow_keys.count; i++) {
        const enum key key = accepts->allow_keys.keys[i];
        if (takes_allowance(&spec, key) && !value_given(&spec, key))
            length += (size_t)snprintf(line + length, size - length, " %s=%s", KEYS[key].name,
                                       value_text(&accepts->allowed, key).text);
    }
    status = suite_add(fitted, line, original->place, KEEP_ALL, error);
    free(line);
    return status;
}

refops_status fit_suite(const struct suite *suite, const struct accepts *accepts,
                        struct suite *fitted, struct fit_counts *counts, refops_error *error)
{
    *counts = (struct fit_counts){0};
    fitted->name = suite->name ? strdup(suite->name) : NULL;
    fitted->folder = suite->folder ? strdup(suite->folder) : NULL;
    if (!fitted->name != !suite->name || !fitted->folder != !suite->folder)
        return no_memory(error, "a suite");
    refops_status status = REFOPS_OK;
    for (size_t i = 0; status == REFOPS_OK && i < suite->count; i++) {
        const struct suite_case *original = &suite->cases[i];
        counts->kept += original->freedom == KEEP_ALL;
        status = original->freedom == KEEP_ALL
                     ? add_with_allow(original, suite->folder, accepts, fitted, error)
                     : fit_builtin(original, accepts, fitted, counts, error);
    }
    const size_t without_stages = fitted->count;
    if (status == REFOPS_OK)
        status = staged_fit(fitted, accepts, error);
    counts->unsupported += (int64_t)(without_stages - fitted->count);
    const size_t without_design = fitted->count;
    if (status == REFOPS_OK && suite->has_design)
        status = cover_add(fitted, accepts, suite->shard, error);
    counts->designed = (int64_t)(fitted->count - without_design);
    const size_t with_duplicates = fitted->count;
    if (status == REFOPS_OK)
        status = suite_drop_duplicates(fitted, error);
    /* Of two equal cases, it is a rewritten one that counts as dropped. */
    counts->duplicates = (int64_t)(with_duplicates - fitted->count);
    counts->kept = min64(counts->kept, (int64_t)fitted->count);
    counts->rewritten = (int64_t)fitted->count - counts->kept;
    return status;
}
