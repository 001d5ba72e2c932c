#include "check/known_failures.h"

#include "case/data.h"
#include "core/error.h"
#include "suite/suite.h"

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

static refops_status read_pattern(struct case_pattern *pattern, const char *line,
                                  refops_error *error)
{
    struct case_spec spec;
    const refops_status status = case_parse(&spec, line, NULL, error);
    if (status != REFOPS_OK)
        return status;
    pattern->op = spec.op;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!case_has(&spec, KEYS[key].name) || key == KEY_FORMAT)
            continue;
        pattern->values[key] = strdup(case_get(&spec, KEYS[key].name).text);
        if (!pattern->values[key])
            return no_memory(error, "the expected failures");
    }
    return REFOPS_OK;
}

static refops_status read_patterns(struct known_failure *entry, const struct suite *choices,
                                   refops_error *error)
{
    if (choices->count == 0)
        return bad_input(error, "an operator is missing, such as conv or {conv,pool}");
    if (choices->count > MAX_PATTERNS)
        return bad_input(error, "its sweeps give more than %d cases", MAX_PATTERNS);
    entry->patterns = calloc(choices->count, sizeof *entry->patterns);
    if (!entry->patterns)
        return no_memory(error, "the expected failures");
    entry->pattern_count = choices->count;
    refops_status status = REFOPS_OK;
    for (size_t i = 0; i < choices->count && status == REFOPS_OK; i++)
        status = read_pattern(&entry->patterns[i], choices->cases[i].line, error);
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

    struct suite choices = {0};
    refops_status status = read_qualifiers(entry, &text, backend, error);
    if (status == REFOPS_OK)
        status = suite_add_text(&choices, text, NULL, KEEP_ALL, error);
    if (status == REFOPS_OK)
        status = read_patterns(entry, &choices, error);
    suite_free(&choices);
    return status;
}

refops_status known_failures_read(struct known_failures *known, const char *path,
                                  const struct backend *backend, refops_error *error)
{
    char *text;
    refops_status status = case_read_text(path, &text, error);
    char *next = text;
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
    free(text);
    return status;
}

void known_failures_free(struct known_failures *known)
{
    for (size_t i = 0; i < known->count; i++) {
        struct known_failure *entry = &known->entries[i];
        for (size_t choice = 0; choice < entry->pattern_count; choice++)
            for (enum key key = 0; key < KEY_COUNT; key++)
                free(entry->patterns[choice].values[key]);
        free(entry->patterns);
        free(entry->text);
    }
    free(known->entries);
    *known = (struct known_failures){0};
}

/* A key matches as the case writes it (pad=same), or as it resolves (pad=1). */
struct spellings {
    struct case_spec written, resolved;
};

static bool spell(struct spellings *spellings, const struct request *request)
{
    const char *folder = *request->folder ? request->folder : NULL;
    if (case_parse(&spellings->written, request->line, folder, NULL) != REFOPS_OK)
        return false;
    struct case_data data;
    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    const bool planned = case_plan(&data, &spellings->written, &setup, NULL) == REFOPS_OK;
    if (planned)
        case_resolved(&data, false, &spellings->resolved);
    case_release(&data);
    return planned;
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
        if (entry_covers(entry, algorithm, &spellings, kind)) {
            *(kind == OUTCOME_PASSED ? &entry->passed : &entry->failed) += 1;
            covered = true;
        }
    }
    return covered;
}
