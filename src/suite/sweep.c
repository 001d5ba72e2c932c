#include "suite/sweep.h"

#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SWEPT_NUMBER ((int64_t)1 << 60)

struct sweep {
    const char *open, *close; /* its braces */
    int64_t count;
    bool is_range;
    int64_t first;
};

const char *skip_quoted(const char *text, const char *end, bool starts_word)
{
    if (*text != '"' && !(*text == '\'' && starts_word))
        return text + 1;
    const char *close = text + 1;
    while (close != end && *close && *close != *text)
        close++;
    return close != end && *close ? close + 1 : close;
}

/* The first of `wanted` outside quotes, or the end of the text. */
static const char *find_unquoted(const char *text, const char *wanted)
{
    for (bool starts_word = true; *text && !strchr(wanted, *text);) {
        text = skip_quoted(text, NULL, starts_word);
        starts_word = strchr(" ={", text[-1]) != NULL;
    }
    return text;
}

static bool read_range(struct sweep *sweep)
{
    char *end;
    const int64_t first = strtoll(sweep->open + 1, &end, 10);
    if (end == sweep->open + 1 || strncmp(end, "..", 2) != 0)
        return false;
    const char *second = end + 2;
    const int64_t last = strtoll(second, &end, 10);
    if (end == second || end != sweep->close)
        return false;
    const bool is_sane = first > -MAX_SWEPT_NUMBER && first < MAX_SWEPT_NUMBER &&
                         last > -MAX_SWEPT_NUMBER && last < MAX_SWEPT_NUMBER;
    sweep->first = first;
    sweep->count = is_sane ? last - first + 1 : INT64_MAX;
    return true;
}

/* sweep->open is NULL if there are no more. */
static refops_status next_sweep(const char *text, struct sweep *sweep, refops_error *error)
{
    const char *open = find_unquoted(text, "{}");
    *sweep = (struct sweep){.count = 1};
    if (!*open)
        return REFOPS_OK;
    if (*open == '}')
        return bad_input(error, "a } has no { before it");
    const char *close = find_unquoted(open + 1, "{}");
    if (*close != '}')
        return bad_input(error, *close ? "sweeps do not nest" : "a { has no } after it");
    sweep->open = open;
    sweep->close = close;
    sweep->is_range = read_range(sweep);
    if (sweep->count < 1)
        return bad_input(error, "the range %.*s runs backwards", (int)(close - open + 1), open);
    if (!sweep->is_range)
        for (const char *c = find_unquoted(open, ",}"); c < close; c = find_unquoted(c + 1, ",}"))
            sweep->count++;
    return REFOPS_OK;
}

refops_status sweep_count(const char *line, int64_t *count, refops_error *error)
{
    *count = 1;
    for (struct sweep sweep;; line = sweep.close + 1) {
        const refops_status status = next_sweep(line, &sweep, error);
        if (status != REFOPS_OK || !sweep.open)
            return status;
        *count = saturating_mul(*count, sweep.count);
        if (*count > SWEEP_MAX_CASES)
            return error_set(error, REFOPS_TOO_LARGE,
                             "its sweeps give more than %d cases; split the line", SWEEP_MAX_CASES);
    }
}

/* Returns the end of what it wrote, which is never longer than the sweep. */
static char *put_choice(const struct sweep *sweep, int64_t choice, char *text)
{
    if (sweep->is_range)
        return text + snprintf(text, (size_t)(sweep->close - sweep->open), "%" PRId64,
                               sweep->first + choice);
    const char *start = sweep->open + 1;
    for (; choice > 0; choice--)
        start = find_unquoted(start, ",") + 1;
    const char *end = find_unquoted(start, ",}");
    start += strspn(start, " \t");
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    memcpy(text, start, (size_t)(end - start));
    return text + (end - start);
}

void sweep_expand(const char *line, int64_t count, int64_t index, char *text)
{
    struct sweep sweep;
    while (next_sweep(line, &sweep, NULL) == REFOPS_OK && sweep.open) {
        memcpy(text, line, (size_t)(sweep.open - line));
        text += sweep.open - line;
        count /= sweep.count;
        text = put_choice(&sweep, index / count % sweep.count, text);
        line = sweep.close + 1;
    }
    memcpy(text, line, strlen(line) + 1);
}
