/* Words and numbers as people type them. Nothing here depends on the host's locale. */
#ifndef REFOPS_CASE_WORDS_H
#define REFOPS_CASE_WORDS_H

#include "core/names.h"
#include "core/shape.h"
#include "io/convert.h"

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Letter case does not count, and a hyphen stands for an underscore. */
bool word_equals(const char *text, const char *word);
bool word_starts(const char *text, const char *start);
bool word_ends(const char *text, const char *end);

/* The position in a list that ends in NULL, or -1. */
int word_find(const char *text, const char *const *words);

/* The word of the list that the text is most likely a slip for; NULL if none is close. */
const char *word_nearest(const char *text, const char *const *words);

/* The value whose word it is, or -1. */
int name_find(const char *text, struct names names);

/* Each of these takes the whole text, or returns false. */
bool read_integer(const char *text, int64_t *value);
bool read_real(const char *text, double *value);

/* "2x3", "2,3", "(2, 3)", "[2 3]" or "(2,)". The numbers may be of either sign. */
bool read_list(const char *text, struct shape *list);

/* number_text, always with a decimal point. */
struct number_text real_text(refops_dtype id, double value);

#endif
