#include "case/tokens.h"

#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"

#include <string.h>

/* The bytes of white space at the start of the text: also a no-break space, a byte order mark,
 * and the backslash that continues a shell line. */
static size_t space_length(const char *text)
{
    static const char *const SPACES[] = {"\xc2\xa0", "\xef\xbb\xbf", "\\\n", "\\\r"};
    if (*text && strchr(" \t\r\n\f\v", *text))
        return 1;
    for (size_t i = 0; i < COUNT_OF(SPACES); i++)
        if (*text == *SPACES[i] && strncmp(text, SPACES[i], strlen(SPACES[i])) == 0)
            return strlen(SPACES[i]);
    return 0;
}

static const char *skip_space(const char *text)
{
    while (space_length(text))
        text += space_length(text);
    return text;
}

bool token_waits(const char **text)
{
    for (*text = skip_space(*text); **text == '#'; *text = skip_space(*text))
        *text += strcspn(*text, "\r\n");
    return **text != '\0';
}

struct writer {
    char *text;
    size_t length; /* may pass the room that there is */
};

static void put(struct writer *writer, char c)
{
    if (writer->length < CASE_VALUE_SIZE - 1)
        writer->text[writer->length] = c;
    writer->length++;
}

/* Returns what follows the closing quote, or NULL if the line has none. */
static const char *read_quoted(const char *text, struct writer *writer)
{
    const char quote = *text++;
    for (; *text && *text != '\n' && *text != '\r'; text++) {
        if (*text == quote && *++text != quote)
            return text;
        put(writer, *text);
    }
    return NULL;
}

/* Where a list in brackets that starts here ends; NULL if none does. */
static const char *list_end(const char *text)
{
    if (*text != '(' && *text != '[')
        return NULL;
    const char *end = text + 1 + strspn(text + 1, "0123456789+-,xX \t\r\n");
    return *end == ')' || *end == ']' ? end + 1 : NULL;
}

/* Reads up to white space, or up to `stop`. Returns NULL if a quote is not closed. */
static const char *read_piece(const char *text, char stop, struct writer *writer)
{
    if (*text == '\'')
        text = read_quoted(text, writer);
    while (text && *text && *text != stop && !space_length(text)) {
        const char *end = list_end(text);
        const bool separates = *text == ',' || *text == ';';
        if (*text == '"') {
            text = read_quoted(text, writer);
        } else if (end) {
            while (text < end)
                put(writer, *text++);
        } else if (separates && (!text[1] || space_length(text + 1))) {
            /* In "stride=2, 1, pad=1" the first comma joins and the second means nothing. */
            if (*text != ',' || !is_digit(*skip_space(text + 1)))
                return text + 1;
            put(writer, ',');
            text = skip_space(text + 1);
        } else {
            put(writer, *text++);
        }
    }
    return text;
}

/* After "pad= ", what follows is the value unless it is the next key or a comment. */
static const char *value_start(const char *after_equals)
{
    const char *next = skip_space(after_equals);
    const char *after_word = skip_space(next + strcspn(next, " \t\r\n=\"'"));
    return *next == '#' || *after_word == '=' ? after_equals : next;
}

refops_status token_read(const char **text, struct token *token, refops_error *error)
{
    *token = (struct token){0};
    struct writer name = {token->name, 0}, value = {token->value, 0};
    const char *end = read_piece(*text, '=', &name);
    char *equals = strchr(token->name, '=');
    if (equals) { /* the whole token was in quotes */
        for (const char *c = equals + 1; *c; c++)
            put(&value, *c);
        *equals = '\0';
        token->has_value = true;
    } else if (end && *skip_space(end) == '=') {
        end = read_piece(value_start(skip_space(end) + 1), '\0', &value);
        token->has_value = true;
    }
    if (!end)
        return bad_input(error, "%.80s: a quote is not closed on its line", token->name);
    if (name.length >= CASE_VALUE_SIZE || value.length >= CASE_VALUE_SIZE)
        return bad_input(error, "%.80s: it is longer than %d bytes", token->name,
                         CASE_VALUE_SIZE - 1);
    *text = end;
    return REFOPS_OK;
}

bool token_needs_quotes(const char *value)
{
    return value[strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789_-+./:")] != '\0';
}

void token_write_quoted(FILE *stream, const char *value, const char *apostrophe)
{
    fputc('"', stream);
    for (; *value; value++) {
        if (*value == '\'')
            fputs(apostrophe, stream);
        else if (*value == '"')
            fputs("\"\"", stream);
        else
            fputc(*value, stream);
    }
    fputc('"', stream);
}
