/* From the outputs of one run to an outcome. */
#ifndef REFOPS_RUN_ASSESS_H
#define REFOPS_RUN_ASSESS_H

#include "run/fixture.h"
#include "run/outcome.h"

/* Judges fixture->got, for the run that the outcome names. A right result leaves the outcome's
 * kind as it is. Returns REFOPS_OK if there was a verdict, REFOPS_UNSUPPORTED if no element can be
 * judged, or the reason why the fixture has no reference. */
refops_status assess(struct fixture *fixture, const struct request *request, bool reproducible,
                     struct outcome *outcome, refops_error *error);

#define NOT_SAVED "  not saved: "

/* Writes the golden folder of a loaded fixture, with `got` unless that is NULL, and notes in the
 * outcome whether it could. */
void save_failure(struct fixture *fixture, const struct actual *got, const char *folder,
                  struct outcome *outcome);

#endif
