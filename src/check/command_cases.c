#include "check/command_cases.h"

#include "case/words.h"
#include "core/error.h"
#include "support/text.h"
#include "verify/golden.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool starts_with_operator(const char *word)
{
    char name[32];
    refops_op op;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, " \t\n"), word);
    return case_find_op(name, &op, NULL) == REFOPS_OK;
}

/* Whether the word is a golden folder; if so, `path` is its case file. */
static bool is_folder(const char *word, char path[CASE_PATH_SIZE])
{
    const int length = snprintf(path, CASE_PATH_SIZE, "%s/" GOLDEN_CASE_FILE, word);
    return length < CASE_PATH_SIZE && !starts_with_operator(word) && access(path, F_OK) == 0;
}

static refops_status add_spec(struct suite *suite, const struct case_spec *spec,
                              refops_error *error)
{
    /* In full, since a key that repeats its default still overrides `allow`. */
    char *line = case_text(spec, CASE_FULL);
    if (!line)
        return no_memory(error, "the case");
    char *format = strstr(line, " format=");
    const char *rest = format + 1 + strcspn(format + 1, " ");
    memmove(format, rest, strlen(rest) + 1);
    const refops_status status = suite_add(suite, line, 0, KEEP_ALL, error);
    free(line);
    return status;
}

static refops_status add_sweeps(struct suite *suite, int count, char *const *words,
                                refops_error *error)
{
    char *text = text_of_words(count, words);
    if (!text)
        return no_memory(error, "the case");
    const refops_status status = suite_add_text(suite, text, NULL, KEEP_ALL, error);
    free(text);
    return status;
}

static refops_status add_case(struct suite *suite, int count, char *const *words,
                              refops_error *error)
{
    struct case_spec spec;
    char path[CASE_PATH_SIZE];
    refops_status status;
    if (is_folder(words[0], path)) {
        status = case_read(&spec, path, error);
        for (int i = 1; i < count && status == REFOPS_OK; i++)
            status = case_apply(&spec, words[i], false, error);
    } else {
        status = case_parse_words(&spec, count, (const char *const *)words, error);
        for (int i = 0; i < count; i++)
            if (strchr(words[i], '{') && !strchr(words[i], '"'))
                return add_sweeps(suite, count, words, error);
    }
    return status == REFOPS_OK ? add_spec(suite, &spec, error) : status;
}

refops_status add_command_cases(struct suite *suite, int count, char *const *words,
                                refops_error *error)
{
    char path[CASE_PATH_SIZE];
    refops_status status = REFOPS_OK;
    for (int first = 0, end = 1; first < count && status == REFOPS_OK; first = end++) {
        while (end < count && (word_equals(words[end - 1], "then") ||
                               (!starts_with_operator(words[end]) && !is_folder(words[end], path))))
            end++;
        status = add_case(suite, end - first, words + first, error);
    }
    return status;
}
