#include "support/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The bytes of the printable character at `text`, or 0 if there is none. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t LEAST[] = {0, 0x20, 0xa0, 0x800, 0x10000}; /* by length */
    if (*text < 0x80)
        return *text >= LEAST[1] && *text != 0x7f;
    if (*text < 0xc0 || *text > 0xf4)
        return 0;
    const size_t length = *text < 0xe0 ? 2 : 3 + (size_t)(*text >= 0xf0);
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    const bool is_banned_in_xml = code == 0xfffe || code == 0xffff;
    return code >= LEAST[length] && code <= 0x10ffff && !is_surrogate && !is_banned_in_xml ? length
                                                                                           : 0;
}

/* False if the format has no spelling of its own for the byte. */
static bool print_special(FILE *out, enum escape escape, unsigned char byte)
{
    const bool is_json = escape == ESCAPE_JSON, is_xml = escape == ESCAPE_XML;
    if ((is_json && strchr("\"\\", byte)) || (escape == ESCAPE_TAP && strchr("#\\", byte)))
        fprintf(out, "\\%c", byte);
    else if (is_json && byte == '\n')
        fputs("\\n", out);
    else if (is_json && (byte < 0x20 || byte == 0x7f))
        fprintf(out, "\\u%04x", byte);
    else if (is_xml && strchr("&<>\"\t\n\r", byte))
        fprintf(out, "&#%d;", byte);
    else
        return false;
    return true;
}

static void print_bytes(FILE *out, enum escape escape, const char *text, size_t size)
{
    const unsigned char *next = (const unsigned char *)text, *end = next + size;
    while (next < end) {
        const size_t length = printable_length(next);
        if (print_special(out, escape, *next)) {
            next++;
        } else if (length) {
            fwrite(next, 1, length, out);
            next += length;
        } else {
            fprintf(out, escape == ESCAPE_JSON ? "\\\\x%02x" : "\\x%02x", *next++);
        }
    }
}

void print_escaped(FILE *out, enum escape escape, const char *text)
{
    print_bytes(out, escape, text, strlen(text));
}

void print_escaped_lines(FILE *out, enum escape escape, const char *prefix, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");
        fputs(prefix, out);
        print_bytes(out, escape, text, length);
        fputc('\n', out);
        text += length + (text[length] == '\n');
    }
}
