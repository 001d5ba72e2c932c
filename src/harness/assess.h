/* From the outputs of one run to an outcome. */
#ifndef REFOPS_HARNESS_ASSESS_H
#define REFOPS_HARNESS_ASSESS_H

#include "harness/outcome.h"
#include "harness/subject.h"

/* Judges subject->got, for the run that the outcome names. A right result leaves the outcome's
 * kind as it is. Returns REFOPS_OK if there was a verdict, REFOPS_UNSUPPORTED if no element can be
 * judged, or the reason why the subject has no reference. */
refops_status assess(struct subject *subject, const struct request *request, bool reproducible,
                     struct outcome *outcome, refops_error *error);

#define NOT_SAVED "  not saved: "

/* Writes the golden folder of a loaded subject, with `got` unless that is NULL, and notes in the
 * outcome whether it could. */
void save_failure(struct subject *subject, const struct results *got, const char *folder,
                  struct outcome *outcome);

#endif
