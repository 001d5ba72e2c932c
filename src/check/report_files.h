/* The reports for programs: TAP, JUnit XML and JSON. They need the results' records. */
#ifndef REFOPS_CHECK_REPORT_FILES_H
#define REFOPS_CHECK_REPORT_FILES_H

#include "check/results.h"

void print_tap(FILE *out, const struct results *results);
void print_junit(FILE *out, const struct results *results);
void print_json(FILE *out, const struct results *results);

#endif
