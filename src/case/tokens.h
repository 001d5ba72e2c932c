/* Cutting case text into tokens, and quoting a value so that it stays one. */
#ifndef REFOPS_CASE_TOKENS_H
#define REFOPS_CASE_TOKENS_H

#include "case/spec.h"

#include <stdio.h>

/* `name=value`, or a bare name. Quotes are gone. */
struct token {
    char name[CASE_VALUE_SIZE], value[CASE_VALUE_SIZE];
    bool has_value;
};

/* Moves past white space and comments. False at the end of the text. */
bool token_waits(const char **text);

/* Reads the token that waits, and moves past it. */
refops_status token_read(const char **text, struct token *token, refops_error *error);

/* Whether a case line or a shell might take the value for anything but itself. */
bool token_needs_quotes(const char *value);

/* In double quotes, with those inside it doubled. `apostrophe` is written for each '. */
void token_write_quoted(FILE *stream, const char *value, const char *apostrophe);

#endif
