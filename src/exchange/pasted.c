#include "exchange/pasted.h"

#include "case/words.h"
#include "core/integer.h"

#include <string.h>

enum mark { SPACE, QUOTE, DASH, INVISIBLE };
enum { LONGEST_ENTITY = 10 };

/* clang-format off */
static const struct { const char *text; enum mark mark; } MARKS[] = {
    {"`", SPACE},          {"\\n", SPACE},       /* a line's end in JSON */
    {"\u00a0", SPACE},     {"\u2009", SPACE},    {"\u202f", SPACE},    {"\u3000", SPACE},
    {"\"", QUOTE},         {"'", QUOTE},         {"&quot;", QUOTE},
    {"\u2018", QUOTE},     {"\u2019", QUOTE},    {"\u201a", QUOTE},    {"\u00ab", QUOTE},
    {"\u201c", QUOTE},     {"\u201d", QUOTE},    {"\u201e", QUOTE},    {"\u00bb", QUOTE},
    {"\u2010", DASH},      {"\u2011", DASH},     {"\u2012", DASH},     {"\u2013", DASH},
    {"\u2014", DASH},      {"\u2015", DASH},     {"\u2212", DASH},     {"\uff0d", DASH},
    {"&ndash;", DASH},     {"&mdash;", DASH},    {"&#8211;", DASH},    {"&#8212;", DASH},
    {"\u00ad", INVISIBLE}, {"\u200b", INVISIBLE}, {"\u2060", INVISIBLE}, {"\ufeff", INVISIBLE}};
/* clang-format on */

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The length of the "&nbsp;" or "&#39;" that the text starts with, or 0. Its ';' ends no command.
 */
static size_t entity_length(const char *text)
{
    if (text[0] != '&')
        return 0;
    size_t length = 1 + (text[1] == '#');
    while (length < LONGEST_ENTITY && (is_letter(text[length]) || is_digit(text[length])))
        length++;
    return length > 2 && text[length] == ';' ? length + 1 : 0;
}

/* The length of the mark that the text starts with, or 0. */
static size_t mark_at(const char *text, enum mark *mark)
{
    if (is_letter(*text) || is_digit(*text))
        return 0;
    *mark = SPACE;
    if (text[0] == '\033' && text[1] == '[') { /* a colour code */
        const size_t length = 2 + strspn(text + 2, "0123456789;");
        *mark = INVISIBLE;
        return length + (text[length] != '\0');
    }
    if ((unsigned char)*text <= ' ')
        return 1;
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (*text == *MARKS[i].text && strncmp(text, MARKS[i].text, strlen(MARKS[i].text)) == 0) {
            *mark = MARKS[i].mark;
            return strlen(MARKS[i].text);
        }
    if (entity_length(text))
        return entity_length(text);
    *mark = INVISIBLE; /* an escape of Markdown's, JSON's or the shell's */
    return text[0] == '\\' && strchr("\"'_- ", text[1]);
}

int pasted_split(char *text, char **words)
{
    int count = 0;
    char *word = text, *end = text;
    for (const char *c = text; *c;) {
        enum mark mark = INVISIBLE;
        const size_t length = mark_at(c, &mark);
        if (length == 0) {
            const bool is_opening = end == word && strchr("([{*", *c);
            if (!is_opening)
                *end++ = *c;
            c++;
            continue;
        }
        c += length;
        if (mark == QUOTE && *c == ',') { /* an item of a list */
            c++;
            mark = SPACE;
        }
        if (mark == DASH) { /* word processors make one dash of two, and of one */
            const bool is_long = end == word && is_letter(c[0]) && is_letter(c[1]);
            *end++ = '-';
            if (is_long)
                *end++ = '-';
        } else if (mark == SPACE && end > word) {
            *end++ = '\0';
            words[count++] = word;
            word = end;
        }
    }
    *end = '\0';
    if (end > word)
        words[count++] = word;
    return count;
}

void pasted_trim(char *word)
{
    size_t length = strlen(word);
    while (length > 1 && strchr(".,:;!?)]}*", word[length - 1]) &&
           strncmp(word + length - 2, "..", 2) != 0)
        word[--length] = '\0';
}

bool is_flag(const char *word)
{
    if (word[0] != '-' || !word[1])
        return false;
    return word[1] == '-' ? is_letter(word[2]) : !word[2] && !is_digit(word[1]) && word[1] != '>';
}

bool is_listed_number(const char *word)
{
    return is_digit(word[0]) && !word[strspn(word, "0123456789,")];
}

bool ends_command(const char *word)
{
    return !is_flag(word) && (strchr("#&)", word[0]) || strpbrk(word, "|;"));
}

bool is_ellipsis(const char *word)
{
    return word_starts(word, "..") ? word[2] != '/' : word_starts(word, "\u2026");
}

static bool is_in_name(char c)
{
    return is_letter(c) || is_digit(c) || c == '-';
}

/* A flag, alone or in markup such as "<b>-p</b>". */
static bool holds_flag(const char *word)
{
    for (const char *c = word; (c = strchr(c, '-')); c++)
        if ((c == word || !is_in_name(c[-1])) &&
            (c[1] == '-' ? is_letter(c[2]) : is_letter(c[1]) && !is_in_name(c[2])))
            return true;
    return is_flag(word);
}

static int count_letters(const char *word)
{
    int letters = 0;
    for (; *word; word++)
        letters += is_letter(*word);
    return letters;
}

bool may_be_flag(int count, char *const *words)
{
    const bool has_value = count > 1 && is_listed_number(words[1]);
    return holds_flag(words[0]) ||
           (count_letters(words[0]) == 1 && (words[0][0] == '-' || has_value));
}

bool may_be_margin(const char *word)
{
    const char last = word[strlen(word) - 1];
    return word[0] != '#' && (count_letters(word) == 0 || !(is_letter(last) || is_digit(last)));
}

const char *lost_argument(int count, char *const *words)
{
    if (count == 0 || ends_command(words[0]))
        return NULL;
    const char *first = words[0];
    const bool has_letters = count_letters(first) > 0;
    if (is_listed_number(first) || strchr("$%", first[0]) || is_ellipsis(first) ||
        may_be_flag(count, words) || (first[0] == '-' && (has_letters || !first[1])) ||
        (!has_letters && count > 1 && is_listed_number(words[1])))
        return first;
    for (int i = 0; i < count && !ends_command(words[i]); i++)
        if (holds_flag(words[i]))
            return words[i];
    return NULL;
}
