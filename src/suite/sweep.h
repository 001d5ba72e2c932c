/* Sweeps: `dtype={f32,f16}` and `{1..40}` make many cases of one line. */
#ifndef REFOPS_SUITE_SWEEP_H
#define REFOPS_SUITE_SWEEP_H

#include "refops/types.h"

#include <stdbool.h>

enum { SWEEP_MAX_CASES = 100000 };

/* Checks the line's sweeps and counts its cases. */
refops_status sweep_count(const char *line, int64_t *count, refops_error *error);

/* Writes case number `index` of a checked line; the last sweep changes fastest. `text` has room
 * for a copy of the line. */
void sweep_expand(const char *line, int64_t count, int64_t index, char *text);

/* What follows one character, or the quoted stretch that it opens; at most `end`, which may be
 * NULL. An apostrophe quotes only where a word or a value starts. */
const char *skip_quoted(const char *text, const char *end, bool starts_word);

#endif
