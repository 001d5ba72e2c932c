/* `golden --suite --accepts`: the cases that `check` would give such a backend. */
#ifndef REFOPS_CLI_SUITE_FIT_H
#define REFOPS_CLI_SUITE_FIT_H

#include "case/data.h"
#include "suite/suite.h"

/* Replaces the suite's cases, and says how many of the user's own were left out. Either text may be
 * NULL. It fails if no case is left. */
refops_status suite_keep_accepted(struct suite *suite, const char *patterns, const char *allow,
                                  const struct case_setup *setup, refops_error *error);

#endif
