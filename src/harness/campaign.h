/* Taking suites through a backend's algorithms, and recording what happens. */
#ifndef REFOPS_HARNESS_CAMPAIGN_H
#define REFOPS_HARNESS_CAMPAIGN_H

#include "case/suite.h"
#include "harness/check_options.h"
#include "harness/known_failures.h"
#include "harness/ledger.h"
#include "io/meter.h"

struct campaign {
    const struct check_options *options;
    struct ledger ledger;
    struct known_failures known;
    struct worker *worker;
    struct meter meter;
    double deadline; /* by seconds_now; 0 if there is none */
    int *takers;     /* by case of the suite: the algorithms that took it, or still may */
    struct request request;
    struct outcome outcome;
};

/* Fits the suite to each algorithm and runs it, until the deadline or ledger.stopped. */
refops_status campaign_run(struct campaign *campaign, const struct suite *suite,
                           refops_error *error);

bool campaign_is_over(const struct campaign *campaign);

/* Records something that concerns no one case. */
refops_status campaign_note(struct campaign *campaign, enum standing standing, const char *name,
                            const char *message, refops_error *error);

#endif
