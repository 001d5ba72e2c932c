/* What the cases that an algorithm was judged on have met, of the paths that it claims. */
#ifndef REFOPS_SUITE_COVERAGE_H
#define REFOPS_SUITE_COVERAGE_H

#include "accepts/accepts.h"

#include <stdio.h>

struct coverage;

/* `accepts` outlives it. NULL if out of memory. */
struct coverage *coverage_new(const struct accepts *accepts);
void coverage_free(struct coverage *coverage);

/* Paths in the line start at `folder`, which may be NULL. An invalid case meets nothing. */
void coverage_add(struct coverage *coverage, const char *line, const char *folder);

/* A table for each operator, and the first gaps; with `verbose`, all of them. */
void coverage_print(FILE *out, const struct coverage *coverage, bool verbose);

#endif
