#include "suite/suite.h"

#include "case/tokens.h"
#include "core/error.h"
#include "generate/random_case.h"
#include "suite/sweep.h"
#include "support/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

refops_status suite_add(struct suite *suite, const char *line, int64_t place, enum freedom freedom,
                        refops_error *error)
{
    if (suite->count == SUITE_MAX_CASES)
        return error_set(error, REFOPS_TOO_LARGE, "a suite holds at most %d cases; split it",
                         SUITE_MAX_CASES);
    if (suite->count == suite->capacity) {
        const size_t capacity = suite->capacity * 2 + 64;
        struct suite_case *cases = realloc(suite->cases, capacity * sizeof *cases);
        if (!cases)
            return no_memory(error, "a suite");
        suite->cases = cases;
        suite->capacity = capacity;
    }
    char *copy = strdup(line);
    if (!copy)
        return no_memory(error, "a suite");
    suite->cases[suite->count++] = (struct suite_case){copy, place, freedom};
    return REFOPS_OK;
}

/* Reads a suite's text, one case line at a time. */
struct reader {
    const char *next;
    int64_t lines_read;
    char *line;    /* as long as the whole text */
    int64_t place; /* where `line` began */
};

/* Appends one line of the file without its comment, with single spaces between its words.
 * Returns the new length. */
static size_t append_line(struct reader *reader, size_t length)
{
    const char *c = reader->next;
    const char *end = c + strcspn(c, "\r\n");
    reader->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    reader->lines_read++;
    while (c < end) {
        const bool starts_word = length == 0 || reader->line[length - 1] == ' ';
        if (*c == '#' && starts_word)
            break;
        if (*c == ' ' || *c == '\t') {
            reader->line[length] = ' ';
            length += !starts_word;
            c++;
            continue;
        }
        const char *next =
            skip_quoted(c, end, starts_word || strchr("={", reader->line[length - 1]));
        while (c < next)
            reader->line[length++] = *c++;
    }
    while (length > 0 && reader->line[length - 1] == ' ')
        length--;
    return length;
}

static bool read_line(struct reader *reader)
{
    size_t length = 0;
    while (*reader->next && length == 0) {
        reader->place = reader->lines_read + 1;
        length = append_line(reader, 0);
        while (length > 0 && reader->line[length - 1] == '\\') {
            length -= length > 1 && reader->line[length - 2] == ' ' ? 2 : 1;
            if (length > 0)
                reader->line[length++] = ' ';
            length = append_line(reader, length);
        }
        reader->line[length] = '\0';
        const char *first_word = reader->line; /* there are more kinds of white space */
        length = token_waits(&first_word) ? length : 0;
    }
    return length > 0;
}

/* A pass over the text that only counts, so that one past the limits is refused at once. */
static refops_status count_cases(struct reader *reader, int64_t total, refops_error *error)
{
    int64_t bytes = 0;
    while (read_line(reader)) {
        int64_t count;
        const refops_status status = sweep_count(reader->line, &count, error);
        if (status != REFOPS_OK)
            return status;
        total += count;
        bytes += count * (int64_t)strlen(reader->line);
        if (total > SUITE_MAX_CASES || bytes > (int64_t)SUITE_MAX_BYTES * 64)
            return error_set(error, REFOPS_TOO_LARGE,
                             "a suite holds at most %d cases, in 1 GiB of text; split it",
                             SUITE_MAX_CASES);
    }
    return REFOPS_OK;
}

static refops_status add_cases(struct suite *suite, struct reader *reader, enum freedom freedom,
                               char *expanded, refops_error *error)
{
    refops_status status = REFOPS_OK;
    while (status == REFOPS_OK && read_line(reader)) {
        int64_t count;
        status = sweep_count(reader->line, &count, error);
        for (int64_t index = 0; status == REFOPS_OK && index < count; index++) {
            struct case_spec spec;
            sweep_expand(reader->line, count, index, expanded);
            status = case_parse(&spec, expanded, suite->folder, error);
            if (status == REFOPS_OK)
                status = suite_add(suite, expanded, reader->place, freedom, error);
        }
    }
    return status;
}

refops_status suite_add_text(struct suite *suite, const char *text, const char *name,
                             enum freedom freedom, refops_error *error)
{
    const size_t size = strlen(text) + 1;
    if (size > (size_t)SUITE_MAX_BYTES + 1)
        return error_set(error, REFOPS_TOO_LARGE, "%s: a suite's text is at most 16 MiB",
                         name ? name : "suite");
    char *buffers = malloc(2 * size);
    if (!buffers)
        return no_memory(error, "a suite");
    struct reader reader = {.next = text, .line = buffers};
    refops_status status = count_cases(&reader, (int64_t)suite->count, error);
    if (status == REFOPS_OK) {
        reader = (struct reader){.next = text, .line = buffers};
        status = add_cases(suite, &reader, freedom, buffers + size, error);
    }
    if (status != REFOPS_OK && name)
        error_prefix(error, "%s:%" PRId64, name, reader.place);
    free(buffers);
    return status;
}

refops_status suite_add_random(struct suite *suite, uint64_t seed, int64_t first, int64_t count,
                               refops_error *error)
{
    if (count > SUITE_MAX_CASES)
        return error_set(error, REFOPS_TOO_LARGE, "a suite holds at most %d cases",
                         SUITE_MAX_CASES);
    refops_status status = REFOPS_OK;
    for (int64_t i = 0; status == REFOPS_OK && i < count; i++) {
        struct sketch_line line;
        random_case(seed, first + i, &line);
        status = suite_add(suite, line.text, first + i, KEEP_NOTHING, error);
    }
    return status;
}

/* Closes the gaps where lines were freed. */
static void compact(struct suite *suite)
{
    size_t kept = 0;
    for (size_t i = 0; i < suite->count; i++)
        if (suite->cases[i].line)
            suite->cases[kept++] = suite->cases[i];
    suite->count = kept;
}

static void drop(struct suite_case *dropped)
{
    free(dropped->line);
    dropped->line = NULL;
}

refops_status suite_drop_duplicates(struct suite *suite, refops_error *error)
{
    const size_t slots = 2 * suite->count + 1;
    const char **seen = calloc(slots, sizeof *seen);
    if (!seen)
        return no_memory(error, "a suite");
    for (size_t i = 0; i < suite->count; i++) {
        const char *line = suite->cases[i].line;
        size_t slot = (size_t)(text_hash(line) % slots);
        while (seen[slot] && strcmp(seen[slot], line) != 0)
            slot = (slot + 1) % slots;
        if (seen[slot])
            drop(&suite->cases[i]);
        else
            seen[slot] = line;
    }
    free(seen);
    compact(suite);
    return REFOPS_OK;
}

refops_status suite_keep_shard(struct suite *suite, const char *shard, refops_error *error)
{
    char *end;
    const long long number = strtoll(shard, &end, 10);
    const long long count = *end == '/' ? strtoll(end + 1, &end, 10) : 0;
    if (*end || number < 1 || number > count || count > SUITE_MAX_CASES)
        return bad_input(error, "--shard: '%s' is not I/N with I from 1 to N, such as 2/5", shard);
    suite->shard = (struct shard){number - 1, count};
    for (size_t i = 0; i < suite->count; i++)
        if (!shard_takes(suite->shard, (int64_t)i))
            drop(&suite->cases[i]);
    compact(suite);
    return REFOPS_OK;
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->count; i++)
        free(suite->cases[i].line);
    free(suite->cases);
    free(suite->name);
    free(suite->folder);
    *suite = (struct suite){0};
}
