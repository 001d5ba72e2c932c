/* Builds the patterns of a backend's lines, with the conditions that they imply. */
#include "accepts/line.h"
#include "case/values.h"
#include "core/error.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT = 16384, MAX_PATTERNS = 4096 };

static refops_status parse_allow(struct accepts *accepts, const char *text, refops_error *error)
{
    const struct key_list keys = keys_of_allow();
    struct piece piece = {text, text + strlen(text)};
    char word[MAX_WORD];
    while (take_word(&piece, word)) {
        char *value = strchr(word, '=');
        if (value)
            *value++ = '\0';
        const int place = find_name(&keys, word);
        if (!value || place == keys.count)
            return bad_input(error, "allow: '%s' is no KEY=VALUE of %s", word,
                             key_list_text(&keys, " or ").text);
        if (value_parse(&accepts->allowed, keys.keys[place], value, NULL, error) != REFOPS_OK) {
            error_prefix(error, "allow");
            return REFOPS_BAD_INPUT;
        }
    }
    return REFOPS_OK;
}

static refops_status add_condition(struct pattern *pattern, const struct key_list *traits,
                                   int place, char *values, bool implied, refops_error *error)
{
    struct condition *all =
        realloc(pattern->conditions, sizeof *all * (size_t)(pattern->count + 1));
    if (!all)
        return no_memory(error, "a pattern");
    pattern->conditions = all;
    int i = pattern->count++;
    for (; i > 0 && all[i - 1].place > place; i--)
        all[i] = all[i - 1];
    const refops_status status =
        condition_parse(&all[i], traits->keys[place], pattern->op, values, error);
    all[i].place = place;
    all[i].implied = implied;
    return status;
}

static struct key_list traits_of_op(refops_op op)
{
    struct key_list list = traits_in_order();
    const int count = list.count;
    list.count = 0;
    for (int i = 0; i < count; i++)
        if (op_is(op, trait_of(list.keys[i]).needs))
            list.keys[list.count++] = list.keys[i];
    return list;
}

static refops_status unknown_key(const char *key, unsigned ops, refops_op op, refops_error *error)
{
    for (refops_op other = 0; other < (refops_op)OP_COUNT; other++) {
        const struct key_list traits = traits_of_op(other);
        if (ops & 1U << other && find_name(&traits, key) < traits.count)
            return REFOPS_OK; /* it is for another operator of the same line */
    }
    const struct key_list allow = keys_of_allow(), traits = traits_of_op(op);
    const int place = find_name(&allow, key);
    if (place < allow.count && key_applies(allow.keys[place], op))
        return bad_input(error, "%s belongs in `allow`", key);
    char known[800] = "";
    for (int i = 0; i < traits.count; i++)
        text_append(known, sizeof known, " %s", trait_of(traits.keys[i]).name);
    return bad_input(error, "a pattern for %s has no key '%.60s'; its keys are%s", OPS[op].name,
                     key, known);
}

static refops_status add_words(struct pattern *pattern, const struct key_list *traits,
                               struct piece words, unsigned ops, refops_error *error)
{
    bool named[TRAIT_LIMIT] = {0};
    char word[MAX_WORD];
    refops_status status = REFOPS_OK;
    while (status == REFOPS_OK && take_word(&words, word)) {
        char *values = strchr(word, '=');
        if (is_scope_word(word))
            continue;
        if (!values)
            return bad_input(error, "'%.60s' is not KEY=VALUE; each pattern has a line of its own",
                             word);
        *values++ = '\0';
        const int place = find_name(traits, word);
        if (place == traits->count) {
            status = unknown_key(word, ops, pattern->op, error);
        } else if (named[place]) {
            status = bad_input(error, "%s is named twice; write %s={a,b}", word, word);
        } else {
            named[place] = true;
            status = add_condition(pattern, traits, place, values, false, error);
        }
    }
    return status;
}

static refops_status add_line(struct pattern *pattern, const struct line *line, refops_error *error)
{
    const struct key_list traits = traits_of_op(pattern->op), of_stages = stage_traits();
    refops_status status = add_words(pattern, &traits, line->conditions, line->ops, error);
    for (int i = 0; status == REFOPS_OK && i < pattern->stage_count; i++) {
        pattern->stage_keys[i].op = REFOPS_POOL; /* whose spelling `stride` has */
        status = add_words(&pattern->stage_keys[i], &of_stages, line->stage_keys[i], 0, error);
        if (status != REFOPS_OK)
            error_prefix(error, "stage %d", i + 1);
    }
    return status;
}

