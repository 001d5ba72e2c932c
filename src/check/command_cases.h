/* The cases on a command line. */
#ifndef REFOPS_CHECK_COMMAND_CASES_H
#define REFOPS_CHECK_COMMAND_CASES_H

#include "suite/suite.h"

/* Appends them. An operator's name starts a new case, and so does a golden folder. */
refops_status add_command_cases(struct suite *suite, int count, char *const *words,
                                refops_error *error);

#endif
