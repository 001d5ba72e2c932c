/* The words of a line, without what a terminal, a web page or a word processor did to it. */
#ifndef REFOPS_EXCHANGE_PASTED_H
#define REFOPS_EXCHANGE_PASTED_H

#include <stdbool.h>

/* Rewrites the text as words in a row, each with one NUL after it, and returns their number.
 * `words` needs room for half as many as the text has bytes, and one more. */
int pasted_split(char *text, char **words);

/* Cuts off the full stop or bracket that follows a command in a sentence. An ellipsis stays,
 * because it says that something is missing. */
void pasted_trim(char *word);

/* "-n" or "--name". */
bool is_flag(const char *word);

/* Digits, and perhaps the comma of a list. */
bool is_listed_number(const char *word);

/* What follows is the shell's, or a remark. */
bool ends_command(const char *word);

bool is_ellipsis(const char *word);

/* Whether the first word is a flag, or a damaged one: "-p1", or a letter that has lost its dash or
 * got an unknown one. */
bool may_be_flag(int count, char *const *words);

/* What a log or a table may put before a line: "[rank1]", "INFO:", a time, "+" or "|". A program's
 * name and the start of a comment are not. */
bool may_be_margin(const char *word);

/* These words follow a command's last flag. Returns the first that may have been meant for the
 * command, or NULL if they are only prose. */
const char *lost_argument(int count, char *const *words);

#endif
