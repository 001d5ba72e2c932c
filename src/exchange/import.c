/* A line waits until the next one is read, since that may be the rest of a wrapped command. */
#include "exchange/import.h"

#include "case/words.h"
#include "exchange/cudnn.h"
#include "exchange/miopen.h"
#include "exchange/miopen_test.h"
#include "exchange/pasted.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 20 };

struct line {
    char text[LONGEST_LINE + 1];
    char *words[LONGEST_LINE / 2 + 1];
    int count;
    int64_t place;
    bool has_miopen; /* a command of its driver or its tests */
    bool is_open;    /* nothing has ended that command */
};

struct log {
    struct import *import;
    struct benchdnn_state *benchdnn;
    struct cudnn_call cudnn;
    bool had_miopen;
    struct line *held, *next;
    struct line lines[2];
};

/* A carriage return ends a line too, but is not counted. Joins lines that end in a backslash.
 * Returns the length, or -1 at the end of the file. */
static int read_line(FILE *file, char *text, int64_t *newlines)
{
    int length = 0, c = 0;
    while (length < LONGEST_LINE && (c = getc_unlocked(file)) != EOF) {
        *newlines += c == '\n';
        if (c != '\n' && c != '\r') {
            text[length++] = (char)(c ? c : ' ');
            continue;
        }
        if (length == 0 || text[length - 1] != '\\')
            break;
        if (c == '\n')
            text[length - 1] = ' ';
    }
    text[length] = '\0';
    return c == EOF && length == 0 ? -1 : length;
}

static void note_commands(struct line *line, int first)
{
    for (int i = first; i < line->count; i++) {
        const bool starts = miopen_starts_at(line->count, line->words, i) ||
                            miopen_test_starts_at(line->count, line->words, i);
        line->has_miopen |= starts;
        line->is_open = starts || (line->is_open && !ends_command(line->words[i]));
    }
}

static bool equal_but_for_digits(const char *a, const char *b)
{
    for (; *a && (*a == *b || (is_digit(*a) && is_digit(*b))); a++)
        b++;
    return !*a && !*b;
}

/* The words that a mail, a comment or a log puts before every line: ">", "#", a time or a rank. */
static int margin(const struct line *held, const struct line *next)
{
    int i = 0;
    while (i < next->count && (!next->words[i][strspn(next->words[i], ">")] ||
                               (i < held->count && next->words[i][0] != '-' &&
                                equal_but_for_digits(held->words[i], next->words[i]))))
        i++;
    return i;
}

static bool continues_miopen(const struct line *held, int count, char *const *words)
{
    if (!held->is_open || is_benchdnn_line(count, words))
        return false;
    const char *last = held->words[held->count - 1];
    const bool awaits_value = last[0] == '-';
    const bool is_cut_name = word_starts(last, "conv") || word_starts(last, "pool");
    int numbers = 0;
    while (numbers < count && is_listed_number(words[numbers]))
        numbers++;
    return awaits_value || numbers == count || is_flag(words[numbers]) ||
           may_be_flag(count, words) || (is_cut_name && count > 1 && is_flag(words[1]));
}

/* With `glued`, the first word continues the line's last. False if there is no room. */
static bool append(struct line *line, int count, char *const *words, bool glued)
{
    char *end = strchr(line->words[line->count - 1], '\0') + !glued;
    for (int i = 0; i < count; i++) {
        const size_t size = strlen(words[i]) + 1;
        if (size > (size_t)(line->text + sizeof line->text - end))
            return false;
        if (i > 0 || !glued)
            line->words[line->count++] = end;
        memcpy(end, words[i], size);
        end += size;
    }
    return true;
}

static bool is_onednn_verbose(const struct line *line)
{
    for (int i = 0; i < line->count; i++)
        if (strstr(line->words[i], "_verbose,") &&
            (strstr(line->words[i], "convolution,") || strstr(line->words[i], ",pooling")))
            return true;
    return false;
}

/* The place of the MIOpen flag that the line starts with, after any margin; or -1. */
static int stray_flag(const struct line *line)
{
    for (int i = 0; i + 1 < line->count; i++) {
        if (is_miopen_flag(line->words[i]))
            return i == 0 || is_digit(line->words[i + 1][0]) ? i : -1;
        if (!may_be_margin(line->words[i]))
            break;
    }
    return -1;
}

static void import_held(struct log *log)
{
    struct line *line = log->held;
    struct import *import = log->import;
    import->place = line->place;
    const int stray = log->had_miopen ? stray_flag(line) : -1;
    if (is_onednn_verbose(line)) {
        import_refuse(import, "a oneDNN verbose line; its verbose_converter makes benchdnn's form");
    } else if (line->has_miopen) {
        log->had_miopen = true;
        import_miopen_tests(import, line->count, line->words);
        import_miopen(import, line->count, line->words);
    } else if (stray >= 0) {
        import_refuse(import, "'%s %.40s' follows no command; move it to the one it belongs to",
                      line->words[stray], line->words[stray + 1]);
    } else {
        import_benchdnn(import, log->benchdnn, line->count, line->words);
    }
}

/* False if the joined lines are too long. */
static bool take_next(struct log *log)
{
    struct line *held = log->held, *next = log->next;
    next->count = pasted_split(next->text, next->words);
    cudnn_read(log->import, &log->cudnn, next->count, next->words, next->place);
    const int skipped = margin(held, next), count = next->count - skipped, before = held->count;
    char **words = next->words + skipped;
    /* After "-m", a line that starts with "conv" holds no new command. */
    const bool starts_with_value = held->is_open && is_flag(held->words[before - 1]) && count > 0 &&
                                   strcmp(words[0], "conv") == 0;
    next->has_miopen = next->is_open = false;
    note_commands(next, starts_with_value ? skipped + 1 : 0);
    if (count == 0 && (next->count == 0 || held->is_open) && !next->has_miopen)
        return true; /* a blank line, but for any margin */
    if (before > 0 && count > 0 && !next->has_miopen) {
        const bool glued = is_cut_descriptor(held->words[before - 1], words[0]);
        if (glued || continues_miopen(held, count, words)) {
            const bool fits = append(held, count, words, glued);
            note_commands(held, before);
            return fits;
        }
    }
    import_held(log);
    log->held = next;
    log->next = held;
    return true;
}

refops_status import_log(struct import *import, struct benchdnn_state *benchdnn, FILE *file,
                         const char *name, refops_error *error)
{
    struct log *log = calloc(1, sizeof *log);
    if (!log)
        return no_memory(error, name);
    log->import = import;
    log->benchdnn = benchdnn;
    log->held = &log->lines[0];
    log->next = &log->lines[1];
    refops_status status = REFOPS_OK;
    for (int64_t newlines = 0; status == REFOPS_OK;) {
        char *text = log->next->text;
        const int64_t place = log->next->place = newlines + 1;
        const int length = read_line(file, text, &newlines);
        if (length < 0)
            break;
        if (place == 1 && (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2)))
            status = bad_input(error, "%s: this is UTF-16; save it as UTF-8", name);
        else if (length == LONGEST_LINE || !take_next(log))
            status = bad_input(error, "%s:%" PRId64 ": a line may have 1 MiB", name, place);
    }
    if (status == REFOPS_OK) {
        import_held(log);
        cudnn_finish(import, &log->cudnn);
    }
    free(log);
    return ferror(file) ? file_error(name, error) : status;
}
