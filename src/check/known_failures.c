#include "check/known_failures.h"

#include "case/data.h"
#include "case/values.h"
#include "core/error.h"
#include "generate/sketch_case.h"
#include "suite/sweep.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_PATTERNS = 10000 };

static const char BLANKS[] = " \t";

static refops_status read_kind(const char *name, enum outcome_kind *kind, refops_error *error)
{
    for (*kind = OUTCOME_WRONG; *kind < OUTCOME_KIND_COUNT; ++*kind)
        if (strcasecmp(name, OUTCOME_NAMES[*kind]) == 0)
            return REFOPS_OK;
    return bad_input(error, "failure=%s: it must be wrong, memory, unstable, error, crash or hang",
                     name);
}

/* Reads any `algo=` and `failure=` at the start of *text, and moves past them. */
static refops_status read_qualifiers(struct known_failure *entry, char **text,
                                     const struct backend *backend, refops_error *error)
{
    for (;;) {
        const bool is_algo = strncasecmp(*text, "algo=", strlen("algo=")) == 0;
        if (!is_algo && strncasecmp(*text, "failure=", strlen("failure=")) != 0)
            return REFOPS_OK;
        const char *value = strchr(*text, '=') + 1;
        char *end = *text + strcspn(*text, BLANKS);
        *text = end + strspn(end, BLANKS);
        *end = '\0';
        size_t index = 0;
        const refops_status status = is_algo ? backend_find(backend, value, &index, error)
                                             : read_kind(value, &entry->kind, error);
        if (status != REFOPS_OK)
            return status;
        if (is_algo)
            entry->algorithm = &backend->algorithms[index];
    }
}

static void free_pattern(struct case_pattern *pattern)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        free(pattern->values[key]);
    for (int i = 0; i < pattern->condition_count; i++)
        free(pattern->conditions[i].choices);
    free(pattern->conditions);
    *pattern = (struct case_pattern){0};
}

/* TRAIT_LIMIT unless the word starts with a key that `accepts` has for the operator. */
static unsigned trait_in(const char *word, refops_op op)
{
    const struct key_list traits = traits_in_order();
    const size_t length = strcspn(word, "=");
    for (int i = 0; word[length] && i < traits.count; i++) {
        const struct trait trait = trait_of(traits.keys[i]);
        if (op_is(op, trait.needs) && strlen(trait.name) == length &&
            strncasecmp(word, trait.name, length) == 0)
            return traits.keys[i];
    }
    return TRAIT_LIMIT;
}

static refops_status add_condition(struct case_pattern *pattern, unsigned trait, char *values,
                                   refops_error *error)
{
    struct condition *all =
        realloc(pattern->conditions, (size_t)(pattern->condition_count + 1) * sizeof *all);
    if (!all)
        return no_memory(error, "the expected failures");
    pattern->conditions = all;
    for (char *c = values; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return condition_parse(&all[pattern->condition_count++], trait, pattern->op, values, error);
}

/* A word that a case could hold means what it does there, and any other what it does in `accepts`.
 */
static refops_status read_words(struct case_pattern *pattern, struct case_spec *spec,
                                const char *text, refops_error *error)
{
    char *words = strdup(text), *rest;
    if (!words)
        return no_memory(error, "the expected failures");
    refops_status status = REFOPS_OK;
    for (char *word = strtok_r(words, BLANKS, &rest); word && status == REFOPS_OK;
         word = strtok_r(NULL, BLANKS, &rest)) {
        const unsigned trait = trait_in(word, pattern->op);
        status = strcmp(word, "*") == 0 ? REFOPS_OK : case_apply(spec, word, false, error);
        if (status != REFOPS_OK && trait != TRAIT_LIMIT)
            status = add_condition(pattern, trait, strchr(word, '=') + 1, error);
    }
    free(words);
    return status;
}

/* No tensor has the shape 0, so that says that there is none. */
static refops_status take_values(struct case_pattern *pattern, const struct case_spec *spec,
                                 refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (enum key key = 0; key < KEY_COUNT && status == REFOPS_OK; key++) {
        if (!value_given(spec, key) || key == KEY_FORMAT)
            continue;
        struct case_value value = case_get(spec, KEYS[key].name);
        if ((key == KEY_BIAS || key == KEY_RESIDUAL) && strcmp(value.text, "0") == 0) {
            status = add_condition(pattern, key, value.text, error);
        } else {
            pattern->values[key] = strdup(value.text);
            status = pattern->values[key] ? REFOPS_OK : no_memory(error, "the expected failures");
        }
    }
    return status;
}

static refops_status add_pattern(struct known_failure *entry, const char *line, refops_op op,
                                 refops_error *error)
{
    struct case_pattern *pattern = &entry->patterns[entry->pattern_count];
    struct case_spec spec;
    refops_status status = REFOPS_OK;
    pattern->op = op;
    if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK) {
        spec = (struct case_spec){.op = op};
        status = read_words(pattern, &spec, line + strcspn(line, BLANKS), error);
    }
    if (status == REFOPS_OK)
        status = take_values(pattern, &spec, error);
    const char *bias = pattern->values[KEY_BIAS];
    entry->has_bias_of_one = entry->has_bias_of_one || (bias && strcmp(bias, "1") == 0);
    if (status == REFOPS_OK)
        entry->pattern_count++;
    else
        free_pattern(pattern);
    return status;
}

