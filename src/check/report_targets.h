/* Where the reports for programs go: files, or the standard output. */
#ifndef REFOPS_CHECK_REPORT_TARGETS_H
#define REFOPS_CHECK_REPORT_TARGETS_H

#include "check/options.h"
#include "check/results.h"
#include "suite/suite.h"

/* Start from {0}. */
struct report_targets {
    int count;
    struct report_target {
        enum report_format format;
        const char *path;
        FILE *file;
    } all[REPORT_FORMAT_COUNT * OPTION_LIST_SIZE];
    FILE *standard_output; /* if a report has taken it */
};

/* Empties what earlier runs left at these paths, so that no way of ending leaves an old verdict.
 * Call it first, even if the command line was refused. It touches no file but a report. */
void report_targets_clear(const struct check_options *options);

/* Call it before any code of the backend runs. If a report goes to the standard output, the text
 * report is turned off, and all else that is printed there goes to the standard error. */
refops_status report_targets_claim(struct report_targets *targets, struct check_options *options,
                                   refops_error *error);

/* Each fails if a report would overwrite that input, or a file that one of those cases reads. */
refops_status report_targets_spare(const struct report_targets *targets, const char *input,
                                   refops_error *error);
refops_status report_targets_spare_cases(const struct report_targets *targets,
                                         const struct suite *suite, refops_error *error);

/* Before the work, so that a bad path costs nothing. */
refops_status report_targets_open(struct report_targets *targets, refops_error *error);

refops_status report_targets_write(const struct report_targets *targets,
                                   const struct results *results, refops_error *error);

/* Also gives the standard output back. */
void report_targets_close(struct report_targets *targets);

#endif
