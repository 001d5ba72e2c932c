/* Users' text in reports. It stays text whatever its bytes: one that is no valid UTF-8, and a
 * control character that the format cannot hold, is written as \xNN. */
#ifndef REFOPS_SUPPORT_ESCAPE_H
#define REFOPS_SUPPORT_ESCAPE_H

#include <stdio.h>

enum escape {
    ESCAPE_LINE, /* one line of plain text */
    ESCAPE_TAP,  /* a test's description */
    ESCAPE_XML,  /* an attribute in double quotes, or an element's contents */
    ESCAPE_JSON  /* a string, without its quotes */
};

void print_escaped(FILE *out, enum escape escape, const char *text);

/* Each line of the text after `prefix`, and ended by a newline. */
void print_escaped_lines(FILE *out, enum escape escape, const char *prefix, const char *text);

#endif
