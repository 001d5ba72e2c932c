/* Reads the lines and words of an `accepts`. */
#ifndef REFOPS_ACCEPTS_LINE_H
#define REFOPS_ACCEPTS_LINE_H

#include "accepts/pattern.h"

enum { MAX_WORD = 2048 };

/* A stretch of a backend's text. */
struct piece {
    const char *start, *end;
};

/* One pattern as it is written. */
struct line {
    struct piece conditions;
    unsigned ops;            /* bits */
    bool names_ops, is_open; /* a lone `*` makes it open */
    int format;
    int stage_count;
    stage_set stages[REFOPS_MAX_STAGES];
    struct piece stage_keys[REFOPS_MAX_STAGES];
};

/* Takes the next word, in lower case and without any spaces inside its braces. */
bool take_word(struct piece *piece, char word[MAX_WORD]);

/* Takes the next pattern that is not empty, without its comment. */
bool take_line(const char **text, struct piece *line);

/* The position of that name in the list, or its count. */
int find_name(const struct key_list *list, const char *name);

/* Reads the operators that the first word names, the format, and whether it is open. */
refops_status parse_line(struct line *line, struct piece text, refops_error *error);

/* A line without stages leaves them to the other. False if the two have no chain in common. */
bool share_stages(struct line *outer, const struct line *inner);

/* Whether it is one that parse_line has read, and no condition. */
bool is_scope_word(const char *word);

#endif