/* The operator `*` stands for each that has all the keys. */
static refops_status add_choice(struct known_failure *entry, const char *line, refops_error *error)
{
    char name[64];
    refops_op op = 0;
    line += strspn(line, BLANKS);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(line, BLANKS), line);
    if (strcmp(name, "*") != 0) {
        struct case_spec spec;
        const bool is_case = case_parse(&spec, line, NULL, NULL) == REFOPS_OK;
        const refops_status status = is_case ? REFOPS_OK : case_find_op(name, &op, error);
        return status == REFOPS_OK ? add_pattern(entry, line, is_case ? spec.op : op, error)
                                   : status;
    }
    const size_t before = entry->pattern_count;
    for (; (int)op < OP_COUNT; op++)
        if (add_pattern(entry, line, op, op == 0 ? error : NULL) == REFOPS_NO_MEMORY)
            return no_memory(error, "the expected failures");
    return entry->pattern_count > before ? REFOPS_OK : REFOPS_BAD_INPUT;
}

/* Cuts off a comment, and a backslash at the end. */
static void trim(char *text)
{
    char *end = text;
    while (*end && (*end != '#' || (end > text && !strchr(BLANKS, end[-1]))))
        end += skip_quoted(end, NULL, end == text || strchr(" \t={", end[-1])) - end;
    while (end > text && strchr(" \t\\", end[-1]))
        end--;
    *end = '\0';
}

static refops_status read_patterns(struct known_failure *entry, char *text, refops_error *error)
{
    int64_t count;
    trim(text);
    if (!*text)
        return bad_input(error, "an operator is missing, such as conv, {conv,pool} or *");
    refops_status status = sweep_count(text, &count, error);
    if (status != REFOPS_OK)
        return status;
    if (count > MAX_PATTERNS)
        return bad_input(error, "its sweeps give more than %d cases", MAX_PATTERNS);
    char *choice = malloc(strlen(text) + 1);
    entry->patterns = calloc((size_t)count * OP_COUNT, sizeof *entry->patterns);
    if (!choice || !entry->patterns) {
        free(choice);
        return no_memory(error, "the expected failures");
    }
    for (int64_t i = 0; i < count && status == REFOPS_OK; i++) {
        sweep_expand(text, count, i, choice);
        status = add_choice(entry, choice, error);
    }
    free(choice);
    return status;
}

static refops_status add_entry(struct known_failures *known, char *text, int64_t line,
                               const struct backend *backend, refops_error *error)
{
    struct known_failure *grown = realloc(known->entries, (known->count + 1) * sizeof *grown);
    if (!grown)
        return no_memory(error, "the expected failures");
    known->entries = grown;
    struct known_failure *entry = &grown[known->count++];
    *entry = (struct known_failure){.line = line, .text = strdup(text)};
    if (!entry->text)
        return no_memory(error, "the expected failures");

    const refops_status status = read_qualifiers(entry, &text, backend, error);
    return status == REFOPS_OK ? read_patterns(entry, text, error) : status;
}

