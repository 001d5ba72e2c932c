/* Chains in suites. Fitting and shrinking work on the first operator alone, and the stages are put
 * after it here. */
#ifndef REFOPS_SUITE_STAGED_H
#define REFOPS_SUITE_STAGED_H

#include "accepts/pattern.h"
#include "case/spec.h"
#include "suite/suite.h"

/* Plans the case without limits. False if it is not valid, or `accepts` (which may be NULL) does
 * not take it. `output` may be NULL. */
bool staged_try(const struct case_spec *spec, const struct accepts *accepts, struct view *output);

/* The shape of a b that varies along the logical axes in `axes` (bits) of the result so far. */
struct source staged_b(const struct view *result, unsigned axes);

/* The same for a form that a pattern names. It keeps its rank when a size is 1. */
struct source staged_b_of_form(const struct view *result, const struct choice *form);

/* Makes `spec` the operator `first` with random stages of that pattern. False if none were found
 * that `accepts` takes. */
bool staged_draw(struct case_spec *spec, const char *first, const struct accepts *accepts,
                 const struct pattern *pattern, struct rng *rng);

/* Narrows the pattern to one choice at each place. As `index` counts from 0, every two choices at
 * neighbouring places meet. False after the last. `pair` shares the pattern's conditions. */
bool staged_pair(const struct pattern *pattern, int index, struct pattern *pair);

/* Whether a stage may pool or reduce. */
bool staged_has_window(const struct pattern *pattern);

/* Gives each of refops's own cases random stages of one pattern that takes it, and drops the cases
 * that none takes. It does nothing if no pattern has stages. */
refops_status staged_fit(struct suite *fitted, const struct accepts *accepts, refops_error *error);

#endif
