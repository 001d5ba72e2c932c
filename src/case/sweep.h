/* Sweeps: `dtype={f32,f16}` and `{1..40}` make many cases of one line. */
#ifndef REFOPS_CASE_SWEEP_H
#define REFOPS_CASE_SWEEP_H

#include "refops/types.h"

enum { SWEEP_MAX_CASES = 100000 };

/* Checks the line's sweeps and counts its cases. */
refops_status sweep_count(const char *line, int64_t *count, refops_error *error);

/* Writes case number `index` of a checked line; the last sweep changes fastest. `text` has room
 * for a copy of the line. */
void sweep_expand(const char *line, int64_t count, int64_t index, char *text);

#endif
