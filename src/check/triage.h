/* From each case's outcome to groups of failures that seem to be one fault each. */
#ifndef REFOPS_CHECK_TRIAGE_H
#define REFOPS_CHECK_TRIAGE_H

#include "check/known_failures.h"
#include "check/options.h"
#include "check/results.h"

struct triage {
    const struct check_options *options;
    const struct known_failures *known;
    struct results *results;
};

/* Sets what the request asks for should it fail. Its case is filled in. */
void triage_prepare(const struct triage *triage, const struct tally *tally,
                    struct request *request);

/* Adds the record of a case, with what is to be said of a failure. */
refops_status triage_add(const struct triage *triage, struct record *record,
                         const struct request *request, const struct outcome *outcome,
                         refops_error *error);

/* After the last case: fills results->groups, and investigates the most urgent. */
refops_status triage_finish(const struct triage *triage, struct worker *worker,
                            refops_error *error);

#endif
