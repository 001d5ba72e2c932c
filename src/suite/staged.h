/* Chains in suites. Fitting and shrinking work on the first operator alone, and the stages are put
 * after it here. */
#ifndef REFOPS_SUITE_STAGED_H
#define REFOPS_SUITE_STAGED_H

#include "accepts/accepts.h"
#include "case/spec.h"
#include "suite/suite.h"

/* Plans the case without limits. False if it is not valid, or `accepts` (which may be NULL) does
 * not take it. `output` may be NULL. */
bool staged_try(const struct case_spec *spec, const struct accepts *accepts, struct view *output);

/* The shape of a b that varies along the logical axes in `axes` (bits) of the result so far. */
struct source staged_b(const struct view *result, unsigned axes);

/* Gives each of refops's own cases random stages of one pattern that takes it, and drops the cases
 * that none takes. It does nothing if no pattern has stages. */
refops_status staged_fit(struct suite *fitted, const struct accepts *accepts, refops_error *error);

#endif
