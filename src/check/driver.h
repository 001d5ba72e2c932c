/* The test driver: it hands each case of a suite to each algorithm, and records the outcomes. */
#ifndef REFOPS_CHECK_DRIVER_H
#define REFOPS_CHECK_DRIVER_H

#include "check/known_failures.h"
#include "check/options.h"
#include "check/triage.h"
#include "suite/coverage.h"
#include "suite/suite.h"
#include "support/meter.h"

/* A worker, and the case that it has been sent. */
struct lane {
    struct worker *worker;
    struct tally *tally; /* NULL while it is idle */
    int64_t place;
    double started;
    struct request request;
};

struct driver {
    const struct check_options *options;
    struct results results;
    struct known_failures known;
    struct triage triage;
    struct lane *lanes; /* options->jobs of them, which get cases in turn */
    int64_t turn;
    struct coverage **coverages; /* by tally, with --coverage */
    struct meter meter;
    double deadline; /* by seconds_now; 0 if there is none */
    int *takers;     /* by case of the suite: the algorithms that took it, or still may */
    struct outcome outcome;
};

/* Makes the workers, but starts none. The results have their tallies. Free is safe after a failure.
 */
refops_status driver_prepare(struct driver *driver, refops_error *error);
void driver_free(struct driver *driver);

/* Fits the suite to each algorithm and runs it, until driver_is_over. */
refops_status driver_run(struct driver *driver, const struct suite *suite, refops_error *error);

/* The time is up, results.stopped is set, or a signal has come. */
bool driver_is_over(const struct driver *driver);

/* Records something that concerns no one case. */
refops_status driver_note(struct driver *driver, enum test_status status, const char *name,
                          const char *message, refops_error *error);

#endif