static bool names_a_rank(const struct pattern *pattern)
{
    for (int i = 0; i < pattern->count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        if (condition->trait == KEY_LAYOUT && !condition->implied)
            return true;
        for (int j = 0; j < condition->count; j++)
            if (condition->choices[j].kind == CHOICE_LAYOUT || condition->choices[j].count > 1)
                return true;
    }
    return false;
}

/* Writes what a pattern that does not name the trait takes; false if that is anything. */
static bool implied_values(const struct accepts *accepts, const struct pattern *pattern,
                           unsigned id, bool is_open, char *values, size_t size)
{
    const char *preset = trait_of(id).preset;
    if (!preset || pattern_condition(pattern, id))
        return false;
    if (id < MAX_KEYS && value_given(&accepts->allowed, id))
        return snprintf(values, size, "{%s,%.40s}", preset,
                        value_text(&accepts->allowed, id).text) > 0;
    if (is_open || (id == TRAIT_RANK && names_a_rank(pattern)))
        return false;
    return snprintf(values, size, "%s", preset) > 0;
}

/* A pattern must say something of scales before an integer output is scaled. */
static void link_scales(struct pattern *pattern)
{
    bool asks = false;
    for (int i = 0; i < pattern->count; i++) {
        const unsigned id = pattern->conditions[i].trait;
        asks |= !pattern->conditions[i].implied && (id == KEY_DST_DTYPE || id == KEY_DST_ZERO ||
                                                    id == KEY_PER_CHANNEL || id == KEY_REQUANT);
    }
    for (int i = 0; i < pattern->count; i++) {
        struct condition *condition = &pattern->conditions[i];
        condition->only_mixes = condition->trait == TRAIT_SCALED && condition->implied && !asks;
    }
}

static void link_pads(struct pattern *pattern)
{
    for (int i = 0; i < pattern->count; i++) {
        struct condition *condition = &pattern->conditions[i];
        const enum key end = condition->trait == KEY_PAD ? KEY_PAD_END : KEY_POOL_PAD_END;
        condition->both_sides = is_pad(condition->trait) && !pattern_condition(pattern, end);
    }
}

static refops_status make_room(struct pattern *pattern, const struct key_list *traits,
                               refops_error *error)
{
    char values[CONDITION_TEXT_SIZE];
    if (!stages_need_room(pattern, values, sizeof values))
        return REFOPS_OK;
    const int place = find_name(traits, trait_of(TRAIT_OUT_SIZE).name);
    const refops_status status = add_condition(pattern, traits, place, values, true, error);
    for (int i = 0; i < pattern->count; i++)
        pattern->conditions[i].makes_room = pattern->conditions[i].implied; /* no other is yet */
    return status;
}

static refops_status finish_pattern(const struct accepts *accepts, struct pattern *pattern,
                                    bool is_open, refops_error *error)
{
    const struct key_list traits = traits_of_op(pattern->op);
    refops_status status = make_room(pattern, &traits, error);
    for (int place = 0; status == REFOPS_OK && place < traits.count; place++) {
        char values[CONDITION_TEXT_SIZE];
        if (implied_values(accepts, pattern, traits.keys[place], is_open, values, sizeof values))
            status = add_condition(pattern, &traits, place, values, true, error);
    }
    link_scales(pattern);
    link_pads(pattern);
    for (int i = 0; i < pattern->stage_count; i++)
        link_pads(&pattern->stage_keys[i]);
    return status;
}

/* Adds a pattern for each operator that both lines take. The outer one says whether it is open. */
static refops_status add_patterns(struct accepts *accepts, struct piece outer_text,
                                  struct piece inner_text, refops_error *error)
{
    struct line outer, inner;
    if (parse_line(&outer, outer_text, error) || parse_line(&inner, inner_text, error))
        return REFOPS_BAD_INPUT;
    if (!share_stages(&outer, &inner))
        return REFOPS_OK;
    const int format = (int)max64(max64(outer.format, inner.format), accepts->least_format);
    refops_status status = REFOPS_OK;
    for (refops_op op = 0; status == REFOPS_OK && op < (refops_op)OP_COUNT; op++) {
        if (!(outer.ops & inner.ops & 1U << op) ||
            (format_of_op(op) > format && !outer.names_ops && !inner.names_ops))
            continue;
        if (accepts->count == MAX_PATTERNS)
            return bad_input(error, "there are more than %d patterns", MAX_PATTERNS);
        struct pattern *all = realloc(accepts->patterns, sizeof *all * (accepts->count + 1));
        if (!all)
            return no_memory(error, "a pattern");
        accepts->patterns = all;
        struct pattern *pattern = &all[accepts->count++];
        *pattern = (struct pattern){.op = op, .format = format, .stage_count = outer.stage_count};
        memcpy(pattern->stages, outer.stages, sizeof pattern->stages);
        pattern->stage_keys = calloc((size_t)outer.stage_count + 1, sizeof *pattern->stage_keys);
        if (!pattern->stage_keys)
            return no_memory(error, "a pattern");
        status = add_line(pattern, &outer, error);
        if (status == REFOPS_OK)
            status = add_line(pattern, &inner, error);
        if (status == REFOPS_OK)
            status = finish_pattern(accepts, pattern, outer.is_open, error);
    }
    return status;
}

