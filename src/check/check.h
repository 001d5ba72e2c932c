/* `refops check`, from its options to its exit status. */
#ifndef REFOPS_CHECK_CHECK_H
#define REFOPS_CHECK_CHECK_H

#include "check/report_targets.h"

/* Prints the reports, and sets *exit_status unless the run could not be made. The caller has reset
 * the floating-point state, and left the backend's in options->worker.runner. It has claimed
 * the reports' targets, and closes them. */
refops_status check_backend(const refops_backend *described, const struct check_options *options,
                            struct report_targets *reports, int *exit_status, refops_error *error);

#endif
