#include "accepts/pattern.h"

#include "core/error.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT = 16384, MAX_PATTERNS = 4096, MAX_WORD = 2048 };

#define ALLOWANCE(KEY, name)                                                                       \
    {                                                                                              \
        .key = (KEY), .field = offsetof(struct sketch, name)                                       \
    }

static const struct allowance ALLOWANCES[ALLOWANCE_COUNT] = {
    ALLOWANCE(KEY_ACC, acc),     ALLOWANCE(KEY_OPERANDS, operands),
    ALLOWANCE(KEY_FTZ, ftz),     ALLOWANCE(KEY_TRANSFORM, transform),
    ALLOWANCE(KEY_TIES, ties),   ALLOWANCE(KEY_NAN, nan),
    ALLOWANCE(KEY_ROUND, round), ALLOWANCE(KEY_REQUANT, requant),
    ALLOWANCE(KEY_MATH, math),   ALLOWANCE(KEY_FILTER_BITS, filter_bits)};

/* A stretch of a backend's text. */
struct piece {
    const char *start, *end;
};

/* Takes the next word, in lower case and without any spaces inside its braces. */
static bool take_word(struct piece *piece, char word[MAX_WORD])
{
    size_t length = 0;
    for (bool in_braces = false; piece->start < piece->end; piece->start++) {
        const char c = *piece->start;
        const bool is_space = isspace((unsigned char)c);
        if (is_space && length > 0 && !in_braces)
            break;
        in_braces = c == '{' || (in_braces && c != '}');
        if (!is_space && length < MAX_WORD - 1)
            word[length++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    word[length] = '\0';
    return length > 0;
}

/* Takes the next pattern that is not empty, without its comment. */
static bool take_line(const char **text, struct piece *line)
{
    while (**text) {
        const char *end = *text + strcspn(*text, "\n;#");
        *line = (struct piece){*text + strspn(*text, " \t\r"), end};
        if (*end == '#')
            end += strcspn(end, "\n");
        *text = end + (*end != '\0');
        if (line->start < line->end)
            return true;
    }
    return false;
}

static refops_status parse_allow(struct accepts *accepts, const char *text, refops_error *error)
{
    struct piece piece = {text, text + strlen(text)};
    char word[MAX_WORD];
    while (take_word(&piece, word)) {
        char *value = strchr(word, '=');
        if (value)
            *value++ = '\0';
        struct allowance *allowance = accepts->allowances;
        while (allowance < accepts->allowances + ALLOWANCE_COUNT &&
               strcmp(word, KEYS[allowance->key].name) != 0)
            allowance++;
        if (!value || allowance == accepts->allowances + ALLOWANCE_COUNT)
            return bad_input(error,
                             "allow: '%s' is no KEY=VALUE of acc, operands, ftz, transform, ties, "
                             "nan, round, requant, math or filter_bits",
                             word);
        struct case_spec spec = {.op = allowance->key == KEY_TIES ? REFOPS_POOL : REFOPS_CONV};
        if (case_set(&spec, word, value, error) != REFOPS_OK) {
            error_prefix(error, "allow");
            return REFOPS_BAD_INPUT;
        }
        allowance->given = true;
        allowance->value = spec.settings[allowance->key].number[0];
        snprintf(allowance->text, sizeof allowance->text, "%.23s", case_get(&spec, word).text);
    }
    return REFOPS_OK;
}

/* The operators that a line's first word names, as bits. */
static refops_status parse_ops(struct piece *line, unsigned *ops, refops_error *error)
{
    char word[MAX_WORD], *rest;
    take_word(line, word);
    *ops = strcmp(word, "*") == 0 ? (1U << OP_COUNT) - 1 : 0;
    if (*ops)
        return REFOPS_OK;
    for (const char *name = strtok_r(word, "{,}", &rest); name;
         name = strtok_r(NULL, "{,}", &rest)) {
        refops_op op;
        if (case_find_op(name, &op, error) != REFOPS_OK)
            return REFOPS_BAD_INPUT;
        *ops |= 1U << op;
    }
    return *ops ? REFOPS_OK : bad_input(error, "a pattern starts with an operator");
}

static const struct condition *find_condition(const struct pattern *pattern, enum trait_id trait)
{
    for (int i = 0; i < pattern->count; i++)
        if (pattern->conditions[i].trait == trait)
            return &pattern->conditions[i];
    return NULL;
}

static refops_status add_condition(struct pattern *pattern, enum trait_id trait, char *values,
                                   bool implied, refops_error *error)
{
    struct condition *all =
        realloc(pattern->conditions, sizeof *all * (size_t)(pattern->count + 1));
    if (!all)
        return no_memory(error, "a pattern");
    pattern->conditions = all;
    int place = pattern->count++;
    for (; place > 0 && all[place - 1].trait > trait; place--)
        all[place] = all[place - 1];
    const refops_status status = condition_parse(&all[place], trait, values, error);
    all[place].implied = implied;
    return status;
}

static refops_status unknown_key(const char *key, unsigned ops, refops_op op, refops_error *error)
{
    for (refops_op other = 0; other < (refops_op)OP_COUNT; other++)
        if (ops & 1U << other && trait_named(key, other) != TRAIT_COUNT)
            return REFOPS_OK; /* it is for another operator of the same line */
    for (size_t i = 0; i < ALLOWANCE_COUNT; i++)
        if (strcmp(key, KEYS[ALLOWANCES[i].key].name) == 0 && key_applies(ALLOWANCES[i].key, op))
            return bad_input(error, "%s belongs in `allow`", key);
    char known[600] = "";
    for (enum trait_id id = 0; id < TRAIT_COUNT; id++)
        if (TRAITS[id].ops & 1U << op)
            snprintf(known + strlen(known), sizeof known - strlen(known), " %s", TRAITS[id].name);
    return bad_input(error, "a pattern for %s has no key '%.60s'; its keys are%s", OPS[op].name,
                     key, known);
}

/* Adds the conditions of a line whose operators have been taken. */
static refops_status add_line(struct pattern *pattern, struct piece line, unsigned ops,
                              bool *is_open, refops_error *error)
{
    bool named[TRAIT_COUNT] = {0};
    char word[MAX_WORD];
    refops_status status = REFOPS_OK;
    *is_open = false;
    while (status == REFOPS_OK && take_word(&line, word)) {
        char *values = strchr(word, '=');
        if (strcmp(word, "*") == 0) {
            *is_open = true;
            continue;
        }
        if (!values)
            return bad_input(error, "'%.60s' is not KEY=VALUE; each pattern has a line of its own",
                             word);
        *values++ = '\0';
        const enum trait_id trait = trait_named(word, pattern->op);
        if (trait == TRAIT_COUNT) {
            status = unknown_key(word, ops, pattern->op, error);
        } else if (named[trait]) {
            status = bad_input(error, "%s is named twice; write %s={a,b}", word, word);
        } else {
            named[trait] = true;
            status = add_condition(pattern, trait, values, false, error);
        }
    }
    return status;
}

static bool names_a_rank(const struct pattern *pattern)
{
    for (int i = 0; i < pattern->count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        if (condition->trait == TRAIT_LAYOUT && !condition->implied)
            return true;
        for (int j = 0; j < condition->count; j++)
            if (condition->choices[j].kind == CHOICE_LAYOUT || condition->choices[j].count > 1)
                return true;
    }
    return false;
}

/* Writes what a pattern that does not name the trait takes; false if that is anything. */
static bool implied_values(const struct accepts *accepts, const struct pattern *pattern,
                           enum trait_id id, bool is_open, char *values, size_t size)
{
    const struct trait *trait = &TRAITS[id];
    if (!trait->preset || !(trait->ops & 1U << pattern->op) || find_condition(pattern, id))
        return false;
    for (const struct allowance *allowance = accepts->allowances;
         allowance < accepts->allowances + ALLOWANCE_COUNT; allowance++)
        if (allowance->given && allowance->field == trait->field)
            return snprintf(values, size, "{%s,%s}", trait->preset, allowance->text) > 0;
    if (is_open || (id == TRAIT_RANK && names_a_rank(pattern)))
        return false;
    /* A pattern must say something of scales before an integer output is scaled. */
    const struct condition *dst_dtype = find_condition(pattern, TRAIT_DST_DTYPE);
    bool asks_for_scales = dst_dtype && !dst_dtype->implied;
    for (int i = 0; i < pattern->count; i++) {
        const enum trait_id named = pattern->conditions[i].trait;
        asks_for_scales = asks_for_scales || named == TRAIT_DST_ZERO ||
                          named == TRAIT_PER_CHANNEL || named == TRAIT_REQUANT;
    }
    return snprintf(values, size, "%s",
                    id == TRAIT_SCALED && !asks_for_scales ? "0" : trait->preset) > 0;
}

static refops_status finish_pattern(const struct accepts *accepts, struct pattern *pattern,
                                    bool is_open, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (enum trait_id id = 0; status == REFOPS_OK && id < TRAIT_COUNT; id++) {
        char values[CONDITION_TEXT_SIZE];
        if (implied_values(accepts, pattern, id, is_open, values, sizeof values))
            status = add_condition(pattern, id, values, true, error);
    }
    for (int i = 0; i < pattern->count; i++) {
        struct condition *condition = &pattern->conditions[i];
        /* Each pad_end follows its pad in the table. */
        condition->both_sides = TRAITS[condition->trait].kind == KIND_PAD &&
                                !find_condition(pattern, condition->trait + 1);
    }
    return status;
}

/* Adds a pattern for each operator that both lines name. The outer one says whether it is open. */
static refops_status add_patterns(struct accepts *accepts, struct piece outer, struct piece inner,
                                  refops_error *error)
{
    unsigned outer_ops = 0, inner_ops = 0;
    refops_status status = parse_ops(&outer, &outer_ops, error);
    if (status == REFOPS_OK)
        status = parse_ops(&inner, &inner_ops, error);
    for (refops_op op = 0; status == REFOPS_OK && op < (refops_op)OP_COUNT; op++) {
        if (!(outer_ops & inner_ops & 1U << op))
            continue;
        if (accepts->count == MAX_PATTERNS)
            return bad_input(error, "there are more than %d patterns", MAX_PATTERNS);
        struct pattern *all = realloc(accepts->patterns, sizeof *all * (accepts->count + 1));
        if (!all)
            return no_memory(error, "a pattern");
        accepts->patterns = all;
        struct pattern *pattern = &all[accepts->count++];
        *pattern = (struct pattern){.op = op};
        bool is_open, ignored;
        status = add_line(pattern, outer, outer_ops, &is_open, error);
        if (status == REFOPS_OK)
            status = add_line(pattern, inner, inner_ops, &ignored, error);
        if (status == REFOPS_OK)
            status = finish_pattern(accepts, pattern, is_open, error);
    }
    return status;
}

static void clear_patterns(struct accepts *accepts)
{
    for (size_t i = 0; i < accepts->count; i++) {
        for (int j = 0; j < accepts->patterns[i].count; j++)
            free(accepts->patterns[i].conditions[j].choices);
        free(accepts->patterns[i].conditions);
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

static bool may_be_integer(const struct pattern *pattern)
{
    struct sketch sketch = sketch_blank(pattern->op, 2);
    const struct condition *dtype = find_condition(pattern, TRAIT_DTYPE);
    for (sketch.dtype = REFOPS_I8; sketch.dtype <= REFOPS_U8; sketch.dtype++)
        if (!dtype || condition_holds(dtype, &sketch))
            return true;
    return false;
}

static bool goes_unnamed(const struct accepts *accepts, enum trait_id id)
{
    const bool is_for_integers = id == TRAIT_SCALED || id >= TRAIT_SRC_ZERO;
    bool unnamed = false;
    for (size_t i = 0; i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        const struct condition *condition = find_condition(pattern, id);
        if (!(TRAITS[id].ops & 1U << pattern->op) || (is_for_integers && !may_be_integer(pattern)))
            continue;
        if (!condition || !condition->implied || strcmp(condition->text, "default") == 0)
            return false;
        unnamed = true;
    }
    return unnamed;
}

static void append(char *list, size_t size, const char *separator, const char *name)
{
    const size_t length = strlen(list);
    snprintf(list + length, size - length, "%s%s", length ? separator : "", name);
}

static void summarise(struct accepts *accepts)
{
    static const enum trait_id FEATURES[] = {
        TRAIT_DTYPE,       TRAIT_LAYOUT,   TRAIT_BIAS,       TRAIT_RESIDUAL, TRAIT_ACT,
        TRAIT_CLAMP,       TRAIT_FLIP,     TRAIT_INDEX,      TRAIT_SCALED,   TRAIT_SRC_ZERO,
        TRAIT_FILTER_ZERO, TRAIT_DST_ZERO, TRAIT_PER_CHANNEL};
    for (size_t i = 0; i < COUNT_OF(FEATURES); i++)
        if (goes_unnamed(accepts, FEATURES[i]))
            append(accepts->unnamed, sizeof accepts->unnamed, ", ", TRAITS[FEATURES[i]].name);
    for (size_t i = 0; i < ALLOWANCE_COUNT; i++) {
        const struct allowance *allowance = &accepts->allowances[i];
        if (allowance->given) {
            append(accepts->allow, sizeof accepts->allow, " ", KEYS[allowance->key].name);
            append(accepts->allow, sizeof accepts->allow, "=", allowance->text);
        }
    }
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
    memcpy((*accepts)->allowances, ALLOWANCES, sizeof ALLOWANCES);
    const refops_status status = parse_texts(*accepts, texts, error);
    if (status == REFOPS_OK) {
        summarise(*accepts);
    } else {
        accepts_free(*accepts);
        *accepts = NULL;
    }
    return status;
}

void accepts_free(struct accepts *accepts)
{
    if (accepts)
        clear_patterns(accepts);
    free(accepts);
}

bool accepts_match(const struct accepts *accepts, const struct problem *problem,
                   refops_error *reason)
{
    const struct sketch sketch = sketch_of_problem(problem);
    const struct condition *latest = NULL; /* in the pattern that held longest */
    for (size_t i = 0; i < accepts->count; i++) {
        if (accepts->patterns[i].op != sketch.op)
            continue;
        const struct condition *broken = pattern_first_broken(&accepts->patterns[i], &sketch);
        if (!broken)
            return true;
        if (!latest || broken->trait > latest->trait)
            latest = broken;
    }
    if (!latest)
        error_format(reason, REFOPS_UNSUPPORTED, "takes no %s", problem->op->name);
    else
        error_format(reason, REFOPS_UNSUPPORTED, "takes only %s=%s%s", TRAITS[latest->trait].name,
                     latest->text, latest->implied ? " (`accepts` does not name that key)" : "");
    return false;
}

const char *accepts_allow(const struct accepts *accepts)
{
    return accepts->allow;
}

const char *accepts_unnamed(const struct accepts *accepts)
{
    return accepts->unnamed;
}
