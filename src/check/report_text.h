/* The report of `check` for people. */
#ifndef REFOPS_CHECK_REPORT_TEXT_H
#define REFOPS_CHECK_REPORT_TEXT_H

#include "check/results.h"
#include "support/escape.h"

/* Everything but the case, as indented lines after `prefix`. */
void print_record_body(FILE *out, enum escape escape, const char *prefix,
                       const struct record *record);
void print_record(FILE *out, const struct results *results, const struct record *record);

/* One line, so that a long run need not be waited for. */
void print_first_failure(FILE *out, const struct results *results, const struct record *record);

#define GROUP_HEADING "group  cases"
void print_group_line(FILE *out, enum escape escape, const struct results *results, size_t index);

/* Warnings, and the `allow` lines to copy. */
void print_advice(FILE *out, enum escape escape, const char *prefix, const struct results *results);

/* The groups of failures, and then the counts. */
void print_summary(FILE *out, const struct results *results, bool verbose);

#endif
