/* The report of `check` for people. */
#ifndef REFOPS_CHECK_REPORT_TEXT_H
#define REFOPS_CHECK_REPORT_TEXT_H

#include "check/results.h"
#include "support/escape.h"

/* Everything but the case, as indented lines after `prefix`. */
void print_record_body(FILE *out, enum escape escape, const char *prefix,
                       const struct record *record);
void print_record(FILE *out, const struct results *results, const struct record *record);
void print_summary(FILE *out, const struct results *results, bool verbose);

#endif
