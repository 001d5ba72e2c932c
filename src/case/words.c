#include "case/words.h"

#include "core/integer.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' ? '_' : c;
}

bool word_starts(const char *text, const char *start)
{
    for (; *start; text++, start++)
        if (fold(*text) != fold(*start))
            return false;
    return true;
}

bool word_equals(const char *text, const char *word)
{
    return word_starts(text, word) && !text[strlen(word)];
}

bool word_ends(const char *text, const char *end)
{
    const size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && word_equals(text + length - end_length, end);
}

int word_find(const char *text, const char *const *words)
{
    for (int i = 0; words && words[i]; i++)
        if (word_equals(text, words[i]))
            return i;
    return -1;
}

int name_find(const char *text, struct names names)
{
    for (int value = 0; value < MAX_NAMES; value++)
        if (name_of(names, value) && word_equals(text, name_of(names, value)))
            return value;
    return -1;
}

enum { LONGEST_COMPARED = 31 };

/* Insertions, deletions, replacements and swaps of neighbours. */
static int64_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    int64_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (int64_t)(i + j);
                continue;
            }
            const int64_t replace = cost[i - 1][j - 1] + (fold(a[i - 1]) != b[j - 1]);
            cost[i][j] = min64(replace, min64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == b[j - 2] && fold(a[i - 2]) == b[j - 1])
                cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *word_nearest(const char *text, const char *const *words)
{
    const char *nearest = NULL;
    int64_t least = INT64_MAX;
    for (; *words; words++) {
        const int64_t distance = edit_distance(text, *words);
        const int64_t shorter = min64((int64_t)strlen(text), (int64_t)strlen(*words));
        const bool extends = shorter >= 3 && (word_starts(text, *words) ||
                                              word_starts(*words, text) || word_ends(*words, text));
        if (distance < least && (distance <= (shorter + 1) / 3 || extends)) {
            least = distance;
            nearest = *words;
        }
    }
    return nearest;
}

/* Returns the end of the number, or NULL. */
static const char *scan_integer(const char *text, int64_t *value)
{
    const bool negative = *text == '-';
    text += negative || *text == '+';
    if (!is_digit(*text))
        return NULL;
    int64_t size = 0;
    for (; is_digit(*text); text++) {
        if (size > (INT64_MAX - (*text - '0')) / 10)
            return NULL;
        size = size * 10 + (*text - '0');
    }
    *value = negative ? -size : size;
    return text;
}

bool read_integer(const char *text, int64_t *value)
{
    const char *end = scan_integer(text, value);
    return end && !*end;
}

/* Puts this thread in the C locale, and returns the one to go back to. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t host)
{
    locale_t plain = uselocale(host);
    if (plain != host)
        freelocale(plain);
}

bool read_real(const char *text, double *value)
{
    locale_t host = enter_c_locale();
    char *end;
    *value = strtod(text, &end);
    leave_c_locale(host);
    return end != text && !*end && !isnan(*value);
}

struct number_text real_text(refops_dtype id, double value)
{
    locale_t host = enter_c_locale();
    const struct number_text number = number_text(dtype_of(id), value);
    leave_c_locale(host);
    return number;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

bool read_list(const char *text, struct shape *list)
{
    static const char TIMES_SIGN[] = "\xc3\x97";
    char closer = '\0';
    if (*text == '(' || *text == '[')
        closer = *text++ == '(' ? ')' : ']';

    *list = (struct shape){0};
    for (text = skip_spaces(text); *text != closer; text = skip_spaces(text)) {
        if (list->rank == REFOPS_MAX_RANK)
            return false;
        const char *end = scan_integer(text, &list->size[list->rank++]);
        if (!end)
            return false;
        text = skip_spaces(end);
        if (fold(*text) == 'x' || word_starts(text, TIMES_SIGN)) {
            text = skip_spaces(text + (fold(*text) == 'x' ? 1 : strlen(TIMES_SIGN)));
            if (*text == closer)
                return false;
        } else if (*text == ',') {
            text++;
        } else if (text == end && *text != closer) {
            return false;
        }
    }
    return closer ? !text[1] : list->rank > 0;
}