refops_status known_failures_read(struct known_failures *known, const char *path,
                                  const struct backend *backend, refops_error *error)
{
    char *text;
    refops_status status = case_read_text(path, &text, error);
    char *next = text;
    const size_t first = known->count;
    for (int64_t line = 1; status == REFOPS_OK && *next; line++) {
        char *start = next + strspn(next, BLANKS);
        char *end = start + strcspn(start, "\r\n");
        next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (*start && *start != '#')
            status = add_entry(known, start, line, backend, error);
        if (status != REFOPS_OK)
            error_prefix(error, "%s:%" PRId64, path, line);
    }
    for (size_t i = first; i < known->count; i++)
        known->entries[i].path = path;
    free(text);
    return status;
}

void known_failures_free(struct known_failures *known)
{
    for (size_t i = 0; i < known->count; i++) {
        struct known_failure *entry = &known->entries[i];
        for (size_t choice = 0; choice < entry->pattern_count; choice++)
            free_pattern(&entry->patterns[choice]);
        free(entry->patterns);
        free(entry->text);
    }
    free(known->entries);
    *known = (struct known_failures){0};
}

/* A key matches as the case writes it (pad=same), or as it resolves (pad=1). */
struct spellings {
    struct case_spec written, resolved;
    struct sketch sketch;
};

static bool spell(struct spellings *spellings, const struct request *request)
{
    const char *folder = *request->folder ? request->folder : NULL;
    if (case_parse(&spellings->written, request->line, folder, NULL) != REFOPS_OK)
        return false;
    struct case_data data;
    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    const bool planned = case_plan(&data, &spellings->written, &setup, NULL) == REFOPS_OK;
    if (planned) {
        case_resolved(&data, false, &spellings->resolved);
        spellings->sketch = sketch_of_problem(&data.problem);
    }
    case_release(&data);
    return planned;
}

/* `accepts` takes a case to which a key means nothing, but src_zero=1.. must not excuse floats. */
static bool condition_covers(const struct condition *condition, const struct sketch *sketch)
{
    if (condition->count && !trait_applies(condition->trait, sketch))
        return condition_names(condition, trait_get(condition->trait, sketch, SLOT_COUNT - 1));
    return condition_holds(condition, sketch);
}

static bool pattern_matches(const struct case_pattern *pattern, const struct spellings *spellings)
{
    if (pattern->op != spellings->written.op)
        return false;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const char *value = pattern->values[key], *name = KEYS[key].name;
        if (value && strcmp(value, case_get(&spellings->resolved, name).text) != 0 &&
            !(case_has(&spellings->written, name) &&
              strcmp(value, case_get(&spellings->written, name).text) == 0))
            return false;
    }
    for (int i = 0; i < pattern->condition_count; i++)
        if (!condition_covers(&pattern->conditions[i], &spellings->sketch))
            return false;
    return true;
}

static bool entry_covers(const struct known_failure *entry, const struct algorithm *algorithm,
                         const struct spellings *spellings, enum outcome_kind kind)
{
    if ((entry->algorithm && entry->algorithm != algorithm) ||
        (entry->kind != OUTCOME_PASSED && kind != OUTCOME_PASSED && entry->kind != kind))
        return false;
    for (size_t i = 0; i < entry->pattern_count; i++)
        if (pattern_matches(&entry->patterns[i], spellings))
            return true;
    return false;
}

bool known_failures_cover(const struct known_failures *known, const struct algorithm *algorithm,
                          const struct request *request, enum outcome_kind kind)
{
    struct spellings spellings;
    if (known->count == 0 || !spell(&spellings, request))
        return false;
    for (size_t i = 0; i < known->count; i++)
        if (entry_covers(&known->entries[i], algorithm, &spellings, kind))
            return true;
    return false;
}

bool known_failures_count(struct known_failures *known, const struct algorithm *algorithm,
                          const struct request *request, enum outcome_kind kind)
{
    struct spellings spellings;
    if (known->count == 0 || !spell(&spellings, request))
        return false;
    bool covered = false;
    for (size_t i = 0; i < known->count; i++) {
        struct known_failure *entry = &known->entries[i];
        entry->met = entry->met || entry_covers(entry, algorithm, &spellings, OUTCOME_PASSED);
        if (entry_covers(entry, algorithm, &spellings, kind)) {
            *(kind == OUTCOME_PASSED ? &entry->passed : &entry->failed) += 1;
            covered = true;
        }
    }
    return covered;
}
