/* A verdict in words. */
#ifndef REFOPS_VERIFY_REPORT_H
#define REFOPS_VERIFY_REPORT_H

#include "verify/judge.h"

#include <stdio.h>

/* A first line "PASS ...", "FAIL ..." or "UNJUDGED ...", with `title` (which may be NULL) after
 * that word; then, indented, the counts, the worst elements, and any hint or warning. The caller
 * adds its own "  replay: " line. */
void report_print(FILE *out, const char *title, const struct problem *problem,
                  const struct verdict *verdict);

/* After a failure: where the errors lie, and their cause if recomputing confirms one. */
void report_print_diagnosis(FILE *out, const struct problem *problem,
                            const struct expected *expected, const struct actual *got,
                            const struct verdict *verdict);

/* Whether the layout stores the elements in another order than that of their coordinates, so that
 * a report must give an element's offset too. */
bool report_needs_offset(const struct view *view);

/* A "case:" line, with shapes in place of the inputs. */
void report_print_case(FILE *out, const struct problem *problem);

/* Prints one word so that a POSIX shell reads it back unchanged. */
void print_shell_word(FILE *out, const char *word);

#endif
