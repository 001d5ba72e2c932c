/* `refops check --exec`: the backend is whatever a command describes. */
#ifndef REFOPS_CHECK_EXEC_H
#define REFOPS_CHECK_EXEC_H

#include "check/report_targets.h"

/* As check_backend, for the command in options->exec. */
refops_status check_command(const struct check_options *options, struct report_targets *reports,
                            int *exit_status, refops_error *error);

#endif
