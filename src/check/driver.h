/* The test driver: it hands each case of a suite to each algorithm, and records the outcomes. */
#ifndef REFOPS_CHECK_DRIVER_H
#define REFOPS_CHECK_DRIVER_H

#include "check/known_failures.h"
#include "check/options.h"
#include "check/triage.h"
#include "suite/suite.h"
#include "support/meter.h"

struct driver {
    const struct check_options *options;
    struct results results;
    struct known_failures known;
    struct triage triage;
    struct worker *worker;
    struct meter meter;
    double deadline; /* by seconds_now; 0 if there is none */
    int *takers;     /* by case of the suite: the algorithms that took it, or still may */
    struct request request;
    struct outcome outcome;
};

/* Fits the suite to each algorithm and runs it, until the deadline or results.stopped. */
refops_status driver_run(struct driver *driver, const struct suite *suite, refops_error *error);

bool driver_is_over(const struct driver *driver);

/* Records something that concerns no one case. */
refops_status driver_note(struct driver *driver, enum test_status status, const char *name,
                          const char *message, refops_error *error);

#endif