static void free_conditions(struct pattern *pattern)
{
    for (int i = 0; i < pattern->count; i++)
        free(pattern->conditions[i].choices);
    free(pattern->conditions);
}

static void clear_patterns(struct accepts *accepts)
{
    for (size_t i = 0; i < accepts->count; i++) {
        struct pattern *pattern = &accepts->patterns[i];
        free_conditions(pattern);
        for (int j = 0; pattern->stage_keys && j < pattern->stage_count; j++)
            free_conditions(&pattern->stage_keys[j]);
        free(pattern->stage_keys);
    }
    free(accepts->patterns);
    accepts->patterns = NULL;
    accepts->count = 0;
}

/* Replaces the patterns with those of `outer`, each narrowed by each of `inner`. */
static refops_status parse_patterns(struct accepts *accepts, const char *outer, const char *inner,
                                    refops_error *error)
{
    clear_patterns(accepts);
    if (strlen(outer) > MAX_TEXT)
        return bad_input(error, "accepts: it is longer than %d characters", MAX_TEXT);
    for (struct piece outer_line; take_line(&outer, &outer_line);) {
        const char *rest = inner;
        for (struct piece inner_line; take_line(&rest, &inner_line);) {
            const refops_status status = add_patterns(accepts, outer_line, inner_line, error);
            if (status != REFOPS_OK) {
                error_prefix(error, "accepts: in '%.*s'",
                             (int)min64(outer_line.end - outer_line.start, 200), outer_line.start);
                return status;
            }
        }
    }
    return REFOPS_OK;
}

static refops_status parse_texts(struct accepts *accepts, const struct accepts_texts *texts,
                                 refops_error *error)
{
    static const char EVERYTHING[] = "* *";
    const char *backend = texts->backend_accepts, *algorithm = texts->algorithm_accepts;
    refops_status status = REFOPS_OK;
    if (texts->backend_allow)
        status = parse_allow(accepts, texts->backend_allow, error);
    if (status == REFOPS_OK && texts->algorithm_allow)
        status = parse_allow(accepts, texts->algorithm_allow, error);
    /* Each alone first, so that a fault is found in any line and reported with the right one. */
    if (status == REFOPS_OK)
        status = parse_patterns(accepts, backend ? backend : EVERYTHING, EVERYTHING, error);
    if (status == REFOPS_OK && algorithm)
        status = parse_patterns(accepts, algorithm, EVERYTHING, error);
    if (status == REFOPS_OK && algorithm && backend)
        status = parse_patterns(accepts, backend, algorithm, error);
    if (status == REFOPS_OK && accepts->count == 0)
        return bad_input(error, "accepts: it names no operator%s; NULL takes every case",
                         algorithm && backend ? " that the backend's does" : "");
    return status;
}

refops_status accepts_parse(struct accepts **accepts, const struct accepts_texts *texts,
                            refops_error *error)
{
    *accepts = calloc(1, sizeof **accepts);
    if (!*accepts)
        return no_memory(error, "a pattern");
    (*accepts)->least_format = texts->knows_everything ? UNLISTED_FORMAT : 1;
    refops_status status = parse_texts(*accepts, texts, error);
    if (status == REFOPS_OK)
        status = accepts_summarise(*accepts, error);
    if (status != REFOPS_OK) {
        accepts_free(*accepts);
        *accepts = NULL;
    }
    return status;
}

void accepts_free(struct accepts *accepts)
{
    if (!accepts)
        return;
    clear_patterns(accepts);
    free(accepts->additions);
    free(accepts);
}

const char *accepts_allow(const struct accepts *accepts)
{
    return accepts->allow;
}

const char *accepts_unnamed(const struct accepts *accepts)
{
    return accepts->unnamed;
}
